package store

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"pecdm/runner/journal"
	"pecdm/runner/ondisk"
)

// LockFile names the holder of a Folder.
const LockFile = "lock"

// Folder is a store on this machine. Its lock is the kernel's, and so never stale.
type Folder struct {
	dir  string
	lock *flock.Flock
}

// NewFolder returns the store in dir, which need not exist.
func NewFolder(dir string) *Folder {
	return &Folder{dir: dir, lock: flock.New(filepath.Join(dir, LockFile))}
}

// Where implements Store.
func (f *Folder) Where(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

// Read implements Store.
func (f *Folder) Read(name string) ([]byte, error) {
	path := f.Where(name)
	data, err := os.ReadFile(path)
	if err == nil {
		return data, nil
	}
	if err := ondisk.Explain(path, err); err != nil {
		return nil, err
	}
	return nil, &fs.PathError{Op: "read", Path: path, Err: ErrAbsent}
}

// Has reports whether there is a file or a folder of that name.
func (f *Folder) Has(name string) (bool, error) {
	_, err := os.Stat(f.Where(name))
	if err == nil {
		return true, nil
	}
	return false, ondisk.Explain(f.Where(name), err)
}

// List is Store's. It refuses a link, because whoever copies what is listed would leave that behind.
func (f *Folder) List(folder string) ([]string, error) {
	var files []string
	err := fs.WalkDir(os.DirFS(f.dir), folder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return ondisk.Explain(f.Where(name), err)
		case entry.IsDir() || name == LockFile:
		case entry.Type().IsRegular():
			files = append(files, name)
		default:
			return fmt.Errorf("%s is a link or a special file, which cannot be copied with the deployment; put a plain file or folder in its place", f.Where(name))
		}
		return nil
	})
	slices.Sort(files)
	return files, err
}

// Hold implements Store.
func (f *Folder) Hold(_ context.Context, holder string) error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	switch taken, err := f.lock.TryLock(); {
	case err != nil:
		return err
	case !taken:
		return &Held{By: f.holder()}
	}
	return os.WriteFile(f.lock.Path(), []byte(holder+"\n"), 0o600)
}

// holder allows for one that has the lock but has not yet signed it.
func (f *Folder) holder() string {
	for range 50 {
		if data, _ := os.ReadFile(f.lock.Path()); strings.HasSuffix(string(data), "\n") {
			return strings.TrimSpace(string(data))
		}
		time.Sleep(20 * time.Millisecond)
	}
	return "another run"
}

// Write implements Store.
func (f *Folder) Write(files map[string][]byte) error {
	if !f.lock.Locked() {
		return errNotHeld
	}
	for name, data := range files {
		var err error
		if path := f.Where(name); data == nil {
			err = os.RemoveAll(path)
		} else if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			err = journal.ReplaceFile(path, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Append implements Store.
func (f *Folder) Append(name string, data []byte) error {
	if !f.lock.Locked() {
		return errNotHeld
	}
	return journal.AppendFile(f.Where(name), data)
}

// Release implements Store.
func (f *Folder) Release() {
	if f.lock.Locked() {
		// The kernel lets go in any case, when this process ends.
		_ = os.Truncate(f.lock.Path(), 0)
		_ = f.lock.Unlock()
	}
}
