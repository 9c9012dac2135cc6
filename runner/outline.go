package runner

import (
	"context"
	"slices"
	"strings"
	"sync"

	"pecdm/runner/expr"
	"pecdm/runner/internal/ledger"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// outline knows which steps the plans have today, so that the journal's records
// of the others can be told apart.
type outline struct {
	env  Environment
	root ledger.Path

	mu sync.Mutex
	// plans holds the plan at each root or plan step. It is nil where that is not known.
	plans map[ledger.Path]*outlined
	// gone holds the roots that have no plan any more.
	gone map[ledger.Path]bool
	// through holds the plans and steps whose code has run to its end.
	through map[ledger.Path]bool
	// known holds each plan once, however often it is called.
	known map[*plan.Plan]*outlined
}

type outlined struct {
	plan *plan.Plan
	// steps are by key, and positions by name.
	steps     map[string]*plan.Step
	positions map[string]int
	// followers lists, for each step, those that need it.
	followers [][]int
}

func newOutline(env Environment, root ledger.Path, p *plan.Plan) *outline {
	o := &outline{env: env, root: root, plans: map[ledger.Path]*outlined{}, gone: map[ledger.Path]bool{},
		through: map[ledger.Path]bool{}, known: map[*plan.Plan]*outlined{}}
	o.plans[root] = o.outlineOf(p)
	return o
}

// of is outlineOf for a caller that does not hold o.mu.
func (o *outline) of(p *plan.Plan) *outlined {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.outlineOf(p)
}

func (o *outline) outlineOf(p *plan.Plan) *outlined {
	if p == nil || o.known[p] != nil {
		return o.known[p]
	}
	made := &outlined{plan: p, steps: map[string]*plan.Step{}, positions: map[string]int{}, followers: make([][]int, len(p.Steps))}
	for i, step := range p.Steps {
		made.steps[step.Key] = step
		if step.Name != "" {
			made.positions[step.Name] = i
		}
		for _, need := range step.Needs {
			made.followers[need] = append(made.followers[need], i)
		}
	}
	o.known[p] = made
	return made
}

// called notes which plan a step has turned out to call.
func (o *outline) called(step ledger.Path, callee *plan.Plan) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.plans[step] = o.outlineOf(callee)
}

// Has implements ledger.Plans.
func (o *outline) Has(step ledger.Path) bool {
	_, found := o.find(step)
	return found
}

// InCode implements ledger.Plans.
func (o *outline) InCode(step ledger.Path) bool { return codeAbove(step) != "" }

// RanThrough implements ledger.Plans.
func (o *outline) RanThrough(step ledger.Path) bool {
	code := codeAbove(step)
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.through[code]
}

// ranThrough notes that the code of a plan, or of a step's expressions, has run to its end.
func (o *outline) ranThrough(code ledger.Path) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.through[code] = true
}

// codeAbove is the path of the outermost plan or step whose code leads to the step. It is empty if there is none.
func codeAbove(step ledger.Path) ledger.Path {
	path := step.Root()
	for _, key := range step.Steps() {
		if isCallKey(key) {
			return path
		}
		path = path.Child(key)
	}
	return ""
}

// Gone implements ledger.Plans.
func (o *outline) Gone(root ledger.Path) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.rootPlan(root)
	return o.gone[root]
}

// Protects implements ledger.Plans.
func (o *outline) Protects(step ledger.Path) bool {
	steps, _ := o.find(step)
	return len(steps) < len(step.Steps()) || slices.ContainsFunc(steps, func(s placed) bool {
		at := slices.IndexFunc(s.Controls, func(f plan.Field) bool { return f.Key == "protect" })
		if at < 0 {
			return false
		}
		v, constant := s.Controls[at].Expr.Constant()
		return !constant || value.Truthy(v)
	})
}

// placed is a step, and the plan that it is in.
type placed struct {
	*plan.Step
	in *plan.Plan
}

// find lists the steps along a path, as far as their plans are known. One inside
// a plan that is not, or one that is up to code, is taken to be there.
func (o *outline) find(step ledger.Path) (steps []placed, found bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	path, keys := step.Root(), step.Steps()
	current := o.rootPlan(path)
	for i := 0; i < len(keys) && current != nil; i++ {
		next, isLast := current.steps[keys[i]], i == len(keys)-1
		byPlan := current.plan.Code != nil && isCallKey(keys[i])
		byStep := (next != nil || keys[i] == returnKey) && !isLast && isCallKey(keys[i+1])
		if byPlan || byStep {
			break
		}
		if next == nil || !isLast && next.Kind != plan.KindPlan {
			return steps, false
		}
		steps, path = append(steps, placed{next, current.plan}), path.Child(keys[i])
		if !isLast {
			current = o.callee(path, next, current.plan)
		}
	}
	return steps, true
}

// mayFollow reports whether a step of the same kind may come after this one.
func (o *outline) mayFollow(step ledger.Path, kind string) bool {
	steps, _ := o.find(step)
	return slices.ContainsFunc(steps, func(s placed) bool {
		after := s.in.Steps[slices.Index(s.in.Steps, s.Step)+1:]
		return slices.ContainsFunc(after, func(other *plan.Step) bool {
			return other.Kind == kind && o.mayConverge(other) || other.Kind == plan.KindPlan
		})
	})
}

// writtenTargets returns the targets that each step spells out, in the root plan and those that it is sure to call.
// The root plan's may be made from the parameters given.
func (o *outline) writtenTargets(ctx context.Context, parameters *value.Hash) map[ledger.Path]value.Value {
	o.mu.Lock()
	defer o.mu.Unlock()
	specs := map[ledger.Path]value.Value{}
	seen := map[*plan.Plan]bool{}
	var visit func(path ledger.Path, current *outlined)
	visit = func(path ledger.Path, current *outlined) {
		if current == nil || seen[current.plan] || len(path.Steps()) > maxDepth {
			return
		}
		seen[current.plan] = true
		known := expr.Env{Lookup: func(name string) (value.Value, bool) {
			return parameters.Get(name), path == o.root && parameters.Has(name)
		}}
		for _, step := range current.plan.Steps {
			// What needs more than that is not known before the run.
			spec, err := step.Targets.Eval(ctx, known)
			if err == nil && spec != nil {
				specs[path.Child(step.Key)] = spec
			}
			if step.Kind == plan.KindPlan {
				visit(path.Child(step.Key), o.callee(path.Child(step.Key), step, current.plan))
			}
		}
	}
	visit(o.root, o.plans[o.root])
	return specs
}

func (o *outline) rootPlan(root ledger.Path) *outlined {
	found, asked := o.plans[root]
	if asked || o.env.FindRoot == nil || strings.HasPrefix(root.Plan(), ownJobPrefix) {
		return found
	}
	p, known := o.env.FindRoot(root.Plan())
	o.plans[root], o.gone[root] = o.outlineOf(p), p == nil && known
	return o.plans[root]
}

// callee finds the plan that a step calls, if it has been called or its name is written out.
func (o *outline) callee(path ledger.Path, step *plan.Step, caller *plan.Plan) *outlined {
	found, asked := o.plans[path]
	if asked {
		return found
	}
	o.plans[path] = nil
	action := slices.IndexFunc(step.Inputs, func(f plan.Field) bool { return f.Key == plan.KindPlan })
	if action < 0 {
		return nil
	}
	name, constant := step.Inputs[action].Expr.Constant()
	if !constant {
		return nil
	}
	callee, err := o.env.Library.Plan(value.Text(name), caller)
	if err == nil {
		o.plans[path] = o.outlineOf(callee)
	}
	return o.plans[path]
}
