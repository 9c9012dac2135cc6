package builtin

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/value"
)

const sized = "Array|Hash|String|ResultSet|Binary"

var collectionFunctions = table{
	"length":  {takes: sized, run: length},
	"size":    {takes: sized, run: length},
	"empty":   {takes: sized + "|Undef|Integer|Float|Sensitive", run: empty},
	"count":   {takes: "Array|ResultSet Any?", deep: true, run: count},
	"keys":    {takes: "Hash", run: func(c *Call) (value.Value, error) { return c.madeItems(keysOf(c.hash(0))) }},
	"values":  {takes: "Hash", run: func(c *Call) (value.Value, error) { return c.madeItems(valuesOf(c.hash(0))) }},
	"flatten": {takes: "Any*", run: flattenArguments},
	"join":    {takes: "Array String?", deep: true, run: join},
	"unique":  {takes: iterable, lambda: optional, run: unique},
	"reverse": {takes: "Array|String", run: reverse},
	"concat": {takes: "Array Any*", run: func(c *Call) (value.Value, error) {
		// Puppet hands this function an empty String for an argument that is undef.
		return c.concat(lists(collect(c.Args, func(arg value.Value) value.Value { return cmp.Or[value.Value](arg, value.String("")) }))...)
	}},
	"union": {takes: "Array Array*", run: func(c *Call) (value.Value, error) {
		all, err := c.concat(c.lists()...)
		if err != nil {
			return nil, err
		}
		return c.distinct(all)
	}},
	"difference": {takes: "Array Array", deep: true, run: func(c *Call) (value.Value, error) {
		return c.madeItems(sift(c.array(0), c.array(1), false))
	}},
	"intersection": {takes: "Array Array", deep: true, run: func(c *Call) (value.Value, error) {
		return c.distinct(sift(c.array(0), c.array(1), true))
	}},
	"merge":      {takes: "Any*", lambda: optional, run: merge},
	"deep_merge": {takes: "Any*", deep: true, run: func(c *Call) (value.Value, error) { return c.mergeAll(deepMerge) }},
	"zip":        {takes: "Array Array Boolean|String?", run: zip},
	"any2array": {takes: "Any*", run: func(c *Call) (value.Value, error) {
		switch {
		case len(c.Args) != 1:
			return c.Args, nil
		case c.hash(0) != nil:
			return c.concat(lists(pairsOf(c.hash(0)))...)
		case c.Args[0] == nil || c.Args[0] == value.String(""):
			return value.Array{}, nil
		}
		return c.lists()[0], nil
	}},
	"join_keys_to_values": {takes: "Hash String", deep: true, run: joinKeysToValues},
}

func length(c *Call) (value.Value, error) {
	bytes, _ := c.Args[0].(rich.Binary)
	size := utf8.RuneCountInString(c.text(0)) + c.hash(0).Len() + len(c.array(0)) + len(bytes)
	return value.Integer(size), c.charge(len(c.text(0)) / itemWeight)
}

func empty(c *Call) (value.Value, error) {
	switch v := c.Args[0].(type) {
	case value.Sensitive:
		return value.Boolean(v.Secret == nil || v.Secret == value.String("")), present(v.Secret)
	case rich.Binary:
		return value.Boolean(v == ""), nil
	case value.Integer, value.Float:
		return value.Boolean(false), nil
	}
	return value.Boolean(len(c.text(0))+c.hash(0).Len()+len(c.array(0)) == 0), nil
}

// count counts one value, or else everything but undef and empty strings.
func count(c *Call) (value.Value, error) {
	if value.Truthy(c.arg(1)) {
		return value.Integer(len(sift(c.array(0), c.Args[1:], true))), nil
	}
	return value.Integer(len(sift(c.array(0), value.Array{nil, value.String("")}, false))), nil
}

func flatten(into, items value.Array) value.Array {
	for _, item := range items {
		if nested, ok := item.(value.Array); ok {
			into = flatten(into, nested)
		} else {
			into = append(into, item)
		}
	}
	return into
}

func flattenArguments(c *Call) (value.Value, error) {
	if err := c.Bounded(c.Args...); err != nil {
		return nil, err
	}
	flat := flatten(nil, c.Args)
	return flat, cmp.Or(present(flat...), c.AllowItems(len(flat)))
}

func (m *Meter) joinText(items value.Array, separator string) (string, error) {
	parts := make([]string, len(items))
	size := len(items) * len(separator)
	for i, item := range items {
		parts[i] = value.Text(item)
		size += len(parts[i])
	}
	if err := m.AllowText(size); err != nil {
		return "", err
	}
	return strings.Join(parts, separator), nil
}

func join(c *Call) (value.Value, error) {
	text, err := c.joinText(collect(flatten(nil, c.array(0)), asRubyString), c.text(1))
	return value.String(text), err
}

func joinKeysToValues(c *Call) (value.Value, error) {
	lines := value.Array{}
	for key, item := range c.hash(0).Pairs() {
		for _, part := range lists(value.Array{item})[0] {
			line, err := c.madeText(rubyText(key) + c.text(1) + rubyText(part))
			if err != nil {
				return nil, err
			}
			lines = append(lines, line)
		}
	}
	return c.madeItems(lines)
}

