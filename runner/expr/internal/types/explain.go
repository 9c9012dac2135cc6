package types

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

// shownLength is the longest string that a message quotes.
const shownLength = 60

// Check says why v is not of type t, in words that follow a parameter's name.
func (t *Type) Check(v value.Value) error {
	ok, err := t.Test(v)
	if err != nil {
		return fmt.Errorf("cannot be checked: %w", err)
	}
	if ok {
		return nil
	}
	return errors.New(t.explain(v))
}

func (t *Type) explain(v value.Value) string {
	if sensitive, ok := v.(value.Sensitive); ok {
		return fmt.Sprintf("expects %s, got a Sensitive %s", t, outline(sensitive.Secret))
	}
	nearest := t.nearest(v)
	if nearest == nil {
		if t.holdsSensitive(map[*Type]bool{}) {
			return fmt.Sprintf("expects %s, got %s", t, value.TypeName(v))
		}
		return fmt.Sprintf("expects %s, got %s", t, describe(v))
	}
	if hash, ok := v.(*value.Hash); ok {
		if missing, extra := nearest.strayKeys(hash); len(extra) > 0 {
			return fmt.Sprintf("has an unknown key '%s'%s", extra[0], suggest.Hint(extra[0], nearest.fieldNames()))
		} else if len(missing) > 0 {
			return fmt.Sprintf("lacks the key '%s'", missing[0])
		}
	}
	for part := range nearest.parts(v) {
		if !part.typ.Admits(part.value) {
			return fmt.Sprintf("%s %s %s", part.role, Source(part.place), part.typ.explain(part.value))
		}
	}
	text, isText := v.(value.String)
	switch {
	case !isText:
		return fmt.Sprintf("expects %s, got %s", t, describe(v))
	case nearest.name == "String" || len(text) > shownLength || t.holdsSensitive(map[*Type]bool{}):
		return fmt.Sprintf("expects %s, got a %s", t, outline(v))
	case len(nearest.words) > 0:
		return fmt.Sprintf("expects %s, got %s%s", t, Source(v), suggest.Hint(string(text), nearest.words))
	}
	return fmt.Sprintf("expects %s, got %s", t, Source(v))
}

// nearest is the first alternative of t for values of v's kind, or nil.
func (t *Type) nearest(v value.Value) *Type {
	if !t.admitsKind(v) {
		return nil
	}
	if t = t.resolved(); t.name == "Variant" || t.name == "Optional" || t.name == "NotUndef" {
		for _, member := range t.members {
			if found := member.nearest(v); found != nil {
				return found
			}
		}
	}
	return t
}

// holdsSensitive reports whether a value meant for t may be a secret that
// nobody has wrapped yet.
func (t *Type) holdsSensitive(seen map[*Type]bool) bool {
	if t = t.resolved(); seen[t] {
		return false
	}
	seen[t] = true
	for _, member := range t.members {
		if member.holdsSensitive(seen) {
			return true
		}
	}
	return t.name == "Sensitive"
}

func describe(v value.Value) string {
	switch v := v.(type) {
	case nil, value.Integer, value.Float, value.Boolean, rich.SemVer, rich.Timestamp, rich.Timespan:
		return Source(v)
	case value.String:
		if len(v) <= shownLength {
			return "the String " + Source(v)
		}
	case value.Array, *value.Error:
		return "an " + outline(v)
	}
	return "a " + outline(v)
}

// outline gives the kind and size of v, and none of its content.
func outline(v value.Value) string {
	switch v := v.(type) {
	case value.String:
		return fmt.Sprintf("String of length %d", utf8.RuneCountInString(string(v)))
	case value.Array:
		return fmt.Sprintf("Array of size %d", len(v))
	case *value.Hash:
		return fmt.Sprintf("Hash of size %d", v.Len())
	}
	return kindOf(v)
}
