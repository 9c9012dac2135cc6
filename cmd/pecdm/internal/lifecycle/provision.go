package lifecycle

import (
	"context"
	"errors"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/adopt"
	"pecdm/tasks/machines"
	"pecdm/tasks/pe"
	"pecdm/tasks/spec"
)

const provisionPlan = "pecdm::provision"

// Provision builds the deployment, or verifies and repairs the one that is there.
func (m *Manager) Provision(ctx context.Context, given Given) (*Result, error) {
	job, now, err := m.provisionJob(ctx, given)
	if err != nil {
		return &Result{}, err
	}
	wanted := job.Arguments
	staged := value.Truthy(wanted.Get("stage"))
	if err := m.allowRebuild(ctx, now); err != nil {
		return &Result{}, err
	}
	if err := m.agree(ctx, now, wanted, staged); err != nil {
		return &Result{}, err
	}
	if err := m.inspectFirst(ctx, now, wanted); err != nil {
		result := &Result{Staged: staged}
		err = m.withWaysOut(ctx, result, err)
		m.describeNodes(ctx, result, err)
		return result, err
	}
	if err := m.beginProvision(ctx, now, wanted, staged); err != nil {
		return &Result{}, err
	}

	result, err := m.build(ctx, job)
	err = m.withWaysOut(ctx, result, err)
	result.Staged, result.Open = staged, spec.ShapeOf(wanted).Open
	m.describeNodes(ctx, result, err)
	if err != nil || staged || m.dryRun() {
		return result, err
	}
	return result, errors.Join(m.deployment.Finish(), m.checkGivenPassword(ctx, now, result))
}

// provisionJob reports all that is wrong with the parameters, and with changing the deployment to them.
func (m *Manager) provisionJob(ctx context.Context, given Given) (runner.Job, picture, error) {
	now := pictureOf(m.deployment)
	job, wanted, err := m.wantedFor(ctx, provisionPlan, now, given)
	if wanted == nil {
		return job, now, err
	}
	problems := []error{err}
	_, unbound := job.Plan.Bind(job.Arguments)
	if err == nil {
		now, err = m.pictureFor(ctx, wanted)
		problems = append(problems, err)
	}
	switch {
	case !now.phase.IsInstalled():
		// Only until then, since a tarball may be deleted once it has been installed from.
		problems = append(problems, pe.CheckFiles(wanted))
	case unbound == nil:
		problems = append(problems, pe.CheckCompilers(now.parameters, m.Engine.Module.Given, wanted), m.refuseChange(now, wanted))
	}
	job.Arguments = wanted
	return job, now, errors.Join(append(problems, checkExisting(now, wanted))...)
}

// wantedFor lays the given parameters over those remembered, for a plan that takes provision's, and reports
// all that is wrong with the outcome. It gives that outcome beside an error too, unless it could not get so far.
func (m *Manager) wantedFor(ctx context.Context, name string, now picture, given Given) (runner.Job, *value.Hash, error) {
	job, err := m.Job(name)
	if err != nil {
		return job, nil, err
	}
	if err := m.Engine.Module.CheckRecorded(); err != nil {
		return job, nil, err
	}
	// This comes alone, since edition=open would also refuse every parameter of PE's that the deployment remembers.
	if now.hasMachines && !now.Existing && spec.ShapeOf(given.Parameters).Open {
		if err := machines.CheckEdition(now.parameters, given.Parameters); err != nil {
			return job, nil, errors.Join(given.Problems, err)
		}
	}
	parameters, placeErr := m.withBackupPlace(ctx, pe.Normalise(given.Parameters))
	if m.deployment.Shared() {
		parameters, err = Inline(parameters)
		if err != nil {
			return job, nil, errors.Join(given.Problems, err)
		}
	}
	job.Arguments = m.withOwnModule(now, now.parameters.Merge(parameters))
	// An adopted deployment's own module is no parameter that a file could know of.
	if given.Whole && !now.adopted {
		job.Arguments = parameters.Merge(nil)
	}
	// Resetting the list must take the keys off the nodes, not leave them unwatched.
	if job.Arguments.Get(machines.AuthorizedKeys) == nil && now.parameters.Get(machines.AuthorizedKeys) != nil {
		job.Arguments.Set(machines.AuthorizedKeys, value.Array{})
	}

	if err := m.useHooks(ctx, job.Arguments, parameters); err != nil {
		return job, nil, errors.Join(given.Problems, err)
	}
	m.Engine.Module.Given = parameters

	wanted, _ := job.Plan.Bind(job.Arguments) // validation reports what does not fit
	wanted = machines.Complete(wanted)
	problems := []error{given.Problems, placeErr, m.validate(ctx, m.Engine, job), m.checkReplaceable(), pe.CheckGiven(parameters, wanted)}
	if wanted.Has("provider") {
		problems = append(problems, m.checkMachines(ctx, now, wanted), m.checkReplicaStays(wanted))
	}
	return job, wanted, errors.Join(problems...)
}

