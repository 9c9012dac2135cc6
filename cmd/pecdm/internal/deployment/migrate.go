package deployment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/runner/journal"
	"pecdm/runner/value"
)

const (
	stateFile     = workFolder + "/terraform.tfstate"
	sandboxFolder = "sandbox"
)

// MoveTo moves a locked deployment to another state. Until the pointer is
// written here, this copy is the deployment and the other is refused; from then
// on it is the other way round. So whenever it dies, it can be run again.
func (d *Deployment) MoveTo(ctx context.Context, to *Deployment, command string) error {
	if err := d.checkMove(to); err != nil {
		return err
	}
	// The two ends may be buckets that demand different keys, so this one keeps what it remembers.
	if to.Shared() {
		to.bucket.Encrypt(to.options.Encryption)
	}
	if err := to.Lock(ctx, command); err != nil {
		return err
	}
	if err := d.checkMove(to); err != nil {
		return err
	}
	if d.record.MovedTo == "" {
		if err := d.copyTo(to); err != nil {
			return err
		}
		d.record = record{versioned: d.record.versioned, ID: d.record.ID, Created: d.record.Created, MovedTo: to.state}
		if !to.Shared() && d.Shared() {
			d.record.MovedBy = whoAmI()
		}
	}
	if err := d.saveRecord(); err != nil {
		return err
	}
	if to.record.MovingFrom != "" {
		if err := os.Rename(d.here.Where(sandboxFolder), to.here.Where(sandboxFolder)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot move the local nodes: %w", err)
		}
		to.record.MovingFrom = ""
		if err := to.saveRecord(); err != nil {
			return err
		}
	}
	return d.clear()
}

// Moved reports whether all that is here is a pointer.
func (d *Deployment) Moved() bool { return d.record.MovedTo != "" }

func (d *Deployment) checkMove(to *Deployment) error {
	occupied, err := to.here.Has(stateFile)
	if err != nil {
		return err
	}
	same := to.stored && to.record.ID == d.record.ID
	switch {
	case d.state == to.state || resolved(d.dir) == resolved(to.dir):
		return fmt.Errorf("deployment '%s' is in %s already", d.Name, d.state)
	case d.record.MovingFrom != "":
		return fmt.Errorf("deployment '%s' is still on its way from %s; run that migration again first", d.Name, d.record.MovingFrom)
	case d.Moved() && (!same || to.Moved() || to.state != d.record.MovedTo):
		return fmt.Errorf("deployment '%s' has moved from %s to %s; give that as --state", d.Name, d.state, d.record.MovedTo)
	case d.Moved():
		return nil
	case !d.record.Destroyed.IsZero():
		return fmt.Errorf("deployment '%s' was destroyed, so there is nothing to move", d.Name)
	case to.stored && to.record.Destroyed.IsZero() && (!same || !to.Moved() && to.record.MovingFrom == ""):
		return fmt.Errorf("there is already a deployment '%s' in %s; choose another folder or prefix", d.Name, to.state)
	case !to.stored && !to.Shared() && occupied:
		return fmt.Errorf("%s holds a Terraform state already; choose another folder", to.dir)
	case !d.hasSecrets:
		return fmt.Errorf("%s is missing; restore it from a backup first", d.store.Where(secretsFile))
	}
	errored, err := d.here.Has(workFolder + "/errored.tfstate")
	if err != nil {
		return err
	}
	if errored {
		return errors.New("an earlier Terraform could not save its state; run 'pecdm state restore errored' first")
	}
	hasNodes, err := d.HasLocalNodes()
	if err != nil {
		return err
	}
	if hasNodes && deviceOf(d.dir) != deviceOf(to.dir) {
		return fmt.Errorf("the disks of provider=local nodes cannot move from %s to %s, which is on another file system; "+
			"for a shared deployment, XDG_STATE_HOME chooses that folder", d.dir, to.dir)
	}
	if to.Shared() && !to.hasSecrets {
		return to.options.Keyring.Prepare()
	}
	return nil
}

func (d *Deployment) copyTo(to *Deployment) error {
	state, err := d.terraformState()
	if err != nil {
		return err
	}
	files, err := d.localFiles()
	if err != nil {
		return err
	}
	to.record, to.secrets, to.hostKeys = d.record, d.secrets, d.hostKeys
	to.stored, to.hasSecrets = true, true
	to.record.Parameters, to.record.Sandbox, to.record.MovingFrom = nil, "", d.state
	to.record.Origin, err = filepath.Rel(to.base(), d.Origin())
	if err != nil {
		return err
	}
	// The mark comes first, and then goes whatever an earlier try had copied.
	if err := to.saveRecord(); err != nil {
		return err
	}
	if err := errors.Join(to.clear(), to.prepareFolder()); err != nil {
		return err
	}
	for name, file := range files {
		if err := file.writeTo(to.here.Where(name)); err != nil {
			return err
		}
	}
	parameters := d.parameters()
	if inside := d.inFolder(parameters.Text(modulePath())); inside != "" {
		parameters.Set(modulePath(), value.String(to.here.Where(inside)))
	}
	if err := errors.Join(to.keep(parameters), to.push(), d.Results().copyTo(to.Results())); err != nil {
		return err
	}
	return errors.Join(write(to, hostKeysFile, to.hostKeys), d.journal.CopyTo(journalLog{to.store}), to.setTerraformState(state))
}

// terraformState is that of the deployment's own module, or nil.
func (d *Deployment) terraformState() ([]byte, error) {
	if d.Shared() {
		return d.bucket.TerraformState(d.record.ID)
	}
	data, err := d.here.Read(stateFile)
	// If it was lost, the backups go along, and the next run says so.
	if errors.Is(err, store.ErrAbsent) {
		return nil, nil
	}
	return data, err
}

func (d *Deployment) setTerraformState(data []byte) error {
	if d.Shared() {
		return d.bucket.SetTerraformState(d.record.ID, data)
	}
	if err := os.MkdirAll(d.here.Where(workFolder), 0o700); err != nil || data == nil {
		return err
	}
	return journal.ReplaceFile(d.here.Where(stateFile), data)
}

// Key is what a shared deployment's secrets are encrypted to. It is empty for any other.
func (d *Deployment) Key() store.Key {
	if !d.Shared() {
		return store.Key{}
	}
	return d.bucket.Key()
}

// Rekey encrypts a locked, shared deployment's secrets for others.
func (d *Deployment) Rekey(next *store.Keyring) error { return d.bucket.Rekey(next) }
