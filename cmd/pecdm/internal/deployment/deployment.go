// Package deployment is what a deployment remembers, in a folder or in S3: its
// parameters, secrets, host keys and journal.
//
// A deployment that has not been locked accepts every write and keeps it in
// memory, so that a dry run cannot change it by mistake.
package deployment

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/runner/journal"
)

// Deployment is safe for concurrent use once it has been opened and, if at all, locked.
type Deployment struct {
	Name       string
	state, dir string
	options    Options

	// store is here or, for a shared deployment, bucket.
	store  store.Store
	here   *store.Folder
	bucket *store.S3
	held   bool

	journal *journal.Journal
	scratch string

	mu sync.Mutex
	// stored and hasSecrets say which files were there.
	stored, hasSecrets bool
	keyless            bool

	record   record
	secrets  secrets
	hostKeys hostKeys
	personal personal
	index    index
	// pushed is the module that this run has seen into the store.
	pushed string
	// written is what each file is known to hold.
	written  map[string][]byte
	proposal proposal
}

// None is an empty deployment that is nowhere, for a command that only reads plans.
func None() *Deployment {
	d := &Deployment{journal: journal.Memory(), here: store.NewFolder("")}
	d.store = d.here
	d.blank()
	return d
}

func (d *Deployment) blank() {
	id := make([]byte, 4)
	_, _ = rand.Read(id) // it never fails
	current := versioned{Format: format}
	d.record = record{versioned: current, ID: fmt.Sprintf("%x", id), Created: time.Now().UTC().Truncate(time.Second)}
	d.secrets = secrets{versioned: current, Entries: map[string]string{}}
	d.hostKeys = hostKeys{versioned: current, Keys: map[string]string{}}
}

// Dir is the deployment's folder on this machine, which may not exist yet.
func (d *Deployment) Dir() string { return d.dir }

// State is the folder or the URL that holds this deployment among others.
func (d *Deployment) State() string { return d.state }

// Shared reports whether the deployment is in a bucket, where other machines may use it.
func (d *Deployment) Shared() bool { return d.bucket != nil }

// Keyless reports whether the secrets are there, and could not be decrypted.
func (d *Deployment) Keyless() bool { return d.keyless }

// ID tells this deployment's resources from any other's.
func (d *Deployment) ID() string { return d.record.ID }

// Journal is a snapshot unless the deployment is locked.
func (d *Deployment) Journal() *journal.Journal { return d.journal }

// Exists reports whether the deployment has ever been there.
func (d *Deployment) Exists() bool { return d.stored }

// Created is when it was first made.
func (d *Deployment) Created() time.Time { return d.record.Created }

// Destroyed returns when it was destroyed, or the zero time.
func (d *Deployment) Destroyed() time.Time { return d.record.Destroyed }

// Finished reports whether a provision has gone all the way.
func (d *Deployment) Finished() bool { return d.record.Finished }

// Locked reports whether this run holds the deployment, and so may write in its folder.
func (d *Deployment) Locked() bool { return d.held }

// Scratch returns a private folder that Close removes.
func (d *Deployment) Scratch() (dir string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.scratch == "" {
		d.scratch, err = os.MkdirTemp("", "pecdm-dry-run-")
	}
	return d.scratch, err
}

// Begin makes the deployment exist, anew if it was destroyed.
func (d *Deployment) Begin() error {
	if !d.record.Destroyed.IsZero() {
		// A destroy may have died between its tombstone and its clearing up.
		if err := d.clear(); err != nil {
			return err
		}
		d.blank()
		d.hasSecrets = false
	}
	// Checkpoints are worthless without the key of their fingerprints, so it must not go missing quietly.
	if !d.hasSecrets && (d.record.Variables != nil || len(d.journal.Keys("")) > 0) {
		if err := d.CheckVariables(); err != nil {
			return err
		}
		return fmt.Errorf("%s is missing, with the deployment's keys and password; "+
			"restore it from a backup, or run 'pecdm destroy', which does not need it", d.store.Where(secretsFile))
	}
	d.stored, d.hasSecrets = true, true
	if err := d.saveSecretsAndRecord(); err != nil || !d.held {
		return err
	}
	return d.prepareFolder()
}

// MarkDestroyed leaves a tombstone, unless there is one, and then clears away all else.
func (d *Deployment) MarkDestroyed() error {
	if d.record.Destroyed.IsZero() {
		d.record = record{versioned: d.record.versioned, ID: d.record.ID, Created: d.record.Created,
			Destroyed: time.Now().UTC().Truncate(time.Second)}
	}
	if err := d.saveRecord(); err != nil {
		return err
	}
	return d.clear()
}

// clear removes all but the record.
func (d *Deployment) clear() error {
	if !d.held {
		d.journal = journal.Memory()
		return nil
	}
	if err := d.emptyStore(); err != nil {
		return err
	}
	// Down to the temporary files that a crash may have left.
	entries, err := os.ReadDir(d.dir)
	problems := []error{err}
	for _, entry := range entries {
		if !slices.Contains([]string{recordFile, personalFile, store.LockFile, ".gitignore"}, entry.Name()) {
			problems = append(problems, os.RemoveAll(filepath.Join(d.dir, entry.Name())))
		}
	}
	d.written, d.personal.ID, d.pushed = map[string][]byte{}, "", ""
	return errors.Join(append(problems, d.loadJournal())...)
}

// Close lets go of the deployment. All that matters was made durable when it was written.
func (d *Deployment) Close() {
	if d.scratch != "" {
		_ = os.RemoveAll(d.scratch)
	}
	d.store.Release()
	d.here.Release()
}
