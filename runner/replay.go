package runner

import (
	"context"
	"fmt"
	"path"
	"sync"
	"sync/atomic"

	"pecdm/runner/expr"
	"pecdm/runner/internal/ledger"
	"pecdm/runner/value"
)

// maxCalls bounds the calls of the engine's functions in one run, so that code which goes on for ever does not.
const maxCalls = 1_000_000

// replay is what all the code of one run shares.
type replay struct {
	functions map[string]function
	// catchableFunctions are the environment's, as plans in the Puppet language get them.
	catchableFunctions func() expr.Functions
	calls              atomic.Int64
	// futures are all the blocks that were started on the side.
	futures futures
	warned  sync.Map
	// wouldWriteHere is set once a dry run has passed over a call that may write files on this machine.
	wouldWriteHere atomic.Bool
	// lookedEarly is set once a dry run has given code a result that work not yet done may change.
	lookedEarly atomic.Bool

	mu          sync.Mutex
	occurrences map[ledger.Site]int
	// presumed holds, for each target that did not answer, the machine whose saved results were replayed for it.
	presumed map[string]string
}

func newReplay(env Environment) *replay {
	return &replay{functions: providedFunctions(), occurrences: map[ledger.Site]int{}, presumed: map[string]string{},
		catchableFunctions: sync.OnceValue(func() expr.Functions { return withBoltsErrors(env.Functions) })}
}

func (p *replay) countCall() error {
	if p.calls.Add(1) <= maxCalls {
		return nil
	}
	return ledger.Fatal{Err: fmt.Errorf("the plan makes more calls than the limit of %d; look for a loop that does not end", maxCalls)}
}

// count returns how often the site has been come to, this time included.
func (p *replay) count(site ledger.Site) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.occurrences[site]++
	return p.occurrences[site]
}

func (p *replay) presumedFor(name string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.presumed[name]
}

func (p *replay) presume(name, machineID string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.presumed[name] = machineID
}

// confirmMachine ends the run if a target answers at last, and is not the machine that it was taken for.
func (p *replay) confirmMachine(target *value.Target, id string) error {
	if target == nil {
		return nil
	}
	presumed := p.presumedFor(target.String())
	if presumed == "" || presumed == id {
		return nil
	}
	return ledger.Fatal{Err: fmt.Errorf("%s has become another machine, so the calls that were skipped while it did not answer "+
		"are not done there; run the same command again", target)}
}

// notePending notes what a dry run's verdict means for the code that goes on from it.
func (u *unit) notePending() {
	r, v, in := u.run, u.verdict, u.request.scope
	if v.outcome.Pending() && u.writesHere() {
		r.replay.wouldWriteHere.Store(true)
	}
	looked := v.outcome == Verified && in.after != ""
	if v.value != nil && (looked || v.outcome.Pending()) {
		r.replay.lookedEarly.Store(true)
	}
	if looked && u.request.byCode && u.readOnly() && u.request.kind != kindWait {
		r.warnOnce(fmt.Sprintf("'%s' has looked before '%s' has run. If that changes what it sees, the real run may make other calls",
			in.label, in.after))
	}
}

func (r *run) warnOnce(text string) {
	_, said := r.replay.warned.LoadOrStore(text, true)
	if !said && r.env.Warn != nil && r.rehearsal == nil {
		r.env.Warn(text)
	}
}

// settleOrReplay is settle, with what it takes for code to be told the same as last time. The decision table
// replays a call that has a checkpoint, once its machine has been identified. That leaves, in this order:
//   - an outcome without a checkpoint, which was saved as a reading (replayReading);
//   - a checkpoint whose machine does not answer, or whose file is gone (replayFinished);
//   - a checkpoint that the table would act on again (asReplayed, which change.resolve asks first).
func (u *unit) settleOrReplay(ctx context.Context) verdict {
	if !u.request.byCode {
		return u.settle(ctx)
	}
	if v := u.replayReading(ctx); v.reached() {
		return v
	}
	// To wait for a machine anew at each of its finished calls would take long.
	if presumed := u.run.replay.presumedFor(u.name()); presumed != "" {
		if v := u.replayFinished(ctx, presumed); v.reached() {
			return v
		}
	}
	v := u.settle(ctx)
	// The plan may itself have restarted the machine, or destroyed it, since the call finished.
	if v.outcome == Failed && !u.recorded && unanswered(v.value) {
		if replayed := u.replayFinished(ctx, ""); replayed.reached() {
			return replayed
		}
	}
	return u.remembered(ctx, v)
}

const (
	replayedReason = "done earlier; unverified, as it has no check"
	caughtReason   = "failed earlier, and was caught"
)

// replayReading gives an outcome that has no checkpoint, but that later work has relied on.
func (u *unit) replayReading(ctx context.Context) verdict {
	saved, at, err := u.run.readings.Get(u.site())
	in := u.request.scope
	switch {
	case err != nil:
		return u.halted(ctx, err)
	case saved == nil || at < in.since || selects(u.run.options.Redo, u) || selects(u.run.options.AssumeDone, u):
		return verdict{}
	case u.request.kind == kindWait && in.trail.hasRunSince(at):
		return verdict{}
	case !saved.Has("_error"):
		return verdict{outcome: Skipped, reason: "done earlier, and later calls have followed", value: saved, replayed: true}
	case !u.catch && in.future == nil:
		return verdict{}
	}
	reason := "failed earlier, and was caught: " + firstLine(saved.Hash("_error").Text("msg"))
	return verdict{outcome: Skipped, reason: reason, value: saved, replayed: true}
}

