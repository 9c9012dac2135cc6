package deployment

import (
	"crypto/rand"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// personal is what one user's machine remembers of a shared deployment.
type personal struct {
	versioned
	// Site tells this folder from everyone else's.
	Site string `json:"site"`
	// ID and Cleared are those of the deployment that the rest is about.
	ID      string `json:"id,omitempty"`
	Cleared int    `json:"cleared,omitempty"`
	// Paths are those among the parameters that are this user's own. Module is the digest that this user's module last had.
	Paths  map[string]string `json:"paths,omitempty"`
	Module string            `json:"module,omitempty"`
}

// Site names this machine's folder for a shared deployment, once it has held it.
func (d *Deployment) Site() string { return d.personal.Site }

func (d *Deployment) chooseSite() error {
	if _, err := read(d, d.here, personalFile, &d.personal); err != nil || d.Site() != "" {
		return err
	}
	// Two containers may well have one name.
	d.personal = personal{versioned: versioned{Format: format}, Site: fmt.Sprintf("%s (%s)", whoAmI(), strings.ToLower(rand.Text()[:8]))}
	return d.savePersonal()
}

func (d *Deployment) savePersonal() error { return writeIn(d, d.here, personalFile, d.personal) }

// NodesElsewhere names the machine that has a shared deployment's provider=local nodes, unless it is this one.
func (d *Deployment) NodesElsewhere() string {
	if d.record.Sandbox == d.Site() {
		return ""
	}
	return d.record.Sandbox
}

// HasLocalNodes reports whether this machine has the disks of provider=local nodes.
func (d *Deployment) HasLocalNodes() (bool, error) { return d.here.Has(sandboxFolder) }

// Common leaves out of parameters what is not the same for all who share the deployment.
func (d *Deployment) Common(parameters *value.Hash) *value.Hash {
	if d.Shared() {
		parameters, _ = spec.SplitPaths(parameters)
	}
	return parameters
}

// modulePath names the parameter that has the path of a user's own Terraform module.
func modulePath() string { return spec.Names(spec.Module)[0] }

// withPaths adds this user's paths to the shared parameters.
func (d *Deployment) withPaths(all *value.Hash) *value.Hash {
	copied := all.Text(modulePath())
	if filepath.IsLocal(copied) {
		all.Set(modulePath(), value.String(d.here.Where(copied)))
	}
	if d.personal.ID != d.record.ID || d.personal.Cleared != d.record.Cleared {
		return all
	}
	paths := maps.Clone(d.personal.Paths)
	// Once a colleague has applied another module, this user's would undo that.
	if copied == "" || d.personal.Module != d.record.Module {
		delete(paths, modulePath())
	}
	return spec.JoinPaths(all, paths)
}

// withoutPaths keeps the paths on this machine. In place of this user's module, the others get the deployment's copy.
func (d *Deployment) withoutPaths(all *value.Hash) (*value.Hash, error) {
	all, err := d.options.Inline(all)
	all, paths := spec.SplitPaths(all)
	dir := paths[modulePath()]
	switch {
	case dir == d.here.Where(adoptedFolder):
		all.Set(modulePath(), value.String(adoptedFolder))
	case dir != "":
		all.Set(modulePath(), value.String(modulesFolder+"/"+d.record.Module))
	}
	if d.inFolder(dir) != "" {
		delete(paths, modulePath())
	}
	d.personal.Paths, d.personal.Module, d.personal.Cleared = paths, d.record.Module, d.record.Cleared
	return all, err
}

// inFolder makes a path relative to the deployment's folder, or is empty if it is outside.
func (d *Deployment) inFolder(path string) string {
	if relative, err := filepath.Rel(d.dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return ""
}
