package runner

import (
	"errors"
	"fmt"

	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// Chore is what a plan function returns in place of writing to the program's own
// files or records. The engine does the writing, in a 'chore' step and never in a
// dry run. A chore has no checkpoint, so it must be quick and safe to repeat.
type Chore struct {
	// Do writes, and What says what it writes. Both are unset if all is up to date.
	Do   func() error
	What string
	// Value is the step's result.
	Value value.Value
	// Preview, if set, gives a dry run its result in place of Value.
	Preview func() (value.Value, error)
}

// TypeName makes it a value.Value.
func (*Chore) TypeName() string { return "Chore" }

// computed ends an eval or a chore step that has worked out v. A chore is reported only
// if it had something to write, and a dry run goes on as if that had been written.
func (s *step) computed(v value.Value) (ending, error) {
	chore, isChore := v.(*Chore)
	_, holdsChore := value.Find[*Chore](v)
	_, unknown := v.(value.Unknown)
	switch {
	case s.Kind == plan.KindEval && !holdsChore, unknown:
		return ending{value: v}, nil
	case s.Kind == plan.KindEval && (!isChore || chore.Do != nil):
		return ending{}, errors.New("an eval step never writes; call that function by itself, with 'chore' in place of 'eval'")
	case !isChore:
		return ending{}, fmt.Errorf("'chore' takes a call of a function that writes, and this gives %s; use 'eval'", value.TypeName(v))
	}

	var err error
	outcome, result := ChoreDone, chore.Value
	if s.run.options.DryRun {
		outcome = WouldRun
		if chore.Preview != nil {
			result, err = chore.Preview()
		}
	} else if chore.Do != nil {
		err = chore.Do()
	}
	if err == nil && chore.Do != nil {
		s.report(Entry{Target: localhost, Node: localhost, Outcome: outcome, Reason: chore.What})
	}
	return ending{value: result}, err
}
