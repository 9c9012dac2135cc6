package engine

import (
	"context"
	"errors"

	"pecdm/runner"
	"pecdm/runner/expr"
	"pecdm/runner/value"
)

// ownFunctions are the plan functions that need the deployment or its life cycle.
func (e *Engine) ownFunctions(decide Decisions) expr.Functions {
	return expr.Functions{
		// A module tags its resources with this, which proves them ours.
		"pecdm::deployment_id": func(context.Context, []value.Value) (value.Value, error) {
			return value.String(e.config.Deployment.ID()), nil
		},
		"pecdm::phase": func(context.Context, []value.Value) (value.Value, error) {
			return value.String(e.config.Deployment.Phase()), nil
		},
		"pecdm::remembered": func(_ context.Context, args []value.Value) (value.Value, error) {
			if len(args) != 1 {
				return nil, errors.New("expects the name of one of provision's parameters")
			}
			return e.config.Deployment.Parameters().Get(value.Text(args[0])), nil
		},
		"pecdm::may_replace": func(context.Context, []value.Value) (value.Value, error) {
			return value.Strings(decide.MayOverwrite()), nil
		},
		"pecdm::is_new_password": func(_ context.Context, args []value.Value) (value.Value, error) {
			return value.Boolean(len(args) == 1 && decide.IsNewPassword(args[0])), nil
		},
		"pecdm::remember_password": func(context.Context, []value.Value) (value.Value, error) {
			return &runner.Chore{What: "remember the new password", Do: decide.RememberPassword}, nil
		},
		"pecdm::confirm": decide.confirm,
	}
}

func (d Decisions) confirm(ctx context.Context, args []value.Value) (value.Value, error) {
	if len(args) != 2 {
		return nil, errors.New("expects what is to be done, and a list of what it is done to")
	}
	listed, _ := args[1].(value.Array)
	var items []string
	for _, item := range listed {
		items = append(items, value.Text(item))
	}
	return nil, d.Confirm(ctx, value.Text(args[0]), items)
}
