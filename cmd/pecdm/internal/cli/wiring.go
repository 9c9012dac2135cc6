package cli

import (
	"context"
	"os"
	"path/filepath"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/cmd/pecdm/internal/engine"
	"pecdm/cmd/pecdm/internal/lifecycle"
	"pecdm/runner"
	"pecdm/runner/document"
	"pecdm/runner/expr"
	"pecdm/runner/value"
	"pecdm/tasks/inventory"
	"pecdm/tasks/project"
	"pecdm/tasks/terraform"
	"pecdm/tasks/transport"
)

// start gives the flags and the environment to the deployment's life cycle, once.
func (inv *invocation) start(ctx context.Context) (*lifecycle.Manager, error) {
	if inv.manager != nil {
		return inv.manager, nil
	}
	if err := inv.openDeployment(false); err != nil {
		return nil, err
	}
	c, f := inv.console, &inv.flags
	options := lifecycle.Options{
		Job: runner.Job{DryRun: f.dryRun, Fresh: f.fresh, Again: f.again, Concurrency: f.concurrency,
			AllowReplace: f.allowReplace.Value(), Redo: f.redo.Value(), AssumeDone: f.assumeDone.Value()},
		Holder:    inv.holder(),
		ListNodes: c.JSON,
		Draining:  c.Draining,
	}
	if !f.quiet {
		options.Announce = c.Remark
	}
	manager, err := lifecycle.New(ctx, inv.engineConfig(ctx), operator{inv}, options)
	if err != nil {
		return nil, err
	}
	inv.manager = manager
	return manager, nil
}

// startEngine is start for commands that are no operation on the deployment.
func (inv *invocation) startEngine(ctx context.Context) (*engine.Engine, error) {
	manager, err := inv.start(ctx)
	if err != nil {
		return nil, err
	}
	return manager.Engine, nil
}

func (inv *invocation) projectOptions() project.Options {
	home, _ := os.UserHomeDir() // without one there are no defaults to read
	options := project.Options{WorkDir: inv.workDir, Dir: inv.flags.projectDir, EnvDir: os.Getenv("BOLT_PROJECT"), Home: home,
		BuiltinOnly: !inv.command.usesProject(), Warn: inv.console.Warn}
	if inv.flags.modulepath != "" {
		options.Modulepath = filepath.SplitList(inv.flags.modulepath)
	}
	return options
}

func (inv *invocation) engineConfig(ctx context.Context) engine.Config {
	c := inv.console
	config := engine.Config{Deployment: inv.deployment, Project: inv.projectOptions(), InventoryDir: inv.projectFolder(),
		Backups: inv.backups(), Secrets: c.Secrets, Warn: c.Warn, Functions: inv.printingFunctions()}
	var prompt func(string) (string, error)
	if c.Interactive() {
		prompt = func(message string) (string, error) { return c.AskSecret(ctx, asQuestion(message)) }
		config.Ask = func(ctx context.Context, question string, secret bool) (string, error) {
			if secret {
				return c.AskSecret(ctx, asQuestion(question))
			}
			return c.Ask(ctx, asQuestion(question))
		}
	}
	home := config.Project.Home
	config.Transport = transport.Options{Prompt: prompt, Warn: c.Warn, Home: home, Getenv: os.Getenv}
	config.Inventory = inventory.Options{Prompt: prompt, PullWorkspace: terraform.Action{Warn: c.Warn}.Pull,
		Warn: c.Warn, Secret: c.Secrets.Add}
	if inv.command.usesProject() {
		config.Inventory.File = document.ExpandHome(inv.flags.inventoryFile)
		config.Inventory.Text = os.Getenv("BOLT_INVENTORY")
		config.Inventory.Flags = inv.flags.transportSettings(inv.absolute)
		config.Inventory.Transport = inv.flags.transport
		config.Inventory.DefaultsFiles = []string{filepath.Join(home, ".puppetlabs/etc/bolt/bolt-defaults.yaml"),
			"/etc/puppetlabs/bolt/bolt-defaults.yaml"}
	}
	return config
}

// printingFunctions are the plan functions of Bolt's that need the console.
func (inv *invocation) printingFunctions() expr.Functions {
	c, functions := inv.console, expr.Functions{}
	tell := func(say func(value.Value), names ...string) {
		for _, name := range names {
			functions[name] = func(_ context.Context, args []value.Value) (value.Value, error) {
				for _, arg := range args {
					c.Secrets.Learn(arg)
					say(arg)
				}
				return nil, nil
			}
		}
	}
	message := func(verbose bool) func(value.Value) {
		return func(v value.Value) {
			if !inv.flags.dryRun {
				console.Progress{Console: c}.Message(v, verbose)
			}
		}
	}
	tell(message(false), "out::message")
	tell(message(true), "out::verbose")
	tell(func(v value.Value) { c.Say("%s", c.Show(v)) }, "notice")
	tell(func(v value.Value) { c.Say("Warning: %s", c.Show(v)) }, "warning", "log::warn")
	tell(func(v value.Value) { c.Say("Error: %s", c.Show(v)) }, "err", "alert", "crit", "emerg", "log::error", "log::fatal")
	tell(func(v value.Value) {
		if c.Verbose {
			c.Say("%s", c.Show(v))
		}
	}, "info", "debug", "log::info", "log::debug", "log::trace")
	return functions
}
