package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"pecdm/cmd/pecdm/internal/backup"
	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/pe"
	"pecdm/tasks/spec"
)

const (
	restorePlan = "pecdm::restore"
	fromWhere   = "from"
)

// restore is one that is being prepared.
type restore struct {
	backup.Choice
	now picture
	// resumed is set if the deployment is restoring already, and so has the operator's permission.
	resumed bool
	// goesBack is set for a backup from before a failover. It is restored in the slot that its primary had, so the roles change back.
	goesBack bool
	// saved are the parameters that the backup's deployment had.
	saved *value.Hash
	// found is nil for a deployment that has no machines yet.
	found *pe.Inspection
}

// Restore brings the primary back from a backup, in this deployment or in a new one, or resumes that.
func (m *Manager) Restore(ctx context.Context, given Given) (*Result, error) {
	r, job, err := m.restoreJob(ctx, given)
	if err == nil {
		err = m.agreeToRestore(ctx, &r)
	}
	if err == nil {
		err = m.beginRestore(ctx, r, job.Arguments)
	}
	if err != nil {
		return &Result{}, err
	}
	// The plan's own check has the say on what is overwritten. The installer's step must not ask again for a node that it has cleared.
	for _, alias := range spec.Protected() {
		job.AllowReplace = append(slices.Clip(job.AllowReplace), alias.String())
	}
	result, err := m.execute(ctx, m.Engine.Environment, job, m.session())
	result.Changed, result.Open, result.Backup = result.Changed || r.resumed || r.goesBack, r.Data.Edition == "open", r.Data
	m.describeNodes(ctx, result, err)
	result.Lost = r.lost(result.Nodes, m.deployment.ID())
	if err != nil || m.dryRun() {
		return result, err
	}
	return result, errors.Join(m.config.Backups.NoteOrigin(r.Data), pe.UpgradeEnded(m.deployment), m.deployment.Finish())
}

// beginRestore takes the deployment, and proposes what it is to remember at its first change.
func (m *Manager) beginRestore(ctx context.Context, r restore, wanted *value.Hash) error {
	m.restoring = true
	if err := m.begin(ctx); err != nil {
		return err
	}
	if r.goesBack {
		if err := m.goBack(r); err != nil {
			return err
		}
	}
	if doomed := m.deployment.Recovery().Doomed; doomed != "" {
		m.Engine.Module.Doomed = []string{doomed}
	}
	// The backup brings back the names that the servers had in their certificates and their configuration.
	if err := pe.NoteChangedNames(m.deployment.Journal(), r.saved, wanted); err != nil {
		return err
	}
	m.deployment.Propose(wanted.Without(append(spec.Names(spec.OneRun), fromWhere)...), nil)
	return nil
}

// goBack gives the servers the roles that they had before a failover. The restore is recorded first,
// since from then on the old primary has the primary's role, and nothing else may start it.
func (m *Manager) goBack(r restore) error {
	recovery := spec.Recovery{Began: time.Now().UTC(), Data: r.Data.Location(), CA: r.CA.Location(), Early: true}
	// A former primary is not started to be overwritten, since it could serve meanwhile.
	if fenced := m.deployment.Fenced(); fenced != nil {
		recovery.Doomed = fenced.ID
	}
	if err := m.deployment.BeginRecovery(spec.Restoring, recovery); err != nil {
		return err
	}
	return m.deployment.SwapSides(nil)
}

// restoreJob verifies the backup, and lays the given parameters over the backup's and those remembered.
func (m *Manager) restoreJob(ctx context.Context, given Given) (restore, runner.Job, error) {
	r := restore{now: pictureOf(m.deployment)}
	r.resumed = r.now.phase == spec.Restoring
	from, isText := given.Parameters.Get(fromWhere).(value.String)
	given.Parameters = given.Parameters.Without(fromWhere)
	switch {
	case given.Problems != nil:
		return r, runner.Job{}, given.Problems
	case isText && from == "":
		return r, runner.Job{}, errors.New("parameter 'from' is empty; name a backup, or leave it out for the newest")
	case from == "" && !r.now.hasMachines:
		return r, runner.Job{}, fmt.Errorf("deployment '%s' has no machines, and so no backups of its own; "+
			"name one with from=, and say where to restore it, as in provider=aws. '%s' shows backups",
			m.deployment.Name, m.operator.Command("backup list"))
	}
	var err error
	r.Choice, err = m.config.Backups.Checked(ctx, string(from))
	if err != nil {
		return r, runner.Job{}, err
	}
	r.saved, err = m.config.Backups.Parameters(ctx, r.Data)
	if err != nil {
		return r, runner.Job{}, err
	}
	roles, replica := m.deployment.Roles(), spec.Alias{Role: spec.Replica}
	r.goesBack = r.now.Replica && r.Data.DeploymentID == m.deployment.ID() && r.Data.Node(replica.Opposite()).Slot == roles.SlotOf(replica)

	given.Parameters, err = r.parameters(given)
	if err != nil {
		return r, runner.Job{}, err
	}
	job, wanted, err := m.wantedFor(ctx, restorePlan, r.now, given)
	if wanted == nil {
		return r, job, err
	}
	job.Arguments = wanted
	if from != "" {
		job.Arguments.Set(fromWhere, from)
	}
	problems := []error{err, pe.CheckFiles(wanted), checkExisting(r.now, wanted), m.refuseForeign(r)}
	if err == nil {
		problems = append(problems, r.checkShape(spec.ShapeOf(wanted)))
	}
	if err == nil && r.now.phase.IsInstalled() {
		problems = append(problems, pe.CheckChange(r.now.parameters, wanted))
	}
	return r, job, errors.Join(problems...)
}

