package runner

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pecdm/runner/expr"
	"pecdm/runner/internal/ledger"
	"pecdm/runner/value"
)

// A call that code makes has no name, and its line changes with every edit. So its key is the
// plans that led to it, what it runs, and which occurrence of that it is on its target.
//
// The turns of a loop count by themselves. Otherwise, once an item had left the list, a
// later turn would take an earlier one's "reload the balancer" for its own, and skip it.

// callMark starts each key that code makes. No step of a YAML plan has it.
const callMark = "+"

func isCallKey(key string) bool { return strings.HasPrefix(key, callMark) }

// callKey is one call on one target.
type callKey struct {
	path ledger.Path
	// place is a ledger.Nature's.
	place int
}

// at is the scope of a call, with the loops around it, and with no label or path of its own yet.
func (b *branch) at(call *expr.Call) scope {
	in := b.scope
	in.inCode = true
	for _, turn := range call.Loops[b.outerLoops:] {
		if names := targetsIn(turn); names != nil {
			in.batches = append(slices.Clip(in.batches), names)
		} else if word, found := firstText(turn); found {
			in.loop = b.digest(value.String(in.loop), word)
		}
	}
	return in
}

// targetsIn names the targets that a turn of a loop is about, if any.
func targetsIn(turn value.Array) (names []string) {
	for _, item := range turn {
		switch item := item.(type) {
		case *value.Target:
			names = append(names, item.String())
		case *value.Result:
			names = append(names, item.Target.String())
		case value.ResultSet:
			for _, result := range item {
				names = append(names, result.Target.String())
			}
		case value.Array:
			names = append(names, targetsIn(item)...)
		}
	}
	return names
}

// firstText is what a turn is known by if it has no targets: its item, its key in a Hash, or what names an item that is one.
func firstText(turn value.Array) (value.String, bool) {
	for _, item := range turn {
		switch item := item.(type) {
		case value.String:
			return item, true
		case value.Array:
			return firstText(item)
		case *value.Hash:
			values := value.Array{item.Get("name"), item.Get("title"), item.Get("id")}
			for _, v := range item.Pairs() {
				values = append(values, v)
			}
			return firstText(values)
		}
	}
	return "", false
}

func (b *branch) digest(parts ...value.Value) string {
	return b.run.ledger.Digest(value.Array(parts))[:12]
}

// numbered returns the path for the next occurrence of something on a target, which may be "" for none.
func (b *branch) numbered(in scope, kind, digest, target string) ledger.Path {
	key := callMark + kind + "-" + digest
	occurrence := b.run.replay.count(ledger.SiteOf(in.path.Child(key), target, in.batches))
	return in.path.Child(key + "-" + strconv.Itoa(occurrence))
}

// keyOf is for the next call with these inputs on a target.
func (b *branch) keyOf(in scope, kind string, inputs *value.Hash, target string) callKey {
	return callKey{
		path:  b.numbered(in, kind, b.digest(value.String(in.loop), inputs), target),
		place: b.run.replay.count(ledger.SiteOf(in.path, target, in.batches)),
	}
}

// enclose gives a block of calls, such as a branch or a YAML plan, a path that no other has.
func (b *branch) enclose(in scope, kind string, about value.Value) ledger.Path {
	batches := value.Array{}
	for _, batch := range in.batches {
		batches = append(batches, value.Strings(batch))
	}
	return b.numbered(in, kind, b.digest(value.String(in.loop), batches, about), "")
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.:-]{0,59}$`)

// labelKey is a label, within the turns of the loops over targets that are around it.
type labelKey struct{ turn, label string }

// labelled gives a call its place in the report, and the label by which people and --redo know
// it: a word, and from the second time that the branch uses the word, a number. Each turn of a
// loop over targets counts by itself, so that a label means the same whichever targets are given.
func (b *branch) labelled(in scope, word, otherwise string) scope {
	word = b.fitWord(word, otherwise)
	if b.labels == nil {
		b.labels = map[labelKey]int{}
	}
	turn := fmt.Sprint(in.batches[len(b.scope.batches):])
	label := word
	for b.labels[labelKey{turn, label}] > 0 {
		b.labels[labelKey{turn, word}]++
		label = fmt.Sprint(word, "-", b.labels[labelKey{turn, word}])
	}
	b.labels[labelKey{turn, label}] = 1
	in.label, in.order = joinPath(b.scope.label, label), b.nextOrder()
	b.run.rehearsal.sight(in.label, nil)
	return in
}

// fitWord is the word, if a selector can hold it and it is no secret.
func (b *branch) fitWord(word, otherwise string) string {
	if !plainWord.MatchString(word) || b.run.env.Secrets.Holds(value.String(word)) {
		return otherwise
	}
	return word
}

func (b *branch) nextOrder() []int {
	b.calls++
	// A step's own entries come after those of the calls that its expressions make.
	if b.inYAML {
		return append(slices.Clip(b.scope.order), -1, b.calls)
	}
	return append(slices.Clip(b.scope.order), b.calls)
}
