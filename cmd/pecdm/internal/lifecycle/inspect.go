package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"pecdm/runner"
	"pecdm/runner/expr"
	"pecdm/runner/value"
	"pecdm/tasks/machines"
	"pecdm/tasks/pe"
	"pecdm/tasks/spec"
)

// This file keeps a run from harming an installed deployment, by asking its servers first.

// checkChange refuses what an installed deployment cannot be given while it keeps its primary.
func checkChange(now picture, wanted *value.Hash) error {
	return errors.Join(pe.CheckChange(now.parameters, wanted), machines.CheckHosts(now.parameters, wanted))
}

// refuseChange leaves the decision to inspectFirst if the primary may be replaced.
func (m *Manager) refuseChange(now picture, wanted *value.Hash) error {
	if !now.phase.IsInstalled() || m.mayReplace(spec.Primary) {
		return nil
	}
	return checkChange(now, wanted)
}

// guarded holds a user's own call of pecdm::machines to what provision would allow, before Terraform acts on it.
func (m *Manager) guarded(module expr.Function) expr.Function {
	return func(ctx context.Context, args []value.Value) (value.Value, error) {
		given, err := machines.Hashes(args, 1)
		if _, unknown := value.Find[value.Unknown](value.Array(args)); err != nil || unknown {
			return module(ctx, args)
		}
		wanted := m.deployment.Parameters().Merge(machines.Complete(spec.Only(spec.ForMachines, given[0])))
		now, err := m.pictureFor(ctx, wanted)
		if err == nil {
			err = m.refuseChange(now, wanted)
		}
		if err == nil {
			err = m.inspectFirst(ctx, now, wanted)
		}
		if _, stopped := errors.AsType[*runner.Stop](err); err != nil && !stopped {
			err = value.AsError(err, "pecdm/bad-input")
		}
		if err != nil {
			return nil, err
		}
		return module(ctx, args)
	}
}

// pictureFor is the picture by which to judge other parameters. An installer outlives the
// run that started it, so a deployment that is installing may have become installed unrecorded.
func (m *Manager) pictureFor(ctx context.Context, wanted *value.Hash) (picture, error) {
	now := pictureOf(m.deployment)
	if now.phase != spec.Installing || len(m.changes(now, wanted)) == 0 {
		return now, nil
	}
	found, err := m.tryInspect(ctx)
	if err != nil {
		return now, err
	}
	installed, busy, answered := false, false, false
	if found != nil {
		installed, busy, answered = found.PrimaryInstall()
	}
	if !answered {
		installed = runner.HasProtectedOn(m.deployment.Journal(), string(spec.Primary))
	}
	// An installer that is still at work has the old parameters, but may yet fail.
	if installed || busy {
		now.phase = spec.Installed
	}
	if installed && answered {
		err = m.deployment.SetPhase(spec.Installed)
	}
	return now, err
}

// inspectFirst stops a provision that would be refused only after Terraform had changed the machines.
func (m *Manager) inspectFirst(ctx context.Context, now picture, wanted *value.Hash) error {
	changed := len(m.changes(now, wanted)) > 0
	switch {
	case !now.phase.IsInstalled(), !changed && len(m.options.Job.AllowReplace) == 0:
		return nil
	case now.Existing:
		return m.inspectExisting(ctx, now, wanted)
	}
	objection := checkChange(now, wanted)
	found, err := m.tryInspect(ctx)
	if err != nil {
		return err
	}
	if found != nil {
		if err := m.checkServers(found); err != nil {
			return err
		}
		if objection == nil && changed {
			objection = found.Objection(now.parameters, wanted)
		}
	}
	if objection == nil || !m.mayReplace(spec.Primary) {
		return objection
	}

	// The change is for a new primary, and so is accepted only if there will be one.
	if found != nil && found.PrimaryGone() {
		m.primaryGone.Store(true)
		return nil
	}
	report, err := m.query(ctx, m.Engine, dryRunOf("pecdm::next_primary", value.NewHash().Set("wanted", wanted)))
	if err != nil {
		return err
	}
	if next, known := report.Value.(*value.Target); known && next.Presence != value.Absent {
		return objection
	}
	return nil
}

