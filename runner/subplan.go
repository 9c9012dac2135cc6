package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"pecdm/runner/internal/ledger"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// subplan runs a plan step.
func (s *step) subplan(ctx context.Context) (ending, error) {
	inputs, catch, err := s.inputs(ctx, nil)
	if err != nil {
		return ending{}, err
	}
	for _, key := range []string{plan.KindPlan, "parameters", "forward", "run_as", "job"} {
		if unknown, ok := inputs.Get(key).(value.Unknown); ok {
			return ending{}, unknown
		}
	}
	if err := s.run.nesting.mayDescend(s.scope.callers); err != nil {
		return ending{}, err
	}
	c := &subplanCall{step: s, run: s.run, scope: s.scope, inputs: inputs}
	c.callee, err = s.run.env.Library.Plan(inputs.Text(plan.KindPlan), s.frame.plan)
	if err != nil {
		return ending{}, err
	}
	s.run.outline.called(s.scope.path, c.callee)
	c.inputs = withForwarded(s.Step, inputs, s.frame.arguments, c.callee)
	switch {
	case s.Targets == nil:
	case s.Check != nil || s.scope.controls.Batch > 0:
		c.spec, c.targets, err = s.targets(ctx)
	default:
		c.spec, err = evaluate(ctx, s.Targets, s.env(nil))
	}
	if err != nil {
		return ending{}, err
	}
	if !catch && s.Check == nil {
		return c.invoke(ctx)
	}
	c.record, err = s.run.job.Call(s.scope.path, s.scope.batches, namesOf(c.targets))
	switch {
	case err != nil:
		return ending{}, err
	case s.run.rehearsal != nil:
		return c.rehearsed(ctx, catch)
	case catch:
		return c.catching(ctx)
	}
	return c.checked(ctx)
}

// subplanCall is a plan step with its inputs worked out.
type subplanCall struct {
	step   *step
	run    *run
	scope  scope
	inputs *value.Hash
	callee *plan.Plan
	spec   value.Value
	// targets are resolved only for a check or a batch.
	targets []*value.Target
	// record is nil unless it has a check, or catches errors.
	record *ledger.Call
}

// withForwarded adds to a plan step's inputs, if it has 'forward', each of the caller's
// arguments that the callee declares too. What the step gives itself wins.
func withForwarded(step *plan.Step, inputs, arguments *value.Hash, callee *plan.Plan) *value.Hash {
	if !value.Truthy(inputs.Get("forward")) {
		return inputs
	}
	filled := ""
	if step.Targets != nil {
		filled, _ = callee.TargetsParameter() // calleeArguments reports a plan that has none
	}
	forwarded := value.NewHash()
	for name, v := range arguments.All() {
		if name != filled && plan.Find(callee.Parameters, name) != nil {
			forwarded.Set(name, v)
		}
	}
	return inputs.Merge(nil).Set("parameters", forwarded.Merge(inputs.Hash("parameters")))
}

// calleeArguments binds a plan step's parameters and targets to the plan that it calls.
func calleeArguments(step *plan.Step, callee *plan.Plan, parameters *value.Hash, targets value.Value) (*value.Hash, error) {
	if step.Targets != nil {
		name, err := callee.TargetsParameter()
		switch {
		case err == nil && parameters.Has(name):
			return nil, fmt.Errorf("'targets' is also given as the parameter '%s'; keep one", name)
		case err == nil:
			parameters = parameters.Merge(nil).Set(name, targets)
		case step.Check == nil:
			return nil, err
		}
	}
	return callee.Bind(parameters)
}

// invoke calls the plan, once or for each batch of its targets.
func (c *subplanCall) invoke(ctx context.Context) (ending, error) {
	c.run.noteTargets(c.scope, c.callee.Digest, c.targets)
	inner := c.scope
	inner.gated = inner.gated || c.step.Check != nil
	inner.runAs = c.inputs.Get("run_as")
	once := func(spec value.Value) (ending, error) {
		arguments, err := calleeArguments(c.step.Step, c.callee, c.inputs.Hash("parameters"), spec)
		if err != nil {
			return ending{}, fmt.Errorf("plan %s: %w", c.callee.Name, err)
		}
		if job := c.inputs.Text("job"); job != "" {
			return c.run.callAsJob(ctx, job, c.callee, arguments, inner), nil
		}
		return c.run.call(ctx, c.callee, arguments, inner), nil
	}
	if c.scope.controls.Batch == 0 || c.step.Targets == nil {
		return once(c.spec)
	}
	var all ending
	values := value.Array{}
	for batch := range slices.Chunk(c.targets, c.scope.controls.Batch) {
		spec := value.Array{}
		for _, target := range batch {
			spec = append(spec, target)
		}
		inner.batches = append(slices.Clip(c.scope.batches), namesOf(batch))
		inner.order = append(slices.Clip(c.scope.order), len(values))
		ended, err := once(spec)
		if err != nil || ended.failed() {
			c.run.rehearsal.doubt(c.scope.path)
			return ended, err
		}
		values, inner.after = append(values, ended.value), ended.pending
		all = ending{pending: ended.pending, unsure: all.unsure || ended.unsure, trail: all.trail.join(ended.trail)}
	}
	all.value = values
	return all, nil
}

