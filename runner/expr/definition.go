package expr

import (
	"context"
	"errors"
	"fmt"

	"pecdm/runner/document"
	"pecdm/runner/expr/internal/builtin"
	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/value"
)

const (
	// maxCalls bounds how deeply functions and templates call each other.
	maxCalls = 1000
	// maxNesting bounds the expressions that are under way at once, and so the stack.
	maxNesting = 20_000
)

// Definition is a plan, a function or a template in the Puppet language. It never changes, so it may be shared.
type Definition struct {
	Name string
	file string
	Line int
	// Doc is the comment above it, without the marks.
	Doc  string
	code *syntax.Lambda
}

// Parameter is one of a Definition's.
type Parameter struct {
	Name string
	Line int
	// Type and DefaultText are as they were written, or empty. Default is nil if there is none.
	Type, DefaultText string
	Default           *Expr
}

// ParsePlan reads a file that holds "plan NAME(...) { ... }". Its error is a document.Problem.
func ParsePlan(file, text string) (*Definition, error) {
	d, err := parseDefinition("plan", file, text)
	if err != nil {
		return nil, err
	}
	for _, param := range d.code.Params {
		if param.Rest {
			return nil, d.problem(param.Line, "a plan's parameters are given by name, so *$%s cannot gather the rest", param.Name)
		}
	}
	return d, nil
}

func parseDefinition(keyword, file, text string) (*Definition, error) {
	parsed, mistake := syntax.ParseDefinition(keyword, text)
	if mistake != nil {
		return nil, document.Problem{File: file, Line: mistake.Line, Msg: mistake.Msg}
	}
	return &Definition{Name: parsed.Name, file: file, Line: parsed.Line, Doc: parsed.Doc, code: &parsed.Lambda}, nil
}

func (d *Definition) problem(line int, format string, args ...any) document.Problem {
	return document.Problem{File: d.file, Line: line, Msg: fmt.Sprintf(format, args...)}
}

// Parameters lists them in order.
func (d *Definition) Parameters() []Parameter {
	var all []Parameter
	for _, param := range d.code.Params {
		parameter := Parameter{Name: param.Name, Line: param.Line, Type: param.TypeText, DefaultText: param.DefaultText}
		if param.Default != nil {
			parameter.Default = &Expr{root: param.Default, file: d.file}
		}
		all = append(all, parameter)
	}
	return all
}

// Run runs a plan, and works out the defaults of the arguments that are undef.
//
// What is made from an Unknown is itself Unknown. Only where the choice of what to
// do next depends on one does the run end, with an error that unwraps to it.
func (d *Definition) Run(ctx context.Context, env Env, arguments *value.Hash) (value.Value, error) {
	caller := evaluator{Meter: builtin.NewMeter(ctx), ctx: ctx, env: env}
	e, s := caller.enter(d), &scope{}
	if err := e.bindByName(d.code.Params, arguments, s); err != nil {
		return nil, e.locateAt(err, d.Line)
	}
	_, err := e.eval(d.code.Body, s)
	early, returned := errors.AsType[builtin.Return](err)
	if !returned {
		return nil, confined(err)
	}
	result, err := e.forHost(early.Value, nil)
	return result, e.locateAt(err, d.Line)
}

// enter returns the evaluator for a call of d, which sees none of the caller's variables.
func (e *evaluator) enter(d *Definition) *evaluator {
	inner := *e
	inner.frame = &frame{file: d.file, isCode: true}
	inner.env.Lookup, inner.output = nil, nil
	inner.calls++
	return &inner
}

func (e *evaluator) tooManyCalls() error {
	if e.calls < maxCalls {
		return nil
	}
	return fmt.Errorf("functions call each other deeper than the limit of %d; one that calls itself needs a case that ends it", maxCalls)
}

// callFunction calls one that is written in Puppet.
func (e *evaluator) callFunction(d *Definition, args value.Array) (value.Value, error) {
	if err := e.tooManyCalls(); err != nil {
		return nil, err
	}
	inner, s := e.enter(d), &scope{}
	err := inner.bind(d.code.Params, args, s)
	if errors.Is(err, errMiscounted) {
		return nil, fmt.Errorf("%s was given %d argument(s), but has %d parameter(s)", d.Name, len(args), len(d.code.Params))
	}
	if err != nil {
		return nil, prefixed(d.Name+": ", err)
	}
	v, err := inner.eval(d.code.Body, s)
	if early, ok := errors.AsType[builtin.Return](err); ok {
		v, err = early.Value, nil
	}
	if next, ok := errors.AsType[builtin.Next](err); ok {
		v, err = next.Value, nil
	}
	if unknown, ok := errors.AsType[value.Unknown](err); ok && !e.acts(d.code.Body) {
		return unknown, nil
	}
	if err != nil {
		return nil, err
	}
	return v, inner.locateAt(inner.checkValue(d.code.Returns, v, s, "the value of "+d.Name), d.Line)
}
