package machines

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner/document"
	"pecdm/runner/value"
)

// An inventory that pecdm has written says so in its comments, which tell its own words from what the user has added or changed.
const (
	signatureStart = "# Written by pecdm for deployment "
	groupsStart    = "# Unless you change their members, pecdm keeps these groups up to date for itself:"
)

func signature(id string, body []byte) []byte {
	return fmt.Appendf(nil, signatureStart+"%s (%.6x). Once edited, it is left alone.\n", id, sha256.Sum256(body))
}

func groupsLine(nodes []*value.Target) string {
	line := groupsStart
	for _, g := range groups() {
		line += " " + groupStamp(g.name, Select(nodes, g.name))
	}
	return line + "\n"
}

func groupStamp(name string, members []*value.Target) string {
	var names []string
	for _, member := range members {
		names = append(names, member.Name)
	}
	slices.Sort(names)
	return fmt.Sprintf("%s=%.3x", name, sha256.Sum256([]byte(strings.Join(names, " "))))
}

// Written is what an inventory says of its origin. It is empty for the user's own, and for one that is missing.
type Written struct {
	// Author is the id of the deployment that wrote it.
	Author string
	edited bool
	stamps []string
}

// ReadWritten reads that from the inventory in a folder.
func ReadWritten(dir string) Written {
	// What cannot be read is not ours.
	data, _ := document.Read(filepath.Join(dir, inventoryFile))
	text, _ := document.Text(inventoryFile, data)
	var w Written
	for line := range strings.Lines(text) {
		if rest, found := strings.CutPrefix(line, signatureStart); found {
			w.Author, _, _ = strings.Cut(rest, " ")
		}
		if rest, found := strings.CutPrefix(line, groupsStart); found {
			w.stamps = strings.Fields(rest)
		}
	}
	_, body, _ := bytes.Cut(data, []byte("\n"))
	w.edited = w.Author != "" && !bytes.HasPrefix(data, signature(w.Author, body))
	return w
}

// Untouched reports whether it is all pecdm's.
func (w Written) Untouched() bool { return w.Author != "" && !w.edited }

// HasGroup reports whether a group has the very members that pecdm gave it.
func (w Written) HasGroup(name string, members []*value.Target) bool {
	return slices.Contains(w.stamps, groupStamp(name, members))
}
