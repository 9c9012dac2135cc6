package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/terraform-exec/tfexec"

	"pecdm/runner/journal"
	"pecdm/runner/suggest"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/terraform/internal/backup"
)

// What Restore takes in place of a copy's name.
const (
	RestoreErrored = "errored"
	RestoreCurrent = "current"
)

// changeState does what 'pecdm state' asks, with a copy of the state before and after.
func (t *terraform) changeState(ctx context.Context) (Outcome, error) {
	var err error
	var dropped []string
	switch t.Mode {
	case Show:
		return t.show(ctx)
	case Unlock:
		if t.absent {
			return Outcome{}, errors.New(t.noSuchWorkspace())
		}
		_, local, err := t.localState()
		if err != nil {
			return Outcome{}, err
		}
		if local {
			return Outcome{}, fmt.Errorf("the state of %s is a file here, whose lock ends with the Terraform that holds it; "+
				"there is nothing to release", t.Place())
		}
		if err := t.exec.ForceUnlock(ctx, t.Subject.ID); err != nil {
			return Outcome{}, t.explained("force-unlock", withoutStatus(err), "")
		}
		return Outcome{}, nil
	case Restore:
		err = t.restore(ctx)
	default:
		// The list is rewritten after the edit, which is too late to find that it cannot be read.
		_, err = t.provisioning().addresses()
		if err == nil {
			err = t.vetState(ctx)
		}
		if err == nil && t.absent {
			err = errors.New(t.noSuchWorkspace())
		}
		if err == nil {
			err = t.backUp(ctx)
		}
		if err == nil {
			dropped, err = t.edit(ctx)
			err = errors.Join(err, t.backUp(ctx))
		}
		if err == nil {
			err = t.provisioning().drop(t.Subject.Address)
		}
	}
	if err != nil {
		return Outcome{}, err
	}
	state, err := t.wholeState(ctx)
	return Outcome{Objects: state.Objects, IDs: dropped}, err
}

func (t *terraform) wholeState(ctx context.Context) (backup.State, error) {
	state, err := t.state(ctx)
	if state.Damaged {
		err = fmt.Errorf("the state of %s is damaged; 'pecdm state restore' brings back the last good copy", t.Place())
	}
	return state, err
}

// show lists what the state holds. A state that was lost is not shown as one that holds nothing.
func (t *terraform) show(ctx context.Context) (Outcome, error) {
	state, err := t.wholeState(ctx)
	if err != nil || state.Lineage != "" {
		return Outcome{Objects: state.Objects}, err
	}
	err = t.vetState(ctx)
	if _, lost := errors.AsType[*Obstacle](err); lost {
		err = fmt.Errorf("%w; 'pecdm state history' lists the copies that 'pecdm state restore' can bring back", err)
	}
	if err == nil && t.absent {
		t.warnings = append(t.warnings, t.noSuchWorkspace())
	}
	return Outcome{}, err
}

// edit imports or forgets, and returns the ids of what it forgot.
func (t *terraform) edit(ctx context.Context) (dropped []string, err error) {
	address := t.Subject.Address
	if t.Mode == Adopt {
		if err := t.importObject(ctx, t.Subject); err != nil || !t.Replace {
			return nil, err
		}
		if err := t.exec.Taint(ctx, address, t.stateOption(), tfexec.LockTimeout(lockTimeout)); err != nil {
			return nil, t.explained("taint", withoutStatus(err), "")
		}
		return nil, nil
	}
	state, err := t.state(ctx)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for _, object := range state.Objects {
		if addresses = append(addresses, object.Address); tf.Covers(address, object.Address) {
			dropped = append(dropped, object.ID)
		}
	}
	if dropped == nil {
		return nil, fmt.Errorf("the state holds no '%s'%s", address, suggest.Hint(address, addresses))
	}
	before := tfexec.Backup(filepath.Join(t.Scratch, "before"))
	if err := t.exec.StateRm(ctx, address, t.stateOption(), tfexec.LockTimeout(lockTimeout), before); err != nil {
		return nil, t.explained("state rm", withoutStatus(err), "")
	}
	return dropped, nil
}

func (t *terraform) importObject(ctx context.Context, object Subject) error {
	variables, err := t.variableFiles(nil)
	if err != nil {
		return err
	}
	options := []tfexec.ImportOption{t.stateOption(), tfexec.LockTimeout(lockTimeout)}
	for _, path := range variables {
		options = append(options, tfexec.VarFile(path))
	}
	if err := t.exec.Import(ctx, object.Address, object.ID, options...); err != nil {
		return t.explained("import", withoutStatus(err), "")
	}
	return nil
}

// restore puts a copy in place of the state, which it keeps.
func (t *terraform) restore(ctx context.Context) error {
	store := t.backups()
	now, err := t.state(ctx)
	if err != nil {
		return err
	}
	if err := t.vetBackendToRestore(now); err != nil {
		return err
	}
	source := store.Path(t.Subject.ID)
	switch t.Subject.ID {
	case RestoreCurrent:
		return t.acceptState(now)
	case RestoreErrored:
		source = filepath.Join(t.Dir, erroredFile)
		if _, found, err := t.readErrored(); err != nil || !found {
			return cmp.Or(err, fmt.Errorf("%s has no %s of its own", t.Place(), erroredFile))
		}
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if backup.Parse(data).Lineage == "" {
		return fmt.Errorf("%s is not a whole state, so nothing was restored", source)
	}
	path, local, err := t.localState()
	if err != nil {
		return err
	}
	if len(now.Data) > 0 {
		if err := store.SetAside(t.Key, now.Data); err != nil {
			return err
		}
	}
	t.absent = false
	if local && !isEncrypted(now.Data) {
		err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), journal.ReplaceFile(path, data))
	} else if err = t.exec.StatePush(ctx, source, tfexec.Force(true), tfexec.Lock(true), tfexec.LockTimeout(lockTimeout)); err != nil {
		err = t.explained("state push", withoutStatus(err), "")
	}
	if err == nil {
		err = t.backUp(ctx)
	}
	if err == nil && t.Subject.ID == RestoreErrored {
		err = os.Remove(source)
	}
	return err
}

// vetBackendToRestore keeps a restore from writing over the state in some other backend.
func (t *terraform) vetBackendToRestore(now backup.State) error {
	moves, err := t.moves()
	switch {
	case err != nil || len(moves) == 0:
		return err
	case !t.NewBackend:
		return fmt.Errorf("the backend of %s is not the one that its copies came from; to restore there all the same, add --new-backend",
			t.Place())
	case len(now.Objects) > 0 && t.Subject.ID != RestoreCurrent:
		return fmt.Errorf("the new backend of %s has a state with %d resources, so nothing was restored over it",
			t.Place(), len(now.Objects))
	}
	return nil
}

// acceptState makes the state as it is the one that later runs measure against.
func (t *terraform) acceptState(now backup.State) error {
	store := t.backups()
	path, _, err := t.localState()
	if err != nil {
		return err
	}
	errored, found, err := t.readErrored()
	if err != nil {
		return err
	}
	if found {
		if err := store.SetAside(t.Key, errored); err != nil {
			return err
		}
		if err := os.Remove(filepath.Join(t.Dir, erroredFile)); err != nil {
			return err
		}
	}
	if now.Damaged {
		if err := store.SetAside(t.Key, now.Data); err != nil {
			return err
		}
		if err := os.Remove(path); err != nil {
			return err
		}
		now = backup.State{}
	}
	return t.saveCopy(now)
}
