package deployment

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/runner/journal"
	"pecdm/tasks/spec"
	"pecdm/tasks/terraform"
)

const (
	providerLock = workFolder + "/.terraform.lock.hcl"
	backendFile  = workFolder + "/" + spec.BackendFile
)

// Terraform and its worker need real files, so for a shared deployment these
// are in its folder on this machine as well as in the store.
func mirrored() []string {
	return []string{modulesFolder, adoptedFolder, backupsFolder, providerLock}
}

// backendID finds the deployment's id in the key of Terraform's backend.
var backendID = regexp.MustCompile(`terraform/(\w+)\.tfstate"`)

// moduleCode matches what in a module's folder is Terraform's code.
var moduleCode = regexp.MustCompile(`\.(tf|tofu)(\.json)?$|/\.terraform\.lock\.hcl$`)

// isSealed leaves a module's code in clear, so that a destroy needs no key.
// Beside it people keep tfvars, .env and private keys.
func isSealed(name string) bool {
	switch folder, _, _ := strings.Cut(name, "/"); folder {
	case modulesFolder, adoptedFolder:
		return !moduleCode.MatchString(name) && path.Base(name) != spec.StampFile && path.Base(name) != spec.ListFile
	default:
		return folder == secretsFile || folder == backupsFolder
	}
}

// index describes the mirrored files in the store.
type index struct {
	versioned
	// Site last held the deployment. Its Terraform may have outlived that run,
	// so its files may be ahead of the store's.
	Site  string           `json:"site"`
	Files map[string]entry `json:"files"`
	// Destroyed lists those that the last destroy removed, if that left the deployment in being.
	Destroyed []string `json:"destroyed,omitempty"`
}

type entry struct {
	Digest     string `json:"digest"`
	Executable bool   `json:"executable,omitempty"`
}

// localFile is a mirrored file as it is on this machine.
type localFile struct {
	entry
	data []byte
}

func (d *Deployment) localFiles() (map[string]localFile, error) {
	files := map[string]localFile{}
	for _, root := range mirrored() {
		names, err := d.here.List(root)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			data, err := d.here.Read(name)
			info, statErr := os.Stat(d.here.Where(name))
			// Terraform's worker prunes backups, and writes them by way of hidden files.
			gone := errors.Is(err, store.ErrAbsent) || err == nil && errors.Is(statErr, fs.ErrNotExist)
			if gone || root == backupsFolder && path.Base(name)[0] == '.' {
				continue
			}
			if err := cmp.Or(err, statErr); err != nil {
				return nil, err
			}
			files[name] = localFile{entry{Digest: fmt.Sprintf("%.16x", sha256.Sum256(data)), Executable: info.Mode()&0o100 != 0}, data}
		}
	}
	return files, nil
}

func (f localFile) writeTo(path string) error {
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = journal.ReplaceFile(path, f.data)
	}
	if err == nil && f.Executable {
		err = os.Chmod(path, 0o700)
	}
	return err
}

// pull brings this machine's folder up to date with the store.
func (d *Deployment) pull() error {
	if !d.Shared() || !d.stored || !d.record.Destroyed.IsZero() || d.record.MovedTo != "" {
		return nil
	}
	id, err := d.folderID()
	if err != nil {
		return err
	}
	if err := d.prepareFolder(); err != nil {
		return err
	}
	// Decoding adds to a map, which would keep the files that have gone since the index was last read.
	d.index = index{}
	if _, err := read(d, d.store, indexFile, &d.index); err != nil {
		return err
	}
	local, err := d.localFiles()
	if err != nil {
		return err
	}
	ahead := d.index.Site != "" && d.index.Site == d.Site()
	var fetching errgroup.Group
	fetching.SetLimit(8)
	for name, listed := range d.index.Files {
		have, found := local[name]
		delete(local, name)
		if have.entry == listed || isSealed(name) && d.keyless || ahead && found {
			continue
		}
		fetching.Go(func() error {
			data, err := d.store.Read(name)
			// A run that only looks may find that the holder has pruned it since.
			if errors.Is(err, store.ErrAbsent) && !d.held {
				return nil
			} else if err != nil {
				return err
			}
			return localFile{listed, data}.writeTo(d.here.Where(name))
		})
	}
	problems := []error{fetching.Wait()}
	for name := range local {
		// A hidden file may be one that another look is writing just now.
		if !ahead && (d.held || path.Base(name)[0] != '.') {
			problems = append(problems, d.drop(name, local[name], id == d.record.ID))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("cannot copy the deployment's files to %s: %w", d.dir, err)
	}
	return d.push()
}

// drop removes a file that the store does not have, but never the only copy of a state
// in a folder that is this deployment's own.
func (d *Deployment) drop(name string, file localFile, own bool) error {
	if rest, isBackup := strings.CutPrefix(name, backupsFolder+"/"); isBackup && path.Ext(name) == ".tfstate" && own &&
		!d.index.pruned(name) && !slices.Contains(d.index.Destroyed, name) {
		kept := d.here.Where(unsharedFolder + "/" + rest)
		if err := file.writeTo(kept); err != nil {
			return err
		}
		d.options.Warn("this machine has a copy of Terraform's state that never reached the bucket; it is kept as " + kept)
	}
	return os.RemoveAll(d.here.Where(name))
}

// pruned reports whether a backup is older than all that the store has of its folder.
func (i index) pruned(backup string) bool {
	prunable := func(name string) bool {
		return path.Dir(name) == path.Dir(backup) && terraform.IsPrunable(name)
	}
	listed := slices.DeleteFunc(slices.Collect(maps.Keys(i.Files)), func(name string) bool { return !prunable(name) })
	return prunable(backup) && len(listed) > 0 && backup < slices.Min(listed)
}

// Share sends the store whatever has changed among the modules and the backups.
func (d *Deployment) Share() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.push()
}

