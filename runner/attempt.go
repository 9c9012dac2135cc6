package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"pecdm/runner/internal/decision"
	"pecdm/runner/internal/ledger"
	"pecdm/runner/value"
)

const collectedReason = "attached to the attempt that an earlier run started"

// newAttempt readies one, unless the operator has asked to stop.
func newAttempt(ctx context.Context, u *unit, work Work) (attempt Attempt, err error) {
	if err := u.run.interruption(ctx); err != nil {
		return attempt, err
	}
	attempt = Attempt{ID: strings.ToLower(rand.Text()), Site: work.Site(), From: home(u)}
	if witnessed, ok := work.(witnessedWork); ok {
		attempt.Witness, err = witnessed.Witness(ctx)
	}
	return attempt, err
}

// home is the Session's Here if the unit's receipts are on the machine that runs pecdm.
func home(u *unit) string {
	if u.target == nil || u.target.Transport == "local" {
		return u.run.session.Here
	}
	return ""
}

// lastAttempt asks the machine about an attempt that has no recorded outcome.
func (c *change) lastAttempt(ctx context.Context) (_ decision.Attempt, err error) {
	u, record := c.unit, c.record
	open := record.Attempt
	// That its receipt is not here does not show that it never started.
	if open != nil && open.ID != "" && open.From != home(u) {
		record.Receipted = true
		if open.From == "" {
			u.say("its last attempt was started before the deployment was migrated, so its receipt is out of reach")
		} else {
			u.say("its last attempt was started by " + open.From + ", and its receipt is on that machine")
		}
		return decision.Lost, nil
	}
	if open != nil && open.ID != "" && u.target != nil && record.Untargeted != u.untargeted() {
		record.Receipted = true
		u.say("its last attempt was started as another kind of work, whose receipt it cannot read, and may still be running")
		return decision.Lost, nil
	}
	if open != nil {
		c.receipt, err = u.work.Inspect(ctx, Attempt(*open), !u.run.options.DryRun)
		if err != nil {
			return decision.None, err
		}
		if c.receipt == Unclaimed && record.Started {
			c.receipt = Lost
		}
		record.Receipted = c.receipt != Unclaimed
		switch {
		case c.receipt == Lost:
			return decision.Lost, nil
		case c.receipt != Unclaimed:
			return decision.Receipted, nil
		case !record.Failed:
			return decision.None, nil
		}
	}
	switch {
	case record.Failed, record.Result.Caught && !u.catch:
		return decision.Failed, nil
	case record.Done.At != 0:
		return decision.Done, nil
	}
	return decision.None, nil
}

func (c *change) begin(attempt Attempt) error {
	if err := c.unit.run.beforeChange(); err != nil {
		return err
	}
	c.attempted, c.assumed = true, false
	return c.record.Begin(ledger.Attempt(attempt), c.unit.run.env.Secrets.Holds(c.unit.inputs))
}

// perform runs the step. It has no verdict if the attempt was lost, or was only a first part.
func (c *change) perform(ctx context.Context, reason string, found finding, lastTry bool) verdict {
	u := c.unit
	if u.run.options.DryRun {
		// The dry run's ledger learns of it, so that steps which watch this one do too.
		if err := c.begin(Attempt{}); err != nil {
			return u.halted(ctx, err)
		}
		if subject := subjectOf(u.work); subject != "" {
			u.run.dueOn.Store(subject, u.request.scope.label)
		}
		return verdict{outcome: WouldRun, reason: reason, value: found.Value}
	}
	err := u.run.interruption(ctx)
	if u.checker.own != nil && err == nil {
		err = u.checker.own.Approve(ctx)
	}
	var attempt Attempt
	if err == nil {
		attempt, err = newAttempt(ctx, u, u.work)
	}
	if err == nil {
		err = c.begin(attempt)
	}
	if err != nil {
		return u.halted(ctx, err)
	}
	u.say("running: " + reason)
	result, err := supervise(ctx, u, u.work, attempt, u.work.Run)
	switch {
	case errors.Is(err, ErrLost) && u.request.once:
		result, err = failure("pecdm/outcome-lost",
			"its outcome was lost, as when it is killed or the machine restarts; look at the machine to see whether it finished"), nil
	case errors.Is(err, ErrLost):
		return c.unlessFailing(ctx, c.record.MarkStarted())
	case err == nil && found.Preliminary && !result.Has("_error"):
		return c.unlessFailing(ctx, c.end(result, false))
	}
	return c.complete(ctx, result, err, reason, lastTry)
}

