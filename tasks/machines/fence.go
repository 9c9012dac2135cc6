package machines

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
	"pecdm/tasks/terraform"
)

// A primary is switched off before its replica is promoted, and must stay off:
// two CAs with one key would issue the same serial numbers. Only the replica
// knows whether that has happened, so it is asked before a stopped primary starts.

// server is the primary or the replica, as a Terraform plan found it.
type server struct {
	*value.Target
	// starts are the planned changes that would start it.
	starts []string
	off    bool
	// leaving is set if the plan deletes it, and so does not say whether it runs.
	leaving bool
}

// fence lets a plan start the primary only once the replica has shown that it still is one.
func (m *Machines) fence(ctx context.Context, applying application, planned, access *value.Hash) (*terraform.Precaution, error) {
	chosen := applying.provider
	primary := chosen.serverIn(planned, spec.Primary, applying.parameters, access)
	replica := chosen.serverIn(planned, spec.Replica, applying.parameters, access)
	stored := chosen.nodeOfRole(planned.Hash("before").Hash("outputs"), spec.Replica)
	switch {
	case primary == nil || !primary.off || slices.Contains(m.Doomed, primary.ID) || replica == nil && stored.Text("id") == "":
		return nil, nil
	case replica == nil:
		return nil, replicaGone(primary.Target, stored.Text("name"))
	case replica.off:
		stop := unsettled(primary.Target, replica.Name, "it is stopped too, and Terraform cannot start it alone",
			Starting(replica.Target, "to start the replica, so that it can be asked"))
		why := "start the replica, and ask it whether it has been promoted"
		return &terraform.Precaution{Addresses: replica.starts, Why: why, Otherwise: stop}, nil
	}
	doubt, err := m.AskReplica(ctx, value.NewHash().Set("nodes", value.Array{primary.Target, replica.Target}).
		Set("replica", replica.Target).Set("boot_time", chosen.timeToBoot(applying.parameters)))
	if err != nil || doubt == "" {
		return nil, err
	}
	if replica.leaving {
		return nil, unsettled(primary.Target, replica.Name, doubt,
			Starting(replica.Target, "to start the replica if it is stopped, so that it can be asked"))
	}
	return nil, unsettled(primary.Target, replica.Name, doubt, runner.Choice{Why: "once the replica can tell"})
}

// serverIn is nil if there is no such machine. One that the plan would delete is given as it was last stored.
func (p provider) serverIn(planned *value.Hash, role spec.Role, parameters, access *value.Hash) *server {
	node := p.nodeOfRole(OutputsAsTheyAre(planned), role)
	leaving := node == nil
	if leaving {
		node = p.nodeOfRole(planned.Hash("before").Hash("outputs"), role)
	}
	existing, _ := planned.Hash("before").Get("ids").(value.Array)
	s := &server{Target: p.targetOf(node, parameters, access), leaving: leaving}
	if s.Presence == value.Absent || leaving && !slices.Contains(existing, node.Get("id")) {
		return nil
	}
	starter := p.starterOf(firstAlias(node))
	changes, _ := planned.Get("changes").(value.Array)
	for _, item := range changes {
		change, _ := item.(*value.Hash)
		if starter != "" && strings.HasPrefix(change.Text("address"), starter) {
			s.starts = append(s.starts, change.Text("address"))
		}
	}
	// A plan may not know the state of a machine that it is about to start.
	s.off = isOff(node) || node.Text("state") == "" && len(s.starts) > 0
	return s
}

func (p provider) nodeOfRole(outputs *value.Hash, role spec.Role) *value.Hash {
	for _, node := range hashesIn(value.Reveal(outputs.Get("nodes"))) {
		if p.roles.Now(firstAlias(node)).Role == role {
			return node
		}
	}
	return nil
}

func replicaGone(primary *value.Target, replica string) error {
	return unsettled(primary, replica,
		"it no longer exists. If it was promoted, the primary's CA lacks all that it has signed and revoked since",
		runner.Choice{Why: "once you have restored the replica's machine"})
}

func unsettled(primary *value.Target, replica, doubt string, safest runner.Choice) error {
	msg := fmt.Sprintf("the primary %s is stopped, and must stay off if the replica %s has been promoted. "+
		"pecdm cannot tell whether it has: %s", primary, replica, doubt)
	anyway := Starting(primary, "to start the primary all the same, if you know that the replica has not been promoted")
	return &runner.Stop{Kind: "pecdm/machine-stopped", Msg: msg, Choices: []runner.Choice{safest, anyway}}
}

// Starting is the choice to start a stopped machine without Terraform.
func Starting(target *value.Target, why string) runner.Choice {
	switch command := target.Vars.Text("start_command"); {
	case command != "":
		return runner.Choice{Why: why, Command: command}
	case target.Vars.Text("provider") == "local":
		return runner.Choice{Why: why, First: []string{"sandbox", "start", target.Label}}
	}
	return runner.Choice{Why: "once you have started " + target.Label + " yourself"}
}
