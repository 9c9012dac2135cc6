package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"pecdm/cmd/pecdm/internal/hooks"
	"pecdm/plans"
	"pecdm/runner"
	"pecdm/runner/value"
)

// useHooks puts an engine that can run the wanted hooks in place of the first, which knows only the built-in plans.
func (m *Manager) useHooks(ctx context.Context, wanted, given *value.Hash) error {
	here := m.config.Project
	here.Builtin = plans.Modules()
	found, err := hooks.Open(m.deployment, wanted, given, here)
	if err != nil || found == nil {
		return err
	}
	m.config.Hooks, m.config.Project = found, found.Project
	next, err := m.newEngine(ctx)
	if err != nil {
		return err
	}
	m.Engine.Close(ctx)
	m.Engine = next

	var problems []error
	for _, name := range hooks.Named(wanted) {
		for _, problem := range runner.Problems(m.validateHook(ctx, found.Plans[wanted.Text(name)])) {
			problems = append(problems, fmt.Errorf("parameter '%s': %w", name, problem))
		}
	}
	return errors.Join(append(problems, found.Check())...)
}

// validateHook is also for a hook that this run will not come to, since it shows which files the deployment has to keep.
func (m *Manager) validateHook(ctx context.Context, ref string) error {
	p, err := m.Engine.Library.Plan(ref, nil)
	if err != nil {
		return err
	}
	name, err := p.TargetsParameter()
	if err != nil {
		return fmt.Errorf("a hook is called with the nodes as its targets, and %w", err)
	}
	arguments := value.NewHash().Set(name, value.Unknown{Source: "the nodes"})
	return runner.Validate(ctx, m.Engine.Environment, runner.Job{Plan: p, Arguments: arguments})
}
