package rich

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"
)

var stampDirective = regexp.MustCompile(`%([-0^#_]*)(\d{0,2})(:?[a-zA-Z%])`)

// Format is Ruby's strftime, in a zone such as '+02:00', or else in UTC.
func (t Timestamp) Format(format, zone string) (string, error) {
	place, err := location(zone)
	if err != nil {
		return "", err
	}
	return stampDirective.ReplaceAllStringFunc(format, func(directive string) string {
		parts := stampDirective.FindStringSubmatch(directive)
		width, _ := strconv.Atoi(parts[2]) // 0 when none is given
		return stampField(t.moment.In(place), parts[1], width, parts[3])
	}), nil
}

// stampField adds Ruby's flags and widths to what the library writes.
func stampField(moment time.Time, flags string, width int, verb string) string {
	switch verb {
	case "N", "L":
		return fraction(time.Duration(moment.Nanosecond()), cmp.Or(width, spanUnits[verb].digits))
	case "f", "Q":
		return "%" + verb
	case "v":
		flags += "^"
	case "Z":
		name, _ := moment.Zone()
		return name
	}
	text, pad := strftime.Format("%"+verb, moment), " "
	if strings.Contains("YCymdejHkIlMSuwGgVUWs", verb) {
		width = cmp.Or(width, len(text))
		text = cmp.Or(strings.TrimLeft(text, "0 "), "0")
		if !strings.Contains("ekl", verb) {
			pad = "0"
		}
	}
	for _, flag := range flags {
		switch {
		case flag == '-':
			width = 0
		case flag == '_':
			pad = " "
		case flag == '0':
			pad = "0"
		case flag == '#' && verb == "p":
			text = strings.ToLower(text)
		default:
			text = strings.ToUpper(text)
		}
	}
	return strings.Repeat(pad, max(width-len(text), 0)) + text
}

// zoneMinutes are the offsets that Ruby gives to the better known abbreviations.
var zoneMinutes = map[string]int{
	"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 60, "BST": 60, "CET": 60, "CEST": 120, "EET": 120, "EEST": 180, "MSK": 180,
	"IST": 330, "SGT": 480, "HKT": 480, "JST": 540, "KST": 540, "AEST": 600, "AEDT": 660, "NZST": 720, "NZDT": 780,
	"EST": -300, "EDT": -240, "CST": -360, "CDT": -300, "MST": -420, "MDT": -360, "PST": -480, "PDT": -420, "HST": -600,
}

var zoneOffset = regexp.MustCompile(`^(?:UTC|GMT)?([-+])([01]?\d|2[0-3])(?::?([0-5]\d))?$`)

func location(zone string) (*time.Location, error) {
	name := strings.ToUpper(zone)
	minutes, known := zoneMinutes[name]
	parts := zoneOffset.FindStringSubmatch(name)
	switch {
	case name == "":
		return time.UTC, nil
	case name == "CURRENT":
		return time.Local, nil
	case parts != nil:
		hours, _ := strconv.Atoi(parts[1] + parts[2]) // the pattern has checked both
		rest, _ := strconv.Atoi(parts[1] + cmp.Or(parts[3], "0"))
		minutes = hours*60 + rest
	case !known:
		return nil, fmt.Errorf("unknown time zone %.40q; give an offset such as '+02:00'", zone)
	}
	return time.FixedZone("", minutes*60), nil
}

var stampFormats = []string{"%FT%T.%N %Z", "%FT%T %Z", "%F %T.%N %Z", "%F %T %Z", "%F %Z", "%FT%T.%N", "%FT%T", "%F %T.%N", "%F %T", "%F"}

// ParseTimestamp reads text in the first of formats that fits, or in the usual
// ones. zone is for a text that names none.
func ParseTimestamp(text string, formats []string, zone string) (Timestamp, error) {
	if len(formats) == 0 {
		formats = stampFormats
	}
	for _, format := range formats {
		fields, err := readStamp(text, format)
		switch {
		case err != nil:
			return Timestamp{}, err
		case fields == nil:
			continue
		case zone != "" && fields['z'] != "":
			return Timestamp{}, fmt.Errorf("%.40q names its own time zone, so no other can be given", text)
		}
		return fields.timestamp(cmp.Or(fields['z'], zone))
	}
	return Timestamp{}, fmt.Errorf("%.40q is not a Timestamp in any of the formats %s", text, strings.Join(formats, ", "))
}

