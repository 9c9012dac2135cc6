package expr

import (
	"context"
	"fmt"
	"strings"

	"pecdm/runner/expr/internal/builtin"
	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/value"
)

// evaluator is the state of one goroutine in one frame.
type evaluator struct {
	*builtin.Meter
	ctx   context.Context
	env   Env
	frame *frame
	// calls and nesting count the Definitions and the expressions that are under way.
	calls, nesting int
	// loops are a Call's Loops.
	loops []value.Array
	// output is nil outside a template.
	output *output
}

func (e *evaluator) eval(n *syntax.Node, s *scope) (value.Value, error) {
	if err := e.Step(); err != nil {
		return nil, e.locate(err, n)
	}
	if e.nesting >= maxNesting {
		return nil, e.locate(fmt.Errorf("expressions and their functions are nested deeper than the limit of %d", maxNesting), n)
	}
	e.nesting++
	v, err := e.evalKind(n, s)
	e.nesting--
	if err == nil {
		return v, nil
	}
	if unknown, passed := e.passOver(err, n); passed {
		return unknown, nil
	}
	return nil, e.locate(err, n)
}

func (e *evaluator) evalKind(n *syntax.Node, s *scope) (value.Value, error) {
	switch n.Kind {
	case syntax.Variable:
		return e.variable(n.Name, s)
	case syntax.TypeName:
		return e.env.Modules.parseType(n.Name)
	case syntax.Template:
		return e.template(n, s)
	case syntax.Array:
		return e.list(n.Args, s)
	case syntax.Hash, syntax.Mapping:
		return e.hash(n, s)
	case syntax.Unary:
		return e.unary(n, s)
	case syntax.Binary:
		return e.binary(n, s)
	case syntax.Assign:
		v, err := e.eval(n.Args[1], s)
		if err != nil {
			return nil, err
		}
		return v, s.assign(n.Args[0], v)
	case syntax.Index, syntax.Method:
		return e.access(n, s)
	case syntax.Call:
		args, err := e.list(n.Args, s)
		if err != nil {
			return nil, err
		}
		return e.call(n, n.Name, args, s)
	case syntax.If:
		return e.conditional(n, s)
	case syntax.Case, syntax.Selector:
		return e.choose(n, s)
	case syntax.Block:
		return e.block(n, s)
	case syntax.Scalar:
		return e.eval(n.Args[0], &scope{})
	case syntax.Render:
		return nil, e.print(n, s)
	}
	return n.Value, nil
}

func (e *evaluator) variable(name string, s *scope) (value.Value, error) {
	if syntax.IsMatchVariable(name) {
		return s.group(name), nil
	}
	v, found := e.find(name, s)
	if !found {
		return nil, fmt.Errorf("unknown variable $%s", name)
	}
	return v, nil
}

func (e *evaluator) find(name string, s *scope) (value.Value, bool) {
	v, found := s.find(name)
	if !found && e.env.Lookup != nil {
		return e.env.Lookup(name)
	}
	return v, found
}

func (e *evaluator) block(n *syntax.Node, s *scope) (last value.Value, err error) {
	for _, statement := range n.Args {
		if last, err = e.eval(statement, s); err != nil {
			return nil, err
		}
	}
	return last, nil
}

func (e *evaluator) template(n *syntax.Node, s *scope) (value.Value, error) {
	parts, size := make([]string, len(n.Args)), 0
	for i, arg := range n.Args {
		v, err := e.eval(arg, s)
		if err != nil {
			return nil, err
		}
		if parts[i], err = e.interpolated(v); err != nil {
			return nil, err
		}
		size += len(parts[i])
	}
	if err := e.AllowText(size); err != nil {
		return nil, err
	}
	return value.String(strings.Join(parts, "")), nil
}

// interpolated is v inside a string. In YAML an Error has always been its message alone.
func (e *evaluator) interpolated(v value.Value) (string, error) {
	text, err := e.Text(v)
	failure, isError := v.(*value.Error)
	if err != nil || !isError || !e.frame.isCode {
		return text, err
	}
	fields := value.NewHash().Set("msg", value.String(failure.Msg))
	for _, field := range [][2]string{{"kind", failure.Kind}, {"issue_code", failure.IssueCode}} {
		if field[1] != "" {
			fields.Set(field[0], value.String(field[1]))
		}
	}
	if failure.Details != nil {
		fields.Set("details", failure.Details)
	}
	return "Error(" + types.Source(fields) + ")", nil
}

