package builtin

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pecdm/runner/expr/internal/pattern"
	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/value"
)

// TimestampAt makes the Timestamp of a moment, for a caller that has read the clock.
func TimestampAt(moment time.Time) value.Value { return rich.TimestampAt(moment) }

var (
	newString = function{takes: "Any String|Hash?", deep: true, run: toString}
	newArray  = function{takes: "Any Boolean?", run: toArray}
	newHash   = function{takes: "Any String?", run: toHash}
)

// constructors holds what Type(...) runs for each core type.
var constructors = table{
	"String": newString, "Enum": newString, "Pattern": newString,
	"Array": newArray, "Tuple": newArray,
	"Hash": newHash, "Struct": newHash,

	"Integer": {takes: "Any Integer? Boolean?", deep: true, run: toNumber},
	"Float":   {takes: "Any Boolean?", deep: true, run: toNumber},
	"Numeric": {takes: "Any Boolean?", deep: true, run: toNumber},
	"Boolean": {takes: "Any", run: func(c *Call) (value.Value, error) { return toBoolean(c.Args[0]) }},
	"Regexp": {takes: "String|Regexp Boolean?", run: func(c *Call) (value.Value, error) {
		if c.flag(1) && isOneOf(c.Args[0], "String") {
			return c.regexp(value.String(pattern.Escape(c.text(0))))
		}
		return c.regexp(c.Args[0])
	}},
	"Sensitive": {takes: "Any", run: func(c *Call) (value.Value, error) { return sensitive(c.Args[0]), nil }},
	"Type":      {takes: "String|Type", run: func(c *Call) (value.Value, error) { return c.asType(c.Args[0]) }},

	"SemVer":      fromArguments(rich.Arguments.SemVer),
	"SemVerRange": fromArguments(rich.Arguments.SemVerRange),
	"Timestamp":   fromArguments(rich.Arguments.Timestamp),
	"Timespan":    fromArguments(rich.Arguments.Timespan),
	"Binary":      {takes: "String|Array|Hash|Binary String?", deep: true, run: toBinary},
	"URI":         {takes: "String|Hash|URI", deep: true, run: toURI},

	"Deferred": object("String Array?", "name arguments", func(c *Call) (value.Value, error) {
		return rich.NewDeferred(c.text(0), c.array(1))
	}),
	"Error": object("String String? Hash? String?", "msg kind details issue_code", func(c *Call) (value.Value, error) {
		return &value.Error{Msg: c.text(0), Kind: c.text(1), Details: c.hash(2), IssueCode: c.text(3)}, nil
	}),
	"Result": object("Target Hash", "target value", func(c *Call) (value.Value, error) {
		return &value.Result{Target: c.Args[0].(*value.Target), Action: "action", Value: c.hash(1)}, nil
	}),
	"ApplyResult": object("Hash Target Error? Hash?", "report target error catalog", toApplyResult),
	"ResultSet":   object("Array", "results", toResultSet),
}

// Constructible lists the core types that can be made.
func Constructible() []string {
	names := slices.AppendSeq([]string{"NotUndef", "Optional", "Variant"}, maps.Keys(constructors))
	slices.Sort(names)
	return names
}

// construct is Type(arguments).
func construct(c *Call) (value.Value, error) {
	t, err := c.asType(c.Args[0])
	if err != nil {
		return nil, err
	}
	args := slices.Clone(c.Args[1:])
	for i := 1; i < len(args); i++ {
		if args[i] == (syntax.Default{}) {
			args[i] = nil
		}
	}
	made, err := c.convert(t, args)
	if err != nil {
		return nil, err
	}
	return c.finish(made)
}

func (m *Meter) convert(t *types.Type, args value.Array) (value.Value, error) {
	f, ok := constructors[t.Name()]
	if !ok {
		f = function{takes: "Any Any*", deep: true, run: func(c *Call) (value.Value, error) { return c.convertToMember(t) }}
	}
	made, err := (&Call{Meter: m, Name: t.Name(), Args: args}).run(f)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(m.Bounded(made), m.Step()); err != nil {
		return nil, err
	}
	if err := t.Check(made); err != nil {
		return nil, fmt.Errorf("the conversion %w", err)
	}
	return made, nil
}

