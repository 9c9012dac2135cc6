package runner

import (
	"context"
	"sync"
)

// agenda runs the steps of a frame, each once those that it needs have ended. A step that
// is still waiting costs no goroutine, and steps that follow each other share their caller's.
type agenda struct {
	frame   *frame
	helpers sync.WaitGroup

	mu sync.Mutex
	// unmet counts, for each step, the needs that have not ended. Ready lists the steps that have none, and have not started.
	unmet []int32
	ready []int
}

func newAgenda(f *frame) *agenda {
	a := &agenda{frame: f, unmet: make([]int32, len(f.plan.Steps))}
	for i, step := range f.plan.Steps {
		a.unmet[i] = int32(len(step.Needs))
		if len(step.Needs) == 0 {
			a.ready = append(a.ready, i)
		}
	}
	return a
}

// finish returns once every step has ended or, if the run has passed a limit, every one that has started.
func (a *agenda) finish(ctx context.Context) {
	a.work(ctx)
	a.helpers.Wait()
}

// work runs steps until none is ready.
func (a *agenda) work(ctx context.Context) {
	for {
		i, found := a.take(ctx)
		if !found {
			return
		}
		a.run(ctx, i)
	}
}

// take returns a step that is ready, and starts the others beside it. Any for which
// the run has no room stay ready, for whichever of the frame's steps ends first.
func (a *agenda) take(ctx context.Context) (step int, found bool) {
	nesting := a.frame.run.nesting
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.ready) == 0 || nesting.passed() != nil {
		return 0, false
	}
	step, a.ready = a.ready[0], a.ready[1:]
	for len(a.ready) > 0 && nesting.hire() {
		other := a.ready[0]
		a.ready = a.ready[1:]
		a.helpers.Go(func() {
			defer nesting.dismiss()
			a.run(ctx, other)
			a.work(ctx)
		})
	}
	return step, true
}

func (a *agenda) run(ctx context.Context, i int) {
	f := a.frame
	ended := f.schedule(ctx, i)
	if halts(ended.err) {
		f.run.halt()
	}
	f.endings[i].Store(&ended)

	a.mu.Lock()
	defer a.mu.Unlock()
	for _, follower := range f.outlined.followers[i] {
		a.unmet[follower]--
		if a.unmet[follower] == 0 {
			a.ready = append(a.ready, follower)
		}
	}
}
