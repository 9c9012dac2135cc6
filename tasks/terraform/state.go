package terraform

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pecdm/runner"
	"pecdm/runner/ondisk"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/terraform/internal/backup"
	"pecdm/tasks/terraform/internal/worker"
)

// listFolders lists the Terraform folders that the deployment has used.
func (a Action) listFolders() ([]string, error) {
	keys, err := backup.Keys(a.Deployment.Dir(), a.journaledKeys())
	return a.pathsOf(keys), err
}

// Folders lists the Terraform folders that the deployment has used, or only what the journal knows if the backups cannot be read.
//
// Deprecated: Use Workspaces, which reports that.
func (a Action) Folders() []string {
	folders, err := a.listFolders()
	if err != nil {
		return a.pathsOf(a.journaledKeys())
	}
	return folders
}

func (a Action) pathsOf(keys []string) []string {
	var paths []string
	for _, key := range keys {
		paths = append(paths, a.pathOf(folderIn(key)))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// CountBackups counts a deployment's copies of the state in a folder, given relative to its own.
func CountBackups(deployment, folder string) (int, error) {
	names, err := backup.For(deployment, folder).Names()
	return len(names), err
}

// HasBackups reports whether a deployment may ever have seen a state in a folder, given relative to its own.
//
// Deprecated: Use CountBackups, which reports backups that cannot be read.
func HasBackups(deployment, folder string) bool {
	count, err := CountBackups(deployment, folder)
	return count > 0 || err != nil
}

// IsPrunable reports whether a file among the backups is removed once there are enough newer ones.
func IsPrunable(file string) bool { return backup.IsPrunable(file) }

// State is one workspace's state, for an operator to look at and mend.
type State struct {
	Action
	request worker.Request
	store   backup.Store
	// refused is the access of the step that was last stopped for its new backend.
	refused *worker.Access
}

// State opens the state of dir.
//
// Deprecated: Use ChooseWorkspace and OpenState, which can name a workspace.
func (a Action) State(dir string) (*State, error) {
	w, err := a.ChooseWorkspace(context.Background(), dir, "")
	if err != nil {
		return nil, err
	}
	return a.OpenState(context.Background(), w)
}

// OpenState works with the settings that the workspace's steps last had. All but Objects, Outputs and History need the deployment locked.
func (a Action) OpenState(ctx context.Context, w Workspace) (*State, error) {
	binary, err := Binary()
	if err != nil {
		return nil, err
	}
	// A folder that the deployment has used can be restored even when it is gone.
	if _, err := os.Stat(w.Dir); err != nil {
		used, err := a.listFolders()
		if err != nil {
			return nil, err
		}
		if !slices.Contains(used, w.Dir) {
			return nil, fmt.Errorf("there is no Terraform folder %s", w.Dir)
		}
	}
	s := &State{Action: a}
	s.request, err = a.bind(ctx, worker.Request{Binary: binary, Dir: w.Dir, Workspace: w.Name, Folder: a.folderOf(w.Dir)})
	if err != nil {
		return nil, err
	}
	s.store = backup.For(a.Deployment.Dir(), s.request.Key)
	remembered, err := a.recall(s.request.Key)
	s.request.Access, s.refused = remembered.Access, remembered.Refused
	if remembered.Applied != nil {
		s.request.Variables = remembered.Applied.Variables
	}
	return s, err
}

func (s *State) do(ctx context.Context, mode worker.Mode, subject worker.Subject) (worker.Outcome, error) {
	request := s.request
	request.Mode, request.Subject, request.Lock = mode, subject, mode != worker.Show && mode != worker.Output
	if request.Lock {
		if err := s.idle(); err != nil {
			return worker.Outcome{}, err
		}
	}
	process, outcome, err := s.start(ctx, request, func(string) {})
	if err != nil {
		return outcome, err
	}
	process.Close()
	if outcome.Failure != "" {
		return outcome, errors.New(outcome.Failure)
	}
	return outcome, nil
}

// idle refuses to touch state while Terraform is at work for a run that has died.
func (a Action) idle() error {
	dir := filepath.Join(a.Deployment.Dir(), "receipts")
	receipts, err := ondisk.Names(dir)
	if err != nil {
		return fmt.Errorf("cannot tell whether an earlier run's Terraform is still at work: %w", err)
	}
	for _, name := range receipts {
		state, err := worker.Receipt(filepath.Join(dir, name)).Inspect(false)
		if err != nil {
			return fmt.Errorf("cannot tell whether an earlier run's Terraform is still at work: %w; "+
				"make that receipt readable or, if no Terraform is running, remove it", err)
		}
		if state == runner.Running {
			return errors.New("an earlier run's Terraform is still at work; run that command again, which waits for it")
		}
	}
	return nil
}

// Object is one resource in state.
type Object struct {
	Address, ID, Deposed string
	Tainted, Protected   bool
}

// Objects lists what the state holds.
func (s *State) Objects(ctx context.Context) ([]Object, error) {
	outcome, err := s.do(ctx, worker.Show, worker.Subject{})
	g := newGuard(s.Action, s.request.Key, nil)
	if err = errors.Join(err, g.update(func(*ledger) {})); err != nil {
		return nil, err
	}
	var objects []Object
	for _, o := range outcome.Objects {
		_, protected := g.protects(o.Address)
		objects = append(objects, Object{Address: o.Address, ID: o.ID, Deposed: o.Deposed, Tainted: o.Tainted, Protected: protected})
	}
	return objects, nil
}

// Outputs are those that the state holds.
func (s *State) Outputs(ctx context.Context) (*value.Hash, error) {
	outcome, err := s.do(ctx, worker.Output, worker.Subject{})
	return outputsOf(outcome.Outputs), err
}

// Copy is one backup of the state.
type Copy struct {
	Name, Lineage string
	Serial        int64
	Resources     int
	// Damaged is set for a copy that cannot be read as a state, of which only the name is known.
	Damaged bool
}

// History lists the backups, oldest first.
func (s *State) History() ([]Copy, error) {
	names, err := s.store.Names()
	if err != nil {
		return nil, err
	}
	var copies []Copy
	for _, name := range names {
		state, err := s.store.Read(name)
		if err != nil {
			return nil, err
		}
		copies = append(copies, Copy{Name: name, Lineage: state.Lineage, Serial: state.Serial,
			Resources: len(state.Objects), Damaged: state.Damaged})
	}
	return copies, nil
}

// Import takes an object into state. With replace, the next apply replaces it,
// and does not ask, since this was the asking.
func (s *State) Import(ctx context.Context, address, id string, replace bool) error {
	s.request.Replace = replace
	if _, err := s.do(ctx, worker.Adopt, worker.Subject{Address: address, ID: id}); err != nil {
		return err
	}
	return newGuard(s.Action, s.request.Key, nil).update(func(l *ledger) {
		if _, protected := l.Protected[address]; replace && !protected {
			l.Creating[address] = true
		} else {
			delete(l.Creating, address)
		}
	})
}

// Forget drops a resource or a module from state, and leaves what it made.
// Something protected is not made again unasked, even so.
func (s *State) Forget(ctx context.Context, address string) error {
	outcome, err := s.do(ctx, worker.Drop, worker.Subject{Address: address})
	if err != nil {
		return err
	}
	return newGuard(s.Action, s.request.Key, nil).update(func(l *ledger) {
		l.Forgotten = append(l.Forgotten, outcome.IDs...)
		maps.DeleteFunc(l.Creating, func(held string, _ bool) bool { return tf.Covers(address, held) })
	})
}

// Unlock releases a backend's lock.
func (s *State) Unlock(ctx context.Context, id string) error {
	_, err := s.do(ctx, worker.Unlock, worker.Subject{ID: id})
	return err
}

// Resolve checks what Restore is to be given. No name is the last good copy.
func (s *State) Resolve(name string) (string, error) {
	known, err := s.store.Names()
	if err != nil {
		return "", err
	}
	known = append(known, worker.RestoreCurrent, worker.RestoreErrored)
	if name != "" && !slices.Contains(known, name) {
		return "", fmt.Errorf("there is no backup '%s'%s", name, suggest.Hint(name, known))
	}
	last, err := s.store.Last()
	if name == "" && err == nil {
		if name = last.Name; last.Lineage == "" {
			err = errors.New("there is no last good copy; 'pecdm state history' lists what there is")
		}
	}
	return name, err
}

// UseNewBackend turns Restore to the backend for which the last run was stopped.
func (s *State) UseNewBackend() {
	s.request.NewBackend = true
	if s.refused != nil {
		s.request.Access = *s.refused
	}
}

// Restore puts a backup, or errored.tfstate, in place of the state; or takes
// the current state as good. What it replaces is kept among the backups.
func (s *State) Restore(ctx context.Context, name string) error {
	// With no folder there is no backend to ask, so this says that nothing is left there.
	if name == worker.RestoreCurrent && !s.request.OwnFolder() && s.isGone(s.request.Key) {
		if err := s.store.Save(s.request.Key, backup.State{}); err != nil {
			return err
		}
		return s.Deployment.Share()
	}
	if err := os.MkdirAll(s.request.Dir, 0o700); err != nil {
		return err
	}
	if _, err := s.do(ctx, worker.Restore, worker.Subject{ID: name}); err != nil {
		return err
	}
	if s.request.NewBackend {
		err := s.remember(s.request.Key, func(m *memory) { m.Access, m.Refused = s.request.Access, nil })
		if err != nil {
			return err
		}
	}
	// The cloud may hold more than this state does.
	return newGuard(s.Action, s.request.Key, nil).update(func(l *ledger) { l.Unsettled = true })
}
