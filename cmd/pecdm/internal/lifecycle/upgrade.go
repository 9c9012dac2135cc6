package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"pecdm/runner"
	"pecdm/tasks/machines"
	"pecdm/tasks/pe"
	"pecdm/tasks/spec"
)

const upgradePlan = "pecdm::upgrade"

// Upgrade brings the deployment's PE to another version, or resumes that.
func (m *Manager) Upgrade(ctx context.Context, given Given) (*Result, error) {
	now, err := m.requireMachines()
	if err != nil {
		return &Result{}, err
	}
	job, err := m.upgradeJob(ctx, now, given)
	if err == nil {
		err = m.requireSettled(now)
	}
	if err == nil {
		err = m.requireStarted(ctx)
	}
	if err != nil {
		return &Result{}, err
	}
	begins := now.phase != spec.Upgrading && job.Arguments.Text("version") != now.parameters.Text("version")
	if begins && job.Arguments.Get(backupTo) == nil {
		m.warnOfNoBackup(ctx)
	}
	result, err := m.build(ctx, job)
	m.describeNodes(ctx, result, err)
	if err != nil || m.dryRun() {
		return result, err
	}

	// Until now, the old version was the one that provision could count on.
	m.deployment.Propose(job.Arguments, nil)
	unproven := pe.Unproven(result.Entries)
	m.warnOfUnproven(unproven)
	if err := m.deployment.Remember(unproven...); err != nil {
		return result, err
	}
	return result, pe.UpgradeEnded(m.deployment)
}

// upgradeJob lays the given parameters over those remembered. All of provision's
// are accepted, so that one file serves both, but only an upgrade's own may differ.
func (m *Manager) upgradeJob(ctx context.Context, now picture, given Given) (runner.Job, error) {
	job, err := m.Job(upgradePlan)
	provision, provisionErr := m.Job(provisionPlan)
	parameters, placeErr := m.withBackupPlace(ctx, pe.Normalise(given.Parameters))
	switch {
	case now.Open:
		return job, errors.New("'pecdm upgrade' is only for PE, and this deployment is edition=open; " +
			"upgrade its packages with apt, the primary's first")
	case err != nil || provisionErr != nil || given.Problems != nil || placeErr != nil:
		return job, errors.Join(err, provisionErr, given.Problems, placeErr)
	case parameters.Get("version") == nil:
		return job, fmt.Errorf("which version? This deployment has %s. For example: pecdm upgrade version=2025.6.0",
			now.parameters.Text("version"))
	}
	begun := pe.BegunUpgrade(m.deployment, parameters.Text("version"))
	wanted, err := provision.Plan.Bind(pe.ForUpgrade(now.parameters, begun, parameters))
	if err != nil {
		return job, err
	}
	wanted = machines.Complete(wanted)

	// A tarball that an earlier attempt has unpacked may have been deleted since.
	named := wanted.Merge(nil).Set("installer_tarball", parameters.Get("installer_tarball"))
	problems := []error{pe.CheckChange(now.parameters, wanted), pe.CheckFiles(named)}
	others := wanted.Without(spec.Names(spec.ForUpgrade)...)
	notGiven := others.Without(parameters.Keys()...).Keys()
	problems = append(problems, m.refuseDiffering("an upgrade", now, others.Without(notGiven...)))
	if err := errors.Join(problems...); err != nil {
		return job, err
	}
	job.Arguments = spec.Only(spec.ForUpgrade, wanted)
	return job, m.validate(ctx, m.Engine, job)
}
