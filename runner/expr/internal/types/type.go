// Package types holds Puppet's data types: how they are written, and which
// values they admit.
package types

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"pecdm/runner/expr/internal/pattern"
	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/value"
)

// maxSize bounds the parts that one type is made of. Text counts as one more
// part for each partLength bytes.
const (
	maxSize    = 10_000
	partLength = 64
)

// Type is a data type, and also a plan value. It never changes once built.
type Type struct {
	name string
	// args are the parameters as written.
	args []value.Value
	// alias is what name stands for, unless name is a core type.
	alias *Type
	// low and high bound a number or a time, or the size of a String or collection.
	low, high value.Value
	// members are the types inside this one; for a Struct, one for each field.
	members  []*Type
	fields   []field
	words    []string
	anyCase  bool
	patterns []*pattern.Regexp
	ranges   []*rich.SemVerRange
	size     int
}

type field struct {
	name string
	// wrapper is "Optional" or "NotUndef" if the name was written inside one.
	wrapper string
}

var coreNames = []string{
	"Any", "ApplyResult", "Array", "Boolean", "Collection", "Data", "Default", "Enum", "Error", "Float", "Hash",
	"Integer", "Iterable", "NotUndef", "Numeric", "Optional", "Pattern", "Regexp", "Result", "ResultSet", "RichData",
	"Scalar", "ScalarData", "Sensitive", "String", "Struct", "Target", "Tuple", "Type", "Undef", "Variant",
	"Binary", "Deferred", "Future", "SemVer", "SemVerRange", "Timespan", "Timestamp", "URI",
	// No value in a plan has one of these types, but a Variant may name them.
	"Callable", "ContainerResult", "Iterator", "ResourceInstance",
}

func (*Type) TypeName() string { return "Type" }

// Name is the core type that t is, or stands for.
func (t *Type) Name() string { return t.resolved().name }

// Words lists the values of an Enum or Boolean, also inside Optional or Variant.
func (t *Type) Words() []string {
	switch t = t.resolved(); t.name {
	case "Boolean":
		return []string{"true", "false"}
	case "Optional", "Variant":
		var words []string
		for _, member := range t.members {
			// An alias may lead back here.
			if member.alias == nil || member.Name() == "Enum" {
				words = append(words, member.Words()...)
			}
		}
		return words
	}
	return t.words
}

// Members lists the types inside t, such as the alternatives of a Variant.
func (t *Type) Members() []*Type { return t.resolved().members }

// Patterns lists the regular expressions of a Pattern or Regexp.
func (t *Type) Patterns() []*pattern.Regexp { return t.resolved().patterns }

// Weight is about the most bytes that t takes to write out.
func (t *Type) Weight() int { return t.size * partLength }

func (t *Type) resolved() *Type {
	for t.alias != nil {
		t = t.alias
	}
	return t
}

// Range returns the ends of an Integer type that has both.
func (t *Type) Range() (low, high value.Integer, ok bool) {
	t = t.resolved()
	low, hasLow := t.low.(value.Integer)
	high, hasHigh := t.high.(value.Integer)
	return low, high, t.name == "Integer" && hasLow && hasHigh
}

func (t *Type) String() string {
	if len(t.args) == 0 {
		return t.name
	}
	return t.name + Source(value.Array(t.args))
}

// Source is v as it would be written in code.
func Source(v value.Value) string { return rich.Code(v, value.Text) }

// With returns t with parameters, as in Integer[1, 10].
func (t *Type) With(args []value.Value) (*Type, error) {
	if t.alias != nil || t.args != nil || t.words != nil {
		return nil, fmt.Errorf("type %s takes no further parameters", t)
	}
	built := &Type{name: t.name, args: args}
	if err := built.configure(args); err != nil {
		return nil, fmt.Errorf("type %s %w", t.name, err)
	}
	value.Walk(value.Array(args), func(arg value.Value) {
		built.size++
		switch arg := arg.(type) {
		case *Type:
			built.size += arg.size
		case value.String, *pattern.Regexp, rich.Value:
			built.size += len(value.Text(arg)) / partLength
		}
	})
	if built.size > maxSize {
		return nil, errTooLarge
	}
	return built, nil
}

var errTooLarge = fmt.Errorf("a type has more parts than the limit of %d", maxSize)

func (t *Type) configure(args []value.Value) error {
	switch t.name {
	case "Integer", "Float", "Numeric", "String", "Collection":
		return t.setBounds(args)
	case "Array":
		return t.setBounds(t.takeMembers(args, 1))
	case "Hash":
		rest := t.takeMembers(args, 2)
		if len(t.members) == 1 {
			return errors.New("needs a type for keys and one for values, as in Hash[String, Integer]")
		}
		return t.setBounds(rest)
	case "Tuple":
		return t.setBounds(t.takeMembers(args, len(args)))
	case "Variant":
		if len(t.takeMembers(args, len(args))) > 0 {
			return errors.New("takes only types, as in Variant[String, Integer]")
		}
	case "Optional", "NotUndef", "Sensitive", "Type", "Iterable", "Iterator":
		if word, ok := args[0].(value.String); ok && len(args) == 1 {
			t.members = []*Type{{name: "Enum", args: args, words: []string{string(word)}}}
		} else if len(t.takeMembers(args, 1)) > 0 {
			return fmt.Errorf("takes one type, as in %s[String]", t.name)
		}
	case "Timestamp", "Timespan":
		return t.setTimes(args)
	case "SemVer":
		return t.setRanges(args)
	case "Callable":
		// No value is one, so its parameters have nothing to check.
	case "Enum":
		return t.setWords(args)
	case "Pattern", "Regexp":
		return t.setPatterns(args)
	case "Struct":
		return t.setFields(args)
	case "Boolean":
		if _, ok := args[0].(value.Boolean); !ok || len(args) > 1 {
			return errors.New("takes only true or false")
		}
	case "Error":
		if len(args) > 2 {
			return errors.New("takes a kind and an issue code")
		}
	default:
		return errors.New("takes no parameters")
	}
	return nil
}

