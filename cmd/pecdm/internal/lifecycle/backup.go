package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"pecdm/cmd/pecdm/internal/backup"
	"pecdm/runner"
	"pecdm/runner/value"
)

const (
	backupPlan = "pecdm::backup"
	backupTo   = "backup_to"
)

// Backup takes a new backup, or goes on with one that was cut short.
func (m *Manager) Backup(ctx context.Context, given Given) (*Result, error) {
	now, err := m.requireMachines()
	if err != nil {
		return &Result{}, err
	}
	job, err := m.ownJob(ctx, backupPlan, now, given)
	if err == nil {
		err = m.requireSettled(now)
	}
	if err == nil {
		err = m.requireStarted(ctx)
	}
	if err == nil {
		_, err = m.backupPlace(ctx, job.Arguments.Text("to"))
	}
	if err != nil {
		return &Result{}, err
	}
	result, err := m.execute(ctx, m.Engine.Environment, job, m.session())
	result.dropNeedless()
	if location, taken := result.Value.(value.String); taken && err == nil && !m.dryRun() {
		result.Backup, err = m.config.Backups.Open(ctx, string(location))
	}
	return result, err
}

// ownJob is for an operation with a few parameters of its own. It accepts provision's file beside them, as status does.
func (m *Manager) ownJob(ctx context.Context, name string, now picture, given Given) (runner.Job, error) {
	job, err := m.Job(name)
	if err != nil {
		return job, err
	}
	job.Arguments = given.Parameters
	var other error
	if given.Whole {
		var own []string
		for _, parameter := range job.Plan.Parameters {
			own = append(own, parameter.Name)
		}
		other = m.checkSameDeployment(now, Given{Parameters: given.Parameters.Without(own...)})
		job.Arguments = given.Parameters.Without(given.Parameters.Without(own...).Keys()...)
	}
	if err := errors.Join(given.Problems, other, m.validate(ctx, m.Engine, job)); err != nil {
		return job, err
	}
	job.Arguments, err = job.Plan.Bind(job.Arguments)
	return job, err
}

// backupPlace checks a place, and that there is a key for it if it needs one, before anything is made.
func (m *Manager) backupPlace(ctx context.Context, typed string) (string, error) {
	place, err := m.config.Backups.Place(typed)
	if err == nil {
		_, err = m.config.Backups.KeyFor(ctx, place)
	}
	return place, err
}

// withBackupPlace has a backup_to that is given mean the same from any folder.
func (m *Manager) withBackupPlace(ctx context.Context, parameters *value.Hash) (*value.Hash, error) {
	if parameters.Text(backupTo) == "" {
		return parameters, nil
	}
	place, err := m.backupPlace(ctx, parameters.Text(backupTo))
	if err != nil {
		return parameters, fmt.Errorf("parameter '%s': %w", backupTo, err)
	}
	return parameters.Merge(nil).Set(backupTo, value.String(place)), nil
}

// newestBackup is the one that a restore would take its data from, or nil. A place that cannot be read is a warning.
func (m *Manager) newestBackup(ctx context.Context) (newest *backup.Backup, warnings []string) {
	own, err := m.config.Backups.Restorable(ctx)
	if err != nil {
		warnings = append(warnings, err.Error())
	}
	for _, unreadable := range own.Unreadable {
		warnings = append(warnings, unreadable.Error())
	}
	return cmp.Or(own.Newest(backup.All), own.Newest(backup.CA)), slices.Sorted(slices.Values(warnings))
}

// warnOfNoBackup is for an upgrade that takes none.
func (m *Manager) warnOfNoBackup(ctx context.Context) {
	state := "there is no backup to go back to"
	if newest, _ := m.newestBackup(ctx); newest != nil && newest.Scope == backup.All {
		state = "the newest backup is " + backup.Age(time.Since(newest.Created)) + " old"
	}
	m.config.Warn(fmt.Sprintf("%s, and the upgrade takes none; '%s' takes one, and with backup_to every upgrade does", state,
		m.operator.Command("backup")))
}
