package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"pecdm/cmd/pecdm/internal/deployment"
	"pecdm/runner"
	"pecdm/tasks/terraform"
)

const forgotten = "its checkpoints, parameters and secrets"

// Scope says how far a destroy goes beyond the deployment's own machines.
type Scope struct {
	// Uninstall takes PE off machines of the operator's own, and All destroys what the user's terraform steps have made.
	Uninstall, All bool
}

// Destruction is what Destroy came to.
type Destruction struct {
	*Result
	// Earlier is when the deployment was destroyed, if that was before this run.
	Earlier time.Time
	// Untouched is set if its machines are the operator's own, and were left as they are.
	Untouched bool
}

// Destroy removes the deployment's machines, and forgets all of it but what the user's own terraform steps leave standing.
func (m *Manager) Destroy(ctx context.Context, given Given, scope Scope) (Destruction, error) {
	d, now := m.deployment, pictureOf(m.deployment)
	outcome := Destruction{Result: &Result{}, Earlier: d.Destroyed(), Untouched: now.Existing && !scope.Uninstall && !scope.All}
	if err := m.checkSameDeployment(now, given); err != nil {
		return outcome, err
	}
	// That destroy may have died before it had cleared up, or have run on another machine.
	if !outcome.Earlier.IsZero() {
		return outcome, m.forget(ctx, nil)
	}
	if err := m.checkDestroy(now, scope.Uninstall); err != nil {
		return outcome, err
	}
	jobs, err := m.teardowns(ctx, now, scope)
	if err != nil {
		return outcome, err
	}

	outcome.Began = true
	if err := m.tearDown(ctx, jobs, scope, outcome.Result); err != nil {
		return outcome, err
	}
	if !scope.All || !m.dryRun() {
		outcome.Standing, err = m.Standing(ctx)
	}
	if err != nil {
		return outcome, err
	}
	if m.dryRun() {
		forget := runner.Entry{Step: "forget", Target: "localhost", Node: "localhost", Outcome: runner.WouldRun,
			Reason: "forget " + forgotten}
		outcome.Entries = append(outcome.Entries, forget)
		return outcome, nil
	}
	// Terraform has asked, unless it had nothing to destroy.
	if m.doomed == nil {
		if err := m.operator.ConfirmDestroy(ctx, []string{forgotten + "; " + whatStays(now)}); err != nil {
			return outcome, err
		}
	}
	return outcome, m.forget(ctx, outcome.Standing)
}

// Standing lists what the user's own terraform steps have made, and not destroyed.
func (m *Manager) Standing(ctx context.Context) ([]terraform.Standing, error) {
	standing, err := m.Engine.Terraform.Standing(ctx)
	return slices.DeleteFunc(standing, func(s terraform.Standing) bool { return s.Own }), err
}

func (m *Manager) checkDestroy(now picture, uninstall bool) error {
	if err := m.Engine.Module.CheckRecorded(); err != nil {
		return err
	}
	switch {
	case uninstall && !now.Existing:
		return errors.New("uninstall=true is for provider=existing; this deployment's machines are destroyed with all that is on them")
	case uninstall && now.Open:
		return errors.New("uninstall=true is only for PE, and this deployment is edition=open; " +
			"leave it out, and remove the packages with apt")
	}
	return m.deployment.CheckVariables()
}

func whatStays(now picture) string {
	switch {
	case now.Existing && now.Open:
		return "its machines and Puppet on them stay as they are"
	case now.Existing:
		return "its machines and PE on them stay as they are, unless you add uninstall=true"
	}
	return "it has no machines, and what your own plans made stays"
}

// teardowns lists a destroy's jobs in order, and validates them.
func (m *Manager) teardowns(ctx context.Context, now picture, scope Scope) ([]teardown, error) {
	var first, machines []teardown
	var err error
	switch {
	case scope.Uninstall:
		// The hosts may be among what goes next.
		first = make([]teardown, 1)
		first[0].job, err = m.Job("pecdm::uninstall")
	case now.hasMachines && !now.Existing:
		machines = make([]teardown, 1)
		machines[0].job, err = m.Job("pecdm::destroy")
	}
	rest := machines
	if err == nil && scope.All {
		rest, err = m.withOwnSteps(ctx, machines)
	}
	if err != nil {
		return nil, err
	}
	jobs := append(first, rest...)
	var problems []error
	for _, t := range jobs {
		problems = append(problems, t.named(m.validate(ctx, m.Engine, t.job)))
	}
	return jobs, errors.Join(problems...)
}

// tearDown runs the jobs, and adds their steps to the result.
func (m *Manager) tearDown(ctx context.Context, jobs []teardown, scope Scope, result *Result) error {
	if err := m.confirmFirst(ctx, jobs, scope); err != nil {
		return err
	}
	for _, t := range jobs {
		if t.place != "" && m.options.Announce != nil && !m.dryRun() {
			m.options.Announce("In " + t.place + ":")
		}
		ran, err := m.execute(ctx, m.Engine.Environment, t.job, m.session())
		ran.dropNeedless()
		for _, e := range ran.Entries {
			e.Step = cmp.Or(t.place, e.Step)
			result.Entries = append(result.Entries, e)
		}
		result.Changed = result.Changed || ran.Changed
		if err != nil {
			return t.named(err)
		}
	}
	return nil
}

// confirmFirst asks once about all that the jobs would do. A destroy of the machines alone is left to ask for itself.
func (m *Manager) confirmFirst(ctx context.Context, jobs []teardown, scope Scope) error {
	ownSteps := slices.ContainsFunc(jobs, func(t teardown) bool { return t.place != "" })
	if m.dryRun() || !scope.Uninstall && !ownSteps {
		return nil
	}
	var lost []string
	if scope.Uninstall {
		for _, name := range slices.Sorted(maps.Keys(m.deployment.Aliases())) {
			lost = append(lost, "PE on "+name+", with its databases, code and certificates")
		}
		jobs = jobs[1:]
	}
	planned, err := m.preview(ctx, jobs)
	if err != nil {
		return err
	}
	return terraformOperator{m.operator, m}.ConfirmDestroy(ctx, slices.Concat(lost, planned, []string{forgotten}))
}

// forget removes all that this machine has of the deployment. It leaves the record that it was destroyed, or those of what still stands.
func (m *Manager) forget(ctx context.Context, standing []terraform.Standing) error {
	if m.dryRun() {
		return nil
	}
	// Their records are encrypted, together with those that are to be forgotten.
	if len(standing) > 0 && m.deployment.Keyless() {
		m.config.Warn("without its key, the deployment cannot forget " + forgotten + " and keep the rest; " +
			"run the same command once more with the key")
		return m.sandbox().Remove(ctx)
	}
	// A node whose creation was cut short may be running without Terraform knowing.
	if err := m.sandbox().Remove(ctx); err != nil {
		return err
	}
	if len(standing) == 0 {
		return errors.Join(m.Engine.Module.Forget(), m.deployment.MarkDestroyed())
	}
	var remains deployment.Remains
	for _, s := range standing {
		keys, secrets, backups := s.Records()
		remains.Keys, remains.Secrets = append(remains.Keys, keys...), append(remains.Secrets, secrets...)
		remains.Backups = append(remains.Backups, backups)
	}
	return errors.Join(m.Engine.Module.Forget(), m.deployment.ClearAllBut(remains))
}
