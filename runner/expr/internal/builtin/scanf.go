package builtin

import (
	"regexp"
	"strconv"
	"strings"

	"pecdm/runner/value"
)

var scanDirective = regexp.MustCompile(`^%(\*?)(\d{0,6})([diuoxXfegEGsc]|\[\^?\]?(?:\[:\w+:\]|[^\]])*\])`)

// scanned gives the pattern of each verb, and the radix if it reads an Integer.
func scanned(verb string) (expression string, radix int, isInteger bool) {
	switch verb {
	case "d", "u":
		return `[-+]?\d+`, 10, true
	case "i":
		return `[-+]?(?:0[xX]\h+|0[0-7]*|\d+)`, 0, true
	case "o":
		return `[-+]?[0-7]+`, 8, true
	case "x", "X":
		return `[-+]?(?:0[xX])?\h+`, 16, true
	case "s":
		return `\S+`, 0, false
	case "c":
		return `(?m:.+)`, 0, false
	case "f", "e", "g", "E", "G":
		return `[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`, 0, false
	}
	return verb + "+", 0, false
}

// scanf gives the values that it could read before the text stopped fitting the format.
func scanf(c *Call) (value.Value, error) {
	found, text := value.Array{}, c.text(0)
	for format, fits := c.text(1), true; format != "" && fits; {
		parts := scanDirective.FindStringSubmatch(format)
		switch {
		case strings.IndexByte(whitespace, format[0]) >= 0:
			text, format = strings.TrimLeft(text, whitespace), format[1:]
		case parts == nil:
			format = strings.Replace(format[:min(2, len(format))], "%%", "%", 1) + format[min(2, len(format)):]
			text, fits = strings.CutPrefix(text, format[:1])
			format = format[1:]
		default:
			item, rest, err := c.scanOne(text, parts[2], parts[3])
			if err != nil {
				return nil, err
			}
			text, format, fits = rest, format[len(parts[0]):], item != nil
			if fits && parts[1] == "" {
				found = append(found, item)
			}
		}
		if err := c.AllowText(len(format)); err != nil {
			return nil, err
		}
	}
	return c.finish(found)
}

func (c *Call) scanOne(text, digits, verb string) (item value.Value, rest string, err error) {
	expression, radix, isInteger := scanned(verb)
	width, _ := strconv.Atoi(digits) // 0 when none is given
	if verb == "c" {
		width = max(width, 1)
	} else if verb[0] != '[' {
		text = strings.TrimLeft(text, whitespace)
	}
	field := text
	if characters := []rune(text); width > 0 && width < len(characters) {
		field = string(characters[:width])
	}
	re, err := c.regexp(value.String(`\A` + expression))
	if err != nil {
		return nil, "", err
	}
	match, err := search(re, value.String(field))
	if err != nil || !match.OK {
		return nil, "", err
	}
	item = match.Groups[0]
	rest = text[len(value.Text(item)):]
	if isInteger {
		item, err = toInteger(item, radix)
	} else if strings.Contains("fegEG", verb) {
		var number float64
		number, err = strconv.ParseFloat(value.Text(item), 64)
		item = value.Float(number)
	}
	if err != nil {
		return nil, "", errOverflow
	}
	return item, rest, c.AllowText(len(text))
}
