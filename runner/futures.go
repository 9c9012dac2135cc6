package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"pecdm/runner/expr"
	"pecdm/runner/internal/ledger"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// future is a block that runs on the side.
type future struct {
	label string
	// site is where it is saved that the block was given up on.
	site  ledger.Site
	outer *future
	// ended may be read once done is closed.
	ended  ending
	done   chan struct{}
	cancel context.CancelFunc
	// timedOut is set once a wait has given up on it, and awaited once one has had its outcome.
	timedOut atomic.Pointer[value.Error]
	awaited  atomic.Bool

	mu sync.Mutex
	// failures are those of its calls that nothing is known to catch yet.
	failures map[ledger.Site]*value.Hash
}

func (*future) TypeName() string { return "Future" }
func (f *future) String() string { return "Future '" + f.label + "'" }

// isAbandoned reports whether the block, or one around it, is to start no more calls.
func (f *future) isAbandoned() bool {
	return f != nil && (f.timedOut.Load() != nil || f.outer.isAbandoned())
}

func (f *future) noteFailure(site ledger.Site, result *value.Hash) {
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failures[site] = result
	// The failure may yet become that of the block around it.
	f.outer.noteFailure(site, result)
}

// futures is a list of them, for several goroutines.
type futures struct {
	mu  sync.Mutex
	all []*future
}

func (l *futures) add(f *future) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, f)
}

// settled returns the list once all in it have ended or been given up on, with those that they have added.
func (l *futures) settled(await func([]*future) error) ([]*future, error) {
	for seen := 0; ; {
		l.mu.Lock()
		all := slices.Clone(l.all)
		l.mu.Unlock()
		if len(all) == seen {
			return all, nil
		}
		if err := await(all[seen:]); err != nil {
			return nil, err
		}
		seen = len(all)
	}
}

func newFuture(in scope) *future {
	return &future{label: in.label, site: ledger.SiteOf(in.path, "", in.batches), outer: in.future, done: make(chan struct{}),
		failures: map[ledger.Site]*value.Hash{}}
}

// start runs a call's lambda as f.
func (b *branch) start(ctx context.Context, f *future, call *expr.Call, in scope, args ...value.Value) {
	r := b.run
	side := b.inner(call, in)
	leave, err := r.nesting.fork(in.callers)
	if err != nil {
		r.halt()
		f.ended = ending{err: err}
		close(f.done)
		return
	}
	run := call.Fork(ctx, side)
	end := r.reporter.open(f.label, "")
	go func() {
		defer close(f.done)
		defer end()
		defer leave()
		result, err := run(args...)
		f.ended = side.conclude(side.ending(ctx, result, err))
		// Bolt's error for the whole says only how many blocks have failed.
		if failure := catchable(f.ended.err); failure != nil && !isCallsFailure(failure) {
			r.reporter.add(Entry{Step: f.label, Kind: call.Name, Outcome: Failed, Reason: firstLine(failure.Msg), order: side.nextOrder()}, nil)
		}
		if halts(f.ended.err) && !f.isAbandoned() {
			r.halt()
		}
	}()
}

func (b *branch) parallelize(ctx context.Context, call *expr.Call) (value.Value, error) {
	if err := call.Expect("Array"); err != nil {
		return nil, err
	}
	items, isKnown := call.Args[0].(value.Array)
	if !isKnown {
		return nil, call.Args[0].(value.Unknown)
	}
	whole := b.labelled(b.at(call), call.Name, "")
	caught := whole.willCatch(kindParallelFailure)
	whole.catches = func(string) bool { return caught }
	var sides []*future
	seen := map[string]int{}
	for i, item := range items {
		// A branch goes by its item, so that it keeps its calls when others join or leave the list.
		in, digest := whole, b.digest(item)
		if names := targetsIn(value.Array{item}); names != nil {
			in.batches = append(slices.Clip(in.batches), names)
		}
		seen[digest]++
		in.path = in.path.Child(callMark + "branch-" + digest + "-" + strconv.Itoa(seen[digest]))
		in.label, in.order = joinPath(whole.label, b.branchWord(item, i, seen[digest])), append(slices.Clip(whole.order), i)
		f := newFuture(in)
		b.start(ctx, f, call, in, item)
		sides = append(sides, f)
		if b.run.nesting.passed() != nil {
			break
		}
	}
	for _, f := range sides {
		<-f.done
	}
	if err := b.run.nesting.passed(); err != nil {
		return nil, err
	}
	return b.outcomes(sides, false)
}

