package engine

import (
	"context"
	"errors"
	"fmt"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/remote"
)

// Resolve finds targets in the inventory, which is read only now, and among the deployment's nodes.
func (e *Engine) Resolve(ctx context.Context, spec value.Value) ([]*value.Target, error) {
	loaded, err := e.Inventory()
	if err != nil {
		return nil, err
	}
	spec, err = e.withNodes(ctx, loaded, spec)
	if err != nil {
		return nil, err
	}
	return loaded.Resolve(ctx, spec)
}

// Identify tells a machine from another of its name, by its host key.
func (e *Engine) Identify(ctx context.Context, target *value.Target) (string, error) {
	return e.Remote.Identify(ctx, target)
}

func (e *Engine) listed(name string) bool {
	loaded, err := e.Inventory()
	return err == nil && loaded.Lists(name)
}

// Reachable refuses the targets that no step can reach. A plan may look at
// those, so this is only for validation, which resolves nothing but steps' targets.
type Reachable struct{ runner.Machines }

// Resolve fails for targets of Bolt's other transports.
func (r Reachable) Resolve(ctx context.Context, spec value.Value) ([]*value.Target, error) {
	targets, err := r.Machines.Resolve(ctx, spec)
	return targets, errors.Join(err, remote.Supported(targets...))
}

func (e *Engine) getTargets(ctx context.Context, args []value.Value) (value.Array, error) {
	if len(args) != 1 {
		return nil, errors.New("expects one TargetSpec")
	}
	if unknown, ok := value.Find[value.Unknown](args[0]); ok {
		return nil, unknown
	}
	targets, err := e.Resolve(ctx, args[0])
	all := value.Array{}
	for _, target := range targets {
		all = append(all, target)
	}
	return all, err
}

func (e *Engine) getTarget(ctx context.Context, args []value.Value) (value.Value, error) {
	all, err := e.getTargets(ctx, args)
	if err != nil {
		return nil, err
	}
	if len(all) != 1 {
		return nil, fmt.Errorf("'%s' is %d targets, not one", value.Text(args[0]), len(all))
	}
	return all[0], nil
}
