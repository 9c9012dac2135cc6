package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/plans"
	"pecdm/runner"
	"pecdm/runner/document"
	"pecdm/runner/expr"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/inventory"
	"pecdm/tasks/machines"
	"pecdm/tasks/pe"
	"pecdm/tasks/project"
	"pecdm/tasks/remote"
	"pecdm/tasks/terraform"
	"pecdm/tasks/transport"
)

// engine is the runner with every kind of step wired in.
type engine struct {
	runner.Environment
	project   *project.Project
	remote    *remote.Remote
	terraform terraform.Action
	machines  *machines.Machines
	// inventory is read when a target is first named.
	inventory    func() (*inventory.Inventory, error)
	allowReplace []string
	operator     *operator
}

func (e *engine) close(ctx context.Context) {
	e.remote.Close(ctx)
	_ = e.remote.Pool.Close() // nothing more will be sent
}

// Resolve is runner.Machines's.
func (e *engine) Resolve(ctx context.Context, spec value.Value) ([]*value.Target, error) {
	loaded, err := e.inventory()
	if err != nil {
		return nil, err
	}
	return loaded.Resolve(ctx, spec)
}

func (e *engine) listed(name string) bool {
	loaded, err := e.inventory()
	return err == nil && loaded.Lists(name)
}

// Identify is runner.Machines's.
func (e *engine) Identify(ctx context.Context, target *value.Target) (string, error) {
	return e.remote.Identify(ctx, target)
}

// usesProject reports whether the command has to do with the user's Bolt
// project. A fault in one must not stand in the way of a destroy.
func (inv *invocation) usesProject() bool {
	group, _, _ := strings.Cut(inv.command, " ")
	return group == "plan" || group == "task" || group == "command"
}

// start wires the engine, once.
func (inv *invocation) start(ctx context.Context) (*engine, error) {
	if inv.engine != nil {
		return inv.engine, nil
	}
	if err := inv.openDeployment(false); err != nil {
		return nil, err
	}
	c, d := inv.console, inv.deployment
	home, _ := os.UserHomeDir() // without one there are no defaults to read
	options := project.Options{WorkDir: inv.workDir, Dir: inv.flags.projectDir, EnvDir: os.Getenv("BOLT_PROJECT"), Home: home,
		Builtin: plans.Modules(), BuiltinOnly: !inv.usesProject(), Warn: c.Warn}
	if inv.flags.modulepath != "" {
		options.Modulepath = filepath.SplitList(inv.flags.modulepath)
	}
	found, err := project.Open(options)
	if err != nil {
		return nil, err
	}
	var prompt func(string) (string, error)
	if c.Interactive() {
		prompt = func(message string) (string, error) { return c.AskSecret(ctx, asQuestion(message)) }
	}
	e := &engine{project: found, allowReplace: inv.replaceable(), operator: &operator{invocation: inv}}
	e.inventory = sync.OnceValues(func() (*inventory.Inventory, error) {
		return inventory.Load(ctx, inv.inventoryOptions(found.Dir, home, prompt))
	})
	e.remote = &remote.Remote{Project: found, Secrets: c.Secrets, Procedures: pe.Procedures(),
		Pool: transport.NewPool(transport.Options{Pins: d, Prompt: prompt, Warn: c.Warn, Home: home, Getenv: os.Getenv})}

	e.Environment = runner.Environment{Actions: map[string]runner.Action{}, Machines: e, Secrets: c.Secrets, Warn: c.Warn,
		Functions: inv.boltFunctions(e), Hold: e.remote.Hold, Tidy: e.remote.Tidy, Recognise: e.remote.Recognise,
		Listed: e.listed, FindRoot: inv.findRoot}
	e.machines = &machines.Machines{Deployment: d, Modules: plans.Terraform(), InventoryDir: inv.projectFolder(), Warn: c.Warn, AskReplica: inv.askReplica}
	maps.Copy(e.Functions, e.machines.Functions())
	maps.Copy(e.Functions, pe.Functions(d, func() (string, error) { return e.operator.password(ctx) }))

	language := plan.Language{Functions: e.Functions, Aliases: found.TypeAlias}
	e.terraform = terraform.Action{Deployment: d, Operator: e.operator, AllowReplace: e.allowReplace, Path: found.Path, Secrets: c.Secrets,
		Observe: e.machines.Observe, Vet: e.machines.Vet, StandsFor: e.machines.StandsFor}
	for _, action := range append(e.remote.Actions(), e.terraform) {
		syntax := action.Syntax()
		e.Actions[syntax.Kind], language.Steps = action, append(language.Steps, syntax)
	}
	e.Library = project.Plans{Project: found, Language: language}
	inv.engine = e
	return e, nil
}

func (inv *invocation) inventoryOptions(projectDir, home string, prompt func(string) (string, error)) inventory.Options {
	if !inv.usesProject() {
		return inventory.Options{}
	}
	return inventory.Options{
		File:          document.ExpandHome(inv.flags.inventoryFile),
		Text:          os.Getenv("BOLT_INVENTORY"),
		ProjectDir:    projectDir,
		Flags:         inv.flags.transportSettings(inv.absolute),
		DefaultsFiles: []string{filepath.Join(home, ".puppetlabs/etc/bolt/bolt-defaults.yaml"), "/etc/puppetlabs/bolt/bolt-defaults.yaml"},
		Prompt:        prompt,
		PullState:     terraform.PullState,
		Warn:          inv.console.Warn,
		Secret:        inv.console.Secrets.Add,
	}
}

// boltFunctions are those of Bolt's that need the inventory or the console.
func (inv *invocation) boltFunctions(e *engine) expr.Functions {
	resolve := func(ctx context.Context, args []value.Value) (value.Array, error) {
		if len(args) != 1 {
			return nil, errors.New("expects one TargetSpec")
		}
		if unknown, ok := value.Find[value.Unknown](args[0]); ok {
			return nil, unknown
		}
		targets, err := e.Resolve(ctx, args[0])
		all := value.Array{}
		for _, target := range targets {
			all = append(all, target)
		}
		return all, err
	}
	functions := expr.Functions{
		"get_targets": func(ctx context.Context, args []value.Value) (value.Value, error) { return resolve(ctx, args) },
		"get_target": func(ctx context.Context, args []value.Value) (value.Value, error) {
			all, err := resolve(ctx, args)
			if err == nil && len(all) != 1 {
				err = fmt.Errorf("'%s' is %d targets, not one", value.Text(args[0]), len(all))
			}
			if err != nil {
				return nil, err
			}
			return all[0], nil
		},
	}
	// For a module to tag its resources with, which proves them ours.
	functions["pecdm::deployment_id"] = func(context.Context, []value.Value) (value.Value, error) {
		return value.String(inv.deployment.ID()), nil
	}
	c := inv.console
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
	tell(func(v value.Value) { c.Say("Error: %s", c.Show(v)) }, "err", "log::error", "log::fatal")
	tell(func(v value.Value) {
		if c.Verbose {
			c.Say("%s", c.Show(v))
		}
	}, "info", "debug", "log::info", "log::debug", "log::trace")
	return functions
}
