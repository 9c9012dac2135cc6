package console

import (
	"slices"
	"strings"

	"pecdm/cmd/pecdm/internal/outline"
	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// forecast tells a whole dry run. The reason that most steps have is given once, at the end.
func (s *story) forecast(entries []runner.Entry, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := newTeller(s.console, s.teller.parts)
	t.titles, t.result = s.teller.titles, true
	steps := bySteps(entries)
	common := commonestReason(steps)
	// unended are the parts that the run went through, and that the forecast has not yet left behind.
	unended := slices.DeleteFunc(slices.Clone(t.parts.Parts), func(part *outline.Part) bool { return !s.isOver(part) })
	passed := 0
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
	if common != neverDone {
		s.console.Print("")
		t.write(Label{}, "Where no other reason is given: "+t.byTitles(common)+".", "")
	}
}

func (s *story) forecastStep(t *teller, step []runner.Entry, common string, err error) {
	var outcomes []outcome
	var changes []*value.Hash
	for _, e := range step {
		o, own := outcomeOf(e, ""), Changes(e)
		switch {
		case saidBy(err, e):
			o.reason = ""
		case own != nil:
			o.reason, o.destroys = aboutChanges(e), onlyDestroys(own)
		case gist(e) == common:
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

// gist is why a step would or may run, less what its check happens to say before earlier work is done.
func gist(e runner.Entry) string {
	if !e.Outcome.Pending() || e.Kind == plan.KindChore || Changes(e) != nil {
		return ""
	}
	reason, _, _ := strings.Cut(e.Reason, forNow)
	return reason
}

// commonestReason is the one that most steps have, if more than two do. Otherwise it is the one that goes without saying.
func commonestReason(steps [][]runner.Entry) string {
	counts, commonest := map[string]int{}, ""
	for _, step := range steps {
		counted := map[string]bool{"": true}
		for _, e := range step {
			reason := gist(e)
			if counted[reason] {
				continue
			}
			counted[reason] = true
			counts[reason]++
			if counts[reason] > counts[commonest] {
				commonest = reason
			}
		}
	}
	if counts[commonest] <= 2 {
		return neverDone
	}
	return commonest
}
