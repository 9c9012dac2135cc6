package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"pecdm/runner/document"
	"pecdm/runner/expr"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// branch is code that runs on one goroutine: a plan in the Puppet language, a block that
// one runs on the side, or the expressions of a YAML step. It is the evaluator's host.
//
// Code resumes by replay. It runs again from the top, and each call that has finished
// gives its saved result (keys.go, replay.go), as does whatever it has read (readings.go).
type branch struct {
	run  *run
	plan *plan.Plan
	// scope moves on with each call.
	scope scope
	// inYAML is set for a step's expressions.
	inYAML bool
	// started holds the background blocks of this call of the plan.
	started *futures
	// outerLoops counts the loops around the block that it runs, which its scope has taken in already.
	outerLoops int

	// labels counts the calls by the word that they are shown under, and calls counts them all.
	labels map[labelKey]int
	calls  int
	// unsure is an ending's.
	unsure bool
}

// function is one that the engine provides.
type function func(b *branch, ctx context.Context, call *expr.Call) (value.Value, error)

// providedFunctions are those of Bolt's that work on machines or steer the plan.
func providedFunctions() map[string]function {
	return map[string]function{
		"run_command":             (*branch).runCommand,
		"run_script":              (*branch).runScript,
		"run_task":                (*branch).runTask,
		"run_task_with":           (*branch).runTaskWith,
		"run_plan":                (*branch).runPlan,
		"upload_file":             (*branch).uploadFile,
		"download_file":           (*branch).downloadFile,
		"write_file":              (*branch).writeFile,
		"file::write":             (*branch).writeHere,
		"file::delete":            (*branch).deleteHere,
		"apply":                   (*branch).apply,
		"apply_prep":              (*branch).applyPrep,
		"wait_until_available":    (*branch).waitUntilAvailable,
		"catch_errors":            (*branch).catchErrors,
		"without_default_logging": (*branch).runLambda,
		"ctrl::do_until":          (*branch).doUntil,
		"ctrl::sleep":             (*branch).sleep,
		"parallelize":             (*branch).parallelize,
		"background":              (*branch).background,
		"wait":                    (*branch).wait,
		"state":                   (*branch).state,
	}
}

func (env Environment) codeEnv(host *branch) expr.Env {
	return expr.Env{Functions: env.Functions, Modules: env.Modules, Host: host}
}

// names is a host that can only be asked which functions there are.
func (env Environment) names() *branch { return &branch{run: &run{env: env, replay: newReplay(env)}} }

// callCode runs a plan in the Puppet language.
func (r *run) callCode(ctx context.Context, p *plan.Plan, arguments *value.Hash, in scope) ending {
	in.description = ""
	b := &branch{run: r, plan: p, scope: in, started: &futures{}}
	r.env.Secrets.Learn(arguments)
	env := r.env.codeEnv(b)
	env.Functions = r.replay.catchableFunctions()
	result, err := p.Code.Run(ctx, env, arguments)
	r.env.Secrets.Learn(result)
	return b.conclude(b.ending(ctx, result, err))
}

// stepBranch is for the expressions of a YAML step.
func (r *run) stepBranch(p *plan.Plan, in scope) *branch {
	return &branch{run: r, plan: p, scope: in, inYAML: true, started: &futures{}}
}

// cutShort is the error for code that a dry run has stopped in, once that has been reported.
type cutShort struct{ value.Unknown }

func (c cutShort) Unwrap() error { return c.Unknown }

// ending says how the branch's code ended. A dry run that has had to stop says where.
func (b *branch) ending(ctx context.Context, result value.Value, err error) ending {
	if err == nil {
		return ending{value: result}
	}
	b.run.rehearsal.doubt(b.scope.path)
	if ctx.Err() != nil {
		return ending{err: cmp.Or(b.run.interruption(ctx), err)}
	}
	unknown, isUnknown := errors.AsType[value.Unknown](err)
	_, reported := errors.AsType[cutShort](err)
	switch {
	case reported:
	case isUnknown:
		b.reportStop("the dry run stops at " + firstLine(err.Error()))
	case b.scope.after != "" && b.run.replay.lookedEarly.Load() && !halts(err):
		// As with a step, what fails before earlier work is done says nothing about the real run.
		unknown = value.Unknown{Source: "'" + b.scope.after + "'"}
		b.reportStop(fmt.Sprintf("the dry run stops, since what comes next %v (for now: %s)", unknown, firstLine(err.Error())))
	default:
		return ending{err: err}
	}
	return ending{value: unknown, pending: cmp.Or(b.scope.after, b.plan.Name), unsure: true, cutShort: true}
}

func (b *branch) reportStop(reason string) {
	b.run.reporter.add(Entry{Step: cmp.Or(b.scope.label, b.plan.Name), Kind: plan.KindPlan, Outcome: Unknown, Reason: reason,
		order: b.nextOrder()}, nil)
}

