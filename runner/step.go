package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/expr"
	"pecdm/runner/plan"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

// step is one step of one call of a plan. It works out what the YAML says, and
// leaves the work on machines to a request.
type step struct {
	*plan.Step
	run   *run
	frame *frame
	scope scope
	// code makes the calls that its expressions ask for.
	code *branch
}

func (s *step) env(target *value.Target) expr.Env { return s.frame.env(s.code, target) }

// execute runs a step whose needs are met.
func (s *step) execute(ctx context.Context) ending {
	ended, err := s.dispatch(ctx)
	if err == nil {
		return ended
	}
	s.run.rehearsal.doubt(s.scope.path)
	if interrupted := s.run.interruption(ctx); interrupted != nil {
		return ending{err: interrupted}
	}
	// A limit is told of once, and not by each of the thousands of steps that it ends.
	if passed := s.run.nesting.passed(); passed != nil && errors.Is(err, passed) {
		return ending{err: passed}
	}
	if unknown, ok := errors.AsType[value.Unknown](err); ok {
		s.reportWhole(Entry{Outcome: Unknown, Reason: unknown.Error()})
		return ending{value: unknown, pending: cmp.Or(s.scope.after, s.scope.label), unsure: true}
	}
	// A plan's own fail_plan is its word to the operator, and is passed on as it is.
	described, isPlans := errors.AsType[*value.Error](err)
	if !isPlans && halts(err) {
		s.report(Entry{Outcome: Blocked, Reason: firstLine(err.Error())})
		return ending{err: err}
	}
	if !isPlans {
		described = value.AsError(s.placed(err), kindStepError)
	}
	reason := firstLine(described.Msg)
	if len(s.scope.traces) > 0 || s.scope.willCatch(described.Kind) {
		reason += " (caught)"
	}
	s.report(Entry{Outcome: Failed, Reason: reason})
	return ending{err: described}
}

func (s *step) report(entry Entry) {
	entry.Step, entry.Description, entry.Kind, entry.order = s.scope.label, s.scope.description, s.Kind, s.scope.order
	s.run.reporter.add(entry, nil)
}

// placed puts the step's file and line before an error that lacks them.
func (s *step) placed(err error) error {
	if strings.HasPrefix(err.Error(), s.File+":") {
		return err
	}
	return s.Problem(err.Error())
}

// dispatch returns an error for what goes wrong before any work starts.
func (s *step) dispatch(ctx context.Context) (ending, error) {
	if s.When != nil && !s.perTarget(s.When) {
		if wanted, err := s.wanted(ctx, nil); err != nil {
			return ending{}, err
		} else if !wanted {
			return s.unwanted(), nil
		}
	}
	if err := s.inheritControls(ctx); err != nil {
		return ending{}, err
	}
	switch s.Kind {
	case plan.KindPlan:
		return s.subplan(ctx)
	case plan.KindEval, plan.KindChore, plan.KindMessage, plan.KindVerbose:
		// Such a step is there for what it says or does, which is not to happen twice.
		if s.run.rehearsal != nil && s.Unread {
			return ending{}, nil
		}
		v, err := evaluate(ctx, s.Inputs[0].Expr, s.env(nil))
		if err != nil {
			return ending{}, err
		}
		if s.Kind == plan.KindEval || s.Kind == plan.KindChore {
			return s.computed(v)
		}
		// A dry run would otherwise announce things that have not happened.
		if !s.run.options.DryRun {
			s.run.session.Observer.Message(v, s.Kind == plan.KindVerbose)
		}
		return ending{}, nil
	}
	asked, err := s.request(ctx)
	if err != nil {
		return ending{}, err
	}
	return s.run.do(ctx, asked)
}

// request works out the step for each of its targets.
func (s *step) request(ctx context.Context) (*request, error) {
	asked := s.emptyRequest([]*value.Target{nil})
	if s.run.env.Actions[s.Kind].Syntax().OnTargets {
		var err error
		_, asked.targets, err = s.targets(ctx)
		if err != nil {
			return nil, err
		}
	}
	shared := !slices.ContainsFunc(s.Inputs, func(f plan.Field) bool { return s.perTarget(f.Expr) })
	var inputs *value.Hash
	var catch bool
	for _, target := range asked.targets {
		wanted, err := s.wantedOn(ctx, target)
		if err == nil && wanted && (inputs == nil || !shared) {
			inputs, catch, err = s.inputs(ctx, target)
		}
		if err != nil {
			return nil, err
		}
		if wanted {
			asked.parts = append(asked.parts, s.part(ctx, target, inputs, catch))
		} else {
			asked.parts = append(asked.parts, part{target: target, unwanted: true})
		}
	}
	return asked, nil
}

func (s *step) emptyRequest(targets []*value.Target) *request {
	return &request{scope: s.scope, kind: s.Kind, dir: s.frame.plan.Dir, unread: s.Unread, targets: targets}
}

func (s *step) wantedOn(ctx context.Context, target *value.Target) (bool, error) {
	if s.When == nil || !s.perTarget(s.When) {
		return true, nil
	}
	return s.wanted(ctx, target)
}

