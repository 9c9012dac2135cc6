package machines

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/terraform"
)

// CheckRecorded stops at Terraform state that the deployment's record does not
// know of. The record was then lost, and the state may be all that is left of the machines.
func (m *Machines) CheckRecorded() error {
	d := m.Deployment
	if d.Variables() != nil || !d.Destroyed().IsZero() {
		return nil
	}
	work := filepath.Join(d.Dir(), workFolder)
	state, err := os.Stat(filepath.Join(work, "terraform.tfstate"))
	hasFile := err == nil
	if !hasFile && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot tell whether the deployment has machines: %w; make that readable, and run the same command again", err)
	}
	// A shared deployment's folder may still have the backups of an earlier one of its name.
	if !hasFile && d.Shared() {
		return nil
	}
	copies, err := terraform.CountBackups(d.Dir(), workFolder)
	if err != nil {
		return fmt.Errorf("cannot tell whether the deployment has machines: %w", err)
	}
	// A first plan makes an empty file to hold its lock, and leaves it if it is killed.
	if copies == 0 && (!hasFile || state.Size() == 0) {
		return nil
	}
	evidence := work + " holds Terraform's state"
	if !hasFile {
		evidence = filepath.Join(d.Dir(), "backups") + " holds copies of Terraform's state"
	}
	return &runner.Stop{Kind: "pecdm/lost-state",
		Msg:     evidence + ", but deployment.json beside it does not know of it, so machines may exist",
		Choices: []runner.Choice{{Why: "once you have restored that file, or moved the folder aside if its machines are gone"}}}
}

// keepsModule reports whether a provision stays with the deployment's module, in place of the one
// from source. The user's own is taken as it is now, and a newer one of ours only when asked for.
func (m *Machines) keepsModule(parameters *value.Hash, source tf.Module) bool {
	d := m.Deployment
	ours := parameters.Get("module_dir") == nil && d.Parameters().Get("module_dir") == nil
	return d.Variables() != nil && ours && source.Digest() != d.Module() && !value.Truthy(parameters.Get("update_module"))
}

// chooseModule picks the module that a provision applies. Files is nil for the one that is stored.
func (m *Machines) chooseModule(parameters *value.Hash, source tf.Module) (digest string, files tf.Module) {
	if !m.keepsModule(parameters, source) {
		return source.Digest(), source
	}
	m.Warn("this deployment keeps the Terraform module that it was made with, and this pecdm has another. " +
		"Add update_module=true --dry-run to see what that would change, and update_module=true to take it.")
	return m.Deployment.Module(), nil
}

func moduleError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot set up the Terraform module: %w", err)
}

// checkOut is the chore that stores a module, and puts it in the work folder beside Terraform's
// state. Files is nil for one that is stored already. A dry run gets a copy of that folder
// instead, and result turns whichever folder is to be used into the chore's value.
func (m *Machines) checkOut(digest string, files tf.Module, result func(dir string) value.Value) (*runner.Chore, error) {
	d := m.Deployment
	work, stored := filepath.Join(d.Dir(), workFolder), filepath.Join(d.Dir(), storeFolder, digest)
	if d.Variables() != nil && !exists(work) {
		restore := runner.Choice{Why: "to bring back the last good copy", First: []string{"state", "restore", "--dir", work, "--yes"}}
		msg := work + ", with Terraform's state, is missing although machines may exist"
		return nil, &runner.Stop{Kind: "pecdm/lost-state", Msg: msg, Choices: []runner.Choice{restore}}
	}
	var outdated []string
	if files != nil && tf.StampOf(stored) != digest {
		outdated = append(outdated, stored)
	}
	inPlace := tf.StampOf(work) == digest
	if !inPlace {
		outdated = append(outdated, work)
	}
	if !inPlace && files == nil {
		var err error
		files, err = readStored(stored, digest)
		if err != nil {
			return nil, moduleError(err)
		}
	}

	chore := &runner.Chore{Value: result(work)}
	if outdated != nil {
		chore.What = "write the Terraform module to " + outdated[len(outdated)-1]
		chore.Do = func() error { return moduleError(writeToAll(files, outdated)) }
	}
	if !inPlace || d.Variables() == nil {
		chore.Preview = func() (value.Value, error) {
			dir, err := m.copyWorkFolder(files, work)
			return result(dir), moduleError(err)
		}
	}
	return chore, nil
}

func writeToAll(files tf.Module, dirs []string) error {
	for _, dir := range dirs {
		if err := files.Write(dir); err != nil {
			return err
		}
	}
	return nil
}

// CheckOutSaved puts a locked, shared deployment's module in its work folder.
func (m *Machines) CheckOutSaved() error {
	d := m.Deployment
	if !d.Shared() || !d.Locked() || d.Module() == "" {
		return nil
	}
	chore, err := m.checkOut(d.Module(), nil, func(string) value.Value { return nil })
	if err != nil || chore.Do == nil {
		return err
	}
	return chore.Do()
}

// copyWorkFolder makes a folder with the module and a copy of the state, which goes when the run ends.
func (m *Machines) copyWorkFolder(files tf.Module, work string) (string, error) {
	scratch, err := m.Deployment.Scratch()
	if err != nil {
		return "", err
	}
	scratch, err = os.MkdirTemp(scratch, "")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(scratch, workFolder)
	m.mu.Lock()
	m.copies = append(m.copies, dir)
	m.mu.Unlock()
	if err := files.Write(dir); err != nil || m.Deployment.Variables() == nil {
		return dir, err
	}
	for _, name := range []string{"terraform.tfstate", BackendFile, ".terraform.lock.hcl"} {
		if _, own := files[name]; own {
			continue
		}
		data, err := os.ReadFile(filepath.Join(work, name))
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), data, 0o600)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	// The local module looks at its nodes there.
	return dir, os.Symlink(filepath.Join(m.Deployment.Dir(), "sandbox"), filepath.Join(scratch, "sandbox"))
}

// StandsFor names the deployment's folder that dir is a copy of, if it is
// one, so that a dry run meets the same guard and backups as the real run.
func (m *Machines) StandsFor(dir string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if slices.ContainsFunc(m.copies, func(copied string) bool { return sameFolder(copied, dir) }) {
		return workFolder
	}
	return ""
}
