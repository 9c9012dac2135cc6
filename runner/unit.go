package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"pecdm/runner/internal/ledger"
	"pecdm/runner/value"
)

// localhost is the name of the machine that steps without targets work from.
const localhost = "localhost"

// unit is one step on one machine.
type unit struct {
	part
	run      *run
	request  *request
	position int
	watches  watches

	// work is nil for the check of a plan step.
	work    Work
	checker checker

	verdict  verdict
	elapsed  time.Duration
	watching func(Activity)
	// recent is the tick of its last attempt, if that bears on later steps.
	recent int64
	// protected is set once it is known to be protected and done.
	protected bool
	// again is Entry's.
	again bool
	// recorded is set once its checkpoint holds its outcome.
	recorded bool
}

// verdict is how a unit ended. The zero verdict means that it has not, and is to be looked at again.
type verdict struct {
	outcome Outcome
	reason  string
	value   *value.Hash
	// halt is set when the whole run must end.
	halt error
	// replayed and ranSince are Entry's.
	replayed bool
	ranSince string
}

func (v verdict) reached() bool { return v.outcome != "" }

func (u *unit) name() string {
	if u.target == nil {
		return localhost
	}
	return u.target.String()
}

func (u *unit) names() []string {
	if u.target == nil {
		return []string{localhost}
	}
	return u.target.Names()
}

func (u *unit) node() string {
	if u.target != nil && u.target.Label != "" {
		return u.target.Label
	}
	return u.name()
}

func (u *unit) site() ledger.Site {
	return ledger.SiteOf(cmp.Or(u.call.path, u.request.scope.path), u.name(), u.request.scope.batches)
}

func (u *unit) say(text string) {
	u.run.onMachine(u.target).session.Observer.Progress(u.request.scope.label, u.node(), text)
}

func (u *unit) show(activity Activity) {
	if u.watching != nil {
		u.watching(activity)
	}
}

// prepare readies the unit's work, check and repair, or gives its verdict
// where that can be told without them.
func (u *unit) prepare(ctx context.Context) (err error) {
	if u.target != nil && u.target.Presence != value.Running {
		u.verdict = u.unavailable()
		return nil
	}
	if u.run.env.Actions[u.request.kind] != nil {
		u.work, err = u.prepareWork(ctx, u.request.kind, u.inputs)
	}
	err = cmp.Or(err, u.err, u.refuseProbes())
	for _, p := range []*probe{u.check, u.repair} {
		if p != nil && err == nil {
			p.work, err = u.prepareWork(ctx, p.kind, p.inputs)
		}
	}
	u.checker = checker{unit: u, probe: u.check}
	u.checker.own, _ = u.work.(SelfChecking)

	unknown, isUnknown := errors.AsType[value.Unknown](err)
	switch {
	case isUnknown:
		u.verdict = verdict{outcome: Unknown, reason: unknown.Error()}
	case errors.Is(err, fs.ErrNotExist):
		u.verdict = u.replayWithoutFiles(ctx)
		if !u.verdict.reached() && u.request.scope.after != "" {
			u.verdict = u.failed(failureOf(err))
		}
	}
	if u.verdict.reached() {
		return nil
	}
	return err
}

func (u *unit) prepareWork(ctx context.Context, kind string, inputs *value.Hash) (Work, error) {
	if unknown, ok := value.Find[value.Unknown](inputs); ok {
		return nil, unknown
	}
	on := u.run
	if !u.untargeted() {
		on = on.onMachine(u.target)
	}
	return u.run.env.Actions[kind].Prepare(ctx, Call{Inputs: inputs, Target: u.target, Targets: u.request.targets, Dir: u.request.dir,
		DryRun: on.options.DryRun, Draining: u.run.session.Draining, Say: u.say, Show: u.show})
}

// unavailable is the verdict on a machine that is known not to be running.
func (u *unit) unavailable() verdict {
	stopped, pending := u.target.Presence == value.Stopped, u.request.scope.after != ""
	switch {
	case pending && stopped:
		return verdict{outcome: Unknown, reason: "the machine is stopped; it would be checked once it has started"}
	case pending:
		return verdict{outcome: WouldRun, reason: "the machine would be created first"}
	case stopped:
		return u.failed(failure(value.KindConnect, "%s is stopped", u.target))
	}
	return u.failed(failure(value.KindConnect, "%s does not exist", u.target))
}

// stamp identifies the unit's work, and tells the plan steps above that catch errors.
func (u *unit) stamp(ctx context.Context) (stamp ledger.Stamp, err error) {
	if u.work == nil {
		return stamp, nil
	}
	stamp.Fingerprint, err = u.run.ledger.DigestWith(value.Array{value.String(u.request.kind), whatRuns(u.inputs)}, u.work.Fingerprint)
	mannered, hasManner := u.work.(manneredWork)
	if hasManner && err == nil {
		stamp.Manner, err = u.run.ledger.DigestWith(nil, func(w io.Writer) error { return mannered.Manner(ctx, w) })
	}
	u.request.scope.note(ledger.Sighting{Site: u.site(), Digest: stamp.Fingerprint + stamp.Manner, Looks: u.readOnly()})
	return stamp, err
}

