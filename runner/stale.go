package runner

import (
	"slices"
	"strings"

	"pecdm/runner/internal/decision"
	"pecdm/runner/internal/ledger"
)

func selects(selectors []string, u *unit) bool {
	return slices.ContainsFunc(selectors, func(text string) bool {
		s := ledger.ParseSelector(text)
		return s.Covers(u.request.scope.label) && s.On(u.names()) && s.In(u.request.scope.batches)
	})
}

func (c *change) isProtected() bool {
	u := c.unit
	_, orphaned := c.record.Orphan()
	allowed := slices.ContainsFunc(u.names(), func(name string) bool { return slices.Contains(u.run.options.AllowReplace, name) })
	return u.request.scope.controls.Protect && (c.record.Protected() || orphaned) && !allowed
}

// staleness says why what was done is out of date, or is empty if it is not.
func (c *change) staleness() string {
	u, done := c.unit, c.record.Done
	_, orphaned := c.record.Orphan()
	switch {
	case c.assumed:
		return ""
	case done.At == 0 && u.request.scope.controls.Protect:
		// Only its check may start protected work that the journal does not know.
		switch {
		case u.check != nil || !orphaned && !c.record.Protected():
			return ""
		case orphaned:
			return "it has been edited or renamed"
		case c.record.ProtectedHere():
			return "its inputs of that time are no longer known, as when it has been out of the plan"
		}
		return "the machine has been replaced"
	case selects(u.run.options.Redo, u):
		return "--redo names it"
	case done.At == 0 || u.checker.own != nil:
	case c.record.Replaced:
		return "another step has run in its place"
	case done.Fingerprint != c.work.Fingerprint:
		return "its inputs have changed"
	}
	if why := c.watchFired(done.At); why != "" {
		return why
	}
	switch {
	case done.At == 0 || u.checker.exists():
		return ""
	case done.Manner != "" && done.Manner != c.work.Manner:
		return "the user that it runs as, or the mode of a file that it sends, has changed"
	case c.isProtected():
		return ""
	case u.request.scope.controls.Protect && c.record.Protected() && !u.run.options.Fresh:
		// --allow-replace covers a whole machine, and may be meant for another of its steps. So a new job is no reason.
		return u.request.scope.lapse(done.At)
	}
	return c.lapse(done.At)
}

func (c *change) watchFired(since int64) string {
	u := c.unit
	if u.run.options.DryRun {
		foretold := u.watches.since(max(since, u.run.began), u.name())
		if foretold != "" {
			return watchReason(foretold, "will have run")
		}
	}
	label := u.watches.since(since, u.name())
	if label == "" {
		return ""
	}
	return watchReason(label, "has run")
}

const watchPrefix = "it watches "

func watchReason(label, what string) string { return watchPrefix + "'" + label + "', which " + what }

// ByWatch reports whether the step is due only because one that it watches has run, or may.
func (e Entry) ByWatch() bool { return strings.HasPrefix(e.Reason, watchPrefix) }

// lapse says why unchecked work that began at that tick no longer counts, if it does not.
func (c *change) lapse(at int64) string {
	switch c.record.Lapse(at) {
	case ledger.NewJob:
		return "this is a new job"
	case ledger.OtherJob:
		return "the plan has run here with other parameters"
	case ledger.NewTargets:
		return "the job has new targets"
	}
	return c.unit.request.scope.lapse(at)
}

func (c *change) whyRun(s decision.Situation, found finding) string {
	switch {
	case c.unit.checker.own != nil && s.Check != decision.OK:
		return found.Reason
	case s.Stale && s.Last != decision.Lost:
		return c.staleness()
	case s.Check == decision.Partial && found.Reason != "":
		return "it is half done: " + found.Reason
	case s.Check == decision.Partial:
		return "it is half done"
	case s.Last == decision.Lost:
		return "its last attempt was lost"
	case s.Last == decision.Failed:
		return "its last attempt failed"
	case s.Check == decision.Absent && c.unit.check.kind == KindTask && found.Reason != "":
		return found.Reason
	case s.Check == decision.Absent:
		return "its check says " + found.String()
	}
	return "it has not been done"
}