// inspectExisting is for machines without Terraform, where nothing changes before the
// install's own survey. That leaves only a change that needs a new primary to decide on.
func (m *Manager) inspectExisting(ctx context.Context, now picture, wanted *value.Hash) error {
	objection := checkChange(now, wanted)
	if objection == nil || namesOtherPrimary(now, wanted) {
		return nil
	}
	found, err := m.tryInspect(ctx)
	if err != nil || found == nil || !found.PrimaryGone() {
		return cmp.Or(err, objection)
	}
	m.primaryGone.Store(true)
	return nil
}

func namesOtherPrimary(now picture, wanted *value.Hash) bool {
	return machines.CheckHosts(now.parameters, wanted) != nil
}

// checkServers refuses to go on after a failover, or to give up a replica that is all that is left.
func (m *Manager) checkServers(found *pe.Inspection) error {
	if unseen := found.Unseen(); len(unseen) > 0 {
		names := strings.Join(unseen, " and ")
		m.config.Warn(fmt.Sprintf("going on without an answer from %s, whose role and version could not be checked first", names))
	}
	if err := found.Failover(); err != nil {
		return err
	}
	if m.mayReplace(spec.Replica) && !m.mayReplace(spec.Primary) {
		return found.LostPrimary()
	}
	return nil
}

// tryInspect only warns of a failure, and gives nil. The new parameters may be the cure, as for an image that is no longer offered.
func (m *Manager) tryInspect(ctx context.Context) (*pe.Inspection, error) {
	found, err := m.inspect(ctx)
	_, stopped := errors.AsType[*runner.Stop](err)
	switch {
	case stopped || errors.Is(err, runner.ErrInterrupted):
		return nil, err
	case err != nil:
		m.config.Warn(fmt.Sprintf("cannot look at the machines before they are changed: %v", err))
		return nil, nil
	}
	return &found, nil
}

// inspect asks the servers through connections of its own, since the run may have another key or bastion.
func (m *Manager) inspect(ctx context.Context) (pe.Inspection, error) {
	e, err := m.newEngine(ctx)
	if err != nil {
		return pe.Inspection{}, err
	}
	defer e.Close(ctx)
	report, err := m.query(ctx, e, dryRunOf("pecdm::inspect", nil))
	if err != nil {
		return pe.Inspection{}, err
	}
	return pe.ReadInspection(report.Value)
}

// askReplica decides whether a stopped primary may start.
func (m *Manager) askReplica(ctx context.Context, servers *value.Hash) (doubt string, err error) {
	return m.askServers(ctx, "pecdm::ask_replica", servers)
}

// askSide decides whether the other side may restart. With stage=true nothing
// is dialled, and before PE is installed there is no health to ask about.
func (m *Manager) askSide(ctx context.Context, servers *value.Hash) (problem string, err error) {
	phase := m.deployment.Phase()
	if value.Truthy(m.Engine.Module.Given.Get("stage")) || !phase.IsInstalled() && phase != spec.Adopted {
		return "", nil
	}
	return m.askServers(ctx, "pecdm::ask_side", servers)
}

// askServers runs a plan that only reads, and returns its text. It is no dry run
// unless the command is, so that it waits for a machine that is still booting.
func (m *Manager) askServers(ctx context.Context, plan string, servers *value.Hash) (string, error) {
	job := runner.Job{Root: plan, Arguments: value.NewHash().Set("servers", servers), DryRun: !m.deployment.Locked()}
	report, err := m.query(ctx, m.Engine, job)
	// The plan's file and line are of no use to the operator.
	if stop, stopped := errors.AsType[*runner.Stop](err); stopped {
		return "", stop
	}
	if err != nil || report.Value == nil {
		return "", err
	}
	return value.Text(report.Value), nil
}
