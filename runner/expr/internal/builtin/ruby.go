package builtin

import (
	"fmt"
	"strings"
	"unicode"

	"pecdm/runner/expr/internal/pattern"
	"pecdm/runner/value"
)

// rubyText is Ruby's to_s, which shows wherever one of Puppet's functions
// makes text of a value without going through Puppet's own conversion.
func rubyText(v value.Value) string {
	switch v := v.(type) {
	case value.Array, *value.Hash:
		return inspect(v)
	case *pattern.Regexp:
		return "(?-mix:" + v.Source + ")"
	}
	return value.Text(v)
}

func asRubyString(v value.Value) value.Value { return value.String(rubyText(v)) }

func inspect(v value.Value) string {
	return notation{undef: "nil", yes: "true", no: "false", arrow: "=>"}.write(v)
}

// notation is how a language writes data.
type notation struct{ undef, yes, no, arrow string }

func (n notation) write(v value.Value) string {
	var parts []string
	switch v := v.(type) {
	case nil:
		return n.undef
	case value.Boolean:
		if v {
			return n.yes
		}
		return n.no
	case value.String:
		return rubyQuote(string(v))
	case value.Array:
		for _, item := range v {
			parts = append(parts, n.write(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case *value.Hash:
		for key, item := range v.Pairs() {
			parts = append(parts, n.write(key)+n.arrow+n.write(item))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return value.Text(v)
}

func rubyQuote(text string) string {
	const special, letters = "\"\\\n\t\r\f\v\b\a\x1b", `"\ntrfvbae`
	var out strings.Builder
	for i, r := range text {
		switch escape := strings.IndexRune(special, r); {
		case escape >= 0:
			out.WriteString(`\` + letters[escape:escape+1])
		case r == '#' && i+1 < len(text) && strings.IndexByte("{$@", text[i+1]) >= 0:
			out.WriteString(`\#`)
		case r == '\x7f':
			out.WriteString(`\x7F`)
		case unicode.IsControl(r):
			fmt.Fprintf(&out, `\u%04X`, r)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}
