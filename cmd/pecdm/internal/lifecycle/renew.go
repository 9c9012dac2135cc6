package lifecycle

import (
	"context"
	"errors"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/pe"
)

const renewPlan = "pecdm::renew"

// Renew gives a node a new certificate or, if the node is "ca", extends the CA. It resumes a renewal that is unfinished.
func (m *Manager) Renew(ctx context.Context, node value.Value, given Given) (*Result, error) {
	now, err := m.requireMachines()
	if err != nil {
		return &Result{}, err
	}
	job, err := m.renewJob(ctx, now, node, given)
	if err == nil {
		err = m.requireStarted(ctx)
	}
	if err != nil {
		return &Result{}, err
	}
	result, err := m.execute(ctx, m.Engine.Environment, job, m.session())
	m.describeNodes(ctx, result, err)
	return result, err
}

// renewJob accepts provision's parameters, so that one file serves both, but only those that its plan has may differ.
func (m *Manager) renewJob(ctx context.Context, now picture, node value.Value, given Given) (runner.Job, error) {
	job, err := m.Job(renewPlan)
	problems := []error{err, given.CheckNames()}
	if node == nil {
		problems = append(problems, errors.New("what should be renewed? Name a node, or the CA: pecdm renew compiler-0, or pecdm renew ca"))
	}
	own := []string{"puppet_timeout", backupTo}
	parameters := pe.Normalise(given.Parameters)
	problems = append(problems, m.refuseDiffering("a renewal", now, parameters.Without(own...)))
	parameters, err = m.withBackupPlace(ctx, now.parameters.Merge(parameters))
	if err := errors.Join(append(problems, err)...); err != nil {
		return job, err
	}
	job.Arguments = value.NewHash().Set("node", node)
	for _, name := range own {
		if v := parameters.Get(name); v != nil {
			job.Arguments.Set(name, v)
		}
	}
	return job, m.validate(ctx, m.Engine, job)
}
