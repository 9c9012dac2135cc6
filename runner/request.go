package runner

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"pecdm/runner/value"
)

// request is one step with all its values worked out, whatever language it was written in.
type request struct {
	scope scope
	kind  string
	// dir is the folder that "./" paths start from.
	dir string
	// targets is a single nil for a kind that does not run on targets.
	targets []*value.Target
	parts   []part
	// unread is set when nothing will look at the results.
	unread bool
	// once is set when a lost outcome is a failure, not a question: no rerun can follow, or code is there to catch it.
	once bool
	// byCode is set for a call that a plan's code makes.
	byCode bool
}

// part is what a request asks on one target.
type part struct {
	target *value.Target
	// call is set if the request is byCode, and then takes the place of its scope's path.
	call callKey
	// unwanted is set when the step does not apply to this target.
	unwanted bool
	inputs   *value.Hash
	catch    bool
	// check and repair are nil when the step has none, and err says why they could not be worked out.
	check, repair *probe
	err           error
}

// do is the one way in which a step is run. It returns an error for what goes
// wrong before any work starts.
func (r *run) do(ctx context.Context, asked *request) (ending, error) {
	r.noteTargets(asked.scope, "", asked.targets)
	// Every unit is prepared before any starts, so that a mistake in the inputs
	// for one target does not leave the others changed.
	units, err := r.prepare(ctx, asked)
	if err != nil {
		return ending{}, err
	}
	stopped := false
	for batch := range slices.Chunk(units, cmp.Or(asked.scope.controls.Batch, max(len(units), 1))) {
		if stopped {
			for _, u := range batch {
				u.verdict = verdict{outcome: Blocked, reason: "an earlier batch did not succeed"}
			}
		}
		r.settleAll(ctx, batch, (*unit).settleOrReplay)
		stopped = stopped || slices.ContainsFunc(batch, func(u *unit) bool { return u.verdict.outcome == Failed || u.verdict.halt != nil })
	}
	ended := gather(asked, units)
	ended.err = moreSevere(ended.err, r.noteProtected(units))
	return ended, nil
}

func (r *run) prepare(ctx context.Context, asked *request) ([]*unit, error) {
	watches, err := asked.scope.watches(r.ledger)
	if err != nil {
		return nil, err
	}
	var units []*unit
	for i, part := range asked.parts {
		u := &unit{run: r, request: asked, part: part, position: i, watches: watches}
		if part.unwanted {
			u.verdict = verdict{outcome: Skipped, reason: whenIsFalse}
			u.finish()
			continue
		}
		if err := u.prepare(ctx); err != nil {
			return nil, err
		}
		units = append(units, u)
	}
	return units, nil
}

// settleAll gives each unit that lacks one a verdict, side by side, and reports it.
func (r *run) settleAll(ctx context.Context, units []*unit, settle func(*unit, context.Context) verdict) {
	var running sync.WaitGroup
	for _, u := range units {
		if u.verdict.outcome != "" {
			r.rehearsal.doubt(u.site().Step)
			u.finish()
			continue
		}
		r.inTurn(ctx, &running, u.target, func() {
			u.observed(ctx, settle)
			if severity(u.verdict.halt) > severity(&Stop{}) {
				r.halt()
			}
			u.finish()
		})
	}
	running.Wait()
}

// inTurn starts work on a target, which may be nil, once there is room for one more machine and its connection.
func (r *run) inTurn(ctx context.Context, group *sync.WaitGroup, target *value.Target, work func()) {
	r.slots <- struct{}{}
	group.Go(func() {
		defer func() { <-r.slots }()
		if r.env.Hold != nil && target != nil {
			defer r.env.Hold(ctx, target)()
		}
		work()
	})
}

func (r *run) noteProtected(units []*unit) error {
	var names []string
	for _, u := range units {
		if u.protected {
			names = append(names, u.name())
		}
	}
	return r.ledger.NoteProtected(r.outline.root, names)
}

// gather turns the units' verdicts into the step's ending.
func gather(asked *request, units []*unit) ending {
	in := asked.scope
	ended := ending{trail: trailOf(units, in)}
	results, caught, foreseen := value.ResultSet{}, true, true
	for _, u := range units {
		v := u.verdict
		ended.err = moreSevere(ended.err, v.halt)
		ended.unsure = ended.unsure || v.outcome == Unknown
		if v.outcome.Pending() {
			ended.pending = cmp.Or(in.after, in.label)
			foreseen = foreseen && v.value != nil
		}
		if v.outcome == Blocked && v.halt == nil {
			v.value = failure("pecdm/not-run", "not run, because %s", v.reason)
		}
		result := &value.Result{Target: u.target, Action: asked.kind, Value: v.value.Merge(nil)}
		if u.work != nil {
			result.Object = u.work.Object()
		}
		results, caught = append(results, result), caught && (u.catch || result.OK())
	}
	failed := len(results.Failures()) > 0
	onTargets := len(units) == 0 || units[0].target != nil
	switch {
	case ended.err != nil:
	case failed && !caught && onTargets:
		ended.err = runFailure(in.label, results)
	case failed && !caught:
		ended.err = results[0].Err()
	case !foreseen:
		ended.value = value.Unknown{Source: "'" + in.label + "'"}
	case onTargets:
		ended.value = results
	case failed:
		ended.value = results[0].Err()
	default:
		ended.value = results[0].Value
	}
	return ended
}
