package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"pecdm/runner/expr"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
	"pecdm/tasks/inventory"
)

// targetFunction is a plan function that reads or changes the inventory.
type targetFunction struct {
	// usage says what it takes, and types has the type of each argument. The last may be optional.
	usage    string
	types    []string
	optional bool
	// storesUnknown lets an Unknown pass in the last argument, if it is of the type or that is Any.
	storesUnknown bool
	run           func(ctx context.Context, view inventory.View, args []value.Value) (value.Value, error)
}

// targetFunctions are Bolt's functions for targets and groups.
func (e *Engine) targetFunctions() expr.Functions {
	table := map[string]targetFunction{
		"get_targets": {usage: "one TargetSpec", types: []string{"Any"}, run: e.getTargets},
		"get_target":  {usage: "one TargetSpec", types: []string{"Any"}, run: e.getTarget},
		"set_var": {usage: "a Target, a name and a value", types: []string{"Target", "String", "Any"},
			storesUnknown: true, run: setVar},
		"add_facts": {usage: "a Target and a Hash of facts", types: []string{"Target", "Hash"},
			storesUnknown: true, run: addFacts},
		"set_feature": {usage: "a Target, a feature and perhaps true or false", types: []string{"Target", "String", "Boolean"},
			optional: true, run: setFeature},
		"set_config": {usage: "a Target, a key or a list of keys, and a value",
			types: []string{"Target", "Variant[String, Array[String]]", "Any"}, run: setConfig},
		"add_to_group":       {usage: "a TargetSpec and a group's name", types: []string{"Any", "String[1]"}, run: e.addToGroup},
		"remove_from_group":  {usage: "one target and a group's name", types: []string{"Any", "String[1]"}, run: e.removeFromGroup},
		"resolve_references": {usage: "one value", types: []string{"Any"}, run: e.resolveReferences},
		"Target.new":         {usage: "a URI or a Hash", types: []string{"Variant[String[1], Hash]"}, run: newTarget},
	}
	functions := expr.Functions{}
	for name, f := range table {
		functions[name] = e.checked(f)
	}
	return functions
}

// checked looks at a function's arguments before the inventory is read.
func (e *Engine) checked(f targetFunction) expr.Function {
	parsed := sync.OnceValues(f.parseTypes)
	return func(ctx context.Context, args []value.Value) (value.Value, error) {
		types, err := parsed()
		if err != nil {
			return nil, err
		}
		if len(args) != len(types) && (!f.optional || len(args) != len(types)-1) {
			return nil, errors.New("expects " + f.usage)
		}
		if unknown, found := f.unknownIn(args); found {
			return nil, unknown
		}
		for i, arg := range args {
			e.config.Secrets.Learn(arg)
			if types[i].Check(arg) != nil {
				// The value is not quoted, since it may be a password in the wrong place.
				return nil, fmt.Errorf("expects %s, but argument %d is of type %s", f.usage, i+1, value.TypeName(arg))
			}
		}
		loaded, err := e.Inventory()
		if err != nil {
			return nil, err
		}
		result, err := f.run(ctx, loaded.With(e.changesIn(ctx)), args)
		if err != nil {
			return nil, err
		}
		return result, nil
	}
}

func (f targetFunction) parseTypes() ([]*expr.Type, error) {
	var types []*expr.Type
	for _, text := range f.types {
		parsed, err := expr.ParseType(text, nil)
		if err != nil {
			return nil, err
		}
		types = append(types, parsed)
	}
	return types, nil
}

func (f targetFunction) unknownIn(args value.Array) (value.Unknown, bool) {
	last := len(args) - 1
	if f.storesUnknown && (f.types[last] == "Any" || f.types[last] == value.TypeName(args[last])) {
		args = args[:last]
	}
	return value.Find[value.Unknown](args)
}

func (e *Engine) getTargets(ctx context.Context, _ inventory.View, args []value.Value) (value.Value, error) {
	targets, err := e.Resolve(ctx, args[0])
	all := value.Array{}
	for _, target := range targets {
		all = append(all, target)
	}
	return all, err
}

