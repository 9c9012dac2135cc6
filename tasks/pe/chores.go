package pe

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/journal"
	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/machines"
	"pecdm/tasks/spec"
)

// These are the plan functions for 'chore' steps, which keep the deployment's own records.

// The journal keeps each name that a deployment has had, with its role, until
// PE has let go of it. Clean-ups touch those names and no others.
const (
	memberPrefix = "pe/member/"
	mayForgetKey = "pe/may-forget-replica"
)

// PermitForgetting records the operator's permission to have PE forget a lost
// replica. It lasts until a provision has gone all the way.
func PermitForgetting(j *journal.Journal) error { return j.Write(journal.Put(mayForgetKey, true)) }

// formerNodes are those that the deployment has had, and has no more.
func formerNodes(j *journal.Journal, current nodes) (nodes, error) {
	var former nodes
	for _, key := range slices.Sorted(slices.Values(j.Keys(memberPrefix))) {
		was, err := journal.Get[spec.Role](j, key)
		if err != nil {
			return nil, err
		}
		if name := strings.TrimPrefix(key, memberPrefix); !slices.Contains(current.names(), name) {
			former = append(former, &node{Target: &value.Target{Name: name}, role: was})
		}
	}
	return former, nil
}

// also adds one more write to a chore.
func also(chore *runner.Chore, what string, write func() error) {
	earlier := chore.Do
	if earlier == nil {
		chore.What, chore.Do = what, write
		return
	}
	chore.What += ", and " + what
	chore.Do = func() error {
		if err := earlier(); err != nil {
			return err
		}
		return write()
	}
}

// advance is the chore that moves the deployment to a phase, if it is in one of those given. A new one has none.
func (f functions) advance(to spec.Phase, from ...spec.Phase) *runner.Chore {
	chore := &runner.Chore{}
	if keeper, ok := f.deployment.(phaseKeeper); ok && slices.Contains(from, keeper.Phase()) {
		also(chore, "record that the deployment is "+string(to), func() error { return keeper.SetPhase(to) })
	}
	return chore
}

// installedBefore reports whether a PE on the primary would be from an earlier run, with the parameters that are remembered.
func (f functions) installedBefore() bool {
	keeper, ok := f.deployment.(phaseKeeper)
	return ok && keeper.Phase() == spec.Installing || f.isInstalled()
}

func (f functions) isRestoring() bool {
	return f.keeper() != nil && f.keeper().Phase() == spec.Restoring
}

// isInstalled reports whether the deployment's primary is known to have been installed.
func (f functions) isInstalled() bool {
	if keeper, ok := f.deployment.(phaseKeeper); ok {
		return keeper.Phase().IsInstalled()
	}
	return runner.HasProtected(f.deployment.Journal())
}

// beginInstall takes the settings, and notes the names of the nodes that are new.
func (f functions) beginInstall(_ context.Context, args []value.Value) (value.Value, error) {
	hashes, err := machines.Hashes(args, 1)
	if err != nil {
		return nil, err
	}
	chore, j := f.advance(spec.Installing, "", spec.Staged), f.deployment.Journal()
	known := j.Keys(memberPrefix)
	var added []journal.Change
	for _, target := range machines.Targets(hashes[0]) {
		key, role := memberPrefix+target.Name, roleOf(target)
		if role != primary && !slices.Contains(known, key) {
			added = append(added, journal.Put(key, role))
		}
	}
	if added != nil {
		also(chore, "record the names of the new nodes", func() error { return j.Write(added...) })
	}
	return chore, nil
}

func (f functions) primaryInstalled(context.Context, []value.Value) (value.Value, error) {
	return f.advance(spec.Installed, "", spec.Staged, spec.Adopted, spec.Installing, spec.Upgrading), nil
}

// endInstall takes the settings. It drops the names that PE has let go of, which others may now use.
func (f functions) endInstall(_ context.Context, args []value.Value) (value.Value, error) {
	hashes, err := machines.Hashes(args, 1)
	if err != nil {
		return nil, err
	}
	chore, j := f.withoutStaging(&runner.Chore{}), f.deployment.Journal()
	spent := j.Keys(mayForgetKey)
	for _, name := range params.Texts(hashes[0].Get("former")) {
		spent = append(spent, memberPrefix+name)
	}
	if slices.ContainsFunc(machines.Targets(hashes[0]), func(target *value.Target) bool { return roleOf(target) == replica }) {
		spent = append(spent, j.Keys(vacantKey)...)
	}
	if len(spent) > 0 {
		also(chore, "drop the records of former nodes", func() error { return j.Write(journal.Delete(spent...)) })
	}
	return chore, nil
}

// beginUpgrade takes an upgrade's parameters, and keeps them for whoever resumes it.
func (f functions) beginUpgrade(_ context.Context, args []value.Value) (value.Value, error) {
	hashes, err := machines.Hashes(args, 1)
	if err != nil {
		return nil, err
	}
	chore := f.advance(spec.Upgrading, spec.Installed)
	parameters := string(value.JSON(value.Reveal(Conceal(spec.Only(spec.ForUpgrade, hashes[0])))))
	if kept, _ := f.deployment.Lookup(begunEntry); kept != parameters {
		also(chore, "keep the upgrade's parameters", func() error { return f.deployment.Store(begunEntry, parameters) })
	}
	return chore, nil
}

// endUpgrade keeps the records of former nodes, since only a provision removes those from PE.
func (f functions) endUpgrade(context.Context, []value.Value) (value.Value, error) {
	return f.withoutStaging(f.advance(spec.Installed, spec.Upgrading)), nil
}

// withoutStaging adds the removal of an installer that was fetched on this machine.
func (f functions) withoutStaging(chore *runner.Chore) *runner.Chore {
	staging := filepath.Join(f.deployment.Dir(), machines.StagingFolder)
	if _, err := os.Lstat(staging); !errors.Is(err, os.ErrNotExist) {
		also(chore, "remove "+staging, func() error { return os.RemoveAll(staging) })
	}
	return chore
}
