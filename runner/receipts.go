package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"pecdm/runner/internal/ledger"
	"pecdm/runner/value"
)

// tidyLimit is how long a machine has to remove its spent receipts. Any that stay are the next run's.
const tidyLimit = 10 * time.Second

// receipts looks after the attempts that no unit is working on: those that were
// left running, by an earlier run or a lost connection, and those that are spent.
type receipts struct {
	mu sync.Mutex
	// tended holds the ids of the open attempts that their own steps are dealing with, or have.
	tended map[string]bool
	// settled holds, for each leftover that is known not to be running, a unit that can reach its receipt.
	settled map[string]*unit
	// turns has, for each leftover, a place for the one unit that is asking about it.
	turns map[string]chan struct{}
	// released lists the spent attempts by their target's name.
	released map[string]*released
}

type released struct {
	target *value.Target
	ids    []string
}

func newReceipts() *receipts {
	return &receipts{tended: map[string]bool{}, settled: map[string]*unit{}, turns: map[string]chan struct{}{},
		released: map[string]*released{}}
}

// anyWork is work that can reach the receipts on a unit's machine.
func anyWork(u *unit) Work {
	if u.work != nil {
		return u.work
	}
	return u.check.work
}

// serve has a record's spent receipts released, with those that earlier runs left on its machine.
func (r *receipts) serve(u *unit, record *ledger.Record) {
	record.Release = func(attempt ledger.Attempt, repair bool) {
		if repair && u.repair != nil {
			r.release(u, u.repair.work, attempt)
		} else {
			r.release(u, anyWork(u), attempt)
		}
	}
	for _, attempt := range record.TakeSpent(home(u)) {
		r.release(u, anyWork(u), attempt)
	}
}

func (r *receipts) release(u *unit, work Work, attempt ledger.Attempt) {
	if u.run.options.DryRun {
		return
	}
	work.Release(Attempt(attempt))
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.released[u.name()] == nil {
		r.released[u.name()] = &released{}
	}
	on := r.released[u.name()]
	on.ids = append(on.ids, attempt.ID)
	if u.target != nil {
		on.target = u.target
	}
}

// tend notes that a step is dealing with its own open attempts. The plan lets
// other steps run beside it, so they need not wait, unless it gives up on them.
func (r *receipts) tend(record *ledger.Record) (done func()) {
	mark := func(tended bool) {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, open := range []*ledger.Attempt{record.Attempt, record.Repair} {
			if open != nil {
				r.tended[open.ID] = tended
			}
		}
	}
	mark(true)
	return func() {
		record.Leave()
		mark(false)
	}
}

func (r *receipts) isSettled(attempt ledger.Attempt) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.settled[attempt.ID] != nil
}

func (r *receipts) needsWatching(attempt ledger.Attempt) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.tended[attempt.ID] && r.settled[attempt.ID] == nil
}

// unsettled lists what may have been left running on the unit's machine, as far as it can reach.
func (r *receipts) unsettled(u *unit, record *ledger.Record) ([]ledger.Leftover, error) {
	leftovers, err := record.Leftovers()
	return slices.DeleteFunc(leftovers, func(l ledger.Leftover) bool {
		return l.Untargeted != u.untargeted() || l.Attempt.From != home(u) || !r.needsWatching(l.Attempt)
	}), err
}

// await waits until none of them is running. Their outcomes stay on the machine for their own steps.
func (r *receipts) await(ctx context.Context, u *unit, leftovers []ledger.Leftover) verdict {
	for _, leftover := range leftovers {
		running, err := within(ctx, u.request.scope.controls.Timeout, func(ctx context.Context) (bool, error) {
			return r.awaitOne(ctx, u, leftover)
		})
		switch {
		case err != nil:
			return u.halted(ctx, explainWait(leftover, err))
		case running && u.run.options.DryRun:
			return verdict{outcome: Unknown, reason: "would first wait for " + describe(leftover)}
		}
	}
	return verdict{}
}

func describe(l ledger.Leftover) string {
	return "step '" + l.Label + "', which was started earlier"
}

func explainWait(l ledger.Leftover, err error) error {
	if halts(err) {
		return err
	}
	described := value.AsError(err, kindStepError)
	described.Msg = "it was not started, since " + describe(l) + ", may still be running: " + described.Msg
	return described
}

// awaitOne reports whether the leftover was running. A dry run only looks.
func (r *receipts) awaitOne(ctx context.Context, u *unit, leftover ledger.Leftover) (running bool, _ error) {
	dry, delay := u.run.options.DryRun, 100*time.Millisecond
	for {
		stillRunning, err := r.isRunning(ctx, u, leftover.Attempt)
		if err != nil || !stillRunning {
			return running, err
		}
		if dry {
			return true, nil
		}
		if !running {
			u.say("waiting for " + describe(leftover))
		}
		running, delay = true, min(delay*3/2, 2*time.Second)
		if err := Pause(ctx, u.run.session.Draining, delay); err != nil {
			return running, err
		}
	}
}

// isRunning asks the machine, unless another unit has found the attempt over. They take turns,
// since the hundreds of branches of a resumed plan would otherwise each ask about all the others.
func (r *receipts) isRunning(ctx context.Context, u *unit, attempt ledger.Attempt) (bool, error) {
	turn := r.turnAt(attempt)
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if !r.needsWatching(attempt) {
		return false, nil
	}
	receipt, err := anyWork(u).Inspect(ctx, Attempt(attempt), !u.run.options.DryRun)
	if err != nil {
		return false, err
	}
	if receipt != Running {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.settled[attempt.ID] = u
	}
	return receipt == Running, nil
}

func (r *receipts) turnAt(attempt ledger.Attempt) chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.turns[attempt.ID] == nil {
		r.turns[attempt.ID] = make(chan struct{}, 1)
	}
	return r.turns[attempt.ID]
}

// abandon releases the receipts of settled leftovers whose steps have left the plan.
func (r *receipts) abandon(attempts []ledger.Attempt) {
	for _, attempt := range attempts {
		u := r.settled[attempt.ID]
		r.release(u, anyWork(u), attempt)
	}
}

// tidy ends a run by removing the receipts and the results that nothing needs.
// What it cannot remove stays on record for the next run, so it has no error to report.
func (r *run) tidy(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	var tidying sync.WaitGroup
	var mu sync.Mutex
	var removed []string
	for _, on := range r.receipts.released {
		// Tidy holds a connection itself, and only if it needs one.
		r.inTurn(ctx, &tidying, nil, func() {
			limited, cancel := context.WithTimeout(ctx, tidyLimit)
			defer cancel()
			if on.target != nil && r.env.Tidy != nil && r.env.Tidy(limited, on.target) != nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			removed = append(removed, on.ids...)
		})
	}
	tidying.Wait()
	clear(r.receipts.released)
	if r.ledger.Removed(removed) == nil {
		_ = r.ledger.CollectResults()
	}
}
