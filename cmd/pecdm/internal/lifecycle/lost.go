package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pecdm/cmd/pecdm/internal/backup"
	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/pe"
	"pecdm/tasks/spec"
)

// This file sees to it that every stop for a lost primary leads somewhere.

// instead is the choice to run another command on the same deployment.
func instead(why string, command ...string) runner.Choice {
	return runner.Choice{Why: why, First: command, Last: true}
}

func isFailover(choice runner.Choice) bool { return slices.Equal(choice.First, []string{"failover"}) }

func allowing(aliases ...string) []string {
	var args []string
	for _, alias := range aliases {
		args = append(args, "--allow-replace", alias)
	}
	return args
}

// requireSettled stops an operation while a failover or a restore is unfinished, since the roles or the CA may be half changed.
func (m *Manager) requireSettled(now picture) error {
	switch now.phase {
	case spec.FailingOver:
		return &runner.Stop{Kind: "pecdm/failover-unfinished", Msg: "a failover has begun, and has not ended",
			Choices: []runner.Choice{instead("to finish it", "failover")}}
	case spec.Restoring:
		return &runner.Stop{Kind: "pecdm/restore-unfinished", Msg: "the restore of " + m.deployment.Recovery().Data + " has not ended",
			Choices: []runner.Choice{instead("to finish it", "restore")}}
	}
	return nil
}

// waysOut lists them, the one that loses least first. InProvision is set if the rebuild can be the running command with more flags.
func (m *Manager) waysOut(ctx context.Context, loss *pe.Loss, inProvision bool) []runner.Choice {
	if loss == nil {
		return nil
	}
	choices := slices.Clone(loss.Failover)
	replaced := append([]string{string(spec.Primary)}, loss.Missing...)
	if newest, _ := m.newestBackup(ctx); newest != nil {
		why := fmt.Sprintf("to restore the backup of %s ago, which keeps every node's certificate and loses what has happened since",
			backup.Age(time.Since(newest.Created)))
		if newest.Scope == backup.CA {
			why = "to restore the backup of the CA, which keeps every node's certificate and loses PuppetDB's data, the code and the settings"
		}
		if !loss.Certain {
			why = "once its machine has been deleted, " + why
		}
		choices = append(choices, instead(why, append([]string{"restore"}, allowing(replaced...)...)...))
	}
	if !loss.Certain {
		return choices
	}
	// The running command has some of those flags already.
	further := func(aliases []string) []string {
		given := func(alias string) bool { return inProvision && slices.Contains(m.options.Job.AllowReplace, alias) }
		return allowing(slices.DeleteFunc(slices.Clone(aliases), given)...)
	}
	rebuild := runner.Choice{Args: further(replaced),
		Why: "to build an empty primary with a new CA, losing all data, code and settings, and every agent's certificate"}
	switch {
	case loss.Certified == nil:
	case pictureOf(m.deployment).Existing:
		rebuild.Why = "once you have uninstalled Puppet from every other node, " + rebuild.Why
	default:
		rebuild.Why += ". That erases " + strings.Join(loss.Certified, ", ") + " too"
		rebuild.Args = append(append(rebuild.Args, further(loss.Certified)...), "--yes")
	}
	if !inProvision {
		rebuild = instead(rebuild.Why, append([]string{"provision"}, rebuild.Args...)...)
	}
	return append(choices, rebuild)
}

// withWaysOut looks at the servers when a provision has stopped, or has not reached the primary. If that is lost, it offers the ways out.
func (m *Manager) withWaysOut(ctx context.Context, result *Result, err error) error {
	now := pictureOf(m.deployment)
	stop, stopped := errors.AsType[*runner.Stop](err)
	concerned := stopped && (stop.Kind == "pecdm/conflict" || slices.ContainsFunc(stop.Choices, m.replacesServer))
	if !now.hasFacts() || !now.hasMachines || !concerned && !m.missedPrimary(result) {
		return err
	}
	found, inspectErr := m.inspect(ctx)
	switch {
	case inspectErr != nil && stopped && now.Replica:
		stop.Msg += "\nIf the primary is lost, its replica holds the only live copy of the CA: fail over to that, and replace nothing. " +
			"It could not be asked: " + inspectErr.Error()
		return stop
	case inspectErr != nil:
		return err
	case found.Failover() != nil && stopped && slices.ContainsFunc(stop.Choices, isFailover):
		// The run has found that out itself, and may have more to say.
		return err
	case found.Failover() != nil:
		return found.Failover()
	}
	loss := found.Loss()
	switch {
	case loss == nil || stopped && !loss.Certain:
		return err
	case stopped:
		msg := stop.Msg
		if !strings.Contains(msg, loss.Warning) || loss.Warning == "" {
			msg = strings.TrimSpace(msg + "\nThe primary is lost. " + loss.Warning)
		}
		return &runner.Stop{Kind: stop.Kind, Msg: msg, Choices: m.waysOut(ctx, loss, true)}
	}
	result.Otherwise = m.waysOut(ctx, loss, true)
	return err
}

// missedPrimary reports whether a step failed because the primary did not answer.
func (m *Manager) missedPrimary(result *Result) bool {
	return slices.ContainsFunc(result.Entries, func(e runner.Entry) bool {
		unreached := e.Kind == "wait" || e.Result.Hash("_error").Text("kind") == value.KindConnect
		return e.Outcome == runner.Failed && unreached && m.deployment.Aliases()[e.Target] == string(spec.Primary)
	})
}

func (m *Manager) replacesServer(choice runner.Choice) bool {
	isServer := func(node string) bool {
		role := spec.Role(cmp.Or(m.deployment.Aliases()[node], node))
		return role == spec.Primary || role == spec.Replica
	}
	return slices.Contains(choice.Args, "--allow-replace") && slices.ContainsFunc(choice.Args, isServer)
}

// allowRebuild lets --allow-replace primary start afresh once the primary is certainly gone. The other
// nodes that it names rest on the lost CA, so Terraform makes them anew. A recovery that cannot end is given up.
func (m *Manager) allowRebuild(ctx context.Context, now picture) error {
	unsettled := m.requireSettled(now)
	if !now.hasMachines || !m.mayReplace(spec.Primary) || unsettled == nil && len(m.options.Job.AllowReplace) == 1 {
		return unsettled
	}
	found, err := m.tryInspect(ctx)
	if err != nil || found == nil || !found.PrimaryGone() || now.phase == spec.FailingOver && found.Loss().Failover != nil {
		return cmp.Or(err, unsettled)
	}
	m.primaryGone.Store(true)
	for alias, id := range found.Loss().IDs {
		if id != "" && slices.Contains(m.options.Job.AllowReplace, alias) {
			m.Engine.Module.Doomed = append(m.Engine.Module.Doomed, id)
		}
	}
	return nil
}
