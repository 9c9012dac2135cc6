package syntax

import (
	"regexp"
	"strconv"
	"strings"

	"pecdm/runner/value"
)

// quoting is how one kind of string is read.
type quoting struct {
	// closer ends the string; if empty, the string is all the text there is.
	closer       string
	escapes      string
	interpolates bool
}

var (
	singleQuoted = quoting{closer: "'", escapes: `\'`}
	doubleQuoted = quoting{closer: `"`, escapes: "\\\"'$nrtsu\n", interpolates: true}

	codePointForm = regexp.MustCompile(`^u([0-9a-fA-F]{4}|\{[0-9a-fA-F]{1,6}\})`)
	heredocForm   = regexp.MustCompile(`^@\(([^:/\r\n)]+)(?::[ \t]*[a-z][\w+]*[ \t]*)?(/[trnsuL$]*)?[ \t]*\)`)
	heredocMargin = regexp.MustCompile(`^([ \t]*)(\|?)[ \t]*(-?)[ \t]*$`)
)

func (p *parser) singleQuoted() *Node {
	p.take(1)
	return p.template(singleQuoted)
}

// template reads the inside of a string, and its closing quote.
func (p *parser) template(style quoting) *Node {
	whole := &Node{Kind: Template, Line: p.line}
	var text strings.Builder
	for p.pos < len(p.src) && (style.closer == "" || !strings.HasPrefix(p.rest(), style.closer)) {
		c := p.take(1)
		if c == `\` {
			text.WriteString(p.escape(style))
		} else if part := p.interpolation(c, style); part != nil {
			whole.Args = append(whole.Args, &Node{Value: value.String(text.String())}, part)
			p.countWords(2)
			text.Reset()
		} else {
			text.WriteString(c)
		}
	}
	if !strings.HasPrefix(p.rest(), style.closer) {
		return p.failAt(whole.Line, "a string opened with %s is never closed", style.closer)
	}
	p.take(len(style.closer))
	last := &Node{Line: whole.Line, Value: value.String(text.String())}
	if len(whole.Args) == 0 {
		return last
	}
	whole.Args = append(whole.Args, last)
	return whole
}

// escape reads what follows a backslash. An unknown escape stays as written.
func (p *parser) escape(style quoting) string {
	if p.pos == len(p.src) || !strings.Contains(style.escapes, p.rest()[:1]) {
		return `\`
	}
	if p.rest()[0] == 'u' {
		digits := p.takeForm(codePointForm)
		code, err := strconv.ParseInt(strings.Trim(digits, "u{}"), 16, 32)
		if err != nil {
			return `\`
		}
		return string(rune(code))
	}
	c := p.take(1)
	if i := strings.Index("nrts", c); i >= 0 {
		return "\n\r\t "[i : i+1]
	}
	return strings.TrimSuffix(c, "\n")
}

// interpolation reads the $name or ${...} that c begins, if it begins one.
func (p *parser) interpolation(c string, style quoting) *Node {
	if c != "$" || !style.interpolates {
		return nil
	}
	start := p.pos
	braced := strings.HasPrefix(p.rest(), "{")
	if braced {
		p.take(1)
	}
	name := p.takeForm(variableForm)
	if name != "" && (!braced || (strings.HasPrefix(p.rest(), "}") && name != "true" && name != "false")) {
		if braced {
			p.take(1)
		}
		return &Node{Kind: Variable, Line: p.line, Name: strings.TrimPrefix(name, "::")}
	}
	if !braced {
		return nil
	}
	inner := parser{src: p.src, pos: start + 1, line: p.line, depth: p.depth + 1, words: p.words}
	if inner.depth > maxDepth {
		return p.tooDeep()
	}
	inner.next()
	part := inner.expression()
	if !inner.is("}") {
		inner.unexpected("'}' to close '${'")
	}
	if inner.err != nil {
		return p.failAt(inner.err.Line, "%s", inner.err.Msg)
	}
	p.pos, p.line, p.words = inner.pos, inner.line, inner.words
	nameVariable(part)
	return part
}

// nameVariable makes a variable of the word or number that leads ${a}, ${a[0]} or ${1.b + c}, but not ${a + 1}.
func nameVariable(n *Node) {
	if n.Kind == Binary || n.Kind == Selector {
		if first := n.Args[0]; len(first.Args) > 0 {
			nameVariable(first)
		}
		return
	}
	for n.Kind == Index || n.Kind == Method {
		n = n.Args[0]
	}
	if group, ok := n.Value.(value.Integer); n.Kind == Word || (ok && group >= 0) {
		n.Kind, n.Name, n.Value = Variable, strings.TrimPrefix(value.Text(n.Value), "::"), nil
	}
}

func (p *parser) heredoc() *Node {
	line := p.line
	parts := heredocForm.FindStringSubmatch(p.rest())
	if parts == nil {
		return p.failAt(line, `a heredoc starts as @(END) or @("END")`)
	}
	p.take(len(parts[0]))
	tag := strings.TrimSpace(parts[1])
	style := quoting{interpolates: strings.HasPrefix(tag, `"`)}
	tag = strings.Trim(tag, `"`)
	if parts[2] == "/" {
		parts[2] = "/trnsuL$"
	}
	if parts[2] != "" {
		style.escapes = `\` + strings.ReplaceAll(parts[2][1:], "L", "\n")
	}
	from := max(p.pos, p.heredocEnd)
	lineEnd := strings.IndexByte(p.src[from:], '\n')
	body, width, closed := heredocBody(p.src[from+lineEnd+1:], tag)
	if lineEnd < 0 || tag == "" || !closed {
		return p.failAt(line, "a heredoc has no closing line '%s'", tag)
	}
	p.heredocEnd = from + lineEnd + 1 + width
	inner := parser{src: body, line: line + 1, depth: p.depth + 1, words: p.words}
	text := inner.template(style)
	if inner.err != nil {
		return p.failAt(inner.err.Line, "%s", inner.err.Msg)
	}
	p.words = inner.words
	return text
}

// heredocBody returns the text before the closing tag without its margin,
// and how much of src it takes up, to the end of the tag's line.
func heredocBody(src, tag string) (body string, width int, closed bool) {
	for line := range strings.Lines(src) {
		before, ends := strings.CutSuffix(strings.TrimRight(line, " \t\r\n"), tag)
		if !ends || !heredocMargin.MatchString(before) {
			width += len(line)
			continue
		}
		parts := heredocMargin.FindStringSubmatch(before)
		var text strings.Builder
		for kept := range strings.Lines(src[:width]) {
			if parts[2] == "|" {
				kept = strings.TrimPrefix(kept, parts[1])
			}
			text.WriteString(kept)
		}
		if body = text.String(); parts[3] == "-" {
			body = strings.TrimSuffix(body, "\n")
		}
		return body, width + len(strings.TrimSuffix(line, "\n")), true
	}
	return "", 0, false
}
