package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"pecdm/cmd/pecdm/internal/deployment"
	"pecdm/cmd/pecdm/internal/lifecycle"
	"pecdm/runner/value"
)

func (inv *invocation) stop(ctx context.Context, words []string) error {
	err := inv.runRoutine(ctx, words, (*lifecycle.Manager).Stop)
	if err == nil && !inv.flags.dryRun {
		inv.console.Report("Deployment '%s' is stopped, and keeps its disks. '%s' starts it.", inv.deployment.Name, inv.spell("start"))
	}
	return err
}

func (inv *invocation) startMachines(ctx context.Context, words []string) error {
	return inv.runRoutine(ctx, words, (*lifecycle.Manager).Start)
}

func (inv *invocation) roll(ctx context.Context, words []string) error {
	return inv.runRoutine(ctx, words, func(m *lifecycle.Manager, ctx context.Context, given lifecycle.Given) (*lifecycle.Result, error) {
		listed := inv.flags.targets.Value()
		if len(listed) > 0 && given.Parameters.Has("targets") {
			return inv.result, errors.New("targets are given both with --targets and as the parameter 'targets'; keep one")
		}
		if len(listed) > 0 {
			given.Parameters.Set("targets", value.String(strings.Join(listed, ",")))
		}
		return m.Roll(ctx, given)
	})
}

// operation is one whose plan has a few parameters of its own.
type operation func(*lifecycle.Manager, context.Context, lifecycle.Given) (*lifecycle.Result, error)

// runRoutine ends with how the nodes stand, if the run has got as far as finding that out.
func (inv *invocation) runRoutine(ctx context.Context, words []string, run operation) error {
	if err := inv.requireDeployment(true); err != nil {
		return err
	}
	manager, given, err := inv.beginOwn(ctx, words)
	if err != nil {
		return err
	}
	inv.result, err = run(manager, ctx, given)
	if inv.result.Value == nil || inv.flags.dryRun {
		return err
	}
	inv.summarise(err)
	inv.console.Print("")
	inv.printNodes()
	inv.printWarnings()
	return err
}

// stoppedAt is undef unless the deployment was stopped on purpose.
func stoppedAt(d *deployment.Deployment) value.Value {
	if d == nil || d.Stopped().IsZero() {
		return nil
	}
	return value.String(d.Stopped().Format(time.RFC3339))
}
