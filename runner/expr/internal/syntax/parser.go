package syntax

import (
	"strings"

	"pecdm/runner/value"
)

// maxDepth bounds nesting and chains of operators, and so every recursion
// over a tree.
const maxDepth = 500

// Parse reads a series of statements.
func Parse(code string) (*Node, *Error) { return parse(parser{src: code, line: 1}) }

// ParseType is Parse for a declared type.
func ParseType(code string) (*Node, *Error) {
	return parse(parser{src: code, line: 1})
}

func parse(p parser) (*Node, *Error) {
	p.next()
	root := p.statements()
	if p.tok.kind != endToken {
		p.unexpected("a value")
	}
	return root, p.err
}

var boltsEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "\r", `\r`)

// ParseString reads text as the inside of a double-quoted string, after
// escaping it as Bolt does: a backslash is then an ordinary character.
func ParseString(text string) (*Node, *Error) {
	p := parser{src: boltsEscapes.Replace(text), line: 1}
	root := p.template(quoting{escapes: doubleQuoted.escapes, interpolates: true})
	return root, p.err
}

// ParseAlias reads a file that holds "type Name = ...".
func ParseAlias(code string) (name string, definition *Node, err *Error) {
	p := parser{src: code, line: 1}
	p.next()
	p.expect("type")
	if p.tok.kind != typeToken {
		p.unexpected("the type's name")
	}
	name = p.next().text
	p.expect("=")
	definition = p.expression()
	if p.tok.kind != endToken {
		p.unexpected("the end of the file")
	}
	return name, definition, p.err
}

func (p *parser) is(text string) bool { return p.tok.kind != operandToken && p.tok.text == text }

func (p *parser) accept(text string) bool {
	if !p.is(text) {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected("'" + text + "'")
	}
}

func (p *parser) unexpected(wanted string) *Node {
	line := p.tok.line
	switch {
	case p.tok.kind == endToken:
		return p.failAt(line, "expected %s, but the code ends", wanted)
	case p.is("->"), p.is("~>"):
		return p.failAt(line, "resource relationships (%s) belong in an apply block", p.tok.text)
	case p.is("<|"), p.is("<<|"), p.is("@"):
		return p.failAt(line, "virtual resources and collectors (%s) belong in an apply block", p.tok.text)
	case p.is("&&"):
		return p.failAt(line, "unexpected '&&'; Puppet writes it 'and'")
	case p.is("+="), p.is("-="):
		return p.failAt(line, "unexpected '%s'; a variable cannot change, so assign to a new one", p.tok.text)
	}
	found, _, _ := strings.Cut(p.tok.text, "\n")
	return p.failAt(line, "expected %s, found '%.40s'", wanted, strings.Trim(found, "'"))
}

func (p *parser) tooDeep() *Node {
	return p.failAt(p.line, "an expression is nested or chained deeper than the limit of %d", maxDepth)
}

// deeper counts one level, until the calling rule restores the depth.
func (p *parser) deeper() {
	if p.depth++; p.depth > maxDepth {
		p.tooDeep()
	}
}

func (p *parser) restore(depth int) { p.depth = depth }

func (p *parser) statements() *Node {
	block := &Node{Kind: Block, Line: p.tok.line}
	for p.tok.kind != endToken && !p.is("}") {
		if p.accept(";") {
			continue
		}
		if len(block.Args) > 0 {
			p.needEffect(block.Args[len(block.Args)-1])
		}
		block.Args = append(block.Args, p.statement())
	}
	if len(block.Args) == 1 {
		return block.Args[0]
	}
	return block
}

// needEffect refuses, as Puppet does, a value that is made and then dropped.
// That is what the words of a shell command parse as.
func (p *parser) needEffect(n *Node) {
	acts := false
	n.Walk(func(part *Node) {
		switch part.Kind {
		case Assign, Call, Method, Render:
			acts = true
		case If, Case:
			acts = acts || p.program
		case Binary:
			acts = acts || part.Name == "=~" || part.Name == "!~"
		}
	})
	switch {
	case acts:
	case p.tok.kind == symbolToken && !p.is("[") && !p.is("(") && !p.is("{") && !p.is("!"):
		p.unexpected("an operator")
	case n.Kind == Word:
		p.failAt(n.Line, "the word '%s' has no effect here", n.Name)
	default:
		p.failAt(n.Line, "a value here is never used; an operator or comma may be missing")
	}
}

