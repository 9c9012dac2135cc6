// Package backup keeps copies of Terraform's state. The newest copy is also
// what a deployment last knew of that state, and so the measure of whether it
// has been lost, swapped or rolled back.
package backup

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"pecdm/runner/journal"
	"pecdm/runner/ondisk"
)

const (
	// kept is how many copies of one folder's state are kept, besides errored ones.
	kept = 30

	extension  = ".tfstate"
	folderFile = "folder"
	timeLayout = "20060102T150405Z"
	// asideSuffix ends the name of a copy that never was the state: errored.tfstate,
	// or a damaged file that was moved out of the way. It is never pruned.
	asideSuffix = "-aside"
)

// storeName tells a store from whatever else has been put among the backups.
var storeName = regexp.MustCompile(`^[0-9a-f]{12}$`)

// IsPrunable reports whether a file in a store is a copy of the state itself.
func IsPrunable(file string) bool {
	name, isCopy := strings.CutSuffix(file, extension)
	return isCopy && !strings.HasSuffix(name, asideSuffix)
}

// Store is the folder of copies of one Terraform folder's state.
type Store string

func root(deployment string) string { return filepath.Join(deployment, "backups") }

// For returns the store for a key, which names a Terraform folder and one of its workspaces.
func For(deployment, key string) Store {
	return Store(filepath.Join(root(deployment), fmt.Sprintf("%.6x", sha256.Sum256([]byte(key)))))
}

// Keys adds to the known keys those that a deployment has copies for.
func Keys(deployment string, known []string) ([]string, error) {
	all, err := stores(deployment)
	if err != nil {
		return nil, err
	}
	keys := slices.Clone(known)
	for _, store := range all {
		names, err := store.Names()
		if err != nil {
			return nil, err
		}
		isKnown := slices.ContainsFunc(known, func(key string) bool { return For(deployment, key) == store })
		if isKnown || len(names) == 0 {
			continue
		}
		key, _, err := ondisk.ReadFile(store.label())
		if err != nil {
			return nil, err
		}
		if For(deployment, string(key)) != store {
			return nil, fmt.Errorf("%s is missing or damaged, so pecdm cannot tell which Terraform folder the copies beside it are of; "+
				"restore it, or name the folder with --dir", store.label())
		}
		keys = append(keys, string(key))
	}
	return keys, nil
}

func stores(deployment string) ([]Store, error) {
	names, err := ondisk.Names(root(deployment))
	if err != nil {
		return nil, err
	}
	var all []Store
	for _, name := range names {
		if storeName.MatchString(name) {
			all = append(all, Store(filepath.Join(root(deployment), name)))
		}
	}
	return all, nil
}

// Owner names another deployment beside this one whose state has that lineage.
func Owner(deployment, lineage string) (string, error) {
	if lineage == "" {
		return "", nil
	}
	siblings, err := ondisk.Names(filepath.Dir(deployment))
	if err != nil {
		return "", err
	}
	var doubts []error
	for _, sibling := range siblings {
		if sibling == filepath.Base(deployment) {
			continue
		}
		owns, err := hasSeen(filepath.Join(filepath.Dir(deployment), sibling), lineage)
		if owns {
			return sibling, nil
		}
		doubts = append(doubts, err)
	}
	return "", errors.Join(doubts...)
}

// hasSeen reports whether a deployment last saw resources in a state of that lineage.
func hasSeen(deployment, lineage string) (bool, error) {
	isDir, err := ondisk.IsDir(deployment)
	if err != nil || !isDir {
		return false, err
	}
	all, err := stores(deployment)
	if err != nil {
		return false, err
	}
	for _, store := range all {
		last, err := store.Last()
		switch {
		case err != nil:
			return false, err
		case last.Damaged:
			return false, fmt.Errorf("%s is damaged or cut short; run that deployment, which says how to mend it", store.Path(last.Name))
		case last.Lineage == lineage && len(last.Objects) > 0:
			return true, nil
		}
	}
	return false, nil
}

// label is the file that says which Terraform folder the copies are of.
func (s Store) label() string { return filepath.Join(string(s), folderFile) }

// Names lists the copies, oldest first.
func (s Store) Names() ([]string, error) {
	files, err := ondisk.Names(string(s))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, file := range files {
		if name, ok := strings.CutSuffix(file, extension); ok && !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
	}
	return names, nil
}

// numberOf gives a copy's place in the order, or 0 for a file that someone else has put there.
func numberOf(name string) int {
	digits, _, _ := strings.Cut(name, "-")
	number, err := strconv.Atoi(digits)
	if err != nil {
		return 0
	}
	return number
}

