package runner

import (
	"context"
	"errors"
	"slices"

	"pecdm/runner/expr"
	"pecdm/runner/value"
)

const (
	// kindNoPuppet is apply_prep's error for a target that has no Puppet.
	kindNoPuppet = "pecdm/no-puppet"
	installTask  = "puppet_agent::install"
)

// apply sends a block to each target's own Puppet, with the variables that it may read.
func (b *branch) apply(ctx context.Context, call *expr.Call) (value.Value, error) {
	if call.ManifestLine == 0 {
		return nil, errors.New("apply needs a block, as in apply($targets) { ... }")
	}
	a, rest, err := b.newAction(call, kindApply)
	if err != nil {
		return nil, err
	}
	b.ignore(call, rest)
	variables := value.NewHash()
	if b.run.env.Mentioned != nil {
		names, err := b.run.env.Mentioned(call.Manifest)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			v, found := call.Variable(name)
			if found {
				variables.Set(name, b.refreshed(ctx, v))
			}
		}
	}
	b.run.env.Secrets.Learn(variables)
	a.inputs.Set(kindApply, value.String(call.Manifest)).Set("variables", variables).
		Set("file", value.String(call.File)).Set("line", value.Integer(call.ManifestLine))
	return b.perform(ctx, a)
}

// whatRuns is a step's inputs, less an apply block's place in its file, which is only for Puppet's messages.
func whatRuns(inputs *value.Hash) *value.Hash {
	if !inputs.Has(kindApply) {
		return inputs
	}
	return inputs.Without("file", "line")
}

// refreshed is v with its targets as they are now.
func (b *branch) refreshed(ctx context.Context, v value.Value) value.Value {
	return value.Transform(v, func(part value.Value) value.Value {
		if target, ok := part.(*value.Target); ok {
			return b.Current(ctx, target)
		}
		return part
	})
}

// applyPrep gathers the targets' facts, and first installs Puppet where there is none, if the project has the task for that.
func (b *branch) applyPrep(ctx context.Context, call *expr.Call) (value.Value, error) {
	a, rest, err := b.newAction(call, kindApplyPrep)
	if err != nil {
		return nil, err
	}
	b.ignore(call, rest)
	if b.hasTask(installTask) {
		if err := b.installPuppet(ctx, a); err != nil {
			return nil, err
		}
	}
	gathered, err := b.perform(ctx, a)
	results, _ := gathered.(value.ResultSet)
	for _, result := range results {
		if err == nil && result.OK() {
			err = errors.Join(b.change(ctx, "add_facts", result.Target, result.Value),
				b.change(ctx, "set_feature", result.Target, value.String("puppet-agent")))
		}
	}
	return gathered, err
}

func (b *branch) hasTask(name string) bool {
	return b.run.env.Actions[KindTask].Validate(Call{Inputs: taskByName(name)}) == nil
}

func (b *branch) installPuppet(ctx context.Context, prep action) error {
	look := prep
	look.options.CatchErrors = true
	looked, err := b.perform(ctx, look)
	results, _ := looked.(value.ResultSet)
	bare := value.Array{}
	for _, result := range results.Failures() {
		if result.Err().Kind == kindNoPuppet && !slices.Contains(result.Target.Features, "puppet-agent") {
			bare = append(bare, result.Target)
		}
	}
	if err != nil {
		return err
	}
	// As in Bolt, the agent is left stopped, since it has no server to ask.
	inputs := taskByName(installTask).Set("parameters", value.NewHash().Set("stop_service", value.Boolean(true)))
	install := action{call: prep.call, kind: KindTask, word: installTask, targets: bare, inputs: inputs, options: prep.options}
	install.options.Idempotent = true
	_, err = b.perform(ctx, install)
	return err
}

// change calls one of the environment's functions that change a target.
func (b *branch) change(ctx context.Context, name string, args ...value.Value) error {
	change := b.run.env.Functions[name]
	if change == nil {
		return nil
	}
	_, err := change(ctx, args)
	return err
}
