package psych

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"pecdm/runner/value"
)

type style int

const (
	plain style = iota
	singleQuoted
	doubleQuoted
	literal
	folded
)

var (
	// otherType matches what Psych would read back as something other than text.
	otherType = regexp.MustCompile(`^(?:|:.+\n?|(?i:null|yes|no|true|false|on|off)\n?|` +
		`\d{4}-\d\d?-\d\d?(?:[Tt]|\s+)\d\d?:\d\d:\d\d(?:\.\d*)?(?:\s*(?:Z|[-+]\d\d?:?(?:\d\d)?))?|` +
		`\d{4}-(?:1[012]|0?[1-9])-(?:[12]\d|3[01]|0?[1-9])|\d[\d_]*(?::[0-5]?\d){1,2}(?:\.[\d_]*)?|\d[\d_,]*\.\d*(?:[eE][-+]\d+)?|` +
		`0b[01_,]+|0[0-7_,]+|0|[1-9](?:[_,]?\d)*|0x[\da-fA-F_,]+|0[0-7]*[89](?s:.*))$`)
	startsWithSymbol = regexp.MustCompile(`^[^\pL\pM\p{Nd}\p{Nl}\p{Pc}][^"]*$`)
	// syntaxInPlain matches text that would mean something else without quotes.
	syntaxInPlain = regexp.MustCompile("^(?:---|\\.\\.\\.|[#,\\[\\]{}&*!|>'\"%@` ]|[-?](?: |$))|:(?: |$)| #| $|\n")
)

func printable(r rune) bool {
	isBreak := r == '\u2028' || r == '\u2029'
	return r == '\n' || (r >= ' ' && r <= '~') || (r >= 0xA0 && r <= 0xFFFD && r != 0xFEFF && !isBreak)
}

// styleOf takes the style that Psych asks for, or the next that can hold the text.
func (e *emitter) styleOf(text string, isKey bool) style {
	wanted := plain
	switch {
	case strings.Contains(strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\n"), "\n"):
		wanted = literal
	case text == "y" || text == "n":
		wanted = doubleQuoted
	case e.foldAbove > 0 && utf8.RuneCountInString(text) > e.foldAbove:
		wanted = folded
	case startsWithSymbol.MatchString(text), strings.HasSuffix(text, "\n\n"):
		wanted = doubleQuoted
	case otherType.MatchString(text) || syntaxInPlain.MatchString(text):
		wanted = singleQuoted
	}
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return !printable(r) }), strings.Contains(text, " \n"):
		return doubleQuoted
	case wanted >= literal && (isKey || strings.HasSuffix(text, " ")):
		return doubleQuoted
	}
	return wanted
}

func (e *emitter) scalar(v value.Value, indent int, isKey bool) {
	text := value.Text(v)
	switch v.(type) {
	case nil:
		if isKey {
			e.mark("! ''")
		}
		return
	case value.Integer, value.Float, value.Boolean:
		e.mark(text)
		return
	}
	if text == "<<" {
		e.mark("!!str '<<'")
		return
	}
	switch chosen := e.styleOf(text, isKey); chosen {
	case plain:
		e.flow(text, "", indent, !isKey)
	case singleQuoted:
		e.flow(text, "'", indent, !isKey)
	case doubleQuoted:
		e.escaped(text, indent, !isKey)
	default:
		e.block(text, chosen, indent)
	}
}

// flow writes text plainly or in single quotes, and breaks a long line at a lone space.
func (e *emitter) flow(text, quote string, indent int, mayFold bool) {
	e.mark(quote)
	for i, r := range text {
		switch {
		case r == ' ' && mayFold && e.column > e.width && i > 0 && i < len(text)-1 && text[i-1] != ' ' && text[i+1] != ' ':
			e.newLine(indent)
		case r == '\n':
			// This is the last character, since any other newline makes a block.
			e.lineBreak()
			e.lineBreak()
			e.newLine(indent)
		case r == '\'':
			e.write("'" + quote)
		default:
			e.write(string(r))
		}
	}
	e.write(quote)
}

var escapes = map[rune]string{
	0: "0", '\a': "a", '\b': "b", '\t': "t", '\n': "n", '\v': "v", '\f': "f", '\r': "r", 0x1B: "e", '"': `"`, '\\': `\`,
	0x85: "N", 0x2028: "L", 0x2029: "P",
}

func (e *emitter) escaped(text string, indent int, mayFold bool) {
	e.mark(`"`)
	for i, r := range text {
		switch {
		case escapes[r] != "":
			e.write(`\` + escapes[r])
		case r == ' ' && mayFold && e.column > e.width && i > 0 && i < len(text)-1 && text[i-1] != ' ':
			e.newLine(indent)
			if text[i+1] == ' ' {
				e.write(`\`)
			}
		case printable(r):
			e.write(string(r))
		case r <= 0xFF:
			e.write(fmt.Sprintf(`\x%02X`, r))
		case r <= 0xFFFF:
			e.write(fmt.Sprintf(`\u%04X`, r))
		default:
			e.write(fmt.Sprintf(`\U%08X`, r))
		}
	}
	e.write(`"`)
}

func (e *emitter) block(text string, chosen style, indent int) {
	e.mark(map[style]string{literal: "|", folded: ">"}[chosen])
	if text[0] == ' ' || text[0] == '\n' {
		e.write(strconv.Itoa(e.step))
	}
	e.openEnded = text == "\n" || strings.HasSuffix(text, "\n\n")
	if e.openEnded {
		e.write("+")
	} else if !strings.HasSuffix(text, "\n") {
		e.write("-")
	}
	e.lineBreak()
	for i, r := range text {
		switch {
		case r == '\n':
			e.lineBreak()
		case e.column == 0:
			e.newLine(indent)
			e.write(string(r))
		case r == ' ' && chosen == folded && e.column > e.width && text[i+1] != ' ':
			e.newLine(indent)
		default:
			e.write(string(r))
		}
	}
}
