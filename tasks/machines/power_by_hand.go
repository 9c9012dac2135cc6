package machines

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// This file gives the operator the cloud's own commands, where Terraform cannot switch machines off or on.

// requireSwitch stops with the cloud's commands, before anything has changed, where Terraform cannot switch the machines.
func (m *Machines) requireSwitch(ctx context.Context, args []value.Value) (value.Value, error) {
	s, machines, err := m.switchingOf(args)
	if err != nil || len(s.nodes) == 0 {
		return nil, err
	}
	if spec.ShapeOf(s.parameters).Existing {
		stop := s.byHand("pecdm did not make these machines, and could not start them again")
		stop.Choices = stop.Choices[:len(s.nodes)]
		return nil, stop
	}
	if s.provider.starter == nil {
		return nil, m.withoutTerraform(ctx, s, machines)
	}
	if s.on || !s.provider.cloud {
		return nil, nil
	}
	files, err := m.keptModule()
	if err != nil {
		return nil, moduleError(err)
	}
	code, err := codeOf(files, "")
	if err != nil || slices.Contains(code.Blocks, "variable "+stoppedVariable) {
		return nil, moduleError(err)
	}
	stop := s.byHand("this deployment's Terraform module has no variable '" + stoppedVariable + "', and so cannot stop machines")
	if s.parameters.Get("module_dir") == nil {
		update := runner.Choice{Why: "to take this pecdm's module, which can", First: []string{"provision", "update_module=true"}}
		stop.Choices = append([]runner.Choice{update}, stop.Choices...)
	}
	return nil, stop
}

// withoutTerraform offers no command for the primary until its replica has been asked.
func (m *Machines) withoutTerraform(ctx context.Context, s switching, machines *value.Hash) error {
	const why = "Terraform cannot switch machines off or on in this cloud"
	if !s.on {
		return s.byHand(why)
	}
	if Select(s.nodes, string(spec.Replica)) != nil {
		s.nodes = Select(s.nodes, string(spec.Replica))
		return s.byHand(why)
	}
	_, err := m.mayStartPrimary(ctx, []value.Value{machines})
	if err != nil {
		return err
	}
	return s.byHand(why)
}

// requireSwitched takes the machines as they are after a switch.
func (m *Machines) requireSwitched(_ context.Context, args []value.Value) (value.Value, error) {
	s, _, err := m.switchingOf(args)
	if err != nil || len(s.nodes) == 0 || !m.Deployment.Locked() {
		return nil, err
	}
	return nil, s.byHand("Terraform's plan has no change that would only switch these machines")
}

// byHand is the stop that gives the command for each machine that is still due.
func (s switching) byHand(why string) *runner.Stop {
	verb, state, choose := "stop", "stopped", stopping
	if s.on {
		verb, state, choose = "start", "running", Starting
	}
	stop := &runner.Stop{Kind: "pecdm/switch-by-hand", Msg: fmt.Sprintf("%s. You can %s them yourself, in this order", why, verb)}
	for _, node := range s.due {
		// The primary is among a switch's nodes only once the replica has been asked.
		if s.on && s.hasReplica && node.Label == string(spec.Primary) && !slices.Contains(s.nodes, node) {
			stop.Msg += ". The rest follows once the replica can say that it has not been promoted"
			break
		}
		choice := choose(node, "to "+verb+" "+node.Label)
		choice.Last = choice.First != nil || choice.Mends != nil
		stop.Choices = append(stop.Choices, choice)
	}
	stop.Choices = append(stop.Choices, runner.Choice{Why: "once they are " + state})
	return stop
}

// stopping is Starting's opposite. Every module that is in use gives only the command that starts a machine.
func stopping(target *value.Target, why string) runner.Choice {
	start := target.Vars.Text("start_command")
	// A machine that Azure has only stopped is still paid for.
	stop := strings.NewReplacer("aws ec2 start-instances ", "aws ec2 stop-instances ",
		"gcloud compute instances start ", "gcloud compute instances stop ", "az vm start ", "az vm deallocate ").Replace(start)
	switch {
	case stop != start:
		return runner.Choice{Why: why, Command: stop}
	case target.Vars.Text("provider") == "local":
		return runner.Choice{Why: why, First: []string{"sandbox", "stop", target.Label}}
	case target.ID == "":
		return runner.Choice{Why: why, Mends: []runner.Mend{{Target: target, Command: "systemctl poweroff"}}}
	}
	return runner.Choice{Why: "once you have stopped " + target.Label + " yourself"}
}
