package rich

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"

	"pecdm/runner/value"
)

// Timestamp is a moment, to the nanosecond.
type Timestamp struct{ moment time.Time }

// TimestampAt makes the Timestamp of a moment.
func TimestampAt(moment time.Time) Timestamp { return Timestamp{moment.Round(0).UTC()} }

func (Timestamp) TypeName() string { return "Timestamp" }
func (t Timestamp) String() string { return t.moment.Format("2006-01-02T15:04:05.000000000 UTC") }
func (t Timestamp) Source() string { return made(t) }

// Timespan is a length of time, to the nanosecond.
type Timespan time.Duration

func (Timespan) TypeName() string { return "Timespan" }
func (s Timespan) Source() string { return made(s) }

func (s Timespan) String() string {
	text, _ := s.Format(spanFormats[0]) // the format is well formed
	return text
}

var billion = big.NewInt(int64(time.Second))

// Nanoseconds measures a Timespan, a Timestamp since 1970, or a number of
// seconds. It is nil for anything else.
func Nanoseconds(v value.Value) *big.Int {
	switch v := v.(type) {
	case Timespan:
		return big.NewInt(int64(v))
	case Timestamp:
		whole := Nanoseconds(value.Integer(v.moment.Unix()))
		return whole.Add(whole, big.NewInt(int64(v.moment.Nanosecond())))
	case value.Integer:
		return new(big.Int).Mul(big.NewInt(int64(v)), billion)
	case value.Float:
		return truncated(float64(v) * float64(time.Second))
	}
	return nil
}

func truncated(number float64) *big.Int {
	if math.IsNaN(number) {
		return nil
	}
	whole, _ := big.NewFloat(number).Int(nil) // nil for an infinity
	return whole
}

// Seconds gives a Timestamp or Timespan in seconds, rounded down and exactly.
func Seconds(v value.Value) (whole value.Integer, exact value.Float, ok bool) {
	if !IsTime(v) {
		return 0, 0, false
	}
	nanoseconds := Nanoseconds(v)
	fraction, _ := new(big.Rat).SetFrac(nanoseconds, billion).Float64()
	return value.Integer(nanoseconds.Div(nanoseconds, billion).Int64()), value.Float(fraction), true
}

// IsTime reports whether v is a Timestamp or a Timespan.
func IsTime(v value.Value) bool {
	switch v.(type) {
	case Timestamp, Timespan:
		return true
	}
	return false
}

// NewTimespan makes a Timespan of so many nanoseconds.
func NewTimespan(nanoseconds *big.Int) (Timespan, error) {
	if nanoseconds == nil || nanoseconds.BitLen() > 63 {
		return 0, errors.New("a Timespan would be longer than the limit of 292 years")
	}
	return Timespan(nanoseconds.Int64()), nil
}

// NewTimestamp makes the Timestamp so many nanoseconds after 1970 began.
func NewTimestamp(nanoseconds *big.Int) (Timestamp, error) {
	const anyYearBits = 70
	if nanoseconds != nil && nanoseconds.BitLen() < anyYearBits {
		seconds, rest := new(big.Int).DivMod(nanoseconds, billion, new(big.Int))
		made := TimestampAt(time.Unix(seconds.Int64(), rest.Int64()))
		if year := made.moment.Year(); year >= 0 && year <= 9999 {
			return made, nil
		}
	}
	return Timestamp{}, errors.New("a Timestamp must lie in the years 0 to 9999")
}

// Compare orders two versions, or a time and either its like or a number.
func Compare(a, b value.Value) (sign int, ok bool) {
	if x, ok := a.(SemVer); ok {
		if y, ok := b.(SemVer); ok {
			return x.Compare(y), true
		}
	}
	whole, exact, isTime := Seconds(a)
	if !isTime {
		if !IsTime(b) {
			return 0, false
		}
		sign, ok = Compare(b, a)
		return -sign, ok
	}
	switch b := b.(type) {
	case value.Integer:
		return cmp.Compare(whole, b), true
	case value.Float:
		return cmp.Compare(exact, b), true
	}
	if a.TypeName() != value.TypeName(b) {
		return 0, false
	}
	return Nanoseconds(a).Cmp(Nanoseconds(b)), true
}

// Arithmetic applies an operator to two values, of which one is a time.
func Arithmetic(operator string, a, b value.Value) (value.Value, error) {
	x, y := Nanoseconds(a), Nanoseconds(b)
	if x == nil || y == nil {
		return nil, inapplicable(operator, a, b)
	}
	if (operator == "/" || operator == "%") && y.Sign() == 0 {
		return nil, errors.New("division by zero")
	}
	switch role(a) + operator + role(b) {
	case "stamp+span", "stamp+number", "span+stamp", "number+stamp":
		return NewTimestamp(x.Add(x, y))
	case "stamp-span", "stamp-number":
		return NewTimestamp(x.Sub(x, y))
	case "span+span", "span+number", "number+span":
		return NewTimespan(x.Add(x, y))
	case "stamp-stamp", "span-span", "span-number", "number-span":
		return NewTimespan(x.Sub(x, y))
	case "span*number", "number*span":
		return NewTimespan(x.Quo(x.Mul(x, y), billion))
	case "span/number":
		return NewTimespan(x.Quo(x.Mul(x, billion), y))
	case "span%number":
		if divisor, ok := b.(value.Integer); ok && divisor > 0 {
			seconds, _, _ := Seconds(a)
			return value.Integer(x.Mod(big.NewInt(int64(seconds)), big.NewInt(int64(divisor))).Int64()), nil
		}
	case "span/span":
		ratio, _ := new(big.Rat).SetFrac(x, y).Float64()
		return value.Float(ratio), nil
	}
	return nil, inapplicable(operator, a, b)
}

func role(v value.Value) string {
	switch v.(type) {
	case Timestamp:
		return "stamp"
	case Timespan:
		return "span"
	}
	return "number"
}

func inapplicable(operator string, a, b value.Value) error {
	return fmt.Errorf("'%s' cannot be applied to %s and %s", operator, value.TypeName(a), value.TypeName(b))
}
