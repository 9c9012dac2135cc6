package pe

import (
	"context"
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/machines"
	"pecdm/tasks/spec"
)

const (
	primary  = spec.Primary
	replica  = spec.Replica
	database = spec.Database
	compiler = spec.Compiler
	agent    = spec.Agent
)

// Services, in the form that files/services.sh describes.
const (
	postgreSQL   = "pe-postgresql:versioned"
	puppetDB     = "pe-puppetdb:8081"
	puppetServer = "pe-puppetserver:8140"
	console      = "pe-console-services:4433"
	orchestrator = "pe-orchestration-services:8143"
	pxpAgent     = "pxp-agent"
)

// ownUnits are the services that make the role, each after those that it needs.
func ownUnits(r spec.Role) []string {
	switch r {
	case primary:
		return []string{postgreSQL, puppetDB, puppetServer, console, orchestrator,
			"pe-nginx", "pe-bolt-server", "pe-ace-server", "pe-host-action-collector:optional"}
	case replica:
		return []string{postgreSQL, puppetDB, puppetServer, console}
	case compiler:
		return []string{puppetDB, puppetServer}
	case database:
		return []string{postgreSQL}
	}
	return nil
}

// units adds the one through which the orchestrator reaches PE's own nodes.
func (n *node) units() []string {
	if n.open || n.role == agent {
		return openUnits(n.role)
	}
	return append(ownUnits(n.role), pxpAgent)
}

// catalogUnits are those of a primary that every Puppet run needs.
func catalogUnits() []string {
	return []string{postgreSQL, puppetDB, puppetServer, console, orchestrator}
}

// installedUnits are those that stay running from the end of the node's installer.
func (t *topology) installedUnits(n *node) []string {
	if n.role == primary && t.has(database) {
		// Without ports: they may report errors until PuppetDB has its database.
		return []string{postgreSQL, "pe-puppetserver", "pe-console-services", "pe-orchestration-services"}
	}
	return ownUnits(n.role)
}

// preflight gives the parameters of pecdm::preflight.
func (t *topology) preflight(n *node, o options) value.Value {
	if t.open {
		return t.openPreflight(n)
	}
	const (
		serverPlatforms = `^(el|redhatfips|sles)-[0-9]+-x86_64$|^ubuntu-[0-9.]+-amd64$`
		// The tarball, what it unpacks to, and PE itself.
		installerMiB, serverMiB, agentMiB = 4096, 2048, 512
		tarballMiB                        = 1536
	)
	programs, names := []string{"curl", "base64", "sha256sum", "timeout", "systemctl", "getent"}, t.infrastructure().names()
	needed, installedAt := serverMiB, "/opt/puppetlabs/server"
	installer := slices.Contains(t.installers(), n)
	if installer {
		programs, needed = append(programs, "tar", "gzip", "gpgv"), installerMiB
	} else if n.role == agent {
		names, needed, installedAt = []string{t.primary.Name}, agentMiB, "/opt/puppetlabs/bin/puppet"
	}
	asked := value.NewHash()
	if installer {
		asked.Set("upload_dir", value.String(o.uploadDir())).Set("upload_mib", value.Integer(tarballMiB))
	}
	if slices.Contains(ownUnits(n.role), postgreSQL) {
		asked.Set("database_locale", value.String(o.databaseLocale()))
	}
	return asked.Set("platforms", value.String(serverPlatforms)).Set("names", value.Strings(names)).
		Set("programs", value.Strings(programs)).
		Set("installed_at", value.String(installedAt)).Set("needed_mib", value.Integer(needed)).Set("pristine", value.Boolean(installer))
}

// withNeeds is the plan function that gives the nodes with what each is checked for, from the
// machines alone. A second argument is extra_peadm_params; by default it is the one remembered.
func (f functions) withNeeds(_ context.Context, args []value.Value) (value.Value, error) {
	if len(args) == 1 {
		args = append(slices.Clip(args), f.deployment.Parameters().Hash(params.Extra).Merge(nil))
	}
	hashes, err := machines.Hashes(args, 2)
	if err != nil {
		return nil, err
	}
	t, err := readTopology(hashes[0], nil)
	if err != nil {
		return nil, err
	}
	return t.each(func(n *node) value.Value { return t.withNeeds(n, options{params.Options{Hash: hashes[1]}}) }), nil
}

// withNeeds is a copy of the node's target, as plans see it. Its vars say what it should be, and its facts what it is.
func (t *topology) withNeeds(n *node, o options) *value.Target {
	healthy := n.units()
	if o.agentState(n) == "running" {
		healthy = append(healthy, "puppet")
	}
	target := *n.Target
	target.Vars = n.Vars.Merge(nil).
		Set("preflight", t.preflight(n, o)).
		Set("installed_units", value.Strings(t.installedUnits(n))).
		Set("catalog_units", value.Strings(catalogUnits())).
		Set("role_units", value.Strings(n.units())).
		Set("all_units", value.Strings(healthy)).
		Set("agent_state", value.String(o.agentState(n)))
	target.Facts = value.NewHash().Set("running", value.Boolean(n.Presence == value.Running))
	return &target
}

// asSurveyed adds to withNeeds what the survey has found, and what follows from that.
// plans/nodes.steps.yaml explains each fact to those who read the plans.
func (s situation) asSurveyed(n *node) value.Value {
	target := s.withNeeds(n, s.options)
	databaseClients, puppetDBClients := s.newClientsOf(n)
	target.Vars.
		Set("side", orUndef(n.letter)).
		Set("extensions", extensionsOf(n)).
		Set("server", s.serverOf(n)).
		Set("packages", value.Strings(openParts(n.role))).
		Set("new_database_clients", value.Strings(databaseClients.names())).
		Set("new_puppetdb_clients", value.Strings(puppetDBClients.names()))
	target.Facts.
		Set("installed", value.Boolean(n.installed())).
		Set("empty", value.Boolean(n.found.Text("installation") == "absent")).
		Set("certified", value.Boolean(n.certified())).
		Set("requested", value.Boolean(n.is("requested"))).
		Set("revoked", value.Boolean(n.revoked)).
		Set("serves", value.Boolean(n.is("serves"))).
		Set("joining", value.Boolean(n.role != database && s.joins(n))).
		Set("left_behind", value.Boolean(s.lags(n))).
		Set("outdated", value.Boolean(s.outdated(n))).
		Set("upgrading", value.Boolean(n.found.Text("upgrading") != "")).
		Set("strayed", value.Boolean(s.strayed(n))).
		Set("stale_copy", value.Boolean(n.is("stale_copy")))
	return s.withDatabase(n, target)
}
