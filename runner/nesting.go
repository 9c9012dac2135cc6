package runner

import (
	"fmt"
	"sync/atomic"

	"pecdm/runner/internal/ledger"
	"pecdm/runner/plan"
)

// Depth alone does not bound a plan that calls itself twice, since its calls double with each level.
const (
	// maxDepth bounds how deeply plans may call plans. A plan may catch that failure, but only maxTooDeep times in a run.
	maxDepth, maxTooDeep = 64, 100
	// maxOpenCalls bounds the calls of plans that are under way at once, and maxOpenSteps the steps that they have in all.
	maxOpenCalls, maxOpenSteps = 10_000, 1_000_000
	// maxSelfCalls bounds the calls that plans make of themselves in a run, and maxOpenSelfCalls those under way at once.
	maxSelfCalls, maxOpenSelfCalls = 50_000, 5000
	// maxBranches bounds the blocks that run side by side.
	maxBranches = 20_000
	// maxHelpers bounds the goroutines for steps that run side by side. Further steps wait their turn.
	maxHelpers = 1000
)

// caller is a plan that is under way, with those that have led to it.
type caller struct {
	plan  *plan.Plan
	outer *caller
}

func (c *caller) includes(p *plan.Plan) bool {
	return c != nil && (c.plan == p || c.outer.includes(p))
}

func (c *caller) depth() int {
	if c == nil {
		return 0
	}
	return 1 + c.outer.depth()
}

// selfCaller is a plan that has called itself on the way here, or nil.
func (c *caller) selfCaller() *plan.Plan {
	for ; c != nil; c = c.outer {
		if c.outer.includes(c.plan) {
			return c.plan
		}
	}
	return nil
}

// nesting keeps a run's calls of plans, and what runs side by side, within their limits.
type nesting struct {
	openCalls, openSteps     atomic.Int64
	selfCalls, openSelfCalls atomic.Int64
	branches, helpers        atomic.Int64
	tooDeep                  atomic.Int64
	// first is the error for the first limit that was passed.
	first atomic.Pointer[error]
}

// passed is nil until a limit has ended the run.
func (n *nesting) passed() error {
	if first := n.first.Load(); first != nil {
		return *first
	}
	return nil
}

// pass ends the run. The remedy is for a limit that is not passed by a plan that calls itself.
func (n *nesting) pass(at *caller, what string, limit int, remedy string) error {
	cause := fmt.Errorf("%s than the limit of %d; %s", what, limit, remedy)
	if p := at.selfCaller(); p != nil {
		cause = fmt.Errorf("plan %s keeps calling itself, and %s than the limit of %d; give the call a condition that ends it sooner",
			p.Name, what, limit)
	}
	var err error = ledger.Fatal{Err: cause}
	n.first.CompareAndSwap(nil, &err)
	return n.passed()
}

// mayDescend is asked before a plan calls another.
func (n *nesting) mayDescend(at *caller) error {
	if at.depth() <= maxDepth {
		return nil
	}
	if n.tooDeep.Add(1) > maxTooDeep {
		return n.pass(at, fmt.Sprintf("plans go more than %d deep more often", maxDepth), maxTooDeep, "nest them less deeply")
	}
	return fmt.Errorf("plans call each other more than %d deep; a plan that calls itself needs a condition that ends it", maxDepth)
}

// enter counts a call of a plan, until leave is called.
func (n *nesting) enter(p *plan.Plan, from *caller) (leave func(), err error) {
	const fewer = "call fewer plans side by side"
	var self int64
	if from.includes(p) {
		self = 1
	}
	at, steps := &caller{plan: p, outer: from}, int64(len(p.Steps))
	switch {
	case n.selfCalls.Add(self) > maxSelfCalls:
		return nil, n.pass(at, "there are more such calls", maxSelfCalls, fewer)
	case n.openSelfCalls.Add(self) > maxOpenSelfCalls:
		return nil, n.pass(at, "more such calls are under way", maxOpenSelfCalls, fewer)
	case n.openCalls.Add(1) > maxOpenCalls:
		return nil, n.pass(at, "more calls of plans are under way", maxOpenCalls, fewer)
	case n.openSteps.Add(steps) > maxOpenSteps:
		return nil, n.pass(at, "the plans that are under way have more steps", maxOpenSteps, fewer)
	}
	return func() {
		n.openSelfCalls.Add(-self)
		n.openCalls.Add(-1)
		n.openSteps.Add(-steps)
	}, nil
}

// fork counts a block that runs on the side, until leave is called.
func (n *nesting) fork(at *caller) (leave func(), err error) {
	if n.branches.Add(1) > maxBranches {
		return nil, n.pass(at, "more blocks run side by side", maxBranches, "slice the list")
	}
	return func() { n.branches.Add(-1) }, nil
}

// hire reports whether there is room for one more goroutine for steps. If so, dismiss must follow.
func (n *nesting) hire() bool {
	if n.helpers.Add(1) > maxHelpers {
		n.dismiss()
		return false
	}
	return true
}

func (n *nesting) dismiss() { n.helpers.Add(-1) }
