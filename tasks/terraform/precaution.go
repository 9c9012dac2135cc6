package terraform

import (
	"context"
	"errors"
	"slices"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/terraform/internal/worker"
)

// Verdict is what Vet makes of a plan that it does not refuse.
type Verdict struct {
	// First, if set, has to be applied before the rest.
	First *Precaution
	// Instead are ways around what the operator will be asked about. They are offered if there is no yes.
	Instead []runner.Choice
}

// Precaution is a part of a plan that has to be applied by itself before the rest can be judged.
type Precaution struct {
	// Addresses are the resources of that part, and Why says what it is for.
	Addresses []string
	Why       string
	// Later, if set, are the only resources that have to wait. The part may then bring along others that it depends on.
	Later []string
	// Otherwise ends the step if the part cannot be applied alone, or has been and did not help.
	Otherwise error
}

// excludes reports whether a change has to wait until the part has been applied.
func (p *Precaution) excludes(change worker.Change) bool {
	if p.Later != nil {
		return slices.Contains(p.Later, change.Address)
	}
	return !slices.Contains(p.Addresses, change.Address)
}

// vetting is what a step remembers while it applies a plan in parts.
type vetting struct {
	// verdict is about whole, which is the last plan as it was before it was narrowed to a part.
	verdict Verdict
	whole   worker.Outcome
	// taken says why each part so far was applied, and done what they changed.
	taken []string
	done  []worker.Change
	// approved are the changes that the operator has said yes to, and is not asked about again.
	approved []worker.Change
}

// applying notes a plan that is about to be applied, if it is only a part.
func (v *vetting) applying(plan worker.Outcome) {
	if v.verdict.First != nil {
		v.taken, v.done = append(v.taken, v.verdict.First.Why), append(v.done, plan.Changes...)
	}
}

func (v *vetting) isApproved(change worker.Change) bool {
	return slices.ContainsFunc(v.approved, func(approved worker.Change) bool { return approved.String() == change.String() })
}

// owningUp adds to a stop what the step has already changed.
func (v *vetting) owningUp(err error) error {
	if stop, ok := errors.AsType[*runner.Stop](err); ok && v.done != nil {
		stop.Msg += "\nTerraform has done only this: " + worker.Describe(v.done) + "."
	}
	return err
}

// offerInstead puts Vet's ways around a question before those of the stop, since they are the safer ones.
func (v *vetting) offerInstead(err error) error {
	if stop, ok := errors.AsType[*runner.Stop](err); ok {
		stop.Choices = slices.Concat(v.verdict.Instead, stop.Choices)
	}
	return err
}

// planAmended makes the saved plan, and makes it again for as long as Amend has other variables for it.
func (w *guardedWork) planAmended(ctx context.Context) error {
	for {
		err := w.plan(ctx, w.request)
		if err != nil || w.Amend == nil || w.request.Mode != worker.Apply || w.planned.Failure != "" || w.planned.Obstacle != nil {
			return err
		}
		variables, err := w.Amend(w.request.Dir, w.plannedResult(w.planned))
		if err != nil || variables == nil {
			return w.vetting.owningUp(err)
		}
		w.request.Variables = encodeValues(variables)
	}
}

// vet shows the plan to Vet. If that asks for a precaution, the saved plan becomes one of that part alone.
func (w *guardedWork) vet(ctx context.Context, found runner.Finding) (runner.Finding, error) {
	v := &w.vetting
	v.whole = w.planned
	if w.Vet == nil {
		return found, nil
	}
	var err error
	v.verdict, err = w.Vet(ctx, w.request.Dir, w.plannedResult(w.planned))
	precaution := v.verdict.First
	switch {
	case err != nil || precaution == nil:
		return found, v.owningUp(err)
	case slices.Contains(v.taken, precaution.Why) || len(precaution.Addresses) == 0:
		return found, v.owningUp(precaution.Otherwise)
	}
	request := w.request
	request.Only = precaution.Addresses
	if err := w.plan(ctx, request); err != nil {
		return found, err
	}
	// Terraform brings in whatever those resources depend on, which may be the very thing that has to wait.
	part := w.planned
	if slices.ContainsFunc(part.Changes, precaution.excludes) || len(part.Changes) == 0 || part.Failure != "" || part.Obstacle != nil {
		return found, v.owningUp(precaution.Otherwise)
	}
	found.Value.Set("first", value.String(precaution.Why))
	found.Preliminary, found.Reason = true, precaution.Why+"; then "+found.Reason
	return found, nil
}
