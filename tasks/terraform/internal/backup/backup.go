// Package backup keeps copies of Terraform's state. The newest copy is also
// what a deployment last knew of that state, and so the measure of whether it
// has been lost, swapped or rolled back.
package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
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
	"pecdm/tasks/internal/tf"
)

const (
	// kept is how many copies of one folder's state are kept, besides errored ones.
	kept = 30

	extension  = ".tfstate"
	folderFile = "folder"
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

// For returns the store for a Terraform folder, given relative to the deployment.
func For(deployment, folder string) Store {
	return Store(filepath.Join(root(deployment), fmt.Sprintf("%.6x", sha256.Sum256([]byte(folder)))))
}

// Folders adds to the known Terraform folders those that a deployment has copies for.
func Folders(deployment string, known []string) ([]string, error) {
	all, err := stores(deployment)
	if err != nil {
		return nil, err
	}
	folders := slices.Clone(known)
	for _, store := range all {
		names, err := store.Names()
		if err != nil {
			return nil, err
		}
		isKnown := slices.ContainsFunc(known, func(folder string) bool { return For(deployment, folder) == store })
		if isKnown || len(names) == 0 {
			continue
		}
		folder, _, err := ondisk.ReadFile(store.label())
		if err != nil {
			return nil, err
		}
		if For(deployment, string(folder)) != store {
			return nil, fmt.Errorf("%s is missing or damaged, so pecdm cannot tell which Terraform folder the copies beside it are of; "+
				"restore it, or name the folder with --dir", store.label())
		}
		folders = append(folders, string(folder))
	}
	return folders, nil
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
func (s Store) Save(folder string, state State) error {
	last, err := s.Last()
	if err != nil {
		return err
	}
	if last.Name != "" && bytes.Equal(last.Data, state.Data) {
		return nil
	}
	if err := s.write(folder, "", state.Data); err != nil {
		return err
	}
	names, err := s.history()
	for _, old := range names[:max(0, len(names)-kept)] {
		err = errors.Join(err, os.Remove(s.Path(old)))
	}
	return err
}

// SetAside keeps data that is not the state, once.
func (s Store) SetAside(folder string, data []byte) error {
	names, err := s.Names()
	if err != nil {
		return err
	}
	for _, name := range names {
		// If an earlier copy cannot be read, the data is only kept once more.
		if old, err := os.ReadFile(s.Path(name)); err == nil && strings.HasSuffix(name, asideSuffix) && bytes.Equal(old, data) {
			return nil
		}
	}
	return s.write(folder, asideSuffix, data)
}

func (s Store) write(folder, suffix string, data []byte) error {
	names, err := s.Names()
	if err != nil {
		return err
	}
	// Numbered, so that their order does not rest on the clock.
	number := 0
	for _, name := range names {
		number = max(number, numberOf(name))
	}
	name := fmt.Sprintf("%05d-%s%s", number+1, time.Now().UTC().Format("20060102T150405Z"), suffix)
	err = os.MkdirAll(string(s), 0o700)
	if err == nil && !s.isLabelled(folder) {
		err = journal.ReplaceFile(s.label(), []byte(folder))
	}
	if err == nil {
		err = journal.ReplaceFile(s.Path(name), data)
	}
	if err != nil {
		return fmt.Errorf("cannot back up Terraform's state: %w", err)
	}
	return nil
}

func (s Store) isLabelled(folder string) bool {
	label, err := os.ReadFile(s.label())
	return err == nil && string(label) == folder
}

// State is what pecdm reads of a state file.
type State struct {
	// Name is set for a copy.
	Name string
	Data []byte
	// Damaged is set for data that is neither empty nor a state.
	Damaged bool
	Lineage string
	Serial  int64
	Objects []Object
}

// Object is one instance of a managed resource.
type Object struct {
	Address, ID string
	Tainted     bool
	Deposed     string
	// Deployment is the value of its pecdm-deployment tag, if any.
	Deployment string
}

// Marks are the attributes by which an object says what it is, and whose.
type Marks struct {
	ID     json.RawMessage `json:"id"`
	Tags   json.RawMessage `json:"tags"`
	Labels json.RawMessage `json:"labels"`
}

// Deployment is the value of the object's pecdm-deployment tag or label.
func (m Marks) Deployment() string {
	for _, raw := range []json.RawMessage{m.Tags, m.Labels} {
		var tags map[string]string
		if json.Unmarshal(raw, &tags) == nil && tags["pecdm-deployment"] != "" {
			return tags["pecdm-deployment"]
		}
	}
	return ""
}

// Parse reads a state of version 4, which every Terraform since 0.12 writes.
func Parse(data []byte) State {
	state := State{Data: data}
	if len(bytes.TrimSpace(data)) == 0 {
		return state
	}
	file, err := tf.ParseState[Marks](data)
	if err != nil {
		state.Damaged = true
		return state
	}
	state.Lineage, state.Serial = file.Lineage, file.Serial
	for _, resource := range file.Resources {
		if !resource.Managed() {
			continue
		}
		for _, instance := range resource.Instances {
			object := Object{Address: resource.Address(), Tainted: instance.Status == "tainted",
				Deposed: instance.Deposed, Deployment: instance.Attributes.Deployment()}
			if instance.Key != nil {
				object.Address += "[" + string(instance.Key) + "]"
			}
			_ = json.Unmarshal(instance.Attributes.ID, &object.ID) // not every resource has one
			state.Objects = append(state.Objects, object)
		}
	}
	return state
}

// Holds reports whether the state has a current object at an address.
func (s State) Holds(address string) bool {
	return slices.ContainsFunc(s.Objects, func(o Object) bool { return o.Address == address && o.Deposed == "" })
}