// parameters are what a restore adds to those that are given. A new deployment starts out as the backup's was, on machines of its own.
func (r restore) parameters(given Given) (*value.Hash, error) {
	added, saved := value.NewHash(), r.saved
	if !r.now.finished && !r.resumed {
		added = spec.Only(spec.ForInstall|spec.ForInstallOpen, saved).Without(append(spec.Names(spec.Path), "version")...)
		added.Set("edition", value.String(r.Data.Edition))
	}
	if !r.now.hasMachines && given.Parameters.Text("provider") != spec.Existing && !spec.ShapeOf(saved).Existing {
		for _, name := range []string{"architecture", "replica", "compiler_count"} {
			added.Set(name, saved.Get(name))
		}
	}
	if r.goesBack && r.now.Existing {
		for _, p := range spec.All() {
			if p.Host.Role != "" {
				added.Set(p.Name, spec.SwapHosts(r.now.parameters).Get(p.Name))
			}
		}
	}
	parameters := added.Merge(given.Parameters)
	if value.Truthy(parameters.Get("stage")) {
		return nil, errors.New("parameter 'stage' would leave out the restore itself; remove it")
	}
	if r.Data.Edition == "open" {
		return parameters, nil
	}
	// A file of parameters says what the deployment has had since, and is not held against the backup.
	if version := given.Parameters.Text("version"); version != "" && version != r.Data.Version && !given.Whole {
		return nil, fmt.Errorf("parameter 'version': the backup is of PE %s, and can be restored only onto that; upgrade afterwards",
			r.Data.Version)
	}
	// The console's accounts come back with the backup. Only once PE has refused that password can another be the right one.
	switch password := saved.Get("console_password"); {
	case r.Data.Scope != backup.All:
	case given.Whole || !given.Parameters.Has("console_password"):
		parameters.Set("console_password", password)
	case !r.resumed && !same(parameters.Get("console_password"), password):
		return nil, errors.New("parameter 'console_password': the console's accounts come back with the backup, " +
			"which has another password; leave it out, and give it to provision afterwards")
	}
	return parameters.Set("version", value.String(r.Data.Version)), nil
}

// checkShape refuses a deployment that has no place for what the backup holds.
func (r restore) checkShape(wanted spec.Shape) error {
	hadDatabases := r.Data.Node(spec.Alias{Role: spec.Database}).Name != ""
	switch {
	case wanted.Open != (r.Data.Edition == "open"):
		return foreign("the backup %s is of edition=%s, and this deployment is not", r.Data.Location(), r.Data.Edition)
	case r.Data.Scope == backup.All && hadDatabases && !wanted.Databases:
		return foreign("the backup %s has PuppetDB's data on a database node, so it can be restored only on xlarge", r.Data.Location())
	case r.Data.Scope == backup.All && !hadDatabases && wanted.Databases:
		return foreign("the backup %s has PuppetDB's data on the primary, so it cannot be restored on xlarge", r.Data.Location())
	}
	return nil
}

func foreign(format string, args ...any) error {
	return &value.Error{Kind: pe.KindForeignBackup, Msg: fmt.Sprintf(format, args...)}
}

// refuseForeign lets another deployment's backup only into one that has never had a CA, or that has the backup's.
func (m *Manager) refuseForeign(r restore) error {
	d := m.deployment
	sameCA, _ := pe.HasCA(d, r.CA.Authority)
	if r.Data.DeploymentID == d.ID() || !r.now.finished && (r.resumed || !r.now.phase.IsInstalled()) || sameCA {
		return nil
	}
	return foreign("the backup %s is of another deployment, '%s' (%s), with another CA. "+
		"Choose one that '%s' shows as this deployment's, or restore it into a new deployment with --name",
		r.Data.Location(), r.Data.Deployment, r.Data.DeploymentID, m.operator.Command("backup list"))
}
