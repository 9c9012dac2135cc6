package pe

import (
	"cmp"
	"slices"
	"strings"

	"pecdm/runner/value"
)

const profile = "puppet_enterprise::profile::"

// group is what pecdm needs to be true of a node group. All else in it is the user's.
type group struct {
	name, parent string
	// clauses are alternatives of the group's rule that must be there.
	clauses []value.Value
	// exclusive groups have no other clauses, apart from pins.
	exclusive bool
	// leading clauses must come first, where PEADM looks for them.
	leading bool
	// In these, a parameter that is undef must not be there.
	classes, data, variables *value.Hash
}

func clause(operator string, operands ...value.Value) value.Value {
	return append(value.Array{value.String(operator)}, operands...)
}

func extension(name, is string) value.Value {
	return clause("=", value.Strings([]string{"trusted", "extensions", name}), value.String(is))
}

func pin(certname string) value.Value {
	return clause("=", value.String("name"), value.String(certname))
}

// class is one class with one parameter.
func class(name, parameter string, v value.Value) *value.Hash {
	return value.NewHash().Set(name, value.NewHash().Set(parameter, v))
}

// side is an availability group. Its hosts are empty where it has none.
type side struct {
	letter, server, database string
	// pool is where the other side reaches this one's PuppetDB.
	pool string
	// compilersDatabase is where its compilers keep their data.
	compilersDatabase string
}

func sideOf(topology *value.Hash, letter string) side {
	suffix := strings.ToLower(letter)
	server := topology.Text("server_" + suffix)
	s := side{letter: letter, server: server, database: topology.Text("database_" + suffix),
		pool: cmp.Or(topology.Text("pool_"+suffix), server)}
	s.compilersDatabase = cmp.Or(s.database, s.server, "not-configured")
	// With no server on this side, nothing would carry their data over to the other.
	if topology.Text("vacant") == letter {
		s.compilersDatabase = sideOf(topology, otherLetter(letter)).compilersDatabase
	}
	return s
}

// wantedGroups lists PEADM's node groups, parents first, so that PEADM can
// take over a deployment of ours. The B groups exist even without a replica.
func wantedGroups(topology *value.Hash) []group {
	a, b := sideOf(topology, "A"), sideOf(topology, "B")
	compiler, legacy := extension("pp_auth_role", "pe_compiler"), extension("pp_auth_role", "pe_compiler_legacy")

	master := group{name: "PE Master", parent: "PE Infrastructure", leading: true, clauses: []value.Value{clause("or", compiler, legacy)},
		variables: value.NewHash().Set("pe_master", value.Boolean(true))}
	if pool := topology.Get("pool"); pool != nil {
		master.data = class("pe_repo", "compile_master_pool_address", pool)
	}
	groups := []group{
		{name: "PE Infrastructure Agent", parent: "PE Agent", exclusive: true, clauses: []value.Value{
			clause("~", value.Strings([]string{"trusted", "extensions", roleOID}), value.String("^puppet/")),
			clause("~", value.Strings([]string{"fact", "pe_server_version"}), value.String(".+"))}},
		master,
		{name: "PE Compiler", parent: "PE Master", exclusive: true, clauses: []value.Value{clause("and", compiler)}},
		{name: "PE Database", parent: "PE Infrastructure", clauses: []value.Value{clause("and", extension(roleOID, databaseRole)), pin(topology.Text("primary"))}},
		{name: "PE HA Replica", parent: "PE Infrastructure", classes: value.NewHash().Set(profile+"primary_master_replica", value.NewHash()),
			variables: value.NewHash().Set("peadm_replica", value.Boolean(true))},
		{name: "PE Legacy Compiler", parent: "PE Master", exclusive: true, clauses: []value.Value{legacy}, classes: puppetDBHosts(a.pool, b.pool)},
	}
	return append(append(groups, a.groups(b, compiler, legacy)...), b.groups(a, compiler, legacy)...)
}

func (s side) groups(other side, compiler, legacy value.Value) []group {
	letter := extension(groupOID, s.letter)
	server := group{name: "PE Primary " + s.letter, parent: "PE Infrastructure", exclusive: true,
		clauses: []value.Value{clause("and", extension(roleOID, serverRole), letter)}}
	// Naming a database that is on the server itself makes PE 2025.11 take it for a remote one.
	server.data = class(profile+"primary_master_replica", "database_host_puppetdb", orUndef(s.database)).
		Merge(class(profile+"puppetdb", "database_host", orUndef(s.database)))
	noReplicas := class(profile+"master::puppetdb", "ha_enabled_replicas", value.Array{})
	return []group{
		server,
		{name: "PE Compiler Group " + s.letter, parent: "PE Compiler", exclusive: true, clauses: []value.Value{clause("and", compiler, letter)}, data: noReplicas,
			classes: class(profile+"puppetdb", "database_host", value.String(s.compilersDatabase)).
				Merge(puppetDBHosts("${trusted['certname']}", other.pool))},
		{name: "PE Legacy Compiler Group " + s.letter, parent: "PE Legacy Compiler", exclusive: true, clauses: []value.Value{clause("and", legacy, letter)}, data: noReplicas,
			classes: puppetDBHosts(other.pool, s.pool)},
	}
}

// puppetDBHosts has Puppet Server try the hosts in order. Empty ones are left out.
func puppetDBHosts(hosts ...string) *value.Hash {
	list := value.Array{}
	for _, host := range hosts {
		if host != "" && !slices.Contains(list, value.Value(value.String(host))) {
			list = append(list, value.String(host))
		}
	}
	return value.NewHash().Set(profile+"master", value.NewHash().Set("puppetdb_host", list).Set("puppetdb_port", value.Array{value.Integer(8081)}))
}
