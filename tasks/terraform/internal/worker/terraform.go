package worker

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"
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
	if t.stateFile() != "" {
		state, err := t.state(ctx)
		return Outcome{State: state.Data}, err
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
	stored, err := t.exec.Output(ctx, t.stateOption())
	if err != nil {
		return Outcome{}, t.explained("output", withoutStatus(err), "")
	}
	outcome := Outcome{Outputs: map[string]OutputValue{}}
	for name, output := range stored {
		outcome.Outputs[name] = OutputValue{Value: output.Value, Type: output.Type, Sensitive: output.Sensitive}
	}
	return outcome, nil
}
