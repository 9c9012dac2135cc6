// Package hooks finds the plans that before_install and after_install name. A deployment remembers
// where they are and keeps a copy, so that a provision from any folder or machine runs them too.
package hooks

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"pecdm/cmd/pecdm/internal/deployment"
	"pecdm/runner/value"
	"pecdm/tasks/machines"
	"pecdm/tasks/project"
	"pecdm/tasks/spec"
)

// entry holds the record among the deployment's secrets, since a hook's files may have some.
const entry = "hooks"

// record is what a deployment remembers of its hooks.
type record struct {
	// Site is the machine that has the files, in a shared deployment.
	Site string `json:"site,omitempty"`
	// Project is the folder of the Bolt project that they run in, if any.
	Project string `json:"project,omitempty"`
	// Plans maps each parameter's value to the plan's file. A built-in plan keeps its name.
	Plans map[string]string `json:"plans"`
	// Files are the copy. There is none if they were too large.
	Files []file `json:"files,omitempty"`
}

// Hooks are those of one run.
type Hooks struct {
	// Project says where their tasks and files are, and Plans maps each parameter's value to what the project calls that plan.
	Project project.Options
	Plans   map[string]string
	// FromCopy is set if they are the deployment's copy, and not the user's own files.
	FromCopy bool

	deployment *deployment.Deployment
	record     record
	mu         sync.Mutex
	used       map[string]bool
}

// Open finds the wanted hooks, and is nil if there are none. One that is given is looked for as 'plan run' would, with the options here.
func Open(d *deployment.Deployment, wanted, given *value.Hash, here project.Options) (*Hooks, error) {
	if len(Named(wanted)) == 0 {
		return nil, nil
	}
	var saved record
	if text, _ := d.Lookup(entry); text != "" {
		err := json.Unmarshal([]byte(text), &saved)
		if err != nil && len(Named(given)) == 0 {
			return nil, fmt.Errorf("the deployment's record of its hooks is damaged; give %s again", Named(wanted)[0])
		}
	}
	h := &Hooks{deployment: d, used: map[string]bool{}}
	// A hook that is no longer wanted leaves the record.
	maps.DeleteFunc(saved.Plans, func(ref, _ string) bool {
		return !slices.ContainsFunc(Named(wanted), func(name string) bool { return wanted.Text(name) == ref })
	})
	anyNew := slices.ContainsFunc(Named(wanted), func(name string) bool { return saved.Plans[wanted.Text(name)] == "" })
	if anyNew || len(Named(given)) > 0 {
		found, err := find(saved, d.Site(), wanted, given, here)
		switch {
		case err == nil:
			h.useOriginals(found, here)
			return h, nil
		// One file of parameters may serve a whole team, of whom only some have the hooks.
		case anyNew || !errors.Is(err, errNotHere):
			return nil, err
		}
	}
	if !saved.isAt(d.Site()) {
		return h, h.useCopy(saved, Named(wanted), here)
	}
	for _, name := range Named(wanted) {
		if path := saved.Plans[wanted.Text(name)]; isGone(path) {
			return nil, fmt.Errorf("parameter '%s': %s is gone; give its new name, or %s=null", name, path, name)
		}
	}
	h.useOriginals(saved, here)
	return h, nil
}

// Named lists the parameters that name a hook.
func Named(parameters *value.Hash) []string {
	return slices.DeleteFunc(spec.Names(spec.Hook), func(name string) bool { return parameters.Text(name) == "" })
}

var errNotHere = errors.New("it cannot be found from this folder")

