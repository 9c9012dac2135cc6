package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"

	"pecdm/runner/suggest"
)

// variableFiles lists the step's var_files, and last one of its vars. That
// is JSON, in which values are data, and are on no command line.
func (t *terraform) variableFiles(more map[string]json.RawMessage) ([]string, error) {
	all := map[string]json.RawMessage{}
	maps.Copy(all, t.Variables)
	maps.Copy(all, more)
	data, err := json.Marshal(all)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(t.Scratch, variablesName)
	return append(slices.Clone(t.VarFiles), path), os.WriteFile(path, data, 0o600)
}

// plan makes the saved plan.
func (t *terraform) plan(ctx context.Context) (Outcome, error) { return t.planAs(ctx, t.Mode) }

func (t *terraform) planAs(ctx context.Context, mode Mode) (Outcome, error) {
	options := []tfexec.PlanOption{tfexec.Destroy(mode == Destroy)}
	if mode == Refresh {
		options = append(options, tfexec.RefreshOnly(true))
	}
	for _, address := range t.Only {
		options = append(options, tfexec.Target(address))
	}
	var halfMade []string
	if mode == Apply {
		var err error
		halfMade, err = t.provisioning().addresses()
		if err != nil {
			return Outcome{}, err
		}
	}
	for _, address := range halfMade {
		options = append(options, tfexec.Replace(address))
	}
	// The plans that follow an apply are to show that it worked.
	if !t.applied {
		for _, address := range t.Remake {
			options = append(options, tfexec.Replace(address))
		}
	}
	shown, err := t.planInto(ctx, t.planFile(), nil, options)
	if err != nil {
		return Outcome{}, err
	}
	outcome := summarise(shown, t.Secrets, halfMade)
	if shown.Variables[searchVariable] != nil {
		t.searchers = slices.DeleteFunc(slices.Clone(outcome.Declared), func(address string) bool {
			return !strings.HasPrefix(address, "data.") || !strings.HasSuffix(address, "."+searchName)
		})
	}
	return outcome, t.undeclared(shown)
}

// sidePlan makes a plan that is only read.
func (t *terraform) sidePlan(ctx context.Context, variables map[string]json.RawMessage,
	options ...tfexec.PlanOption) (*tfjson.Plan, error) {
	return t.planInto(ctx, filepath.Join(t.Scratch, "side-plan"), variables, options)
}

func (t *terraform) planInto(ctx context.Context, file string, more map[string]json.RawMessage,
	options []tfexec.PlanOption) (*tfjson.Plan, error) {
	variables, err := t.variableFiles(more)
	if err != nil {
		return nil, err
	}
	for _, path := range variables {
		options = append(options, tfexec.VarFile(path))
	}
	options = append(options, tfexec.Out(file), t.stateOption(), tfexec.Lock(t.Lock), tfexec.LockTimeout(lockTimeout))
	err = t.streaming("plan", func(w io.Writer) error {
		_, err := t.exec.PlanJSON(ctx, w, options...)
		return err
	})
	if err != nil {
		return nil, err
	}
	shown, err := t.exec.ShowPlanFile(ctx, file, tfexec.JSONNumber(true))
	if err != nil {
		return nil, t.explained("show", withoutStatus(err), "")
	}
	return shown, nil
}

// undeclared makes an error of what Terraform only warns about.
func (t *terraform) undeclared(shown *tfjson.Plan) error {
	// Months later, a leftover variable must not stand in the way of a destroy.
	if t.Mode == Destroy || shown.Config == nil || shown.Config.RootModule == nil {
		return nil
	}
	declared := slices.Collect(maps.Keys(shown.Config.RootModule.Variables))
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(t.Variables)) {
		if !slices.Contains(declared, name) {
			problems = append(problems, fmt.Errorf("the Terraform module has no variable '%s'%s", name, suggest.Hint(name, declared)))
		}
	}
	return errors.Join(problems...)
}
