package engine

import (
	"context"
	"fmt"
	"os/exec"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/project"
)

// taskPlugins is inventory.Modules. Its tasks go straight to the task step's action:
// they leave no checkpoint and no receipt, and nothing on the way asks the inventory.
type taskPlugins struct{ engine *Engine }

func (p taskPlugins) Plugins() []string { return p.engine.Project.PluginNames() }

func (p taskPlugins) RunTask(ctx context.Context, name string, parameters *value.Hash) (value.Value, error) {
	result, err := p.run(ctx, name, parameters)
	if err != nil {
		return nil, err
	}
	if !result.Has("value") {
		// The result is not shown, since it may be a secret under another key.
		return nil, fmt.Errorf("task %s must print a JSON object with a 'value'", name)
	}
	return result.Get("value"), nil
}

func (p taskPlugins) RunPlugin(ctx context.Context, name string, settings, options *value.Hash) (value.Value, error) {
	plugin, err := p.engine.Project.Plugin(name)
	if err != nil {
		return nil, err
	}
	p.engine.config.Secrets.Learn(value.Array{plugin.Conceal(settings), plugin.Conceal(options)})
	if err := plugin.CheckSettings(settings); err != nil {
		return nil, err
	}
	arguments := func(task *project.Task) *value.Hash {
		return task.PluginArguments(settings, options).Set("_boltdir", value.String(p.engine.Project.Dir))
	}
	if plugin.Validate != nil {
		if _, err := p.run(ctx, plugin.Validate.Name, arguments(plugin.Validate)); err != nil {
			return nil, err
		}
	}
	result, err := p.RunTask(ctx, plugin.Resolve.Name, arguments(plugin.Resolve))
	if plugin.Decrypts || name == "vault" {
		p.engine.config.Secrets.Learn(value.Sensitive{Secret: result})
	}
	return result, err
}

func (p taskPlugins) run(ctx context.Context, name string, parameters *value.Hash) (*value.Hash, error) {
	work, err := p.engine.Actions[runner.KindTask].Prepare(ctx, runner.Call{
		Inputs: value.NewHash().Set(runner.KindTask, value.String(name)).Set("parameters", parameters),
		Target: thisMachine(), Say: func(string) {}, Show: func(runner.Activity) {},
	})
	if err != nil {
		return nil, err
	}
	result, err := work.Run(ctx, runner.Attempt{})
	if err != nil {
		return nil, err
	}
	p.engine.config.Secrets.Learn(result)
	if failure := result.Hash("_error"); failure != nil {
		return nil, fmt.Errorf("task %s: %w", name, value.ErrorFromData(failure))
	}
	return result, nil
}

// thisMachine owes nothing to the inventory or the flags. Many plugins count on the Ruby that Bolt brings, so it offers the one on PATH.
func thisMachine() *value.Target {
	target := &value.Target{Name: "localhost", Transport: "local", Settings: value.NewHash()}
	if ruby, err := exec.LookPath("ruby"); err == nil {
		target.Settings.Set("interpreters", value.NewHash().Set(".rb", value.String(ruby)))
		target.Features = []string{"puppet-agent"}
	}
	return target
}
