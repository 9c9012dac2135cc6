package runner

import (
	"cmp"
	"context"
	"fmt"

	"pecdm/runner/internal/decision"
	"pecdm/runner/internal/ledger"
	"pecdm/runner/value"
)

// change is a unit that may change its machine, with what this run has found and done about it.
type change struct {
	unit *unit
	// These are made anew for each try.
	record   *ledger.Record
	work     ledger.Stamp
	repairer *repairer
	// receipt is how the open attempt stood when it was last looked at.
	receipt Receipt

	// attempted is set once this run has started an attempt, about which the
	// operator's flags, given before it, cannot be a decision.
	attempted bool
	// assumed is set when --assume-done has stood in for an outcome.
	assumed bool
	// collected is set when this run has taken over an earlier run's attempt.
	collected bool
}

// resolve looks, decides and acts until the unit has a verdict. On the last try, a failure may be caught.
func (c *change) resolve(ctx context.Context, lastTry bool) verdict {
	u := c.unit
	var err error
	c.record, c.work, err = load(ctx, u)
	if err != nil {
		return u.halted(ctx, err)
	}
	defer u.run.receipts.tend(c.record)()
	defer func() {
		u.recent, u.protected = c.record.Recent(), u.request.scope.controls.Protect && c.record.Protected()
	}()
	c.repairer = &repairer{unit: u, record: c.record}
	if v := c.repairer.resume(ctx); v.reached() {
		return c.beyondRepair(ctx, v)
	}
	if v := c.asReplayed(ctx); v.reached() {
		return v
	}
	if v := c.asHistory(ctx); v.reached() {
		return v
	}
	wait, ran, ranPart := u.checker.newWaiter(), false, false
	for {
		situation, found, v := c.situationAtRest(ctx)
		if v.reached() {
			return v
		}
		action := decision.Decide(situation)
		switch {
		case action == decision.Attach:
			v = c.attach(ctx, lastTry)
		case action == decision.Wait:
			v = wait.pause(ctx, found)
		case action == decision.Repair:
			v = c.beyondRepair(ctx, c.repairer.repair(ctx, found))
		case action == decision.Run && ran:
			// Its attempt was lost. Another may follow, but not in a loop.
			v = u.failed(failure("pecdm/outcome-lost", "%v; the same command tries it again", ErrLost))
		case action == decision.Run:
			u.again = u.again || situation.Last != decision.None && !ranPart
			v, ran = c.perform(ctx, c.whyRun(situation, found), found, lastTry), !found.Preliminary
			ranPart = found.Preliminary
		case action == decision.Verify || action == decision.Skip:
			v = c.accept(ctx, situation, found)
			// The first part has turned out to be all that there was to do.
			if ranPart && v.outcome == Verified {
				v.outcome, v.reason = Ran, ""
			}
		case action == decision.Fail:
			v = u.halted(ctx, found.err)
		default:
			v = u.halted(ctx, c.stop(action, found))
		}
		if v.reached() {
			return v
		}
	}
}

// situationAtRest is situation, with nothing left running on the machine by an earlier
// run if that could bear on the decision. What was seen beside such work is not acted on.
func (c *change) situationAtRest(ctx context.Context) (s decision.Situation, found finding, _ verdict) {
	u, receipts := c.unit, c.unit.run.receipts
	leftovers, err := receipts.unsettled(u, c.record)
	if err != nil {
		return s, found, u.halted(ctx, err)
	}
	// Work that checks itself may take a lock to do so, and others' work half done can mislead it.
	if len(leftovers) == 0 || u.checker.own == nil || c.record.Attempt != nil {
		s, found, err = c.situation(ctx)
		if err != nil {
			return s, found, u.halted(ctx, err)
		}
		action := decision.Decide(s)
		known := action == decision.Skip || action == decision.Verify && s.Last == decision.Done
		if len(leftovers) == 0 || known || action == decision.Attach || action == decision.Fail {
			return s, found, verdict{}
		}
	}
	if v := receipts.await(ctx, u, leftovers); v.reached() {
		return s, found, v
	}
	return c.situationAtRest(ctx)
}

