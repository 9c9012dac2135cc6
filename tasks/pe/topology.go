package pe

import (
	"cmp"
	"crypto/x509"
	"errors"
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/machines"
	"pecdm/tasks/spec"
)

// The certificate extensions by which PEADM, and so classification, tells nodes apart.
const (
	roleOID     = "1.3.6.1.4.1.34380.1.1.9812"
	groupOID    = "1.3.6.1.4.1.34380.1.1.9813"
	authRoleOID = "1.3.6.1.4.1.34380.1.3.13"

	serverRole   = "puppet/server"
	databaseRole = "puppet/puppetdb-database"
	compilerRole = "pe_compiler"
)

// node is a machine, its role, and what the survey found on it.
type node struct {
	*value.Target
	role spec.Role
	// open is set for edition=open.
	open bool
	// letter is its availability group. Agents have none.
	letter string
	// found is nil if it was not surveyed, and certificate if it has none.
	found       *value.Hash
	certificate *x509.Certificate
	// revoked is set if the CA has revoked that certificate, as it does when it cleans one, other than to renew it.
	revoked bool
}

func roleOf(target *value.Target) spec.Role { return spec.Role(target.Vars.Text("role")) }

func (n *node) is(fact string) bool { return value.Truthy(n.found.Get(fact)) }

// assumed reports whether a dry run has to take the node as it should be, since it cannot ask.
func (n *node) assumed() bool { return n.found == nil && n.Presence != value.Absent }

// installed reports whether the PE installer has finished on it.
func (n *node) installed() bool { return n.assumed() || n.found.Text("installation") == "installed" }

// roleExtension is the extension that gives the node its role.
func (n *node) roleExtension() (oid, text string) {
	switch n.role {
	case compiler:
		return authRoleOID, compilerRole
	case database:
		return roleOID, databaseRole
	}
	return roleOID, serverRole
}

// certified reports whether it has a certificate for its role that the CA still honours.
func (n *node) certified() bool { return n.holdsRole() && !n.revoked }

// holdsRole reports whether it has a certificate of its own name that gives it its role.
func (n *node) holdsRole() bool {
	if n.certificate == nil || n.found.Text("certname") != n.Name {
		return n.assumed()
	}
	if n.open {
		// An agent's certificate lacks the names that a server answers to.
		return n.role != compiler || len(lackingNames(n.certificate, []string{"puppet"})) == 0
	}
	oid, text := n.roleExtension()
	return n.role == agent || extensionOf(n.certificate, oid) == text && extensionOf(n.certificate, groupOID) == n.letter
}

// nodes are some of a deployment's.
type nodes []*node

func (all nodes) where(keep func(*node) bool) nodes {
	return slices.DeleteFunc(slices.Clone(all), func(n *node) bool { return !keep(n) })
}

func (all nodes) in(roles ...spec.Role) nodes {
	return all.where(func(n *node) bool { return slices.Contains(roles, n.role) })
}

func (all nodes) on(letter string) nodes {
	return all.where(func(n *node) bool { return n.letter == letter })
}

func (all nodes) names() []string {
	names := make([]string, len(all))
	for i, n := range all {
		names[i] = n.Name
	}
	return names
}

// name is the first one's, or "" if there are none.
func (all nodes) name() string {
	if len(all) == 0 {
		return ""
	}
	return all[0].Name
}

// each lists what give makes of each one.
func (all nodes) each(give func(*node) value.Value) value.Array {
	given := make(value.Array, len(all))
	for i, n := range all {
		given[i] = give(n)
	}
	return given
}

// byName maps each one's name to what a step gives it.
func (all nodes) byName(give func(*node) value.Value) *value.Hash {
	given := value.NewHash()
	for _, n := range all {
		given.Set(n.Name, give(n))
	}
	return given
}

// topology is a deployment's nodes.
type topology struct {
	nodes
	primary *node
	// former is the primary that a failover has left in the replica's slot, or nil. It is none of the nodes.
	former *node
	// formerNames are all that other primaries have had. Only settings that need them fill them in.
	formerNames []string
	// known is what the deployment has on record of its CA. Only a failover fills it in.
	known string
	open  bool
	// pool is where agents get their catalogs: text, unknown, or undef to leave that to PE.
	pool value.Value
}

