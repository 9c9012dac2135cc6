package engine

import (
	"context"
	"errors"

	"pecdm/cmd/pecdm/internal/hiera"
	"pecdm/runner/expr"
	"pecdm/runner/value"
)

func (e *Engine) hiera() hiera.Hiera {
	return hiera.Hiera{Project: e.Project, Secrets: e.config.Secrets}
}

// lookup is Puppet's lookup() in a plan. Its lambda gives the value when there is neither one nor a default.
func (e *Engine) lookup(_ context.Context, call *expr.Call, _ string) (value.Value, error) {
	v, err := e.hiera().Lookup(call.Args, call.Variable)
	missing, isMissing := errors.AsType[hiera.NotFound](err)
	if !isMissing || !call.HasLambda() {
		return v, err
	}
	v, err = call.Run(missing.Name)
	if err != nil {
		return nil, err
	}
	return v, missing.Check(v)
}
