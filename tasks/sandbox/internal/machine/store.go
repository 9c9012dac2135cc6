package machine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"pecdm/tasks/sandbox/internal/mirror"
)

// A sandbox's folder. The Terraform module reads the first four.
//
//	nodes/ALIAS/machine.json  the Spec; a node exists while this does
//	run/ALIAS.json            the supervisor and address of its latest start
//	starts/ALIAS.json         how often Terraform has started it
//	mirror/                   the signing key and its fingerprint
//	nodes/ALIAS/disk/         its root file system
//	net/MAC                   its port on the private network
//	programs/                 copies of the binary, which nodes link to
const (
	nodesDir    = "nodes"
	runDir      = "run"
	startsDir   = "starts"
	mirrorDir   = "mirror"
	netDir      = "net"
	programsDir = "programs"

	specFile    = "machine.json"
	diskDir     = "disk"
	rootDir     = "root"
	programFile = "pecdm"
	logFile     = "console.log"

	pollInterval = 10 * time.Millisecond
)

// Store is the folder that holds one deployment's nodes.
type Store struct{ Dir string }

func (s Store) path(elem ...string) string { return filepath.Join(s.Dir, filepath.Join(elem...)) }

// Create makes a machine and boots it. Files are added to its disk, by their
// path in the node. A machine that Terraform has lost track of keeps its disk.
func (s Store) Create(ctx context.Context, spec Spec, files map[string]string) error {
	if err := spec.validate(); err != nil {
		return err
	}
	supported := Supported
	if spec.Full {
		supported = SupportedFull
	}
	if err := supported(ctx); err != nil {
		return err
	}
	for _, dir := range []string{nodesDir, runDir, startsDir, mirrorDir, netDir, programsDir} {
		if err := os.MkdirAll(s.path(dir), 0o700); err != nil {
			return err
		}
	}
	return s.locked(ctx, func() error {
		if err := mirror.EnsureKey(s.path(mirrorDir)); err != nil {
			return err
		}
		var existing Spec
		err := readJSON(s.path(nodesDir, spec.Alias, specFile), &existing)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = s.build(ctx, spec, files)
		case err == nil && existing != spec:
			err = fmt.Errorf("%s exists already, with another key, user or deployment; `pecdm sandbox delete %[1]s` removes it", spec.Alias)
		}
		if err != nil {
			return err
		}
		return s.powerOn(ctx, spec.Alias)
	})
}

// build writes the record last, so that a half-built machine does not exist.
func (s Store) build(ctx context.Context, spec Spec, files map[string]string) error {
	if err := s.erase(ctx, spec.Alias); err != nil {
		return err
	}
	var err error
	if disk := s.path(nodesDir, spec.Alias, diskDir); spec.Full {
		err = buildFullDisk(ctx, disk, spec)
	} else {
		err = buildDisk(disk, spec, files)
	}
	if err != nil {
		return fmt.Errorf("building the disk of %s: %w", spec.Alias, err)
	}
	return writeJSON(s.path(nodesDir, spec.Alias, specFile), spec)
}

// Start boots a node unless it is running.
func (s Store) Start(ctx context.Context, node string) error { return s.withNode(ctx, node, s.powerOn) }

// Running reports whether a node is switched on.
func (s Store) Running(ctx context.Context, node string) (running bool, err error) {
	err = s.withNode(ctx, node, func(_ context.Context, alias string) error {
		run, err := s.lastRun(alias)
		running = run.alive()
		return err
	})
	return running, err
}

// Stop ends a node's processes.
func (s Store) Stop(ctx context.Context, node string) error { return s.withNode(ctx, node, s.powerOff) }

// Delete ends a node and removes it.
func (s Store) Delete(ctx context.Context, node string) error { return s.withNode(ctx, node, s.erase) }

// Resume is Start for Terraform, which numbers its starts of each node.
func (s Store) Resume(ctx context.Context, node string, number int) error {
	return s.withNode(ctx, node, func(ctx context.Context, alias string) error {
		if err := s.powerOn(ctx, alias); err != nil {
			return err
		}
		record, starts := s.path(startsDir, alias+".json"), 0
		if err := readJSON(record, &starts); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return writeJSON(record, max(starts, number))
	})
}

// Discard is Delete for Terraform, to which a node that is gone is no error.
func (s Store) Discard(ctx context.Context, alias string) error {
	if _, ok := (Spec{Alias: alias}).place(); !ok {
		return fmt.Errorf("%q is not the alias of a node", alias)
	}
	return s.locked(ctx, func() error { return s.erase(ctx, alias) })
}

// Remove ends every node and removes the folder.
func (s Store) Remove(ctx context.Context) error {
	return s.locked(ctx, func() error {
		for p := range places("") {
			if err := s.powerOff(ctx, p.alias); err != nil {
				return err
			}
		}
		return removeTree(s.Dir)
	})
}

func (s Store) erase(ctx context.Context, alias string) error {
	if err := s.powerOff(ctx, alias); err != nil {
		return err
	}
	if err := os.RemoveAll(s.path(nodesDir, alias, specFile)); err != nil {
		return err
	}
	return removeTree(s.path(nodesDir, alias))
}

func (s Store) withNode(ctx context.Context, node string, act func(context.Context, string) error) error {
	return s.locked(ctx, func() error {
		alias, err := s.find(node)
		if err != nil {
			return err
		}
		return act(ctx, alias)
	})
}

func (s Store) find(node string) (alias string, err error) {
	var known []string
	for candidate := range places("") {
		var spec Spec
		err := readJSON(s.path(nodesDir, candidate.alias, specFile), &spec)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return "", err
		}
		p, _ := spec.place()
		if node == p.alias || node == p.name() {
			return candidate.alias, nil
		}
		known = append(known, fmt.Sprintf("%s (%s)", p.alias, p.name()))
	}
	if len(known) == 0 {
		return "", fmt.Errorf("no node %q: the sandbox has no nodes; `pecdm provision` makes them", node)
	}
	return "", fmt.Errorf("no node %q: the sandbox has %s", node, strings.Join(known, ", "))
}

// locked runs one change at a time. A missing folder has nothing to protect.
func (s Store) locked(ctx context.Context, change func() error) error {
	lock := flock.New(s.path("lock"))
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("locking the sandbox: %w", err)
	}
	defer lock.Close()
	return change()
}

// removeTree also removes folders that a node has made read-only.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // The removal below reports what this could not mend.
		}
		return nil
	})
	return os.RemoveAll(dir)
}

func readJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

func writeJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(filepath.Dir(path)))
}
