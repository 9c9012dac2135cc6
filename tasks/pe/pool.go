package pe

import (
	"fmt"
	"slices"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
)

// misnamed reports names that are wanted, and that a certificate already in use cannot be given.
func (t *topology) misnamed(given []string) error {
	for _, n := range t.in(replica, compiler).where(func(n *node) bool { return n.certificate != nil && t.primary.certificate != nil }) {
		if err := refusedWildcard(n, lackingNames(t.primary.certificate, given)); err != nil {
			return err
		}
	}
	if n := t.unfitFor(t.pool); n != nil {
		return conflict("%s", t.poolProblem(n))
	}
	return nil
}

// unfitFor is a compiler that could not serve agents under the pool's name, or nil.
func (t *topology) unfitFor(pool value.Value) *node {
	name, known := pool.(value.String)
	i := slices.IndexFunc(t.nodes, func(n *node) bool {
		return known && string(name) != t.primary.Name && n.role == compiler && n.certificate != nil && !n.revoked && n.is("serves") &&
			len(lackingNames(n.certificate, []string{string(name)})) > 0
	})
	if i < 0 {
		return nil
	}
	return t.nodes[i]
}

func (t *topology) poolProblem(n *node) string {
	return fmt.Sprintf("agents would be sent to %s, which the certificate of the compiler %s does not name; "+
		"keep the pool as it was, or first add that name to 'dns_alt_names'", t.pool, n)
}

// refusedPool reports a compiler_pool_address that the compilers cannot serve.
// The command is the one that goes on with the remembered parameters.
func (s situation) refusedPool(remembered *value.Hash, command ...string) error {
	n := s.unfitFor(s.options.Get(params.PoolOption))
	if n == nil {
		return nil
	}
	choice := instead("to go on with the pool as it was", command...)
	switch {
	case s.unfitFor(optionsOf(remembered).Get(params.PoolOption)) == nil:
	// Options that are given replace the secret ones too, which no command can show.
	case remembered.Get(params.ExtraSecrets) != nil:
		choice = runner.Choice{Why: "once provision has been given " + params.Extra + " without " + params.PoolOption}
	default:
		rest := string(value.JSON(remembered.Hash(params.Extra).Without(params.PoolOption)))
		choice.First = []string{"provision", "--yes", params.Extra + "=" + rest}
	}
	return &runner.Stop{Kind: "pecdm/conflict", Msg: s.poolProblem(n), Choices: []runner.Choice{choice}}
}
