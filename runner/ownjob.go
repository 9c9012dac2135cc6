package runner

import (
	"context"

	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// ownJobPrefix starts the root of a call that has the key 'job'. No plan's name or file has it.
const ownJobPrefix = "job:"

// callAsJob calls a plan as a job of its own. What that has done does not
// lapse with the caller's job, and counts for every plan that calls it by that name.
func (r *run) callAsJob(ctx context.Context, name string, p *plan.Plan, arguments *value.Hash, in scope) ending {
	// A rehearsal is about the caller's steps alone.
	if r.rehearsal != nil {
		return ending{value: value.Unknown{Source: "'" + in.label + "'"}}
	}
	job := r.options
	job.Plan, job.Root, job.Arguments = p, ownJobPrefix+name, arguments
	own := newRun(r.env, job, r.session)
	own.ledger, own.receipts, own.reporter = r.ledger, r.receipts, r.reporter
	own.slots, own.nesting, own.halted, own.halt = r.slots, r.nesting, r.halted, r.halt
	err := own.beginJob(ctx, arguments)
	if err != nil {
		return ending{err: err}
	}
	in.batches, in.loop, in.trail = nil, "", trail{}
	ended := own.callRoot(ctx, arguments, in)
	if !ended.failed() {
		ended.err = own.finishJob()
	}
	return ended
}
