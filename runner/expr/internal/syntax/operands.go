package syntax

import (
	"strings"

	"pecdm/runner/value"
)

func (p *parser) postfix(n *Node) *Node {
	defer p.restore(p.depth)
	for {
		switch line := p.tok.line; {
		case p.is("[") && !p.tok.spaced:
			p.next()
			n = &Node{Kind: Index, Line: line, Args: append([]*Node{n}, p.list("]")...)}
			if len(n.Args) == 1 {
				return p.failAt(line, "expected an index inside [ ]")
			}
		case p.accept("."):
			if p.tok.kind != wordToken {
				return p.unexpected("a function's name after '.'")
			}
			n = p.call(&Node{Kind: Method, Line: line, Name: p.next().text, Args: []*Node{n}})
		case p.opensArguments() && (n.Kind == TypeName || (n.Kind == Index && n.Args[0].Kind == TypeName)):
			n = p.call(&Node{Kind: Call, Line: line, Name: "new", Args: []*Node{n}})
		default:
			return n
		}
		p.deeper()
	}
}

func (p *parser) opensArguments() bool { return p.is("(") && !p.tok.startsLine }

// call adds the arguments and lambda that follow a function's name.
func (p *parser) call(n *Node) *Node {
	if p.opensArguments() {
		p.next()
		n.Args = append(n.Args, p.list(")")...)
	}
	if p.accept("|") {
		n.Lambda = p.lambda()
	}
	return n
}

// separated reads items up to closer, with commas between and perhaps after.
func (p *parser) separated(closer string, item func()) {
	for !p.is(closer) && p.tok.kind != endToken {
		item()
		if !p.accept(",") && !p.is(closer) {
			p.unexpected("',' or '" + closer + "'")
		}
	}
	p.expect(closer)
}

// list reads expressions. A run of "key => value" among them is one Hash.
func (p *parser) list(closer string) []*Node {
	var items []*Node
	var hash *Node
	p.separated(closer, func() {
		item := p.expression()
		if !p.accept("=>") {
			items, hash = append(items, item), nil
			return
		}
		if hash == nil {
			hash = &Node{Kind: Hash, Line: item.Line}
			items = append(items, hash)
		}
		hash.Args = append(hash.Args, item, p.expression())
	})
	return items
}

func (p *parser) block() *Node {
	p.expect("{")
	body := p.statements()
	p.expect("}")
	return body
}

func (p *parser) primary() *Node {
	switch line := p.tok.line; {
	case p.tok.kind == operandToken:
		return p.next().node
	case p.tok.kind == typeToken:
		return &Node{Kind: TypeName, Line: line, Name: strings.TrimPrefix(p.next().text, "::")}
	case p.accept("if"):
		return p.conditional(false)
	case p.accept("unless"):
		return p.conditional(true)
	case p.accept("case"):
		return p.cases()
	case p.tok.kind == wordToken && !isKeyword(p.tok.text):
		return p.word()
	case p.accept("["):
		return &Node{Kind: Array, Line: line, Args: p.list("]")}
	case p.accept("{"):
		hash := &Node{Kind: Hash, Line: line}
		p.separated("}", func() {
			key := p.expression()
			p.expect("=>")
			hash.Args = append(hash.Args, key, p.expression())
		})
		return hash
	case p.accept("("):
		inner := p.expression()
		p.expect(")")
		return inner
	}
	return p.unexpected("a value")
}

func (p *parser) word() *Node {
	tok := p.next()
	switch tok.text {
	case "undef":
		return &Node{Line: tok.line}
	case "true", "false":
		return &Node{Line: tok.line, Value: value.Boolean(tok.text == "true")}
	case "default":
		return &Node{Line: tok.line, Value: Default{}}
	}
	name := strings.TrimPrefix(tok.text, "::")
	if !p.opensArguments() {
		return &Node{Kind: Word, Line: tok.line, Name: name, Value: value.String(tok.text)}
	}
	call := p.call(&Node{Kind: Call, Line: tok.line, Name: name})
	if name == "apply" && p.is("{") {
		call.Manifest = p.manifest()
	}
	return call
}

func (p *parser) conditional(negated bool) *Node {
	defer p.restore(p.depth)
	p.deeper()
	test := p.expression()
	if negated {
		test = &Node{Kind: Unary, Line: test.Line, Name: "!", Args: []*Node{test}}
	}
	then, otherwise := p.block(), &Node{Line: test.Line}
	if p.accept("elsif") {
		otherwise = p.conditional(false)
	} else if p.accept("else") {
		otherwise = p.block()
	}
	return &Node{Kind: If, Line: test.Line, Args: []*Node{test, then, otherwise}}
}

func (p *parser) cases() *Node {
	test := p.expression()
	n := &Node{Kind: Case, Line: test.Line, Args: []*Node{test}}
	p.expect("{")
	for !p.is("}") && p.tok.kind != endToken {
		options := &Node{Kind: Array, Line: p.tok.line}
		options.Args = p.list(":")
		n.Args = append(n.Args, options, p.block())
	}
	p.expect("}")
	return n
}

func (p *parser) selector(test *Node) *Node {
	n := &Node{Kind: Selector, Line: test.Line, Args: []*Node{test}}
	if !p.accept("{") {
		return p.unexpected("'{' after '?', as in $x ? { true => 'a', default => 'b' }")
	}
	p.separated("}", func() {
		option := p.expression()
		p.expect("=>")
		n.Args = append(n.Args, &Node{Kind: Array, Line: option.Line, Args: []*Node{option}}, p.expression())
	})
	return n
}