func (c *change) unlessFailing(ctx context.Context, err error) verdict {
	if err != nil {
		return c.unit.halted(ctx, err)
	}
	return verdict{}
}

// attach takes over the attempt of an earlier run. It has no verdict if there
// may be more to do.
func (c *change) attach(ctx context.Context, lastTry bool) verdict {
	u, intent := c.unit, c.record.Intent
	edited := intent.Fingerprint != c.work.Fingerprint || c.record.Replaced
	outdated := edited || c.watchFired(intent.At) != "" || intent.At < u.request.scope.since
	if !u.checker.exists() || u.checker.own != nil && u.request.byCode {
		outdated = outdated || c.lapse(intent.At) != "" || intent.Manner != "" && intent.Manner != c.work.Manner
	}
	if u.run.options.DryRun {
		return c.dryRunAttach(ctx, outdated)
	}
	u.say("attaching to the attempt that an earlier run started")
	watching := u.watching
	if edited && c.record.Secret {
		// What it prints may hold a secret that this run has not been given, and could not mask.
		u.watching = nil
	}
	result, err := supervise(ctx, u, u.work, Attempt(*c.record.Attempt), u.work.Collect)
	u.watching = watching
	switch {
	case errors.Is(err, ErrLost):
		return verdict{}
	case err == nil && (outdated || u.checker.own != nil && !u.request.byCode && !result.Has("_error")):
		c.collected = !result.Has("_error")
		return c.unlessFailing(ctx, c.end(result, false))
	}
	v := c.complete(ctx, result, err, collectedReason, lastTry)
	if v.outcome == Ran && !u.checker.exists() {
		v.ranSince = u.request.scope.trail.since(intent.At, u.site())
	}
	return v
}

func (c *change) dryRunAttach(ctx context.Context, outdated bool) verdict {
	const earlier = "the attempt that an earlier run started"
	if outdated {
		return verdict{outcome: Unknown, reason: "would attach to " + earlier + ", which is out of date, and then decide again"}
	}
	if c.receipt == Ended && c.unit.check != nil {
		found := c.unit.checker.check(ctx)
		if found.err != nil {
			return c.unit.halted(ctx, found.err)
		}
		if found.State != decision.OK {
			return verdict{outcome: Unknown, reason: "would collect " + earlier + ", which has ended, but its check says " + found.String()}
		}
	}
	return verdict{outcome: WouldRun, reason: "would attach to " + earlier + ", not start another"}
}

// complete checks and records an attempt that has ended. Until it is recorded
// the receipt stays, so that whatever goes wrong here, a rerun collects it.
func (c *change) complete(ctx context.Context, result *value.Hash, err error, reason string, lastTry bool) verdict {
	u := c.unit
	if err != nil {
		return u.halted(ctx, err)
	}
	u.run.env.Secrets.Learn(result)
	v := verdict{outcome: Ran, reason: reason, value: result}
	if result.Has("_error") {
		v = u.failed(result)
	} else if unconfirmed := u.checker.confirm(ctx); unconfirmed.reached() {
		if unconfirmed.halt != nil || unanswered(unconfirmed.value) {
			return unconfirmed
		}
		v = unconfirmed
		v.value = result.Merge(unconfirmed.value)
	}
	if err := c.end(v.value, u.catch && lastTry); err != nil {
		return u.halted(ctx, err)
	}
	return v
}

// end records the open attempt's outcome. A failure that is caught counts as
// done, except for a step that checks itself, which is never replayed.
func (c *change) end(result *value.Hash, caught bool) error {
	if result.Has("_error") && (!caught || c.unit.checker.own != nil && !c.unit.request.byCode) {
		return c.record.Fail()
	}
	c.unit.recorded = true
	return c.record.End(c.toSave(result))
}

// supervise waits for an attempt, within the step's timeout.
func supervise(ctx context.Context, u *unit, work Work, attempt Attempt,
	wait func(context.Context, Attempt) (*value.Hash, error)) (*value.Hash, error) {
	limit := u.request.scope.controls.Timeout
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
