package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"pecdm/runner/ondisk"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/terraform/internal/backup"
)

const erroredFile = "errored.tfstate"

func (t *terraform) backups() backup.Store { return backup.For(t.Deployment, t.Key) }

// localState returns the path of the state, if it is a file here that can be
// read without Terraform, which itself refuses a damaged one.
func (t *terraform) localState() (path string, local bool, err error) {
	noted, err := t.backend()
	if err != nil || noted.Type != "" && noted.Type != "local" {
		return "", false, err
	}
	var settings tf.LocalBackend
	_ = json.Unmarshal(noted.Config, &settings) // there are none without a backend
	return t.folder().Path(settings.StateFile(t.Workspace)), true, nil
}

// fileIsDamaged reports whether the state is a file here that Terraform would refuse.
func (t *terraform) fileIsDamaged() bool {
	// What cannot be read is reported by whatever needs it.
	path, _, _ := t.localState()
	data, _ := os.ReadFile(path)
	return !isEncrypted(data) && backup.Parse(data).Damaged
}

// state reads the state as it is now. The folder must have been initialised.
func (t *terraform) state(ctx context.Context) (backup.State, error) {
	path, local, err := t.localState()
	if err != nil || t.absent {
		return backup.State{}, err
	}
	if local {
		// Whether a missing state matters is for vetState to say.
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		if !isEncrypted(data) {
			return backup.Parse(data), err
		}
		// Terraform would pull another state than this one.
		if t.stateFile() != "" {
			return backup.State{}, t.checkStateFile(tf.Code{})
		}
	}
	data, err := t.exec.StatePull(ctx)
	if err != nil {
		return backup.State{}, t.explained("state pull", withoutStatus(err), "")
	}
	return backup.Parse([]byte(data)), nil
}

// isEncrypted recognises OpenTofu's encrypted state, which only it can read.
func isEncrypted(data []byte) bool {
	var envelope struct {
		Data string `json:"encrypted_data"`
	}
	return json.Unmarshal(data, &envelope) == nil && envelope.Data != ""
}

// backUp copies the state, if this run may write and the state is whole.
func (t *terraform) backUp(ctx context.Context) error {
	if !t.Lock {
		return nil
	}
	state, err := t.state(ctx)
	if err != nil || state.Lineage == "" {
		return err
	}
	return t.saveCopy(state)
}

// readErrored does not find a file that another workspace has left. Terraform has one name for all of theirs.
func (t *terraform) readErrored() (data []byte, found bool, err error) {
	data, found, err = ondisk.ReadFile(filepath.Join(t.Dir, erroredFile))
	if err != nil || !found {
		return nil, false, err
	}
	for _, key := range t.Siblings {
		theirs, err := backup.For(t.Deployment, key).Knows(data)
		if err != nil || theirs {
			return nil, false, err
		}
	}
	return data, true, nil
}

// erroredState stops at state that Terraform could not save. It is the only
// record of what that run made.
func (t *terraform) erroredState() error {
	data, found, err := t.readErrored()
	if err != nil || !found {
		return err
	}
	if t.Lock {
		if err := t.backups().SetAside(t.Key, data); err != nil {
			return err
		}
	}
	left := "an earlier run of Terraform could not save its state, and left it in " + filepath.Join(t.Dir, erroredFile)
	if !isEncrypted(data) && backup.Parse(data).Lineage == "" {
		return &Obstacle{Kind: LostState, Msg: left + ", which is itself cut short; the state may lack what that run made"}
	}
	return &Obstacle{Kind: ErroredState, Msg: left + "; going on without it would lose track of what that run made"}
}

