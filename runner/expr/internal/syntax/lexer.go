package syntax

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"pecdm/runner/expr/internal/pattern"
	"pecdm/runner/internal/bounds"
	"pecdm/runner/value"
)

type tokenKind int

const (
	endToken tokenKind = iota
	symbolToken
	wordToken
	typeToken
	// operandToken is a number, string, regular expression or variable.
	operandToken
	// textToken is what a template has outside its tags.
	textToken
)

type token struct {
	kind tokenKind
	text string
	node *Node
	line int
	// start is its offset in the code.
	start int
	// spaced and startsLine tell an index or call from a new expression.
	spaced, startsLine bool
}

// parser reads one token ahead. After its first error it sees only the end
// of the code, so that every rule returns without further checks.
type parser struct {
	src   string
	pos   int
	line  int
	tok   token
	depth int
	// words counts the tokens so far, with those inside strings.
	words int
	err   *Error
	// heredocEnd is where the code resumes after this line, if a heredoc
	// started on it.
	heredocEnd int
	// taken is the offset at which the token before tok ends.
	taken int
	// program is set for a file of Puppet code, in which nothing can have been meant for a shell.
	program bool
	region  region
}

var (
	wordForm     = regexp.MustCompile(`^(::)?[a-z_]([\w-]*\w)?(::[a-z_]([\w-]*\w)?)*`)
	typeForm     = regexp.MustCompile(`^(::)?[A-Z]\w*(::[A-Z]\w*)*`)
	variableForm = regexp.MustCompile(`^(::)?(\w+::)*\w+`)
	numberForm   = regexp.MustCompile(`^(0[xX][0-9a-fA-F]+|\d+(\.\d+)?([eE][-+]?\d+)?)`)
	regexpForm   = regexp.MustCompile(`^/(?:[^/\\]|\\(?s:.))*/`)
	symbolForm   = regexp.MustCompile(`^(<<\||<\||=>|==|=~|!=|!~|<=|>=|<<|>>|->|~>|<~|\+=|-=|&&|[-+*/%=<>!?.,;:|()\[\]{}@])`)
)

func (p *parser) failAt(line int, format string, args ...any) *Node {
	if p.err == nil {
		p.err = &Error{line, fmt.Sprintf(format, args...)}
	}
	p.pos, p.tok = len(p.src), token{line: line}
	return &Node{Line: line}
}

func (p *parser) rest() string { return p.src[p.pos:] }

// take consumes width bytes and returns them.
func (p *parser) take(width int) string {
	text := p.src[p.pos : p.pos+width]
	p.pos += width
	p.line += strings.Count(text, "\n")
	return text
}

func (p *parser) takeForm(form *regexp.Regexp) string {
	// A window keeps each match quick, however much code follows.
	const window = 1024
	rest := p.rest()
	return p.take(len(form.FindString(rest[:min(len(rest), window)])))
}

func (p *parser) countWords(count int) {
	p.words += count
	if p.words > bounds.Code {
		p.failAt(p.line, "%s", bounds.TooMuchCode())
	}
}

// next moves to the following token, and returns the one it leaves.
func (p *parser) next() token {
	left := p.tok
	p.taken = p.pos
	p.countWords(1)
	if p.region != notTemplate {
		tok, found := p.templateToken()
		if found {
			p.tok = tok
			return left
		}
	}
	start := p.pos
	p.skipSpace()
	tok := token{line: p.line, start: p.pos, spaced: p.pos > start, startsLine: strings.Contains(p.src[start:p.pos], "\n")}
	if p.pos == len(p.src) {
		p.tok = token{line: max(left.line, 1)}
		return left
	}
	start = p.pos
	tok.kind, tok.node = p.scan(left)
	if p.err == nil {
		tok.text = p.src[start:p.pos]
		p.tok = tok
	}
	return left
}