// branchWord labels the branch for an item by that item, if it is a target or a word, and else by its position.
func (b *branch) branchWord(item value.Value, position, occurrence int) string {
	number := strconv.Itoa(position + 1)
	if kind := value.TypeName(item); occurrence > 1 || kind != "Target" && kind != "String" {
		return number
	}
	return b.fitWord(value.Text(item), number)
}

func (b *branch) background(ctx context.Context, call *expr.Call) (value.Value, error) {
	if err := call.Expect("Optional[String[1]]"); err != nil {
		return nil, err
	}
	in := b.labelled(b.at(call), value.Text(call.Arg(0)), call.Name)
	in.path, in.catches = b.enclose(in, call.Name, call.Arg(0)), nil
	f := newFuture(in)
	in.future = f
	timedOut, _, err := reading{branch: b, in: in, site: f.site}.saved()
	if err != nil {
		return nil, err
	}
	b.started.add(f)
	// How far it had got was a matter of time, and the plan has gone on without it.
	if failure, ok := timedOut.(*value.Error); ok {
		f.timedOut.Store(failure)
		close(f.done)
	} else {
		ctx, f.cancel = context.WithCancel(ctx)
		b.start(ctx, f, call, in)
		b.run.replay.futures.add(f)
	}
	return f, nil
}

// wait is "wait([futures], [timeout], [options])". Without futures it waits for all those of this call of the plan.
func (b *branch) wait(ctx context.Context, call *expr.Call) (value.Value, error) {
	if unknown, ok := value.Find[value.Unknown](call.Args); ok {
		return nil, unknown
	}
	var types []string
	next := func() string { return value.TypeName(call.Arg(len(types))) }
	named := next() == "Future" || next() == "Array"
	if named {
		types = append(types, "Variant[Future, Array[Future]]")
	}
	var timeout value.Value
	if next() == "Integer" || next() == "Float" {
		timeout, types = call.Arg(len(types)), append(types, "Numeric")
	}
	if err := call.Expect(append(types, optionsType)...); err != nil {
		return nil, err
	}
	given, _ := call.Arg(len(types)).(*value.Hash)
	b.ignore(call, given.Without("_catch_errors"))
	catch := value.Truthy(given.Get("_catch_errors"))

	await := func(wanted []*future) error {
		if slices.Contains(wanted, b.scope.future) {
			return &value.Error{Kind: "bolt/infinite-wait", Msg: "inside a background block, wait() must name its futures"}
		}
		return b.await(ctx, wanted, timeout)
	}
	from := b.started
	if named {
		from = &futures{}
		value.Walk(call.Args[0], func(part value.Value) {
			if f, ok := part.(*future); ok {
				from.add(f)
			}
		})
	}
	wanted, err := from.settled(await)
	if err == nil && (catch || b.scope.willCatch(kindParallelFailure)) {
		err = b.rememberFailures(wanted)
	}
	if err != nil {
		return nil, err
	}
	return b.outcomes(wanted, catch)
}

// await waits for futures to end, and gives up on those that have not within so many seconds, if that is not undef.
func (b *branch) await(ctx context.Context, wanted []*future, seconds value.Value) error {
	limit, err := plan.Duration("timeout", seconds)
	if err != nil {
		return err
	}
	// A dry run takes no time that the real one would.
	if seconds != nil && !b.run.options.DryRun {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, time.Now().Add(limit))
		defer cancel()
	}
	for _, f := range wanted {
		if f.timedOut.Load() != nil || f.endsBefore(ctx) {
			continue
		}
		if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return ErrInterrupted
		}
		f.timedOut.Store(&value.Error{Kind: "bolt/future-timeout-error", Details: value.NewHash().Set("future", value.String(f.label)),
			Msg: fmt.Sprintf("%s timed out after %s seconds.", f, value.Text(seconds))})
	}
	return nil
}

