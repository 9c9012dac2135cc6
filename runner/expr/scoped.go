package expr

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"pecdm/runner/expr/internal/builtin"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/value"
)

// scopedNames are Puppet's functions that need more than their arguments: the variables, other code, the time or chance.
func scopedNames() []string {
	return []string{"getvar", "defined", "call", "epp", "inline_epp", "time", "stdlib::time", "shuffle", "stdlib::shuffle"}
}

func (e *evaluator) callScoped(call *Call) (value.Value, error) {
	if unknown, ok := call.Arg(0).(value.Unknown); ok {
		return nil, unknown
	}
	switch strings.TrimPrefix(call.Name, "stdlib::") {
	case "getvar":
		return e.getvar(call)
	case "defined":
		return e.defined(call)
	case "call":
		name, isName := call.Arg(0).(value.String)
		if !isName {
			return nil, errors.New("call needs the name of a function as argument 1")
		}
		return e.call(call.node, string(name), call.Args[1:], call.scope)
	case "time":
		now, err := e.now(call)
		if err != nil {
			return nil, err
		}
		integer, _ := types.Named("Integer") // it is a core type
		return e.callBuiltin(call.node, "new", value.Array{integer, now}, call.scope)
	case "shuffle":
		return e.shuffle(call)
	}
	return e.render(call)
}

// getvar is get, with a path that starts at a variable's name.
func (e *evaluator) getvar(call *Call) (value.Value, error) {
	if err := call.Expect("String[1]", "Any"); err != nil {
		return nil, err
	}
	name, path, _ := strings.Cut(strings.TrimPrefix(value.Text(call.Args[0]), "::"), ".")
	v, _ := call.Variable(name)
	return e.callBuiltin(call.node, "get", value.Array{v, value.String(path), call.Arg(1)}, call.scope)
}

// defined reports whether any of the names is that of a variable, as in '$x', or of a type.
func (e *evaluator) defined(call *Call) (value.Value, error) {
	for _, arg := range call.Args {
		switch arg := arg.(type) {
		case *types.Type:
			return value.Boolean(true), nil
		case value.String:
			name, isVariable := strings.CutPrefix(string(arg), "$")
			_, found := call.Variable(strings.TrimPrefix(name, "::"))
			if isVariable && found {
				return value.Boolean(true), nil
			}
		default:
			return nil, fmt.Errorf("defined expects a name such as '$x', got %s", value.TypeName(arg))
		}
	}
	return value.Boolean(false), nil
}

var errNoHost = errors.New("the time and chance are known only once a plan runs")

func (e *evaluator) now(call *Call) (value.Value, error) {
	if e.env.Host == nil {
		return nil, errNoHost
	}
	now, err := e.env.Host.Clock(e.ctx, call)
	return builtin.TimestampAt(now), err
}

func (e *evaluator) shuffle(call *Call) (value.Value, error) {
	if err := call.Expect("Variant[Array, String]"); err != nil {
		return nil, err
	}
	if e.env.Host == nil {
		return nil, errNoHost
	}
	seed, err := e.env.Host.Random(e.ctx, call)
	if err != nil {
		return nil, err
	}
	items, isList := call.Args[0].(value.Array)
	if !isList {
		items = value.Strings(strings.Split(value.Text(call.Args[0]), ""))
	}
	items = slices.Clone(items)
	rand.New(rand.NewPCG(uint64(seed), 0)).Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	if isList {
		return items, nil
	}
	return e.callBuiltin(call.node, "join", value.Array{items}, call.scope)
}
