package expr

import (
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/value"
)

// ErrUnknownType is in the error for a type that names something which nothing defines.
var ErrUnknownType = types.ErrUnknown

// Type is the declared type of a parameter. A nil *Type is Any.
type Type struct{ declared *types.Type }

// ParseType reads a Puppet type. aliases, which may be nil, returns the text
// of the types/NAME.pp file that defines an alias such as Mymodule::Name.
func ParseType(text string, aliases func(name string) (string, bool)) (*Type, error) {
	declared, err := types.Parse(text, aliases)
	if err != nil {
		return nil, err
	}
	return &Type{declared}, nil
}

// ParseTaskType reads the type of a task's parameter, just as ParseType does.
func ParseTaskType(text string, aliases func(name string) (string, bool)) (*Type, error) {
	return ParseType(text, aliases)
}

// Check says why v does not fit, in words that follow "parameter 'x' ". It
// never shows the content of a Sensitive. An Unknown fits anything.
func (t *Type) Check(v value.Value) error {
	if t == nil {
		return nil
	}
	return t.declared.Check(v)
}

func (t *Type) String() string {
	if t == nil {
		return "Any"
	}
	return t.declared.String()
}

// InWords says what the type admits, for someone who does not read types.
func (t *Type) InWords() string {
	if t == nil {
		return "anything"
	}
	return t.declared.InWords()
}

// Words lists the values that the type spells out, as an Enum and Boolean do.
func (t *Type) Words() []string {
	if t == nil {
		return nil
	}
	return t.declared.Words()
}

// IsSensitive reports whether the type is Sensitive, perhaps inside Optional.
func (t *Type) IsSensitive() bool { return t != nil && t.declared.IsSensitive() }

// IsTargetSpec reports whether the type is TargetSpec, perhaps inside
// Optional or Variant.
func (t *Type) IsTargetSpec() bool { return t != nil && t.declared.IsTargetSpec() }

// Coerce reads the value of a key=value argument: as JSON if that fits the
// type, else as a String. For a Sensitive type it goes by the type inside,
// and does not wrap the value.
func (t *Type) Coerce(text string) value.Value {
	if t != nil {
		return t.declared.Coerce(text)
	}
	if parsed, err := value.ParseJSON([]byte(text)); err == nil {
		return parsed
	}
	return value.String(text)
}
