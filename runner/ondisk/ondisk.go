// Package ondisk reads files and folders that need not exist. Only one that is
// certainly not there counts as absent, because whatever cannot be read may be
// the very evidence that would have stopped the run.
package ondisk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ReadFile returns a file's content, and whether there is such a file.
func ReadFile(path string) (data []byte, found bool, err error) {
	data, err = os.ReadFile(path)
	if err != nil {
		return nil, false, unlessAbsent(path, err)
	}
	return data, true, nil
}

// Names lists a folder in order. One that is not there is empty.
func Names(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, unlessAbsent(dir, err)
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, nil
}

// IsDir reports whether there is a folder at path, or a link to one.
func IsDir(path string) (bool, error) {
	info, err := os.Stat(path)
	if err != nil {
		return false, unlessAbsent(path, err)
	}
	return info.IsDir(), nil
}

// unlessAbsent explains a failure to read path, or is nil if nothing is there.
func unlessAbsent(path string, cause error) error {
	err := Explain(path, cause)
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read %w", err)
}

// Explain gives the path, the cause and the remedy of a failure to read. It is nil if nothing is there.
func Explain(path string, cause error) error {
	if errors.Is(cause, fs.ErrNotExist) {
		link := brokenLink(path)
		if link == "" {
			return nil
		}
		cause = fmt.Errorf("the link %s leads nowhere", link)
	}
	if failure, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = failure.Err
	}
	return fmt.Errorf("%s: %w; make it readable or restore it, and run the same command again", path, cause)
}

// brokenLink finds a link on the way to path whose target is gone, as when a disk is not mounted.
func brokenLink(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if _, err := os.Stat(path); err != nil {
			return path
		}
		break
	}
	return ""
}