// convertToMember leaves a value that fits as it is, and else takes the first member that it converts to.
func (c *Call) convertToMember(t *types.Type) (value.Value, error) {
	if !slices.Contains([]string{"NotUndef", "Optional", "Variant"}, c.Name) {
		return nil, fmt.Errorf("a value of type %s cannot be made", c.Name)
	}
	if match, err := instance(t, c.Args[0]); err != nil || (match.OK && len(c.Args) == 1) {
		return c.Args[0], err
	}
	failure := inconvertible(c.Args[0], t.String())
	for _, member := range t.Members() {
		made, err := c.convert(member, c.Args)
		if err == nil || len(t.Members()) == 1 {
			return made, err
		}
		// A limit that was reached is no reason to try the next member.
		if err := cmp.Or(c.Step(), c.ctx.Err()); err != nil {
			return nil, err
		}
	}
	return nil, failure
}

func fromArguments(build func(rich.Arguments) (value.Value, error)) function {
	return function{takes: "Any*", deep: true, run: func(c *Call) (value.Value, error) {
		args := rich.Arguments(slices.Clone(c.Args))
		if len(args) > 1 && args[0] == (syntax.Default{}) {
			args[0] = nil
		}
		if err := c.AllowItems(len(value.Text(c.Args))); err != nil {
			return nil, err
		}
		return build(args)
	}}
}

// object makes a constructor that takes its fields in order, or as one Hash.
func object(takes, fields string, build func(*Call) (value.Value, error)) function {
	return function{takes: "Any*", deep: true, run: func(c *Call) (value.Value, error) {
		if len(c.Args) == 1 && c.hash(0) != nil {
			named, err := rich.Arguments(c.Args).Named(c.Name, strings.Fields(fields)...)
			if err != nil {
				return nil, err
			}
			c.Args = collect(strings.Fields(fields), named.Get)
		}
		return c.run(function{takes: takes, run: build})
	}}
}

func toNumber(c *Call) (value.Value, error) {
	fields := []string{"from", "abs"}
	if c.Name == "Integer" {
		fields = []string{"from", "radix", "abs"}
	}
	named, err := rich.Arguments(c.Args).Named(c.Name, fields...)
	if err != nil {
		return nil, err
	}
	var number value.Value
	switch radix, _ := named.Get("radix").(value.Integer); c.Name {
	case "Integer":
		number, err = toInteger(named.Get("from"), int(radix))
	case "Float":
		number, err = toFloat(named.Get("from"))
	default:
		number, err = toNumeric(named.Get("from"))
	}
	if err != nil || !value.Truthy(named.Get("abs")) {
		return number, err
	}
	return absolute(number)
}

func toArray(c *Call) (value.Value, error) {
	if c.flag(1) {
		return c.lists()[0], nil
	}
	return c.items(c.Args[0])
}

func toHash(c *Call) (value.Value, error) {
	if c.hash(0) != nil {
		return c.Args[0], nil
	}
	items, err := c.items(c.Args[0])
	switch {
	case err != nil:
		return nil, inconvertible(c.Args[0], "Hash")
	case c.arg(1) == nil:
		return c.hashFromList(items)
	case c.text(1) != "tree" && c.text(1) != "hash_tree":
		return nil, c.fail("needs 'tree' or 'hash_tree' as argument 2")
	}
	if err := c.known(items); err != nil {
		return nil, err
	}
	var tree value.Value = value.NewHash()
	for _, entry := range lists(items) {
		path, isPath := at(entry, 0).(value.Array)
		if !isPath || len(entry) != 2 {
			return nil, c.fail("makes a tree only of pairs of a path and a value, as tree_each gives them")
		}
		leaf := entry[1]
		if list, ok := leaf.(value.Array); ok && (len(path) == 0 || c.text(1) == "hash_tree") {
			leaf = byPosition(list)
		}
		if tree, err = c.graft(tree, path, leaf); err != nil {
			return nil, err
		}
	}
	return tree, nil
}