// vetState stops at a state that is not the one that this deployment last saw,
// or a later version of it. Terraform would take a missing one for a first install.
func (t *terraform) vetState(ctx context.Context) error {
	now, err := t.state(ctx)
	if err != nil {
		return err
	}
	last, err := t.backups().Last()
	if err != nil {
		return err
	}
	if last.Damaged {
		return t.damagedCopy(now, last)
	}
	moves, err := t.moves()
	if err != nil {
		return err
	}
	continues := now.Lineage == last.Lineage && now.Serial >= last.Serial
	if len(moves) > 0 && len(last.Objects) > 0 && !now.Damaged && !continues {
		if now.Succeeds(last) {
			return nil
		}
		return t.backendChanged(moves)
	}
	lost := &Obstacle{Kind: LostState, Backup: last.Name}
	known := fmt.Sprintf("although it held %d resources when pecdm last saw it", len(last.Objects))
	switch {
	case now.Damaged:
		lost.Msg = "is damaged or cut short"
	case last.Name == "" && len(now.Objects) == 0 && t.ExpectsState:
		lost.Msg = fmt.Sprintf("is missing or empty, and so are its copies in %s, "+
			"although the journal shows that Terraform has made resources there", t.backups())
	case len(last.Objects) == 0 && now.Lineage != last.Lineage:
		return t.vetOwner(now)
	case len(last.Objects) == 0:
		return nil
	case now.Lineage == "":
		lost.Msg = "is missing or empty, " + known
	case now.Lineage != last.Lineage:
		lost.Kind, lost.Msg = ForeignState, fmt.Sprintf("is not this deployment's: its lineage is %s, where ours is %s", now.Lineage, last.Lineage)
	case now.Serial < last.Serial:
		lost.Msg = fmt.Sprintf("is older than pecdm last saw it: its serial is %d, and was %d", now.Serial, last.Serial)
	// An apply that died had no chance to copy what it left.
	case len(now.Objects) == 0 && !t.Unsettled:
		lost.Msg = "has been emptied, " + known
	default:
		return nil
	}
	lost.Msg = fmt.Sprintf("Terraform's state for %s %s", t.Place(), lost.Msg)
	return lost
}

// damagedCopy stops a run that has nothing to measure the state against. An
// older copy is offered only in place of a state that is itself of no use.
func (t *terraform) damagedCopy(now, last backup.State) error {
	lost := &Obstacle{Kind: LostState, Msg: fmt.Sprintf("%s, the last copy of Terraform's state for %s, is damaged or cut short, "+
		"so pecdm cannot tell whether that state has lost anything", t.backups().Path(last.Name), t.Place())}
	if len(now.Objects) > 0 {
		return lost
	}
	whole, err := t.backups().LastWhole()
	if err != nil {
		return err
	}
	lost.Msg += "; it now holds no resources that can be read"
	if whole.Lineage != "" {
		lost.Backup = whole.Name
	}
	return lost
}

// vetTakeover stops a deployment from undoing what is in a state that it has
// never seen. Another pipeline, with its checkpoints elsewhere, may rely on that.
func (t *terraform) vetTakeover(plan Outcome) error {
	undone := slices.DeleteFunc(slices.Clone(plan.Changes), func(c Change) bool { return !c.Removes() && c.Action != Update })
	if t.Mode != Apply || t.Unsettled || t.OwnFolder() || len(undone) == 0 {
		return nil
	}
	if last, err := t.backups().Last(); err != nil || last.Name != "" {
		return err
	}
	return &Obstacle{Kind: ForeignState, Msg: fmt.Sprintf("Terraform's state for %s holds resources that this deployment has never seen, and it would %s. "+
		"If another pipeline uses that state, give this one a folder or a backend key of its own", t.Place(), Describe(undone))}
}

// vetOwner looks, when a deployment first meets a state, for signs that it is another's.
func (t *terraform) vetOwner(state backup.State) error {
	owner := ""
	name, doubt := backup.Owner(t.Deployment, state.Lineage)
	if name != "" {
		owner = "the deployment '" + name + "'"
	}
	for _, object := range state.Objects {
		if object.Deployment != "" && object.Deployment != t.DeploymentID && owner == "" {
			owner = fmt.Sprintf("the deployment with the id %s, as the tag on %s shows", object.Deployment, object.Address)
		}
	}
	if owner == "" && doubt != nil {
		return fmt.Errorf("cannot tell whether Terraform's state for %[1]s belongs to a deployment beside this one: %[2]w\n"+
			"If it is this deployment's, 'pecdm state restore current --dir %[3]s --workspace %[4]s' says so",
			t.Place(), doubt, t.Dir, t.Workspace)
	}
	if owner == "" {
		return nil
	}
	return &Obstacle{Kind: ForeignState, Msg: fmt.Sprintf("Terraform's state for %s belongs to %s. Two deployments that share a state undo each other's work; "+
		"give this one a folder or a backend key of its own", t.Place(), owner)}
}