// history lists the copies that were the state when they were made.
func (s Store) history() ([]string, error) {
	names, err := s.Names()
	return slices.DeleteFunc(names, func(name string) bool { return numberOf(name) == 0 || strings.HasSuffix(name, asideSuffix) }), err
}

// Path is the file of a copy.
func (s Store) Path(name string) string { return filepath.Join(string(s), name+extension) }

// Read returns a copy, which may be damaged.
func (s Store) Read(name string) (State, error) {
	data, found, err := ondisk.ReadFile(s.Path(name))
	if err != nil {
		return State{}, err
	}
	if !found {
		return State{}, fmt.Errorf("%s has just been removed; run the same command again", s.Path(name))
	}
	state := Parse(data)
	state.Name = name
	return state, nil
}

// Last returns the newest copy, which may be damaged, or the zero State if there is none.
func (s Store) Last() (State, error) {
	names, err := s.history()
	if err != nil || len(names) == 0 {
		return State{}, err
	}
	return s.Read(names[len(names)-1])
}

// LastWhole returns the newest copy that is not damaged, or the zero State.
func (s Store) LastWhole() (State, error) {
	names, err := s.history()
	if err != nil {
		return State{}, err
	}
	for _, name := range slices.Backward(names) {
		state, err := s.Read(name)
		if err != nil || !state.Damaged {
			return state, err
		}
	}
	return State{}, nil
}

// Save adds a copy, unless it is the same as the last. An empty copy records
// that the operator has accepted having no state.
func (s Store) Save(key string, state State) error {
	last, err := s.Last()
	if err != nil {
		return err
	}
	if last.Name != "" && bytes.Equal(last.Data, state.Data) {
		return nil
	}
	if err := s.write(key, "", state.Data); err != nil {
		return err
	}
	names, err := s.history()
	for _, old := range names[:max(0, len(names)-kept)] {
		err = errors.Join(err, os.Remove(s.Path(old)))
	}
	return err
}

// SetAside keeps data that is not the state, once.
func (s Store) SetAside(key string, data []byte) error {
	has, err := s.hasAside(data)
	if err != nil || has {
		return err
	}
	return s.write(key, asideSuffix, data)
}

func (s Store) hasAside(data []byte) (bool, error) {
	names, err := s.Names()
	return slices.ContainsFunc(names, func(name string) bool {
		if !strings.HasSuffix(name, asideSuffix) {
			return false
		}
		// If an earlier copy cannot be read, the data is only kept once more.
		old, err := os.ReadFile(s.Path(name))
		return err == nil && bytes.Equal(old, data)
	}), err
}

// Knows reports whether data is a version of this store's state, or has been set aside here.
func (s Store) Knows(data []byte) (bool, error) {
	last, err := s.LastWhole()
	if err != nil || last.Lineage != "" && last.Lineage == Parse(data).Lineage {
		return err == nil, err
	}
	return s.hasAside(data)
}

// Began is when the state last went from holding nothing to holding something, as far as the copies show. It is zero if they do not.
func (s Store) Began() (time.Time, error) {
	names, err := s.history()
	var began time.Time
	for _, name := range slices.Backward(names) {
		state, err := s.Read(name)
		if err != nil || len(state.Objects) == 0 {
			return began, err
		}
		// The name has only seconds, and the file's own time is later if it has been copied since.
		_, stamp, _ := strings.Cut(name, "-")
		named, _ := time.Parse(timeLayout, stamp)
		began = named.Add(time.Second)
		if info, err := os.Stat(s.Path(name)); err == nil && info.ModTime().Before(began) {
			began = info.ModTime()
		}
	}
	return began, err
}

func (s Store) write(key, suffix string, data []byte) error {
	names, err := s.Names()
	if err != nil {
		return err
	}
	// Numbered, so that their order does not rest on the clock.
	number := 0
	for _, name := range names {
		number = max(number, numberOf(name))
	}
	name := fmt.Sprintf("%05d-%s%s", number+1, time.Now().UTC().Format(timeLayout), suffix)
	err = os.MkdirAll(string(s), 0o700)
	if err == nil && !s.isLabelled(key) {
		err = journal.ReplaceFile(s.label(), []byte(key))
	}
	if err == nil {
		err = journal.ReplaceFile(s.Path(name), data)
	}
	if err != nil {
		return fmt.Errorf("cannot back up Terraform's state: %w", err)
	}
	return nil
}

func (s Store) isLabelled(key string) bool {
	label, err := os.ReadFile(s.label())
	return err == nil && string(label) == key
}
