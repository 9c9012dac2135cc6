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

// PromotionFirst improves a stop that offers to replace a server. If the primary is lost, promoting
// the replica comes first, and deleting it is not offered. If it has been promoted, nothing is.
func (i Inspection) PromotionFirst(stop *runner.Stop) error {
	if err := i.Failover(); err != nil {
		return err
	}
	n := i.seen.lastCopyOfCA()
	if n == nil {
		return stop
	}
	choices := []runner.Choice{Promotion(n.Target)}
	for _, choice := range stop.Choices {
		if !slices.Contains(choice.Args, n.Label) && !slices.Contains(choice.Args, n.Name) {
			choice.Why = "to replace the primary with an empty one, on which to restore a backup"
			choices = append(choices, choice)
		}
	}
	return &runner.Stop{Kind: stop.Kind, Msg: stop.Msg + "\nThe primary is lost. " + lastCopyWarning(n), Choices: choices}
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
