package types

import (
	"slices"
	"strings"
	"unicode/utf8"

	"pecdm/runner/expr/internal/pattern"
	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/value"
)

// Test reports whether v is of type t. An Unknown fits anything. It fails only
// if a pattern in t runs into its time limit.
func (t *Type) Test(v value.Value) (bool, error) {
	var m matcher
	ok := m.admits(t, v)
	return ok && m.err == nil, m.err
}

// Admits is Test for a caller that goes on to Check a value that it refuses.
func (t *Type) Admits(v value.Value) bool {
	ok, _ := t.Test(v)
	return ok
}

// matcher keeps the first failure of a regular expression, and runs no more after it.
type matcher struct{ err error }

func (m *matcher) matches(p *pattern.Regexp, text string) bool {
	var found []int
	if m.err == nil {
		found, m.err = p.Find(text)
	}
	return found != nil
}

func (m *matcher) admits(t *Type, v value.Value) bool {
	if _, unknown := v.(value.Unknown); unknown {
		return true
	}
	switch t = t.resolved(); t.name {
	case "Variant":
		return slices.ContainsFunc(t.members, func(member *Type) bool { return m.admits(member, v) })
	case "Optional":
		return v == nil || m.admits(t.member(0), v)
	case "NotUndef":
		return v != nil && m.admits(t.member(0), v)
	}
	if !t.admitsKind(v) || !m.admitsOutline(t, v) {
		return false
	}
	for part := range t.parts(v) {
		if !m.admits(part.typ, part.value) {
			return false
		}
	}
	return true
}

var (
	anyType    = &Type{name: "Any"}
	stringType = &Type{name: "String"}
)

// member is the type at position i inside t; the last one repeats.
func (t *Type) member(i int) *Type {
	if len(t.members) == 0 {
		return anyType
	}
	return t.members[min(i, len(t.members)-1)]
}

// kindsOf lists the kinds of value that the broader core types cover.
var kindsOf = map[string][]string{
	"Numeric":    {"Integer", "Float"},
	"Enum":       {"String"},
	"Pattern":    {"String"},
	"Tuple":      {"Array"},
	"Struct":     {"Hash"},
	"Collection": {"Array", "Hash"},
	"Iterable":   {"Array", "Hash", "String", "Integer", "ResultSet", "Type"},
	"ScalarData": {"String", "Integer", "Float", "Boolean"},
	"Scalar":     {"String", "Integer", "Float", "Boolean", "Regexp", "SemVer", "Timespan", "Timestamp"},
	"Data":       {"String", "Integer", "Float", "Boolean", "Undef", "Array", "Hash"},
}

// admitsKind reports whether t admits some values of the same kind as v.
func (t *Type) admitsKind(v value.Value) bool {
	switch t = t.resolved(); t.name {
	case "Any", "RichData":
		return true
	case "Variant":
		return slices.ContainsFunc(t.members, func(member *Type) bool { return member.admitsKind(v) })
	case "Optional":
		return v == nil || t.member(0).admitsKind(v)
	case "NotUndef":
		return v != nil && t.member(0).admitsKind(v)
	}
	return t.name == kindOf(v) || slices.Contains(kindsOf[t.name], kindOf(v))
}

// kindOf names the core type of v. As in Bolt, an ApplyResult is not a Result.
func kindOf(v value.Value) string {
	if result, ok := v.(*value.Result); ok && result.Action == "apply" {
		return "ApplyResult"
	}
	return value.TypeName(v)
}

