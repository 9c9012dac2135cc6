// Package expr parses, checks and evaluates the Puppet language: the values of a
// YAML plan, whole plans, functions, templates and types. It knows nothing of
// targets or files. All that reaches outside the code comes from its Env.
package expr

import (
	"context"
	"errors"

	"pecdm/runner/expr/internal/builtin"
	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/value"
)

// Function is a function that the host supplies. Its arguments may hold
// Unknowns.
type Function func(ctx context.Context, args []value.Value) (value.Value, error)

// Functions are the host's functions by name. They hide built-in ones.
type Functions map[string]Function

// Env is what code can refer to. Any field may be nil.
type Env struct {
	Lookup    func(name string) (value.Value, bool)
	Functions Functions
	Modules   *Modules
	Host      Host
}

// Expr is a parsed expression. It never changes, so it may be shared. A nil
// *Expr is undef.
type Expr struct {
	root *syntax.Node
	// file is empty unless the expression came from YAML.
	file string
}

// Parse reads Puppet code.
func Parse(code string) (*Expr, error) {
	root, mistake := syntax.Parse(code)
	if mistake != nil {
		return nil, mistake
	}
	return &Expr{root: root}, nil
}

// Literal returns an expression whose value is v.
func Literal(v value.Value) *Expr { return &Expr{root: &syntax.Node{Value: v}} }

// Eval works out the value. Errors from YAML name their file and line, and
// unwrap to their cause: a value.Unknown if the answer depends on one.
func (e *Expr) Eval(ctx context.Context, env Env) (value.Value, error) {
	if e == nil {
		return nil, nil
	}
	run := evaluator{Meter: builtin.NewMeter(ctx), ctx: ctx, env: env, frame: &frame{file: e.file}}
	v, err := run.eval(e.root, &scope{})
	if early, ok := errors.AsType[builtin.Return](err); ok {
		v, err = early.Value, nil
	}
	if err == nil && !e.passesThrough() {
		err = run.Bounded(v)
	}
	if err != nil {
		return nil, confined(run.locate(err, e.root))
	}
	return v, nil
}

// passesThrough reports whether e only hands on a value made elsewhere.
func (e *Expr) passesThrough() bool {
	n := e.root
	if n.Kind == syntax.Scalar {
		n = n.Args[0]
	}
	return n.Kind == syntax.Variable || n.Kind == syntax.Literal
}

// Constant returns the value, if it needs no variable or function.
func (e *Expr) Constant() (value.Value, bool) {
	if used := e.references(); len(used.variables)+len(used.calls) > 0 {
		return nil, false
	}
	v, err := e.Eval(context.Background(), Env{})
	return v, err == nil
}

// Size counts the values and operations that e is made of.
func (e *Expr) Size() int {
	size := 0
	if e != nil {
		e.root.Walk(func(*syntax.Node) { size++ })
	}
	return size
}

// Members returns the values by key, if e was written as a YAML map.
func (e *Expr) Members() (map[string]*Expr, bool) {
	if e == nil || e.root.Kind != syntax.Mapping {
		return nil, false
	}
	members := map[string]*Expr{}
	for i := 0; i < len(e.root.Args); i += 2 {
		members[value.Text(e.root.Args[i].Value)] = &Expr{root: e.root.Args[i+1], file: e.file}
	}
	return members, true
}
