package builtin

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/value"
)

var typeFunctions = table{
	"new": {takes: "Type|String Any*", lambda: optional, run: construct},
	"convert_to": {takes: "Any Type Any*", lambda: optional, run: func(c *Call) (value.Value, error) {
		c.Args = append(value.Array{c.Args[1], c.Args[0]}, c.Args[2:]...)
		return construct(c)
	}},
	"type":    {takes: "Any String?", deep: true, run: typeOf},
	"type_of": {takes: "Any", deep: true, run: typeOf},
	"is_a": {takes: "Any Type", deep: true, run: func(c *Call) (value.Value, error) {
		match, err := instance(c.Args[1].(*types.Type), c.Args[0])
		return value.Boolean(match.OK), err
	}},
	"assert_type": {takes: "Type|String Any", lambda: optional, deep: true, run: assertType},
	"unwrap": {takes: "Any", lambda: optional, run: func(c *Call) (value.Value, error) {
		v := c.Args[0]
		if sensitive, ok := v.(value.Sensitive); ok {
			v = sensitive.Secret
		}
		return c.finish(v)
	}},
	"rewrap_sensitive_data": {takes: "Any", lambda: optional, deep: true, run: rewrap},
}

// finish hands a function's result to its lambda, if it has one.
func (c *Call) finish(v value.Value) (value.Value, error) {
	if c.Lambda != nil {
		return c.Lambda.Run(v)
	}
	return v, nil
}

// asType accepts a type, or a String that holds one.
func (m *Meter) asType(v value.Value) (*types.Type, error) {
	const parseCost = 100
	text, isText := v.(value.String)
	if t, ok := v.(*types.Type); ok {
		return t, nil
	}
	if !isText {
		return nil, inconvertible(v, "Type")
	}
	if err := m.charge(parseCost * len(text)); err != nil {
		return nil, err
	}
	return types.Parse(string(text), nil)
}

func typeOf(c *Call) (value.Value, error) {
	detail, known := map[string]types.Detail{
		"": types.Detailed, "detailed": types.Detailed, "reduced": types.Reduced, "generalized": types.Generalized,
	}[c.text(1)]
	if !known {
		return nil, c.fail("needs 'detailed', 'reduced' or 'generalized' as argument 2")
	}
	return infer(c.Args[0], detail)
}

// infer says less about a value that is too large to describe in full.
func infer(v value.Value, detail types.Detail) (value.Value, error) {
	t, err := types.Of(v, detail)
	if err != nil {
		return types.Of(v, types.Generalized)
	}
	return t, nil
}

func assertType(c *Call) (value.Value, error) {
	wanted, err := c.asType(c.Args[0])
	if err != nil {
		return nil, err
	}
	switch match, err := instance(wanted, c.Args[1]); {
	case err != nil || match.OK:
		return c.Args[1], err
	case c.Lambda == nil:
		return nil, c.fail("%v", wanted.Check(c.Args[1]))
	}
	actual, err := infer(c.Args[1], types.Detailed)
	if err != nil {
		return nil, err
	}
	return c.Lambda.Run(wanted, actual)
}

func sensitive(v value.Value) value.Value {
	if _, already := v.(value.Sensitive); already {
		return v
	}
	return value.Sensitive{Secret: v}
}

// openSecrets unwraps the secrets in Arrays and Hashes. Those of a Result stay shut.
func openSecrets(v value.Value) (opened value.Value, hadSecret bool) {
	var open func(value.Value) value.Value
	open = func(part value.Value) value.Value {
		if hidden, ok := part.(value.Sensitive); ok {
			hadSecret = true
			return value.Transform(hidden.Secret, open)
		}
		return part
	}
	opened = value.Transform(v, open)
	return opened, hadSecret
}

// rewrap opens the secrets in a value, and makes the whole a Sensitive if there were any.
func rewrap(c *Call) (value.Value, error) {
	opened, hadSecret := openSecrets(c.Args[0])
	made, err := c.finish(opened)
	if hadSecret {
		made = sensitive(made)
	}
	return made, err
}

func inconvertible(v value.Value, to string) error {
	if text, ok := v.(value.String); ok {
		return fmt.Errorf("cannot convert %.40q to %s", string(text), to)
	}
	return fmt.Errorf("cannot convert %s to %s", value.TypeName(v), to)
}

var spacedSign = regexp.MustCompile(`^([-+])\s+`)

// toInteger reads text in the given radix, or if that is 0, by its prefix.
func toInteger(v value.Value, radix int) (value.Integer, error) {
	switch v := v.(type) {
	case value.Integer:
		return v, nil
	case value.Float:
		if math.Abs(float64(v)) < math.MaxInt64 {
			return value.Integer(v), nil
		}
		return 0, errOverflow
	case rich.Timestamp, rich.Timespan:
		seconds, _, _ := rich.Seconds(v)
		return seconds, nil
	case value.Boolean:
		if v {
			return 1, nil
		}
		return 0, nil
	case value.String:
		digits := strings.ToLower(spacedSign.ReplaceAllString(strings.TrimSpace(string(v)), "$1"))
		if prefix := map[int]string{2: "0b", 16: "0x"}[radix]; prefix != "" && strings.HasPrefix(strings.TrimLeft(digits, "+-"), prefix) {
			digits = strings.Replace(digits, prefix, "", 1)
		}
		if number, err := strconv.ParseInt(digits, radix, 64); err == nil {
			return value.Integer(number), nil
		}
	}
	return 0, inconvertible(v, "Integer")
}

func toNumeric(v value.Value) (value.Value, error) {
	if _, seconds, ok := rich.Seconds(v); ok {
		return seconds, nil
	}
	if _, ok := v.(value.Boolean); ok {
		return toInteger(v, 0)
	}
	number, ok := numeric(v)
	if !ok {
		return nil, inconvertible(v, "Numeric")
	}
	return number, nil
}

var leadingZeros = regexp.MustCompile(`^\s*([-+]?)\s*0+(\d)`)

func toFloat(v value.Value) (value.Float, error) {
	given := v
	if text, ok := v.(value.String); ok {
		// Unlike an Integer, a Float is never octal.
		given = value.String(leadingZeros.ReplaceAllString(string(text), "$1$2"))
	}
	number, err := toNumeric(given)
	if err != nil {
		return 0, inconvertible(v, "Float")
	}
	fraction, _ := asFloat(number)
	return value.Float(fraction), nil
}

func toBoolean(v value.Value) (value.Value, error) {
	if number, ok := asFloat(v); ok {
		return value.Boolean(number != 0), nil
	}
	if isOneOf(v, "String|Boolean") {
		switch strings.ToLower(value.Text(v)) {
		case "true", "yes", "y", "t", "1":
			return value.Boolean(true), nil
		case "false", "no", "n", "f", "0", "":
			return value.Boolean(false), nil
		}
	}
	return nil, inconvertible(v, "Boolean")
}
