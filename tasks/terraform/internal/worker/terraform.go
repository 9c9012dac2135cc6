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
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"

	"pecdm/runner/suggest"
)

const (
	// lockTimeout outlasts the plan of a worker whose pecdm has just died.
	lockTimeout = "45s"
	// interruptGrace is how long an interrupted Terraform has to save its state.
	interruptGrace = 10 * time.Minute

	scratchPrefix = "pecdm-terraform-"
	variablesName = "pecdm.tfvars.json"
)

// terraform is the commands of one request.
type terraform struct {
	Request
	say  func(string)
	exec *tfexec.Terraform
	// dataDir, if set, is used in place of the folder's own .terraform. Hosted is set for a folder that HCP Terraform serves.
	dataDir             string
	hosted, initialised bool
	// absent is set while the workspace is not among the backend's workspaces.
	absent     bool
	workspaces []string
	// warned holds Terraform's warnings that were shown, since each plan repeats them.
	warned map[string]bool
	// warnings are pecdm's own, and go with the next outcome.
	warnings []string
	// searchers are the module's data sources that look for orphans.
	searchers []string
	// retries counts repeats after passing faults, and claimed the collisions dealt with.
	retries int
	claimed map[string]bool
	// doomed holds the orphans that a destroy listed for the operator.
	doomed []string
	// applied is set by the first apply, and alone once the pecdm that asked for it has gone.
	applied bool
	alone   atomic.Bool
}

func newTerraform(request Request, say func(string)) *terraform {
	return &terraform{Request: request, say: say, warned: map[string]bool{}, claimed: map[string]bool{}}
}

// Read does in this process a request that changes nothing, and so has no need to outlive it.
func Read(ctx context.Context, request Request) (Outcome, error) {
	var err error
	request.Scratch, err = os.MkdirTemp("", scratchPrefix)
	if err != nil {
		return Outcome{}, err
	}
	defer os.RemoveAll(request.Scratch)
	t := newTerraform(request, func(string) {})
	outcome, err := t.prepare(ctx)
	return t.outcomeOf(outcome, nil), err
}

func (t *terraform) planFile() string { return filepath.Join(t.Scratch, "plan") }

// prepare does all of a read-only request, and the plan of any other.
func (t *terraform) prepare(ctx context.Context) (Outcome, error) {
	// A worker that was killed may have left it.
	if err := os.RemoveAll(filepath.Join(t.Dir, probeFile)); err != nil {
		return Outcome{}, err
	}
	err := t.enter(ctx)
	switch {
	case err != nil || t.Mode == Init:
		return Outcome{}, err
	case t.Mode == Pull:
		return t.pull(ctx)
	case t.Mode == Locate:
		workspace, err := t.locate(ctx)
		return Outcome{Workspace: workspace}, err
	case t.Mode.isForState():
		return t.changeState(ctx)
	}
	if err := t.erroredState(); err != nil {
		return Outcome{}, err
	}
	if t.absent {
		done, err := t.withoutWorkspace(ctx)
		if done || err != nil {
			return Outcome{}, err
		}
	}
	return t.look(ctx)
}

// pull gives no state for a workspace that does not exist.
func (t *terraform) pull(ctx context.Context) (Outcome, error) {
	if t.absent {
		t.warnings = append(t.warnings, t.noSuchWorkspace())
		return Outcome{}, nil
	}
	state, err := t.exec.StatePull(ctx)
	if err != nil && needsInit.MatchString(err.Error()) {
		if err := t.init(ctx); err != nil {
			return Outcome{}, err
		}
		state, err = t.exec.StatePull(ctx)
	}
	if err != nil {
		return Outcome{}, t.explained("state pull", withoutStatus(err), "")
	}
	return Outcome{State: []byte(state)}, nil
}

// look plans, or reads the outputs, and makes sure that it did so on this deployment's state.
func (t *terraform) look(ctx context.Context) (Outcome, error) {
	outcome, err := t.read(ctx)
	if err != nil {
		// What is wrong with the state explains whatever Terraform made of it.
		if t.fileIsDamaged() {
			return Outcome{}, t.vetState(ctx)
		}
		return outcome, err
	}
	if err := t.vetState(ctx); err != nil {
		return Outcome{}, err
	}
	if err := t.vetTakeover(outcome); err != nil {
		return Outcome{}, err
	}
	if err := t.backUp(ctx); err != nil {
		return Outcome{}, err
	}
	if t.Mode == Destroy {
		return t.withOrphans(ctx, outcome)
	}
	if !t.Unsettled || t.Mode != Apply {
		return outcome, nil
	}
	if adopted, err := t.adoptOrphans(ctx); err != nil || !adopted {
		return outcome, err
	}
	if err := t.backUp(ctx); err != nil {
		return Outcome{}, err
	}
	return t.plan(ctx)
}

