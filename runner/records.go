package runner

import (
	"net/url"
	"strings"

	"pecdm/runner/internal/ledger"
	"pecdm/runner/journal"
)

// Checkpoint is how one step stands on one machine, by the journal alone.
type Checkpoint struct {
	// Step starts with the root plan.
	Step, Target string
	// Status is started, failed or done.
	Status string
	// Plan is the root plan, and Path the rest of Step.
	Plan, Path string
	// Attempted orders the steps by their last attempt. It is zero for one that has had none.
	Attempted int64
}

// Checkpoints lists a journal's, in the order in which they were last worked on.
func Checkpoints(j *journal.Journal) ([]Checkpoint, error) {
	all, err := ledger.List(j)
	var listed []Checkpoint
	for _, c := range all {
		entry := Checkpoint{Step: string(c.Step), Target: c.Target, Status: "done", Plan: c.Step.Plan(),
			Path: strings.Join(c.Step.Steps(), "/"), Attempted: c.Begun}
		if readable, err := url.PathUnescape(entry.Step); err == nil {
			entry.Step = readable
		}
		switch {
		case c.Open:
			entry.Status = "started"
		case c.Failed:
			entry.Status = "failed"
		case c.Done == 0:
			continue
		}
		listed = append(listed, entry)
	}
	return listed, err
}

// Plans names the root plans that a journal has jobs of, and says whether the last job of each has finished.
func Plans(j *journal.Journal) (finished map[string]bool, err error) { return ledger.Roots(j) }

// Unprotect forgets that protected steps were done on the target of that name.
// It is for whoever replaces the machine with the operator's permission.
func Unprotect(j *journal.Journal, name string) error { return ledger.Unprotect(j, name) }

// HasProtectedOn reports whether any protected step is done on the target of that name.
func HasProtectedOn(j *journal.Journal, name string) bool {
	return name != "" && ledger.HasProtected(j, name)
}

// HasProtected reports whether any protected step is done.
func HasProtected(j *journal.Journal) bool { return ledger.HasProtected(j, "") }

// RetireResultKey has the results that hold a secret encrypted with a new key
// from now on, for when someone who could read the vault no longer may.
func RetireResultKey(vault Vault) error { return ledger.RetireKey(vault) }

// Selects reports whether a selector names a step of a report, on the node of those names or, with none, on any.
func Selects(text, step string, names ...string) bool {
	s := ledger.ParseSelector(text)
	return s.Covers(step) && (names == nil || s.On(names))
}
