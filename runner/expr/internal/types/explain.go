package types

import (
	"errors"
	"fmt"
	"strings"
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
		return t.explainSecret(sensitive.Secret)
	}
	nearest := t.nearest(v)
	wanted := t.InWords()
	if t.holdsSensitive(map[*Type]bool{}) {
		wanted = t.String()
	}
	if nearest == nil {
		if t.holdsSensitive(map[*Type]bool{}) {
			return fmt.Sprintf("expects %s, got %s", wanted, value.TypeName(v))
		}
		return fmt.Sprintf("expects %s, got %s%s", wanted, describe(v), t.example(v))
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
		return fmt.Sprintf("expects %s, got %s", wanted, describe(v))
	case nearest.name == "String" || len(text) > shownLength || t.holdsSensitive(map[*Type]bool{}):
		return fmt.Sprintf("expects %s, got %s", wanted, outline(v))
	}
	// The choices have been listed already, so only a near miss is worth a hint.
	hint := suggest.Hint(string(text), nearest.words)
	if !strings.HasSuffix(hint, "?") {
		hint = ""
	}
	return fmt.Sprintf("expects %s, got %s%s", wanted, Source(v), hint)
}

// explainSecret shows nothing of the secret but its kind and size.
func (t *Type) explainSecret(secret value.Value) string {
	nearest := t.nearest(value.Sensitive{Secret: secret})
	if nearest == nil || nearest.name != "Sensitive" || len(nearest.members) != 1 {
		return fmt.Sprintf("expects %s, got a secret", t.InWords())
	}
	inner := nearest.members[0]
	// The fault is somewhere inside a list or a map, and to say where would show a part of it.
	if _, isText := secret.(value.String); !isText && inner.admitsKind(secret) {
		return fmt.Sprintf("expects %s, got %s", inner, outline(secret))
	}
	return fmt.Sprintf("expects %s, got %s%s", inner.InWords(), outline(secret), inner.example(secret))
}

// example shows how a list or a map is typed, to someone who has given text in its place.
func (t *Type) example(v value.Value) string {
	_, isText := v.(value.String)
	switch {
	case isText && t.admitsKind(value.Array{}):
		return `; write it as JSON, as in ["one", "two"]`
	case isText && t.admitsKind(value.NewHash()):
		return `; write it as JSON, as in {"key": "value"}`
	}
	return ""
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
			return "the text " + Source(v)
		}
	}
	return outline(v)
}

// outline gives the kind and size of v, and none of its content.
func outline(v value.Value) string {
	switch v := v.(type) {
	case value.String:
		if v == "" {
			return "empty text"
		}
		return fmt.Sprintf("text of length %d", utf8.RuneCountInString(string(v)))
	case value.Array:
		return fmt.Sprintf("a list of length %d", len(v))
	case *value.Hash:
		return fmt.Sprintf("a map of size %d", v.Len())
	case value.Integer, *value.Error:
		return "an " + kindOf(v)
	}
	return "a " + kindOf(v)
}
