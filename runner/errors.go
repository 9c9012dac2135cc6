package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/internal/ledger"
	"pecdm/runner/value"
)

// ErrInterrupted ends a run that the operator cut short. The same command resumes it.
var ErrInterrupted = errors.New("interrupted")

// kindStepError is the kind of an error that has none of its own, such as a mistake in a plan.
const kindStepError = "pecdm/step-error"

// Stop ends a run for a decision that only the operator can take.
type Stop struct {
	Kind    string
	Msg     string
	Choices []Choice
}

// Choice is one way on from a Stop.
type Choice struct {
	// Why says what taking it means.
	Why string
	// Args are added to the command that stopped, unless Command replaces it.
	Args    []string
	Command string
	// First is the arguments of a pecdm command to run before it, and Mends
	// what to run on machines before it.
	First []string
	Mends []Mend
	// Last is set when those are all of the choice, and the command that stopped is not to follow.
	Last bool
}

// Mend is a shell command for a machine.
type Mend struct {
	Target  *value.Target
	Command string
}

func (s *Stop) Error() string { return s.Msg }

// merge folds another stop into s, so that one command can answer both.
func (s *Stop) merge(other *Stop) *Stop {
	merged := &Stop{Kind: s.Kind, Msg: s.Msg + "\n" + other.Msg, Choices: slices.Clone(s.Choices)}
	for _, choice := range other.Choices {
		i := slices.IndexFunc(merged.Choices, func(c Choice) bool { return c.Why == choice.Why })
		if i < 0 {
			merged.Choices = append(merged.Choices, choice)
			continue
		}
		same := &merged.Choices[i]
		if same.Mends = slices.Concat(same.Mends, choice.Mends); !slices.Equal(same.Args, choice.Args) {
			same.Args = slices.Concat(same.Args, choice.Args)
		}
	}
	return merged
}

// halts reports whether err ends the whole run, rather than one branch of it.
func halts(err error) bool { return severity(err) > 1 }

func severity(err error) int {
	_, isFatal := errors.AsType[ledger.Fatal](err)
	_, isStop := errors.AsType[*Stop](err)
	switch {
	case isFatal:
		return 4
	case errors.Is(err, ErrInterrupted):
		return 3
	case isStop:
		return 2
	case err != nil:
		return 1
	}
	return 0
}

// moreSevere picks the error that the operator must hear first. Failures that it
// passes over have been reported as steps.
func moreSevere(a, b error) error {
	stopA, okA := errors.AsType[*Stop](a)
	stopB, okB := errors.AsType[*Stop](b)
	switch {
	case okA && okB:
		return stopA.merge(stopB)
	case severity(b) > severity(a), b != nil && errors.Is(a, errHalted):
		return b
	}
	return a
}

// failure is the value of a result that failed.
func failure(kind, format string, args ...any) *value.Hash {
	return failureOf(&value.Error{Kind: kind, Msg: fmt.Sprintf(format, args...)})
}

func failureOf(err error) *value.Hash {
	return value.NewHash().Set("_error", value.AsError(err, kindStepError).Data())
}

// runFailure is Bolt's error for a step that failed on some of its targets.
func runFailure(label string, results value.ResultSet) *value.Error {
	const named = 5
	failed := results.Failures()
	var where, reasons []string
	targets := map[string][]string{}
	for _, result := range failed[:min(len(failed), named)] {
		reason := firstLine(result.Err().Msg)
		if targets[reason] == nil {
			reasons = append(reasons, reason)
		}
		targets[reason] = append(targets[reason], result.Target.String())
	}
	for _, reason := range reasons {
		where = append(where, strings.Join(targets[reason], ", ")+": "+reason)
	}
	if len(failed) > named {
		where = append(where, fmt.Sprintf("and on %d more", len(failed)-named))
	}
	details := value.NewHash().
		Set("action", value.String(failed[0].Action)).
		Set("object", value.String(failed[0].Object)).
		Set("result_set", results)
	return &value.Error{Kind: kindRunFailure, Msg: fmt.Sprintf("step '%s' failed on %s", label, strings.Join(where, "; ")),
		Details: details}
}

// unanswered reports whether a failure came from not reaching a machine, or
// from its full disk, and so says nothing about the work itself.
func unanswered(failed value.Value) bool {
	found := false
	value.Walk(value.Plain(failed), func(part value.Value) {
		if hash, ok := part.(*value.Hash); ok && slices.Contains([]string{value.KindConnect, KindDiskFull}, hash.Text("kind")) {
			found = true
		}
	})
	return found
}

// Lack is something that an action needs on this machine. It is no fault of the step.
type Lack struct{ Err error }

func (l Lack) Error() string { return l.Err.Error() }
func (l Lack) Unwrap() error { return l.Err }

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}
