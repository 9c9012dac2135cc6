package expr

import (
	"errors"
	"fmt"
	"strings"

	"gopkg.in/yaml.v3"

	"pecdm/runner/document"
	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/internal/bounds"
	"pecdm/runner/value"
)

// What to do when a scalar of each style was meant for a shell.
const (
	quotedAdvice = "in double quotes, $ starts a plan variable; if it is meant for the shell, use single quotes"
	plainAdvice  = "an unquoted value that starts with $ is Puppet code; put it in single quotes if it is meant for the shell, " +
		`or write "${name} text" to join a variable and text`
	blockAdvice = "a | block is Puppet code, not a shell script; for a shell script, use single quotes or a > block " +
		"(both join lines, so end each command with ;), a script step, or a Puppet string or heredoc inside the | block"
)

// FromYAML reads a value of a plan, in which each scalar's quoting decides
// whether it is text or code. Its error joins every document.Problem found.
func FromYAML(file string, n *yaml.Node) (*Expr, error) {
	if n == nil {
		return Literal(nil), nil
	}
	reader := yamlReader{file: file}
	root := reader.node(n)
	if reader.size > bounds.Code {
		reader.refuse(n.Line, "%s", bounds.TooMuchCode())
	}
	if err := errors.Join(reader.problems...); err != nil {
		return nil, err
	}
	return &Expr{root: root, file: file}, nil
}

type yamlReader struct {
	file     string
	problems []error
	// size counts the parts so far. Reading ends once there are too many.
	size int
}

func (r *yamlReader) refuse(line int, format string, args ...any) *syntax.Node {
	r.problems = append(r.problems, document.Problem{File: r.file, Line: line, Msg: fmt.Sprintf(format, args...)})
	return &syntax.Node{}
}

func (r *yamlReader) node(n *yaml.Node) *syntax.Node {
	collection := &syntax.Node{Kind: syntax.Array, Line: n.Line}
	switch n.Kind {
	case yaml.AliasNode:
		return r.refuse(n.Line, "YAML aliases (*%s) are not allowed in a plan; name the value in an eval step instead", n.Value)
	case yaml.ScalarNode:
		return r.scalar(n)
	case yaml.MappingNode:
		collection.Kind = syntax.Mapping
	}
	for i, child := range n.Content {
		if len(r.problems) >= bounds.Problems || r.size > bounds.Code {
			break
		}
		r.size++
		if n.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.ScalarNode {
			collection.Args = append(collection.Args, &syntax.Node{Line: child.Line, Value: document.Scalar(child)})
		} else {
			collection.Args = append(collection.Args, r.node(child))
		}
	}
	return collection
}

func (r *yamlReader) scalar(n *yaml.Node) *syntax.Node {
	literal := document.Scalar(n)
	switch _, isText := literal.(value.String); {
	case !isText:
	case n.Style&yaml.DoubleQuotedStyle != 0:
		return r.code(n, syntax.ParseString, quotedAdvice)
	case n.Style&yaml.LiteralStyle != 0 && strings.HasPrefix(n.Value, "#!"):
		return r.refuse(n.Line+1, "%s", blockAdvice)
	case n.Style&yaml.LiteralStyle != 0:
		return r.code(n, syntax.Parse, blockAdvice)
	case n.Style == 0 && strings.HasPrefix(n.Value, "$"):
		return r.code(n, syntax.Parse, plainAdvice)
	}
	return &syntax.Node{Line: n.Line, Value: literal}
}

func (r *yamlReader) code(n *yaml.Node, parse func(string) (*syntax.Node, *syntax.Error), advice string) *syntax.Node {
	// Only a literal block keeps its lines; it starts below its '|'.
	inFile := func(line int) int {
		if n.Style&yaml.LiteralStyle == 0 {
			return n.Line
		}
		return n.Line + line
	}
	root, mistake := parse(n.Value)
	if mistake != nil && mistake.Msg == bounds.TooMuchCode() {
		return r.refuse(n.Line, "%s", mistake.Msg)
	}
	if mistake != nil {
		return r.refuse(inFile(mistake.Line), "%s (%s)", mistake.Msg, advice)
	}
	root.Walk(func(part *syntax.Node) {
		part.Line = inFile(part.Line)
		r.size++
	})
	return &syntax.Node{Kind: syntax.Scalar, Line: n.Line, Name: advice, Args: []*syntax.Node{root}}
}
