package machines

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/remote"
	"pecdm/tasks/sandbox"
	"pecdm/tasks/spec"
	"pecdm/tasks/terraform"
)

// This file has the plan functions of 'pecdm stop' and 'pecdm start'. Those apply the deployment's
// module as it was last applied, and of its plan only the changes that switch machines off or on.

// stoppedVariable is the module's, and is true only in the apply of a stop.
const stoppedVariable = "stopped"

// switching is the machines that a run is about to switch on or off.
type switching struct {
	provider   provider
	parameters *value.Hash
	// dir is the module's folder.
	dir string
	on  bool
	// nodes are those of this switch, and due all that are not yet as wanted. Both are in a safe order.
	nodes, due []*value.Target
	hasReplica bool
}

// startOrder puts each role after those that it needs. The replica comes before the primary, so that it can be asked.
func startOrder() []spec.Role {
	return []spec.Role{spec.Database, spec.Replica, spec.Primary, spec.Compiler, spec.Agent}
}

// stopOrder takes the primary's clients away first.
func stopOrder() []spec.Role {
	return []spec.Role{spec.Agent, spec.Compiler, formerRole, spec.Replica, spec.Primary, spec.Database}
}

// switchingOf reads the arguments that these functions share: the machines, 'on' or 'off', and optionally some roles.
func (m *Machines) switchingOf(args []value.Value) (switching, *value.Hash, error) {
	if len(args) < 2 {
		return switching{}, nil, errors.New("expects the machines, 'on' or 'off', and optionally a list of roles")
	}
	hashes, err := Hashes(args[:1], 1)
	if err != nil {
		return switching{}, nil, err
	}
	machines := hashes[0]
	s := switching{parameters: m.Deployment.Parameters(), on: args[1] == value.String("on")}
	order, from := stopOrder(), value.Running
	if s.on {
		order, from = startOrder(), value.Stopped
	}
	all := Targets(machines)
	if former := Former(machines); former != nil {
		all = append(all, former)
	}
	for _, role := range order {
		for _, target := range all {
			if target.Vars.Text("role") == string(role) && target.Presence == from {
				s.due = append(s.due, target)
			}
		}
	}
	s.nodes, s.hasReplica = s.due, Select(Targets(machines), string(spec.Replica)) != nil
	if len(args) > 2 {
		roles, _ := args[2].(value.Array)
		hasOtherRole := func(node *value.Target) bool { return !slices.Contains(roles, node.Vars.Get("role")) }
		s.nodes = slices.DeleteFunc(slices.Clone(s.due), hasOtherRole)
	}
	if !spec.ShapeOf(s.parameters).Existing {
		s.provider, err = m.provider(s.parameters)
	}
	return s, machines, err
}

// toSwitch is the plan function that lists, in a safe order, the machines that are not yet on, or off.
func (m *Machines) toSwitch(_ context.Context, args []value.Value) (value.Value, error) {
	s, _, err := m.switchingOf(args)
	nodes := value.Array{}
	for _, node := range s.nodes {
		nodes = append(nodes, node)
	}
	return nodes, err
}

// mayStartPrimary is the plan function that asks the replica before a stopped primary is started; fence.go says why.
func (m *Machines) mayStartPrimary(ctx context.Context, args []value.Value) (value.Value, error) {
	hashes, err := Hashes(args, 1)
	if err != nil {
		return nil, err
	}
	primary, replica := Select(Targets(hashes[0]), string(spec.Primary)), Select(Targets(hashes[0]), string(spec.Replica))
	switch {
	case primary == nil || primary[0].Presence != value.Stopped || replica == nil:
		return nil, nil
	case replica[0].Presence == value.Absent:
		return nil, replicaGone(primary[0], replica[0].Name)
	case replica[0].Presence == value.Stopped:
		// Only a dry run gets here, since a real one has started the replica or has stopped.
		return nil, nil
	}
	doubt, err := m.AskReplica(ctx, value.NewHash().Set("nodes", value.Array{primary[0], replica[0]}).
		Set("replica", replica[0]).Set("boot_time", hashes[0].Get("boot_time")))
	if err != nil || doubt == "" {
		return nil, err
	}
	return nil, unsettled(primary[0], replica[0].Name, doubt, runner.Choice{Why: "once the replica can tell"})
}

