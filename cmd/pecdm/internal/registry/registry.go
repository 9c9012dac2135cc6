// Package registry remembers where this user's deployments are, so that
// 'pecdm list' finds them from any folder. It holds nothing that a run needs.
package registry

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"pecdm/cmd/pecdm/internal/xdg"
	"pecdm/runner/journal"
)

const format = 1

// Entry is one deployment, as --state and --name would name it.
type Entry struct {
	Format int    `json:"format"`
	State  string `json:"state"`
	Name   string `json:"name"`
	// Provider is set once it may have machines, which outlive a folder that is deleted.
	Provider string `json:"provider,omitempty"`
}

func folder() (string, error) {
	state, err := xdg.StateFolder()
	return filepath.Join(state, "deployments"), err
}

// Path is the entry's file.
func (e Entry) Path() (string, error) {
	dir, err := folder()
	return filepath.Join(dir, fmt.Sprintf("%.8x.json", sha256.Sum256([]byte(e.State+"\x00"+e.Name)))), err
}

// Add records an entry, unless it is there already.
func Add(e Entry) error {
	path, err := e.Path()
	if err != nil {
		return err
	}
	e.Format = format
	// One that cannot be read is written again.
	if old, err := read(path); err == nil && old == e {
		return nil
	}
	data, err := json.Marshal(e)
	if err := cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	return journal.ReplaceFile(path, data)
}

// Remove drops an entry, if it is there.
func Remove(e Entry) error {
	path, err := e.Path()
	if err == nil {
		err = os.Remove(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func read(path string) (e Entry, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Entry{}, err
	}
	if json.Unmarshal(data, &e) != nil || e.Format != format || e.Name == "" {
		return Entry{}, fmt.Errorf("%s is damaged, or was written by a newer pecdm", path)
	}
	return e, nil
}

// All lists the entries, with any others given, by place and name. It fails
// for an entry that cannot be read, whose machines might go on costing money unseen.
func All(others ...Entry) ([]Entry, error) {
	all, err := stored()
	if err != nil {
		return nil, fmt.Errorf("cannot read the list of your deployments: %w; make that readable, or delete it", err)
	}
	order := func(a, b Entry) int { return cmp.Or(cmp.Compare(a.State, b.State), cmp.Compare(a.Name, b.Name)) }
	all = append(all, others...)
	slices.SortStableFunc(all, order)
	return slices.CompactFunc(all, func(a, b Entry) bool { return order(a, b) == 0 }), nil
}

func stored() ([]Entry, error) {
	dir, err := folder()
	if err != nil {
		return nil, nil //nolint:nilerr // without a home, nothing has been stored
	}
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []Entry
	for _, file := range files {
		// Any other file is one that is being written.
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		e, err := read(filepath.Join(dir, file.Name()))
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		default:
			all = append(all, e)
		}
	}
	return all, nil
}
