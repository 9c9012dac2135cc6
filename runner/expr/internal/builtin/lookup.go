package builtin

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"pecdm/runner/expr/internal/pattern"
	"pecdm/runner/value"
)

var lookupFunctions = table{
	"first": {takes: "Array|ResultSet", run: func(c *Call) (value.Value, error) { return at(c.array(0), 0), nil }},
	"last":  {takes: "Array|ResultSet", run: func(c *Call) (value.Value, error) { return at(c.array(0), len(c.array(0))-1), nil }},
	"dig":   {takes: "Any Any*", run: func(c *Call) (value.Value, error) { return c.dig(c.Args[0], c.Args[1:]) }},
	"get":   {takes: "Any String Any?", lambda: optional, run: get},
	"dig44": {takes: "Array|Hash Array Any?", run: lenientDig},
	"index": {takes: "Array|Hash|String|ResultSet Any?", lambda: optional, run: index},
	"has_key": {takes: "Hash String|Integer", run: func(c *Call) (value.Value, error) {
		_, found := c.hash(0).Lookup(c.Args[1])
		return value.Boolean(found), nil
	}},
	"member": {takes: "Array Any", deep: true, run: func(c *Call) (value.Value, error) {
		return value.Boolean(len(sift(c.lists()[1], c.array(0), false)) == 0), nil
	}},
	"pick": {takes: "Any*", run: func(c *Call) (value.Value, error) {
		for _, arg := range c.Args {
			if arg != nil && arg != value.String("") {
				return arg, nil
			}
		}
		return nil, c.fail("found no argument that is neither undef nor empty")
	}},
	"pick_default": {takes: "Any Any*", run: func(c *Call) (value.Value, error) {
		for _, arg := range c.Args {
			if arg != nil && arg != value.String("") {
				return arg, nil
			}
		}
		return value.String(""), nil
	}},
	"values_at": {takes: "Array Array|String|Integer", run: valuesAt},
	"nested_values": {takes: "Hash", deep: true, run: func(c *Call) (value.Value, error) {
		return c.madeItems(nestedValues(value.Array{}, c.hash(0)))
	}},
}

func at(items value.Array, i int) value.Value {
	if i < 0 || i >= len(items) {
		return nil
	}
	return items[i]
}

// deadEnd is a path that leads into something with no such part. The lambda of get is given its Error.
type deadEnd struct{ described *value.Error }

func (d deadEnd) Error() string { return d.described.Msg }

func (c *Call) deadEnd(issue string, walked value.Array, problem string) error {
	details := value.NewHash().Set("walked_path", slices.Clone(walked))
	return deadEnd{&value.Error{Kind: "SLICE_ERROR", IssueCode: issue, Msg: c.Name + " " + problem, Details: details}}
}

