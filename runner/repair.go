package runner

import (
	"cmp"
	"context"
	"errors"

	"pecdm/runner/internal/decision"
	"pecdm/runner/internal/ledger"
	"pecdm/runner/value"
)

// repairer runs a unit's repair.
type repairer struct {
	unit   *unit
	record *ledger.Record
	// repaired says what it has repaired.
	repaired string
}

// diagnose reads a finding about work that was done. A command can only pass or
// fail, so beside a repair its failure means that the work is broken.
func (r *repairer) diagnose(found finding) finding {
	u := r.unit
	if found.State == decision.Absent && u.repair != nil && u.check.kind == KindCommand {
		found.State, found.Reason = decision.Broken, "it was done, and its check now fails ("+found.Reason+")"
	}
	return found
}

// repair deals with what a check found broken. It has no verdict if that helped.
func (r *repairer) repair(ctx context.Context, found finding) verdict {
	u, reason := r.unit, cmp.Or(found.Reason, "its check says broken")
	switch {
	case u.repair == nil:
		return u.failed(failure("pecdm/broken", "it is broken, and the step has no repair: %s", reason))
	case r.repaired != "":
		return u.failed(failure("pecdm/broken", "it broke again after its repair: %s", reason))
	case u.run.options.DryRun:
		return verdict{outcome: WouldRepair, reason: reason, value: value.NewHash()}
	}
	attempt, err := newAttempt(ctx, u, u.repair.work)
	if err == nil {
		err = u.run.beforeChange()
	}
	if err == nil {
		err = r.record.SetRepair(new(ledger.Attempt(attempt)), false)
	}
	if err != nil {
		return u.halted(ctx, err)
	}
	u.say("repairing: " + reason)
	result, err := r.finish(ctx, u.repair.work.Run)
	if err != nil {
		return u.halted(ctx, err)
	}
	after, v := u.checker.checkWhenIdle(ctx)
	switch {
	case v.reached():
		return v
	case after.err != nil:
		return u.halted(ctx, after.err)
	case after.State == decision.OK:
		r.repaired = reason
		return verdict{}
	case result.Has("_error"):
		return u.failed(result.Merge(failure("pecdm/broken", "%s, and its repair failed: %s", reason, result.Hash("_error").Text("msg"))))
	case after.State == decision.Absent:
		remedy := "--redo " + selectorOf(u) + " runs the step itself again"
		return u.failed(result.Merge(failure("pecdm/broken", "its repair did not help: the check still says %s; %s", after, remedy)))
	}
	return u.failed(result.Merge(failure("pecdm/broken", "its repair did not help: the check still says %s", after)))
}

// resume waits for a repair that an earlier run left behind, even if the step
// has lost its repair since. It has no verdict once that is over: the check
// that follows tells whether it worked.
func (r *repairer) resume(ctx context.Context) verdict {
	u, open := r.unit, r.record.Repair
	if open == nil {
		return verdict{}
	}
	work, dry := r.work(), u.run.options.DryRun
	receipt, err := work.Inspect(ctx, Attempt(*open), !dry)
	switch {
	case err != nil:
	case dry && receipt == Running:
		return verdict{outcome: WouldRepair, reason: "would attach to the repair that an earlier run started"}
	case dry:
	case receipt == Unclaimed:
		err = r.record.SetRepair(nil, false)
	default:
		u.say("attaching to the repair that an earlier run started")
		_, err = r.finish(ctx, work.Collect)
	}
	if err != nil {
		return u.halted(ctx, err)
	}
	return verdict{}
}

func (r *repairer) work() Work {
	if r.unit.repair != nil {
		return r.unit.repair.work
	}
	return anyWork(r.unit)
}

func (r *repairer) finish(ctx context.Context, wait func(context.Context, Attempt) (*value.Hash, error)) (*value.Hash, error) {
	result, err := supervise(ctx, r.unit, r.work(), Attempt(*r.record.Repair), wait)
	if errors.Is(err, ErrLost) {
		result, err = failureOf(err), nil
	}
	if err != nil {
		return nil, err
	}
	r.unit.run.env.Secrets.Learn(result)
	return result, r.record.SetRepair(nil, true)
}
