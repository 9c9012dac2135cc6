// Package backup keeps a deployment's backups, in folders and in S3. What goes into one is for the plans and
// their tasks to say. This package brings those files off a node and back, encrypts them, and verifies them.
//
// These always hold:
//   - A folder is a backup only once it has a manifest, which is written last, after every file has been read back.
//   - A backup is never changed, and one is removed only while enough newer ones have just been verified.
//   - Only what this deployment made is removed.
package backup

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// docs/reference/state.md describes the format.
const (
	format       = 1
	manifestFile = "manifest.json"
	// parametersFile has the deployment's parameters, secrets included, from which a new deployment starts.
	parametersFile = "parameters.json"
	timeInName     = "20060102T150405Z"
)

// A backup's name is its time, its deployment's name and that deployment's id.
var backupName = regexp.MustCompile(`^\d{8}T\d{6}Z-.+-[0-9a-f]{8}$`)

// Scope is how much a backup holds.
type Scope string

const (
	All Scope = "all"
	CA  Scope = "ca"
)

// Manifest says what a backup holds. Nothing in it is secret.
type Manifest struct {
	Name         string    `json:"name"`
	Deployment   string    `json:"deployment"`
	DeploymentID string    `json:"deployment_id"`
	Created      time.Time `json:"created"`
	Scope        Scope     `json:"scope"`
	Source
	Files map[string]File `json:"files"`
	// Key is empty if the files are not encrypted.
	Key store.Key `json:"key,omitzero"`
}

// Source is the Puppet that a backup was taken from.
type Source struct {
	Edition  string `json:"edition"`
	Version  string `json:"version"`
	Platform string `json:"platform"`
	Nodes    []Node `json:"nodes"`
	// Authority and Revocations are the CA's certificates and lists. CADigest changes whenever the CA does.
	Authority   string `json:"authority"`
	Revocations string `json:"revocations"`
	CADigest    string `json:"ca_digest"`
}

// Node is one of the machines that the deployment had.
type Node struct {
	Name  string     `json:"name"`
	Alias spec.Alias `json:"alias"`
	Slot  spec.Slot  `json:"slot"`
	// Group is its availability group. Agents have none.
	Group string `json:"group,omitempty"`
}

// File is one that a node has packed. It is stored in parts.
type File struct {
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// StoredSHA256 is of the parts as they are stored, so that they can be verified without the key.
	StoredSHA256 string `json:"stored_sha256,omitempty"`
}

// envelope is the manifest's file. Its digest is of the manifest without white space.
type envelope struct {
	Format   int             `json:"format"`
	SHA256   string          `json:"sha256"`
	Manifest json.RawMessage `json:"backup"`
}

// Backup is a manifest, and the shelf on which its folder is.
type Backup struct {
	Manifest
	shelf  store.Shelf
	folder string
}

// Location is what an operator gives as from=.
func (b *Backup) Location() string { return b.shelf.Where(b.folder) }

// Encrypted reports whether it takes a key to read its files.
func (m Manifest) Encrypted() bool { return m.Key.Public != "" }

// Size is that of all its files.
func (m Manifest) Size() (size int64) {
	for _, file := range m.Files {
		size += file.Size
	}
	return size
}

// Node gives the one that had an alias. Its name is empty if there was none.
func (s Source) Node(alias spec.Alias) Node {
	for _, node := range s.Nodes {
		if node.Alias == alias {
			return node
		}
	}
	return Node{}
}

// Data is the backup as plans see it.
func (b *Backup) Data() *value.Hash {
	data, _ := json.Marshal(b.Manifest) // it is plain data
	parsed, _ := value.ParseJSON(data)
	manifest, _ := parsed.(*value.Hash)
	return manifest.Without("key").Set("location", value.String(b.Location()))
}

func digestOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (b *Backup) writeManifest(ctx context.Context) error {
	manifest, err := json.Marshal(b.Manifest)
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(envelope{Format: format, SHA256: digestOf(manifest), Manifest: manifest}, "", "  ")
	if err != nil {
		return err
	}
	return b.put(ctx, manifestFile, append(data, '\n'))
}

func (b *Backup) put(ctx context.Context, name string, data []byte) error {
	if err := b.shelf.Put(ctx, path.Join(b.folder, name), data); err != nil {
		return failure("cannot write to %s: %v", b.Location(), err)
	}
	return nil
}

// read fails with store.ErrAbsent if the folder has no manifest.
func read(ctx context.Context, shelf store.Shelf, folder string) (*Backup, error) {
	b := &Backup{shelf: shelf, folder: folder}
	data, err := shelf.Get(ctx, path.Join(folder, manifestFile))
	if err != nil {
		return nil, err
	}
	var outer envelope
	var compact bytes.Buffer
	err = json.Unmarshal(data, &outer)
	if outer.Format > format {
		return nil, failure("the backup %s has format %d and this pecdm reads format %d; use a newer pecdm", b.Location(), outer.Format, format)
	}
	err = cmp.Or(err, json.Compact(&compact, outer.Manifest), json.Unmarshal(outer.Manifest, &b.Manifest))
	if err != nil || digestOf(compact.Bytes()) != outer.SHA256 {
		return nil, b.damaged("its %s has been changed or cut short", manifestFile)
	}
	return b, nil
}

// Listing is what some places hold.
type Listing struct {
	// Backups are in order, the newest first.
	Backups []*Backup
	// Unreadable says what is wrong with each that may be a backup, by the name of its folder.
	Unreadable map[string]error
}

// add passes over what has no backup's name, and over backups that were never finished.
func (l *Listing) add(ctx context.Context, shelf store.Shelf) error {
	names, err := shelf.Names(ctx, "")
	if err != nil {
		return failure("cannot list the backups in %s: %v", shelf.Where(""), err)
	}
	for _, name := range names {
		if !backupName.MatchString(name) {
			continue
		}
		switch b, err := read(ctx, shelf, name); {
		case errors.Is(err, store.ErrAbsent):
		case err != nil && l.Unreadable == nil:
			l.Unreadable = map[string]error{name: err}
		case err != nil:
			l.Unreadable[name] = err
		default:
			l.Backups = append(l.Backups, b)
		}
	}
	slices.SortStableFunc(l.Backups, func(a, b *Backup) int { return b.Created.Compare(a.Created) })
	return nil
}

// where keeps some of the backups.
func (l Listing) where(keep func(*Backup) bool) []*Backup {
	return slices.DeleteFunc(slices.Clone(l.Backups), func(b *Backup) bool { return !keep(b) })
}

// Newest is nil if there is no backup of that scope.
func (l Listing) Newest(scope Scope) *Backup {
	for _, b := range l.Backups {
		if b.Scope == scope {
			return b
		}
	}
	return nil
}

// KindDamaged is the kind of the error for a backup that is not as it was written.
const KindDamaged = "pecdm/damaged-backup"

func (b *Backup) damaged(format string, args ...any) error {
	return &value.Error{Kind: KindDamaged, Msg: "the backup " + b.Location() + " is damaged: " + fmt.Sprintf(format, args...)}
}

func isDamage(err error) bool {
	failed, ok := errors.AsType[*value.Error](err)
	return ok && failed.Kind == KindDamaged
}

func failure(format string, args ...any) error {
	return &value.Error{Kind: "pecdm/backup-error", Msg: fmt.Sprintf(format, args...)}
}
