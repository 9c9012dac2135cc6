package terraform

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner/journal"
	"pecdm/tasks/terraform/internal/backup"
)

// A folder that is renamed gets new keys. Its old records are those of a folder that is gone, with a state of the same lineage.

func (a Action) isGone(key string) bool {
	_, err := os.Stat(a.pathOf(folderIn(key)))
	return errors.Is(err, fs.ErrNotExist)
}

// renamed reports whether the records under one key are what those under another used to be.
func (a Action) renamed(from, to string) bool {
	if !a.isGone(from) || a.isGone(to) {
		return false
	}
	// Copies that cannot be read show nothing, and are for whatever needs them to report.
	was, _ := backup.For(a.Deployment.Dir(), from).Last()
	is, _ := backup.For(a.Deployment.Dir(), to).Last()
	return was.Lineage != "" && was.Lineage == is.Lineage
}

// writtenOff reports whether a user's folder is gone, and was last known to hold nothing.
func (a Action) writtenOff(key string) bool {
	if filepath.IsLocal(key) || !a.isGone(key) {
		return false
	}
	last, err := backup.For(a.Deployment.Dir(), key).Last()
	return err == nil && last.Name != "" && !last.Damaged && len(last.Objects) == 0
}

// withoutGone leaves out the keys that are written off, and those that others have taken over from.
func (a Action) withoutGone(keys []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(from string) bool {
		return a.writtenOff(from) || slices.ContainsFunc(keys, func(to string) bool { return a.renamed(from, to) })
	})
}

// inherit is for a workspace that has no ledger yet. What the step protects counts as having existed if it did in a
// folder that is gone, since that may be this one under its old name, and the state that would show it may be lost.
func (g *guard) inherit(l *ledger) {
	keys := g.journaledKeys()
	if g.own || slices.Contains(keys, g.key) {
		return
	}
	_, workspace, _ := strings.Cut(g.key, keySeparator)
	for _, key := range keys {
		_, theirs, _ := strings.Cut(key, keySeparator)
		taken := slices.ContainsFunc(keys, func(to string) bool { return g.renamed(key, to) })
		if theirs != workspace || taken || !g.isGone(key) {
			continue
		}
		former, _ := journal.Get[ledger](g.Deployment.Journal(), ledgerPrefix+key) // one that is damaged protects nothing
		for address := range former.Protected {
			if name, listed := g.lists(address); listed {
				l.Protected[address] = name
			}
		}
	}
}
