package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"pecdm/runner/value"
)

// Outcome is what became of one step on one target.
type Outcome string

const (
	Ran         Outcome = "ran"
	Verified    Outcome = "verified"
	Skipped     Outcome = "skipped"
	Repaired    Outcome = "repaired"
	Failed      Outcome = "failed"
	Blocked     Outcome = "blocked"
	WouldRun    Outcome = "would-run"
	WouldRepair Outcome = "would-repair"
	Unknown     Outcome = "unknown"
	// ChoreDone is in place of Ran for a chore, since no machine has changed.
	ChoreDone Outcome = "done"
)

// Pending reports whether a dry run found work to do here.
func (o Outcome) Pending() bool { return o == WouldRun || o == WouldRepair || o == Unknown }

// Entry is one line of a run's report.
type Entry struct {
	// Step is the path of calls, as --redo takes it.
	Step string
	// Description is the step's own, as a YAML plan has it.
	Description string
	// Kind is the step's action key. Object names the command, script, task or file, if the step got that far.
	Kind, Object string
	// Target is empty when the step got no further than its own start.
	Target string
	// Node is the target as progress shows it.
	Node    string
	Outcome Outcome
	Reason  string
	// Result is the result's value, if there is one. With the Session's Results,
	// a Report has only those that the plan reads, and failures.
	Result *value.Hash
	// Replayed marks a step skipped on the journal's word.
	Replayed bool
	// Again is set if it ran although it had been tried there before.
	Again bool
	// Read is set if the plan reads its result.
	Read bool
	// RanSince names a step that comes before this one, and has run since this one did.
	RanSince string
	Elapsed  time.Duration

	order    []int
	needless bool
}

// Needless reports whether the step does not apply, by its 'when'.
func (e Entry) Needless() bool { return e.needless }

// Report is what a run did.
type Report struct {
	// Entries are in the order of the plan, whichever finished first.
	Entries []Entry
	// Value is what the plan returned.
	Value value.Value
}

// Observer follows a run. It is called from many goroutines, with text that
// may hold secrets.
type Observer interface {
	// Progress tells what a step is doing.
	Progress(step, node, text string)
	Finished(entry Entry)
	// Message shows a message or verbose step.
	Message(v value.Value, verbose bool)
}

// silence is the Observer of a run that nobody follows.
type silence struct{}

func (silence) Progress(string, string, string) {}
func (silence) Finished(Entry)                  {}
func (silence) Message(value.Value, bool)       {}

// Watcher is an Observer that also follows work while it is under way.
type Watcher interface {
	Began(ctx context.Context, step, node string) (show func(Activity), end func())
}

// Narrator is an Observer that also follows each step as a whole.
type Narrator interface {
	// Step is told when a step's turn comes, and end is called after all its entries, and those of the plan that it calls.
	Step(step, description string) (end func())
}

// Activity is a way to see how work is getting on. It costs nothing unless it is used.
type Activity struct {
	// Sent tells how many of a file's Size bytes have gone.
	Sent func() int64
	Size int64
	// LastLine asks the machine what the work last printed.
	LastLine func(context.Context) string
}

// reporter gathers a run's entries, and passes them on as they come.
type reporter struct {
	observer Observer
	mu       sync.Mutex
	entries  []Entry
}

// open tells a Narrator of a step.
func (r *reporter) open(step, description string) (end func()) {
	narrator, narrates := r.observer.(Narrator)
	if !narrates {
		return func() {}
	}
	return narrator.Step(step, description)
}

// add keeps only so much of the entry's result.
func (r *reporter) add(entry Entry, kept *value.Hash) {
	r.observer.Finished(entry)
	entry.Result = kept
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries = append(r.entries, entry)
}

func (r *reporter) sorted() []Entry {
	entries := slices.Clone(r.entries) // to collect them one by one would be the peak of a large run's memory
	slices.SortStableFunc(entries, func(a, b Entry) int { return slices.Compare(a.order, b.order) })
	return entries
}
