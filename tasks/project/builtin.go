package project

import (
	"encoding/json"
	"io/fs"
	"strings"
)

// Builtin reports whether the task is one that comes with pecdm.
func (t *Task) Builtin() bool { return t.module.dir == "" }

// supersedes reports whether an installed module is, by its metadata, the one that m is used in place of.
func (m *Module) supersedes(installed *Module) bool {
	if m.Supersedes == "" || installed.Content == nil {
		return false
	}
	// A module that does not say what it is, is the user's own.
	data, _ := fs.ReadFile(installed.Content, "metadata.json")
	var metadata struct{ Name string }
	_ = json.Unmarshal(data, &metadata)
	return strings.EqualFold(strings.Replace(metadata.Name, "/", "-", 1), m.Supersedes)
}