func (p *parser) statement() *Node {
	n := p.rendered()
	if n != nil {
		return n
	}
	n = p.expression()
	switch {
	case p.is("{") && (n.Kind == Word && !isStatementCall(n.Name) || n.Kind == TypeName):
		return p.failAt(n.Line, "resource declarations (%s { ... }) belong in an apply block or a resources step", n.Name)
	case n.Kind != Word || p.tok.kind == endToken || p.is("}") || p.is(";"):
		return n
	}
	switch n.Name {
	case "class", "define", "node", "function", "plan", "type":
		return p.failAt(n.Line, "'%s' definitions belong in a file of their own in a module", n.Name)
	}
	if !isStatementCall(n.Name) {
		return n
	}
	call := &Node{Kind: Call, Line: n.Line, Name: n.Name, Args: []*Node{p.expression()}}
	for p.accept(",") {
		call.Args = append(call.Args, p.expression())
	}
	return call
}

// isStatementCall reports whether a function may go without parentheses.
func isStatementCall(name string) bool {
	switch name {
	case "debug", "info", "notice", "warning", "err", "out::message", "out::verbose", "fail", "fail_plan",
		"include", "require", "contain", "realize", "tag", "return", "next":
		return true
	}
	return false
}

func (p *parser) expression() *Node {
	defer p.restore(p.depth)
	p.deeper()
	left := p.binary(1)
	if !p.is("=") {
		return left
	}
	left.Walk(func(part *Node) {
		if part.Kind != Array && (part.Kind != Variable || IsMatchVariable(part.Name)) {
			p.failAt(left.Line, "only a variable, such as $name, can be assigned to")
		}
	})
	p.next()
	return &Node{Kind: Assign, Line: left.Line, Args: []*Node{left, p.expression()}}
}

// precedence is 0 unless the current token is a binary operator.
func (p *parser) precedence() int {
	if p.tok.kind == operandToken {
		return 0
	}
	switch p.tok.text {
	case "or":
		return 1
	case "and":
		return 2
	case "?":
		return 3
	case "<", "<=", ">", ">=":
		return 4
	case "==", "!=":
		return 5
	case "<<", ">>":
		return 6
	case "+", "-":
		return 7
	case "*", "/", "%":
		return 8
	case "=~", "!~":
		return 9
	case "in":
		return 10
	}
	return 0
}

func (p *parser) binary(lowest int) *Node {
	defer p.restore(p.depth)
	left := p.unary()
	for level := p.precedence(); level >= lowest; level = p.precedence() {
		p.deeper()
		operator := p.next()
		if operator.text == "?" {
			left = p.postfix(p.selector(left))
			continue
		}
		right := p.binary(level + 1)
		if strings.Contains("+-*/%", operator.text) || strings.Trim(operator.text, "<>") == "" {
			p.refuseWord(left, operator.text)
		}
		left = &Node{Kind: Binary, Line: operator.line, Name: operator.text, Args: []*Node{left, right}}
	}
	return left
}

// refuseWord catches "ls -l", "cat /etc/hosts" and "date > log", which would parse.
func (p *parser) refuseWord(operand *Node, operator string) {
	if operand.Kind == Word {
		p.failAt(operand.Line, "'%s' cannot be applied to the word '%s'", operator, operand.Name)
	}
}

func (p *parser) unary() *Node {
	if !p.is("!") && !p.is("-") && !p.is("*") {
		return p.postfix(p.primary())
	}
	defer p.restore(p.depth)
	p.deeper()
	operator := p.next()
	operand := p.unary()
	if operator.text == "-" {
		p.refuseWord(operand, "-")
		switch number := operand.Value.(type) {
		case value.Integer:
			return &Node{Line: operand.Line, Value: -number}
		case value.Float:
			return &Node{Line: operand.Line, Value: -number}
		}
	}
	return &Node{Kind: Unary, Line: operator.line, Name: operator.text, Args: []*Node{operand}}
}
