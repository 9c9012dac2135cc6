package engine

import (
	"errors"

	"pecdm/runner"
	"pecdm/runner/plan"
)

// hookLibrary lets the built-in plans call the hooks by what the operator typed, wherever that was.
type hookLibrary struct {
	runner.Library
	plans map[string]string
}

func (l hookLibrary) Plan(ref string, caller *plan.Plan) (*plan.Plan, error) {
	found, isHook := l.plans[ref]
	if isHook && caller != nil && caller.Dir == "" {
		ref = found
	}
	return l.Library.Plan(ref, caller)
}

// terraformPath keeps a copied hook from applying a folder that has neither its code nor its state.
func (e *Engine) terraformPath(ref, planDir string) (string, error) {
	if e.config.Hooks != nil && e.config.Hooks.FromCopy && planDir != "" {
		return "", errors.New("the deployment's copy of a hook has no Terraform folders; " +
			"give the hook's parameter where you have its files")
	}
	return e.Project.Path(ref, planDir)
}
