package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"pecdm/runner/expr"
	"pecdm/runner/internal/bounds"
	"pecdm/runner/internal/ledger"
	"pecdm/runner/plan"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

// maxWalks is how many calls are followed with their arguments, and maxWalkedSteps
// how many steps. Beyond either, each plan is still read once.
const maxWalks, maxWalkedSteps = 2000, 100_000

// Validate finds, in a job's plan and all that it calls, every problem that
// can be known without running anything. Arguments may be value.Unknown.
func Validate(ctx context.Context, env Environment, job Job) error {
	v := &validator{Environment: env, inert: expr.Functions{}, walked: map[*plan.Plan]bool{}, warned: map[string]bool{},
		said: map[string]bool{}, repeats: job.Again || job.Plan.Repeat}
	for name := range env.Functions {
		v.inert[name] = func(context.Context, []value.Value) (value.Value, error) { return notYet(), nil }
	}
	arguments, err := job.Plan.Bind(job.Arguments)
	env.Secrets.Learn(job.Arguments)
	v.add(err)
	v.walk(ctx, job.Plan, arguments, "")
	v.selectors("--redo", job.Redo)
	v.selectors("--assume-done", job.AssumeDone)
	for _, name := range job.AllowReplace {
		// Anything with a dot may be the address of a resource.
		if !strings.Contains(name, ".") {
			v.node("--allow-replace", name)
		}
	}
	return errors.Join(v.problems...)
}

// Problems splits an error that joins several into its parts.
func Problems(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		if err == nil {
			return nil
		}
		return []error{err}
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, Problems(part)...)
	}
	return all
}

func notYet() value.Unknown { return value.Unknown{Source: "the run"} }

// validator follows a plan as a run would, with every step's result unknown.
type validator struct {
	Environment
	// inert stands in for the host's functions, which may have effects.
	inert    expr.Functions
	problems []error
	labels   []string
	stack    []*plan.Plan
	walked   map[*plan.Plan]bool
	walks    int
	// said holds the text of each problem, and warned that of each warning.
	said, warned map[string]bool
	// avoidable is set below a call that may not be made, or whose failure may be caught.
	avoidable bool
	// formerLabels are accepted in a selector, but never suggested.
	formerLabels []string
	// repeats is set if a finished job starts anew.
	repeats bool
	// unwanted is set in a step whose 'when' is known to be false, which needs nothing of this machine.
	unwanted bool
	// incomplete is set when a plan could not be followed.
	incomplete bool
	// mayHaveWritten is set once a step may have made files on this machine.
	mayHaveWritten bool
	// earlier holds the inputs of the steps so far that may name a file that they make.
	earlier []string
	// nodes are the names of all targets, unless some are not known yet.
	nodes        []string
	unknownNodes bool
}

func (v *validator) add(err error) {
	for _, problem := range Problems(err) {
		if !v.said[problem.Error()] {
			v.problems, v.said[problem.Error()] = append(v.problems, problem), true
		}
	}
}

func (v *validator) addAt(step *plan.Step, prefix string, err error) {
	for _, problem := range Problems(err) {
		v.add(step.Problem(prefix + problem.Error()))
	}
}

// action validates a step's own inputs. A file that is missing is only a
// warning where an earlier step may make it: one that names it or, for what is
// sent as data, any that works on this machine.
func (v *validator) action(p *plan.Plan, step *plan.Step, inputs *value.Hash) {
	action := v.Actions[step.Kind]
	for _, problem := range Problems(action.Validate(Call{Inputs: inputs, Dir: p.Dir})) {
		file := path.Base(cmp.Or(inputs.Text("dir"), inputs.Text(step.Kind)))
		names := func(text string) bool { return strings.Contains(text, file) }
		if _, lacking := errors.AsType[Lack](problem); lacking {
			if !v.unwanted {
				v.add(problem)
			}
		} else if errors.Is(problem, fs.ErrNotExist) && v.mayHaveWritten &&
			(inputs.Has("destination") || slices.ContainsFunc(v.earlier, names)) {
			v.Warn(step.Problem(problem.Error() + "; going on, since an earlier step may make it").Error())
		} else {
			v.addAt(step, "", problem)
		}
	}
	// Another use of the same file is no sign that it gets made.
	if step.Kind == KindCommand || step.Kind == KindTask || inputs.Has("arguments") {
		v.earlier = append(v.earlier, value.Text(inputs))
	}
}

