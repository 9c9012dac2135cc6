// Package outline divides a plan into the numbered parts by which its progress is told.
package outline

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/expr"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// Part is one step of a plan, with all that it calls, or the steps of one included file.
type Part struct {
	// Number counts from 1.
	Number      int
	Description string
	// Steps are the paths of the plan's own steps in it.
	Steps []string
	// Heading is set if it stands over steps that have descriptions of their own.
	Heading bool
}

// Outline is a plan's parts, in order. Code has none, since only running it tells what it does.
type Outline struct {
	Parts  []*Part
	byStep map[string]*Part
}

// Of leaves out the steps that do no work, and those that the arguments alone rule out.
func Of(ctx context.Context, library runner.Library, job runner.Job) Outline {
	// Arguments that do not fit end the run before its first step.
	arguments, _ := job.Plan.Bind(job.Arguments)
	r := reader{library: library, arguments: arguments}
	o := Outline{Parts: r.parts(ctx, job.Plan, ""), byStep: map[string]*Part{}}
	for i, part := range o.Parts {
		part.Number = i + 1
		for _, step := range part.Steps {
			o.byStep[step] = part
		}
	}
	return o
}

// PartOf finds the part that a step is in, however deep. It is nil if there is none.
func (o Outline) PartOf(step string) *Part {
	for {
		part := o.byStep[step]
		parent := strings.LastIndexByte(step, '/')
		if part != nil || parent < 0 {
			return part
		}
		step = step[:parent]
	}
}

type reader struct {
	library   runner.Library
	arguments *value.Hash
}

func (r reader) parts(ctx context.Context, p *plan.Plan, prefix string) []*Part {
	var parts []*Part
	for _, steps := range bySection(p.Steps) {
		if !slices.ContainsFunc(steps, func(step *plan.Step) bool { return r.mayWork(ctx, step) }) {
			continue
		}
		first := steps[0]
		sequel := r.sequel(ctx, p, first)
		if sequel != nil {
			parts = append(parts, reader{library: r.library}.parts(ctx, sequel, prefix+first.Label+"/")...)
			continue
		}
		part := &Part{Description: cmp.Or(first.Section, first.Description), Heading: first.Section != "" || first.Kind == plan.KindPlan}
		for _, step := range steps {
			part.Steps = append(part.Steps, prefix+step.Label)
		}
		parts = append(parts, part)
	}
	return parts
}

// bySection keeps the steps of an include together, if it has a description. Any other step stands alone.
func bySection(steps []*plan.Step) [][]*plan.Step {
	var groups [][]*plan.Step
	for i, step := range steps {
		if i == 0 || step.Section == "" || step.Section != steps[i-1].Section {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], step)
	}
	return groups
}

func (r reader) mayWork(ctx context.Context, step *plan.Step) bool {
	if slices.Contains([]string{plan.KindEval, plan.KindChore, plan.KindMessage, plan.KindVerbose}, step.Kind) {
		return false
	}
	wanted, known := r.ahead(ctx, step.When)
	return !known || value.Truthy(wanted)
}

// sequel is the plan that a step of the top plan is sure to hand its parameters on to, if that is made of
// includes. It is the same procedure going on, so its parts take the step's place.
func (r reader) sequel(ctx context.Context, caller *plan.Plan, step *plan.Step) *plan.Plan {
	forward, _ := r.ahead(ctx, input(step, "forward"))
	name, known := r.ahead(ctx, input(step, plan.KindPlan))
	_, decided := r.ahead(ctx, step.When)
	sure := step.When == nil || decided
	if r.arguments == nil || step.Section != "" || !sure || !known || !value.Truthy(forward) {
		return nil
	}
	callee, err := r.library.Plan(value.Text(name), caller)
	if err != nil || !slices.ContainsFunc(callee.Steps, func(s *plan.Step) bool { return s.Section != "" }) {
		return nil
	}
	return callee
}

func input(step *plan.Step, key string) *expr.Expr {
	at := slices.IndexFunc(step.Inputs, func(f plan.Field) bool { return f.Key == key })
	if at < 0 {
		return nil
	}
	return step.Inputs[at].Expr
}

// ahead works out an expression that needs nothing but the arguments.
func (r reader) ahead(ctx context.Context, e *expr.Expr) (v value.Value, known bool) {
	if e == nil {
		return nil, false
	}
	lookup := func(name string) (value.Value, bool) { return r.arguments.Get(name), r.arguments.Has(name) }
	v, err := e.Eval(ctx, expr.Env{Lookup: lookup})
	return v, err == nil
}
