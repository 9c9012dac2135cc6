package rich

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"pecdm/runner/value"
)

// Arguments are what a constructor was given, with undef in place of default.
type Arguments value.Array

// Named gives the arguments the names listed, in order, unless they are one
// Hash that has names already.
func (a Arguments) Named(typeName string, names ...string) (*value.Hash, error) {
	if len(a) == 1 {
		if hash, ok := a[0].(*value.Hash); ok {
			if extra := hash.Without(names...).Keys(); len(extra) > 0 {
				return nil, fmt.Errorf("%s has no field '%s'; it takes %s", typeName, extra[0], strings.Join(names, ", "))
			}
			return hash, nil
		}
	}
	if len(a) > len(names) {
		return nil, fmt.Errorf("%s takes at most %d argument(s), got %d", typeName, len(names), len(a))
	}
	named := value.NewHash()
	for i, arg := range a {
		named.Set(names[i], arg)
	}
	return named, nil
}

func (a Arguments) only() value.Value {
	if len(a) != 1 {
		return nil
	}
	return a[0]
}

// SemVer makes one of its text, or of its parts.
func (a Arguments) SemVer() (value.Value, error) {
	switch v := a.only().(type) {
	case SemVer:
		return v, nil
	case value.String:
		return ParseSemVer(string(v))
	}
	named, err := a.Named("SemVer", "major", "minor", "patch", "prerelease", "build")
	if err != nil {
		return nil, err
	}
	var numbers []string
	for _, name := range []string{"major", "minor", "patch"} {
		number, ok := named.Get(name).(value.Integer)
		if !ok {
			return nil, errors.New("SemVer takes a String such as '1.2.3', or Integers for major, minor and patch")
		}
		numbers = append(numbers, value.Text(number))
	}
	text := strings.Join(numbers, ".")
	if label := named.Get("prerelease"); label != nil {
		text += "-" + value.Text(label)
	}
	if label := named.Get("build"); label != nil {
		text += "+" + value.Text(label)
	}
	return ParseSemVer(text)
}

// SemVerRange makes one of its text, or of its two ends.
func (a Arguments) SemVerRange() (value.Value, error) {
	switch v := a.only().(type) {
	case *SemVerRange:
		return v, nil
	case value.String:
		return ParseSemVerRange(string(v))
	}
	named, err := a.Named("SemVerRange", "min", "max", "exclude_max")
	if err != nil {
		return nil, err
	}
	upper := "<="
	if value.Truthy(named.Get("exclude_max")) {
		upper = "<"
	}
	var words []string
	for i, end := range []value.Value{named.Get("min"), named.Get("max")} {
		version, ok := AsSemVer(end)
		if ok {
			words = append(words, []string{">=", upper}[i]+version.String())
		} else if end != nil || !named.Has("min") {
			return nil, errors.New("SemVerRange takes a String such as '>=1.2.0 <2.0.0', or a lowest and a highest SemVer")
		}
	}
	return ParseSemVerRange(strings.Join(words, " "))
}

// Timestamp makes one of seconds since 1970, or of text, formats and a zone.
func (a Arguments) Timestamp() (value.Value, error) {
	if len(a) == 0 {
		return nil, errors.New("Timestamp() reads the clock, which cannot be done here; give it a time")
	}
	if nanoseconds := Nanoseconds(a.only()); nanoseconds != nil {
		return NewTimestamp(nanoseconds)
	}
	named, err := a.Named("Timestamp", "string", "format", "timezone")
	if err != nil {
		return nil, err
	}
	text, formats, err := textAndFormats("Timestamp", named)
	if err != nil {
		return nil, err
	}
	return ParseTimestamp(text, formats, value.Text(named.Get("timezone")))
}

var spanParts = []string{"days", "hours", "minutes", "seconds", "milliseconds", "microseconds", "nanoseconds"}

// Timespan makes one of seconds, of text and formats, or of its parts.
func (a Arguments) Timespan() (value.Value, error) {
	const fewestParts = 4
	if nanoseconds := Nanoseconds(a.only()); nanoseconds != nil {
		return NewTimespan(nanoseconds)
	}
	if hash, _ := a.only().(*value.Hash); len(a) >= fewestParts || (hash != nil && !hash.Has("string")) {
		return a.sumOfParts()
	}
	named, err := a.Named("Timespan", "string", "format")
	if err != nil {
		return nil, err
	}
	text, formats, err := textAndFormats("Timespan", named)
	if err != nil {
		return nil, err
	}
	return ParseTimespan(text, formats)
}

func (a Arguments) sumOfParts() (value.Value, error) {
	named, err := a.Named("Timespan", slices.Concat(spanParts, []string{"negative"})...)
	if err != nil {
		return nil, err
	}
	sum := new(big.Int)
	for i, size := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second, time.Millisecond, time.Microsecond, 1} {
		part := named.Get(spanParts[i])
		count, ok := part.(value.Integer)
		if !ok && part != nil {
			return nil, fmt.Errorf("the %s of a Timespan must be an Integer, not %s", spanParts[i], part.TypeName())
		}
		sum.Add(sum, new(big.Int).Mul(big.NewInt(int64(count)), big.NewInt(int64(size))))
	}
	if value.Truthy(named.Get("negative")) {
		sum.Neg(sum)
	}
	return NewTimespan(sum)
}

func textAndFormats(typeName string, named *value.Hash) (string, []string, error) {
	text, ok := named.Get("string").(value.String)
	if !ok {
		return "", nil, fmt.Errorf("cannot convert %s to %s", value.TypeName(named.Get("string")), typeName)
	}
	listed, isList := named.Get("format").(value.Array)
	if format := named.Get("format"); !isList && format != nil {
		listed = value.Array{format}
	}
	var formats []string
	for _, item := range listed {
		format, ok := item.(value.String)
		if !ok {
			return "", nil, fmt.Errorf("the format of a %s must be a String, not %s", typeName, value.TypeName(item))
		}
		formats = append(formats, string(format))
	}
	return string(text), formats, nil
}
