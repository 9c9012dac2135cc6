package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"pecdm/runner"
	"pecdm/runner/plan"
)

// mostNodes is how many machines a line names.
const mostNodes = 5

// outcome is what a story keeps of one step on one machine.
type outcome struct {
	runner.Outcome
	// node is empty for a step that does not work on targets.
	node, object string
	chore        bool
	// reason is empty if it goes without saying, and detail is what is shown under it.
	reason, detail string
	elapsed        time.Duration
	// needless is set if there is nothing to tell of it, and unreached if the run ended before its turn.
	needless, unreached bool
	// earlier says what an earlier run did, if it was skipped for that.
	earlier string
	// destroys is set if all that it would do is to destroy.
	destroys bool
}

func outcomeOf(e runner.Entry, detail string) outcome {
	o := outcome{Outcome: e.Outcome, node: e.Node, object: e.Object, reason: e.Reason, detail: detail,
		elapsed: e.Elapsed, needless: e.Needless(), unreached: neverBegan(e)}
	// What an operation reports for itself, outside any plan, is of the same sort as a chore.
	o.chore = e.Kind == plan.KindChore || e.Kind == ""
	if e.Kind == "terraform" || o.chore {
		o.node = ""
	}
	// What pecdm notes in its own records is no news to the operator.
	if o.chore && e.Outcome != runner.Failed && strings.HasPrefix(e.Reason, recordKept) {
		o.needless = true
	}
	reason, caught := strings.CutSuffix(e.Reason, caughtMark)
	if caught {
		o.reason = reason + " (the plan goes on)"
	}
	if e.Replayed {
		o.earlier, _, _ = strings.Cut(e.Reason, ";")
	}
	// Work that has never been done needs no reason, and the run ends with that of a stop.
	if e.Outcome == runner.Ran && !e.Again || e.Outcome == runner.Blocked {
		o.reason = ""
	}
	return o
}

// loud reports whether it is worth a line of its own.
func (o outcome) loud() bool {
	return o.Outcome != runner.Verified && o.Outcome != runner.Skipped && !o.unreached && !o.needless
}

// weight is lowest for the outcome that matters most to a reader.
func weight(o runner.Outcome) int {
	return slices.Index([]runner.Outcome{runner.Failed, runner.Blocked, runner.Repaired, runner.WouldRepair, runner.Ran, runner.WouldRun,
		runner.ChoreDone, runner.Unknown, runner.Verified, runner.Skipped}, o)
}

// weightiest is the outcome that gives a step's line its mark and its colour.
func weightiest(outcomes []outcome) outcome {
	return slices.MinFunc(outcomes, func(a, b outcome) int { return weight(a.Outcome) - weight(b.Outcome) })
}

func wordsFor(o runner.Outcome) string {
	switch o {
	case runner.WouldRun:
		return "would run"
	case runner.WouldRepair:
		return "would repair"
	case runner.Unknown:
		return "may run"
	case runner.Blocked:
		return "not finished"
	}
	return string(o)
}

// account says what became of a step on all its machines, as in "ran on web1 in 3s; skipped on web2".
func account(outcomes []outcome) string {
	type clause struct {
		runner.Outcome
		earlier string
	}
	var clauses []clause
	nodes, longest := map[clause][]string{}, map[clause]time.Duration{}
	for _, o := range outcomes {
		c := clause{o.Outcome, o.earlier}
		if o.needless {
			continue
		}
		if nodes[c] == nil {
			clauses = append(clauses, c)
		}
		nodes[c], longest[c] = append(nodes[c], o.node), max(longest[c], o.elapsed)
	}
	slices.SortFunc(clauses, func(a, b clause) int {
		return cmp.Or(weight(a.Outcome)-weight(b.Outcome), strings.Compare(a.earlier, b.earlier))
	})
	var texts []string
	for _, c := range clauses {
		text := wordsFor(c.Outcome) + onNodes(nodes[c])
		switch {
		case c.earlier != "":
			text += " (" + c.earlier + ")"
		case longest[c] >= time.Second && (c.Outcome == runner.Ran || c.Outcome == runner.Repaired):
			text += " in " + longest[c].Round(time.Second).String()
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, "; ")
}

func onNodes(nodes []string) string {
	named := someNodes(nodes)
	if named == "" {
		return ""
	}
	return " on " + named
}

// someNodes names machines in a steady order, in which web2 comes before web10.
func someNodes(nodes []string) string {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return node == "" })
	slices.SortFunc(nodes, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	nodes = slices.Compact(nodes)
	if len(nodes) > mostNodes {
		return fmt.Sprintf("%s and %d more", strings.Join(nodes[:mostNodes-1], ", "), len(nodes)-mostNodes+1)
	}
	return strings.Join(nodes, ", ")
}

// remark is one reason, with the machines that share it.
type remark struct {
	reason, detail string
	nodes          []string
	// done is set if it is why work was needed that has now been done.
	done bool
}

// remarksOn gathers the reasons of a step's loud outcomes. One that holds for all of them names no machine.
func remarksOn(outcomes []outcome) []remark {
	var remarks []remark
	positions, loud := map[[2]string]int{}, 0
	for _, o := range outcomes {
		if !o.loud() {
			continue
		}
		loud++
		if o.reason == "" && o.detail == "" {
			continue
		}
		key := [2]string{o.reason, o.detail}
		at, known := positions[key]
		if !known {
			at, positions[key] = len(remarks), len(remarks)
			remarks = append(remarks, remark{reason: o.reason, detail: o.detail, done: o.Outcome == runner.Ran || o.Outcome == runner.Repaired})
		}
		remarks[at].nodes = append(remarks[at].nodes, o.node)
	}
	if len(remarks) == 1 && len(remarks[0].nodes) == loud {
		remarks[0].nodes = nil
	}
	slices.SortStableFunc(remarks, func(a, b remark) int { return strings.Compare(someNodes(a.nodes), someNodes(b.nodes)) })
	return remarks
}