// checkMachines reports what stands in the way of making the machines.
func (m *Manager) checkMachines(ctx context.Context, now picture, wanted *value.Hash) error {
	if !now.adopted {
		return m.Engine.Module.Check(ctx, wanted)
	}
	// Check would take the original's module for the user's own, and advise adding variables to it.
	return errors.Join(adopt.CheckSizes(wanted), m.Engine.Module.Check(ctx, wanted.Without(spec.Names(spec.ByRole)...)))
}

// checkExisting has the rules for machines that the operator brings.
func checkExisting(now picture, wanted *value.Hash) error {
	var problems []error
	if now.Existing && now.phase.IsInstalled() {
		problems = append(problems, machines.CheckEdition(now.parameters, wanted))
	}
	shape := spec.ShapeOf(wanted)
	if shape.Existing && !shape.Open && wanted.Get("console_password") == nil && now.parameters.Get("console_password") == nil {
		problems = append(problems, errors.New("parameter 'console_password' is required with provider=existing, "+
			"since PE may be there already, with a password of its own"))
	}
	return errors.Join(problems...)
}

// agree settles what needs the operator before anything is made: a change to
// a finished deployment, and the console's password, which it sets in wanted.
func (m *Manager) agree(ctx context.Context, now picture, wanted *value.Hash, staged bool) error {
	// A password that is not given stays as it is.
	if wanted.Get("console_password") == nil {
		wanted.Set("console_password", now.parameters.Get("console_password"))
	}
	if changes := m.changes(now, wanted); len(changes) > 0 && now.finished {
		plan := func() []string { return m.planFor(ctx, now, wanted) }
		if err := m.operator.ConfirmChanges(ctx, changes, plan); err != nil {
			return err
		}
	}
	if staged || spec.ShapeOf(wanted).Open || wanted.Get("console_password") != nil {
		return nil
	}
	password, err := m.consolePassword(ctx)
	wanted.Set("console_password", value.Sensitive{Secret: value.String(password)})
	return err
}

// planFor describes Terraform's plan for other parameters. It is empty if they change no resource, and
// also if there is no plan to be had, since the run itself says what is in the way, and how to get past it.
func (m *Manager) planFor(ctx context.Context, now picture, wanted *value.Hash) []string {
	arguments := spec.Only(spec.ForMachines, wanted)
	if now.Existing || len(m.changes(now, arguments)) == 0 {
		return nil
	}
	report, _ := m.query(ctx, m.Engine, dryRunOf("pecdm::machines", arguments))
	if report == nil {
		return nil
	}
	return plannedLines(report)
}

// beginProvision takes the deployment, and proposes what it is to remember at its first change.
func (m *Manager) beginProvision(ctx context.Context, now picture, wanted *value.Hash, staged bool) error {
	if err := m.begin(ctx); err != nil {
		return err
	}
	if now.adopted && value.Truthy(wanted.Get("update_module")) && !m.dryRun() {
		if err := adopt.UpdateOverlay(m.deployment.Dir(), now.Provider); err != nil {
			return err
		}
	}
	proposed := wanted.Without(spec.Names(spec.OneRun)...)
	if now.phase.IsInstalled() && !staged {
		proposed = pe.WithPoolOf(now.parameters, proposed)
	}
	m.deployment.Propose(proposed, nil)
	if m.mayReplace(spec.Replica) {
		return pe.PermitForgetting(m.deployment.Journal())
	}
	return nil
}

// build runs a provision's or an upgrade's job. If the last one is unfinished, this one may take over a step that is still at work.
func (m *Manager) build(ctx context.Context, job runner.Job) (*Result, error) {
	resumes := unfinishedRun(m.deployment.Journal()) != nil
	result, err := m.execute(ctx, m.Engine.Environment, job, m.session())
	result.Changed = result.Changed || resumes
	return result, err
}
