// Package inventory reads Bolt's inventory, version 2, and turns the words
// that name targets into Targets with all of their settings.
package inventory

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"pecdm/runner/document"
	"pecdm/runner/value"
)

// Options say where an inventory comes from and what it may ask of its host.
// Every field may be left empty.
type Options struct {
	// File is --inventoryfile; without it, the project's inventory.yaml is read.
	File string
	// Text is the content of BOLT_INVENTORY, which wins over any file.
	Text       string
	ProjectDir string
	// Flags are transport settings from the command line, by their config key.
	Flags *value.Hash
	// Transport is --transport: that of a target for which the inventory names none.
	Transport string
	// ProjectFile is the bolt-project.yaml whose 'plugins' has their settings. It need not exist.
	ProjectFile string
	// Modules runs the plugins that are tasks.
	Modules Modules
	// DefaultsFiles are bolt-defaults.yaml files, highest first. They need not exist.
	DefaultsFiles []string
	// Getenv defaults to os.LookupEnv.
	Getenv func(string) (string, bool)
	Prompt func(message string) (string, error)
	// PullState returns the output of "terraform state pull" in dir.
	PullState func(ctx context.Context, dir string) ([]byte, error)
	// PullWorkspace, if set, takes its place, and is also given the plugin's workspace, backend_config and env_vars.
	PullWorkspace func(ctx context.Context, dir string, settings *value.Hash) ([]byte, error)
	Warn          func(string)
	// Secret is told, for redaction, every prompted value, and every password
	// but one that is its user's name.
	Secret func(string)
}

// Inventory is the known targets and their groups.
type Inventory struct {
	opts Options
	// defaults are the config of the defaults files, lowest first.
	defaults []*node
	flags    *value.Hash
	// settings are those under 'plugins', by plugin.
	settings map[string]*node
	root     *node
	names    atomic.Pointer[catalog]

	// turn guards the caches below, and keeps prompts from overlapping.
	turn    *semaphore.Weighted
	targets map[string]*value.Target
	// handedOut has all that was ever among targets.
	handedOut map[*value.Target]bool
	resolved  map[*node]*node
	answers   map[*node]answer
	// tried has the outcome of each lookup that has run, by its item.
	tried map[*node]error
	// configuring has the plugins whose settings are being resolved.
	configuring map[string]bool
	// missed has the items of the lookups that a target is known to have gone without.
	missed map[*node]bool
	layers map[*node]layer
	states map[string][]resource
	warned map[string]bool
	logins logins
}

// Load reads and checks the inventory. Of the plugins that decide membership, those that
// only read are asked now. All others wait until a target that may need them is resolved.
func Load(ctx context.Context, opts Options) (*Inventory, error) {
	if opts.Getenv == nil {
		opts.Getenv = os.LookupEnv
	}
	i := &Inventory{
		opts:        opts,
		turn:        semaphore.NewWeighted(1),
		targets:     map[string]*value.Target{},
		handedOut:   map[*value.Target]bool{},
		resolved:    map[*node]*node{},
		answers:     map[*node]answer{},
		tried:       map[*node]error{},
		configuring: map[string]bool{},
		missed:      map[*node]bool{},
		settings:    map[string]*node{},
		layers:      map[*node]layer{},
		states:      map[string][]resource{},
		warned:      map[string]bool{},
	}
	defer i.tellPasswords()
	if err := errors.Join(i.readFlags(), i.readProject(), i.readDefaults()); err != nil {
		return nil, err
	}
	var err error
	i.root, err = i.source()
	if err != nil {
		return nil, err
	}
	if err := i.readNames(ctx); err != nil {
		return nil, err
	}
	return i, nil
}

// readNames makes the catalog, from the file and the plugins that have answered so far.
func (i *Inventory) readNames(ctx context.Context) error {
	root := i.root
	// Every target needs a plugin that stands for the whole file.
	for root != nil && root.isReference {
		var err error
		root, err = i.answer(ctx, root)
		if err != nil {
			return err
		}
	}
	all, err := i.readGroup(ctx, root, true)
	if err != nil {
		return err
	}
	names, err := i.index(all)
	if err != nil {
		return err
	}
	i.names.Store(names)
	clear(i.targets)
	return nil
}

// takeTurn waits until the caches are free.
func (i *Inventory) takeTurn(ctx context.Context) (release func(), err error) {
	if err := i.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() {
		i.tellPasswords()
		i.turn.Release(1)
	}, nil
}

func (i *Inventory) source() (*node, error) {
	switch {
	case i.opts.Text != "":
		return parse(place{file: "BOLT_INVENTORY"}, []byte(i.opts.Text))
	case i.opts.File != "":
		return readFile(i.opts.File)
	case i.opts.ProjectDir == "":
		return nil, nil
	}
	root, err := readOptional(filepath.Join(i.opts.ProjectDir, "inventory.yaml"))
	if misnamed := filepath.Join(i.opts.ProjectDir, "inventory.yml"); root == nil && err == nil {
		if _, err := os.Stat(misnamed); err == nil {
			i.warn(document.Problem{File: misnamed, Msg: "is not read; rename it to inventory.yaml"})
		}
	}
	return root, err
}

func readFile(path string) (*node, error) {
	data, err := document.Read(path)
	if err != nil {
		return nil, err
	}
	return parse(place{file: path}, data)
}

func readOptional(path string) (*node, error) {
	root, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return root, err
}

func (i *Inventory) readDefaults() error {
	for _, path := range i.opts.DefaultsFiles {
		root, err := readOptional(path)
		if err != nil {
			return err
		}
		if err := root.expect(mapKind, "the file"); err != nil {
			return err
		}
		if err := i.addSettings(root.get("plugins")); err != nil {
			return err
		}
		if config := root.get("inventory-config"); config != nil {
			if err := i.checkConfig(config); err != nil {
				return err
			}
			i.defaults = append([]*node{config}, i.defaults...)
		}
	}
	return nil
}

func (i *Inventory) readFlags() error {
	flags := fromValue(i.opts.Flags, place{file: "command line"})
	if err := i.checkSettings("ssh", flags); err != nil {
		return err
	}
	if i.opts.Transport != "" {
		if err := isOneOf(transports...)("transport", fromValue(value.String(i.opts.Transport), place{file: "command line"})); err != nil {
			return err
		}
	}
	i.flags = compact(flags.hash())
	// Unlike one in a file, a path that was typed starts from where it was typed.
	if key := i.flags.Text("private-key"); key != "" {
		i.flags.Set("private-key", value.String(i.absolute(key, "")))
	}
	return nil
}

// absolute expands a leading ~, and reads a relative path from base.
func (i *Inventory) absolute(path, base string) string {
	if home, _ := i.opts.Getenv("HOME"); home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		path = home + path[1:]
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func (i *Inventory) warn(problem document.Problem) {
	if text := problem.Error(); i.opts.Warn != nil && !i.warned[text] {
		i.warned[text] = true
		i.opts.Warn(text)
	}
}

func (i *Inventory) secret(text string) {
	if i.opts.Secret != nil && text != "" {
		i.opts.Secret(text)
	}
}
