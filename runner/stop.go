package runner

import (
	"cmp"
	"fmt"

	"pecdm/runner/internal/decision"
	"pecdm/runner/internal/ledger"
)

// selectorOf names the unit, and no other, for --redo and --assume-done.
func selectorOf(u *unit) string {
	return ledger.Select(u.request.scope.label, u.names()[0], u.name(), u.request.scope.batches)
}

func placeOf(u *unit) string { return fmt.Sprintf("step '%s' on %s", u.request.scope.label, u.name()) }

func redoChoice(u *unit) Choice {
	return Choice{Why: "to run it again", Args: []string{"--redo", selectorOf(u)}}
}

func (c *change) assumeChoice() Choice {
	why := "to take it as done"
	if !c.unit.request.unread && !c.record.KeepsResult() {
		why += ", which gives the steps that read its result an empty one"
	}
	return Choice{Why: why, Args: []string{"--assume-done", selectorOf(c.unit)}}
}

// stop explains a row of the table that needs the operator.
func (c *change) stop(action decision.Action, found finding) *Stop {
	u := c.unit
	switch action {
	case decision.StopForAllowReplace:
		return c.protectedStop(found)
	case decision.StopForRedoOrAssumeDone:
		return &Stop{Kind: "pecdm/outcome-lost", Choices: []Choice{redoChoice(u), c.assumeChoice()},
			Msg: placeOf(u) + " was started, but its outcome was lost, as when a machine restarts. " +
				"It has no check, so look at the machine to see whether it finished"}
	}
	return checkStop(u, found)
}

// checkStop is the stop for a check that has found a conflict, or someone else's work half done.
func checkStop(u *unit, found finding) *Stop {
	if found.State != decision.Conflict {
		return &Stop{Kind: "pecdm/half-done", Choices: []Choice{redoChoice(u)},
			Msg: placeOf(u) + " is half done, and not by an attempt of ours: its check says " + found.String()}
	}
	choices := []Choice{{Why: "once the machine and the parameters agree"}}
	if found.Mend != "" && u.target != nil {
		choices = []Choice{
			{Why: "to mend it on the machine", Mends: []Mend{{Target: u.target, Command: found.Mend}}},
			{Why: "once you have mended it another way"},
		}
	}
	return &Stop{Kind: "pecdm/conflict", Choices: choices,
		Msg: placeOf(u) + " found something in its way: " + cmp.Or(found.Reason, "its check says conflict")}
}

func (c *change) protectedStop(found finding) *Stop {
	u := c.unit
	replace := Choice{Why: "to do it again, losing what it made", Args: []string{"--allow-replace", u.names()[0]}}
	orphan, orphaned := c.record.Orphan()
	stop := &Stop{Kind: "pecdm/protected", Choices: []Choice{replace}}
	switch {
	case orphaned && found.State == decision.NoCheck:
		assume := c.assumeChoice()
		if orphan.Lost == ledger.NotReached {
			assume.Why, replace.Why = "if it is that call, edited, "+assume.Why, "if it is other work, or is to be done over, to run it"
		}
		stop.Msg = placeOf(u) + " is protected and has no record, but " + describeOrphan(orphan)
		stop.Choices = []Choice{assume, replace}
	case orphaned:
		stop.Msg = placeOf(u) + " is protected and its check says " + found.String() + ", but " + describeOrphan(orphan)
	case found.State == decision.NoCheck:
		stop.Msg = placeOf(u) + " is protected and was done once, but " + c.staleness()
		stop.Choices = append(stop.Choices, c.assumeChoice())
	default:
		stop.Msg = placeOf(u) + " is protected and was done once, but its check says " + found.String()
	}
	return stop
}

func describeOrphan(o ledger.Orphan) string {
	switch o.Lost {
	case ledger.LostJournal:
		return fmt.Sprintf("the journal has been lost, and plan %s had done protected work on %s", o.Plan, o.Target)
	case ledger.LostTarget:
		return fmt.Sprintf("it was run on the same machine under the name %s", o.Target)
	case ledger.NotReached:
		return fmt.Sprintf("the protected step '%s' was run there, and this run has not come to that: perhaps it has been edited", o.Label)
	case ledger.LostPlan:
		return fmt.Sprintf("the protected step '%s' was run there by plan %s, which is gone: perhaps it has been renamed", o.Label, o.Plan)
	}
	return fmt.Sprintf("the protected step '%s' was run there and has left plan %s: perhaps it has been edited or renamed", o.Label, o.Plan)
}