// stampFields holds the text that each directive took. The library's parser is
// of no use here: it takes an abbreviation that it does not know for UTC.
type stampFields map[byte]string

var (
	stampShorthands = strings.NewReplacer("%%", "%%", "%-", "%", "%_", "%", "%:z", "%z", "%Z", "%z", "%F", "%Y-%m-%d", "%T", "%H:%M:%S",
		"%X", "%H:%M:%S", "%R", "%H:%M", "%D", "%m/%d/%y", "%x", "%m/%d/%y", "%c", "%a %b %d %H:%M:%S %Y", "%r", "%I:%M:%S %p",
		"%e", "%d", "%k", "%H", "%l", "%I", "%B", "%b", "%h", "%b", "%A", "%a", "%P", "%p", "%L", "%N",
		"%3N", "%N", "%6N", "%N", "%9N", "%N")
	stampPatterns = map[byte]*regexp.Regexp{
		'Y': atStart(`\d{1,4}`), 'y': atStart(`\d\d?`), 'm': atStart(`1[0-2]|0?[1-9]`), 'd': atStart(`[12]\d|3[01]|[ 0]?[1-9]`),
		'H': atStart(`2[0-4]|[ 01]?\d`), 'I': atStart(`1[0-2]|[ 0]?[1-9]`), 'M': atStart(`[0-5]?\d`), 'S': atStart(`60|[0-5]?\d`),
		'N': atStart(`\d+`), 's': atStart(`-?\d{1,12}`), 'p': atStart(`[ap]m`), '%': atStart(`%`),
		'a': atStart(`(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*`), 'b': atStart(`(?:` + months + `)[a-z]*`),
		'z': atStart(`(?:utc|gmt)?[-+]\d\d?(?::?\d\d)?|[a-z]+\b`),
	}
)

const months = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"

func atStart(expression string) *regexp.Regexp { return regexp.MustCompile(`^(?i:` + expression + `)`) }

// readStamp returns nil if text does not fit format.
func readStamp(text, format string) (stampFields, error) {
	fields := stampFields{}
	for rest := stampShorthands.Replace(format); rest != ""; rest = rest[1:] {
		switch {
		case rest[0] == ' ':
			text = strings.TrimLeft(text, " \t\r\n")
		case rest[0] == '%' && len(rest) > 1:
			rest = rest[1:]
			expression, known := stampPatterns[rest[0]]
			if !known {
				return nil, fmt.Errorf("a Timestamp cannot be read with %%%c in its format", rest[0])
			}
			found := expression.FindString(text)
			if found == "" {
				return nil, nil
			}
			fields[rest[0]], text = found, text[len(found):]
		case strings.HasPrefix(text, rest[:1]):
			text = text[1:]
		default:
			return nil, nil
		}
	}
	if text != "" {
		return nil, nil
	}
	return fields, nil
}

func (f stampFields) number(verb byte) int {
	number, _ := strconv.Atoi(strings.TrimSpace(f[verb])) // 0 when the format lacks it
	return number
}

func (f stampFields) timestamp(zone string) (Timestamp, error) {
	const firstShortYear = 69
	place, err := location(zone)
	if err != nil {
		return Timestamp{}, err
	}
	year, month, hour := f.number('Y'), max(f.number('m'), 1), f.number('H')
	if f['y'] != "" {
		year = 1900 + firstShortYear + (f.number('y')+100-firstShortYear)%100
	}
	if f['b'] != "" {
		month = strings.Index(months, strings.ToLower(f['b'][:3]))/len("jan|") + 1
	}
	if f['I'] != "" {
		hour = f.number('I')
	}
	if f['p'] != "" {
		hour %= 12
	}
	if strings.EqualFold(f['p'], "pm") {
		hour += 12
	}
	moment := time.Date(year, time.Month(month), max(f.number('d'), 1), hour, f.number('M'), f.number('S'), fromFraction(f['N']), place)
	switch {
	case f['s'] != "":
		moment = time.Unix(int64(f.number('s')), int64(fromFraction(f['N'])))
	case f['Y']+f['y'] == "":
		return Timestamp{}, errors.New("the format of a Timestamp needs a year, such as %Y")
	}
	return NewTimestamp(Nanoseconds(TimestampAt(moment)))
}
