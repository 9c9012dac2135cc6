package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"pecdm/cmd/pecdm/internal/engine"
	"pecdm/cmd/pecdm/internal/hooks"
	"pecdm/cmd/pecdm/internal/outline"
	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/pe"
	"pecdm/tasks/spec"
	"pecdm/tasks/terraform"
)

const (
	defaultConcurrency = 100
	terraformKind      = "terraform"
)

// Concurrency is how many machines are worked on at once.
func (m *Manager) Concurrency() int {
	return cmp.Or(m.options.Job.Concurrency, m.Engine.Project.Concurrency, defaultConcurrency)
}

// Job is a plan with the operator's flags. Beside an error it has as much of the plan as could be read.
func (m *Manager) Job(name string) (runner.Job, error) {
	job := m.options.Job
	job.Concurrency = m.Concurrency()
	p, err := m.Engine.Library.Plan(name, nil)
	if p != nil {
		job.Plan, job.Root = p, m.Engine.Root(p)
	}
	return job, err
}

// RunPlan runs a user's own plan, which has been validated.
func (m *Manager) RunPlan(ctx context.Context, job runner.Job) (*Result, error) {
	if err := m.begin(ctx); err != nil {
		return &Result{}, err
	}
	env := m.Engine.Environment
	env.Functions = maps.Clone(env.Functions)
	env.Functions["pecdm::module"] = m.guarded(env.Functions["pecdm::module"])
	session := m.session()
	session.Announce = m.options.Announce
	result, err := m.execute(ctx, env, job, session)
	return result, m.withWaysOut(ctx, result, err)
}

// lock takes the deployment, unless this is a dry run.
func (m *Manager) lock(ctx context.Context) error {
	if m.dryRun() {
		return m.deployment.CheckKey()
	}
	return m.deployment.Lock(ctx, m.options.Holder)
}

// begin takes the deployment, and makes it exist.
func (m *Manager) begin(ctx context.Context) error {
	if err := m.lock(ctx); err != nil {
		return err
	}
	return m.deployment.Begin()
}

func (m *Manager) session() runner.Session {
	d := m.deployment
	session := runner.Session{Journal: d.Journal(), Vault: d, Results: d.Results(), Draining: m.options.Draining}
	if d.Shared() {
		session.Here = cmp.Or(d.Site(), "a machine that has only looked")
	}
	return session
}

// validate checks a built-in plan's job. Existing machines need no Terraform, although the plans have steps for it.
func (m *Manager) validate(ctx context.Context, e *engine.Engine, job runner.Job) error {
	env := e.Environment
	if pictureOf(m.deployment).Existing {
		env.Actions = maps.Clone(env.Actions)
		env.Actions[terraformKind] = unchecked{e.Terraform}
	}
	return runner.Validate(ctx, env, job)
}

type unchecked struct{ runner.Action }

func (unchecked) Validate(runner.Call) error { return nil }

// execute runs a job, and remembers the parameters that have been proposed as far as the run bears them out.
func (m *Manager) execute(ctx context.Context, env runner.Environment, job runner.Job, session runner.Session) (*Result, error) {
	var changed atomic.Bool
	session.Observer = m.operator.Observer(outline.Of(ctx, env.Library, job))
	session.BeforeChange = func() error {
		changed.Store(true)
		return m.rememberBeforeChange()
	}
	report, err := runner.Run(ctx, env, job, session)
	result := &Result{Began: true, Changed: changed.Load(), Entries: report.Entries, Value: report.Value}
	switch {
	case err == nil:
		return result, m.rememberAfter(report)
	case passedGuard(report) && !pictureOf(m.deployment).hasFacts():
		// Until PE is there, what Terraform has accepted is what the next run should go on with.
		return result, errors.Join(err, m.keepHooks(), m.remember())
	}
	return result, err
}

func (m *Manager) rememberBeforeChange() error {
	if m.primaryGone.Swap(false) {
		if err := m.deployment.SetPhase(spec.Staged); err != nil {
			return err
		}
	}
	if err := m.keepHooks(); err != nil {
		return err
	}
	return m.remember(m.heldBack()...)
}

// heldBack names the parameters whose new values a run has yet to bear out.
func (m *Manager) heldBack() []string {
	var heldBack spec.Trait
	now := pictureOf(m.deployment)
	// What a restore gives is known to be the backup's.
	if now.hasFacts() && !m.restoring {
		heldBack = spec.Proven
	}
	// --allow-replace lets in changes that hold only once the primary has in fact been replaced.
	if now.phase.IsInstalled() && m.mayReplace(spec.Primary) {
		heldBack |= spec.FixedByPrimary
	}
	return spec.Names(heldBack)
}

func (m *Manager) rememberAfter(report *runner.Report) error {
	var unproven []string
	if pictureOf(m.deployment).hasFacts() && !m.dryRun() && !m.restoring {
		unproven = pe.Unproven(report.Entries)
	}
	m.warnOfUnproven(unproven)
	// The run may have shown that the hooks need more files.
	if err := m.config.Hooks.Keep(); err != nil {
		return err
	}
	if err := m.remember(unproven...); err != nil {
		return err
	}
	return hooks.Forget(m.deployment)
}

func (m *Manager) warnOfUnproven(names []string) {
	for _, name := range m.deployment.Differing(names...) {
		m.config.Warn(fmt.Sprintf("nothing in this run showed that PE has the new '%s', so the old one is still the one remembered", name))
	}
}

// remember first notes which of dns_alt_names change, so that a later run can still put that in the certificates.
func (m *Manager) remember(heldBack ...string) error {
	d := m.deployment
	if err := pe.NoteChangedNames(d.Journal(), d.Parameters(), d.Proposed()); err != nil {
		return err
	}
	return d.Remember(heldBack...)
}

// passedGuard reports whether the run came to Terraform, and got through each of its steps that began.
func passedGuard(report *runner.Report) bool {
	begun := slices.DeleteFunc(slices.Clone(report.Entries), func(e runner.Entry) bool { return e.Kind != terraformKind || e.Target == "" })
	stuck := slices.ContainsFunc(begun, func(e runner.Entry) bool { return e.Outcome != runner.Verified && e.Outcome != runner.Ran })
	return len(begun) > 0 && !stuck
}

// query runs a built-in plan that changes no machine: in silence, with none of the operator's flags, and with no checkpoints.
func (m *Manager) query(ctx context.Context, e *engine.Engine, job runner.Job) (*runner.Report, error) {
	var err error
	job.Plan, err = e.Library.Plan(job.Root, nil)
	if err != nil {
		return nil, err
	}
	job.Concurrency = m.Concurrency()
	if err := m.validate(ctx, e, job); err != nil {
		return nil, err
	}
	return runner.Run(ctx, e.Environment, job, runner.Session{Draining: m.options.Draining})
}

// plannedLines describes, for a question, the Terraform plans that a dry run has found to change something.
func plannedLines(report *runner.Report) []string {
	var lines []string
	for _, e := range report.Entries {
		changes, _ := e.Result.Get("changes").(value.Array)
		if e.Kind == terraformKind && e.Outcome == runner.WouldRun && len(changes) > 0 {
			lines = append(lines, terraform.Describe(e.Result)...)
		}
	}
	return lines
}

// dryRunOf is a job for query.
func dryRunOf(plan string, arguments *value.Hash) runner.Job {
	return runner.Job{Root: plan, Arguments: arguments, DryRun: true}
}