func (p *parser) skipSpace() {
	for p.pos < len(p.src) {
		switch rest := p.rest(); {
		case rest[0] == '\n' && p.heredocEnd > p.pos:
			p.take(p.heredocEnd - p.pos)
		case rest[0] == ' ', rest[0] == '\t', rest[0] == '\n', rest[0] == '\r':
			p.take(1)
		case strings.HasPrefix(rest, "\u00a0"):
			p.take(len("\u00a0"))
		case rest[0] == '#':
			comment, _, _ := strings.Cut(rest, "\n")
			p.take(len(comment))
		case strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				p.failAt(p.line, "a /* comment is never closed")
				return
			}
			p.take(len(comment) + len("/**/"))
		default:
			return
		}
	}
}

func (p *parser) scan(previous token) (tokenKind, *Node) {
	switch rest := p.rest(); {
	case rest[0] == '$':
		p.take(1)
		return operandToken, p.variable()
	case rest[0] == '\'':
		return operandToken, p.singleQuoted()
	case rest[0] == '"':
		p.take(1)
		return operandToken, p.template(doubleQuoted)
	case strings.HasPrefix(rest, "@("):
		return operandToken, p.heredoc()
	case isDigit(rest[0]):
		return operandToken, p.number()
	case rest[0] == '/' && !endsOperand(previous) && regexpForm.MatchString(rest):
		return operandToken, p.regexp()
	case strings.IndexByte(",;.()[]{}", rest[0]) >= 0:
		// These are most of the symbols, and are spared the search below.
		p.take(1)
		return symbolToken, nil
	case p.takeForm(wordForm) != "":
		return wordToken, nil
	case p.takeForm(typeForm) != "":
		return typeToken, nil
	case p.takeForm(symbolForm) != "":
		return symbolToken, nil
	case strings.HasPrefix(rest, `\"`):
		return endToken, p.failAt(p.line, "strings inside ${...} need single quotes")
	}
	found, _ := utf8.DecodeRuneInString(p.rest())
	return endToken, p.failAt(p.line, "unexpected character %q", found)
}

// endsOperand reports whether a slash after tok divides.
func endsOperand(tok token) bool {
	switch tok.kind {
	case operandToken, typeToken:
		return true
	case wordToken:
		return !isKeyword(tok.text)
	}
	return tok.text == ")" || tok.text == "]"
}

func isKeyword(word string) bool {
	switch word {
	case "and", "or", "in", "if", "elsif", "else", "unless", "case":
		return true
	}
	return false
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func (p *parser) variable() *Node {
	name := p.takeForm(variableForm)
	if name == "" {
		return p.failAt(p.line, "'$' must be followed by a variable's name")
	}
	return &Node{Kind: Variable, Line: p.line, Name: strings.TrimPrefix(name, "::")}
}

func (p *parser) number() *Node {
	text := p.takeForm(numberForm)
	if rest := p.rest(); rest != "" && rest[0] != ':' {
		text += p.takeForm(variableForm)
	}
	number, ok := Number(text)
	if !ok {
		return p.failAt(p.line, "'%s' is not a valid number; if it is text, put it in quotes", text)
	}
	return &Node{Line: p.line, Value: number}
}

// Number reads a decimal, octal, hexadecimal or floating-point number.
func Number(text string) (value.Value, bool) {
	digits := strings.TrimLeft(text, "+-")
	if digits == "" || numberForm.FindString(digits) != digits {
		return nil, false
	}
	if strings.ContainsAny(digits, "xX") || !strings.ContainsAny(digits, ".eE") {
		whole, err := strconv.ParseInt(text, 0, 64)
		return value.Integer(whole), err == nil
	}
	fraction, err := strconv.ParseFloat(text, 64)
	return value.Float(fraction), err == nil
}

func (p *parser) regexp() *Node {
	line := p.line
	text := p.take(len(regexpForm.FindString(p.rest())))
	compiled, err := pattern.Compile(text[1 : len(text)-1])
	if err != nil {
		return p.failAt(line, "%v", err)
	}
	return &Node{Line: line, Value: compiled}
}
