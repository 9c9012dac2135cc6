package deployment

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// The files of a deployment; docs/reference/state.md describes them.
const (
	format = 1

	recordFile   = "deployment.json"
	secretsFile  = "secrets.json"
	hostKeysFile = "host_keys.json"
	journalFile  = "journal"
	spareFile    = "deployment.spare.json"
	indexFile    = "files.json"
	personalFile = "personal.json"

	modulesFolder  = "modules"
	adoptedFolder  = "adopted"
	backupsFolder  = "backups"
	resultsFolder  = "results"
	workFolder     = "terraform"
	unsharedFolder = "unshared"
)

type versioned struct {
	Format int `json:"format"`
}

type record struct {
	versioned
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	// Destroyed makes the record a tombstone.
	Destroyed time.Time `json:"destroyed,omitzero"`
	// Cleared counts the destroys that have left it in being, since something still stood.
	Cleared int `json:"cleared,omitempty"`
	// Phase and Roles are missing from a deployment that an earlier release made.
	Phase spec.Phase `json:"phase,omitempty"`
	Roles spec.Roles `json:"roles,omitempty"`
	// Stopped is when a stop began. It lasts until pecdm starts the machines, and the phase stays as it was.
	Stopped time.Time `json:"stopped,omitzero"`
	// Finished is set once a provision has gone all the way.
	Finished   bool        `json:"finished,omitempty"`
	Parameters *value.Hash `json:"parameters,omitempty"`
	// Variables are Terraform's, and are set before its first apply.
	Variables *value.Hash `json:"variables,omitempty"`
	// SecretVariables names those that are among the secrets instead.
	SecretVariables []string `json:"secret_variables,omitempty"`
	// Module is the digest of the Terraform module that they are for.
	Module string `json:"module,omitempty"`
	// Aliases maps each node's name to "primary", "compiler-0" and so on.
	Aliases map[string]string `json:"aliases,omitempty"`
	// Recovery is set while the phase is restoring or failing over.
	Recovery spec.Recovery `json:"recovery,omitzero"`
	// FormerPrimaries are the names that nodes may still be pointed at. Fenced is the one that a failover has left in the replica's slot.
	FormerPrimaries []string     `json:"former_primaries,omitempty"`
	Fenced          *spec.Fenced `json:"fenced,omitempty"`
	// BackupPlaces are where backups have gone, the last one first.
	BackupPlaces []string `json:"backup_places,omitempty"`
	// Origin leads from the deployment's base to the folder that checkpoints name the user's files from.
	Origin string `json:"origin,omitempty"`
	// Sandbox is the site that has a shared deployment's provider=local nodes.
	Sandbox string `json:"sandbox,omitempty"`
	// MovedTo makes the record a pointer, and MovingFrom a copy that is not yet the deployment.
	MovedTo    string `json:"moved_to,omitempty"`
	MovingFrom string `json:"moving_from,omitempty"`
	// MovedBy is whose machine has the folder that a shared deployment has moved to.
	MovedBy string `json:"moved_by,omitempty"`
}

type secrets struct {
	versioned
	Parameters *value.Hash       `json:"parameters,omitempty"`
	Variables  *value.Hash       `json:"variables,omitempty"`
	Entries    map[string]string `json:"entries"`
}

type hostKeys struct {
	versioned
	Keys map[string]string `json:"keys"`
}

// read decodes one of the deployment's files, and reports whether it exists.
func read[T any](d *Deployment, from store.Store, name string, into *T) (bool, error) {
	path := from.Where(name)
	data, err := from.Read(name)
	if errors.Is(err, store.ErrAbsent) {
		return false, nil
	} else if errors.Is(err, store.ErrSealed) {
		return false, err
	} else if err != nil {
		return false, fmt.Errorf("cannot read the deployment: %w", err)
	}
	var found versioned
	err = json.Unmarshal(data, &found)
	if err == nil && found.Format > format {
		return true, fmt.Errorf("%s has format %d and this pecdm reads format %d; use a newer pecdm", path, found.Format, format)
	}
	if err != nil || found.Format < 1 || json.Unmarshal(data, into) != nil {
		return true, fmt.Errorf("%s is damaged, and was left as it is; restore it from a backup", path)
	}
	d.written[path] = data
	return true, nil
}

func encode[T any](content T) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(content)
	return data.Bytes(), err
}

// write replaces one of the deployment's files, if this run holds it and the content differs.
func write[T any](d *Deployment, name string, content T) error {
	if !d.held || d.keyless && isSealed(name) {
		return nil
	}
	return writeIn(d, d.store, name, content)
}

func writeIn[T any](d *Deployment, to store.Store, name string, content T) error {
	data, err := encode(content)
	if err != nil {
		return err
	}
	return d.writeChanged(to, map[string][]byte{name: data})
}

// writeChanged writes those of the files whose content differs.
func (d *Deployment) writeChanged(to store.Store, files map[string][]byte) error {
	maps.DeleteFunc(files, func(name string, data []byte) bool { return bytes.Equal(d.written[to.Where(name)], data) })
	if len(files) == 0 {
		return nil
	}
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		paths = append(paths, to.Where(name))
		// A write that fails may have taken effect all the same.
		delete(d.written, to.Where(name))
	}
	if err := to.Write(files); err != nil {
		return fmt.Errorf("cannot write %s: %w", strings.Join(paths, " and "), err)
	}
	for name, data := range files {
		d.written[to.Where(name)] = data
	}
	return nil
}

// saveSecretsAndRecord never leaves the record without its secrets. A bucket takes both in one write, and a folder the secrets first.
func (d *Deployment) saveSecretsAndRecord() error {
	if !d.Shared() || !d.held || d.keyless {
		if err := write(d, secretsFile, d.secrets); err != nil {
			return err
		}
		return d.saveRecord()
	}
	secrets, secretsErr := encode(d.secrets)
	record, recordErr := encode(d.record)
	if err := errors.Join(secretsErr, recordErr); err != nil {
		return err
	}
	return d.writeChanged(d.store, map[string][]byte{secretsFile: secrets, recordFile: record})
}

// saveRecord keeps a spare in a folder, where a single file is easily lost.
func (d *Deployment) saveRecord() error {
	if err := write(d, recordFile, d.record); err != nil || d.Shared() {
		return err
	}
	return write(d, spareFile, d.record)
}