func namesOf(targets []*value.Target) []string {
	var names []string
	for _, target := range targets {
		if target != nil {
			names = append(names, target.String())
		}
	}
	return names
}

// savedValue is what the plan gave last time: its return value, or its failure.
func (c *subplanCall) savedValue(ctx context.Context) (value.Value, error) {
	if c.step.Unread {
		return nil, nil
	}
	result, err := c.run.ledger.Result(c.record.Result)
	if result.Has("_error") {
		return value.ErrorFromData(result.Hash("_error")), err
	}
	return c.refreshTargets(ctx, result.Get("value")), err
}

// rehearsed goes through the plan for the sake of its steps' inputs, and gives what a rerun would.
func (c *subplanCall) rehearsed(ctx context.Context, catch bool) (ending, error) {
	ended, err := c.invoke(ctx)
	failed := err != nil || ended.failed()
	switch {
	case c.record.Result.Exists():
		saved, err := c.savedValue(ctx)
		return ending{value: saved}, err
	case catch && failed:
		return ending{value: value.Unknown{Source: "'" + c.scope.label + "'"}}, nil
	}
	return ended, err
}

// catching turns the plan's failure into the step's value. Later steps may
// have acted on that value, so a rerun replays it.
func (c *subplanCall) catching(ctx context.Context) (ending, error) {
	fingerprint := c.run.ledger.Digest(value.Array{c.inputs, c.spec, value.String(c.callee.Digest)})
	stands, err := c.failureStands(ctx, fingerprint)
	if err != nil {
		return ending{}, err
	}
	if stands {
		c.scope.note(c.record.Seen...)
		saved, err := c.savedValue(ctx)
		c.step.report(Entry{Outcome: Skipped, Reason: caughtReason, Replayed: true, Read: !c.step.Unread,
			RanSince: c.scope.trail.since(c.record.Done.At, ledger.Site{})})
		return ending{value: saved}, err
	}
	work := &trace{}
	c.scope.traces = append(slices.Clip(c.scope.traces), work)
	ended, err := c.checked(ctx)
	if isUnknown(err) || halts(err) || halts(ended.err) {
		return ended, err
	}
	err = cmp.Or(err, ended.err)
	if err == nil {
		if c.record.Result.Caught && ended.blockedBy == "" {
			err = c.record.End(nil, "")
		}
		return ended, err
	}
	caught := value.AsError(err, kindStepError)
	ended = ending{value: caught, pending: ended.pending, trail: ended.trail}
	if unanswered(caught) || c.run.options.DryRun {
		return ended, nil
	}
	return ended, c.record.Catch(failureOf(caught), fingerprint, work.seen)
}

// failureStands reports whether nothing has changed that bears on a failure that was caught.
func (c *subplanCall) failureStands(ctx context.Context, fingerprint string) (bool, error) {
	last := c.record
	if !last.Result.Caught || last.Done.Fingerprint != fingerprint || !last.Counts() || last.Done.At < c.scope.since || c.mayRedo() {
		return false, nil
	}
	watches, err := c.scope.watches(c.run.ledger)
	if err != nil || watches.since(last.Done.At, "") != "" {
		return false, err
	}
	// The files that its steps send, and the plans that they call, show only on the way through.
	done, err := c.run.job.Done(c.scope.path, c.scope.batches)
	if err != nil {
		return false, err
	}
	now := &trace{}
	c.run.rehearse(ctx, done, func(ctx context.Context, stand *run) ending {
		again := *c
		again.run, again.scope.traces = stand, []*trace{now}
		ended, _ := again.invoke(ctx) // it failed before, too
		_ = stand.awaitFutures(nil)   // and so may they
		return ended
	})
	return !now.departsFrom(last.Seen), nil
}

// mayRedo reports whether --redo names this step or one inside it.
func (c *subplanCall) mayRedo() bool {
	label := c.scope.label
	return slices.ContainsFunc(c.run.options.Redo, func(text string) bool {
		s := ledger.ParseSelector(text)
		namesInner := func(inner *plan.Step) bool { return s.Covers(label + "/" + inner.Label) }
		return s.Covers(label) || s.Enters(label) || slices.ContainsFunc(c.callee.Steps, namesInner)
	})
}

// refreshTargets puts the inventory's targets in place of their saved copies, whose addresses may be out of date.
func (c *subplanCall) refreshTargets(ctx context.Context, v value.Value) value.Value {
	env := c.run.env
	refresh := func(saved *value.Target) *value.Target {
		if env.Listed == nil || !env.Listed(saved.Name) {
			return saved
		}
		current, err := env.Machines.Resolve(ctx, value.String(saved.Name))
		if err != nil || len(current) != 1 {
			return saved
		}
		return current[0]
	}
	value.Walk(v, func(part value.Value) {
		if result, ok := part.(*value.Result); ok {
			result.Target = refresh(result.Target)
		}
	})
	return value.Transform(v, func(part value.Value) value.Value {
		if target, ok := part.(*value.Target); ok {
			return refresh(target)
		}
		return part
	})
}
