// Package remote holds the steps that work on a machine: command, script,
// task, upload, download, resources and wait, and what apply blocks need.
package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/secret"
	"pecdm/runner/value"
	"pecdm/tasks/project"
	"pecdm/tasks/remote/internal/shell"
	"pecdm/tasks/transport"
)

const (
	textType  = "Variant[String[1], Sensitive[String[1]]]"
	runAsType = "Optional[String[1]]"
	envType   = "Optional[Hash]"

	// longFetches is how many machines may send long output at once.
	longFetches = 6
)

// Remote runs steps over a pool of connections.
type Remote struct {
	Pool    *transport.Pool
	Project *project.Project
	Secrets *secret.Redactor
	// Procedures and Transfers are the tasks that are written in Go, by name.
	Procedures map[string]Procedure
	Transfers  map[string]Transfer
	// Hiera, if set, picks the data for an apply block by the variables of its target.
	Hiera func(variable func(name string) (value.Value, bool)) (project.Hierarchy, error)

	mu       sync.Mutex
	machines map[*transport.Node]*machine
	fetching shell.Turns
	budget   *budget
	// searched has as its keys the folders that have been rid of abandoned downloads.
	searched sync.Map
}

// Actions returns the kinds of step.
func (r *Remote) Actions() []runner.Action {
	actions := []runner.Action{command{r}, script{r}, task{r}, upload{r}, download{r}, resources{r}, wait{r},
		apply{r}, applyPrep{r}, write{r}, changeHere{r, kindWriteHere}, changeHere{r, kindDeleteHere}}
	for i, action := range actions {
		actions[i] = supportedOnly{action}
	}
	return actions
}

// Supported refuses targets of Bolt's other transports. A plan may look at
// those, but no step can reach them.
func Supported(targets ...*value.Target) error {
	var problems []error
	for _, target := range targets {
		if target.Transport != "ssh" && target.Transport != "local" {
			problems = append(problems, fmt.Errorf("target '%s' uses the %s transport, which is not supported; only ssh and local are", target, target.Transport))
		}
	}
	return errors.Join(problems...)
}

type supportedOnly struct{ runner.Action }

func (s supportedOnly) Prepare(ctx context.Context, call runner.Call) (runner.Work, error) {
	if err := Supported(call.Target); err != nil {
		return nil, err
	}
	return s.Action.Prepare(ctx, call)
}

// onTargets is the syntax of a step that runs as a user on targets.
func onTargets(kind string, keys map[string]string, required ...string) plan.Syntax {
	keys["run_as"] = runAsType
	return plan.Syntax{Kind: kind, Keys: keys, Required: required, OnTargets: true}
}

func (r *Remote) machine(target *value.Target) *machine {
	node := r.Pool.Node(target)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.machines == nil {
		r.machines = map[*transport.Node]*machine{}
		r.fetching = make(shell.Turns, longFetches)
	}
	if r.machines[node] == nil {
		r.machines[node] = r.newMachine(target)
	}
	return r.machines[node]
}

// on is where, and as whom, a call's work runs.
func (r *Remote) on(call runner.Call) onMachine {
	// Naming the user here keeps receipts findable after the inventory changes.
	runAs := call.Inputs.Text("run_as")
	if runAs == "" {
		runAs = call.Target.Settings.Text("run-as")
	}
	m := r.machine(call.Target)
	return onMachine{machine: m, user: shell.User{Host: m.host, RunAs: runAs, Secrets: r.Secrets, Say: call.Say, Show: call.Show,
		PrivateOutput: call.Inputs.Has(runner.KindTask), Draining: call.Draining}}
}

// Identify is runner.Machines's: a machine without an id is known by its host key.
func (r *Remote) Identify(ctx context.Context, target *value.Target) (string, error) {
	return r.Pool.Node(target).Identity(ctx)
}

// Recognise returns the one of those earlier values of Identify whose host key the machine
// proves that it has, or "" if it has none of them. A machine that does not answer is an error.
func (r *Remote) Recognise(ctx context.Context, target *value.Target, identities []string) (string, error) {
	return r.Pool.Node(target).Recognise(ctx, identities)
}

// Tidy removes every receipt that has been released on the target, and returns nil once
// they are gone. If there is none it does nothing. It takes a turn of its own, so it must
// not be called within a Hold.
func (r *Remote) Tidy(ctx context.Context, target *value.Target) error {
	m := r.machine(target)
	if !m.untidy() {
		return nil
	}
	if target.Presence != value.Running {
		return fmt.Errorf("cannot remove the spent receipts on %s, which is not running", target)
	}
	defer r.Hold(ctx, target)()
	if err := m.tidy(ctx); err != nil {
		return fmt.Errorf("cannot remove the spent receipts on %s: %w", target, err)
	}
	return nil
}

// Close tidies up on each machine that is still connected.
func (r *Remote) Close(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var closing sync.WaitGroup
	for _, m := range r.machines {
		closing.Go(func() { m.close(ctx, true) })
	}
	closing.Wait()
}