func (d *Deployment) push() error {
	if !d.Shared() || !d.held || d.keyless {
		return nil
	}
	local, err := d.localFiles()
	if err != nil {
		return err
	}
	next := index{versioned: versioned{Format: format}, Site: d.Site(), Files: map[string]entry{}, Destroyed: d.index.Destroyed}
	changes := map[string][]byte{}
	for name, file := range local {
		next.Files[name] = file.entry
		if d.index.Files[name] != file.entry {
			changes[name] = file.data
		}
	}
	here := index{Files: maps.Clone(next.Files)}
	for name, listed := range d.index.Files {
		_, found := local[name]
		switch {
		case found:
		case name == providerLock || here.pruned(name):
			changes[name] = nil
		default:
			// No run removes such a file, so this machine has lost it, and the store has the only copy.
			next.Files[name] = listed
		}
	}
	if len(changes) == 0 && next.Site == d.index.Site {
		return nil
	}
	changes[indexFile], err = encode(next)
	if err == nil {
		err = d.store.Write(changes)
	}
	if err != nil {
		return fmt.Errorf("cannot store the deployment's module and backups: %w; "+
			"they are kept on this machine, so mend that and run the same command again", err)
	}
	d.index = next
	return nil
}

// prepareFolder readies this machine's folder for a shared deployment.
func (d *Deployment) prepareFolder() error {
	if !d.Shared() {
		return nil
	}
	if err := d.clearEarlier(); err != nil {
		return err
	}
	if d.personal.ID != d.record.ID && d.held {
		d.personal = personal{versioned: versioned{Format: format}, Site: d.Site(), ID: d.record.ID}
		if err := d.savePersonal(); err != nil {
			return err
		}
	}
	type block struct {
		// Earlier ones can lock a state only with DynamoDB.
		RequiredVersion string                   `json:"required_version"`
		Backend         map[string]store.Backend `json:"backend"`
	}
	data, err := json.Marshal(map[string]block{"terraform": {">= 1.10", map[string]store.Backend{"s3": d.bucket.Backend(d.record.ID)}}})
	file := d.here.Where(backendFile)
	if old, _ := os.ReadFile(file); err != nil || bytes.Equal(old, data) {
		return err
	}
	if err := d.forgetBackend(); err != nil {
		return err
	}
	return localFile{data: data}.writeTo(file)
}

// folderID is the id of the deployment whose files are on this machine, or empty
// if nothing tells. Without personal.json, the key of Terraform's backend does.
func (d *Deployment) folderID() (string, error) {
	if d.personal.ID != "" {
		return d.personal.ID, nil
	}
	backend, err := d.here.Read(backendFile)
	if err != nil && !errors.Is(err, store.ErrAbsent) {
		return "", err
	}
	match := backendID.FindSubmatch(backend)
	if match == nil {
		return "", nil
	}
	return string(match[1]), nil
}

// clearEarlier removes what is known to be of an earlier deployment of this name.
func (d *Deployment) clearEarlier() error {
	// A run that only looks leaves this to the next holder, unless it is about to overwrite the only sign of it.
	if !d.held && d.personal.ID != "" {
		return nil
	}
	id, err := d.folderID()
	if err != nil || id == "" || id == d.record.ID {
		return err
	}
	for _, name := range []string{workFolder, backupsFolder, "receipts", "ssh_key", "inventory.yaml"} {
		if err := os.RemoveAll(d.here.Where(name)); err != nil {
			return err
		}
	}
	return nil
}

// forgetBackend keeps the next init from copying a state from where the last one had it.
func (d *Deployment) forgetBackend() error {
	return os.RemoveAll(d.here.Where(workFolder + "/.terraform/terraform.tfstate"))
}

// emptyStore removes all but the record from a shared deployment's store.
func (d *Deployment) emptyStore() error {
	if !d.Shared() {
		return nil
	}
	if err := d.bucket.SetTerraformState(d.record.ID, nil); err != nil {
		return err
	}
	names, err := d.store.List(".")
	gone := map[string][]byte{}
	for _, name := range names {
		if name != recordFile {
			gone[name] = nil
		}
	}
	d.index, d.keyless = index{}, false
	return errors.Join(err, d.store.Write(gone))
}
