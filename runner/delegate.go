package runner

import (
	"fmt"
	"slices"

	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// delegatingAction is an Action on targets that hands some steps to a kind which has none, as a task may be
// Terraform's work. Such a step keeps its target in results, and has the other kind's receipts.
// Both methods are given the value of a step's action key.
type delegatingAction interface {
	Action
	Delegates(object string) bool
	// Converges reports whether the work may be a convergingWork, with a subject.
	Converges(object string) bool
}

func (r *run) delegates(kind string, inputs *value.Hash) bool {
	action, ok := r.env.Actions[kind].(delegatingAction)
	return ok && action.Delegates(inputs.Text(kind))
}

// untargeted reports whether the unit has the receipts of a kind without targets. Work of one sort cannot read the other's.
func (u *unit) untargeted() bool {
	return u.target == nil || u.run.delegates(u.request.kind, u.inputs)
}

// refuseProbes keeps delegated work from having a check or a repair, and from being one.
func (u *unit) refuseProbes() error {
	for _, p := range []*probe{u.check, u.repair} {
		switch {
		case p == nil:
		case u.run.delegates(p.kind, p.inputs):
			return fmt.Errorf("%s cannot be a check or a repair; give it a step of its own", p.inputs.Text(p.kind))
		case u.untargeted():
			return fmt.Errorf("%s takes no check or repair, since it looks for itself; leave them out", u.inputs.Text(u.request.kind))
		}
	}
	return nil
}

// mayConverge is false for a step whose action is written out, and is known to have no subject.
func (o *outline) mayConverge(step *plan.Step) bool {
	action, ok := o.env.Actions[step.Kind].(delegatingAction)
	return !ok || slices.ContainsFunc(step.Inputs, func(f plan.Field) bool {
		object, constant := f.Expr.Constant()
		return f.Key == step.Kind && (!constant || action.Converges(value.Text(object)))
	})
}
