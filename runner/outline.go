package runner

import (
	"slices"
	"sync"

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
}

type outlined struct {
	plan  *plan.Plan
	steps map[string]*plan.Step
}

func newOutline(env Environment, root ledger.Path, p *plan.Plan) *outline {
	return &outline{env: env, root: root, plans: map[ledger.Path]*outlined{root: outlineOf(p)}, gone: map[ledger.Path]bool{}}
}

func outlineOf(p *plan.Plan) *outlined {
	if p == nil {
		return nil
	}
	o := &outlined{plan: p, steps: map[string]*plan.Step{}}
	for _, step := range p.Steps {
		o.steps[step.Key] = step
	}
	return o
}

// called notes which plan a step has turned out to call.
func (o *outline) called(step ledger.Path, callee *plan.Plan) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.plans[step] = outlineOf(callee)
}

func (o *outline) has(step ledger.Path) bool { return o.Loss(step) == ledger.NoLoss }

// Loss is ledger.World's. A step inside a plan that is not known yet is taken to be there.
func (o *outline) Loss(step ledger.Path) ledger.Loss {
	o.mu.Lock()
	defer o.mu.Unlock()
	path := step.Root()
	current := o.rootPlan(path)
	if o.gone[path] {
		return ledger.LostPlan
	}
	keys := step.Steps()
	for i, key := range keys {
		if current == nil {
			break
		}
		found, isLast := current.steps[key], i == len(keys)-1
		if found == nil || !isLast && found.Kind != plan.KindPlan {
			return ledger.LostStep
		}
		if !isLast {
			path = path.Child(key)
			current = o.callee(path, found, current.plan)
		}
	}
	return ledger.NoLoss
}

func (o *outline) rootPlan(root ledger.Path) *outlined {
	found, asked := o.plans[root]
	if asked || o.env.FindRoot == nil {
		return found
	}
	p, known := o.env.FindRoot(root.Plan())
	o.plans[root], o.gone[root] = outlineOf(p), p == nil && known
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
		o.plans[path] = outlineOf(callee)
	}
	return o.plans[path]
}

// world is ledger.World for one step, whose own targets are in use whatever the inventory says.
type world struct {
	*outline
	targets []*value.Target
}

func (w world) HasTarget(name string) bool {
	if name == localhost || w.env.Listed != nil && w.env.Listed(name) {
		return true
	}
	return slices.ContainsFunc(w.targets, func(t *value.Target) bool { return t != nil && t.String() == name })
}
