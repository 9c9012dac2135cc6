package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pecdm/runner/expr"
	"pecdm/runner/internal/ledger"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// runPlan is "run_plan(name, [targets], [parameters and options])". It makes a plan step of the call.
func (b *branch) runPlan(ctx context.Context, call *expr.Call) (value.Value, error) {
	types := []string{"String[1]", optionsType}
	if _, isMap := call.Arg(1).(*value.Hash); len(call.Args) > 2 || len(call.Args) == 2 && !isMap {
		types = []string{"String[1]", "TargetSpec", optionsType}
	}
	if err := call.Expect(types...); err != nil {
		return nil, err
	}
	last := call.Arg(len(types) - 1)
	for _, needed := range []value.Value{call.Args[0], last} {
		if unknown, ok := needed.(value.Unknown); ok {
			return nil, unknown
		}
	}
	given, _ := last.(*value.Hash)
	o, parameters, err := b.readOptions(call, given)
	if err != nil {
		return nil, err
	}
	name := value.Text(call.Args[0])
	callee, err := b.run.env.Library.Plan(name, b.plan)
	switch {
	case callee == nil && isMissing(err):
		return nil, value.AsError(err, "bolt/unknown-plan")
	case err != nil:
		return nil, err
	}
	var targets value.Value
	if len(types) == 3 {
		targets = call.Args[1]
	}
	s, err := b.planStep(call, callee, o, parameters, targets)
	if err != nil {
		return nil, err
	}
	result, err := b.callPlan(ctx, s, callee, b.digest(value.String(callee.Digest), b.byNames(ctx, callee, parameters, targets)))
	if failure := catchable(err); failure != nil && o.CatchErrors {
		return failure, nil
	}
	return result, err
}

func (b *branch) planStep(call *expr.Call, callee *plan.Plan, o options, parameters *value.Hash, targets value.Value) (*step, error) {
	if value.Truthy(o.inputs.Get("noop")) || o.inputs.Has("env_vars") {
		return nil, errors.New("run_plan takes neither '_noop' nor '_env_vars'; give them to the calls inside the plan")
	}
	in := b.labelled(b.at(call), callee.Name, plan.KindPlan)
	in.controls = o.Under(in.controls)
	in.controls.CatchErrors = false
	if o.CatchErrors {
		in.catches = func(string) bool { return true }
	}
	// The calls of code are counted through all the times that it is called. Steps, and a check, have only their path.
	if callee.Code != nil && o.check == nil {
		in.path = in.path.Child(callMark + plan.KindPlan + "-" + b.digest(value.String(callee.Name)))
	} else {
		in.path = b.enclose(in, plan.KindPlan, value.String(callee.Name))
	}
	written := &plan.Step{Label: in.label, Kind: plan.KindPlan, File: call.File, Line: call.Line}
	if o.check != nil && targets == nil {
		name, err := callee.TargetsParameter()
		if err != nil || !parameters.Has(name) {
			return nil, errors.New("run_plan needs targets to run its '_check' on; give them as its second argument")
		}
		targets, parameters = parameters.Get(name), parameters.Without(name)
	}
	written.Targets, written.Check, written.Repair = literalOrNil(targets), literalOrNil(o.check), literalOrNil(o.repair)
	written.Inputs = []plan.Field{
		{Key: plan.KindPlan, Expr: expr.Literal(call.Args[0])},
		{Key: "parameters", Expr: expr.Literal(parameters)},
		{Key: "run_as", Expr: expr.Literal(o.inputs.Get("run_as"))},
	}
	return &step{Step: written, run: b.run, frame: &frame{run: b.run, plan: b.plan}, scope: in, code: b}, nil
}

// byNames is a plan's arguments, with its targets as a set of names, however they were given.
func (b *branch) byNames(ctx context.Context, callee *plan.Plan, parameters *value.Hash, targets value.Value) value.Value {
	// Only a YAML plan's failure is saved by them.
	if callee.Code != nil {
		return nil
	}
	names := func(spec value.Value) value.Value {
		resolved, err := b.run.env.Machines.Resolve(ctx, spec)
		if err != nil {
			return spec
		}
		return value.Strings(slices.Sorted(slices.Values(namesOf(resolved))))
	}
	all := parameters.Merge(nil)
	for _, parameter := range callee.Parameters {
		if parameter.Type.IsTargetSpec() && all.Get(parameter.Name) != nil {
			all.Set(parameter.Name, names(all.Get(parameter.Name)))
		}
	}
	if targets != nil {
		all.Set("", names(targets))
	}
	return all
}

func literalOrNil(v value.Value) *expr.Expr {
	if v == nil {
		return nil
	}
	return expr.Literal(v)
}

// callPlan runs the step. A YAML plan's failure is tried again by a rerun, so where code goes on
// from it, it is saved as a reading. That stands while the plan and its inputs have the same digest.
func (b *branch) callPlan(ctx context.Context, s *step, callee *plan.Plan, digest string) (value.Value, error) {
	in := s.scope
	site := ledger.SiteOf(in.path.Child(callMark+"failure-"+digest), "", in.batches)
	isYAML := callee.Code == nil
	if isYAML && !(&subplanCall{run: b.run, scope: in, callee: callee}).mayRedo() {
		saved, _, err := b.run.readings.Get(site)
		if err != nil {
			return nil, err
		}
		failure := value.ErrorFromData(saved.Hash("_error"))
		if saved != nil && (in.willCatch(failure.Kind) || in.future != nil) {
			s.report(Entry{Outcome: Skipped, Reason: caughtReason, Replayed: true, Read: true})
			return nil, failure
		}
	}
	ended, err := s.subplan(ctx)
	ended.err = cmp.Or(err, ended.err)
	if failure := catchable(ended.err); failure != nil && isYAML && b.run.rehearsal == nil {
		if !in.willCatch(failure.Kind) {
			in.future.noteFailure(site, failureOf(failure))
		} else if err := b.run.job.Remember(site, failureOf(failure)); err != nil {
			return nil, err
		}
	}
	return b.absorb(ended)
}

// isMissing reports whether an error of the Library or of a task only says that nothing has the name.
func isMissing(err error) bool {
	_, missing := errors.AsType[Missing](err)
	return missing
}

// Missing is the error for a plan or a task that does not exist.
type Missing struct {
	// What is "plan" or "task", and Hint follows the name.
	What, Name, Hint string
}

func (m Missing) Error() string { return fmt.Sprintf("there is no %s '%s'%s", m.What, m.Name, m.Hint) }