func (v *validator) walk(ctx context.Context, p *plan.Plan, arguments *value.Hash, label string) {
	if p.Code != nil {
		v.code(ctx, p, label)
		return
	}
	if v.walks++; slices.Contains(v.stack, p) || v.walked[p] && (v.walks > maxWalks || len(v.labels) > maxWalkedSteps) {
		v.incomplete = true
		return
	}
	v.stack, v.walked[p] = append(v.stack, p), true
	defer func() { v.stack = v.stack[:len(v.stack)-1] }()

	for _, name := range v.FormerSteps[p.Name] {
		v.formerLabels = append(v.formerLabels, joinPath(label, name))
	}
	known, inUnwanted := arguments.Merge(nil), v.unwanted
	for _, step := range p.Steps {
		if len(v.problems) >= bounds.Problems {
			v.add(errors.New(bounds.TooManyProblems))
			v.incomplete = true
			break
		}
		v.labels = append(v.labels, joinPath(label, step.Label))
		var wanted value.Value = value.Boolean(true)
		if step.When != nil {
			wanted = v.evaluateKnown(ctx, step.When, known)
		}
		if wanted == value.Boolean(false) && v.callsNothing(ctx, step, known) {
			continue
		}
		// A 'when' may be there to keep the step from the very values given.
		visible := known
		if wanted != value.Boolean(true) {
			visible = nil
		}
		v.unwanted = inUnwanted || wanted == value.Boolean(false)
		result := v.step(ctx, p, step, visible, joinPath(label, step.Label))
		if step.Name != "" && visible != nil {
			known.Set(step.Name, result)
		}
	}
	v.unwanted = inUnwanted
}

// callsNothing reports whether a step's plan is undef, as when an optional parameter names it. It then hides no steps.
func (v *validator) callsNothing(ctx context.Context, step *plan.Step, known *value.Hash) bool {
	return slices.ContainsFunc(step.Inputs, func(field plan.Field) bool {
		return field.Key == plan.KindPlan && v.evaluateKnown(ctx, field.Expr, known) == nil
	})
}

// evaluateKnown evaluates as much of e as the known variables allow. An error is
// left for the run, which may never get that far.
func (v *validator) evaluateKnown(ctx context.Context, e *expr.Expr, known *value.Hash) value.Value {
	result, err := evaluate(ctx, e, expr.Env{Functions: v.inert, Modules: v.Modules, Lookup: func(name string) (value.Value, bool) {
		if known.Has(name) {
			return known.Get(name), true
		}
		return notYet(), true
	}})
	if err != nil {
		return notYet()
	}
	v.Secrets.Learn(result)
	return result
}

// fields evaluates a step's keys. Those of the wrong type count as unknown from here on.
func (v *validator) fields(ctx context.Context, step *plan.Step, fields []plan.Field, known *value.Hash) *value.Hash {
	values := value.NewHash()
	for _, field := range fields {
		foreseen := v.evaluateKnown(ctx, field.Expr, known)
		if err := field.Type.Check(foreseen); err != nil {
			v.addAt(step, "'"+field.Key+"' ", err)
			foreseen = notYet()
		}
		if foreseen != nil {
			values.Set(field.Key, foreseen)
		}
	}
	return values
}

func (v *validator) step(ctx context.Context, p *plan.Plan, step *plan.Step, known *value.Hash, label string) value.Value {
	controls := v.fields(ctx, step, step.Controls, known)
	if _, unknown := value.Find[value.Unknown](controls); !unknown {
		_, err := plan.ParseControls(controls)
		v.addAt(step, "", err)
	}
	inputs, err := liftOptions(step, v.fields(ctx, step, step.Inputs, known))
	if err != nil {
		v.addAt(step, "", err)
		return notYet()
	}
	if step.Kind == plan.KindEval {
		return inputs.Get(plan.KindEval)
	}
	v.probe(ctx, p, step, "check: ", step.Check, known, inputs)
	v.probe(ctx, p, step, "repair: ", step.Repair, known, inputs)
	var spec value.Value
	if step.Targets != nil {
		spec = v.evaluateKnown(ctx, step.Targets, known)
	}
	if action := v.Actions[step.Kind]; action != nil && inputs.Has(step.Kind) {
		v.action(p, step, inputs)
		v.nodes = append(v.nodes, inputs.Hash("protect").Keys()...)
		_, unknownNames := inputs.Get("protect").(value.Unknown)
		v.unknownNodes = v.unknownNodes || unknownNames
		local := v.targets(ctx, step, spec)
		v.mayHaveWritten = v.mayHaveWritten || local || action.Syntax().WritesHere
	} else if step.Kind == plan.KindPlan {
		if step.Check != nil {
			v.targets(ctx, step, spec)
		}
		v.subplan(ctx, p, step, inputs, argumentsIn(p, known), spec, label)
	}
	return notYet()
}

