package builtin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/value"
)

// fold lowers ASCII letters only, as Puppet does when it compares strings.
func fold(text value.String) string {
	folded := []byte(text)
	for i, c := range folded {
		if c >= 'A' && c <= 'Z' {
			folded[i] = c + 'a' - 'A'
		}
	}
	return string(folded)
}

// equal is Puppet's ==.
func equal(a, b value.Value) bool {
	switch a := a.(type) {
	case value.String:
		b, ok := b.(value.String)
		return ok && len(a) == len(b) && (a == b || fold(a) == fold(b))
	case value.Integer, value.Float, rich.Timestamp, rich.Timespan:
		order, ok := compareNumbers(a, b)
		return ok && order == 0
	case value.Array:
		b, ok := b.(value.Array)
		return ok && slices.EqualFunc(a, b, equal)
	case *value.Hash:
		b, ok := b.(*value.Hash)
		if !ok || a.Len() != b.Len() {
			return false
		}
		for key, item := range a.Pairs() {
			if other, found := b.Lookup(key); !found || !equal(item, other) {
				return false
			}
		}
		return true
	}
	return value.TypeName(a) == value.TypeName(b) && identity(a) == identity(b)
}

// identity is the same for two values exactly when Ruby would take them for
// one: case matters, and the order of a Hash does not.
func identity(v value.Value) string {
	var parts []string
	switch v := v.(type) {
	case value.Array:
		for _, item := range v {
			parts = append(parts, identity(item))
		}
	case *value.Hash:
		for key, item := range v.Pairs() {
			parts = append(parts, identity(key)+identity(item))
		}
		slices.Sort(parts)
	case value.Sensitive:
		parts = []string{identity(v.Secret)}
	case *value.Target:
		parts = []string{v.Name}
	case *rich.SemVerRange:
		parts = []string{v.Bounds()}
	case *value.Error:
		parts = []string{identity(v.Data())}
	default:
		parts = []string{value.Text(v)}
	}
	content := strings.Join(parts, "")
	return fmt.Sprintf("%s%d:%s", value.TypeName(v), len(content), content)
}

func asFloat(v value.Value) (float64, bool) {
	switch v := v.(type) {
	case value.Integer:
		return float64(v), true
	case value.Float:
		return float64(v), true
	}
	return 0, false
}

// compareNumbers also takes times and versions.
func compareNumbers(a, b value.Value) (int, bool) {
	if sign, ok := rich.Compare(a, b); ok {
		return sign, true
	}
	if x, ok := a.(value.Integer); ok {
		if y, ok := b.(value.Integer); ok {
			return cmp.Compare(x, y), true
		}
	}
	x, aIsNumber := asFloat(a)
	y, bIsNumber := asFloat(b)
	return cmp.Compare(x, y), aIsNumber && bIsNumber
}

// order compares two numbers, strings, times or versions.
func order(a, b value.Value, anyCase bool) (int, error) {
	x, aIsText := a.(value.String)
	y, bIsText := b.(value.String)
	switch result, numbers := compareNumbers(a, b); {
	case numbers:
		return result, nil
	case !aIsText || !bIsText:
		return 0, fmt.Errorf("cannot compare %s with %s; only two numbers, strings, times or versions have an order",
			value.TypeName(a), value.TypeName(b))
	case anyCase:
		return cmp.Compare(fold(x), fold(y)), nil
	}
	return cmp.Compare(x, y), nil
}
