package engine

import (
	"context"
	"errors"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/inventory"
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
	return loaded.With(e.changesIn(ctx)).Resolve(ctx, spec)
}

// Current returns a target as the plan has left it. It never reads the inventory.
func (e *Engine) Current(ctx context.Context, target *value.Target) *value.Target {
	return e.changesIn(ctx).Current(target)
}

// Identify tells a machine from another of its name, by its host key.
func (e *Engine) Identify(ctx context.Context, target *value.Target) (string, error) {
	return e.Remote.Identify(ctx, target)
}

func (e *Engine) listed(ctx context.Context, name string) bool {
	loaded, err := e.Inventory()
	return err == nil && mayList(ctx, loaded, name)
}

// mayList is also true if a plugin that could list the name fails, since no answer is not "absent".
func mayList(ctx context.Context, loaded *inventory.Inventory, name string) bool {
	return loaded.Discover(ctx, name) != nil || loaded.Lists(name)
}

// Reachable refuses the targets that no step can reach. A plan may look at
// those, so this is only for validation, which resolves nothing but steps' targets.
type Reachable struct{ runner.Machines }

// Resolve fails for targets of Bolt's other transports.
func (r Reachable) Resolve(ctx context.Context, spec value.Value) ([]*value.Target, error) {
	targets, err := r.Machines.Resolve(ctx, spec)
	return targets, errors.Join(err, remote.Supported(targets...))
}
