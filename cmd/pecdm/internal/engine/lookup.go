package engine

import (
	"pecdm/cmd/pecdm/internal/hiera"
	"pecdm/runner/value"
)

func (e *Engine) hiera() hiera.Hiera {
	return hiera.Hiera{Project: e.Project, Secrets: e.config.Secrets}
}

// lookup is Puppet's lookup() in a plan. When there is neither a value nor a default, found is false and
// the error is a hiera.NotFound. Any other error has found true, so that no lambda is tried in its place.
func (e *Engine) lookup(args []value.Value, variable func(name string) (value.Value, bool)) (v value.Value, found bool, err error) {
	return e.hiera().Lookup(args, variable)
}
