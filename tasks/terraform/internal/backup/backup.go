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
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pecdm/runner/journal"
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

// Folders lists the Terraform folders that a deployment has copies for.
func Folders(deployment string) []string {
	var folders []string
	for _, store := range stores(deployment) {
		if folder, err := os.ReadFile(filepath.Join(string(store), folderFile)); err == nil {
			folders = append(folders, string(folder))
		}
	}
	return folders
}

func stores(deployment string) []Store {
	entries, _ := os.ReadDir(root(deployment)) // no folder, no copies
	var all []Store
	for _, entry := range entries {
		all = append(all, Store(filepath.Join(root(deployment), entry.Name())))
	}
	return all
}

// Owner names another deployment beside this one whose state has that lineage.
func Owner(deployment, lineage string) string {
	siblings, _ := os.ReadDir(filepath.Dir(deployment))
	for _, sibling := range siblings {
		if sibling.Name() == filepath.Base(deployment) {
			continue
		}
		for _, store := range stores(filepath.Join(filepath.Dir(deployment), sibling.Name())) {
			if last, err := store.Last(); err == nil && last.Lineage == lineage && len(last.Objects) > 0 {
				return sibling.Name()
			}
		}
	}
	return ""
}

// Names lists the copies, oldest first.
func (s Store) Names() []string {
	entries, _ := os.ReadDir(string(s))
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), extension); ok && !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
	}
	return names
}

func (s Store) history() []string {
	return slices.DeleteFunc(s.Names(), func(name string) bool { return strings.HasSuffix(name, asideSuffix) })
}

// Path is the file of a copy.
func (s Store) Path(name string) string { return filepath.Join(string(s), name+extension) }

// Read returns a copy.
func (s Store) Read(name string) (State, error) {
	data, err := os.ReadFile(s.Path(name))
	if err != nil {
		return State{}, err
	}
	state := Parse(data)
	state.Name = name
	return state, nil
}

// Last returns the state as it was last seen, or the zero State.
func (s Store) Last() (State, error) {
	names := s.history()
	if len(names) == 0 {
		return State{}, nil
	}
	return s.Read(names[len(names)-1])
}

// Save adds a copy, unless it is the same as the last.
func (s Store) Save(folder string, state State) error {
	last, err := s.Last()
	if err != nil || bytes.Equal(last.Data, state.Data) {
		return err
	}
	if err := s.write(folder, "", state.Data); err != nil {
		return err
	}
	names := s.history()
	for _, old := range names[:max(0, len(names)-kept)] {
		err = errors.Join(err, os.Remove(s.Path(old)))
	}
	return err
}

// SetAside keeps data that is not the state, once.
func (s Store) SetAside(folder string, data []byte) error {
	for _, name := range s.Names() {
		if old, err := os.ReadFile(s.Path(name)); err == nil && strings.HasSuffix(name, asideSuffix) && bytes.Equal(old, data) {
			return nil
		}
	}
	return s.write(folder, asideSuffix, data)
}

func (s Store) write(folder, suffix string, data []byte) error {
	// Numbered, so that their order does not rest on the clock.
	number := 0
	if names := s.Names(); len(names) > 0 {
		_, _ = fmt.Sscanf(names[len(names)-1], "%d-", &number) // a stray file counts as zero
	}
	name := fmt.Sprintf("%05d-%s%s", number+1, time.Now().UTC().Format("20060102T150405Z"), suffix)
	err := os.MkdirAll(string(s), 0o700)
	if _, missing := os.Stat(filepath.Join(string(s), folderFile)); err == nil && errors.Is(missing, fs.ErrNotExist) {
		err = journal.ReplaceFile(filepath.Join(string(s), folderFile), []byte(folder))
	}
	if err == nil {
		err = journal.ReplaceFile(s.Path(name), data)
	}
	if err != nil {
		return fmt.Errorf("cannot back up Terraform's state: %w", err)
	}
	return nil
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
	var file struct {
		Version   int
		Lineage   string
		Serial    int64
		Resources []struct {
			Module, Mode, Type, Name string
			Instances                []struct {
				IndexKey        json.RawMessage `json:"index_key"`
				Status, Deposed string
				Attributes      Marks
			}
		}
	}
	if state.Damaged = json.Unmarshal(data, &file) != nil || file.Version == 0; state.Damaged {
		return state
	}
	state.Lineage, state.Serial = file.Lineage, file.Serial
	for _, resource := range file.Resources {
		for _, instance := range resource.Instances {
			if resource.Mode != "managed" {
				continue
			}
			object := Object{Address: strings.TrimPrefix(resource.Module+"."+resource.Type+"."+resource.Name, "."),
				Tainted: instance.Status == "tainted", Deposed: instance.Deposed, Deployment: instance.Attributes.Deployment()}
			if instance.IndexKey != nil {
				object.Address += "[" + string(instance.IndexKey) + "]"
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
