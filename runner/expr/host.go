package expr

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"pecdm/runner/expr/internal/builtin"
	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/value"
)

// Host does for running code all that reaches outside it, and that needs more
// than a Function is given: a lambda, the variables, or the place of the call.
type Host interface {
	// Provides reports whether Call knows the function. It hides all others of that name.
	Provides(name string) bool
	// Names lists those functions.
	Names() []string
	// Acts reports whether it would matter if a call of the function were left
	// out. It is asked about the host's own functions and those in Env.
	Acts(name string) bool
	// Call must pass on, as they are, the errors of a lambda that it does not catch.
	Call(ctx context.Context, call *Call) (value.Value, error)
	// Clock tells the time, and Random gives a seed.
	Clock(ctx context.Context, call *Call) (time.Time, error)
	Random(ctx context.Context, call *Call) (int64, error)
	// Conceal is told of each secret that the code makes, before that can be unwrapped.
	Conceal(secret value.Sensitive)
	// Current returns a target as it is now, since code may have changed it.
	Current(ctx context.Context, target *value.Target) *value.Target
}

// Call is one call of a host's function.
type Call struct {
	Name string
	// Args may hold Unknowns.
	Args value.Array
	File string
	Line int
	// Loops has, for each loop around the call from the outermost in, the values that its lambda was given.
	Loops []value.Array
	// Manifest is the text of an apply block, which starts on ManifestLine.
	Manifest     string
	ManifestLine int

	node      *syntax.Node
	evaluator *evaluator
	scope     *scope
}

// HasLambda reports whether the call was given one.
func (c *Call) HasLambda() bool { return c.node.Lambda != nil }

// Variable returns one that is visible at the call.
func (c *Call) Variable(name string) (value.Value, bool) { return c.evaluator.find(name, c.scope) }

// Expect checks the arguments against a type for each. One that is left out counts as undef.
func (c *Call) Expect(types ...string) error {
	if len(c.Args) > len(types) {
		return fmt.Errorf("%s takes at most %d argument(s), got %d", c.Name, len(types), len(c.Args))
	}
	for i, text := range types {
		t, err := c.evaluator.env.Modules.parseType(text)
		if err != nil {
			return err
		}
		err = t.Check(c.Arg(i))
		switch {
		case err != nil && i >= len(c.Args):
			return fmt.Errorf("%s needs %s as argument %d", c.Name, text, i+1)
		case err != nil:
			return fmt.Errorf("argument %d of %s %w", i+1, c.Name, err)
		}
	}
	return nil
}

// Arg is undef for an argument that is left out.
func (c *Call) Arg(i int) value.Value {
	if i < len(c.Args) {
		return c.Args[i]
	}
	return nil
}

// Run runs the lambda.
func (c *Call) Run(args ...value.Value) (value.Value, error) {
	return c.RunIn(c.evaluator.env.Host, args...)
}

// RunIn is Run, with another host for the calls that the lambda makes.
func (c *Call) RunIn(host Host, args ...value.Value) (value.Value, error) {
	inner := *c.evaluator
	inner.env.Host = host
	return inner.forHost(inner.runLambda(c.node, args, &scope{outer: c.scope}))
}

// Fork readies the lambda to run on another goroutine, with the variables as they
// are now. There, return() ends only the lambda.
func (c *Call) Fork(ctx context.Context, host Host) func(args ...value.Value) (value.Value, error) {
	inner, variables := *c.evaluator, c.scope.snapshot()
	inner.Meter, inner.ctx, inner.env.Host = builtin.NewMeter(ctx), ctx, host
	return func(args ...value.Value) (value.Value, error) {
		v, err := inner.runLambda(c.node, args, &scope{outer: variables})
		if early, ok := errors.AsType[builtin.Return](err); ok {
			v, err = early.Value, nil
		}
		return inner.forHost(v, confined(err))
	}
}

// forHost passes on a value only if the host can walk it safely.
func (e *evaluator) forHost(v value.Value, err error) (value.Value, error) {
	if err == nil {
		err = e.Bounded(v)
	}
	if err != nil {
		return nil, err
	}
	return v, nil
}

func (e *evaluator) hostCall(n *syntax.Node, name string, args value.Array, s *scope) *Call {
	call := &Call{Name: name, Args: args, File: e.frame.file, Line: n.Line, Loops: e.loops, node: n, evaluator: e, scope: s}
	if n.Manifest != nil {
		call.Manifest, call.ManifestLine = n.Manifest.Source, n.Manifest.Line
	}
	return call
}

func (e *evaluator) callHost(n *syntax.Node, name string, args value.Array, s *scope) (value.Value, error) {
	seen := slices.Concat(append(slices.Clip(e.loops), args)...)
	if n.Manifest != nil {
		for _, name := range s.names() {
			v, _ := s.find(name)
			seen = append(seen, v)
		}
	}
	if err := e.Bounded(seen...); err != nil {
		return nil, err
	}
	// The limit on work is for code that gets nowhere. The host limits its own calls.
	*e.Meter = *builtin.NewMeter(e.ctx)
	return e.env.Host.Call(e.ctx, e.hostCall(n, name, args, s))
}

func (env Env) provides(name string) bool { return env.Host != nil && env.Host.Provides(name) }

// current is v, unless that is a target that has changed.
func (e *evaluator) current(v value.Value) value.Value {
	target, isTarget := v.(*value.Target)
	if !isTarget || e.env.Host == nil {
		return v
	}
	return e.env.Host.Current(e.ctx, target)
}
