// Package lifecycle has the operations on a deployment, one to a file: provision,
// upgrade, backup, restore, failover, renew, stop and start, roll, destroy, status, adopt, and running a user's plan.
// Each takes a picture of the deployment, refuses what it must, runs a plan, and records what that came to.
// It reads no command line and prints nothing.
package lifecycle

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"pecdm/cmd/pecdm/internal/deployment"
	"pecdm/cmd/pecdm/internal/engine"
	"pecdm/cmd/pecdm/internal/outline"
	"pecdm/runner"
	"pecdm/tasks/spec"
	"pecdm/tasks/terraform"
)

// Operator is the person at the command line. A refusal, or having nobody to ask, is a *runner.Stop.
type Operator interface {
	terraform.Operator
	// ConfirmChanges asks before a finished deployment gets other parameters. Plan says what
	// Terraform would make of them, which takes a while, and so is only for a question that is really put.
	ConfirmChanges(ctx context.Context, changes []string, plan func() []string) error
	// Confirm asks before something that cannot be undone. A dry run only shows the question.
	Confirm(ctx context.Context, stakes string, items []string) error
	// NewPassword asks for a console password that passes the check, and PresentPassword
	// for the one that PE has. Each is empty if none was typed.
	NewPassword(ctx context.Context, check func(string) error) (string, error)
	PresentPassword(ctx context.Context) (string, error)
	// Observer follows the run that is about to start, which has those parts.
	Observer(parts outline.Outline) runner.Observer
	// Command spells out a pecdm command so that it means this deployment.
	Command(words string) string
}

// Options say how the operator wants an operation done.
type Options struct {
	// Job has the flags of every job. Its plan and arguments are left empty.
	Job runner.Job
	// Holder is what others are told holds the deployment.
	Holder string
	// ListNodes has a provision or an upgrade find its nodes even if it does not get as far as reporting them.
	ListNodes bool
	// Announce and Draining are as in runner.Session.
	Announce func(text string)
	Draining <-chan struct{}
}

// Manager carries out one operation on one deployment.
type Manager struct {
	// Engine also serves the commands that are no operation, such as 'task run'.
	Engine *engine.Engine

	deployment *deployment.Deployment
	config     engine.Config
	operator   Operator
	options    Options

	// keepHooks has the deployment remember the run's hooks, once.
	keepHooks func() error
	// password is the console's, once one has been chosen.
	password string
	// primaryGone is set, until the first change, when the primary was found to be lost and may be replaced.
	primaryGone atomic.Bool
	// restoring is set in a restore, whose phase and version a new primary does not change.
	restoring bool
	// doomed has the lines of the destroys that the operator has agreed to.
	doomed []string
	asking sync.Mutex
}

// New takes a deployment that has been opened and, if it exists and is to change, locked.
func New(ctx context.Context, config engine.Config, operator Operator, options Options) (*Manager, error) {
	m := &Manager{deployment: config.Deployment, config: config, operator: operator, options: options}
	m.keepHooks = sync.OnceValue(func() error { return m.config.Hooks.Keep() })
	inferRecord(m.deployment)
	// The plans protect a node by its alias, and the operator may give its certname.
	aliases, allowed := m.deployment.Aliases(), slices.Clip(options.Job.AllowReplace)
	for _, name := range options.Job.AllowReplace {
		if alias, known := aliases[name]; known {
			allowed = append(allowed, alias)
		}
	}
	m.options.Job.AllowReplace = allowed

	var err error
	m.Engine, err = m.newEngine(ctx)
	return m, err
}

func (m *Manager) newEngine(ctx context.Context) (*engine.Engine, error) {
	return engine.New(ctx, m.config, engine.Decisions{
		Operator:         terraformOperator{m.operator, m},
		AllowReplace:     m.options.Job.AllowReplace,
		MayOverwrite:     m.mayOverwrite,
		Replacing:        m.replacing,
		AskReplica:       m.askReplica,
		AskSide:          m.askSide,
		Password:         func() (string, error) { return m.consolePassword(ctx) },
		IsNewPassword:    m.isNewPassword,
		RememberPassword: m.rememberPassword,
		Confirm:          m.confirm,
		FindMachines: func(ctx context.Context) error {
			_, err := m.Find(ctx)
			return err
		},
	})
}

func (m *Manager) dryRun() bool { return m.options.Job.DryRun }

func (m *Manager) mayReplace(role spec.Role) bool {
	return slices.Contains(m.options.Job.AllowReplace, string(role))
}

// terraformOperator does not ask twice about the same destroy.
type terraformOperator struct {
	terraform.Operator
	manager *Manager
}

func (o terraformOperator) ConfirmDestroy(ctx context.Context, changes []string) error {
	m := o.manager
	m.asking.Lock()
	defer m.asking.Unlock()
	if !slices.ContainsFunc(changes, func(line string) bool { return !slices.Contains(m.doomed, line) }) {
		return nil
	}
	if err := o.Operator.ConfirmDestroy(ctx, changes); err != nil {
		return err
	}
	m.doomed = append(m.doomed, changes...)
	return nil
}
