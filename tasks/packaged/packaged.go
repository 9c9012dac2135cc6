// Package packaged holds our own versions of the modules that come with Bolt:
// service, package, reboot, facts, terraform, and the helpers that tasks load.
package packaged

import (
	"embed"
	"io/fs"
	"strings"

	"pecdm/tasks/project"
)

//go:embed modules
var content embed.FS

// Modules returns them. What their tasks share is a module of its own, so
// that a project may replace any one of the others.
func Modules() []project.Module {
	var modules []project.Module
	entries, _ := content.ReadDir("modules") // it is embedded
	for _, entry := range entries {
		name := entry.Name()
		module := project.Module{Name: name, Content: withFormerPaths{folder(name)}, Plans: folder(name + "/plans")}
		// Puppet's own would run Terraform with no guard, in every project that has come from Bolt.
		if name == "terraform" {
			module.Supersedes = "puppetlabs-terraform"
		}
		modules = append(modules, module)
	}
	return modules
}

func folder(name string) fs.FS {
	sub, err := fs.Sub(content, "modules/"+name)
	if err != nil {
		panic(err) // the names are those of embedded folders
	}
	return sub
}

// withFormerPaths also has a task helper in lib, where the first releases for Python and Ruby kept it.
type withFormerPaths struct{ fs.FS }

func (w withFormerPaths) Open(name string) (fs.File, error) {
	if extension, isHelper := strings.CutPrefix(name, "lib/task_helper."); isHelper {
		name = "files/task_helper." + extension
	}
	return w.FS.Open(name)
}