// remembered saves such an outcome: a failure that is caught, or what was seen by work that
// only looks, such as a wait or a noop. Only '_readonly' asks to look again in every run.
func (u *unit) remembered(ctx context.Context, v verdict) verdict {
	in := u.request.scope
	failed := v.outcome == Failed && !u.recorded
	var err error
	switch {
	case u.run.rehearsal != nil || in.controls.ReadOnly:
	case failed && u.catch, v.outcome == Verified && u.readOnly():
		err = u.run.job.Remember(u.site(), v.value)
	case failed:
		in.future.noteFailure(u.site(), v.value)
	}
	if err != nil {
		return u.halted(ctx, err)
	}
	return v
}

// replayFinished gives the saved result of a call that is done, without looking at its machine. That is
// the one of the id given or, with none, whichever the call was done on, which is then presumed.
func (u *unit) replayFinished(ctx context.Context, machineID string) verdict {
	if u.check != nil || selects(u.run.options.Redo, u) {
		return verdict{}
	}
	finished, err := u.run.job.Finished(u.site())
	switch {
	case err != nil:
		return u.halted(ctx, err)
	case finished == nil || finished.Done.At < u.request.scope.since || finished.Result.Caught && !u.catch:
		return verdict{}
	case machineID != "" && machineID != finished.MachineID:
		return verdict{}
	}
	saved, err := u.run.ledger.Result(finished.Result)
	if err != nil {
		return u.halted(ctx, err)
	}
	if machineID == "" {
		u.run.replay.presume(u.name(), finished.MachineID)
	}
	if saved.Has("_error") {
		return verdict{outcome: Skipped, reason: caughtReason, value: saved, replayed: true}
	}
	return verdict{outcome: Skipped, reason: replayedReason, value: saved, replayed: true}
}

// replayWithoutFiles is for a call whose file is gone, as a plan's temporary one is once it has been sent.
func (u *unit) replayWithoutFiles(ctx context.Context) verdict {
	if !u.request.byCode {
		return verdict{}
	}
	if h := u.run.rehearsal; h != nil {
		return h.standInWithoutFiles(ctx, u)
	}
	// If it does not answer there is no id, and the machine is presumed.
	id, err := u.run.machineID(ctx, u.target)
	if halts(err) {
		return u.halted(ctx, err)
	}
	return u.replayFinished(ctx, id)
}

// asReplayed skips two kinds of finished call that the decision table would have run again.
// One checks itself, and may have been undone on purpose by a later call, as a service is
// stopped and then started. The other has sent a file that the plan may since have rewritten.
func (c *change) asReplayed(ctx context.Context) verdict {
	u, record := c.unit, c.record
	finished := record.Attempt == nil && !record.Failed && record.Done.At != 0 && !record.Replaced && (u.catch || !record.Result.Caught)
	if !u.request.byCode || !finished || u.check != nil || c.lapse(record.Done.At) != "" || selects(u.run.options.Redo, u) {
		return verdict{}
	}
	reason := "done earlier in this job, and not checked again"
	if record.Done.Fingerprint != c.work.Fingerprint {
		rewritten, err := u.mayHaveRewritten(record.Done.At)
		if err != nil || !rewritten {
			return c.unlessFailing(ctx, err)
		}
		reason = "done earlier, with what its file held then"
		u.say("warning: its file has changed since it was sent, perhaps by this plan. If not, --redo " + selectorOf(u) + " sends it again")
	} else if u.checker.own == nil || record.JobHasFinishedSince() && subjectOf(u.work) == "" {
		// Once the job has got through, an apply block corrects drift as a resources step does.
		return verdict{}
	}
	saved, err := record.LoadResult()
	if err == nil {
		err = record.Describe()
	}
	if err != nil {
		return u.halted(ctx, err)
	}
	return verdict{outcome: Skipped, reason: reason, value: saved, replayed: true,
		ranSince: u.request.scope.trail.since(record.Done.At, u.site())}
}

// mayHaveRewritten reports whether the plan may have changed, since the tick, the file
// that the unit sends. One in a module is taken to change only when someone edits it.
func (u *unit) mayHaveRewritten(tick int64) (bool, error) {
	sends := u.request.kind == kindUpload || u.request.kind == kindScript
	if !sends || !path.IsAbs(u.inputs.Text(u.request.kind)) {
		return false, nil
	}
	return u.run.job.WroteHereSince(tick)
}

// writesHere reports whether the unit may write files on the machine that runs pecdm.
func (u *unit) writesHere() bool {
	action := u.run.env.Actions[u.request.kind]
	return u.target == nil || u.target.Transport == "local" || action != nil && action.Syntax().WritesHere
}
