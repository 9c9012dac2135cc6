package runner

import (
	"context"
	"slices"

	"pecdm/runner/internal/ledger"
	"pecdm/runner/value"
)

// subjectOf is what the work converges, or is empty for other work.
func subjectOf(work Work) string {
	converging, ok := work.(convergingWork)
	if !ok {
		return ""
	}
	return converging.Subject()
}

// asHistory skips converging work that a later step has since changed or undone. Its own check would have it done over.
func (c *change) asHistory(ctx context.Context) verdict {
	u, record := c.unit, c.record
	subject := subjectOf(u.work)
	settled := record.Attempt == nil && !record.Failed && record.Done.Fingerprint == c.work.Fingerprint
	if subject == "" || u.request.byCode || !settled || !u.request.unread && !record.Result.Exists() {
		return verdict{}
	}
	later, err := record.Later()
	if err != nil {
		return u.halted(ctx, err)
	}
	outline := u.run.outline
	at := slices.IndexFunc(later, func(other ledger.Checkpoint) bool {
		// One that has left the plan may have been renamed.
		stands := outline.Has(other.Step) || outline.mayFollow(u.request.scope.path, u.request.kind)
		return stands && pastSubject(ctx, u, other) == subject
	})
	if at < 0 || c.staleness() != "" || record.Done.At < u.request.scope.since {
		return verdict{}
	}
	saved, err := c.savedResult()
	if err != nil {
		return u.halted(ctx, err)
	}
	reason := "done earlier, and '" + later[at].Label + "' has worked on the same since"
	return verdict{outcome: Skipped, reason: reason, value: saved, replayed: true}
}

// pastSubject is what another step of the unit's kind has worked on. Format 1 did
// not record that, so it is then worked out from the inputs that the plan spells out.
func pastSubject(ctx context.Context, u *unit, other ledger.Checkpoint) string {
	steps, _ := u.run.outline.find(other.Step)
	if other.Subject != "" || len(steps) < len(other.Step.Steps()) {
		return other.Subject
	}
	step, inputs := steps[len(steps)-1], value.NewHash()
	if step.Kind != u.request.kind {
		return ""
	}
	for _, field := range step.Inputs {
		v, constant := field.Expr.Constant()
		if constant {
			inputs.Set(field.Key, v)
		}
	}
	action := u.run.env.Actions[step.Kind]
	if slices.ContainsFunc(action.Syntax().Required, func(key string) bool { return !inputs.Has(key) }) {
		return ""
	}
	// If it cannot be prepared, it is no such work.
	work, _ := action.Prepare(ctx, Call{Inputs: inputs, Target: u.target, Dir: step.in.Dir, DryRun: true})
	return subjectOf(work)
}
