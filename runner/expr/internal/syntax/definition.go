package syntax

import "strings"

// Definition is a file that holds one plan or one function.
type Definition struct {
	Name string
	Line int
	// Doc is the comment above it, without the marks.
	Doc string
	Lambda
}

// ParseDefinition reads a file that holds "KEYWORD name(...) { ... }".
func ParseDefinition(keyword, code string) (*Definition, *Error) {
	p := parser{src: code, line: 1, program: true}
	p.next()
	d := &Definition{Line: p.tok.line, Doc: commentAbove(code[:p.tok.start])}
	if !p.accept(keyword) {
		p.unexpected("'" + keyword + " NAME(PARAMETERS) { ... }'")
	}
	if p.tok.kind != wordToken {
		p.unexpected("the " + keyword + "'s name")
	}
	d.Name = strings.TrimPrefix(p.next().text, "::")
	if p.accept("(") {
		d.Params = p.parameters(")")
	}
	p.body(&d.Lambda)
	if p.tok.kind != endToken {
		p.unexpected("the end of the file, which holds one " + keyword)
	}
	return d, p.err
}

// commentAbove returns the last run of comment lines in text.
func commentAbove(text string) string {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(text)) {
		comment, isComment := strings.CutPrefix(strings.TrimSpace(line), "#")
		if !isComment {
			lines = nil
			continue
		}
		lines = append(lines, strings.TrimPrefix(comment, " "))
	}
	return strings.Join(lines, "\n")
}

func (p *parser) lambda() *Lambda {
	defer p.restore(p.depth)
	p.deeper()
	lambda := &Lambda{Params: p.parameters("|")}
	p.body(lambda)
	return lambda
}

// body reads what follows the parameters.
func (p *parser) body(lambda *Lambda) {
	if p.accept(">>") {
		lambda.Returns = p.postfix(p.primary())
	}
	lambda.Body = p.block()
}

func (p *parser) parameters(closer string) []Param {
	var params []Param
	declared := map[string]bool{}
	p.separated(closer, func() {
		param := p.parameter()
		// People write |$_, $_| for values that they do not need.
		if declared[param.Name] && !strings.HasPrefix(param.Name, "_") {
			p.failAt(param.Line, "the parameter $%s is declared twice", param.Name)
		}
		declared[param.Name] = true
		params = append(params, param)
	})
	return params
}

func (p *parser) parameter() Param {
	param := Param{Line: p.tok.line}
	if p.tok.kind == typeToken {
		start := p.tok.start
		param.Type = p.postfix(p.primary())
		param.TypeText = p.textSince(start)
	}
	param.Rest = p.accept("*")
	name := p.tok.node
	if name == nil || name.Kind != Variable || IsMatchVariable(name.Name) {
		p.unexpected("a parameter such as $x")
		return param
	}
	param.Name = p.next().node.Name
	if p.accept("=") {
		start := p.tok.start
		param.Default = p.expression()
		param.DefaultText = p.textSince(start)
	}
	return param
}

// textSince is the code from an offset to the end of the last token that has been taken.
func (p *parser) textSince(start int) string {
	if p.err != nil {
		return ""
	}
	return p.src[start:p.taken]
}

// manifest passes over the block of an apply. That is for Puppet on the target to read, so only its end is looked for.
func (p *parser) manifest() *Manifest {
	manifest, start := &Manifest{Line: p.tok.line}, p.pos
	for open := 1; open > 0; {
		p.next()
		switch {
		case p.tok.kind == endToken:
			p.failAt(manifest.Line, "an apply block is never closed")
			return manifest
		case p.is("{"):
			open++
		case p.is("}"):
			open--
		}
	}
	manifest.Source = p.src[start:p.tok.start]
	// The text of a heredoc that starts on the block's last line comes after the block.
	if p.heredocEnd > p.pos {
		_, text, _ := strings.Cut(p.src[p.pos:p.heredocEnd], "\n")
		manifest.Source += "\n" + text + "\n"
	}
	p.next()
	return manifest
}
