package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"pecdm/runner/internal/decision"
	"pecdm/runner/value"
)

const collectedReason = "attached to the attempt that an earlier run started"

func (u *unit) newAttempt(work Work) Attempt {
	return Attempt{ID: strings.ToLower(rand.Text()), Site: work.Site(), From: u.home()}
}

// home is the Session's Here if the unit's receipts are on the machine that runs pecdm.
func (u *unit) home() string {
	if u.target == nil || u.target.Transport == "local" {
		return u.Here
	}
	return ""
}

// perform runs the step. It has no verdict if the attempt was lost, or was only a first part.
func (u *unit) perform(ctx context.Context, s decision.Situation, found finding) verdict {
	reason := u.whyRun(s, found)
	if u.DryRun {
		// The snapshot learns of it, so that steps which watch this one do too.
		if err := u.recordIntent(Attempt{}); err != nil {
			return u.halted(ctx, err)
		}
		return verdict{outcome: WouldRun, reason: reason, value: found.Value}
	}
	err := u.interruption(ctx)
	if own, ok := u.work.(SelfChecking); ok && err == nil {
		err = own.Approve(ctx)
	}
	attempt := u.newAttempt(u.work)
	if witnessed, ok := u.work.(Witnessed); ok && err == nil {
		attempt.Witness, err = witnessed.Witness(ctx)
	}
	if err == nil {
		err = u.recordIntent(attempt)
	}
	if err != nil {
		return u.halted(ctx, err)
	}
	u.say("running: " + reason)
	result, err := u.supervise(ctx, u.work, attempt, u.work.Run)
	if found.Preliminary && err == nil && !result.Has("_error") {
		if err := u.recordOutcome(result, false); err != nil {
			return u.halted(ctx, err)
		}
		return verdict{}
	}
	return u.complete(ctx, result, err, reason)
}

func (u *unit) whyRun(s decision.Situation, found finding) string {
	_, selfChecking := u.work.(SelfChecking)
	switch {
	case selfChecking && s.Check != decision.OK:
		return found.Reason
	case s.Stale && s.Last != decision.Lost:
		return u.staleness()
	case s.Check == decision.Partial:
		return "it is half done" + detail(found.Reason)
	case s.Last == decision.Lost:
		return "its last attempt was lost"
	case s.Last == decision.Failed:
		return "its last attempt failed"
	case s.Check == decision.Absent && u.check.kind == KindTask && found.Reason != "":
		return found.Reason
	case s.Check == decision.Absent:
		return "its check says " + found.String()
	}
	return "it has not been done"
}

func detail(reason string) string {
	if reason == "" {
		return ""
	}
	return ": " + reason
}

// attach takes over the attempt of an earlier run. It has no verdict if there
// may be more to do.
func (u *unit) attach(ctx context.Context) verdict {
	_, selfChecking := u.work.(SelfChecking)
	outdated := u.checkpoint.Intent.Fingerprint != u.fingerprint || u.checkpoint.Intent.At < u.scope.since || u.watchedSince(u.checkpoint.Intent.At) != ""
	switch {
	case u.DryRun && outdated:
		return verdict{outcome: Unknown, reason: "would attach to the attempt that an earlier run started, which is out of date, and then decide again"}
	case u.DryRun:
		if u.ended && u.check != nil {
			if found := u.inspect(ctx); found.err != nil {
				return u.halted(ctx, found.err)
			} else if found.State != decision.OK {
				return verdict{outcome: Unknown, reason: fmt.Sprint("would collect the attempt that an earlier run started, which has ended, but its check says ", found)}
			}
		}
		return verdict{outcome: WouldRun, reason: "would attach to the attempt that an earlier run started, not start another"}
	}
	u.say("attaching to the attempt that an earlier run started")
	result, err := u.supervise(ctx, u.work, *u.checkpoint.Attempt, u.work.Collect)
	if err == nil && (outdated || selfChecking && !result.Has("_error")) {
		u.collected = !result.Has("_error")
		if err := u.recordOutcome(result, false); err != nil {
			return u.halted(ctx, err)
		}
		return verdict{}
	}
	return u.complete(ctx, result, err, collectedReason)
}

// complete checks and records an attempt that has ended. Until it is recorded
// the receipt stays, so that whatever goes wrong here, a rerun collects it.
func (u *unit) complete(ctx context.Context, result *value.Hash, err error, reason string) verdict {
	if errors.Is(err, ErrLost) {
		return verdict{}
	}
	if err != nil {
		return u.halted(ctx, err)
	}
	u.Secrets.Learn(result)
	v := verdict{outcome: Ran, reason: reason, value: result}
	if result.Has("_error") {
		v = u.failed(result)
	} else if u.check != nil {
		if unconfirmed := u.confirm(ctx); unconfirmed.outcome != "" {
			if unconfirmed.halt != nil || unanswered(unconfirmed.value) {
				return unconfirmed
			}
			v = unconfirmed
			v.value = result.Merge(unconfirmed.value)
		}
	}
	if err := u.recordOutcome(v.value, u.catch && u.lastTry); err != nil {
		return u.halted(ctx, err)
	}
	return v
}

// supervise waits for an attempt, within the step's timeout.
func (u *unit) supervise(ctx context.Context, work Work, attempt Attempt, wait func(context.Context, Attempt) (*value.Hash, error)) (*value.Hash, error) {
	limit := u.scope.controls.Timeout
	result, err := within(ctx, limit, func(ctx context.Context) (*value.Hash, error) { return wait(ctx, attempt) })
	late, timedOut := errors.AsType[timeout](err)
	if !timedOut {
		return result, err
	}
	// The time may have passed here and not there, as when a laptop sleeps.
	receipt, err := work.Inspect(ctx, attempt, true)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w, and may still be running: %w", late, err)
	case receipt == Ended || receipt == Lost:
		return work.Collect(ctx, attempt)
	case receipt == Unclaimed:
		return nil, late
	}
	if err := work.Stop(ctx, attempt); err != nil {
		return nil, fmt.Errorf("%w, and could not be stopped: %w", late, err)
	}
	// Whatever it printed helps to see where it hung.
	partial, _ := work.Collect(ctx, attempt)
	return partial.Merge(failure("pecdm/timeout", "%v, and was stopped", late)), nil
}

// runTransient runs work that changes nothing, and so needs no receipt.
func (u *unit) runTransient(ctx context.Context, work Work) (*value.Hash, error) {
	result, err := within(ctx, u.scope.controls.Timeout, func(ctx context.Context) (*value.Hash, error) { return work.Run(ctx, Attempt{}) })
	u.Secrets.Learn(result)
	return result, err
}

type timeout struct{ limit time.Duration }

func (t timeout) Error() string { return fmt.Sprint("it timed out after ", t.limit) }

func (t timeout) Unwrap() error { return &value.Error{Kind: "pecdm/timeout", Msg: t.Error()} }

// within calls f with a time limit, which is zero for none.
func within[T any](ctx context.Context, limit time.Duration, f func(context.Context) (T, error)) (T, error) {
	if limit == 0 {
		return f(ctx)
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	v, err := f(limited)
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		err = timeout{limit}
	}
	return v, err
}
