// Package runner is the engine: it evaluates a plan, decides for each step on
// each machine whether there is anything to do, and journals what it does. It
// knows nothing of what the steps are.
//
// A run begins a job (job.go), and calls its plan (schedule.go, step.go,
// subplan.go). A plan in the Puppet language is code, which resumes by replay
// (branch.go). Each step or call that works on machines becomes a request, and all
// requests go through run.do (request.go), which makes a unit for each machine
// (unit.go). A unit that may change something looks, decides and acts (change.go),
// by what the ledger has on it (load.go, stale.go).
package runner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"pecdm/runner/expr"
	"pecdm/runner/internal/ledger"
	"pecdm/runner/journal"
	"pecdm/runner/plan"
	"pecdm/runner/secret"
	"pecdm/runner/value"
)

// Environment is what a plan's names refer to. Hold and all that follows it may be nil.
type Environment struct {
	Library   Library
	Actions   map[string]Action
	Machines  Machines
	Functions expr.Functions
	Secrets   *secret.Redactor
	Warn      func(string)
	// Hold is called around the work on each machine, and may wait
	// until there is room for one more connection.
	Hold func(context.Context, *value.Target) (release func())
	// Tidy removes the receipts that have been released on a machine.
	Tidy func(context.Context, *value.Target) error
	// Recognise returns which, if any, of the earlier answers of Identify is also this machine's.
	Recognise func(ctx context.Context, target *value.Target, earlier []string) (string, error)
	// Listed reports whether the inventory has a target of that name.
	Listed func(name string) bool
	// FindRoot finds the plan that another job had as its Root. It is nil if
	// there is no such plan any more, or if that is not known.
	FindRoot func(root string) (p *plan.Plan, known bool)
	// FormerSteps names, by plan, steps that it no longer has. Redo and AssumeDone may still name them, to no effect.
	FormerSteps map[string][]string

	// Modules has the functions, types and templates that are written in Puppet.
	Modules *expr.Modules
	// Readings are the functions whose answer may differ the next time.
	Readings map[string]Reading
	// Current returns a target as it is after the changes that a plan has made to it.
	Current func(context.Context, *value.Target) *value.Target
	// Aside returns a context under which Functions print nothing, and change only a copy of the targets.
	Aside func(context.Context) context.Context
	// Mentioned names the variables that an apply block may read, by itself or through modules.
	Mentioned func(manifest string) ([]string, error)
}

// Language is what the plans that run in this environment may use.
func (env Environment) Language() plan.Language {
	language := plan.Language{Functions: env.Functions, Modules: env.Modules, Host: env.names()}
	for _, kind := range slices.Sorted(maps.Keys(env.Actions)) {
		if syntax := env.Actions[kind].Syntax(); !syntax.CodeOnly {
			language.Steps = append(language.Steps, syntax)
		}
	}
	return language
}

// Job is a plan, and how the operator wants it run.
type Job struct {
	Plan *plan.Plan
	// Root names the plan in checkpoints.
	Root      string
	Arguments *value.Hash

	// DryRun runs checks and read-only steps, and nothing else. It writes nothing to the Session.
	DryRun bool
	// Fresh starts the job from the top. Again does so only if it has finished.
	Fresh, Again bool
	// AllowReplace names targets; Redo and AssumeDone are [/]STEP[/STEP][@NODE].
	AllowReplace, Redo, AssumeDone []string
	// Concurrency bounds how many machines are worked on at once.
	Concurrency int
}

// Session is where a job keeps its state and tells of its progress.
type Session struct {
	// Journal is nil for a run that starts with no checkpoints and leaves none. That needs no Vault.
	Journal *journal.Journal
	Vault   Vault
	// Results is nil to keep all results in the journal.
	Results Results
	// Observer is nil for a run whose report says it all.
	Observer Observer
	// Announce, if set, is told before all else how other parameters bear on the job.
	Announce func(text string)
	// Draining, once closed, lets running steps end and starts no others.
	// Cancelling the context leaves at once, with the work running on.
	Draining <-chan struct{}
	// BeforeChange, if set, is called before every intent is recorded.
	BeforeChange func() error
	// Here names this machine, if the journal is shared with others.
	Here string
}

