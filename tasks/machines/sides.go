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

// A side is restarted only while the other one is healthy. That is asked afresh before
// each side, and nothing is recorded, so it holds just the same after a kill between the two.

// side is a server and its database node, as a plan found them.
type side struct {
	// role is its server's: the primary or the replica.
	role spec.Role
	// nodes are those that exist, and that the plan keeps. A side whose server is not among them has none.
	nodes []*value.Target
	// restarts are the addresses of those that the plan would restart, and interrupts is set if one of them is running.
	restarts   []string
	interrupts bool
}

func (s side) String() string { return "the " + string(s.role) + "'s side" }

func (s side) labels() string {
	var labels []string
	for _, node := range s.nodes {
		labels = append(labels, node.Label)
	}
	return strings.Join(labels, " and ")
}

// sideOf pairs a server with the database node in the slot of the same index, which was made for it.
func (a application) sideOf(role spec.Role, machines []plannedMachine, outputs, access *value.Hash) side {
	members := []spec.Alias{{Role: spec.Primary}, {Role: spec.Database}}
	if a.provider.roles.Now(members[0]).Role != role {
		members = []spec.Alias{{Role: spec.Replica}, {Role: spec.Database, Index: 1}}
	}
	s := side{role: role}
	for _, first := range members {
		machine, _ := machineOf(machines, a.provider.roles, first)
		node := nodeOf(outputs, first)
		target := a.provider.targetOf(node, a.parameters, access)
		if target.Presence == value.Absent || !machine.stays() {
			break
		}
		s.nodes = append(s.nodes, target)
		if machine.restarts() {
			s.restarts = append(s.restarts, machine.address)
			s.interrupts = s.interrupts || !isOff(node)
		}
	}
	return s
}

// oneSideAtATime has the replica's side restarted by itself, if the plan would restart both.
func (m *Machines) oneSideAtATime(ctx context.Context, a application, planned, access *value.Hash) (*terraform.Precaution, error) {
	machines, outputs := m.machinesIn(planned), OutputsAsTheyAre(planned)
	next, other := a.sideOf(spec.Replica, machines, outputs, access), a.sideOf(spec.Primary, machines, outputs, access)
	// What is switched off has nothing to lose by going first.
	if next.restarts == nil || other.restarts != nil && !other.interrupts {
		next, other = other, next
	}
	if next.interrupts && other.nodes != nil {
		if err := m.requireHealthy(ctx, a, other, next, m.keepingSizes(a.sizing, planned)); err != nil {
			return nil, err
		}
	}
	if next.restarts == nil || other.restarts == nil {
		return nil, nil
	}
	inseparable := &runner.Stop{Kind: "pecdm/both-sides", Choices: m.keepingSizes(a.sizing, planned),
		Msg: fmt.Sprintf("the plan would restart both sides, and Terraform cannot finish with %s by itself: "+
			"it depends on %s, or its change comes back once it has been applied", next, other)}
	inseparable.Choices = append(inseparable.Choices, runner.Choice{Why: "once the module or the parameters change only one side"})
	return &terraform.Precaution{Addresses: next.restarts, Later: other.restarts, Otherwise: inseparable,
		Why: fmt.Sprintf("restart %s first (%s), and see that it is back", next, next.labels())}, nil
}

// requireHealthy stops unless the side that stays up can serve while the other restarts.
func (m *Machines) requireHealthy(ctx context.Context, a application, staying, restarting side, keeping []runner.Choice) error {
	stop := func(problem string, choices ...[]runner.Choice) error {
		return &runner.Stop{Kind: "pecdm/side-unhealthy", Choices: slices.Concat(choices...),
			Msg: fmt.Sprintf("%s is not restarted while %s is not healthy: %s", restarting, staying, problem)}
	}
	asked, all := value.Array{}, value.Array{}
	for _, node := range staying.nodes {
		if node.Presence != value.Running {
			return stop(node.Label+" is not running", []runner.Choice{Starting(node, "to start "+node.Label)}, keeping)
		}
		asked = append(asked, value.String(node.Name))
	}
	for _, node := range slices.Concat(staying.nodes, restarting.nodes) {
		all = append(all, node)
	}
	problem, err := m.AskSide(ctx, value.NewHash().Set("nodes", all).Set("asked", asked).
		Set("boot_time", a.provider.timeToBoot(a.parameters)))
	if err != nil || problem == "" {
		return err
	}
	choices := append([]runner.Choice{{Why: "once it is healthy"}}, keeping...)
	if m.Given != nil {
		choices = append(choices, m.withParameters("to restart "+restarting.String()+" all the same, without asking any node", "stage=true"))
	}
	return stop(problem, choices)
}
