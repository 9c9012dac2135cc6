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
	names    atomic.Pointer[catalog]

	// turn guards the caches below, and keeps prompts from overlapping.
	turn    *semaphore.Weighted
	targets map[string]*value.Target
	// handedOut has all that was ever among targets.
	handedOut map[*value.Target]bool
	resolved  map[*node]*node
	layers    map[*node]layer
	states    map[string][]resource
	warned    map[string]bool
	logins    logins
}

// Load reads and checks the inventory. Plugins that decide membership run
// now; the others wait until a target that needs them is resolved.
func Load(ctx context.Context, opts Options) (*Inventory, error) {
	if opts.Getenv == nil {
		opts.Getenv = os.LookupEnv
	}
	i := &Inventory{
		opts:      opts,
		turn:      semaphore.NewWeighted(1),
		targets:   map[string]*value.Target{},
		handedOut: map[*value.Target]bool{},
		resolved:  map[*node]*node{},
		layers:    map[*node]layer{},
		states:    map[string][]resource{},
		warned:    map[string]bool{},
	}
	defer i.tellPasswords()
	if err := errors.Join(i.readFlags(), i.readDefaults()); err != nil {
		return nil, err
	}
	root, err := i.source()
	if err != nil {
		return nil, err
	}
	all, err := i.readGroup(ctx, root, true)
	if err != nil {
		return nil, err
	}
	names, err := i.index(all)
	if err != nil {
		return nil, err
	}
	i.names.Store(names)
	return i, nil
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
		return parse("BOLT_INVENTORY", []byte(i.opts.Text))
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
	return parse(path, data)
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
