package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"pecdm/runner/value"
)

// directive matches %[position$][<name>][flags][width][.precision], and then {name} or [<name>]verb.
var directive = regexp.MustCompile(`^%(?:([1-9]\d?)\$)?(?:<(\w+)>)?([-+ 0#]*(?:\*|\d{0,4})(?:\.\d{0,4})?)` +
	`(?:\{(\w+)\}|(?:<(\w+)>)?([%spdiufeEgGxXobBc]))`)

func sprintf(c *Call) (value.Value, error) { return c.format(c.text(0), c.Args[1:]) }

// format is Ruby's sprintf.
func (c *Call) format(template string, args value.Array) (value.Value, error) {
	var pieces value.Array
	named, _ := at(args, 0).(*value.Hash)
	for next := 0; strings.Contains(template, "%"); {
		start := strings.Index(template, "%")
		parts := directive.FindStringSubmatch(template[start:])
		if parts == nil {
			return nil, c.fail("has a malformed %% in its format; write %%%% for a percent sign")
		}
		pieces, template = append(pieces, value.String(template[:start])), template[start+len(parts[0]):]
		name, flags, verb := parts[2]+parts[4]+parts[5], parts[3], cmp.Or(parts[6], "s")
		if verb == "%" {
			pieces = append(pieces, value.String("%"))
			continue
		}
		if strings.Contains(flags, "*") {
			width, ok := at(args, next).(value.Integer)
			if !ok || max(width, -width) > 9999 {
				return nil, c.fail("needs an Integer of at most four digits for the * in %s", parts[0])
			}
			flags, next = strings.Replace(flags, "*", value.Text(width), 1), next+1
		}
		position, _ := strconv.Atoi(parts[1]) // 0 when none is given
		if position == 0 && name == "" {
			next++
			position = next
		}
		arg, found := at(args, position-1), position <= len(args)
		if name != "" {
			arg, found = named.Lookup(value.String(name))
		}
		if !found {
			return nil, c.fail("has no value for %s", parts[0])
		}
		piece, err := formatOne(flags, verb, arg)
		if err := cmp.Or(err, c.Step(), c.AllowText(len(piece))); err != nil {
			return nil, err
		}
		pieces = append(pieces, value.String(piece))
	}
	text, err := c.joinText(append(pieces, value.String(template)), "")
	return value.String(text), err
}

func formatOne(flags, verb string, arg value.Value) (string, error) {
	switch verb {
	case "s":
		return pad(flags, rubyText(arg)), nil
	case "p":
		return pad(flags, inspect(arg)), nil
	case "c":
		if text, ok := arg.(value.String); ok {
			_, width := utf8.DecodeRuneInString(string(text))
			return pad(flags, string(text[:width])), nil
		}
	case "f", "e", "E", "g", "G":
		if !strings.Contains(flags, ".") {
			flags += ".6"
		}
		number, err := toFloat(arg)
		return fmt.Sprintf("%"+flags+verb, float64(number)), err
	case "i", "u":
		verb = "d"
	}
	number, err := toInteger(arg, 0)
	if number < 0 && verb != "d" && !strings.ContainsAny(flags, "+ ") {
		return "", errors.New("a negative number needs the flag + in %" + verb)
	}
	if number == 0 {
		flags = strings.ReplaceAll(flags, "#", "")
	}
	text := fmt.Sprintf("%"+countingPrefix(flags, verb, number)+strings.Replace(verb, "B", "b", 1), int64(number))
	if verb == "B" {
		text = strings.ToUpper(text)
	}
	return text, err
}

// countingPrefix narrows a width that is filled with zeros, since Go leaves the 0x out of it and Ruby does not.
func countingPrefix(flags, verb string, number value.Integer) string {
	digits := strings.TrimLeft(flags, "-+ 0#")
	switches := strings.TrimSuffix(flags, digits)
	width, err := strconv.Atoi(digits)
	prefixed := number != 0 && strings.Contains("xXbB", verb) && strings.Contains(switches, "#")
	if err != nil || !prefixed || !strings.Contains(switches, "0") {
		return flags
	}
	return switches + strconv.Itoa(max(width-len("0x"), 1))
}

// pad applies a width and a precision to text, which is never filled with zeros.
func pad(flags, text string) string {
	sizes := strings.TrimLeft(flags, "-+ 0#")
	if strings.Contains(flags, "-") {
		sizes = "-" + sizes
	}
	return fmt.Sprintf("%"+sizes+"s", text)
}
