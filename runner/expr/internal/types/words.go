package types

import (
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/value"
)

// InWords says what t admits to someone who does not read types. The members of a list or a
// map are left out, and whatever else has no plain words stays as it is written.
func (t *Type) InWords() string {
	alternatives := slices.Compact(t.phrases())
	if len(alternatives) < 2 {
		return strings.Join(alternatives, "")
	}
	last := len(alternatives) - 1
	return strings.Join(alternatives[:last], ", ") + " or " + alternatives[last]
}

func (t *Type) phrases() []string {
	if t.alias != nil && strings.EqualFold(t.name, "TargetSpec") {
		return []string{"a list of targets"}
	}
	// An alias may lead back to itself, and its name says more than what it stands for.
	if t.alias != nil && t.Name() != "Enum" {
		return []string{t.String()}
	}
	t = t.resolved()
	var all []string
	switch t.name {
	case "Boolean":
		all = t.Words()
	case "Enum":
		for _, word := range t.words {
			all = append(all, Source(value.String(word)))
		}
	case "Optional", "Variant":
		for _, member := range t.members {
			all = append(all, member.phrases()...)
		}
	default:
		return []string{t.phrase()}
	}
	if len(all) == 0 {
		return []string{t.String()}
	}
	return all
}

func (t *Type) phrase() string {
	low, high := wholeOrNil(t.low), wholeOrNil(t.high)
	switch {
	case t.name == "Integer":
		return "a whole number" + bounds(low, high, "")
	case t.name == "String" && high == nil && (low == nil || low == value.Integer(0)):
		return "text"
	case t.name == "String" && high == nil && low == value.Integer(1):
		return "text that is not empty"
	case t.name == "String":
		return "text" + bounds(low, high, " characters")
	case t.name == "Pattern" && len(t.args) == 1:
		return "text that matches " + Source(t.args[0])
	case len(t.args) > 2 || t.name == "Array" && len(t.args) > 1:
		// Its size is bounded too.
	case t.name == "Array":
		return "a list"
	case t.name == "Hash" && (len(t.args) == 0 || len(t.members) == 2 && t.args[0].TypeName() == "Type"):
		return "a map"
	case t.name == "Struct" && len(t.fields) > 0:
		return "a map of " + strings.Join(t.fieldNames(), ", ")
	}
	return t.String()
}

// wholeOrNil is nil for a range that is open at that end.
func wholeOrNil(bound value.Value) value.Value {
	whole, isWhole := bound.(value.Integer)
	if !isWhole {
		return nil
	}
	return whole
}

func bounds(low, high value.Value, unit string) string {
	switch {
	case low != nil && high != nil:
		return fmt.Sprintf(" from %d to %d%s", low, high, unit)
	case low != nil:
		return fmt.Sprintf(" of at least %d%s", low, unit)
	case high != nil:
		return fmt.Sprintf(" of at most %d%s", high, unit)
	}
	return ""
}
