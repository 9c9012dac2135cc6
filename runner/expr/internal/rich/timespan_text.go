package rich

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	spanFormats   = []string{"%D-%H:%M:%S.%-N", "%H:%M:%S.%-N", "%M:%S.%-N", "%S.%-N", "%D-%H:%M:%S", "%H:%M:%S", "%D-%H:%M", "%S"}
	spanDirective = regexp.MustCompile(`^%([-_0]?)(\d{0,2})([DHMSLN%])`)
)

type spanUnit struct {
	size time.Duration
	// within is the next larger unit, and digits the usual width.
	within time.Duration
	digits int
}

var spanUnits = map[string]spanUnit{
	"D": {24 * time.Hour, 0, 1}, "H": {time.Hour, 24 * time.Hour, 2}, "M": {time.Minute, time.Hour, 2},
	"S": {time.Second, time.Minute, 2}, "L": {time.Millisecond, time.Second, 3}, "N": {time.Nanosecond, time.Second, 9},
}

// spanField is literal text, or else a unit. The largest unit of a format is
// total: it takes in all the larger ones.
type spanField struct {
	spanUnit
	literal, pad string
	total        bool
}

func (f spanField) isFraction() bool { return f.size < time.Second && !f.total }

func spanFields(format string) ([]spanField, error) {
	var fields []spanField
	largest := 0
	for rest := format; rest != ""; {
		literal, _, _ := strings.Cut(rest, "%")
		parts := spanDirective.FindStringSubmatch(rest)
		switch {
		case literal != "":
			fields, rest = append(fields, spanField{literal: literal}), rest[len(literal):]
			continue
		case parts == nil:
			return nil, fmt.Errorf("the format %.40q of a Timespan may hold only %%D, %%H, %%M, %%S, %%L, %%N and %%%%", format)
		case parts[3] == "%":
			fields = append(fields, spanField{literal: "%"})
		default:
			field := spanField{spanUnit: spanUnits[parts[3]], pad: parts[1]}
			width, _ := strconv.Atoi(parts[2]) // 0 when none is given
			field.digits = cmp.Or(width, field.digits)
			fields = append(fields, field)
			if field.size > fields[largest].size {
				largest = len(fields) - 1
			}
		}
		rest = rest[len(parts[0]):]
	}
	if len(fields) > 0 {
		fields[largest].total = true
	}
	return fields, nil
}

// Format writes the span in a format such as '%H:%M:%S'.
func (s Timespan) Format(format string) (string, error) {
	fields, err := spanFields(format)
	var out strings.Builder
	if s < 0 {
		out.WriteByte('-')
	}
	for _, field := range fields {
		out.WriteString(field.write(time.Duration(s).Abs()))
	}
	return out.String(), err
}

func (f spanField) write(length time.Duration) string {
	if f.literal != "" {
		return f.literal
	}
	if !f.total && f.within > 0 {
		length %= f.within
	}
	count := int64(length / f.size)
	switch {
	case f.isFraction() && f.pad == "-":
		return cmp.Or(strings.TrimRight(fraction(length, f.digits), "0"), "0")
	case f.isFraction():
		return fraction(length, f.digits)
	case f.pad == "-":
		return strconv.FormatInt(count, 10)
	case f.pad == "_":
		return fmt.Sprintf("%*d", f.digits, count)
	}
	return fmt.Sprintf("%0*d", f.digits, count)
}

// fraction gives the first digits after the point of less than a second.
func fraction(part time.Duration, digits int) string {
	return (fmt.Sprintf("%09d", int64(part)) + strings.Repeat("0", digits))[:digits]
}

// fromFraction is the inverse of fraction.
func fromFraction(digits string) int {
	nanoseconds, _ := strconv.Atoi((digits + "000000000")[:9]) // callers have matched digits
	return nanoseconds
}

// ParseTimespan reads text in the first of formats that fits, or in the usual ones.
func ParseTimespan(text string, formats []string) (Timespan, error) {
	if len(formats) == 0 {
		formats = spanFormats
	}
	for _, format := range formats {
		fields, err := spanFields(format)
		if err != nil {
			return 0, err
		}
		if nanoseconds := readSpan(text, fields); nanoseconds != nil {
			return NewTimespan(nanoseconds)
		}
	}
	return 0, fmt.Errorf("%.40q is not a Timespan in any of the formats %s", text, strings.Join(formats, ", "))
}

func readSpan(text string, fields []spanField) *big.Int {
	const totalDigits = 20
	rest, negative := strings.CutPrefix(text, "-")
	sum := new(big.Int)
	for i, field := range fields {
		if field.literal != "" {
			if !strings.HasPrefix(rest, field.literal) {
				return nil
			}
			rest = rest[len(field.literal):]
			continue
		}
		if field.pad == "_" {
			rest = strings.TrimLeft(rest, " ")
		}
		digits := leadingDigits(rest, field.digits)
		if field.total && (i+1 == len(fields) || fields[i+1].literal != "") {
			digits = leadingDigits(rest, totalDigits)
		}
		count, ok := new(big.Int).SetString(digits, 10)
		switch {
		case !ok:
			return nil
		case field.isFraction():
			sum.Add(sum, big.NewInt(int64(fromFraction(digits))))
		default:
			sum.Add(sum, count.Mul(count, big.NewInt(int64(field.size))))
		}
		rest = rest[len(digits):]
	}
	if rest != "" {
		return nil
	}
	if negative {
		sum.Neg(sum)
	}
	return sum
}

func leadingDigits(text string, most int) string {
	text = text[:min(most, len(text))]
	return text[:len(text)-len(strings.TrimLeft(text, "0123456789"))]
}
