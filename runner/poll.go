package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"pecdm/runner/expr"
	"pecdm/runner/internal/ledger"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

const (
	kindPoll = "poll"
	// maxRounds ends a ctrl::do_until that has no limit of its own.
	maxRounds = 100_000
)

// isPolled reports whether a call was made inside a ctrl::do_until.
func isPolled(step ledger.Path) bool {
	return slices.ContainsFunc(step.Steps(), func(key string) bool { return strings.HasPrefix(key, callMark+kindPoll+"-") })
}

// doUntil is a poll. One that has finished is replayed round by round. One that has not
// asks afresh, since its earlier answers are old news: its calls get keys that no run has had.
func (b *branch) doUntil(ctx context.Context, call *expr.Call) (value.Value, error) {
	if err := call.Expect("Optional[Struct[{Optional[limit] => Optional[Integer], Optional[interval] => Optional[Numeric]}]]"); err != nil {
		return nil, err
	}
	if unknown, ok := value.Find[value.Unknown](call.Args); ok {
		return nil, unknown
	}
	in := b.labelled(b.at(call), "do_until", "")
	in.path = b.enclose(in, kindPoll, nil)
	poll := reading{branch: b, call: call, in: in, site: ledger.SiteOf(in.path, "", in.batches), waits: true}
	series, at, err := poll.saved()
	if err != nil {
		return nil, err
	}
	if at == 0 {
		series = value.Integer(b.run.ledger.Tick())
	}
	in.path = in.path.Child(callMark + value.Text(series))
	// What is tried until it works may be tried again if its outcome is lost.
	in.controls.Idempotent = true
	inner := b.inner(call, in)
	answer, err := inner.rounds(ctx, call, at != 0)
	b.scope.after, b.scope.trail, b.unsure = inner.scope.after, inner.scope.trail, b.unsure || inner.unsure
	_, unknown := answer.(value.Unknown)
	if at != 0 || unknown {
		return answer, err
	}
	return answer, cmp.Or(poll.end(series, err), err)
}

// end saves that a poll has finished, if the code goes on from how it ended.
func (r reading) end(series value.Value, cause error) error {
	failure := catchable(cause)
	switch {
	case r.run.rehearsal != nil:
		return nil
	case cause == nil, expr.IsJump(cause), failure != nil && r.in.willCatch(failure.Kind):
		return cmp.Or(r.save(series), r.run.job.SaveReadings())
	case failure != nil:
		r.in.future.noteFailure(r.site, value.NewHash().Set("value", series))
	}
	return nil
}

// inner is a branch for a block of the same plan.
func (b *branch) inner(call *expr.Call, in scope) *branch {
	return &branch{run: b.run, plan: b.plan, scope: in, inYAML: b.inYAML, started: b.started, outerLoops: len(call.Loops)}
}

func (b *branch) rounds(ctx context.Context, call *expr.Call, replayed bool) (value.Value, error) {
	given, _ := call.Arg(0).(*value.Hash)
	limit, _ := given.Get("limit").(value.Integer)
	for round := value.Integer(1); ; round++ {
		answer, err := call.RunIn(b)
		if err != nil || value.Truthy(answer) || limit != 0 && round >= limit {
			return answer, err
		}
		if b.run.options.DryRun && (b.scope.after != "" || !replayed) {
			return b.wouldPoll(), nil
		}
		if limit == 0 && round >= maxRounds {
			const remedy = "give it a 'limit' of its own"
			return nil, fmt.Errorf("ctrl::do_until has not come true within the limit of %d rounds; %s", maxRounds, remedy)
		}
		if err := b.mayGoOn(ctx); err != nil {
			return nil, err
		}
		if err := b.pause(ctx, call, given.Get("interval")); err != nil {
			return nil, err
		}
	}
}

// wouldPoll ends a dry run's poll after one round that did not come true.
func (b *branch) wouldPoll() value.Unknown {
	b.run.reporter.add(Entry{Step: b.scope.label, Kind: kindPoll, Outcome: Unknown, Reason: "would ask again until it comes true",
		order: b.nextOrder()}, nil)
	b.scope.after, b.unsure = b.scope.label, true
	return value.Unknown{Source: "'" + b.scope.label + "'"}
}

func (b *branch) sleep(ctx context.Context, call *expr.Call) (value.Value, error) {
	if err := call.Expect("Numeric"); err != nil {
		return nil, err
	}
	return nil, b.pause(ctx, call, call.Args[0])
}

// pause waits for so many seconds, unless an earlier run has, and has then gone on.
func (b *branch) pause(ctx context.Context, call *expr.Call, seconds value.Value) error {
	if seconds == nil || b.run.options.DryRun {
		return nil
	}
	duration, err := plan.Duration(call.Name, seconds)
	if err != nil {
		return err
	}
	pause := b.newReading(call, "pause", nil)
	pause.waits = true
	_, err = pause.once(func() (value.Value, error) {
		if duration >= 10*time.Second {
			b.run.session.Observer.Progress(joinPath(b.scope.label, "sleep"), "", "for "+strconv.Itoa(int(duration.Seconds()))+"s")
		}
		return nil, Pause(ctx, b.run.session.Draining, duration)
	})
	return err
}