// situation gathers what the decision rests on.
func (c *change) situation(ctx context.Context) (s decision.Situation, found finding, err error) {
	u, options := c.unit, c.unit.run.options
	s.Last, err = c.lastAttempt(ctx)
	if err != nil || s.Last == decision.Receipted {
		return s, found, err
	}
	if !c.attempted && selects(options.AssumeDone, u) && (s.Last != decision.Done || c.staleness() != "") {
		if !u.request.unread && !c.record.KeepsResult() && u.run.env.Warn != nil {
			u.run.env.Warn(placeOf(u) + " is taken as done with no saved result, so the steps that read its result get an empty one")
		}
		if err := c.record.Assume(); err != nil {
			return s, found, err
		}
		s.Last, c.assumed = decision.Done, true
	}
	found = u.checker.check(ctx)
	s.Protected = c.isProtected()
	s.Stale = c.staleness() != ""
	s.Redo = !c.attempted && (selects(options.Redo, u) || options.Fresh && u.check == nil)
	s.Idempotent = u.request.scope.controls.Idempotent
	// A protected step's inputs are let be, so only the operator's permission has it run again.
	wanted := s.Stale && !s.Protected || u.request.scope.controls.Protect && !s.Protected
	if s.Last == decision.Done && !c.record.Result.Caught && !wanted {
		found = c.repairer.diagnose(found)
	}
	s.Check = found.State
	return s, found, nil
}

func (c *change) savedResult() (*value.Hash, error) {
	if c.unit.request.unread && c.unit.run.session.Results != nil {
		return nil, nil
	}
	return c.record.LoadResult()
}

// accept is the verdict on work that is already there.
func (c *change) accept(ctx context.Context, s decision.Situation, found finding) verdict {
	u := c.unit
	for _, w := range u.request.scope.watched {
		if w.unsure && !s.Protected {
			return verdict{outcome: Unknown, reason: watchReason(w.label, "may run")}
		}
	}
	if earlier, due := u.run.dueOn.Load(subjectOf(u.work)); due {
		return verdict{outcome: Unknown, reason: fmt.Sprintf("it has nothing to do now, but '%s' would first work on the same", earlier)}
	}
	v := verdict{outcome: Verified, reason: cmp.Or(found.Reason, "its check passes"), value: found.Value}
	unrecorded := u.request.scope.controls.Protect && !c.record.ProtectedHere()
	outdated := u.checker.own != nil && c.record.Done.Fingerprint != c.work.Fingerprint
	adopts := s.Check != decision.NoCheck && (s.Last != decision.Done || c.record.Result.Caught || unrecorded || outdated)
	_, orphaned := c.record.Orphan()
	var err error
	switch {
	case u.checker.own != nil && u.request.byCode:
		err = c.record.Claim(found.Value)
	case adopts:
		err = c.record.Adopt(c.toSave(found.Value))
	case c.record.Done.At != 0:
		err = c.record.Describe()
	}
	if err == nil && (!adopts || orphaned) && found.Value == nil {
		v.value, err = c.savedResult()
	}
	if err != nil {
		return u.halted(ctx, err)
	}
	switch {
	case c.repairer.repaired != "":
		v.outcome, v.reason = Repaired, c.repairer.repaired
		return v
	case c.collected:
		v.outcome, v.reason = Ran, collectedReason
		return v
	case s.Check == decision.NoCheck && c.assumed:
		v.outcome, v.reason = Skipped, "taken as done, by --assume-done"
	case s.Check == decision.NoCheck:
		v.outcome, v.reason, v.replayed = Skipped, replayedReason, true
		if c.record.Result.Caught {
			v.reason = caughtReason
		}
		if !s.Protected {
			v.ranSince = u.request.scope.trail.since(c.record.Done.At, u.site())
		}
	case s.Last == decision.None && found.Value == nil && u.request.scope.trail.since(0, u.site()) == "":
		// Nothing of ours has run there, so it is someone else's work.
		v.reason += "; adopted"
	}
	if s.Protected && s.Stale && s.Last == decision.Done {
		v.reason += "; it is protected, so it was left alone although " + c.staleness()
	}
	return v
}

// toSave is nil for a step that checks itself and is never history, since its check gives its result afresh.
func (c *change) toSave(result *value.Hash) *value.Hash {
	_, converging := c.unit.work.(convergingWork)
	if c.unit.checker.own != nil && !converging && !c.unit.request.byCode {
		return nil
	}
	return result
}

// beyondRepair completes a dry run's verdict. It cannot look again after the
// repair, but knows that stale work would run and new work be adopted. The
// ledger learns of it, for the steps that watch this one.
func (c *change) beyondRepair(ctx context.Context, v verdict) verdict {
	if v.outcome != WouldRepair {
		return v
	}
	saved, err := c.savedResult()
	if err != nil {
		return c.unit.halted(ctx, err)
	}
	v.value = saved.Merge(nil)
	why := c.staleness()
	if why != "" && !c.isProtected() {
		v.reason, v.value = v.reason+"; it would then run, since "+why, nil
		err = c.begin(Attempt{})
	} else if c.record.Done.At == 0 {
		err = c.record.Adopt(nil)
	}
	if err != nil {
		return c.unit.halted(ctx, err)
	}
	return v
}