// part works out the check and the repair, unless the machine is not there to run them.
func (s *step) part(ctx context.Context, target *value.Target, inputs *value.Hash, catch bool) part {
	p := part{target: target, inputs: inputs, catch: catch}
	if target != nil && target.Presence != value.Running {
		return p
	}
	p.check, p.err = s.probe(ctx, s.Check, target, inputs)
	if p.err == nil {
		p.repair, p.err = s.probe(ctx, s.Repair, target, inputs)
	}
	return p
}

func (s *step) probe(ctx context.Context, e *expr.Expr, target *value.Target, inputs *value.Hash) (*probe, error) {
	if e == nil {
		return nil, nil
	}
	v, err := e.Eval(ctx, s.env(target))
	if err != nil {
		return nil, err
	}
	s.run.env.Secrets.Learn(v)
	return newProbe(v, inputs)
}

const whenIsFalse = "its 'when' is false"

func (s *step) unwanted() ending {
	s.reportWhole(Entry{Outcome: Skipped, Reason: whenIsFalse, needless: true})
	if action := s.run.env.Actions[s.Kind]; action != nil && action.Syntax().OnTargets {
		return ending{value: value.ResultSet{}}
	}
	return ending{}
}

func (s *step) wanted(ctx context.Context, target *value.Target) (bool, error) {
	v, err := s.When.Eval(ctx, s.env(target))
	if unknown, ok := v.(value.Unknown); ok {
		return false, unknown
	}
	return value.Truthy(v), err
}

// reportWhole reports on a step that never got as far as its targets. Steps
// that only compute or print are no work, and are left out.
func (s *step) reportWhole(entry Entry) {
	if s.Kind == plan.KindPlan || s.run.env.Actions[s.Kind] != nil {
		s.report(entry)
	}
}

// perTarget reports whether e must be worked out for each target.
func (s *step) perTarget(e *expr.Expr) bool {
	_, shadowed := s.env(nil).Lookup(plan.TargetVariable)
	return !shadowed && slices.Contains(e.Variables(), plan.TargetVariable)
}

// inheritControls lays the step's own controls over those of the calls above it.
func (s *step) inheritControls(ctx context.Context) error {
	fields, err := evaluateFields(ctx, s.Controls, s.env(nil))
	if err != nil {
		return err
	}
	if unknown, ok := value.Find[value.Unknown](fields); ok {
		return unknown
	}
	own, err := plan.ParseControls(fields)
	s.scope.controls = own.Under(s.scope.controls)
	return err
}

func evaluateFields(ctx context.Context, fields []plan.Field, env expr.Env) (*value.Hash, error) {
	values := value.NewHash()
	for _, field := range fields {
		v, err := evaluate(ctx, field.Expr, env)
		if err != nil {
			return nil, err
		}
		if err := field.Type.Check(v); err != nil {
			return nil, fmt.Errorf("'%s' %w", field.Key, err)
		}
		if v != nil {
			values.Set(field.Key, v)
		}
	}
	return values, nil
}

// inputs works out the step's inputs, and whether they ask for errors to be caught.
func (s *step) inputs(ctx context.Context, target *value.Target) (inputs *value.Hash, catch bool, err error) {
	if inputs, err = evaluateFields(ctx, s.Inputs, s.env(target)); err != nil {
		return nil, false, err
	}
	if inputs, err = liftOptions(s.Step, inputs); err != nil {
		return nil, false, err
	}
	if !inputs.Has("run_as") && s.scope.runAs != nil {
		if action := s.run.env.Actions[s.Kind]; action == nil || action.Syntax().Keys["run_as"] != "" {
			inputs.Set("run_as", s.scope.runAs)
		}
	}
	s.run.env.Secrets.Learn(inputs)
	return inputs.Without("catch_errors"), s.scope.controls.CatchErrors || value.Truthy(inputs.Get("catch_errors")), nil
}

// liftOptions moves Bolt's _run_as and the like out of a step's parameters.
func liftOptions(step *plan.Step, inputs *value.Hash) (*value.Hash, error) {
	known := []string{"_catch_errors", "_description", "_noop", "_run_as"}
	for name, v := range inputs.Hash("parameters").All() {
		option, isOption := strings.CutPrefix(name, "_")
		switch {
		case !isOption:
			continue
		case !slices.Contains(known, name):
			return nil, fmt.Errorf("'%s' starts with _ but is not an option%s", name, suggest.Hint(name, known))
		case inputs.Has(option) || slices.ContainsFunc(step.Controls, func(f plan.Field) bool { return f.Key == option }):
			return nil, fmt.Errorf("'%s' is also given as the parameter '%s'; keep one", option, name)
		}
		inputs = inputs.Merge(nil).Set("parameters", inputs.Hash("parameters").Without(name))
		if v != nil && option != "description" {
			inputs.Set(option, v)
		}
	}
	return inputs, nil
}

// targets resolves the step's targets.
func (s *step) targets(ctx context.Context) (spec value.Value, targets []*value.Target, err error) {
	if spec, err = s.Targets.Eval(ctx, s.env(nil)); err != nil {
		return nil, nil, err
	}
	if unknown, ok := value.Find[value.Unknown](spec); ok {
		return spec, nil, unknown
	}
	targets, err = s.run.env.Machines.Resolve(ctx, spec)
	return spec, targets, err
}