func byPosition(items value.Array) *value.Hash {
	hash := value.NewHash()
	for i, item := range items {
		hash.Put(value.Integer(i), item)
	}
	return hash
}

// graft copies tree with leaf at the end of path.
func (c *Call) graft(tree value.Value, path value.Array, leaf value.Value) (value.Value, error) {
	if len(path) == 0 {
		return leaf, nil
	}
	if len(path) > maxDepth {
		return nil, c.fail("has a path that is longer than the limit of %d", maxDepth)
	}
	list, _ := tree.(value.Array)
	if i, ok := path[0].(value.Integer); ok && i >= 0 && int(i) < len(list) {
		branch, err := c.graft(list[i], path[1:], leaf)
		return slices.Concat(list[:i], value.Array{branch}, list[i+1:]), cmp.Or(err, c.AllowItems(len(list)))
	}
	hash, isHash := tree.(*value.Hash)
	if !isHash && tree != nil {
		return nil, c.fail("has a path that leads nowhere in %s", tree.TypeName())
	}
	branch, err := c.graft(pick(hash, path[:1]), path[1:], leaf)
	return hash.Merge(nil).Put(path[0], branch), cmp.Or(err, c.AllowItems(hash.Len()))
}

func toBinary(c *Call) (value.Value, error) {
	named, err := rich.Arguments(c.Args).Named(c.Name, "value", "format")
	if err != nil {
		return nil, err
	}
	var bytes []byte
	text := value.Text(named.Get("value"))
	if list, ok := named.Get("value").(value.Array); ok {
		for _, item := range list {
			number, ok := item.(value.Integer)
			if !ok || number < 0 || number > 255 {
				return nil, c.fail("is made of Integers from 0 to 255")
			}
			bytes = append(bytes, byte(number))
		}
		return rich.Binary(bytes), nil
	}
	switch named.Text("format") {
	case "%s", "%r":
		bytes = []byte(text)
	case "%u":
		bytes, err = base64.URLEncoding.DecodeString(text)
	case "", "%b", "%B":
		bytes, err = base64.StdEncoding.DecodeString(text)
	default:
		return nil, c.fail("knows the formats %%b, %%B, %%u, %%s and %%r")
	}
	if err != nil {
		return nil, errors.New("the text given to Binary is not Base64; add the format '%s' to take it as it is")
	}
	return rich.Binary(bytes), nil
}

func toURI(c *Call) (value.Value, error) {
	if c.hash(0) == nil {
		return rich.ParseURI(value.Text(c.Args[0]))
	}
	named, err := rich.Arguments(c.Args).Named(c.Name, slices.Sorted(maps.Keys(uriAttributes))...)
	if err != nil {
		return nil, err
	}
	part := func(before, name, after string) string {
		if named.Get(name) == nil {
			return ""
		}
		return before + value.Text(named.Get(name)) + after
	}
	authority := part("", "userinfo", "@") + part("", "host", "") + part(":", "port", "")
	if authority != "" {
		authority = "//" + authority
	}
	rest := part("", "opaque", "") + part("", "path", "") + part("?", "query", "") + part("#", "fragment", "")
	return rich.ParseURI(part("", "scheme", ":") + authority + rest)
}

func toApplyResult(c *Call) (value.Value, error) {
	fields := value.NewHash().Set("report", c.Args[0])
	if failure, ok := c.arg(2).(*value.Error); ok {
		fields.Set("_error", failure.Data())
	}
	if c.hash(3) != nil {
		fields.Set("_sensitive", sensitive(value.NewHash().Set("catalog", c.Args[3])))
	}
	return &value.Result{Target: c.Args[1].(*value.Target), Action: "apply", Value: fields}, nil
}

func toResultSet(c *Call) (value.Value, error) {
	set := value.ResultSet{}
	for _, item := range c.array(0) {
		result, ok := item.(*value.Result)
		if !ok {
			return nil, fmt.Errorf("a ResultSet is made of Results, not of %s", value.TypeName(item))
		}
		set = append(set, result)
	}
	return set, nil
}
