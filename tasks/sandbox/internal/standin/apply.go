package standin

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"pecdm/tasks/sandbox/internal/console"
	"pecdm/tasks/sandbox/internal/systemd"
)

// outcome counts the resources of a catalog.
type outcome struct {
	total, changed, failed int
	err                    error
}

// transaction applies resources, and reports each as Puppet would.
type transaction struct {
	log io.Writer

	mu sync.Mutex
	outcome
}

func (t *transaction) apply(resource string, ensure func() (changed bool, err error)) {
	changed, err := ensure()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.total++
	if err != nil {
		t.failed++
		t.err = errors.Join(t.err, fmt.Errorf("/Stage[main]/Puppet_enterprise/%s: %w", resource, err))
	} else if changed {
		t.changed++
		fmt.Fprintf(t.log, "Notice: /Stage[main]/Puppet_enterprise/%s: changed\n", resource)
	}
}

// apply makes this node what the catalog says.
func (c catalog) apply(log io.Writer) outcome {
	t := &transaction{log: log}
	if c.Role != agentRole {
		c.configure(t)
	}
	if err := writeJSON(cachedFile, c); err != nil {
		t.apply("File["+cachedFile+"]", func() (bool, error) { return false, err })
	}
	ensure := func(unit string) { t.apply("Service["+unit+"]", func() (bool, error) { return c.ensureRunning(unit) }) }
	units := c.units()
	if slices.Contains(units, postgresUnit) {
		ensure(postgresUnit)
	}
	var starts sync.WaitGroup
	for _, unit := range slices.DeleteFunc(units, func(unit string) bool { return unit == postgresUnit }) {
		starts.Go(func() { ensure(unit) })
	}
	starts.Wait()
	return t.outcome
}

func (c catalog) configure(t *transaction) {
	t.apply("Package[pe-"+string(c.Role)+"]", func() (bool, error) {
		// Only the installer upgrades a primary or a database node.
		if installed := installedRelease(); installed == c.Release || installed != "" && (c.Role == primaryRole || c.Role == databaseRole) {
			return false, nil
		}
		return true, installServerPackages(c.Release, c.Role)
	})
	t.apply("File["+appliedFile+"]", func() (bool, error) {
		before, _ := appliedCatalog() // There is none before the first run.
		return fmt.Sprint(before) != fmt.Sprint(c), writeJSON(appliedFile, c)
	})
	if c.DatabaseHost != "" {
		for _, file := range databaseINIs() {
			t.apply("Pe_ini_setting["+file+"]", func() (bool, error) {
				return ensureFile(file, "[database]\nsubname = //"+c.DatabaseHost+":5432/pe-puppetdb?ssl=true\n", 0o640)
			})
		}
		t.apply("File["+allowlistFile+"]", func() (bool, error) {
			return ensureFile(allowlistFile, strings.Join(c.PuppetDBClients, "\n")+"\n", 0o644)
		})
	}
	if slices.Contains(c.units(), postgresUnit) && (slices.Contains(c.Classes, profile+"database") || !exists(identFile(installedRelease()))) {
		t.apply("Concat[pg_ident.conf]", func() (bool, error) {
			changed, err := writeIdent(installedRelease(), c.DatabaseClients)
			if err == nil && changed && systemd.Active(postgresUnit) {
				err = copyFile(identFile(installedRelease()), loadedIdentFile)
			}
			return changed, err
		})
	}
	if info, err := os.Stat(licenceFile); err == nil && slices.Contains(c.Classes, profile+"console") {
		t.apply("File["+licenceFile+"]", func() (bool, error) { return info.Mode().Perm() != 0o644, os.Chmod(licenceFile, 0o644) })
	}
	// Only the first copy is Puppet's work. A subscription that is lost later needs reinitializing.
	if c.Role == replicaRole && !console.Initialised(consoleDir) {
		t.apply("Pglogical::Subscription[console]", func() (bool, error) { return true, subscribe(c.Primary) })
	}
}
