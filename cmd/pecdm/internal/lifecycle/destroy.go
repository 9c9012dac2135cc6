package lifecycle

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"pecdm/runner"
)

const forgotten = "its checkpoints, parameters and secrets"

// Destruction is what Destroy came to.
type Destruction struct {
	*Result
	// Earlier is when the deployment was destroyed, if that was before this run.
	Earlier time.Time
	// Untouched is set if its machines are the operator's own, and were left as they are.
	Untouched bool
}

// Destroy removes the deployment's machines, and forgets it. Machines of the operator's own stay, and lose PE only with uninstall.
func (m *Manager) Destroy(ctx context.Context, given Given, uninstall bool) (Destruction, error) {
	d, now := m.deployment, pictureOf(m.deployment)
	outcome := Destruction{Result: &Result{}, Earlier: d.Destroyed(), Untouched: now.Existing && !uninstall}
	if err := checkSameDeployment(now, given); err != nil {
		return outcome, err
	}
	// That destroy may have died before it had cleared up, or have run on another machine.
	if !outcome.Earlier.IsZero() {
		return outcome, m.forget(ctx)
	}
	if err := m.checkDestroy(now, uninstall); err != nil {
		return outcome, err
	}

	var err error
	outcome.Result, err = m.tearDown(ctx, now, uninstall)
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
	if !m.destroyConfirmed.Load() {
		if err := m.operator.ConfirmDestroy(ctx, []string{forgotten + "; " + whatStays(now)}); err != nil {
			return outcome, err
		}
	}
	return outcome, m.forget(ctx)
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

// tearDown runs the plan that removes the machines or their PE, if there is one to run.
func (m *Manager) tearDown(ctx context.Context, now picture, uninstall bool) (*Result, error) {
	nothingRun, name := &Result{Began: true}, "pecdm::destroy"
	switch {
	case uninstall:
		name = "pecdm::uninstall"
		if err := m.confirmUninstall(ctx); err != nil {
			return nothingRun, err
		}
	case now.Existing || !now.hasMachines:
		return nothingRun, nil
	}
	job, err := m.Job(name)
	if err == nil {
		err = m.validate(ctx, m.Engine, job)
	}
	if err != nil {
		return nothingRun, err
	}
	result, err := m.execute(ctx, m.Engine.Environment, job, m.session())
	result.dropNeedless()
	return result, err
}

func (m *Manager) confirmUninstall(ctx context.Context) error {
	if m.dryRun() {
		return nil
	}
	var lost []string
	for _, name := range slices.Sorted(maps.Keys(m.deployment.Aliases())) {
		lost = append(lost, "PE on "+name+", with its databases, code and certificates")
	}
	return terraformOperator{m.operator, m}.ConfirmDestroy(ctx, append(lost, forgotten))
}

// forget removes all that this machine has of the deployment, but the record that it was destroyed.
func (m *Manager) forget(ctx context.Context) error {
	if m.dryRun() {
		return nil
	}
	// A node whose creation was cut short may be running without Terraform knowing.
	if err := m.sandbox().Remove(ctx); err != nil {
		return err
	}
	return errors.Join(m.Engine.Module.Forget(), m.deployment.MarkDestroyed())
}