// list evaluates items, and spreads those marked with a star.
func (e *evaluator) list(nodes []*syntax.Node, s *scope) (value.Array, error) {
	items := make(value.Array, 0, len(nodes))
	for _, n := range nodes {
		v, err := e.eval(n, s)
		if err != nil {
			return nil, err
		}
		if spread, ok := v.(value.Array); ok && n.Kind == syntax.Unary && n.Name == "*" {
			if err := e.AllowItems(len(items) + len(spread)); err != nil {
				return nil, err
			}
			items = append(items, spread...)
		} else {
			items = append(items, v)
		}
	}
	return items, nil
}

func (e *evaluator) hash(n *syntax.Node, s *scope) (_ value.Value, err error) {
	parts := make(value.Array, len(n.Args))
	for i, arg := range n.Args {
		if parts[i], err = e.eval(arg, s); err != nil {
			return nil, err
		}
	}
	return e.Hash(parts)
}

func (e *evaluator) test(n *syntax.Node, s *scope) (bool, error) {
	v, err := e.eval(n, s)
	if err != nil {
		return false, err
	}
	return builtin.Truth(v)
}

func (e *evaluator) unary(n *syntax.Node, s *scope) (value.Value, error) {
	if n.Name == "!" {
		holds, err := e.test(n.Args[0], s)
		return value.Boolean(!holds), err
	}
	v, err := e.eval(n.Args[0], s)
	switch {
	case err != nil:
		return nil, err
	case n.Name == "*":
		return e.Unfold(v)
	}
	return builtin.Negate(v)
}

func (e *evaluator) binary(n *syntax.Node, s *scope) (value.Value, error) {
	if n.Name == "and" || n.Name == "or" {
		holds, err := e.test(n.Args[0], s)
		if err == nil && holds == (n.Name == "and") {
			holds, err = e.test(n.Args[1], s)
		}
		return value.Boolean(holds), err
	}
	left, err := e.eval(n.Args[0], s)
	if err != nil {
		return nil, err
	}
	right, err := e.eval(n.Args[1], s)
	if err != nil {
		return nil, err
	}
	switch n.Name {
	case "=~", "!~":
		match, err := e.Matches(left, right)
		return value.Boolean(s.remember(match) == (n.Name == "=~")), err
	case "in":
		match, err := e.In(left, right)
		return value.Boolean(s.remember(match)), err
	}
	return e.Binary(n.Name, left, right)
}

func (e *evaluator) conditional(n *syntax.Node, s *scope) (value.Value, error) {
	defer s.restore(s.groups)
	holds, err := e.test(n.Args[0], s)
	switch {
	case err != nil:
		return nil, err
	case holds:
		return e.eval(n.Args[1], s)
	}
	return e.eval(n.Args[2], s)
}

// choose evaluates a case or a selector. Wherever default stands, it is
// tried last.
func (e *evaluator) choose(n *syntax.Node, s *scope) (value.Value, error) {
	defer s.restore(s.groups)
	subject, err := e.eval(n.Args[0], s)
	if err != nil {
		return nil, err
	}
	var fallback *syntax.Node
	for i := 1; i < len(n.Args); i += 2 {
		options, err := e.list(n.Args[i].Args, s)
		if err != nil {
			return nil, err
		}
		for _, option := range options {
			if option == (syntax.Default{}) {
				fallback = n.Args[i+1]
			} else if match, err := e.Selects(subject, option); err != nil {
				return nil, err
			} else if s.remember(match) {
				return e.eval(n.Args[i+1], s)
			}
		}
	}
	switch {
	case fallback != nil:
		return e.eval(fallback, s)
	case n.Kind == syntax.Case:
		return nil, nil
	}
	text, err := e.Text(subject)
	if err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("no option of the selector matches '%.60s'; add a default", text)
}
