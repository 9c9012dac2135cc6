package deployment

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/runner/document"
)

const stateFolder = ".pecdm"

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)

// Locate returns the state's folder or URL: the one chosen, else this user's
// nearest folder at or above workDir, else a new one there.
func Locate(chosen, workDir string) (string, error) {
	if strings.HasPrefix(chosen, store.Scheme) {
		chosen = strings.TrimRight(chosen, "/")
		return chosen, store.CheckLocation(chosen)
	}
	// A mistyped URL must not become a folder with an empty deployment in it.
	if strings.Contains(chosen, "://") || strings.HasPrefix(strings.ToLower(chosen), "s3:") {
		return "", fmt.Errorf("the state must be a folder on this machine or s3://BUCKET/PREFIX, not %s", chosen)
	}
	if chosen != "" {
		return filepath.Abs(document.ExpandHome(chosen))
	}
	for dir := workDir; ; dir = filepath.Dir(dir) {
		candidate := filepath.Join(dir, stateFolder)
		own, err := isOwnFolder(candidate)
		if err != nil {
			return "", fmt.Errorf("cannot tell whether there are deployments in %s: %w; mend that, or name a folder with --state",
				candidate, err)
		}
		if own {
			return candidate, nil
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	here := filepath.Join(workDir, stateFolder)
	if _, err := os.Lstat(here); err == nil {
		return "", fmt.Errorf("%s is not a folder of this user's; run as its owner, or name a folder with --state", here)
	}
	return here, nil
}

// isOwnFolder fails at a link of this user's that cannot be followed. Passing
// it by would start a second deployment, as if there were no first.
func isOwnFolder(path string) (bool, error) {
	entry, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	target, err := os.Stat(path)
	switch {
	case err == nil:
		return target.IsDir() && isOwn(target), nil
	case isOwn(entry):
		return false, err
	}
	return false, nil
}

func isOwn(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// Siblings is ListSiblings for hints and completion, where a list that is too short misleads nobody.
func (d *Deployment) Siblings() []string {
	names, _ := d.ListSiblings()
	return names
}

// ListSiblings lists the other deployments in the same state.
func (d *Deployment) ListSiblings() ([]string, error) {
	if d.Shared() {
		return d.bucket.Siblings()
	}
	entries, err := os.ReadDir(filepath.Dir(d.dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		if name == d.Name || entry.Type().IsRegular() || !validName.MatchString(name) {
			continue
		}
		if mayBeDeployment(filepath.Join(filepath.Dir(d.dir), name)) {
			names = append(names, name)
		}
	}
	return names, nil
}

// mayBeDeployment is true for a folder that cannot be read, so that opening it reports why.
func mayBeDeployment(dir string) bool {
	folder := store.NewFolder(dir)
	for _, name := range []string{recordFile, spareFile} {
		found, err := folder.Has(name)
		if found || err != nil {
			return true
		}
	}
	return false
}

// Origin is the folder that checkpoints name plan files and Terraform folders
// from. It need not exist, and stays the same when the deployment is migrated.
func (d *Deployment) Origin() string { return filepath.Join(d.base(), d.record.Origin) }

// base is the deployment's folder. For a shared one, it is where that would be
// at the top of the git checkout, which is the same place for all who share it.
func (d *Deployment) base() string {
	if !d.Shared() {
		return d.dir
	}
	top := resolved(d.options.WorkDir)
	for dir := top; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			top = dir
			break
		}
	}
	return filepath.Join(top, stateFolder, d.Name)
}

// resolved follows the links in as much of a path as exists.
func resolved(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	} else if path == filepath.Dir(path) {
		return path
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

// deviceOf tells the file system that a path is on, or would be.
func deviceOf(path string) string {
	var stat syscall.Stat_t
	for syscall.Stat(path, &stat) != nil && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return fmt.Sprint(stat.Dev)
}
