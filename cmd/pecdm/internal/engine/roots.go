package engine

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/plan"
)

// Root names a plan in checkpoints. One that has no name but its file goes by its path
// from the deployment, which holds wherever pecdm is run from, and when the project moves.
func (e *Engine) Root(p *plan.Plan) string {
	if p.Name != p.File {
		return p.Name
	}
	file := filepath.Join(withoutLinks(p.Dir), filepath.Base(p.File))
	relative, err := filepath.Rel(withoutLinks(e.projectFolder()), file)
	if err != nil {
		return file
	}
	return relative
}

func withoutLinks(path string) string {
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path
	}
	return real
}

// projectFolder holds the folder of deployments, which may not exist yet.
func (e *Engine) projectFolder() string {
	return filepath.Dir(filepath.Dir(e.config.Deployment.Origin()))
}

// findRoot undoes Root. Without the user's project, a plan that is not found may still exist.
func (e *Engine) findRoot(root string) (_ *plan.Plan, known bool) {
	if path.Ext(root) != "" || strings.Contains(root, "/") {
		root = e.fileOf(root)
	}
	p, _ := e.Library.Plan(root, nil) // what is wrong with it is for its own run to say
	return p, !e.config.Project.BuiltinOnly
}

func (e *Engine) fileOf(root string) string {
	if filepath.IsAbs(root) {
		return root
	}
	return filepath.Join(e.projectFolder(), root)
}

// CheckSameProject stops a plan file from passing for a new plan, and running
// all over again, only because a colleague ran it from another folder.
func (e *Engine) CheckSameProject(p *plan.Plan) error {
	d, root := e.config.Deployment, e.Root(p)
	if p.Name != p.File || !d.Shared() {
		return nil
	}
	plans, err := runner.Plans(d.Journal())
	_, isKnown := plans[root]
	if err != nil || isKnown {
		return err
	}
	for _, known := range slices.Sorted(maps.Keys(plans)) {
		_, gone := os.Stat(e.fileOf(known))
		if filepath.Base(known) == filepath.Base(root) && gone != nil {
			return fmt.Errorf("this deployment knows a plan %s, and from here this one is %s; "+
				"if they are the same, run it from where it has the first name, and if not, add --fresh", known, root)
		}
	}
	return nil
}
