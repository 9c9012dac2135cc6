package builtin

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pecdm/runner/value"
)

var numberFunctions = table{
	"abs": {takes: "Integer|Float|String", run: func(c *Call) (value.Value, error) {
		number, err := toNumeric(c.Args[0])
		if err != nil {
			return nil, err
		}
		return absolute(number)
	}},
	"ceiling":  rounding(math.Ceil),
	"floor":    rounding(math.Floor),
	"round":    rounding(math.Round),
	"clamp":    {takes: "Any Any*", deep: true, run: clamp},
	"to_bytes": {takes: "String|Integer|Float", run: toBytes},
	"convert_base": {takes: "Integer|String Integer|String", run: func(c *Call) (value.Value, error) {
		number, numberErr := toInteger(c.Args[0], 10)
		base, baseErr := toInteger(c.Args[1], 10)
		if err := cmp.Or(numberErr, baseErr); err != nil {
			return nil, err
		}
		if base < 2 || base > 36 {
			return nil, c.fail("needs a base from 2 to 36")
		}
		return value.String(strconv.FormatInt(int64(number), int(base))), nil
	}},
	"str2bool": {takes: "String|Boolean|Undef", run: func(c *Call) (value.Value, error) { return wordToBoolean(c.Args[0]) }},
	"num2bool": {takes: "String|Integer|Float", run: func(c *Call) (value.Value, error) {
		number, err := toFloat(c.Args[0])
		return value.Boolean(number >= 1), err
	}},
	"any2bool": {takes: "Any", run: func(c *Call) (value.Value, error) {
		if number, err := toFloat(c.Args[0]); err == nil {
			return value.Boolean(number >= 1), nil
		}
		if isOneOf(c.Args[0], "String|Undef") {
			return wordToBoolean(c.Args[0])
		}
		return value.Boolean(true), nil
	}},
	"bool2num": {takes: "String|Boolean|Undef", run: func(c *Call) (value.Value, error) {
		truth, err := wordToBoolean(c.Args[0])
		if err != nil {
			return nil, err
		}
		return toInteger(truth, 0)
	}},
	"bool2str": {takes: "Boolean String? String?", run: func(c *Call) (value.Value, error) {
		switch {
		case len(c.Args) == 1:
			return value.String(value.Text(c.Args[0])), nil
		case len(c.Args) == 2:
			return nil, c.fail("needs a word for false after the word for true")
		case c.flag(0):
			return value.String(c.text(1)), nil
		}
		return value.String(c.text(2)), nil
	}},
}

func absolute(number value.Value) (value.Value, error) {
	if size, _ := asFloat(number); size < 0 {
		return Negate(number)
	}
	return number, nil
}

func rounding(round func(float64) float64) function {
	return function{takes: "Integer|Float|String", run: func(c *Call) (value.Value, error) {
		number, err := toNumeric(c.Args[0])
		if fraction, ok := number.(value.Float); ok {
			return toInteger(value.Float(round(float64(fraction))), 0)
		}
		return number, err
	}}
}

// clamp gives the middle one of three numbers, as an Integer.
func clamp(c *Call) (value.Value, error) {
	var numbers []value.Integer
	for _, arg := range flatten(nil, c.Args) {
		number, err := toInteger(arg, 10)
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, number)
	}
	if len(numbers) != 3 {
		return nil, c.fail("needs three numbers, got %d", len(numbers))
	}
	slices.Sort(numbers)
	return numbers[1], nil
}

var dataSize = regexp.MustCompile(`^([-+]?[\d.]+(?:e[-+]?\d+)?)\s*([kMGTPE]?)i?[bB]?$`)

func toBytes(c *Call) (value.Value, error) {
	if !isOneOf(c.Args[0], "String") {
		return c.Args[0], nil
	}
	parts := dataSize.FindStringSubmatch(c.text(0))
	if parts == nil {
		return nil, c.fail("needs a size such as '4 MB', whose unit is k, M, G, T, P or E")
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	if err != nil {
		return nil, inconvertible(c.Args[0], "a size")
	}
	return toInteger(value.Float(math.Ldexp(number, 10*strings.Index(" kMGTPE", parts[2]))), 0)
}

// wordToBoolean is stdlib's reading of a word, which is wider than Boolean's.
func wordToBoolean(v value.Value) (value.Value, error) {
	switch strings.ToLower(value.Text(v)) {
	case "t", "1":
		return value.Boolean(true), nil
	case "f", "0", "", "undef", "undefined":
		return value.Boolean(false), nil
	}
	return toBoolean(v)
}
