package console

import (
	"regexp"
	"strings"

	"pecdm/runner"
)

// The engine gives its reasons and notes as text, and this is all that a story reads into them.
// The scenarios called story fail if one of these no longer matches.
const (
	// neverDone is the reason for work that has no other.
	neverDone = "it has not been done"
	// recordKept starts the reason of a chore that writes only pecdm's own records.
	recordKept = "record "
	// dependsOn starts the reason of a step that a dry run cannot tell of.
	dependsOn = "depends on "
	// forNow starts what a check says in a dry run, before the work that comes first is done.
	forNow = " (for now: "
	// caughtMark ends the reason of a failure that the plan goes on from.
	caughtMark = " (caught)"
)

var (
	workBegun = regexp.MustCompile(`^(running|repairing): `)
	watches   = regexp.MustCompile(`^it watches ('.+'), which (.*)$`)
	// quotedStep may be a step's path.
	quotedStep = regexp.MustCompile(`'[^' ]+'`)
	// These are Terraform's, as it starts or goes on with a resource, and when that has taken whole minutes.
	resourceBegun  = regexp.MustCompile(`^\S.*: (Still [a-z]+|[A-Z][a-z]+ing)\.\.\.( \[.*\])?$`)
	minutesElapsed = regexp.MustCompile(`[0-9]m0?0s elapsed\]$`)
)

func isWarning(text string) bool { return strings.HasPrefix(strings.ToLower(text), "warning:") }

// isFault reports whether a step has failed before it came to any machine, and taken its plan with it.
func isFault(e runner.Entry) bool {
	return e.Outcome == runner.Failed && e.Target == "" && !strings.HasSuffix(e.Reason, caughtMark)
}

// saidBy reports whether the error that ends a run gives the reason of a fault.
func saidBy(err error, e runner.Entry) bool {
	return isFault(e) && err != nil && strings.Contains(err.Error(), e.Reason)
}