// run is one execution of a job.
type run struct {
	env     Environment
	options Job
	session Session

	ledger   *ledger.Ledger
	job      *ledger.Job
	outline  *outline
	receipts *receipts
	reporter *reporter
	// readings are those of the job, or in a rehearsal those of the job that it may go on from.
	readings ledger.Readings
	replay   *replay
	nesting  *nesting
	// rehearsal is nil for a run that is meant.
	rehearsal *rehearsal
	// began is, in a dry run, the tick at its start. What the ledger has from after that has only been foretold.
	began int64
	// dueOn has, in a dry run, the label of a step that would have worked on each subject by now.
	dueOn sync.Map

	slots chan struct{}
	// halted is closed when a stop or a fatal error means that nothing new starts.
	halted chan struct{}
	halt   func()
}

func newRun(env Environment, job Job, session Session) *run {
	if session.Journal == nil {
		session.Journal, session.Vault = journal.Memory(), noVault{}
	}
	if session.Observer == nil {
		session.Observer = silence{}
	}
	r := &run{env: env, options: job, session: session, receipts: newReceipts(), reporter: &reporter{observer: session.Observer},
		replay: newReplay(env), nesting: &nesting{}, slots: make(chan struct{}, max(job.Concurrency, 1)), halted: make(chan struct{})}
	r.halt = sync.OnceFunc(func() { close(r.halted) })
	r.outline = newOutline(env, ledger.Root(job.Root), job.Plan)
	return r
}

// Run carries out a job that Validate has accepted. The report is never nil.
// The error is ErrInterrupted, a *Stop, or why the plan failed.
func Run(ctx context.Context, env Environment, job Job, session Session) (*Report, error) {
	r := newRun(env, job, session)
	result, err := r.runPlan(ctx)
	return &Report{Entries: r.reporter.sorted(), Value: result}, err
}

func (r *run) runPlan(ctx context.Context) (value.Value, error) {
	arguments, err := r.options.Plan.Bind(r.options.Arguments)
	if err != nil {
		return nil, err
	}
	r.env.Secrets.Learn(arguments)
	r.ledger, err = ledger.Open(ledger.Options{Journal: r.session.Journal, Vault: r.session.Vault, Files: r.session.Results,
		Secrets: r.env.Secrets, DryRun: r.options.DryRun})
	if err != nil {
		return nil, err
	}
	if r.options.DryRun {
		r.began = r.ledger.Tick()
	}
	if err := r.beginJob(ctx, arguments); err != nil {
		return nil, err
	}
	if err := r.checkSelectors(ctx, arguments); err != nil {
		return nil, err
	}
	defer r.tidy(ctx)
	ended := r.callRoot(ctx, arguments, scope{})
	if ended.err != nil {
		return ended.value, ended.err
	}
	// A plan that repeats starts from the top once it has finished, so as little as can be comes after that.
	r.tidy(ctx)
	return ended.value, r.finishJob()
}

// callRoot calls the job's plan, and waits for whatever that has left running in the background.
func (r *run) callRoot(ctx context.Context, arguments *value.Hash, in scope) ending {
	in.path = r.outline.root
	ended := r.call(ctx, r.options.Plan, arguments, in)
	ended.err = moreSevere(ended.err, r.awaitFutures(ended.err))
	if ended.err == nil && ended.blockedBy != "" && r.rehearsal == nil {
		ended.err = errHalted
	}
	return ended
}

// interruption returns ErrInterrupted once the operator has asked to stop.
func (r *run) interruption(ctx context.Context) error {
	select {
	case <-r.session.Draining:
		return ErrInterrupted
	default:
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return ErrInterrupted
	}
	return nil
}

func (r *run) isHalted() bool {
	select {
	case <-r.halted:
		return true
	default:
		return false
	}
}

func (r *run) beforeChange() error {
	if r.session.BeforeChange == nil || r.options.DryRun {
		return nil
	}
	if err := r.session.BeforeChange(); err != nil {
		return ledger.Fatal{Err: err}
	}
	return nil
}

// Pause waits for d. It returns ErrInterrupted if draining is closed first,
// and the context's error if that ends.
func Pause(ctx context.Context, draining <-chan struct{}, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-draining:
		return ErrInterrupted
	case <-ctx.Done():
		return ctx.Err()
	}
}
