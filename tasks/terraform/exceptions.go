package terraform

import (
	"context"
	"slices"

	"pecdm/tasks/terraform/internal/worker"
)

// Exceptions are where a deployment wants something other than what its module would do.
type Exceptions struct {
	// Replace names machines, as RoleAt does, that are to be made anew although nothing about them has changed.
	Replace []string
	// Leave, if set, picks the resources that are to stay as they are. Otherwise ends the step if the rest cannot be applied without them.
	Leave     func(address string) bool
	Otherwise error
}

// except makes the saved plan again with the deployment's exceptions. It reports whether that plan is now only a part of the module.
func (w *guardedWork) except(ctx context.Context) (narrowed bool, err error) {
	hasPlan := w.planned.Failure == "" && w.planned.Obstacle == nil
	if w.Except == nil || w.request.Mode != worker.Apply || !hasPlan {
		return false, nil
	}
	exceptions, request := w.Except(w.request.Dir, w.plannedResult(w.planned)), w.request
	for _, address := range w.planned.Existing {
		if exceptions.Replace != nil && slices.Contains(exceptions.Replace, w.RoleAt(address)) {
			request.Remake = append(request.Remake, address)
		}
	}
	if request.Remake != nil {
		if err := w.plan(ctx, request); err != nil {
			return false, err
		}
	}
	isLeft := func(change worker.Change) bool { return exceptions.Leave != nil && exceptions.Leave(change.Address) }
	if !slices.ContainsFunc(w.planned.Changes, isLeft) {
		return false, nil
	}
	for _, change := range w.planned.Changes {
		// An update that comes back once it has been applied is not tried for ever.
		recurs := change.Action == worker.Update && slices.Contains(w.narrowedTo, change.Address)
		if !isLeft(change) && !recurs {
			request.Only = append(request.Only, change.Address)
		}
	}
	if request.Only == nil {
		// Terraform cannot store new outputs without the changes that are left, and the plan's own are up to date.
		w.planned.Changes, w.planned.OutputsChange = nil, false
		return false, nil
	}
	outputs := w.planned.Outputs
	if err := w.plan(ctx, request); err != nil {
		return false, err
	}
	if slices.ContainsFunc(w.planned.Changes, isLeft) {
		return false, exceptions.Otherwise
	}
	// A plan of a part has only some of the outputs.
	w.planned.Outputs, w.narrowedTo = outputs, append(w.narrowedTo, request.Only...)
	return true, nil
}
