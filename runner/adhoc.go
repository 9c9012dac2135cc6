package runner

import (
	"context"
	"slices"

	"pecdm/runner/internal/ledger"
	"pecdm/runner/value"
)

// AdHoc is one step that belongs to no plan.
type AdHoc struct {
	Kind    string
	Inputs  *value.Hash
	Targets []*value.Target
	// Dir, Concurrency, Observer and Draining are as in Call, Job and Session.
	Dir         string
	Concurrency int
	Observer    Observer
	Draining    <-chan struct{}
}

// RunAdHoc runs a step with no checkpoints. It still has a receipt on each
// machine, and so survives a lost connection. Failures are among the results.
func RunAdHoc(ctx context.Context, env Environment, step AdHoc) (value.ResultSet, error) {
	r := newRun(env, Job{Root: step.Kind, Concurrency: step.Concurrency}, Session{Observer: step.Observer, Draining: step.Draining})
	var err error
	r.ledger, err = ledger.Open(ledger.Options{Journal: r.session.Journal, Vault: r.session.Vault, Secrets: env.Secrets, Forgetful: true})
	if err != nil {
		return nil, err
	}
	r.job, err = r.ledger.Job(ledger.Request{Root: r.outline.root, Plans: r.outline})
	if err != nil {
		return nil, err
	}

	env.Secrets.Learn(step.Inputs)
	asked := &request{kind: step.Kind, dir: step.Dir, targets: slices.Clone(step.Targets), once: true,
		scope: scope{path: r.outline.root.Child(step.Kind), label: step.Kind, order: []int{0}}}
	for _, target := range step.Targets {
		asked.parts = append(asked.parts, part{target: target, inputs: step.Inputs, catch: true})
	}
	ended, err := r.do(ctx, asked)
	if err != nil {
		return nil, value.AsError(err, kindStepError)
	}
	results, _ := ended.value.(value.ResultSet)
	return results, ended.err
}
