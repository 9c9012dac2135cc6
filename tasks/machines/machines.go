// Package machines is pecdm's side of the contract with its Terraform modules:
// it turns parameters into a module and its variables, and outputs into targets.
package machines

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"pecdm/runner"
	"pecdm/runner/expr"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// Deployment is what outlives a run.
type Deployment interface {
	ID() string
	Dir() string
	// Shared reports whether other machines use the deployment too.
	Shared() bool
	Destroyed() time.Time
	// Locked reports whether this run may write in Dir. Scratch is a folder
	// that any run may write in, and that goes with it.
	Locked() bool
	Scratch() (string, error)
	Secret(name string, generate func() (string, error)) (string, error)
	// Parameters, Variables and Module are those remembered. Variables is nil
	// before the first apply.
	Parameters() *value.Hash
	Variables() *value.Hash
	Module() string
	// These offer what is to be remembered before the first change. Variables may be nil.
	Propose(parameters, variables *value.Hash)
	ProposeModule(digest string)
	ProposeAlias(name, alias string)
}

// roleKeeper is a Deployment that records which role each slot has. Without that, a machine has the role that it was made for.
type roleKeeper interface {
	Roles() spec.Roles
	ProposeRole(spec.Slot, spec.Alias)
	Fenced() *spec.Fenced
	ProposeFenced(stays bool)
}

// Machines holds the plan functions that need a deployment.
type Machines struct {
	Deployment Deployment
	// Modules has one folder for each provider.
	Modules fs.FS
	// InventoryDir is where write_inventory writes.
	InventoryDir string
	Warn         func(string)
	// AskReplica is given the servers, as pecdm::machines would return them, before a
	// stopped primary is started. It says why the replica may have been promoted, or nothing.
	AskReplica func(ctx context.Context, servers *value.Hash) (doubt string, err error)
	// AskSide is given the parameter of pecdm::ask_side, before the other side is restarted. It says what is wrong, or nothing.
	AskSide func(ctx context.Context, servers *value.Hash) (problem string, err error)
	// Given are the parameters on provision's command line. They are nil in any other run.
	Given *value.Hash
	// RebuildsReplica is set if the operator lets a former primary become the new replica.
	RebuildsReplica bool
	// Doomed are the ids of machines that the operator has asked to have made anew.
	Doomed []string

	mu sync.Mutex
	// copies are those of the work folder that this run has made for dry runs.
	copies   []string
	applying application
	// switching is the last stop or start, unless the module has been applied as a whole since.
	switching switching
	latest    []*value.Target
}

// application is the module, the parameters and the variables that a run has offered.
type application struct {
	dir                   string
	parameters, variables *value.Hash
	provider              provider
	sizing                sizing
}

// applicationIn gives the run's application, and whether dir is its module's.
func (m *Machines) applicationIn(dir string) (application, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.applying, sameFolder(dir, m.applying.dir)
}

// proposeVariables lays some variables over those that the run has offered.
func (m *Machines) proposeVariables(changed *value.Hash) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.applying.variables = m.applying.variables.Merge(changed)
	m.Deployment.Propose(nil, m.applying.variables)
}

// Functions returns them by name.
func (m *Machines) Functions() expr.Functions {
	return expr.Functions{
		"pecdm::module":            m.module,
		"pecdm::saved_module":      m.savedModule,
		"pecdm::as_they_are":       asTheyAre,
		"pecdm::nodes":             m.nodes,
		"pecdm::of_edition":        ofEdition,
		"pecdm::hosts":             m.hosts,
		"pecdm::require_running":   m.requireRunning,
		"pecdm::write_inventory":   m.writeInventory,
		"pecdm::to_switch":         m.toSwitch,
		"pecdm::require_switch":    m.requireSwitch,
		"pecdm::narrow_to_switch":  m.narrowToSwitch,
		"pecdm::require_switched":  m.requireSwitched,
		"pecdm::may_start_primary": m.mayStartPrimary,
		"pecdm::note_stopped":      m.noteStopped,
	}
}

// Hashes checks that a plan function was given count arguments, each a Hash.
func Hashes(args []value.Value, count int) ([]*value.Hash, error) {
	if len(args) != count {
		return nil, fmt.Errorf("expects %d arguments, got %d", count, len(args))
	}
	hashes := make([]*value.Hash, count)
	for i, arg := range args {
		switch arg := arg.(type) {
		case *value.Hash:
			hashes[i] = arg
		case value.Unknown:
			return nil, arg
		default:
			return nil, fmt.Errorf("argument %d must be a Hash, not %s", i+1, value.TypeName(arg))
		}
	}
	return hashes, nil
}

