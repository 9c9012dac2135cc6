package builtin

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"pecdm/runner/expr/internal/types"
	"pecdm/runner/value"
)

var sequenceFunctions = table{
	"range":     {takes: "Integer|String Integer|String? Integer|String?", run: makeRange},
	"tree_each": {takes: "Array|Hash Hash?", lambda: optional, deep: true, run: treeEach},
}

var (
	writtenRange = regexp.MustCompile(`^(\w+)(\.\.\.?|-)(\w+)$`)
	wholeNumber  = regexp.MustCompile(`^-?\d+$`)
)

// makeRange counts from one number or word to another, as in range('web01', 'web09').
func makeRange(c *Call) (value.Value, error) {
	from, to, exclusive := value.Text(c.Args[0]), value.Text(c.arg(1)), false
	if c.arg(1) == nil {
		parts := writtenRange.FindStringSubmatch(from)
		if parts == nil {
			return nil, c.fail("needs a start and an end, or one String such as '1..9'")
		}
		from, to, exclusive = parts[1], parts[3], parts[2] == "..."
	}
	items, err := c.between(from, to)
	if exclusive && len(items) > 0 {
		items = items[:len(items)-1]
	}
	if err != nil || c.arg(2) == nil {
		return items, err
	}
	stride, err := toInteger(c.Args[2], 10)
	if err != nil {
		return nil, err
	}
	return step(&Call{Meter: c.Meter, Name: c.Name, Args: value.Array{items, max(stride, -stride)}})
}

func (c *Call) between(from, to string) (value.Array, error) {
	if wholeNumber.MatchString(from) {
		low, lowErr := toInteger(value.String(from), 10)
		high, highErr := toInteger(value.String(to), 10)
		if err := cmp.Or(lowErr, highErr); err != nil {
			return nil, err
		}
		return c.count(low, high)
	}
	words := value.Array{}
	if from == "" || from > to {
		return words, nil
	}
	for word := from; len(word) <= len(to); word = successor(word) {
		words = append(words, value.String(word))
		if len(words) > maxItems {
			return nil, c.AllowItems(len(words))
		}
		if err := cmp.Or(c.Step(), c.AllowText(len(word))); err != nil || word == to {
			return words, err
		}
	}
	return words, nil
}

// successor counts up the last letter or digit of word, and carries to the left as Ruby does.
func successor(word string) string {
	const lasts, firsts, carries = "9zZ", "0aA", "1aA"
	next, carried := []byte(word), -1
	for i := len(next) - 1; i >= 0; i-- {
		c := next[i]
		isDigit, isLetter := c >= '0' && c <= '9', c|' ' >= 'a' && c|' ' <= 'z'
		if !isDigit && !isLetter {
			continue
		}
		// A carry does not jump over punctuation from digits to letters, or back.
		if carried > i+1 && isDigit != (next[carried] == '0') {
			break
		}
		wrap := strings.IndexByte(lasts, c)
		if wrap < 0 {
			next[i]++
			return string(next)
		}
		next[i], carried = firsts[wrap], i
	}
	if carried < 0 {
		next[len(next)-1]++
		return string(next)
	}
	return string(slices.Insert(next, carried, carries[strings.IndexByte(firsts, next[carried])]))
}

// treeEach visits everything in a tree, with the path that leads to it.
func treeEach(c *Call) (value.Value, error) {
	options, err := c.options(1, map[string]string{
		"container_type": "Type", "order": "String",
		"include_root": "Boolean", "include_containers": "Boolean", "include_values": "Boolean", "include_refs": "Boolean",
	})
	if err != nil {
		return nil, err
	}
	if order := options.Text("order"); order != "" && order != "depth_first" && order != "breadth_first" {
		return nil, c.fail("knows the orders depth_first and breadth_first")
	}
	walk := treeWalk{Meter: c.Meter, options: options}
	if err := walk.visit(value.Array{}, c.Args[0]); err != nil {
		return nil, err
	}
	if options.Text("order") == "breadth_first" {
		slices.SortStableFunc(walk.found, func(a, b value.Array) int { return len(a[0].(value.Array)) - len(b[0].(value.Array)) })
	}
	if c.Lambda == nil {
		return c.madeItems(collect(walk.found, func(entry value.Array) value.Value { return entry }))
	}
	for _, entry := range walk.found {
		if _, err := c.Lambda.Run(entry[2-min(c.Lambda.Params, 2):]...); err != nil {
			return c.Args[0], unlessBreak(err)
		}
	}
	return c.Args[0], nil
}

type treeWalk struct {
	*Meter
	options *value.Hash
	// found holds pairs of a path and a value.
	found []value.Array
}

func (w *treeWalk) includes(what string) bool {
	return w.options.Get("include_"+what) != value.Boolean(false)
}

func (w *treeWalk) visit(path value.Array, v value.Value) error {
	isContainer := isOneOf(v, "Array|Hash")
	if only, ok := w.options.Get("container_type").(*types.Type); ok && isContainer && len(path) > 0 {
		match, err := instance(only, v)
		if err != nil {
			return err
		}
		isContainer = match.OK
	}
	wanted := w.includes("values")
	if isContainer {
		wanted = w.includes("containers") && (len(path) > 0 || w.includes("root"))
	}
	if wanted {
		w.found = append(w.found, value.Array{path, v})
	}
	if err := w.AllowItems(len(path) + 1); err != nil || !isContainer {
		return err
	}
	children := &Lambda{Params: 2, Run: func(args ...value.Value) (value.Value, error) {
		return nil, w.visit(slices.Concat(path, args[:1]), args[1])
	}}
	_, err := each(&Call{Meter: w.Meter, Args: value.Array{v}, Lambda: children})
	return err
}
