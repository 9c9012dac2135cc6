// Package remote holds the steps that work on a machine: command, script,
// task, upload, download, resources and wait.
package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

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

	// tidyLimit is how long a machine has to remove the last receipts.
	tidyLimit = 5 * time.Second
)

// Remote runs steps over a pool of connections.
type Remote struct {
	Pool    *transport.Pool
	Project *project.Project
	Secrets *secret.Redactor
	// Procedures are the tasks that are written in Go, by name.
	Procedures map[string]Procedure

	mu     sync.Mutex
	hosts  map[*transport.Node]*shell.Host
	budget *budget
}

// Actions returns the kinds of step.
func (r *Remote) Actions() []runner.Action {
	actions := []runner.Action{command{r}, script{r}, task{r}, upload{r}, download{r}, resources{r}, wait{r}}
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

func (r *Remote) host(target *value.Target) *shell.Host {
	node := r.Pool.Node(target)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hosts == nil {
		r.hosts = map[*transport.Node]*shell.Host{}
	}
	if r.hosts[node] == nil {
		r.hosts[node] = shell.NewHost(target, node)
	}
	return r.hosts[node]
}

func (r *Remote) user(call runner.Call) shell.User {
	// Naming the user here keeps receipts findable after the inventory changes.
	runAs := call.Inputs.Text("run_as")
	if runAs == "" {
		runAs = call.Target.Settings.Text("run-as")
	}
	return shell.User{Host: r.host(call.Target), RunAs: runAs, Secrets: r.Secrets, Say: call.Say, Show: call.Show,
		PrivateOutput: call.Inputs.Has(runner.KindTask), Draining: call.Draining}
}

// Identify is runner.Machines's: a machine without an id is known by its host key.
func (r *Remote) Identify(ctx context.Context, target *value.Target) (string, error) {
	return r.Pool.Node(target).Identity(ctx)
}

// Close tidies up on each machine that is still connected.
func (r *Remote) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, tidyLimit)
	defer cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	var closing sync.WaitGroup
	for _, host := range r.hosts {
		closing.Go(func() { host.Close(ctx) })
	}
	closing.Wait()
}
