package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pecdm/runner/expr/internal/builtin"
	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

// origin is where a function comes from. An earlier one hides a later one.
type origin int

const (
	ofHost origin = iota
	ofEnv
	ofScope
	ofBuiltin
	ofModule
	// refused is for a function that Bolt could run, or that cannot be read.
	refused
	undefined
)

type callee struct {
	kind       origin
	definition *Definition
	// refusal says why it is refused.
	refusal error
}

func (env Env) resolve(name string) callee {
	switch {
	case env.provides(name):
		return callee{kind: ofHost}
	case env.Functions[name] != nil:
		return callee{kind: ofEnv}
	case builtin.Exists(name):
		return callee{kind: ofBuiltin}
	case slices.Contains(scopedNames(), name):
		return callee{kind: ofScope}
	}
	if reason, known := unsupported(name); known {
		return callee{kind: refused, refusal: fmt.Errorf("function '%s' is not supported; %s", name, reason)}
	}
	d, err := env.Modules.function(name)
	switch {
	case err != nil:
		return callee{kind: refused, refusal: err}
	case d == nil:
		return callee{kind: undefined}
	}
	return callee{kind: ofModule, definition: d}
}

// unsupported says what to do in place of a function that Bolt has.
func unsupported(name string) (reason string, known bool) {
	switch name {
	case "include", "contain", "require", "realize", "tag", "create_resources":
		return "it belongs in an apply block", true
	case "puppetdb_query", "puppetdb_fact", "puppetdb_command":
		return "pecdm does not talk to PuppetDB, so run 'puppet query' with run_command, or pass the answer as a parameter", true
	case "run_container":
		return "run docker or podman with run_command on localhost", true
	case "get_resources", "set_resources", "resource":
		return "targets keep no resources here, so run 'puppet resource' with run_command, and keep the answer with set_var", true
	}
	return builtin.Unsupported(name)
}

// access evaluates $x[...] or $x.f(...).
func (e *evaluator) access(n *syntax.Node, s *scope) (value.Value, error) {
	receiver, err := e.eval(n.Args[0], s)
	if err != nil {
		return nil, err
	}
	_, unknown := receiver.(value.Unknown)
	if unknown && !e.frame.isCode && !e.acts(n) {
		return receiver, nil
	}
	args, err := e.list(n.Args[1:], s)
	if err != nil {
		return nil, err
	}
	if n.Kind == syntax.Index {
		return e.Index(receiver, args)
	}
	if attribute, ok := builtin.Attribute(e.current(receiver), n.Name); ok {
		if len(args) > 0 || n.Lambda != nil {
			return nil, fmt.Errorf("%s of a %s takes no argument or lambda", n.Name, receiver.TypeName())
		}
		return attribute, nil
	}
	// A member may have the name of a function, which is then not what is meant.
	if unknown && n.Lambda == nil && isAttribute(n.Name) {
		return receiver, nil
	}
	if e.env.resolve(n.Name).kind == undefined {
		return nil, noSuchMethod(receiver, n.Name)
	}
	return e.call(n, n.Name, append(value.Array{receiver}, args...), s)
}

func isAttribute(name string) bool {
	for _, names := range builtin.AttributeNames() {
		if slices.Contains(names, name) {
			return true
		}
	}
	return false
}

func noSuchMethod(receiver value.Value, name string) error {
	kind, attributes := value.TypeName(receiver), builtin.AttributeNames()
	var owners []string
	for _, owner := range slices.Sorted(maps.Keys(attributes)) {
		if slices.Contains(attributes[owner], name) {
			owners = append(owners, owner)
		}
	}
	hint := suggest.Hint(name, append(attributes[kind], builtin.Names()...))
	switch {
	case kind == "Hash":
		hint = fmt.Sprintf("; a key is read with ['%s']", name)
	case kind == "ResultSet" && slices.Contains(owners, "Result"):
		hint = fmt.Sprintf("; take one Result from it, as in .first.%s", name)
	case len(owners) > 0:
		hint = "; it belongs to " + strings.Join(owners, " and ")
	}
	return fmt.Errorf("%s has no method '%s'%s", kind, name, hint)
}