// find looks for the hooks from the working folder. One that is not given stays where the record has it, if it is there.
func find(saved record, site string, wanted, given *value.Hash, here project.Options) (record, error) {
	here.BuiltinOnly = false
	p, err := project.Open(here)
	if err != nil {
		return record{}, err
	}
	found := record{Project: p.Dir, Plans: map[string]string{}}
	for _, name := range Named(wanted) {
		ref := wanted.Text(name)
		stays := !given.Has(name) && saved.Plans[ref] != "" && saved.isAt(site) && !isGone(saved.Plans[ref])
		switch {
		case stays && saved.Project != p.Dir:
			return found, fmt.Errorf("the hooks share one project, and %s runs in %s, not in %s; run this from there, or give both hooks",
				name, saved.Project, p.Dir)
		case stays:
			found.Plans[ref] = saved.Plans[ref]
			continue
		}
		found.Plans[ref], err = p.PlanFile(ref)
		if err != nil {
			return found, fmt.Errorf("parameter '%s': %w: %w", name, errNotHere, err)
		}
	}
	return found, nil
}

// isAt reports whether a run at that site has the user's own files. It does as long as any hook is there, since that may have been edited.
func (r record) isAt(site string) bool {
	if r.Site != "" && site != "" && r.Site != site || isGone(r.Project) {
		return false
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(r.Plans)), func(path string) bool { return !isGone(path) })
}

// isGone is false for what is no path, such as a built-in plan's name.
func isGone(path string) bool {
	_, err := os.Stat(path)
	return filepath.IsAbs(path) && err != nil
}

// inFolder has a project opened at dir and nowhere else. There is none if dir is empty.
func inFolder(dir string, options project.Options) project.Options {
	options.EnvDir, options.BuiltinOnly = dir, dir == ""
	return options
}

func (h *Hooks) useOriginals(r record, here project.Options) {
	h.record, h.Plans, h.Project = r, r.Plans, inFolder(r.Project, here)
	h.Project.Using = func(path string) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.used[path] = true
	}
	if r.Project != "" && !machines.ReadWritten(r.Project).Untouched() {
		h.used[filepath.Join(r.Project, "inventory.yaml")] = true
	}
}

func (h *Hooks) useCopy(r record, names []string, here project.Options) error {
	remedy := fmt.Sprintf("give %s again where you have them", strings.Join(names, " and "))
	if r.Files == nil {
		return fmt.Errorf("parameter '%s': its files are not on this machine, and were too large for the deployment to keep; "+
			"%s, or %s=null", names[0], remedy, names[0])
	}
	here.Warn("the hooks run from the deployment's copy, since their files are another user's or have gone; to use your own, " + remedy)
	root, err := h.deployment.Scratch()
	if err == nil {
		root, err = os.MkdirTemp(root, "hooks-")
	}
	if err != nil {
		return err
	}
	h.FromCopy, h.Plans = true, map[string]string{}
	for ref, path := range r.Plans {
		h.Plans[ref] = path
		if filepath.IsAbs(path) {
			h.Plans[ref] = filepath.Join(root, path)
		}
	}
	h.Project = inFolder("", here)
	if r.Project != "" {
		h.Project = inFolder(filepath.Join(root, r.Project), here)
		r.Files = append([]file{{Path: []byte(r.Project), Mode: os.ModeDir}}, r.Files...)
	}
	return unpack(r.Files, root)
}

// Check refuses hooks that a shared deployment could not pass on. It follows their validation, which has shown which files they need.
func (h *Hooks) Check() error {
	if h.FromCopy || !h.deployment.Shared() {
		return nil
	}
	_, err := h.pack()
	return err
}

func (h *Hooks) pack() ([]file, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return pack(slices.Sorted(maps.Keys(h.used)))
}

// Keep has the deployment remember the hooks, with the files that they have needed so far.
func (h *Hooks) Keep() error {
	if h == nil || h.FromCopy {
		return nil
	}
	kept := h.record
	kept.Site = h.deployment.Site()
	var err error
	kept.Files, err = h.pack()
	if err != nil && (h.deployment.Shared() || !errors.Is(err, errTooLarge)) {
		return err
	}
	data, err := json.Marshal(kept)
	if err != nil {
		return err
	}
	return h.deployment.Store(entry, string(data))
}

// Forget drops the record of a deployment that has no hooks any more.
func Forget(d *deployment.Deployment) error {
	if text, _ := d.Lookup(entry); text == "" || len(Named(d.Parameters())) > 0 {
		return nil
	}
	return d.Store(entry, "")
}