// argumentsIn picks a plan's arguments from the known variables.
func argumentsIn(p *plan.Plan, known *value.Hash) *value.Hash {
	arguments := value.NewHash()
	for _, parameter := range p.Parameters {
		arguments.Set(parameter.Name, notYet())
		if known.Has(parameter.Name) {
			arguments.Set(parameter.Name, known.Get(parameter.Name))
		}
	}
	return arguments
}

// targets checks a step's targets, and reports whether this machine may be one.
func (v *validator) targets(ctx context.Context, step *plan.Step, spec value.Value) bool {
	if step.Targets == nil {
		return false
	}
	if _, unknown := value.Find[value.Unknown](spec); unknown {
		v.unknownNodes = true
		return true
	}
	targets, err := v.Machines.Resolve(ctx, spec)
	v.addAt(step, "targets: ", err)
	for _, target := range targets {
		v.nodes = append(v.nodes, target.Names()...)
	}
	return slices.ContainsFunc(targets, func(t *value.Target) bool { return t.Transport == "local" })
}

func (v *validator) probe(ctx context.Context, p *plan.Plan, step *plan.Step, prefix string, e *expr.Expr, known, stepInputs *value.Hash) {
	if e == nil {
		return
	}
	probe, err := newProbe(v.evaluateKnown(ctx, e, known), stepInputs)
	if err == nil {
		err = v.Actions[probe.kind].Validate(Call{Inputs: probe.inputs, Dir: p.Dir})
	}
	v.addAt(step, prefix, err)
}

func (v *validator) subplan(ctx context.Context, caller *plan.Plan, step *plan.Step, inputs, own *value.Hash,
	spec value.Value, label string) {
	name := inputs.Text(plan.KindPlan)
	if name == "" {
		v.incomplete, v.mayHaveWritten = true, true
		return
	}
	callee, err := v.Library.Plan(name, caller)
	if callee == nil {
		v.incomplete = true
		v.addAt(step, "", err)
		return
	}
	v.add(err)
	if callee.Repeat && callee.Code == nil && !v.repeats && !inputs.Has("job") {
		const ignored = " has 'repeat', which holds only for the plan that is run; set it there, or give --again"
		v.Warn(step.Problem("plan " + callee.Name + ignored).Error())
	}
	var arguments *value.Hash
	if _, unknown := inputs.Get("parameters").(value.Unknown); !unknown {
		arguments, err = calleeArguments(step, callee, withForwarded(step, inputs, own, callee).Hash("parameters"), spec)
		// The root plan may have reported the same fault in the same value.
		for _, problem := range Problems(err) {
			if !v.said[problem.Error()] {
				v.addAt(step, "plan "+callee.Name+": ", problem)
			}
		}
	}
	avoidable := v.avoidable
	v.avoidable = avoidable || !alwaysCalls(step, inputs)
	if !v.avoidable && slices.Contains(v.stack, callee) {
		v.add(step.Problem("plan " + callee.Name + " calls itself without end; give the call a 'when' that ends it"))
	}
	v.walk(ctx, callee, arguments, label)
	v.avoidable = avoidable
}

// alwaysCalls reports whether a plan step calls the same plan whatever its arguments are, and fails if that does.
func alwaysCalls(step *plan.Step, inputs *value.Hash) bool {
	_, unknownOptions := inputs.Get("parameters").(value.Unknown)
	if step.When != nil || step.Check != nil || len(step.Controls) > 0 || unknownOptions || inputs.Has("catch_errors") {
		return false
	}
	return !slices.ContainsFunc(step.Inputs, func(field plan.Field) bool {
		_, constant := field.Expr.Constant()
		return field.Key == plan.KindPlan && !constant
	})
}

func (v *validator) selectors(flag string, selectors []string) {
	for _, text := range selectors {
		s := ledger.ParseSelector(text)
		exists := slices.ContainsFunc(v.labels, s.Covers) || slices.ContainsFunc(v.formerLabels, s.Covers)
		if s.Path == "" || !v.incomplete && !exists {
			typed, _, _ := strings.Cut(text, "@")
			v.add(fmt.Errorf("%s: the plan has no step '%s'%s", flag, typed, suggest.Hint(s.Path, v.labels)))
		}
		if s.Node != "" {
			v.node(flag, s.Node)
		}
	}
}

func (v *validator) node(flag, name string) {
	if !v.incomplete && !v.unknownNodes && name != "localhost" && !slices.Contains(v.nodes, name) {
		v.add(fmt.Errorf("%s: the plan has no target '%s'%s", flag, name, suggest.Hint(name, v.nodes)))
	}
}
