// Package engine wires the runner to a project and a deployment: every kind of
// step, every plan function, and the way to find plans and targets.
package engine

import (
	"context"
	"maps"
	"slices"
	"sync"

	"pecdm/cmd/pecdm/internal/backup"
	"pecdm/cmd/pecdm/internal/deployment"
	"pecdm/cmd/pecdm/internal/hooks"
	"pecdm/plans"
	"pecdm/runner"
	"pecdm/runner/expr"
	"pecdm/runner/secret"
	"pecdm/runner/value"
	"pecdm/tasks/inventory"
	"pecdm/tasks/machines"
	"pecdm/tasks/pe"
	"pecdm/tasks/project"
	"pecdm/tasks/remote"
	"pecdm/tasks/spec"
	"pecdm/tasks/terraform"
	"pecdm/tasks/transport"
)

// Config is what the command line says of where things are.
type Config struct {
	Deployment *deployment.Deployment
	// Project and Inventory are the user's. The built-in modules and the project's folder are added to them.
	Project   project.Options
	Inventory inventory.Options
	Transport transport.Options
	// InventoryDir is where a deployment's inventory is written.
	InventoryDir string
	// Hooks is nil unless the run calls the operator's own plans from the built-in ones.
	Hooks   *hooks.Hooks
	Backups *backup.Keeper
	Secrets *secret.Redactor
	Warn    func(string)
	// Functions are the plan functions that print.
	Functions expr.Functions
	// Ask puts a plan's question to the operator. It is nil if there is no terminal.
	Ask func(ctx context.Context, question string, secret bool) (string, error)
}

// Decisions are what steps leave to the deployment's life cycle.
type Decisions struct {
	Operator     terraform.Operator
	AllowReplace []string
	// MayOverwrite lists the aliases of the nodes that a restore may clear.
	MayOverwrite func() []string
	// These are as in terraform.Action, machines.Machines and pe.Functions.
	Replacing  func(alias string) error
	AskReplica func(ctx context.Context, servers *value.Hash) (doubt string, err error)
	AskSide    func(ctx context.Context, servers *value.Hash) (problem string, err error)
	Password   func() (string, error)
	// IsNewPassword says whether a password is to be set in PE, and RememberPassword is called once it has been.
	IsNewPassword    func(value.Value) bool
	RememberPassword func() error
	// Confirm asks the operator before what it names is done to the items.
	Confirm func(ctx context.Context, what string, items []string) error
	// FindMachines has the engine's Module find the deployment's nodes.
	FindMachines func(context.Context) error
}

// Engine is the runner's environment, and the parts of it that commands use by themselves.
type Engine struct {
	runner.Environment
	Project   *project.Project
	Remote    *remote.Remote
	Terraform terraform.Action
	// Module looks after the deployment's Terraform module.
	Module *machines.Machines
	// Inventory is read when a target is first named.
	Inventory func() (*inventory.Inventory, error)

	config       Config
	findMachines func(context.Context) error
	// written is about the file that Inventory has read.
	written machines.Written
	changes inventory.Changes
	asking  sync.Mutex
}

// New connects to nothing yet.
func New(ctx context.Context, config Config, decide Decisions) (*Engine, error) {
	d := config.Deployment
	config.Project.Builtin, config.Transport.Pins = plans.Modules(), d
	found, err := project.Open(config.Project)
	if err != nil {
		return nil, err
	}
	if !config.Project.BuiltinOnly && (config.Hooks == nil || !machines.ReadWritten(found.Dir).Untouched()) {
		config.Inventory.ProjectDir = found.Dir
	}
	e := &Engine{Project: found, config: config, findMachines: decide.FindMachines}
	e.Inventory = sync.OnceValues(func() (*inventory.Inventory, error) { return e.loadInventory(ctx) })
	e.Remote = &remote.Remote{Project: found, Secrets: config.Secrets, Procedures: pe.Procedures(), Hiera: e.hiera().ForApply,
		Transfers: config.Backups.Transfers(), Pool: transport.NewPool(config.Transport)}
	e.Module = &machines.Machines{
		Deployment: d, Modules: plans.Terraform(), InventoryDir: config.InventoryDir, Warn: config.Warn,
		AskReplica: decide.AskReplica, AskSide: decide.AskSide, RebuildsReplica: slices.Contains(decide.AllowReplace, string(spec.Replica)),
	}
	maps.Copy(e.Remote.Procedures, e.Module.Procedures())
	e.Terraform = terraform.Action{
		Deployment: d, Path: e.terraformPath, Secrets: config.Secrets,
		Operator: decide.Operator, AllowReplace: decide.AllowReplace, Replacing: decide.Replacing,
		Observe: e.Module.Observe, Amend: e.Module.Amend, Except: e.Module.Except, Vet: e.Module.Vet,
		StandsFor: e.Module.StandsFor, RoleAt: e.Module.RoleAt, Warn: config.Warn,
	}
	e.Environment = runner.Environment{
		Actions: map[string]runner.Action{}, Functions: e.ownFunctions(decide), Machines: e, Secrets: config.Secrets, Warn: config.Warn,
		Hold: e.Remote.Hold, Tidy: e.Remote.Tidy, Recognise: e.Remote.Recognise, FindRoot: e.findRoot,
		Listed: func(name string) bool { return e.listed(ctx, name) }, FormerSteps: formerSteps(),
		Modules: expr.NewModules(found), Readings: e.readings(), Current: e.Current, Aside: e.Aside, Mentioned: found.Mentioned,
	}
	others := []expr.Functions{e.silentAside(config.Functions), e.targetFunctions(),
		e.Module.Functions(), config.Backups.Functions(), pe.Functions(d, decide.Password)}
	for _, more := range others {
		maps.Copy(e.Functions, more)
	}

	for _, action := range append(e.Remote.Actions(), e.Terraform) {
		e.Actions[action.Syntax().Kind] = action
	}
	e.Actions[runner.KindTask] = tasks{Action: e.Actions[runner.KindTask], engine: e}
	language := e.Language()
	language.Aliases = found.TypeAlias
	e.Library = project.Plans{Project: found, Language: language}
	if config.Hooks != nil {
		e.Library = hookLibrary{e.Library, config.Hooks.Plans}
	}
	return e, nil
}

// Close ends its connections.
func (e *Engine) Close(ctx context.Context) {
	e.Remote.Close(ctx)
	_ = e.Remote.Pool.Close() // nothing more will be sent
}
