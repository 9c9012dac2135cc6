package pe

import (
	"slices"

	"pecdm/runner/value"
)

// A database node that is new to a PE in use starts out empty. It gets PuppetDB's data before anything
// connects to it, or PuppetDB would go on as if no node had ever reported, and exported resources would vanish.

// needsData reports whether a database node has yet to be given those data. In a first install there are none.
func (s situation) needsData(n *node) bool {
	inUse := s.restoring || s.primary.found != nil && s.primary.installed() && !s.primary.is("awaits_database")
	return n.role == database && (n.is("unfilled") || inUse && !n.installed())
}

// vacantKey, in the journal, holds when a failover left one side without a server. It stays until that side has one again.
const vacantKey = "pe/vacant-since"

// isIdle reports whether a database node has no server to write to it, so that its data are growing old.
func (t *topology) isIdle(n *node) bool {
	writes := func(server *node) bool { return server.assumed() || server.is("serves") }
	return n.role == database && !slices.ContainsFunc(t.server(n.letter), writes)
}

// databaseOf is the database node that a server or a compiler uses, or nil.
func (t *topology) databaseOf(n *node) *node {
	if !t.has(database) || n.role == database || n.role == agent {
		return nil
	}
	hosts := t.databaseHost(n.letter)
	if len(hosts) == 0 {
		return nil
	}
	return hosts[0]
}

// withDatabase adds to a node's target how it stands with its database.
func (s situation) withDatabase(n *node, target *value.Target) *value.Target {
	host := s.databaseOf(n)
	target.Facts.Set("needs_data", value.Boolean(s.needsData(n))).
		Set("awaits_data", value.Boolean(host != nil && n.is("serves") && s.needsData(host))).
		Set("database_moved", value.Boolean(host != nil && slices.Contains(s.formerDatabases, n.found.Text("database_host"))))
	if s.isIdle(n) {
		target.Vars.Set("idle_since", value.String(s.vacantSince))
	}
	if host != nil {
		target.Vars.Set("database", value.String(host.Name))
	}
	return target
}
