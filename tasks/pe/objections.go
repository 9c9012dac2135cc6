package pe

import (
	"cmp"
	"errors"
	"fmt"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
)

// skewLimit is how many seconds two clocks may differ by. Beyond it new
// certificates and tokens seem not yet valid, and PuppetDB drops reports.
const skewLimit = 60

func conflict(format string, args ...any) error {
	return &runner.Stop{Kind: "pecdm/conflict", Msg: fmt.Sprintf(format, args...),
		Choices: []runner.Choice{{Why: "once the machines and the parameters agree"}}}
}

// instead is the choice to run another pecdm command on the same deployment.
func instead(why string, command ...string) runner.Choice {
	return runner.Choice{Why: why, First: command, Last: true}
}

// badInput keeps the plan's file and line out of a message that is not about the plan.
func badInput(err error) error { return value.AsError(err, "pecdm/bad-input") }

// unfit reports machines that cannot work together.
func (t *topology) unfit() error {
	var problems []error
	for _, n := range t.where(func(n *node) bool { return n.found != nil && t.primary.found != nil }) {
		if own, wanted := n.found.Text("platform"), t.primary.found.Text("platform"); own != wanted && !t.open {
			problems = append(problems, fmt.Errorf("%s is %s and the primary is %s; all nodes need the same platform", n, own, wanted))
		}
		if skew := max(surelyAhead(n, t.primary), surelyAhead(t.primary, n)); skew > skewLimit {
			problems = append(problems, fmt.Errorf("the clock of %s is %d seconds off the primary's; set both by NTP", n, skew))
		}
	}
	if problems == nil {
		return nil
	}
	return &value.Error{Kind: "pecdm/preflight", Msg: errors.Join(problems...).Error()}
}

func surelyAhead(a, b *node) value.Integer {
	least, _ := a.found.Get("ahead_at_least").(value.Integer)
	most, _ := b.found.Get("ahead_at_most").(value.Integer)
	return least - most
}

// wrongRole reports a node that is something other than the deployment says.
// Repairing such a node could give PE two primaries, or take over a stranger's.
func (t *topology) wrongRole() error {
	if err := t.failover(); err != nil {
		return err
	}
	if n := t.lastCopyOfCA(); n != nil && !n.assumed() {
		return primaryLost(t.primary, n)
	}
	authority := certificates(t.primary.found.Text("authority") + t.primary.found.Text("served_authority"))
	for _, n := range t.where(func(n *node) bool { return n.found != nil }) {
		live := n.certificate != nil && (n.is("serves") || n.role == database && n.installed())
		foreign := n.role != primary && n.certificate != nil && !t.primary.assumed() && !issuedBy(n.certificate, authority)
		switch {
		case live && n.found.Text("certname") != n.Name:
			return conflict("the machine given as %s has the certname %s; name it by that", n, n.found.Text("certname"))
		case foreign && authority == nil && t.primary.is("serves"):
			return conflict("the primary %s has lost certs/ca.pem in its ssldir; copy that file back from any other node", t.primary)
		case foreign && n.role == replica && n.is("serves"):
			return conflict("the replica %s has a CA that the primary %s does not have, and may hold the last copy of it. "+
				"If its own primary is gone, 'pecdm failover' promotes it; otherwise check which machine has which role", n, t.primary)
		case foreign:
			return conflict("%s has a certificate from a CA that the primary does not have, so it belongs to another Puppet, "+
				"or to a primary that is gone. "+
				"To have it made anew, delete this machine or, with provider=existing, uninstall Puppet from it", n)
		case n.revoked && n.role == primary:
			return conflict("the CA has revoked the certificate of the primary %s; give it a new one by Puppet's procedure for that", n)
		case n.revoked && n.holdsRole() && (n.role == replica || n.role == database):
			return &runner.Stop{Kind: "pecdm/conflict",
				Msg: fmt.Sprintf("the CA has revoked the certificate of the %s %s, which therefore has to be built anew", n.role, n),
				Choices: []runner.Choice{{Why: "once you have deleted that machine, or run puppet-enterprise-uninstaller -d -p on it",
					Args: []string{"--allow-replace", n.Label}}}}
		case live && n.revoked && t.open:
			return conflict("the CA has revoked the certificate of %s; stop and disable puppetserver there to have it enrolled anew", n)
		case live && !n.holdsRole() && t.open:
			return conflict("%s runs Puppet Server, but its certificate lacks the name puppet, which a compiler answers to; "+
				"stop and disable puppetserver there to have it enrolled anew", n)
		case live && !n.holdsRole():
			oid, text := n.roleExtension()
			return conflict("%s is a working PE node, but its certificate does not make it a %s of group %s (%s=%s, %s=%s). "+
				"Check which machine has which role; PE that was built without PEADM needs peadm::convert first, "+
				"and legacy compilers are not supported",
				n, n.role, n.letter, oid, text, groupOID, n.letter)
		case n.role == compiler && len(t.server(n.letter)) == 0 && n.letter != t.vacant():
			return conflict("the compiler %s is in group %s, which needs the replica; keep the replica, or remove that compiler", n,
				n.letter)
		}
	}
	return nil
}

// upgradingTo is the version that any of the nodes is marked as being upgraded to, or "".
func (all nodes) upgradingTo() string {
	version := ""
	for _, n := range all {
		version = cmp.Or(version, n.found.Text("upgrading"))
	}
	return version
}

// lags reports whether an upgrade has ended without this node, which still has its mark.
func (t *topology) lags(n *node) bool {
	mark := n.found.Text("upgrading")
	return (n.role == replica || n.role == compiler) && mark != "" && mark == t.primary.found.Text("version") &&
		t.primary.found.Text("upgrading") == ""
}

// otherVersion reports what only an upgrade may deal with.
func (t *topology) otherVersion(wanted string) error {
	if to := t.where(func(n *node) bool { return !t.lags(n) }).upgradingTo(); to != "" {
		return unfinishedUpgrade(to)
	}
	for _, n := range t.installers() {
		found := n.found.Text("version")
		if found == "" || found == wanted {
			continue
		}
		stop := &runner.Stop{Kind: "pecdm/conflict",
			Msg: fmt.Sprintf("on %s PE %s is installed, not %s, and provision never changes the version", n, found, wanted)}
		if !params.Older(wanted, found) {
			stop.Choices = append(stop.Choices, instead("to upgrade", "upgrade", "version="+wanted))
		}
		stop.Choices = append(stop.Choices, instead("to go on with what is installed", "provision", "version="+found))
		return stop
	}
	return nil
}

func unfinishedUpgrade(to string) error {
	return &runner.Stop{Kind: "pecdm/upgrade-unfinished",
		Msg:     "the upgrade to PE " + to + " is unfinished, and has stopped services on purpose",
		Choices: []runner.Choice{instead("to finish it", "upgrade", "version="+to)}}
}
