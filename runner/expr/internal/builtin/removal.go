package builtin

import (
	"slices"
	"strings"

	"pecdm/runner/expr/internal/pattern"
	"pecdm/runner/value"
)

var removalFunctions = table{
	"delete":              {takes: "Array|Hash|String Any", run: deleteItems},
	"delete_at":           {takes: "Array Integer|String", run: deleteAt},
	"delete_regex":        {takes: "Array|Hash String|Array|Regexp", run: deleteMatching},
	"delete_undef_values": {takes: "Array|Hash", run: deleteUndefValues},
	"delete_values": {takes: "Hash Any", deep: true, run: func(c *Call) (value.Value, error) {
		unwanted := identity(c.Args[1])
		return c.keep(func(_, item value.Value) (bool, error) { return identity(item) != unwanted, nil })
	}},
}

func deleteItems(c *Call) (value.Value, error) {
	if !isOneOf(c.Args[0], "String") {
		return c.Binary("-", c.Args[0], c.Args[1])
	}
	text := c.text(0)
	for _, item := range c.lists()[1] {
		part, ok := item.(value.String)
		if err := present(item); err != nil {
			return nil, err
		}
		if !ok {
			return nil, c.fail("takes only Strings out of a String, not %s", value.TypeName(item))
		}
		if err := c.AllowText(len(text)); err != nil {
			return nil, err
		}
		text = strings.ReplaceAll(text, string(part), "")
	}
	return value.String(text), nil
}

func deleteUndefValues(c *Call) (value.Value, error) {
	return c.keep(func(_, item value.Value) (bool, error) { return item != nil, present(item) })
}

func deleteAt(c *Call) (value.Value, error) {
	position, err := toInteger(c.Args[1], 10)
	if err != nil {
		return nil, err
	}
	items, i := c.array(0), int(position)
	if i >= len(items) {
		return nil, c.fail("cannot take index %d from an Array of size %d", i, len(items))
	}
	if i < 0 {
		i += len(items)
	}
	if i < 0 {
		return items, nil
	}
	return c.madeItems(slices.Concat(items[:i], items[i+1:]))
}

// deleteMatching drops the items, or the keys, in which a pattern matches whole words.
func deleteMatching(c *Call) (value.Value, error) {
	if err := c.known(c.Args[1]); err != nil {
		return nil, err
	}
	var patterns []*pattern.Regexp
	for _, source := range c.lists()[1] {
		re, err := c.regexp(value.String(`\b` + rubyText(source) + `\b`))
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, re)
	}
	return c.keep(func(key, item value.Value) (bool, error) {
		if c.hash(0) != nil {
			item = key
		}
		for _, re := range patterns {
			if err := c.known(item); err != nil {
				return false, err
			}
			if found, err := search(re, item); err != nil || found.OK {
				return false, err
			}
		}
		return true, nil
	})
}
