package hooks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// The copy is read and written whole with the deployment's secrets, so it has to stay small.
const (
	mostBytes = 4 << 20
	mostFiles = 1000
)

var errTooLarge = fmt.Errorf("the hooks' files come to more than the %d MiB or %d files that a shared deployment keeps; "+
	"have the nodes download what is large", mostBytes>>20, mostFiles)

// file is a file or a folder of the copy. Its path is the original's, and may hold any bytes.
type file struct {
	Path []byte      `json:"path"`
	Mode fs.FileMode `json:"mode"`
	Data []byte      `json:"data,omitempty"`
}

// pack reads the files and folders that exist among the paths. It follows links, as an upload does.
func pack(paths []string) ([]file, error) {
	var files []file
	var size int64
	seen := map[string]bool{}
	for len(paths) > 0 {
		path := paths[0]
		paths = paths[1:]
		info, err := os.Stat(path)
		if seen[path] || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		seen[path], size = true, size+info.Size()
		if size > mostBytes || len(files) == mostFiles {
			return nil, errTooLarge
		}
		packed := file{Path: []byte(path), Mode: info.Mode() & (fs.ModeDir | fs.ModePerm)}
		var children []fs.DirEntry
		if info.IsDir() {
			children, err = os.ReadDir(path)
		} else if info.Mode().IsRegular() {
			packed.Data, err = os.ReadFile(path)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot copy a hook's file: %w", err)
		}
		for _, child := range children {
			paths = append(paths, filepath.Join(path, child.Name()))
		}
		files = append(files, packed)
	}
	return files, nil
}

// unpack writes the files below root, each at its whole path, so that relative paths between them still hold.
// They get their modes whatever the umask, since another mode would make an upload stale.
func unpack(files []file, root string) error {
	for _, f := range files {
		path := filepath.Join(root, filepath.Clean("/"+string(f.Path)))
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		mode := f.Mode.Perm()
		switch {
		case err != nil:
		case f.Mode.IsDir():
			err, mode = os.MkdirAll(path, 0o700), mode|0o700
		default:
			err = os.WriteFile(path, f.Data, 0o600)
		}
		if err == nil {
			err = os.Chmod(path, mode)
		}
		if err != nil {
			return fmt.Errorf("cannot write out the deployment's copy of its hooks: %w", err)
		}
	}
	return nil
}