// Check reports what stands in the way of making machines with these
// parameters, which have been through Complete. It changes nothing.
func (m *Machines) Check(ctx context.Context, parameters *value.Hash) error {
	if _, err := authorizedKeys(parameters); err != nil {
		return err
	}
	if spec.ShapeOf(parameters).Existing {
		if m.Deployment.Variables() == nil {
			return nil
		}
		return CheckFixed(m.Deployment.Parameters(), parameters)
	}
	chosen, err := providerOf(parameters)
	if err != nil {
		return err
	}
	_, keyErr := m.usersKey(chosen, parameters)
	source, moduleErr := m.source(chosen, parameters)
	if moduleErr == nil {
		_, moduleErr = m.sizingFor(chosen, parameters, source)
	}
	problems := []error{keyErr, moduleErr}
	if m.Deployment.Variables() != nil {
		problems = append(problems, CheckFixed(m.Deployment.Parameters(), parameters))
	} else if chosen.ready != nil {
		problems = append(problems, chosen.ready(ctx))
	}
	return errors.Join(problems...)
}

// module is the chore that puts the module for these parameters in the work folder.
// It gives a terraform step's dir, vars and protect.
func (m *Machines) module(ctx context.Context, args []value.Value) (value.Value, error) {
	hashes, err := Hashes(args, 1)
	if err != nil {
		return nil, err
	}
	parameters := Complete(spec.Only(spec.ForMachines, hashes[0]))
	if unknown, ok := value.Find[value.Unknown](parameters); ok {
		return nil, unknown
	}
	if err := m.CheckRecorded(); err != nil {
		return nil, err
	}
	if err := m.Check(ctx, parameters); err != nil {
		return nil, value.AsError(err, "pecdm/bad-input")
	}
	lasting := parameters.Without(spec.Names(spec.OneRun)...)
	if spec.ShapeOf(parameters).Existing {
		// Variables, even if nothing reads them, say that the deployment has machines.
		m.Deployment.Propose(lasting, value.NewHash().Set("deployment_id", value.String(m.Deployment.ID())))
		return noModule(parameters), nil
	}
	chosen, _ := m.provider(parameters) // Check has seen to it
	variables, err := m.variables(chosen, parameters)
	if err != nil {
		return nil, err
	}
	source, err := m.source(chosen, parameters)
	if err != nil {
		return nil, moduleError(err)
	}
	sizes, err := m.sizingFor(chosen, parameters, source)
	if err != nil {
		return nil, err
	}
	m.warnOfEmptyRoles(sizes)
	variables = variables.Merge(sizes.variables(m.Deployment.Variables()))
	digest, files := m.chooseModule(parameters, source)
	m.Deployment.Propose(lasting, variables)
	m.Deployment.ProposeModule(digest)
	return m.checkOut(digest, files, func(dir string) value.Value {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.switching = switching{}
		m.applying = application{dir: dir, parameters: parameters, variables: variables, provider: chosen, sizing: sizes}
		return describe(chosen, dir, parameters, variables)
	})
}

// noModule is what existing machines have in its place.
func noModule(parameters *value.Hash) *runner.Chore {
	return &runner.Chore{Value: value.NewHash().Set("parameters", parameters)}
}

// Observe is told the outputs of each Terraform plan. It pins the cloud
// account, so that it is remembered before anything is made in it.
func (m *Machines) Observe(dir string, outputs *value.Hash) {
	if _, ours := m.applicationIn(dir); ours && outputs.Text("account") != "" {
		m.proposeVariables(value.NewHash().Set("account", value.String(outputs.Text("account"))))
	}
}

// savedModule is module for the deployment as it was last applied. It reads no
// key file, which may be long gone; with the argument 'destroy', neither does
// the module look anything up.
func (m *Machines) savedModule(_ context.Context, args []value.Value) (value.Value, error) {
	parameters, variables := m.Deployment.Parameters(), m.Deployment.Variables()
	if variables == nil {
		return nil, errors.New("this deployment has no machines")
	}
	if spec.ShapeOf(parameters).Existing {
		return noModule(parameters), nil
	}
	chosen, err := m.provider(parameters)
	if err != nil {
		return nil, err
	}
	if len(args) > 0 && args[0] == value.String("destroy") && chosen.cloud {
		variables = variables.Merge(nil).Set("destroy", value.Boolean(true))
	}
	return m.checkOut(m.Deployment.Module(), nil, func(dir string) value.Value { return describe(chosen, dir, parameters, variables) })
}

func describe(chosen provider, dir string, parameters, variables *value.Hash) *value.Hash {
	return value.NewHash().
		Set("dir", value.String(dir)).
		Set("vars", variables).
		Set("protect", chosen.protected(parameters)).
		Set("parameters", parameters)
}