func (c *Call) dig(v value.Value, path value.Array) (value.Value, error) {
	for i, key := range path {
		switch {
		case v == nil || key == nil:
			return nil, nil
		case !isOneOf(v, "Array|Hash|Result|ResultSet|Unknown"):
			return nil, c.deadEnd("EXPECTED_COLLECTION", path[:i], "reached "+v.TypeName()+", which has nothing inside it")
		case isOneOf(v, "Array") && !isOneOf(key, "Integer"):
			return nil, c.deadEnd("EXPECTED_INTEGER_INDEX", path[:i+1], "reached an Array, which needs an Integer, not "+key.TypeName())
		}
		var err error
		if v, err = c.Index(v, value.Array{key}); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// lenientDig gives its default wherever the path ends early.
func lenientDig(c *Call) (value.Value, error) {
	if err := c.known(c.Args[1]); err != nil {
		return nil, err
	}
	v := c.Args[0]
	for _, key := range c.array(1) {
		if position, err := toInteger(key, 0); err == nil && isOneOf(v, "Array") {
			key = position
		}
		next, err := c.dig(v, value.Array{key})
		if _, ended := errors.AsType[deadEnd](err); err != nil && !ended {
			return nil, err
		}
		v = next
	}
	return cmp.Or(v, c.arg(2)), nil
}

func nestedValues(into value.Array, hash *value.Hash) value.Array {
	for _, item := range hash.Pairs() {
		if nested, ok := item.(*value.Hash); ok {
			into = nestedValues(into, nested)
		} else {
			into = append(into, item)
		}
	}
	return into
}

var indexRange = regexp.MustCompile(`^(\d{1,9})(?:(\.\.\.?|-)(\d{1,9}))?$`)

// valuesAt takes indexes, and ranges of them such as '2-4'.
func valuesAt(c *Call) (value.Value, error) {
	if err := c.known(c.Args[1]); err != nil {
		return nil, err
	}
	chosen := value.Array{}
	for _, place := range flatten(nil, c.Args[1:]) {
		parts := indexRange.FindStringSubmatch(value.Text(place))
		if parts == nil {
			return nil, c.fail("takes indexes from 0 up, and ranges such as '2-4'")
		}
		from, _ := strconv.Atoi(parts[1]) // the pattern has checked both
		to, _ := strconv.Atoi(cmp.Or(parts[3], parts[1]))
		if from > to || to >= len(c.array(0)) {
			return nil, c.fail("cannot take %s from an Array of size %d", parts[0], len(c.array(0)))
		}
		if parts[2] != "..." {
			to++
		}
		chosen = append(chosen, c.array(0)[from:to]...)
		if err := cmp.Or(c.AllowItems(len(chosen)), present(c.array(0)[from:to]...)); err != nil {
			return nil, err
		}
	}
	return withoutUndef(chosen), nil
}

func withoutUndef(items value.Array) value.Array {
	return slices.DeleteFunc(slices.Clone(items), func(item value.Value) bool { return item == nil })
}

var pathSegment = regexp.MustCompile(`^(?:"([^"]+)"|'([^']+)'|([^.'"]+))(?:\.|$)`)

// get follows a path such as 'a.0."b.c"'.
func get(c *Call) (value.Value, error) {
	var path value.Array
	if err := c.AllowItems(len(c.text(1))); err != nil {
		return nil, err
	}
	for rest := c.text(1); rest != ""; {
		parts := pathSegment.FindStringSubmatch(rest)
		if parts == nil {
			return nil, c.fail(`needs a path of keys and indexes joined by dots, such as 'a.0."b.c"'`)
		}
		if number, err := strconv.Atoi(parts[3]); err == nil {
			path = append(path, value.Integer(number))
		} else {
			path = append(path, value.String(parts[1]+parts[2]+parts[3]))
		}
		rest = rest[len(parts[0]):]
	}
	found, err := c.dig(c.Args[0], path)
	if ended, ok := errors.AsType[deadEnd](err); ok && c.Lambda != nil {
		return c.Lambda.Run(ended.described)
	}
	if found == nil {
		found = c.arg(2)
	}
	return found, err
}

// index gives the position or key of a value, or of the first item that the
// lambda accepts.
func index(c *Call) (value.Value, error) {
	if c.Lambda == nil && len(c.Args) < 2 {
		return nil, c.fail("needs a value to look for, or a lambda")
	}
	if text, ok := c.Args[0].(value.String); ok && c.Lambda == nil {
		return c.indexInText(string(text))
	}
	items, err := c.items(c.Args[0])
	for i := 0; err == nil && i < len(items); i++ {
		entry := value.Array{value.Integer(i), items[i]}
		if c.hash(0) != nil {
			entry = items[i].(value.Array)
		}
		var found bool
		if c.Lambda != nil {
			found, err = c.Lambda.test(entry[2-min(c.Lambda.Params, 2):]...)
		} else if err = c.known(entry[1], c.Args[1]); err == nil {
			found = identity(entry[1]) == identity(c.Args[1])
		}
		if found {
			return entry[0], err
		}
	}
	return nil, err
}

func (c *Call) indexInText(text string) (value.Value, error) {
	offset := -1
	switch wanted := c.Args[1].(type) {
	case value.String:
		offset = strings.Index(text, string(wanted))
	case *pattern.Regexp:
		span, err := wanted.Find(text)
		if err != nil {
			return nil, err
		}
		if span != nil {
			offset = span[0]
		}
	}
	if err := c.AllowText(len(text)); err != nil || offset < 0 {
		return nil, err
	}
	return value.Integer(utf8.RuneCountInString(text[:offset])), nil
}
