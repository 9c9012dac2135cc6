package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"pecdm/runner/expr"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// ending is how a step or a plan ended.
type ending struct {
	value value.Value
	err   error
	// blockedBy names the step that kept this one from starting.
	blockedBy string
	// pending names, in a dry run, work not yet done here or before.
	pending string
	// unsure is set when a dry run cannot tell whether this would run.
	unsure bool
	trail  trail
	// cutShort is set when a dry run has stopped in a plan's code, and so has not listed all of its calls.
	cutShort bool
}

func (e ending) failed() bool { return e.err != nil || e.blockedBy != "" }

// returnKey stands for a step in the paths of the calls that a plan's 'return' makes. No step can have it.
const returnKey = "return-value"

// frame is one call of a plan.
type frame struct {
	run       *run
	plan      *plan.Plan
	scope     scope
	arguments *value.Hash
	// outlined is nil in the frame of a call that code makes.
	outlined *outlined
	// endings[i] is set once step i has ended.
	endings []atomic.Pointer[ending]
}

// call runs a plan's steps, each as soon as those that it needs have ended.
func (r *run) call(ctx context.Context, p *plan.Plan, arguments *value.Hash, in scope) ending {
	leave, err := r.nesting.enter(p, in.callers)
	if err != nil {
		r.halt()
		return ending{err: err}
	}
	defer leave()
	in.callers = &caller{plan: p, outer: in.callers}
	if p.Code != nil {
		return r.callCode(ctx, p, arguments, in)
	}
	f := &frame{run: r, plan: p, scope: in, arguments: arguments, outlined: r.outline.of(p),
		endings: make([]atomic.Pointer[ending], len(p.Steps))}
	newAgenda(f).finish(ctx)
	return f.conclude(ctx)
}

// conclude gathers the endings of the steps, and works out what the plan returns.
func (f *frame) conclude(ctx context.Context) ending {
	r, p, in := f.run, f.plan, f.scope
	ended := ending{pending: in.after}
	for i := range f.endings {
		step := f.endings[i].Load()
		if step == nil {
			step = &ending{err: r.nesting.passed()}
		}
		ended.err = moreSevere(ended.err, step.err)
		ended.blockedBy = cmp.Or(ended.blockedBy, step.blockedBy)
		ended.pending = cmp.Or(ended.pending, step.pending)
		ended.unsure = ended.unsure || step.unsure
		ended.trail = step.trail.join(ended.trail)
	}
	if !ended.failed() && p.Return != nil {
		in.path, in.order = in.path.Child(returnKey), append(slices.Clip(in.order), len(p.Steps))
		in.after, in.trail = ended.pending, ended.trail
		code := r.stepBranch(p, in)
		ended.value, ended.err = evaluate(ctx, p.Return, f.env(code, nil))
		ended = code.conclude(ended)
	}
	return ended
}

// schedule runs step i, if the endings of those that it needs allow.
func (f *frame) schedule(ctx context.Context, i int) ending {
	written := f.plan.Steps[i]
	s := &step{Step: written, run: f.run, frame: f, scope: f.scope}
	s.scope.path, s.scope.label = f.scope.path.Child(written.Key), joinPath(f.scope.label, written.Label)
	s.scope.order, s.scope.description = slices.Concat(f.scope.order, []int{i}), written.Description

	blockedBy := ""
	for _, need := range written.Needs {
		needed := f.endings[need].Load()
		if needed.err != nil {
			blockedBy = cmp.Or(blockedBy, "'"+joinPath(f.scope.label, f.plan.Steps[need].Label)+"' did not finish")
		}
		blockedBy = cmp.Or(blockedBy, needed.blockedBy)
		s.scope.after = cmp.Or(needed.pending, s.scope.after)
		s.scope.trail = needed.trail.join(s.scope.trail)
	}
	defer f.run.reporter.open(s.scope.label, written.Description)()
	err := f.run.interruption(ctx)
	if err != nil || f.run.isHalted() {
		blockedBy = cmp.Or(blockedBy, "the run was stopped first")
	}
	if blockedBy != "" {
		f.run.rehearsal.doubt(s.scope.path)
		s.reportWhole(Entry{Outcome: Blocked, Reason: blockedBy})
		return ending{err: err, blockedBy: blockedBy}
	}
	for _, position := range written.Watch {
		other := f.plan.Steps[position]
		s.scope.watched = append(slices.Clip(s.scope.watched), watched{path: f.scope.path.Child(other.Key),
			label: joinPath(f.scope.label, other.Label), batches: f.scope.batches, unsure: f.endings[position].Load().unsure})
	}
	s.code = f.run.stepBranch(f.plan, s.scope)
	ended := s.code.conclude(s.execute(ctx))
	ended.pending = cmp.Or(ended.pending, s.scope.after)
	ended.trail = s.scope.trail.join(ended.trail)
	f.run.env.Secrets.Learn(ended.value)
	return ended
}

// env is what expressions in this frame see, with $target bound if it is not nil.
func (f *frame) env(code *branch, target *value.Target) expr.Env {
	env := f.run.env.codeEnv(code)
	env.Lookup = func(name string) (value.Value, bool) {
		if f.arguments.Has(name) {
			return f.arguments.Get(name), true
		}
		if ended := f.endingOf(name); ended != nil {
			return ended.value, true
		}
		if name == plan.ParametersVariable {
			return f.arguments, true
		}
		return target, name == plan.TargetVariable && target != nil
	}
	return env
}

// endingOf is nil unless a step of that name has ended.
func (f *frame) endingOf(name string) *ending {
	if f.outlined == nil {
		return nil
	}
	i, isStep := f.outlined.positions[name]
	if !isStep {
		return nil
	}
	return f.endings[i].Load()
}

// evaluate gives value.Unknown for the parts of e that depend on work not yet
// done, and works out the rest.
func evaluate(ctx context.Context, e *expr.Expr, env expr.Env) (value.Value, error) {
	v, err := e.Eval(ctx, env)
	unknown, isUnknown := errors.AsType[value.Unknown](err)
	if !isUnknown {
		return v, err
	}
	members, isMap := e.Members()
	if !isMap {
		return unknown, nil
	}
	partial := value.NewHash()
	for key, member := range members {
		if v, err = evaluate(ctx, member, env); err != nil {
			return nil, err
		}
		partial.Set(key, v)
	}
	return partial, nil
}