// readTopology joins what pecdm::machines returned and, unless it is nil, the results of pecdm::survey.
func readTopology(built *value.Hash, surveyed value.Value) (*topology, error) {
	if unknown, ok := surveyed.(value.Unknown); ok {
		return nil, unknown
	}
	results, _ := surveyed.(value.ResultSet)
	t := &topology{pool: built.Get("pool"), open: machines.IsOpen(built)}
	read := func(target *value.Target) *node {
		n := &node{Target: target, role: roleOf(target), open: t.open}
		if result := resultOf(results, target); result != nil && result.OK() {
			n.found, n.certificate = result.Value, certificate(result.Value.Text("certificate"))
			// An agent is simply enrolled again. A server's key may be worth restoring.
			if n.role == agent && !n.is("has_key") {
				n.certificate = nil
			}
		}
		return n
	}
	for _, target := range machines.Targets(built) {
		t.nodes = append(t.nodes, read(target))
	}
	if target := machines.Former(built); target != nil {
		t.former = read(target)
	}
	if len(t.in(primary)) != 1 {
		return nil, errors.New("'machines' must be what the plan pecdm::machines returned")
	}
	t.primary = t.in(primary)[0]
	// If the CA did not answer, the primary's copy is the next best. The last steps of a run ask again.
	lists := revocationLists(cmp.Or(t.primary.found.Text("revocations"), t.primary.found.Text("revocations_copy")))
	for _, n := range t.nodes {
		n.revoked = n.certificate != nil && revokedIn(lists, n.certificate) && !t.renewing(n)
	}
	t.assignLetters(t.primaryLetter())
	return t, nil
}

func resultOf(results value.ResultSet, target *value.Target) *value.Result {
	for _, result := range results {
		if result.Target.Name == target.Name {
			return result
		}
	}
	return nil
}

func otherLetter(letter string) string {
	if letter == "A" {
		return "B"
	}
	return "A"
}

// primaryLetter goes by the replica's if the primary has no certificate to tell.
func (t *topology) primaryLetter() string {
	letter := extensionOf(t.primary.certificate, groupOID)
	for _, n := range t.in(replica) {
		if other := extensionOf(n.certificate, groupOID); other != "" {
			letter = cmp.Or(letter, otherLetter(other))
		}
	}
	return cmp.Or(letter, "A")
}

// assignLetters follows PEADM for new nodes. A node that has a letter keeps it,
// as compilers do when a replica is added, and servers do after a promotion.
func (t *topology) assignLetters(first string) {
	for _, n := range t.infrastructure() {
		index, _ := n.Vars.Get("index").(value.Integer)
		n.letter = first
		if n.role == replica || (t.has(replica) || n.role == database) && index%2 == 1 {
			n.letter = otherLetter(first)
		}
		if held := extensionOf(n.certificate, groupOID); n.role == compiler && extensionOf(n.certificate, authRoleOID) == compilerRole {
			n.letter = cmp.Or(held, n.letter)
		}
	}
}

func (t *topology) has(r spec.Role) bool { return len(t.in(r)) > 0 }

func (t *topology) infrastructure() nodes { return t.in(primary, replica, database, compiler) }

// installers are the nodes that run the PE installer.
func (t *topology) installers() nodes { return t.in(primary, database) }

func (t *topology) server(letter string) nodes { return t.in(primary, replica).on(letter) }

// vacant is the side that a failover has left without a server, or "". Its compilers use the other side's database.
func (t *topology) vacant() string {
	if t.former == nil {
		return ""
	}
	return otherLetter(t.primary.letter)
}

// databaseHost holds the PuppetDB database that a side's nodes use.
func (t *topology) databaseHost(letter string) nodes {
	if letter == t.vacant() {
		letter = t.primary.letter
	}
	if t.has(database) {
		return t.in(database).on(letter)
	}
	return t.server(letter)
}

// platform is that of the infrastructure, which has to agree on one.
func (t *topology) platform() value.Value {
	for _, n := range t.infrastructure() {
		if n.found != nil {
			return n.found.Get("platform")
		}
	}
	return value.Unknown{Source: "the survey"}
}

// classification is what pecdm::classify needs. Compilers are no part of it,
// so that adding one disturbs no other.
func (t *topology) classification(o options) *value.Hash {
	described := value.NewHash().Set("primary", value.String(t.primary.Name)).Set("pool", t.pool)
	if t.vacant() != "" {
		described.Set("vacant", value.String(t.vacant()))
	}
	for _, s := range [][2]string{{"A", "a"}, {"B", "b"}} {
		for _, setting := range [][2]string{
			{"server_", t.server(s[0]).name()},
			{"database_", t.in(database).on(s[0]).name()},
			{"pool_", o.Text("internal_compiler_" + s[1] + "_pool_address")},
		} {
			if setting[1] != "" {
				described.Set(setting[0]+s[1], value.String(setting[1]))
			}
		}
	}
	return described
}