// read plans, or reads the outputs, after an init if Terraform asks for one.
func (t *terraform) read(ctx context.Context) (Outcome, error) {
	read := t.plan
	if t.Mode == Output {
		read = t.output
	}
	for {
		outcome, err := read(ctx)
		switch failure, failed := errors.AsType[*commandError](err); {
		case !failed:
			return outcome, err
		case !t.initialised && needsInit.MatchString(failure.text):
			if err := t.init(ctx); err != nil {
				return Outcome{}, err
			}
		case !mayPass(failure) || !t.backOff(ctx, failure):
			return outcome, err
		}
	}
}

func (t *terraform) output(ctx context.Context) (Outcome, error) {
	stored, err := t.exec.Output(ctx)
	if err != nil {
		return Outcome{}, t.explained("output", withoutStatus(err), "")
	}
	outcome := Outcome{Outputs: map[string]OutputValue{}}
	for name, output := range stored {
		outcome.Outputs[name] = OutputValue{Value: output.Value, Sensitive: output.Sensitive}
	}
	return outcome, nil
}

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
func (t *terraform) sidePlan(ctx context.Context, variables map[string]json.RawMessage, options ...tfexec.PlanOption) (*tfjson.Plan, error) {
	return t.planInto(ctx, filepath.Join(t.Scratch, "side-plan"), variables, options)
}

func (t *terraform) planInto(ctx context.Context, file string, more map[string]json.RawMessage, options []tfexec.PlanOption) (*tfjson.Plan, error) {
	variables, err := t.variableFiles(more)
	if err != nil {
		return nil, err
	}
	for _, path := range variables {
		options = append(options, tfexec.VarFile(path))
	}
	options = append(options, tfexec.Out(file), tfexec.Lock(t.Lock), tfexec.LockTimeout(lockTimeout))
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

// apply applies the saved plan, and then plans again, which is its check.
func (t *terraform) apply(ctx context.Context, planned Outcome) (Outcome, error) {
	if t.Mode == Destroy {
		return Outcome{Changes: planned.Changes}, t.destroy(ctx, planned)
	}
	if err := t.applyAll(ctx, planned); err != nil {
		return Outcome{}, err
	}
	after := planned
	if t.Mode == Apply {
		var err error
		after, err = t.checkApplied(ctx)
		if err != nil {
			return after, err
		}
	}
	after.Changes = planned.Changes
	if slices.ContainsFunc(slices.Collect(maps.Values(after.Outputs)), OutputValue.isUnknown) {
		stored, err := t.output(ctx)
		after.Outputs = stored.Outputs
		return after, err
	}
	return after, nil
}

// checkApplied plans again, and stores the outputs that are known only now, such as a started machine's address.
func (t *terraform) checkApplied(ctx context.Context) (Outcome, error) {
	after, err := t.read(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if slices.ContainsFunc(after.Changes, func(change Change) bool { return change.Action != Update }) {
		return after, fmt.Errorf("terraform applied its plan, but the next plan is not empty: %s; "+
			"a value that changes every time, such as timestamp(), needs ignore_changes", Describe(after.Changes))
	}
	if len(after.Changes) > 0 {
		// An organisation's policy may add a tag to every machine, which is no reason to leave them without PE.
		t.warnings = append(t.warnings, describeRecurring(after.Changes))
		if !after.OutputsChange {
			return after, nil
		}
		after, err = t.planAs(ctx, Refresh)
		if err != nil {
			return Outcome{}, err
		}
	}
	// With no resource in this plan there is nothing to guard.
	if after.OutputsChange {
		err = t.applyAll(ctx, after)
	}
	return after, err
}

func (t *terraform) applySaved(ctx context.Context) error {
	// Between two applies nothing holds Terraform's lock, and the lease went with pecdm.
	if t.Shared && t.applied && t.alone.Load() {
		return errors.New("the run that held the deployment has ended, so Terraform was not started again")
	}
	t.applied = true
	return t.streaming("apply", func(w io.Writer) error {
		return t.exec.ApplyJSON(ctx, w, tfexec.DirOrPlan(t.planFile()), tfexec.LockTimeout(lockTimeout))
	})
}
