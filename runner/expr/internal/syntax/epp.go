package syntax

import (
	"strings"

	"pecdm/runner/value"
)

// region is the part of an EPP template that the lexer is in.
type region int

const (
	notTemplate region = iota
	inText
	inCode
	// inPrint is between <%= and %>.
	inPrint
)

// ParseTemplate reads EPP. The template's Params are nil unless it declares them.
func ParseTemplate(text string) (*Lambda, *Error) {
	p := parser{src: text, line: 1, program: true, region: inText}
	p.next()
	template := &Lambda{}
	if p.accept("|") {
		template.Params = append([]Param{}, p.parameters("|")...)
	}
	template.Body = p.statements()
	if p.tok.kind != endToken {
		p.unexpected("a value")
	}
	if p.region != inText {
		p.failAt(p.line, "a tag is never closed with %%>")
	}
	return template, p.err
}

// templateToken passes over tags and space. It has a token if it comes to text, or to either end of a <%= tag.
func (p *parser) templateToken() (tok token, found bool) {
	for p.pos < len(p.src) {
		tok = token{kind: symbolToken, line: p.line, start: p.pos, spaced: true, startsLine: true}
		switch {
		case p.region == inText && strings.HasPrefix(p.rest(), "<%="):
			tok.text, p.region = p.take(len("<%=")), inPrint
			return tok, true
		case p.region == inText:
			text := p.templateText()
			if text != "" {
				tok.kind, tok.text, tok.node = textToken, "text outside the tags", &Node{Line: tok.line, Value: value.String(text)}
				return tok, p.err == nil
			}
			continue
		}
		pos, line := p.pos, p.line
		p.skipSpace()
		printing := p.region == inPrint
		if !p.closeTag() {
			// The lexer needs to see the space for itself.
			if p.err == nil {
				p.pos, p.line = pos, line
			}
			return tok, false
		}
		if printing {
			tok.text = "%>"
			return tok, true
		}
	}
	return tok, false
}

// closeTag takes %> or -%>, if that is next.
func (p *parser) closeTag() bool {
	switch {
	case strings.HasPrefix(p.rest(), "%>"):
		p.take(len("%>"))
	case strings.HasPrefix(p.rest(), "-%>"):
		p.take(len("-%>"))
		p.skipLineEnd()
	default:
		return false
	}
	p.region = inText
	return true
}

func (p *parser) skipLineEnd() {
	after := strings.TrimPrefix(strings.TrimPrefix(strings.TrimLeft(p.rest(), " \t"), "\r"), "\n")
	p.take(len(p.rest()) - len(after))
}

// templateText reads up to the next tag, and opens that unless it is a <%= tag.
func (p *parser) templateText() string {
	text, _, opens := strings.Cut(p.rest(), "<%")
	text = strings.ReplaceAll(p.take(len(text)), "%%>", "%>")
	if !opens || strings.HasPrefix(p.rest(), "<%=") {
		return text
	}
	p.take(len("<%"))
	if strings.HasPrefix(p.rest(), "-") || strings.HasPrefix(p.rest(), "#-") {
		text = strings.TrimRight(text, " \t")
	}
	switch {
	case strings.HasPrefix(p.rest(), "%"):
		return text + "<" + p.take(1)
	case strings.HasPrefix(p.rest(), "#"):
		p.templateComment()
		return text
	case strings.HasPrefix(p.rest(), "-"):
		p.take(1)
	}
	p.region = inCode
	return text
}

func (p *parser) templateComment() {
	for line := p.line; ; {
		comment, _, closed := strings.Cut(p.rest(), "%>")
		if !closed {
			p.failAt(line, "a <%%# comment is never closed")
			return
		}
		p.take(len(comment) + len("%>"))
		if strings.HasSuffix(comment, "-") {
			p.skipLineEnd()
		}
		if !strings.HasSuffix(comment, "%") {
			return
		}
	}
}

// rendered reads a template's text or a <%= tag. It is nil if neither is next.
func (p *parser) rendered() *Node {
	line := p.tok.line
	switch {
	case p.tok.kind == textToken:
		return &Node{Kind: Render, Line: line, Args: []*Node{p.next().node}}
	case p.accept("<%="):
		printed := p.expression()
		p.expect("%>")
		return &Node{Kind: Render, Line: line, Args: []*Node{printed}}
	}
	return nil
}
