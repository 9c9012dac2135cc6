package runner

import (
	"context"
	"errors"

	"pecdm/runner/document"
	"pecdm/runner/expr"
	"pecdm/runner/internal/bounds"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// code validates a plan in the Puppet language, and the plans that it calls by name. A name that
// nothing defines is only a warning, since Bolt allows that in a branch which is never taken.
func (v *validator) code(ctx context.Context, p *plan.Plan, label string) {
	// Its steps and targets show only as it runs.
	v.incomplete, v.mayHaveWritten = true, true
	if v.walked[p] {
		return
	}
	v.walked[p] = true
	found := p.Code.Inspect(v.codeEnv(v.names()))
	for _, problem := range found.Refused {
		v.add(problem)
	}
	for _, problem := range found.Undefined {
		v.warnIfReached(problem)
	}
	missing := 0
	for _, use := range found.Uses {
		var err error
		switch {
		case use.First == "" || missing >= bounds.Problems:
		case use.Name == "run_plan":
			err = v.calledPlan(ctx, p, use, label)
		case use.Name == "run_task" || use.Name == "run_task_with":
			err = v.Actions[KindTask].Validate(Call{Inputs: taskByName(use.First)})
		}
		if err != nil {
			v.warnIfReached(document.Problem{File: use.File, Line: use.Line, Msg: err.Error()})
			missing++
		}
	}
}

// taskByName are inputs by which to ask whether a task is there, whatever parameters it wants.
func taskByName(name string) *value.Hash {
	return value.NewHash().Set(KindTask, value.String(name)).Set("parameters", notYet())
}

// calledPlan returns an error only if there is no such plan.
func (v *validator) calledPlan(ctx context.Context, caller *plan.Plan, use expr.Use, label string) error {
	callee, err := v.Library.Plan(use.First, caller)
	if _, inFile := errors.AsType[document.Problem](err); callee == nil && !inFile {
		return err
	}
	v.add(err)
	if callee != nil && !v.walked[callee] {
		// Whether it is called at all is not known, so it may need what this machine lacks.
		unwanted, avoidable := v.unwanted, v.avoidable
		v.unwanted, v.avoidable = true, true
		v.walk(ctx, callee, nil, joinPath(label, callee.Name))
		v.unwanted, v.avoidable = unwanted, avoidable
	}
	return nil
}

func (v *validator) warnIfReached(problem document.Problem) {
	text := problem.Error() + " (an error only if the plan gets there)"
	if !v.warned[text] && v.Warn != nil {
		v.warned[text] = true
		v.Warn(text)
	}
}