// narrowToSwitch is the plan function after which Except leaves alone all else in the module's plan.
// It takes the module before the other arguments, and gives Terraform's variables.
func (m *Machines) narrowToSwitch(_ context.Context, args []value.Value) (value.Value, error) {
	module, err := Hashes(args[:min(1, len(args))], 1)
	if err != nil {
		return nil, err
	}
	s, _, err := m.switchingOf(args[1:])
	if err != nil {
		return nil, err
	}
	s.dir = module[0].Text("dir")
	m.mu.Lock()
	defer m.mu.Unlock()
	m.switching = s
	if s.on {
		return module[0].Hash("vars"), nil
	}
	return module[0].Hash("vars").Merge(nil).Set(stoppedVariable, value.Boolean(true)), nil
}

// exceptions picks from a plan the changes that do nothing but switch the machines.
func (s switching) exceptions(planned *value.Hash) terraform.Exceptions {
	var starters, switches []string
	for _, node := range hashesIn(value.Reveal(planned.Hash("outputs").Get("nodes"))) {
		first := firstAlias(node)
		if Select(s.nodes, s.provider.roles.Now(first).String()) != nil {
			starters = append(starters, s.provider.starterOf(first))
		}
	}
	for _, change := range hashesIn(planned.Get("changes")) {
		address := change.Text("address")
		isStarter := func(starter string) bool { return starter != "" && strings.HasPrefix(address, starter) }
		if slices.ContainsFunc(starters, isStarter) && onlySwitches(change) {
			switches = append(switches, address)
		}
	}
	otherwise := s.byHand("Terraform cannot switch these machines without changing something else too")
	otherwise.Choices = append(otherwise.Choices,
		runner.Choice{Why: "to see those other changes", First: []string{"provision", "--dry-run"}, Last: true})
	return terraform.Exceptions{Leave: func(address string) bool { return !slices.Contains(switches, address) }, Otherwise: otherwise}
}

// onlySwitches matters on Google Cloud, where the machine's own resource is the switch, and may have other changes due.
func onlySwitches(change *value.Hash) bool {
	if change.Text("role") == "" {
		return !removes(change)
	}
	return change.Text("action") == "update" && !slices.ContainsFunc(hashesIn(change.Get("attributes")), func(attribute *value.Hash) bool {
		return attribute.Text("name") != "desired_status" && !value.Truthy(attribute.Get("unknown"))
	})
}

// stopKeeper is a Deployment that records whether it was stopped on purpose.
type stopKeeper interface {
	Stopped() time.Time
	SetStopped(time.Time) error
}

// noteStopped is the chore that records it. It takes true or false.
func (m *Machines) noteStopped(_ context.Context, args []value.Value) (value.Value, error) {
	stopped := slices.Equal(args, []value.Value{value.Boolean(true)})
	keeper, ok := m.Deployment.(stopKeeper)
	wasStopped := ok && !keeper.Stopped().IsZero()
	if !ok || stopped == wasStopped {
		return &runner.Chore{}, nil
	}
	what, at := "record that the deployment is no longer stopped", time.Time{}
	if stopped {
		what, at = "record that the deployment is stopped on purpose", time.Now()
	}
	return &runner.Chore{What: what, Do: func() error { return keeper.SetStopped(at) }}, nil
}

// Procedures returns the tasks that are written in Go, by name.
func (m *Machines) Procedures() map[string]remote.Procedure {
	return map[string]remote.Procedure{"pecdm::cut_power": m.cutPower}
}

// cutPower stops a local node from outside, as a cloud's console would.
func (m *Machines) cutPower(ctx context.Context, parameters *value.Hash, _ remote.TaskRunner) (*value.Hash, error) {
	nodes, name := sandbox.Open(filepath.Join(m.Deployment.Dir(), "sandbox")), parameters.Text("name")
	if parameters.Text("action") != "check" {
		return value.NewHash(), nodes.Stop(ctx, name)
	}
	running, err := nodes.Running(ctx, name)
	if running {
		return value.NewHash().Set("state", value.String("absent")).Set("reason", value.String("it is running")), err
	}
	return value.NewHash().Set("state", value.String("ok")).Set("reason", value.String("it is stopped")), err
}