// takeMembers keeps up to most leading types, and returns the other args.
func (t *Type) takeMembers(args []value.Value, most int) []value.Value {
	for len(args) > 0 && len(t.members) < most {
		member, ok := args[0].(*Type)
		if !ok {
			break
		}
		t.members, args = append(t.members, member), args[1:]
	}
	return args
}

func (t *Type) setBounds(args []value.Value) error {
	if len(args) > 2 {
		return errors.New("has too many parameters; it ends with at most a minimum and a maximum")
	}
	var bounds [2]value.Value
	for i, arg := range args {
		_, isFloat := arg.(value.Float)
		_, isInteger := arg.(value.Integer)
		switch {
		case isInteger, isFloat && (t.name == "Float" || t.name == "Numeric"):
			bounds[i] = arg
		case arg != syntax.Default{}:
			return fmt.Errorf("cannot take %s as a minimum or maximum", value.TypeName(arg))
		}
	}
	t.low, t.high = bounds[0], bounds[1]
	if below(t.high, t.low) {
		return errors.New("has a minimum above its maximum")
	}
	return nil
}

func (t *Type) setTimes(args []value.Value) error {
	if len(args) > 2 {
		return errors.New("takes at most a minimum and a maximum")
	}
	construct := rich.Arguments.Timestamp
	if t.name == "Timespan" {
		construct = rich.Arguments.Timespan
	}
	var bounds [2]value.Value
	for i, arg := range args {
		if arg == (syntax.Default{}) {
			continue
		}
		bound, err := construct(rich.Arguments{arg})
		if err != nil {
			return fmt.Errorf("has a bad minimum or maximum: %w", err)
		}
		bounds[i] = bound
	}
	t.low, t.high = bounds[0], bounds[1]
	if below(t.high, t.low) {
		return errors.New("has a minimum above its maximum")
	}
	return nil
}

func (t *Type) setRanges(args []value.Value) error {
	for _, arg := range args {
		made, err := rich.Arguments{arg}.SemVerRange()
		if err != nil {
			return fmt.Errorf("takes ranges: %w", err)
		}
		t.ranges = append(t.ranges, made.(*rich.SemVerRange))
	}
	return nil
}

// below reports whether a and b are both numbers or times, and a is the smaller.
func below(a, b value.Value) bool {
	if sign, ok := rich.Compare(a, b); ok {
		return sign < 0
	}
	if x, ok := a.(value.Integer); ok {
		if y, ok := b.(value.Integer); ok {
			return x < y
		}
	}
	return asFloat(a) < asFloat(b)
}

func asFloat(v value.Value) float64 {
	switch v := v.(type) {
	case value.Integer:
		return float64(v)
	case value.Float:
		return float64(v)
	}
	return math.NaN()
}

func (t *Type) setWords(args []value.Value) error {
	if list, ok := args[0].(value.Array); ok {
		args = slices.Concat([]value.Value(list), args[1:])
	}
	for i, arg := range args {
		if flag, ok := arg.(value.Boolean); ok && i > 0 && i == len(args)-1 {
			t.anyCase = bool(flag)
		} else if word, ok := arg.(value.String); ok {
			t.words = append(t.words, string(word))
		} else {
			return fmt.Errorf("takes only strings, not %s; put each in quotes", value.TypeName(arg))
		}
	}
	return nil
}

func (t *Type) setPatterns(args []value.Value) error {
	for _, arg := range args {
		switch arg := arg.(type) {
		case *pattern.Regexp:
			t.patterns = append(t.patterns, arg)
		case *Type:
			if len(arg.Patterns()) == 0 {
				return fmt.Errorf("takes regular expressions, not the type %s", arg)
			}
			t.patterns = append(t.patterns, arg.Patterns()...)
		case value.String:
			compiled, err := pattern.Compile(string(arg))
			if err != nil {
				return fmt.Errorf("has a bad %w", err)
			}
			t.patterns = append(t.patterns, compiled)
		default:
			return fmt.Errorf("takes regular expressions, not %s", value.TypeName(arg))
		}
	}
	return nil
}

func (t *Type) setFields(args []value.Value) error {
	malformed := errors.New("takes one hash of names and types, as in Struct[{name => String, Optional[port] => Integer}]")
	hash, ok := args[0].(*value.Hash)
	if !ok || len(args) > 1 {
		return malformed
	}
	for key, item := range hash.Pairs() {
		var entry field
		if wrapper, ok := key.(*Type); ok && len(wrapper.args) == 1 && (wrapper.name == "Optional" || wrapper.name == "NotUndef") {
			key, entry.wrapper = wrapper.args[0], wrapper.name
		}
		name, isName := key.(value.String)
		member, isType := item.(*Type)
		if !isName || !isType {
			return malformed
		}
		entry.name = string(name)
		t.fields, t.members = append(t.fields, entry), append(t.members, member)
	}
	return nil
}
