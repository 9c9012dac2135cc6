package pe

import (
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
)

// needsRequest reports whether it has neither its certificate nor a request of ours for one.
func (n *node) needsRequest() bool { return !n.certified() && !n.is("requested") }

// joins reports whether a node that starts as an agent has yet to become all that it should be.
func (t *topology) joins(n *node) bool {
	switch {
	case n.assumed():
		return false
	case !n.certified() || n.is("joining") || n.is("requested"):
		return true
	case n.role == agent:
		return !params.Same(n.found.Get("server"), t.serverOf(n))
	}
	return !n.is("serves")
}

// serverOf is where a node gets its catalogs. PE's own nodes ask the primary:
// a replica has to, and from inside a cloud a public pool cannot be reached.
func (t *topology) serverOf(n *node) value.Value {
	if n.role == agent && t.pool != nil {
		return t.pool
	}
	return value.String(t.primary.Name)
}

// newClientsOf lists the joining compilers that a node has to let in. A compiler
// uses its own side's database, and the other side's PuppetDB if that fails.
func (t *topology) newClientsOf(host *node) (ofDatabase, ofPuppetDB nodes) {
	if host.role == compiler || host.role == agent {
		return nil, nil
	}
	joining := t.in(compiler).where(t.joins)
	ofDatabase = joining.where(func(n *node) bool { return slices.Contains(t.databaseHost(n.letter), host) })
	ofPuppetDB = joining.where(func(n *node) bool { return slices.Contains(t.server(otherLetter(n.letter)), host) })
	return ofDatabase, ofPuppetDB
}