// conclude adds to an ending what the branch's calls have left for later steps to know.
func (b *branch) conclude(ended ending) ending {
	if !ended.failed() && !ended.unsure && !b.unsure {
		b.run.outline.ranThrough(b.scope.path)
	}
	ended.pending, ended.unsure = cmp.Or(ended.pending, b.scope.after), ended.unsure || b.unsure
	ended.trail = b.scope.trail.join(ended.trail)
	return ended
}

// absorb has the branch go on from a call that has ended, and returns what the code is to get.
func (b *branch) absorb(ended ending) (value.Value, error) {
	b.scope.after = cmp.Or(ended.pending, b.scope.after)
	b.scope.trail = b.scope.trail.join(ended.trail)
	b.unsure = b.unsure || ended.unsure
	b.run.env.Secrets.Learn(ended.value)
	switch {
	case ended.err != nil:
		return nil, ended.err
	case ended.blockedBy != "":
		return nil, errHalted
	case ended.cutShort:
		return nil, cutShort{value.Unknown{Source: "'" + b.scope.after + "'"}}
	}
	return ended.value, nil
}

// errHalted ends code because something else has ended the run. That is what the operator hears of.
var errHalted = errors.New("the run was stopped first")

// Provides implements expr.Host.
func (b *branch) Provides(name string) bool {
	return b.run.replay.functions[name] != nil || b.run.env.Readings[name].Read != nil
}

// Names implements expr.Host.
func (b *branch) Names() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(b.run.replay.functions)), maps.Keys(b.run.env.Readings))
}

// Acts implements expr.Host.
func (b *branch) Acts(name string) bool {
	return b.run.replay.functions[name] != nil || slices.Contains(targetChangers(), name)
}

// Conceal implements expr.Host.
func (b *branch) Conceal(secret value.Sensitive) { b.run.env.Secrets.Learn(secret) }

// Current implements expr.Host.
func (b *branch) Current(ctx context.Context, target *value.Target) *value.Target {
	if b.run.env.Current == nil {
		return target
	}
	return b.run.env.Current(ctx, target)
}

// Call implements expr.Host.
func (b *branch) Call(ctx context.Context, call *expr.Call) (value.Value, error) {
	if err := b.mayGoOn(ctx); err != nil {
		return nil, err
	}
	b.run.env.Secrets.Learn(call.Args)
	provided := b.run.replay.functions[call.Name]
	if provided == nil {
		return b.read(ctx, call, b.run.env.Readings[call.Name])
	}
	if err := checkLambda(call); err != nil {
		return nil, err
	}
	return provided(b, ctx, call)
}

func checkLambda(call *expr.Call) error {
	needs := slices.Contains([]string{"run_task_with", "catch_errors", "without_default_logging", "ctrl::do_until", "parallelize",
		"background"}, call.Name)
	switch {
	case needs && !call.HasLambda():
		return fmt.Errorf("%s needs a lambda, as in %s(...) || { ... }", call.Name, call.Name)
	case !needs && call.HasLambda():
		return fmt.Errorf("%s takes no lambda", call.Name)
	}
	return nil
}

// mayGoOn is asked before each call.
func (b *branch) mayGoOn(ctx context.Context) error {
	if err := cmp.Or(b.run.interruption(ctx), b.run.nesting.passed(), b.run.replay.countCall()); err != nil {
		return err
	}
	if b.run.isHalted() || b.scope.future.isAbandoned() {
		return errHalted
	}
	return nil
}

// runLambda is without_default_logging. Every call is shown all the same, since a rerun may have to name it.
func (b *branch) runLambda(_ context.Context, call *expr.Call) (value.Value, error) {
	if err := call.Expect(); err != nil {
		return nil, err
	}
	return call.Run()
}

func (b *branch) catchErrors(_ context.Context, call *expr.Call) (value.Value, error) {
	if err := call.Expect("Optional[Array[String[1]]]"); err != nil {
		return nil, err
	}
	kinds, isLimited := call.Arg(0).(value.Array)
	wanted := func(kind string) bool { return !isLimited || slices.Contains(kinds, value.Value(value.String(kind))) }
	outer := b.scope
	b.scope.catches = func(kind string) bool { return wanted(kind) || outer.willCatch(kind) }
	result, err := call.Run()
	b.scope.catches = outer.catches
	if failure := catchable(err); failure != nil && wanted(failure.Kind) {
		return failure, nil
	}
	return result, err
}

// catchable returns the failure in err if code may catch it.
func catchable(err error) *value.Error {
	failure := expr.Catchable(err)
	if failure == nil || halts(err) || failure.Kind == kindStepError {
		return nil
	}
	return failure
}

func (s scope) willCatch(kind string) bool { return s.catches != nil && s.catches(kind) }

func (b *branch) warn(call *expr.Call, format string, args ...any) {
	b.run.warnOnce(document.Problem{File: call.File, Line: call.Line, Msg: fmt.Sprintf(format, args...)}.Error())
}