// admitsOutline checks all of a value of the right kind but its parts.
func (m *matcher) admitsOutline(t *Type, v value.Value) bool {
	switch v := v.(type) {
	case value.Integer, value.Float, rich.Timestamp, rich.Timespan:
		return t.within(v)
	case rich.SemVer:
		return len(t.ranges) == 0 || slices.ContainsFunc(t.ranges, func(r *rich.SemVerRange) bool { return r.Includes(v) })
	case value.Boolean:
		return t.name != "Boolean" || len(t.args) == 0 || t.args[0] == v
	case value.String:
		return m.admitsText(t, string(v))
	case value.Array:
		if t.name == "Tuple" && len(t.members) > 0 && len(t.args) == len(t.members) {
			return len(v) == len(t.members)
		}
		return t.within(value.Integer(len(v)))
	case *value.Hash:
		missing, extra := t.strayKeys(v)
		return len(missing)+len(extra) == 0 && t.within(value.Integer(v.Len()))
	case *pattern.Regexp:
		return len(t.patterns) == 0 || t.patterns[0].Source == v.Source
	case *value.Error:
		return t.name != "Error" || (m.argAdmits(t, 0, v.Kind) && m.argAdmits(t, 1, v.IssueCode))
	case *Type:
		if t.name == "Iterable" {
			_, _, isRange := v.Range()
			return isRange || v.Name() == "Enum"
		}
		return t.name != "Type" || m.covers(t.member(0), v, map[[2]*Type]bool{})
	}
	return true
}

func (t *Type) within(number value.Value) bool {
	return !below(number, t.low) && !below(t.high, number)
}

func (m *matcher) admitsText(t *Type, text string) bool {
	switch {
	case len(t.words) > 0:
		return slices.ContainsFunc(t.words, func(word string) bool {
			return word == text || (t.anyCase && strings.EqualFold(word, text))
		})
	case len(t.patterns) > 0:
		return slices.ContainsFunc(t.patterns, func(p *pattern.Regexp) bool { return m.matches(p, text) })
	}
	return len(t.args) == 0 || t.within(value.Integer(utf8.RuneCountInString(text)))
}

func (m *matcher) argAdmits(t *Type, i int, text string) bool {
	if i >= len(t.args) {
		return true
	}
	switch arg := t.args[i].(type) {
	case value.String:
		return string(arg) == text
	case *pattern.Regexp:
		return m.matches(arg, text)
	case *Type:
		return m.admits(arg, value.String(text))
	}
	return true
}

// strayKeys compares the keys of hash with a Struct's.
func (t *Type) strayKeys(hash *value.Hash) (missing, extra []string) {
	if t.name != "Struct" || len(t.args) == 0 {
		return nil, nil
	}
	for i, f := range t.fields {
		if !t.mayLack(i) && !hash.Has(f.name) {
			missing = append(missing, f.name)
		}
	}
	return missing, hash.Without(t.fieldNames()...).Keys()
}

// mayLack reports whether the field at position i of a Struct may be left out.
func (t *Type) mayLack(i int) bool {
	wrapper := t.fields[i].wrapper
	return wrapper == "Optional" || (wrapper == "" && t.members[i].Admits(nil))
}

func (t *Type) fieldNames() []string {
	names := make([]string, len(t.fields))
	for i, f := range t.fields {
		names[i] = f.name
	}
	return names
}

// part is a value inside another, and the type that it must have.
type part struct {
	// role is "index", "key" or "entry", or "" for the content of a Sensitive.
	role  string
	place value.Value
	value value.Value
	typ   *Type
}

func (t *Type) parts(v value.Value) func(yield func(part) bool) {
	return func(yield func(part) bool) {
		keys, items := t.member(0), t.member(1)
		if t.name == "Data" {
			keys, items = stringType, t
		} else if len(t.members) == 0 {
			return
		}
		switch v := v.(type) {
		case value.Sensitive:
			yield(part{value: v.Secret, typ: items})
		case value.Array:
			for i, item := range v {
				if t.name == "Tuple" {
					items = t.member(i)
				}
				if !yield(part{"index", value.Integer(i), item, items}) {
					return
				}
			}
		case *value.Hash:
			if t.name == "Iterable" {
				keys, items = anyType, anyType
			}
			t.entries(v, keys, items, yield)
		}
	}
}

func (t *Type) entries(hash *value.Hash, keys, items *Type, yield func(part) bool) {
	if t.name == "Struct" {
		for i, f := range t.fields {
			if hash.Has(f.name) && !yield(part{"entry", value.String(f.name), hash.Get(f.name), t.members[i]}) {
				return
			}
		}
		return
	}
	for key, item := range hash.Pairs() {
		if !yield(part{"key", key, key, keys}) || !yield(part{"entry", key, item, items}) {
			return
		}
	}
}
