package runner

import (
	"cmp"
	"context"
	"errors"

	"pecdm/runner/internal/decision"
	"pecdm/runner/value"
)

// mend repairs what a check found broken. It has no verdict if that helped.
func (u *unit) mend(ctx context.Context, found finding) verdict {
	reason := cmp.Or(found.Reason, "its check says broken")
	switch {
	case u.repair == nil:
		return u.failed(failure("pecdm/broken", "it is broken, and the step has no repair: %s", reason))
	case u.mended != "":
		return u.failed(failure("pecdm/broken", "it broke again after its repair: %s", reason))
	case u.DryRun:
		saved, err := u.savedResult()
		if err != nil {
			return u.halted(ctx, err)
		}
		return verdict{outcome: WouldRepair, reason: reason, value: saved.Merge(nil)}
	}
	attempt := u.newAttempt(u.repair)
	if err := u.interruption(ctx); err != nil {
		return u.halted(ctx, err)
	}
	if err := u.recordRepair(&attempt); err != nil {
		return u.halted(ctx, err)
	}
	u.say("repairing: " + reason)
	result, err := u.finishRepair(ctx, u.repair.Run)
	if err != nil {
		return u.halted(ctx, err)
	}
	after, v := u.inspectSettled(ctx)
	switch {
	case v.outcome != "":
		return v
	case after.err != nil:
		return u.halted(ctx, after.err)
	case after.State == decision.OK:
		u.mended = reason
		return verdict{}
	case result.Has("_error"):
		return u.failed(result.Merge(failure("pecdm/broken", "%s, and its repair failed: %s", reason, result.Hash("_error").Text("msg"))))
	}
	return u.failed(result.Merge(failure("pecdm/broken", "its repair did not help: the check still says %s", after)))
}

// beyondRepair completes a dry run's verdict. It cannot look again after the
// repair, but knows that stale work would run and new work be adopted. The
// snapshot learns of it, for the steps that watch this one.
func (u *unit) beyondRepair(ctx context.Context, v verdict) verdict {
	if v.outcome != WouldRepair {
		return v
	}
	var err error
	if why := u.staleness(); why != "" && !u.isProtected() {
		v.reason, v.value = v.reason+"; it would then run, since "+why, nil
		err = u.recordIntent(Attempt{})
	} else if u.checkpoint.Done.At == 0 {
		err = u.recordDone()
	}
	if err != nil {
		return u.halted(ctx, err)
	}
	return v
}

// resumeRepair waits for a repair that an earlier run left behind, so that
// two never run at once. The check that follows tells whether it worked.
func (u *unit) resumeRepair(ctx context.Context) (v verdict, done bool) {
	if u.checkpoint.Repair == nil || u.repair == nil {
		return v, false
	}
	receipt, err := u.repair.Inspect(ctx, *u.checkpoint.Repair, !u.DryRun)
	switch {
	case err != nil:
	case u.DryRun:
		return verdict{outcome: WouldRepair, reason: "would attach to the repair that an earlier run started"}, receipt == Running
	case receipt == Unclaimed:
		err = u.recordRepair(nil)
	default:
		u.say("attaching to the repair that an earlier run started")
		_, err = u.finishRepair(ctx, u.repair.Collect)
	}
	if err != nil {
		return u.halted(ctx, err), true
	}
	return v, false
}

func (u *unit) finishRepair(ctx context.Context, wait func(context.Context, Attempt) (*value.Hash, error)) (*value.Hash, error) {
	attempt := *u.checkpoint.Repair
	result, err := u.supervise(ctx, u.repair, attempt, wait)
	if errors.Is(err, ErrLost) {
		result, err = failureOf(err), nil
	}
	if err == nil {
		err = u.recordRepair(nil)
	}
	if err != nil {
		return nil, err
	}
	u.repair.Release(attempt)
	u.Secrets.Learn(result)
	return result, nil
}
