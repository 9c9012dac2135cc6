package deployment

import (
	"errors"
	"maps"
	"os"
	"path"
	"slices"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/runner/journal"
	"pecdm/runner/ondisk"
)

// Remains is what a deployment goes on keeping after a destroy that leaves something standing.
type Remains struct {
	// Keys are the journal's, and Backups are folders inside the deployment's.
	Keys, Secrets, Backups []string
}

// holds reports whether a file, or a folder of backups, stays.
func (r Remains) holds(name string) bool {
	// A Terraform that has outlived its run may still be writing its receipt.
	always := []string{recordFile, spareFile, personalFile, store.LockFile, ".gitignore", secretsFile, journalFile, indexFile, "receipts"}
	return slices.Contains(always, name) || slices.Contains(r.Backups, name) || slices.Contains(r.Backups, path.Dir(name))
}

// ClearAllBut makes the deployment as new, but for the remains. It keeps its id, which their names
// and tags may hold. If it dies half way, the same destroy finishes it.
func (d *Deployment) ClearAllBut(remains Remains) error {
	old, entries := d.record, d.secrets.Entries
	d.blank()
	d.record.ID, d.record.Created, d.record.Origin, d.record.Cleared = old.ID, old.Created, old.Origin, old.Cleared+1
	maps.DeleteFunc(entries, func(name, _ string) bool { return !slices.Contains(remains.Secrets, name) })
	d.secrets.Entries, d.pushed, d.hasSecrets = entries, "", true
	if err := d.saveRecord(); err != nil {
		return err
	}
	forgotten := slices.DeleteFunc(d.journal.Keys(""), func(key string) bool { return slices.Contains(remains.Keys, key) })
	if err := d.journal.Write(journal.Delete(forgotten...)); err != nil {
		return err
	}
	if err := write(d, secretsFile, d.secrets); err != nil {
		return err
	}
	return errors.Join(d.clearBucket(remains), d.clearFolder(remains))
}

func (d *Deployment) clearBucket(remains Remains) error {
	if !d.Shared() {
		return nil
	}
	if err := d.bucket.SetTerraformState(d.record.ID, nil); err != nil {
		return err
	}
	names, err := d.store.List(".")
	if err != nil {
		return err
	}
	changes := map[string][]byte{}
	d.index.Destroyed = nil
	for _, name := range slices.DeleteFunc(names, remains.holds) {
		if _, mirrored := d.index.Files[name]; mirrored {
			d.index.Destroyed = append(d.index.Destroyed, name)
		}
		changes[name] = nil
		delete(d.index.Files, name)
	}
	d.index.versioned = versioned{Format: format}
	changes[indexFile], err = encode(d.index)
	if err != nil {
		return err
	}
	return d.store.Write(changes)
}

func (d *Deployment) clearFolder(remains Remains) error {
	var problems []error
	for _, folder := range []string{".", backupsFolder} {
		names, err := ondisk.Names(d.here.Where(folder))
		problems = append(problems, err)
		for _, name := range names {
			name = path.Join(folder, name)
			if name != backupsFolder && !remains.holds(name) {
				problems = append(problems, os.RemoveAll(d.here.Where(name)))
			}
		}
	}
	return errors.Join(problems...)
}
