package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/pe"
	"pecdm/tasks/spec"
)

const (
	stopPlan  = "pecdm::stop"
	startPlan = "pecdm::start"
	// KindStopped is the kind of the error for a deployment that was stopped on purpose.
	KindStopped = "pecdm/stopped"
)

// Stop stops the deployment's services and its machines, or resumes that.
func (m *Manager) Stop(ctx context.Context, given Given) (*Result, error) {
	_, job, err := m.powerJob(ctx, stopPlan, given)
	if err != nil {
		return &Result{}, err
	}
	result, err := m.execute(ctx, m.Engine.Environment, job, m.session())
	m.describeNodes(ctx, result, err)
	return result, err
}

// Start starts the machines that are stopped, and verifies the deployment. It repairs nothing else.
func (m *Manager) Start(ctx context.Context, given Given) (*Result, error) {
	now, job, err := m.powerJob(ctx, startPlan, given)
	if err != nil {
		return &Result{}, err
	}
	result, err := m.execute(ctx, m.Engine.Environment, job, m.session())
	result.Staged, result.Open = now.phase == spec.Staged, now.Open
	m.describeNodes(ctx, result, err)
	if err != nil || m.dryRun() {
		return result, err
	}
	if now.phase == spec.Installing || now.phase == spec.Upgrading {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the machines run, but were not verified, since the deployment is still %s; "+
			"'%s' tells how to go on", now.phase, m.operator.Command("status")))
	}
	// A node that was not asked has no health.
	if slices.ContainsFunc(result.Nodes, func(n *Node) bool { return n.Unwell() && n.Health != "" }) {
		reported, _ := result.Value.(*value.Hash)
		return result, m.unhealthy(ctx, now, result.Nodes, reported)
	}
	return result, nil
}

// powerJob always starts from the top. Every step has a check, and one of Terraform's must not be skipped as history.
func (m *Manager) powerJob(ctx context.Context, name string, given Given) (picture, runner.Job, error) {
	now, err := m.requireMachines()
	if err != nil {
		return now, runner.Job{}, err
	}
	job, err := m.ownJob(ctx, name, now, given)
	if err == nil {
		err = m.requireSettled(now)
	}
	job.Fresh = true
	return now, job, err
}

// confirm is the plan function that asks before a list of things is done, unless that is empty.
func (m *Manager) confirm(ctx context.Context, what string, items []string) error {
	if len(items) == 0 {
		return nil
	}
	return m.operator.Confirm(ctx, fmt.Sprintf("%s of the deployment '%s':", what, m.deployment.Name), items)
}

// requireStarted stops an operation that needs the machines, if they were stopped on purpose and still are.
func (m *Manager) requireStarted(ctx context.Context) error {
	at := m.deployment.Stopped()
	if at.IsZero() {
		return nil
	}
	found, err := m.Find(ctx)
	if err != nil || !slices.ContainsFunc(found.Targets, func(t *value.Target) bool { return t.Presence == value.Stopped }) {
		return err
	}
	return &runner.Stop{Kind: KindStopped, Msg: "the deployment was stopped on purpose at " + at.Format(time.RFC3339),
		Choices: []runner.Choice{{Why: "to start it first", First: []string{"start"}}}}
}

func isRunning(n *Node) bool {
	return n.Address != "" && n.Health != "stopped" && n.Health != pe.Fenced
}

// stoppedOnPurpose is status's error for a deployment that 'pecdm stop' has stopped, and is nil for any other.
// A lost primary is more urgent.
func (m *Manager) stoppedOnPurpose(nodes []*Node) error {
	at := m.deployment.Stopped()
	if at.IsZero() || primaryOf(nodes).Health == "absent" || slices.ContainsFunc(nodes, isRunning) {
		return nil
	}
	lines := []string{"The deployment was stopped on purpose at " + at.Format(time.RFC3339) + "."}
	for _, n := range nodes {
		if n.Health == "absent" {
			lines = append(lines, fmt.Sprintf("%s (%s) no longer exists.", n.Name, n.Role))
		}
	}
	return &runner.Stop{Kind: KindStopped, Msg: strings.Join(lines, "\n"), Choices: []runner.Choice{instead("to start it", "start")}}
}

// warnOfUnfinishedStop is for status, which goes on to judge the nodes as it would any others.
func (m *Manager) warnOfUnfinishedStop(result *Result) {
	at := m.deployment.Stopped()
	if !at.IsZero() && slices.ContainsFunc(result.Nodes, isRunning) {
		result.Warnings = append(result.Warnings, fmt.Sprintf("a stop began at %s, and no start has finished since, "+
			"yet machines are running; '%s' starts all of it, and '%s' stops it",
			at.Format(time.RFC3339), m.operator.Command("start"), m.operator.Command("stop")))
	}
}
