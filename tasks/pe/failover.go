package pe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/machines"
	"pecdm/tasks/remote"
	"pecdm/tasks/spec"
)

// This file tells whether there has been a failover. takeover.go has what it takes to make one.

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
	return promoted(changed[0].Name, changed[0].role, len(changed.in(replica)) > 0)
}

// failoverWhileOff is failover, for a primary that is switched off.
func (t *topology) failoverWhileOff() error {
	err := t.failover()
	if stop, promoted := errors.AsType[*runner.Stop](err); promoted {
		stop.Msg += "\nThe old primary " + t.primary.Name + " was not started, and must stay off."
	}
	return err
}

func promoted(name string, as spec.Role, replicaTookOver bool) *runner.Stop {
	stop := &runner.Stop{Kind: "pecdm/conflict", Choices: []runner.Choice{{Why: "once the machines and the parameters agree"}},
		Msg: fmt.Sprintf("this deployment has %s as its %s, and PE does not: there has been a failover, or the hosts are mixed up", name, as)}
	if replicaTookOver {
		stop.Choices = []runner.Choice{instead("to record the failover, and point every node at the new primary", "failover")}
	}
	return stop
}

// replicaDoubt is the plan function that decides whether a stopped primary may
// start. It takes the machines and the replica's survey. It stops the run if the
// replica has been promoted, gives undef if it has not, and otherwise says why that is not known.
func replicaDoubt(_ context.Context, args []value.Value) (value.Value, error) {
	t, err := surveyed(args)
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

// failingOver is the way out of a lost primary that keeps the CA, the databases and every node's certificate.
func failingOver(replica *value.Target) runner.Choice {
	if replica.Presence == value.Stopped {
		return machines.Starting(replica, "to start the replica, so that it can take over")
	}
	return instead("to have the replica take over, which keeps the CA, the data and every node's certificate", "failover")
}

// seeingStatus is the way on for an operation that cannot do without the primary, and has no remedy of its own.
func seeingStatus() runner.Choice {
	return instead("to see how the deployment stands, and the ways on", "status")
}

func lastCopyWarning(replica *node) string {
	holds := "holds"
	if replica.assumed() {
		holds = "could not be asked, and may hold"
	}
	return fmt.Sprintf("The replica %s %s the only live copy of the CA, so keep it.", replica, holds)
}

func primaryLost(lost, replica *node) error {
	msg := fmt.Sprintf("the primary %s does not have PE any more.\n%s", lost, lastCopyWarning(replica))
	return &runner.Stop{Kind: "pecdm/conflict", Msg: msg, Choices: []runner.Choice{failingOver(replica.Target)}}
}

// strayed reports whether a node is pointed at a former primary, or has been pointed anew and has not settled since.
func (t *topology) strayed(n *node) bool {
	first, _, _ := strings.Cut(n.found.Text("server_list"), ",")
	first, _, _ = strings.Cut(first, ":")
	isFormer := func(name string) bool { return slices.Contains(t.formerNames, name) }
	servers := []string{n.found.Text("server"), n.found.Text("ca_server"), first}
	return n.role != primary && n.certificate != nil && (n.is("repointed") || slices.ContainsFunc(servers, isFormer))
}

// rolesConf is what a node's pe.conf says of other machines. PE leaves it stale when they change, which breaks the next upgrade.
func (t *topology) rolesConf(n *node) value.Value {
	conf := value.NewHash().Set(primarySetting, value.String(t.primary.Name))
	if n.role == primary && t.has(database) {
		conf.Set(puppetDBDatabaseSetting, value.String(t.databaseHost(n.letter).name()))
	}
	return conf
}

// fence is the task pecdm::fence. As a procedure it leaves no receipt, which could not be removed from a machine that stays off.
func fence(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	if parameters.Text("action") == "power_off" {
		return run(ctx, "pecdm::power_off", value.NewHash())
	}
	return run(ctx, "pecdm::mask", parameters)
}
