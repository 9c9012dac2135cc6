package pe

import (
	"cmp"
	"slices"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/spec"
)

// Inspection is what the plan pecdm::inspect found of a deployment, before Terraform may change it.
type Inspection struct{ seen *topology }

// ReadInspection takes what that plan returned.
func ReadInspection(returned value.Value) (Inspection, error) {
	both, _ := returned.(*value.Hash)
	seen, err := readTopology(both.Hash("machines"), both.Get("survey"))
	return Inspection{seen}, err
}

// Unseen names the servers that run, and did not answer.
func (i Inspection) Unseen() []string {
	return i.seen.in(primary, replica).where(func(n *node) bool { return n.found == nil && n.Presence == value.Running }).names()
}

// Failover reports that the primary and the replica are not the nodes that the deployment takes them for.
func (i Inspection) Failover() error {
	if i.seen.primary.Presence == value.Stopped {
		return i.seen.failoverWhileOff()
	}
	return i.seen.failover()
}

// PrimaryGone reports whether there is no primary left, as a machine or as an installation.
func (i Inspection) PrimaryGone() bool {
	n := i.seen.primary
	return n.Presence == value.Absent || n.found != nil && n.certificate == nil && !n.is("serves")
}

// PrimaryInstall reports whether the primary has PE or, with edition=open, its CA, and whether
// the installer is at work on it. One that does not exist has answered that it has neither.
func (i Inspection) PrimaryInstall() (installed, busy, answered bool) {
	n := i.seen.primary
	if n.open {
		return n.certificate != nil, false, !n.assumed()
	}
	return n.found != nil && n.installed(), n.found.Text("installation") == "busy", !n.assumed()
}

// LostPrimary reports a primary that is lost, while its replica has the last copy of the CA.
func (i Inspection) LostPrimary() error {
	if n := i.seen.lastCopyOfCA(); n != nil {
		return primaryLost(i.seen.primary, n)
	}
	return nil
}

// Loss is a primary that is gone or does not answer, and what is left beside it.
type Loss struct {
	// Certain is false if the primary runs, and only does not answer.
	Certain bool
	// Failover is the way out through the replica, and Warning says why to keep that. Both are empty if there is no good one.
	Failover []runner.Choice
	Warning  string
	// Missing are the aliases of the other protected machines that are gone, and Certified of those that rest on the lost CA.
	Missing, Certified []string
	// IDs are Terraform's, by alias.
	IDs map[string]string
}

// Loss is nil if the primary is there, or if nothing could be looked at.
func (i Inspection) Loss() *Loss {
	t := i.seen
	if t == nil {
		return nil
	}
	loss := &Loss{Certain: i.PrimaryGone(), IDs: map[string]string{}}
	if !loss.Certain && (t.primary.found != nil || t.primary.Presence != value.Running) {
		return nil
	}
	successor := t.lastCopyOfCA()
	if successor != nil {
		loss.Warning = lastCopyWarning(successor)
	} else if standing := t.in(replica).where(func(n *node) bool { return n.is("serves") }); len(standing) > 0 {
		successor = standing[0]
	}
	if successor != nil && t.lostDatabaseOf(successor) == nil {
		loss.Failover = []runner.Choice{failingOver(successor.Target)}
	}
	for _, n := range t.where(func(n *node) bool { return n.role != primary }) {
		switch {
		case n.Presence == value.Absent && (n.role == replica || n.role == database):
			loss.Missing = append(loss.Missing, n.Label)
		case n.assumed() || n.certificate != nil:
			loss.Certified, loss.IDs[n.Label] = append(loss.Certified, n.Label), n.ID
		}
	}
	return loss
}

// Takeover says what a failover would do, or why there can be none. It says nothing of one that has begun.
func (i Inspection) Takeover(recovery spec.Recovery, fenced bool) ([]string, error) {
	o, err := i.seen.takeover(recovery, fenced)
	if err != nil || o.recorded || recovery.Successor != "" {
		return nil, err
	}
	return o.stakes(), nil
}

// RefuseBackup reports what rules out restoring the backup that pecdm::checked_backup gave.
func (i Inspection) RefuseBackup(backup *value.Hash, recovery spec.Recovery, allowed []string) error {
	b := chosenBackup{backup}
	return i.seen.refuseBackup(b, allowed, restoreID(recovery, b))
}

// HasAgents reports whether any agent's machine exists. They are not inspected.
func (i Inspection) HasAgents() bool { return slices.ContainsFunc(i.seen.in(agent), (*node).assumed) }

// ServingReplica names a replica that may have all that a restore would take back. It is empty if there is none.
func (i Inspection) ServingReplica() string {
	return i.seen.in(replica).where(func(n *node) bool { return n.assumed() || n.is("serves") && !n.is("stale_copy") }).name()
}

// KeepsDatabase reports whether PuppetDB's data are on a database node that a restore of this version leaves alone.
func (i Inspection) KeepsDatabase(version string) bool {
	return slices.ContainsFunc(i.seen.in(database), func(n *node) bool { return n.found.Text("version") == version && !n.is("unfilled") })
}

// Objection is what the install would refuse of parameters that differ from those remembered.
func (i Inspection) Objection(remembered, wanted *value.Hash) error {
	staying, o := *i.seen, optionsOf(wanted)
	staying.pool = o.Get(params.PoolOption)
	staying.nodes = i.seen.where(func(n *node) bool {
		index, _ := n.Vars.Get("index").(value.Integer)
		return n.role != compiler || int(index) < spec.ShapeOf(wanted).Compilers
	})
	var version error
	// A run that only makes machines has no use for the version.
	if !staying.open && !value.Truthy(wanted.Get("stage")) {
		version = i.seen.otherVersion(wanted.Text("version"))
	}
	pool := situation{topology: &staying, options: o}.refusedPool(remembered, "provision")
	return cmp.Or(version, pool, staying.misnamed(params.Texts(wanted.Get("dns_alt_names"))))
}
