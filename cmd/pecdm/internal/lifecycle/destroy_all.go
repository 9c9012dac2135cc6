package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"pecdm/runner"
)

// teardown is one job of a destroy. Place names the user's folder that it is for, if it is for one.
type teardown struct {
	job   runner.Job
	place string
}

// withOwnSteps adds a job for each workspace of the user's own steps. All go newest first, the
// machines too, since a plan may have made their network before them and their DNS records after.
func (m *Manager) withOwnSteps(ctx context.Context, machines []teardown) ([]teardown, error) {
	standing, err := m.Engine.Terraform.Standing(ctx)
	if err != nil {
		return nil, err
	}
	var all []teardown
	for _, s := range standing {
		if s.Own {
			all, machines = append(all, machines...), nil
			continue
		}
		if m.deployment.Keyless() {
			return nil, fmt.Errorf("the variables of %s are encrypted, so --all needs the deployment's key or passphrase", s)
		}
		job, err := m.Job("pecdm::destroy_folder")
		if err != nil {
			return nil, err
		}
		job.Arguments, err = s.DestroyInputs()
		if err != nil {
			return nil, err
		}
		all = append(all, teardown{job: job, place: s.String()})
	}
	return append(all, machines...), nil
}

// preview plans every job before any runs, so that a stop in one of them leaves all whole. It gives the lines of a question.
func (m *Manager) preview(ctx context.Context, jobs []teardown) ([]string, error) {
	var lines []string
	for _, t := range jobs {
		job := t.job
		job.DryRun = true
		report, err := runner.Run(ctx, m.Engine.Environment, job, runner.Session{Draining: m.options.Draining})
		if err != nil {
			return nil, t.named(err)
		}
		lines = append(lines, plannedLines(report)...)
	}
	return lines, nil
}

// named says which folder an error is about, since all of them have the same step.
func (t teardown) named(err error) error {
	if err == nil || t.place == "" || errors.Is(err, runner.ErrInterrupted) {
		return err
	}
	if stop, stopped := errors.AsType[*runner.Stop](err); stopped {
		stop.Msg = "in " + t.place + ":\n" + stop.Msg
		return stop
	}
	return fmt.Errorf("in %s: %w", t.place, err)
}
