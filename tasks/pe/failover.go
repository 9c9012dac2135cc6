package pe

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/machines"
	"pecdm/tasks/spec"
)

// promoteCommand has the topology that the task pecdm::replica enables a replica with.
const promoteCommand = "PATH=/opt/puppetlabs/bin:$PATH puppet infrastructure promote replica --topology mono-with-compile --yes"

// liveRole is what a node's last Puppet run made it: the primary, the replica, or else what the deployment says.
func (n *node) liveRole() spec.Role {
	switch classes := n.found.Text("classes"); {
	case strings.Contains(classes, "certificate_authority"):
		return primary
	case n.role == primary && strings.Contains(classes, "primary_master_replica"):
		return replica
	}
	return n.role
}

// failover reports a primary that the deployment takes for something else, or the reverse.
func (t *topology) failover() error {
	changed := t.where(func(n *node) bool { return n.liveRole() != n.role })
	if len(changed) == 0 {
		return nil
	}
	stop := promoted(changed[0].Name, changed[0].role)
	// Hosts of the user's own can be given in other roles. No parameter does that for the machines that Terraform made.
	if t.primary.ID != "" {
		stop.Choices = []runner.Choice{instead("to see the roles as they are now", "status")}
	}
	return stop
}

// failoverWhileOff is failover, for a primary that is switched off.
func (t *topology) failoverWhileOff() error {
	err := t.failover()
	if stop, promoted := errors.AsType[*runner.Stop](err); promoted {
		stop.Msg += "\nThe old primary " + t.primary.Name + " was not started, and must stay off."
	}
	return err
}

func promoted(name string, as spec.Role) *runner.Stop {
	msg := fmt.Sprintf("this deployment has %s as its %s, and PE does not: there has been a failover, or the hosts are mixed up. "+
		"To go on with the roles as they are now, adopt the machines in a deployment with provider=existing "+
		"and the live primary as primary_host", name, as)
	return &runner.Stop{Kind: "pecdm/conflict", Msg: msg, Choices: []runner.Choice{{Why: "once the machines and the parameters agree"}}}
}

// replicaDoubt is the plan function that decides whether a stopped primary may
// start. It takes the machines and the replica's survey. It stops the run if the
// replica has been promoted, gives undef if it has not, and otherwise says why that is not known.
func replicaDoubt(_ context.Context, args []value.Value) (value.Value, error) {
	if len(args) != 2 {
		return nil, errors.New("expects the machines and the results of pecdm::survey")
	}
	hashes, err := machines.Hashes(args[:1], 1)
	if err != nil {
		return nil, err
	}
	t, err := readTopology(hashes[0], args[1])
	if err != nil {
		return nil, err
	}
	if err := t.failoverWhileOff(); err != nil {
		return nil, err
	}
	for _, n := range t.in(replica) {
		switch {
		case n.found == nil:
			return value.String("it does not answer (" + whyUnseen(args[1], n) + ")"), nil
		case n.is("promoting"):
			return value.String("a promotion has begun there, and has not ended"), nil
		case (n.is("serves") || n.found.Text("version") != "") && n.found.Text("classes") == "":
			return value.String("it has no record of the role that its last Puppet run gave it"), nil
		}
	}
	return nil, nil
}

func whyUnseen(surveyed value.Value, n *node) string {
	results, _ := surveyed.(value.ResultSet)
	if result := resultOf(results, n.Target); result != nil && !result.OK() {
		return result.Err().Msg
	}
	return "it was not asked"
}

// lastCopyOfCA is the replica of a primary that is lost, or nil. When the primary's
// machine is gone, a replica that could not be asked counts too, since it may well be good.
func (t *topology) lastCopyOfCA() *node {
	gone, bare := t.primary.Presence == value.Absent, t.primary.found.Text("installation") == "absent"
	for _, n := range t.in(replica) {
		good := n.is("serves") && n.liveRole() == replica
		if gone && n.assumed() || (gone || bare) && good {
			return n
		}
	}
	return nil
}

// Promotion is the way out of a lost primary that keeps the CA, the databases and every agent's certificate.
func Promotion(replica *value.Target) runner.Choice {
	if replica.Presence == value.Stopped {
		return machines.Starting(replica, "to start the replica, so that it can be promoted")
	}
	return runner.Choice{Why: "to promote the replica, which keeps the CA and every node's certificate",
		Mends: []runner.Mend{{Target: replica, Command: promoteCommand}}, Last: true}
}

func lastCopyWarning(replica *node) string {
	holds := "holds"
	if replica.assumed() {
		holds = "could not be asked, and may hold"
	}
	return fmt.Sprintf("The replica %s %s the last copy of the CA, so keep it. "+
		"Once it is promoted, adopt the machines in a deployment with provider=existing and the replica as primary_host.", replica, holds)
}

func primaryLost(lost, replica *node) error {
	msg := fmt.Sprintf("the primary %s does not have PE any more.\n%s", lost, lastCopyWarning(replica))
	return &runner.Stop{Kind: "pecdm/conflict", Msg: msg,
		Choices: []runner.Choice{Promotion(replica.Target), {Why: "once you have restored the primary from a backup"}}}
}
