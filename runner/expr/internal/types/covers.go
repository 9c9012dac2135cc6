package types

import (
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/expr/internal/pattern"
	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/value"
)

// Covers reports whether every value of type other is of type t, as other <= t does.
func (t *Type) Covers(other *Type) (bool, error) {
	var m matcher
	ok := m.covers(t, other, map[[2]*Type]bool{})
	return ok && m.err == nil, m.err
}

const maxPairs = 200_000

var undefType = &Type{name: "Undef"}

// alternatives splits a type that is a union of others, and is nil for any other.
func (t *Type) alternatives() []*Type {
	switch t.name {
	case "Variant":
		return append([]*Type{}, t.members...)
	case "Optional":
		return []*Type{undefType, t.member(0)}
	case "Data":
		return []*Type{
			undefType, {name: "ScalarData"}, {name: "Array", members: []*Type{t}}, {name: "Hash", members: []*Type{stringType, t}},
		}
	case "Numeric", "Scalar", "ScalarData", "Collection":
		var kinds []*Type
		for _, name := range kindsOf[t.name] {
			kinds = append(kinds, &Type{name: name, args: t.args, low: t.low, high: t.high})
		}
		return kinds
	}
	return nil
}

// covers remembers its answers in seen. A pair that is still being compared
// counts as covered, which is what ends the comparison of recursive aliases.
func (m *matcher) covers(wide, narrow *Type, seen map[[2]*Type]bool) bool {
	pair := [2]*Type{wide.resolved(), narrow.resolved()}
	if answer, ok := seen[pair]; ok {
		return answer
	}
	if len(seen) > maxPairs {
		m.err = fmt.Errorf("comparing two types takes more steps than the limit of %d", maxPairs)
		return false
	}
	seen[pair] = true
	seen[pair] = m.coversAfresh(pair[0], pair[1], func(a, b *Type) bool { return m.covers(a, b, seen) })
	return seen[pair]
}

func (m *matcher) coversAfresh(wide, narrow *Type, covers func(wide, narrow *Type) bool) bool {
	switch {
	case wide.name == "Any", wide.name == "RichData" && narrow.name != "Any", wide.name == "Data" && narrow.name == "Data":
		return true
	case narrow.alternatives() != nil:
		return all(narrow.alternatives(), func(part *Type) bool { return covers(wide, part) })
	case wide.name == "NotUndef":
		if narrow.name == "NotUndef" {
			return covers(&Type{name: "Optional", members: wide.members}, narrow.member(0))
		}
		return !narrow.Admits(nil) && covers(wide.member(0), narrow)
	case narrow.name == "NotUndef":
		return covers(&Type{name: "Optional", members: []*Type{wide}}, narrow.member(0))
	case len(narrow.words) > 0 && !narrow.anyCase:
		return all(narrow.words, func(word string) bool { return m.admits(wide, value.String(word)) })
	case wide.alternatives() != nil:
		return slices.ContainsFunc(wide.alternatives(), func(part *Type) bool { return covers(part, narrow) })
	case wide.name == "Iterable":
		return slices.Contains(kindsOf["Iterable"], narrow.family())
	case wide.family() != narrow.family():
		return false
	}
	switch wide.family() {
	case "Array":
		return wide.spans(narrow) && coversItems(wide, narrow, covers)
	case "Hash":
		return wide.spans(narrow) && coversEntries(wide, narrow, covers)
	case "Integer", "Float", "Timestamp", "Timespan":
		return wide.spans(narrow)
	case "Sensitive", "Type", "Iterator":
		return covers(wide.member(0), narrow.member(0))
	case "String":
		return coversText(wide, narrow)
	case "SemVer":
		return len(wide.ranges) == 0 || among(narrow.ranges, wide.ranges, (*rich.SemVerRange).Bounds)
	}
	return len(wide.args) <= len(narrow.args) && Source(value.Array(wide.args)) == Source(value.Array(narrow.args[:len(wide.args)]))
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// among reports whether there are items, and each has its like among others.
func among[T any](items, others []T, key func(T) string) bool {
	return len(items) > 0 && all(items, func(item T) bool {
		return slices.ContainsFunc(others, func(other T) bool { return key(item) == key(other) })
	})
}

// family is the one kind of value that t admits.
func (t *Type) family() string {
	if kinds := kindsOf[t.name]; len(kinds) == 1 {
		return kinds[0]
	}
	return t.name
}

// limits are the bounds of t, with those that its shape implies.
func (t *Type) limits() (low, high value.Value) {
	switch {
	case t.name == "Tuple" && len(t.members) > 0 && len(t.args) == len(t.members):
		return value.Integer(len(t.members)), value.Integer(len(t.members))
	case t.name == "Struct" && len(t.args) > 0:
		required := 0
		for i := range t.fields {
			if !t.mayLack(i) {
				required++
			}
		}
		return value.Integer(required), value.Integer(len(t.fields))
	case t.low == nil && slices.Contains([]string{"String", "Array", "Hash"}, t.family()):
		return value.Integer(0), t.high
	}
	return t.low, t.high
}

func (t *Type) spans(narrow *Type) bool {
	low, high := t.limits()
	from, to := narrow.limits()
	return (low == nil || (from != nil && !below(from, low))) && (high == nil || (to != nil && !below(high, to)))
}

func coversText(wide, narrow *Type) bool {
	switch {
	case len(wide.words) > 0:
		return wide.anyCase && among(narrow.words, wide.words, strings.ToLower)
	case len(wide.patterns) > 0:
		return among(narrow.patterns, wide.patterns, (*pattern.Regexp).String)
	}
	return wide.spans(narrow)
}

func coversItems(wide, narrow *Type, covers func(wide, narrow *Type) bool) bool {
	_, most := narrow.limits()
	for i := range max(len(wide.members), len(narrow.members), 1) {
		if (most == nil || below(value.Integer(i), most)) && !covers(wide.member(i), narrow.member(i)) {
			return false
		}
	}
	return true
}

func coversEntries(wide, narrow *Type, covers func(wide, narrow *Type) bool) bool {
	_, most := narrow.limits()
	switch {
	case most == value.Integer(0):
		return true
	case len(wide.fields) > 0:
		for i, f := range wide.fields {
			j := slices.Index(narrow.fieldNames(), f.name)
			if ((j < 0 || narrow.mayLack(j)) && !wide.mayLack(i)) || (j >= 0 && !covers(wide.members[i], narrow.members[j])) {
				return false
			}
		}
		return among(narrow.fields, wide.fields, func(f field) string { return f.name })
	case len(narrow.fields) > 0:
		return covers(wide.member(0), &Type{name: "Enum", words: narrow.fieldNames()}) &&
			all(narrow.members, func(member *Type) bool { return covers(wide.member(1), member) })
	}
	return covers(wide.member(0), narrow.member(0)) && covers(wide.member(1), narrow.member(1))
}
