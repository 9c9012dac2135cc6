package console

import (
	"fmt"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// forecast tells a whole dry run. A reason that many steps have is given once, at the end.
func (s *story) forecast(entries []runner.Entry, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := newTeller(s.console, s.teller.parts)
	t.titles, t.result = s.teller.titles, true
	steps := bySteps(entries)
	common := commonReasons(steps)
	// unended are the parts that the forecast has not yet left behind.
	unended, passed := t.parts.Parts, 0
	for _, step := range steps {
		// A step that is in no part comes after the last that was in one.
		over := passed
		part := t.parts.PartOf(step[0].Step)
		if part != nil {
			over, passed = part.Number-1, part.Number
		}
		for len(unended) > 0 && unended[0].Number <= over {
			t.endPart(unended[0])
			unended = unended[1:]
		}
		s.forecastStep(t, step, common, err)
	}
	for _, part := range unended {
		t.endPart(part)
	}
	for i, r := range common {
		if i == 0 {
			s.console.Print("")
		}
		t.write(Label{}, fmt.Sprintf("%d of these steps have one reason: %s.", r.steps, r.reason), "")
	}
}

func (s *story) forecastStep(t *teller, step []runner.Entry, common []sharedReason, err error) {
	var outcomes []outcome
	var changes []*value.Hash
	for _, e := range step {
		o, own := outcomeOf(e, ""), Changes(e)
		switch {
		case saidBy(err, e):
			o.unreached = true
		case e.Outcome == runner.Failed:
			o.detail = s.console.details(e)
		case own != nil:
			o.reason, o.destroys = aboutChanges(e), onlyDestroys(own)
		case slices.ContainsFunc(common, func(r sharedReason) bool { return r.reason == gist(e) }):
			o.reason = ""
		}
		outcomes, changes = append(outcomes, o), append(changes, own...)
	}
	t.step(step[0].Step, outcomes)
	for _, change := range changes {
		s.console.printChange(under[2:], change)
	}
}

// bySteps parts entries that are in the plan's order into those of each step.
func bySteps(entries []runner.Entry) [][]runner.Entry {
	var steps [][]runner.Entry
	for i, e := range entries {
		// Each Terraform folder is told apart, although 'destroy --all' has one step for them all.
		if i == 0 || e.Step != entries[i-1].Step || e.Kind == "terraform" {
			steps = append(steps, nil)
		}
		steps[len(steps)-1] = append(steps[len(steps)-1], e)
	}
	return steps
}

type sharedReason struct {
	reason string
	steps  int
}

// gist is why a step would or may run, less what its check happens to say before earlier work is done.
func gist(e runner.Entry) string {
	if !e.Outcome.Pending() || e.Reason == neverDone || e.Kind == plan.KindChore || Changes(e) != nil {
		return ""
	}
	reason, _, _ := strings.Cut(e.Reason, " (for now: ")
	return reason
}

// commonReasons finds those that more than two steps have.
func commonReasons(steps [][]runner.Entry) []sharedReason {
	var reasons []sharedReason
	positions := map[string]int{}
	for _, step := range steps {
		counted := map[string]bool{"": true}
		for _, e := range step {
			reason := gist(e)
			if counted[reason] {
				continue
			}
			counted[reason] = true
			if _, known := positions[reason]; !known {
				positions[reason] = len(reasons)
				reasons = append(reasons, sharedReason{reason: reason})
			}
			reasons[positions[reason]].steps++
		}
	}
	return slices.DeleteFunc(reasons, func(r sharedReason) bool { return r.steps <= 2 })
}