// call calls the function of that name, with the lambda that n has.
func (e *evaluator) call(n *syntax.Node, name string, args value.Array, s *scope) (value.Value, error) {
	name, args, err := e.completed(n, name, args, s)
	if err != nil {
		return nil, err
	}
	// What these hand on need not be known.
	switch {
	case name == "return" && len(args) == 1:
		return nil, builtin.Return{Value: args[0]}
	case name == "next" && len(args) == 1:
		return nil, builtin.Next{Value: args[0]}
	}
	callee := e.env.resolve(name)
	if n.Lambda != nil && (callee.kind == ofEnv || callee.kind == ofModule) {
		return nil, errors.New(name + " takes no lambda")
	}
	switch callee.kind {
	case ofHost:
		return e.callHost(n, name, args, s)
	case ofEnv:
		if err := e.Bounded(args...); err != nil {
			return nil, err
		}
		return e.env.Functions[name](e.ctx, args)
	case ofScope:
		return e.callScoped(e.hostCall(n, name, args, s))
	case ofBuiltin:
		v, err := e.callBuiltin(n, name, args, s)
		if secret, ok := v.(value.Sensitive); ok && e.env.Host != nil {
			e.env.Host.Conceal(secret)
		}
		return v, err
	case ofModule:
		return e.callFunction(callee.definition, args)
	case refused:
		return nil, callee.refusal
	}
	return nil, errors.New(e.env.unknownFunction(&syntax.Node{Kind: syntax.Call, Name: name}))
}

// newTarget is the function in Env that makes a Target.
const newTarget = "Target.new"

// completed supplies what the host knows to the few built-in functions that need it.
func (e *evaluator) completed(n *syntax.Node, name string, args value.Array, s *scope) (string, value.Array, error) {
	if len(args) == 0 {
		return name, args, nil
	}
	made, _ := args[0].(*types.Type)
	_, startsWithText := args[0].(value.String)
	_, isUnknown := args[0].(value.Unknown)
	switch {
	case name == "new" && made != nil && made.Name() == "Target":
		return newTarget, args[1:], nil
	case name == "new" && made != nil && made.Name() == "Timestamp" && len(args) == 1:
		now, err := e.now(e.hostCall(n, name, args, s))
		return name, value.Array{made, now}, err
	case name == "strftime" && startsWithText:
		now, err := e.now(e.hostCall(n, name, args, s))
		return name, append(value.Array{now}, args...), err
	// YAML plans keep two answers that they have always had here, although Puppet's differ.
	case !e.frame.isCode && name == "type" && len(args) == 1 && !isUnknown:
		bare, err := e.env.Modules.parseType(value.TypeName(args[0]))
		return "unwrap", value.Array{bare}, err
	case !e.frame.isCode && slices.Contains([]string{"shell_escape", "shell_join"}, strings.TrimPrefix(name, "stdlib::")):
		return "shellquote", args, nil
	case name == "vars", name == "facts":
		return name, append(value.Array{e.current(args[0])}, args[1:]...), nil
	}
	return name, args, nil
}

func (e *evaluator) callBuiltin(n *syntax.Node, name string, args value.Array, s *scope) (value.Value, error) {
	call := builtin.Call{Meter: e.Meter, Name: name, Args: args}
	if n.Lambda == nil {
		return call.Run()
	}
	isLoop := !slices.Contains([]string{"with", "then", "lest", "unwrap", "assert_type", "get", "new", "convert_to"}, name)
	params := len(n.Lambda.Params)
	// As in Puppet, a lambda that takes any number of values is given the index or key as well.
	if params == 1 && n.Lambda.Params[0].Rest {
		params = 2
	}
	call.Lambda = &builtin.Lambda{Params: params, Run: func(args ...value.Value) (value.Value, error) {
		if isLoop {
			defer e.inLoop(name, args)()
		}
		return e.runLambda(n, args, &scope{outer: s})
	}}
	return call.Run()
}

// inLoop notes what a turn of a loop is about, until the returned function is called.
func (e *evaluator) inLoop(name string, args value.Array) (leave func()) {
	if name == "reduce" {
		args = args[1:]
	}
	outer := e.loops
	e.loops = append(slices.Clip(outer), args)
	return func() { e.loops = outer }
}
