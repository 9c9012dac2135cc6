package terraform

import (
	"context"
	"errors"
	"slices"

	"pecdm/runner"
	"pecdm/tasks/terraform/internal/worker"
)

// Precaution is a part of a plan that has to be applied by itself before the rest can be judged.
type Precaution struct {
	// Addresses are the resources of that part, and Why says what it is for.
	Addresses []string
	Why       string
	// Otherwise ends the step if the part cannot be applied alone, or has been and did not help.
	Otherwise error
}

// vet shows the plan to Vet. If that asks for a precaution, the saved plan becomes one of that part alone.
func (w *guardedWork) vet(ctx context.Context, found runner.Finding) (runner.Finding, error) {
	if w.Vet == nil {
		return found, nil
	}
	precaution, err := w.Vet(ctx, w.request.Dir, w.plannedResult(w.planned))
	switch {
	case err != nil || precaution == nil:
		return found, w.owningUp(err)
	case w.precautions != nil || len(precaution.Addresses) == 0:
		return found, w.owningUp(precaution.Otherwise)
	}
	request := w.request
	request.Only = precaution.Addresses
	if err := w.plan(ctx, request); err != nil {
		return found, err
	}
	// Terraform brings in whatever those resources depend on, which may be the very thing that has to wait.
	alone := !slices.ContainsFunc(w.planned.Changes, func(change worker.Change) bool { return !slices.Contains(request.Only, change.Address) })
	if !alone || len(w.planned.Changes) == 0 || w.planned.Failure != "" || w.planned.Obstacle != nil {
		return found, precaution.Otherwise
	}
	w.precautions = w.planned.Changes
	found.Preliminary, found.Reason = true, precaution.Why+"; then "+found.Reason
	return found, nil
}

// owningUp adds to a stop what the step has already changed.
func (w *guardedWork) owningUp(err error) error {
	if stop, ok := errors.AsType[*runner.Stop](err); ok && w.precautions != nil {
		stop.Msg += "\nTerraform has done only this: " + worker.Describe(w.precautions) + "."
	}
	return err
}