// observed gives the unit its verdict, in the sight of whoever is watching.
func (u *unit) observed(ctx context.Context, settle func(*unit, context.Context) verdict) {
	if watcher, ok := u.run.session.Observer.(Watcher); ok {
		var end func()
		u.watching, end = watcher.Began(ctx, u.request.scope.label, u.node())
		defer end()
	}
	began := time.Now()
	if err := u.run.interruption(ctx); err != nil {
		u.verdict = u.halted(ctx, err)
	} else {
		u.verdict = settle(u, ctx)
	}
	u.elapsed = time.Since(began)
}

// finish reports the verdict, and lets go of a result that nothing will read.
func (u *unit) finish() {
	v, in := u.verdict, u.request.scope
	if !v.reached() {
		return
	}
	u.notePending()
	u.run.rehearsal.sight(in.label, u.names())
	if v.outcome == Failed && u.catch {
		v.reason += " (caught)"
	}
	if !u.keepsResult() && v.outcome != Failed && !v.outcome.Pending() {
		u.verdict.value = nil
	}
	entry := Entry{Step: in.label, Kind: u.request.kind, Target: u.name(), Node: u.node(), Outcome: v.outcome, Reason: v.reason,
		Result: v.value, Replayed: v.replayed, Again: u.again, Read: !u.request.unread, RanSince: v.ranSince, Elapsed: u.elapsed,
		Description: in.description, order: append(slices.Clip(in.order), u.position), needless: u.unwanted}
	if u.work != nil {
		entry.Object = u.work.Object()
	}
	u.run.reporter.add(entry, u.verdict.value)
}

func (u *unit) keepsResult() bool {
	return !u.request.unread || u.run.session.Results == nil || u.target == nil
}

func (u *unit) readOnly() bool { return u.request.scope.controls.ReadOnly || u.work.ReadOnly() }

// settle does the unit's work, as often as its retry allows.
func (u *unit) settle(ctx context.Context) verdict {
	if u.checker.own != nil {
		defer u.checker.own.Close()
	}
	controls, change := u.request.scope.controls, &change{unit: u}
	for try := 1; ; try++ {
		last := try >= controls.Attempts
		var v verdict
		switch {
		case u.run.rehearsal != nil:
			v = u.run.rehearsal.standIn(ctx, u)
		case u.readOnly():
			v = u.runReadOnly(ctx)
		default:
			v = change.resolve(ctx, last)
		}
		if v.outcome != Failed || v.halt != nil || last {
			return v
		}
		u.say(fmt.Sprintf("attempt %d of %d failed, trying again in %s: %s", try, controls.Attempts, controls.Delay, v.reason))
		if err := cmp.Or(u.run.interruption(ctx), Pause(ctx, u.run.session.Draining, controls.Delay)); err != nil {
			return u.halted(ctx, err)
		}
	}
}

// runReadOnly runs a step that changes nothing.
func (u *unit) runReadOnly(ctx context.Context) verdict {
	if u.request.scope.traces != nil {
		if _, err := u.stamp(ctx); err != nil {
			return u.halted(ctx, err)
		}
	}
	result, err := u.runTransient(ctx, u.work)
	switch {
	case err != nil:
		return u.halted(ctx, err)
	case result.Has("_error"):
		return u.failed(result)
	}
	if v := u.checker.confirm(ctx); v.reached() {
		return v
	}
	return verdict{outcome: Verified, reason: cmp.Or(result.Text("reason"), "read-only"), value: result}
}

// runTransient runs work that changes nothing, and so needs no receipt.
func (u *unit) runTransient(ctx context.Context, work Work) (*value.Hash, error) {
	run := func(ctx context.Context) (*value.Hash, error) { return work.Run(ctx, Attempt{}) }
	result, err := within(ctx, u.request.scope.controls.Timeout, run)
	u.run.env.Secrets.Learn(result)
	return result, err
}

// failed is the verdict on a failure. In a dry run, what fails before earlier
// work is done says nothing about the real run.
func (u *unit) failed(result *value.Hash) verdict {
	reason, after := firstLine(result.Hash("_error").Text("msg")), u.request.scope.after
	if after != "" {
		return verdict{outcome: Unknown, reason: fmt.Sprintf("depends on '%s', which has not run yet (for now: %s)", after, reason)}
	}
	return verdict{outcome: Failed, reason: reason, value: result}
}

// halted is the verdict on an error that left no outcome.
func (u *unit) halted(ctx context.Context, err error) verdict {
	if errors.Is(ctx.Err(), context.Canceled) {
		err = ErrInterrupted
	}
	if halts(err) {
		return verdict{outcome: Blocked, reason: strings.TrimSuffix(firstLine(err.Error()), ":"), halt: err}
	}
	failure, described := errors.AsType[*value.Error](err)
	if described && failure.Kind == value.KindConnect && u.target != nil && u.target.Advice != "" {
		err = fmt.Errorf("%w\n%s", err, u.target.Advice)
	}
	return u.failed(failureOf(err))
}
