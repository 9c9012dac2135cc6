package runner

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"pecdm/runner/internal/decision"
	"pecdm/runner/value"
)

// checked skips the plan if its check says ok on every target, and otherwise
// requires that it does afterwards.
func (c *subplanCall) checked(ctx context.Context) (ending, error) {
	if c.step.Check == nil {
		return c.invoke(ctx)
	}
	cutShort, err := c.record.CutShort()
	if err != nil {
		return ending{}, err
	}
	// The value that it gave for other inputs is not the one that later steps must have.
	fingerprint, last := c.run.ledger.Digest(c.inputs), c.record.Checkpoint
	edited := !c.step.Unread && !last.Result.Caught && last.Done.Fingerprint != "" && last.Done.Fingerprint != fingerprint
	g := &gate{call: c, forced: cutShort || edited || c.mayRedo()}
	// In a dry run, a machine that is yet to be made has no check to ask.
	for _, target := range c.targets {
		if target.Presence == value.Absent && c.scope.after != "" {
			g.open(target.String(), true)
		}
	}
	ended, err := c.askAll(ctx, g.ask)
	if err != nil || ended.failed() || !g.due.Load() && ended.unsure {
		return ended, err
	}
	if !g.due.Load() {
		return c.passOver(ctx, ended.pending)
	}
	// The check wins: what the plan did last time is no longer there.
	if g.lapsed.Load() && !c.mayRedo() {
		if err := c.record.Lapse(); err != nil {
			return ending{}, err
		}
	}
	if c.record.Since > c.scope.since {
		c.scope.since, c.scope.sinceWhy = c.record.Since, "the check of '"+c.scope.label+"' no longer passes"
	}
	ended, err = c.invoke(ctx)
	if err != nil || ended.failed() || c.run.options.DryRun {
		return ended, err
	}
	// The plan has finished whatever its check now says. If that fails, the next run starts it over.
	if err := c.record.End(value.NewHash().Set("value", ended.value), fingerprint); err != nil {
		return ending{}, err
	}
	confirmed, err := c.askAll(ctx, func(u *unit, ctx context.Context) verdict { return u.checker.confirm(ctx) })
	if err != nil || confirmed.failed() {
		return confirmed, err
	}
	return ended, nil
}

// passOver ends the step without calling the plan, with what that gave and did in earlier runs.
func (c *subplanCall) passOver(ctx context.Context, pending string) (ending, error) {
	recent, err := c.record.Recent()
	if err != nil {
		return ending{}, err
	}
	ended := ending{pending: pending, trail: trail{onTarget: map[string]mark{}}}
	for site, at := range recent {
		ended.trail.onTarget[site.Target+site.Batch] = mark{c.scope.label, at}
	}
	if !c.record.Result.Caught {
		ended.value, err = c.savedValue(ctx)
	}
	return ended, err
}

// askAll asks the step's check on each of its targets.
func (c *subplanCall) askAll(ctx context.Context, ask func(*unit, context.Context) verdict) (ending, error) {
	asked := c.step.emptyRequest(c.targets)
	for _, target := range c.targets {
		asked.parts = append(asked.parts, c.step.part(ctx, target, c.inputs, false))
	}
	units, err := c.run.prepare(ctx, asked)
	if err != nil {
		return ending{}, err
	}
	c.run.settleAll(ctx, units, ask)
	return gather(asked, units), nil
}

// gate decides, by a plan step's check, whether the plan is due. Its own steps then decide what is left to do.
type gate struct {
	call *subplanCall
	// forced is set when the plan is due whatever its check says.
	forced bool
	// lapsed is set when the check fails where the plan has run through.
	due, lapsed atomic.Bool
}

// ranThrough reports whether the plan has once been got through for the target of that name.
func (g *gate) ranThrough(name string) bool {
	last := g.call.record
	return last.Done.At != 0 && !last.Result.Caught && (last.Targets == nil || slices.Contains(last.Targets, name))
}

// ask has no verdict if the plan is due.
func (g *gate) ask(u *unit, ctx context.Context) verdict {
	record, _, err := load(ctx, u)
	if err != nil {
		return u.halted(ctx, err)
	}
	defer u.run.receipts.tend(record)()
	forced := g.forced || u.watches.since(g.call.record.Done.At, u.name()) != ""
	repairer, wait := &repairer{unit: u, record: record}, u.checker.newWaiter()
	v := repairer.resume(ctx)
	for !v.reached() {
		leftovers, err := u.run.receipts.unsettled(u, record)
		if err != nil {
			return u.halted(ctx, err)
		}
		found := u.checker.check(ctx)
		if g.ranThrough(u.name()) && !forced {
			found = repairer.diagnose(found)
		}
		switch decision.Decide(decision.Situation{Check: found.State, Stale: forced, Redo: true}) {
		case decision.Run:
			g.open(u.name(), found.State != decision.OK)
			return verdict{}
		case decision.Wait:
			v = wait.pause(ctx, found)
		case decision.Repair:
			if len(leftovers) > 0 {
				v = u.run.receipts.await(ctx, u, leftovers)
			} else {
				v = repairer.repair(ctx, found)
			}
		case decision.Verify:
			v = verdict{outcome: Verified, reason: cmp.Or(found.Reason, "its check passes")}
			if repairer.repaired != "" {
				v = verdict{outcome: Repaired, reason: repairer.repaired}
			}
		case decision.Fail:
			v = u.halted(ctx, found.err)
		default:
			v = u.halted(ctx, checkStop(u, found))
		}
	}
	if v.outcome == WouldRepair && forced {
		g.open(u.name(), false)
	}
	return v
}

func (g *gate) open(name string, failing bool) {
	g.due.Store(true)
	if failing && g.ranThrough(name) {
		g.lapsed.Store(true)
	}
}