func (e *Engine) resolveOne(ctx context.Context, spec value.Value) (*value.Target, error) {
	targets, err := e.Resolve(ctx, spec)
	if err != nil {
		return nil, err
	}
	if len(targets) != 1 {
		return nil, fmt.Errorf("'%s' is %d targets, not one", value.Text(spec), len(targets))
	}
	return targets[0], nil
}

// getTarget adds a target that it had to make to all. This machine is left out, since a step on all must not come to run here.
func (e *Engine) getTarget(ctx context.Context, view inventory.View, args []value.Value) (value.Value, error) {
	target, err := e.resolveOne(ctx, args[0])
	if err != nil {
		return nil, err
	}
	if args[0] != value.String(target.Name) || target.Name == "localhost" || view.Knows(target.Name) {
		return target, nil
	}
	err = view.AddToGroup(ctx, []*value.Target{target}, "all")
	return e.Current(ctx, target), err
}

func setVar(ctx context.Context, view inventory.View, args []value.Value) (value.Value, error) {
	return view.SetVar(ctx, args[0].(*value.Target), value.Text(args[1]), args[2])
}

func addFacts(ctx context.Context, view inventory.View, args []value.Value) (value.Value, error) {
	return view.AddFacts(ctx, args[0].(*value.Target), args[1].(*value.Hash))
}

func setFeature(ctx context.Context, view inventory.View, args []value.Value) (value.Value, error) {
	return view.SetFeature(ctx, args[0].(*value.Target), value.Text(args[1]), len(args) == 2 || value.Truthy(args[2]))
}

func setConfig(ctx context.Context, view inventory.View, args []value.Value) (value.Value, error) {
	keys, isList := args[1].(value.Array)
	if !isList && args[1] != value.String("") {
		keys = value.Array{args[1]}
	}
	var path []string
	for _, key := range keys {
		path = append(path, value.Text(key))
	}
	return view.SetConfig(ctx, args[0].(*value.Target), path, args[2])
}

func (e *Engine) addToGroup(ctx context.Context, view inventory.View, args []value.Value) (value.Value, error) {
	targets, err := e.Resolve(ctx, args[0])
	if err != nil {
		return nil, err
	}
	if err := view.AddToGroup(ctx, targets, value.Text(args[1])); err != nil {
		return nil, err
	}
	added := value.Array{}
	for _, target := range targets {
		added = append(added, e.Current(ctx, target))
	}
	return added, nil
}

func (e *Engine) removeFromGroup(ctx context.Context, view inventory.View, args []value.Value) (value.Value, error) {
	target, err := e.resolveOne(ctx, args[0])
	if err != nil {
		return nil, err
	}
	return nil, view.RemoveFromGroup(ctx, target, value.Text(args[1]))
}

func (e *Engine) resolveReferences(ctx context.Context, _ inventory.View, args []value.Value) (value.Value, error) {
	loaded, err := e.Inventory()
	if err != nil {
		return nil, err
	}
	return loaded.ResolveReferences(ctx, args[0])
}

func newTarget(ctx context.Context, view inventory.View, args []value.Value) (value.Value, error) {
	given, isHash := args[0].(*value.Hash)
	if !isHash {
		given = value.NewHash().Set("uri", args[0])
	}
	keys := []string{"uri", "name", "safe_name", "target_alias", "config", "vars", "facts", "features", "plugin_hooks", "resources",
		"id", "resource_id"}
	for _, key := range given.Keys() {
		if !slices.Contains(keys, key) {
			return nil, fmt.Errorf("a Target has no '%s'%s", key, suggest.Hint(key, keys))
		}
	}
	// Bolt, too, takes safe_name and resources, and makes no use of them.
	return view.NewTarget(ctx, given.Without("safe_name", "resources", "target_alias").Set("alias", given.Get("target_alias")))
}
