package runner

import (
	"context"
	"errors"
	"io"

	"pecdm/runner/internal/decision"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// The kinds of Action that a step's check and repair are made of.
const (
	KindCommand = "command"
	KindTask    = "task"
)

// KindDiskFull is the kind of error for work that a machine had no room to
// start. Like a failure to connect, it says nothing about the work itself.
const KindDiskFull = "pecdm/disk-full"

// Action is a kind of step.
type Action interface {
	Syntax() plan.Syntax
	// Validate looks at a step before the run starts. The call has no target,
	// and inputs that depend on other steps are value.Unknown. An error that is
	// fs.ErrNotExist is let pass if an earlier step may make the file.
	Validate(call Call) error
	// Prepare turns a step's inputs into work. It must not touch the target.
	Prepare(ctx context.Context, call Call) (Work, error)
}

// Call is one step's inputs for one target.
type Call struct {
	// Inputs holds the action key and its options, of the types in the Syntax.
	Inputs *value.Hash
	// Target is nil for a kind that does not run on targets.
	Target *value.Target
	// Targets are all of the step's.
	Targets []*value.Target
	// Dir is the folder that the plan's "./" paths start from.
	Dir    string
	DryRun bool
	// Say reports progress.
	Say func(text string)
	// Show tells whoever is watching what the work is doing now.
	Show func(Activity)
	// Draining is closed when the operator has asked to start nothing new.
	Draining <-chan struct{}
}

// Work is what one step does to one machine.
//
// Run and Collect return the work's own outcome, good or bad, as a result's
// value. An error means that the outcome is not known.
type Work interface {
	// Object names the command, script, task or file.
	Object() string
	// ReadOnly reports whether this work, by its nature, changes nothing.
	ReadOnly() bool
	// Fingerprint writes whatever the work sends, beyond its inputs.
	Fingerprint(w io.Writer) error
	// Site says where receipts are kept, so that an attempt can be found again
	// after the plan was edited.
	Site() string
	// Run does the work. With an attempt it first claims it, and the work then
	// outlives both ctx and this process. With the zero Attempt it leaves no
	// receipt, and ends when ctx does.
	Run(ctx context.Context, attempt Attempt) (*value.Hash, error)
	// Inspect looks for the attempt's receipt. With fence, an attempt that has
	// not been claimed is barred from ever starting. Like Release, it may be
	// given an attempt that another step made on the same machine.
	Inspect(ctx context.Context, attempt Attempt, fence bool) (Receipt, error)
	// Collect waits for a claimed attempt to end.
	Collect(ctx context.Context, attempt Attempt) (*value.Hash, error)
	// Stop ends a claimed attempt's processes.
	Stop(ctx context.Context, attempt Attempt) error
	// Release lets go of a receipt whose outcome is in the journal.
	Release(attempt Attempt)
}

// SelfChecking is Work that has a check of its own, as Terraform has its plan.
// It is checked on every run, and its Run includes the check that follows it.
type SelfChecking interface {
	Work
	Check(ctx context.Context) (Finding, error)
	// Approve is called after Check and before the intent to Run is recorded.
	// It may ask the operator, and may return a *Stop.
	Approve(ctx context.Context) error
	// Close releases whatever Check holds.
	Close()
}

// witnessedWork is Work on a machine where receipts can go missing, or depend on who logs in.
type witnessedWork interface {
	Work
	// Witness is called before an intent is recorded. What it returns comes back as
	// the attempt's Witness, and lets Inspect tell an attempt that was never
	// claimed from one whose receipt has gone.
	Witness(ctx context.Context) (string, error)
}

// manneredWork is Work whose effect depends on more than its inputs and its files' content.
type manneredWork interface {
	Work
	// Manner writes the user that the work runs as, and the modes that it gives
	// files. It must not touch the target.
	Manner(ctx context.Context, w io.Writer) error
}

// convergingWork is SelfChecking work on something that other steps may work on too,
// as Terraform's steps do on a folder. Once a later one has, it is history.
type convergingWork interface {
	SelfChecking
	// Subject is empty for work that neither undoes another step's, nor can be undone.
	Subject() string
}

// Attempt identifies one try at a piece of work. The ledger stores one with the same fields.
type Attempt struct {
	ID   string `json:"id"`
	Site string `json:"site,omitempty"`
	// From is the Session's Here, for work whose receipt stays on that machine.
	From string `json:"from,omitempty"`
	// Witness is empty unless the work has a witness.
	Witness string `json:"witness,omitempty"`
}

// Receipt is how an attempt stands on its machine.
type Receipt int

const (
	Unclaimed Receipt = iota
	Running
	Ended
	// Lost attempts were claimed, and their processes went without a word.
	Lost
)

// ErrLost is what Run and Collect return for a Lost attempt.
var ErrLost = errors.New("it was started, but ended without leaving an outcome")

// State is a check's answer.
type State = decision.Check

// The answers that checks written in Go give.
const (
	StateOK     = decision.OK
	StateAbsent = decision.Absent
)

// Finding is what a check saw.
type Finding struct {
	State  State
	Reason string
	// Mend is a command for the machine that would end a conflict. Only the operator runs it.
	Mend string
	// Value, from a SelfChecking work, is the step's result: as it is when the
	// state is ok, and otherwise as far as it can be foreseen.
	Value *value.Hash
	// Preliminary, from a SelfChecking work, says that Run will do only a first
	// part, after which the check is to be asked again.
	Preliminary bool
}

// Machines finds and identifies targets.
type Machines interface {
	Resolve(ctx context.Context, spec value.Value) ([]*value.Target, error)
	// Identify returns what tells a machine without an ID from another of the
	// same name. It may connect.
	Identify(ctx context.Context, target *value.Target) (string, error)
}

// Library finds the plans that other plans call.
type Library interface {
	// Plan may return what it could read beside an error.
	Plan(name string, caller *plan.Plan) (*plan.Plan, error)
}

// Vault durably keeps what must not be in the journal.
type Vault interface {
	// Secret returns the secret of that name, and makes it first if need be.
	Secret(name string, generate func() (string, error)) (string, error)
	Lookup(name string) (string, bool)
	Store(name, secret string) error
}

// noVault serves a run in which nothing is ever read back.
type noVault struct{}

func (noVault) Secret(_ string, generate func() (string, error)) (string, error) { return generate() }
func (noVault) Lookup(string) (string, bool)                                     { return "", false }
func (noVault) Store(string, string) error                                       { return nil }

// Results keeps the saved results that are too large for the journal. A name
// stands for its content, and a write is durable when it returns.
type Results interface {
	Put(name string, data []byte) error
	Get(name string) ([]byte, error)
	List() ([]string, error)
	Remove(names []string) error
}