func (f *future) endsBefore(ctx context.Context) bool {
	select {
	case <-f.done:
	case <-ctx.Done():
	}
	return f.hasEnded()
}

func (f *future) hasEnded() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// rememberFailures is for code that goes on from them. When they happened, it was not known that it would.
func (b *branch) rememberFailures(ended []*future) error {
	if b.run.rehearsal != nil {
		return nil
	}
	var err error
	for _, f := range ended {
		if failure := f.timedOut.Load(); failure != nil {
			err = cmp.Or(err, reading{branch: b, site: f.site}.save(failure))
			continue
		}
		f.mu.Lock()
		for site, result := range f.failures {
			err = cmp.Or(err, b.run.job.Remember(site, result))
		}
		f.mu.Unlock()
	}
	return err
}

// outcomes lists what blocks that have ended gave, or is Bolt's error for those that failed.
func (b *branch) outcomes(ended []*future, catch bool) (value.Value, error) {
	var all ending
	results, failed := value.Array{}, value.Array{}
	for i, f := range ended {
		f.awaited.Store(true)
		one := ending{err: f.timedOut.Load()}
		if f.timedOut.Load() == nil {
			one = f.ended
		}
		all.pending, all.trail = cmp.Or(one.pending, all.pending), all.trail.join(one.trail)
		all.unsure, all.cutShort = all.unsure || one.unsure, all.cutShort || one.cutShort
		if failure := catchable(one.err); failure != nil {
			one.value, failed = failure, append(failed, value.Integer(i))
		} else {
			all.err = moreSevere(all.err, one.err)
		}
		results = append(results, one.value)
	}
	all.value = results
	if all.err == nil && len(failed) > 0 && !catch {
		all.err = parallelFailure(results, failed)
	}
	return b.absorb(all)
}

const stateRunning = value.String("running")

func (f *future) state() value.String {
	ended := f.hasEnded()
	switch {
	case f.timedOut.Load() != nil, ended && f.ended.failed():
		return "error"
	case ended:
		return "done"
	}
	return stateRunning
}

// state is a Future's member. It is a matter of time, and so a reading.
func (b *branch) state(_ context.Context, call *expr.Call) (value.Value, error) {
	if err := call.Expect("Future"); err != nil {
		return nil, err
	}
	f, isKnown := call.Args[0].(*future)
	if !isKnown {
		return call.Args[0], nil
	}
	state, err := b.newReading(call, "state", value.String(f.site.Step)).once(func() (value.Value, error) {
		return f.state(), nil
	})
	if err == nil && state != stateRunning && f.timedOut.Load() == nil {
		<-f.done
	}
	return state, err
}

// awaitFutures ends a run's background blocks. As in Bolt they go on even after the plan has
// failed, and a failure of theirs that nothing has waited for does not fail the plan.
func (r *run) awaitFutures(planFailure error) (err error) {
	all, _ := r.replay.futures.settled(func(started []*future) error {
		for _, f := range started {
			if f.isAbandoned() || f.hasEnded() {
				continue
			}
			if planFailure != nil && !halts(planFailure) {
				r.session.Observer.Progress(f.label, "", "warning: waiting for this block, although the plan has failed: "+
					firstLine(planFailure.Error()))
			}
			<-f.done
		}
		return nil
	})
	for _, f := range all {
		// What one that timed out has started goes on running on its machine.
		f.cancel()
		<-f.done
		failure := catchable(f.ended.err)
		switch {
		case f.isAbandoned() || f.awaited.Load():
		case failure == nil:
			err = moreSevere(err, f.ended.err)
		case r.env.Warn != nil && r.rehearsal == nil:
			r.env.Warn("the background block '" + f.label + "' failed, and the plan never waited for it: " + failure.Msg)
		}
	}
	return err
}
