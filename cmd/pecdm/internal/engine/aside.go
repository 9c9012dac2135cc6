package engine

import (
	"context"

	"pecdm/runner/expr"
	"pecdm/runner/value"
	"pecdm/tasks/inventory"
)

// asideKey is where a context has its private *inventory.Changes.
type asideKey struct{}

// Aside returns a context for going through a plan without running it. Under it, changes
// to targets go to a private copy of the present state, and the printing functions say nothing.
func (e *Engine) Aside(ctx context.Context) context.Context {
	return context.WithValue(ctx, asideKey{}, e.changesIn(ctx).Copy())
}

func (e *Engine) changesIn(ctx context.Context) *inventory.Changes {
	if private, isAside := ctx.Value(asideKey{}).(*inventory.Changes); isAside {
		return private
	}
	return &e.changes
}

func (e *Engine) silentAside(printing expr.Functions) expr.Functions {
	functions := expr.Functions{}
	for name, say := range printing {
		functions[name] = func(ctx context.Context, args []value.Value) (value.Value, error) {
			if ctx.Value(asideKey{}) != nil {
				return nil, nil
			}
			return say(ctx, args)
		}
	}
	return functions
}