func zip(c *Call) (value.Value, error) {
	pairs := make(value.Array, len(c.array(0)))
	for i, item := range c.array(0) {
		pairs[i] = value.Array{item, at(c.array(1), i)}
	}
	flat, err := wordToBoolean(c.arg(2))
	if err != nil {
		return nil, err
	}
	if value.Truthy(flat) {
		return flattenArguments(&Call{Meter: c.Meter, Name: c.Name, Args: pairs})
	}
	return c.madeItems(pairs)
}

// rearrange applies change to a copy of an Array, or to a String's characters.
func (c *Call) rearrange(change func(value.Array) (value.Array, error)) (value.Value, error) {
	items, err := c.items(c.Args[0])
	if err != nil {
		return nil, err
	}
	if items, err = change(slices.Clone(items)); err != nil {
		return nil, err
	}
	if _, isText := c.Args[0].(value.String); isText {
		text, err := c.joinText(items, "")
		return value.String(text), err
	}
	return c.madeItems(items)
}

// unique turns a Hash into one from lists of keys to the values that they share.
func unique(c *Call) (value.Value, error) {
	if c.hash(0) == nil {
		return c.rearrange(c.distinct)
	}
	if err := c.known(c.Args[0]); err != nil {
		return nil, err
	}
	byValue := &Lambda{Params: 2, Run: func(args ...value.Value) (value.Value, error) {
		if c.Lambda == nil {
			return args[1], nil
		}
		return c.Lambda.Run(args[1])
	}}
	grouped, err := groupBy(&Call{Meter: c.Meter, Name: c.Name, Args: c.Args, Lambda: byValue})
	if err != nil {
		return nil, err
	}
	inverted := value.NewHash()
	for _, pairs := range lists(valuesOf(grouped.(*value.Hash))) {
		group, err := c.hashFromList(pairs)
		if err != nil {
			return nil, err
		}
		items, err := (&Call{Meter: c.Meter}).distinct(valuesOf(group))
		if err != nil {
			return nil, err
		}
		inverted.Put(keysOf(group), items)
	}
	return inverted, nil
}

func (c *Call) distinct(items value.Array) (value.Array, error) {
	kept, seen := value.Array{}, map[string]bool{}
	for _, item := range items {
		key := item
		var err error
		if c.Lambda != nil {
			key, err = c.Lambda.Run(item)
		}
		if err := cmp.Or(err, c.known(key), c.Step()); err != nil {
			return nil, err
		}
		if id := identity(key); !seen[id] {
			seen[id], kept = true, append(kept, item)
		}
	}
	return kept, nil
}

func reverse(c *Call) (value.Value, error) {
	return c.rearrange(func(items value.Array) (value.Array, error) {
		slices.Reverse(items)
		return items, nil
	})
}

// lists gives each argument as an Array.
func (c *Call) lists() []value.Array { return lists(c.Args) }

func lists(items value.Array) []value.Array {
	wrapped := make([]value.Array, len(items))
	for i, item := range items {
		if list, ok := item.(value.Array); ok {
			wrapped[i] = list
		} else {
			wrapped[i] = value.Array{item}
		}
	}
	return wrapped
}

// merge with a lambda lays each Hash that the lambda gives over those before it.
func merge(c *Call) (value.Value, error) {
	if c.Lambda == nil {
		return c.mergeAll((*value.Hash).Merge)
	}
	if err := c.checkArguments(iterable); err != nil {
		return nil, err
	}
	merged := value.NewHash()
	lambda := &Lambda{Params: c.Lambda.Params - 1, Run: func(args ...value.Value) (value.Value, error) {
		return c.Lambda.Run(append(value.Array{merged}, args...)...)
	}}
	err := (&Call{Meter: c.Meter, Name: c.Name, Args: c.Args, Lambda: lambda}).iterate(func(_, answer value.Value) (bool, error) {
		if more, ok := answer.(*value.Hash); ok {
			merged = merged.Merge(more)
		}
		return true, cmp.Or(present(answer), c.AllowItems(merged.Len()))
	})
	return merged, err
}

func (c *Call) mergeAll(merge func(under, over *value.Hash) *value.Hash) (value.Value, error) {
	merged := value.NewHash()
	for i, arg := range c.Args {
		if !isOneOf(arg, "Hash|Undef") && arg != value.String("") {
			return nil, c.fail("expects Hash or Undef as argument %d, got %s", i+1, value.TypeName(arg))
		}
		merged = merge(merged, c.hash(i))
		if err := c.AllowItems(merged.Len()); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func deepMerge(under, over *value.Hash) *value.Hash {
	merged := under.Merge(over)
	for key, item := range over.Pairs() {
		earlier, _ := under.Lookup(key)
		if lower, ok := earlier.(*value.Hash); ok {
			if upper, ok := item.(*value.Hash); ok {
				merged.Put(key, deepMerge(lower, upper))
			}
		}
	}
	return merged
}
