package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"pecdm/runner"
	"pecdm/runner/value"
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
	now, job, err := m.powerJob(ctx, stopPlan, given)
	if err == nil {
		err = m.requireSettled(now)
	}
	if err != nil {
		return &Result{}, err
	}
	result, err := m.execute(ctx, m.Engine.Environment, job, m.session())
	m.describeNodes(ctx, result, err)
	return result, err
}

// Start starts the machines that are stopped, and verifies the deployment. It repairs nothing else.
func (m *Manager) Start(ctx context.Context, given Given) (*Result, error) {
	now := pictureOf(m.deployment)
	// Until a provision or an upgrade has finished, some services are missing or stopped on purpose.
	whole := now.finished && now.phase == spec.Installed
	defaults := value.NewHash().Set("verify", value.Boolean(whole)).Set("write_inventory", now.parameters.Get("write_inventory"))
	given.Parameters = defaults.Merge(given.Parameters)
	now, job, err := m.powerJob(ctx, startPlan, given)
	if err == nil {
		err = m.requireSettled(now)
	}
	if err != nil {
		return &Result{}, err
	}
	verifies := value.Truthy(job.Arguments.Get("verify"))
	result, err := m.execute(ctx, m.Engine.Environment, job, m.session())
	result.Staged, result.Open = now.phase == spec.Staged, now.Open
	m.describeNodes(ctx, result, err)
	if err != nil || m.dryRun() {
		return result, err
	}
	if !whole && !result.Staged {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the machines run, but the last provision or upgrade has not finished; "+
			"'%s' tells how to go on", m.operator.Command("status")))
	}
	if slices.ContainsFunc(result.Nodes, func(n *Node) bool { return n.Unwell() && (verifies || n.Health != "") }) {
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

// stoppedOnPurpose is status's error for a deployment that 'pecdm stop' has been at, and is nil for any other.
// A lost primary is more urgent.
func (m *Manager) stoppedOnPurpose(nodes []*Node) error {
	at := m.deployment.Stopped()
	if at.IsZero() || primaryOf(nodes).Health == "absent" {
		return nil
	}
	lines := []string{"The deployment was stopped on purpose at " + at.Format(time.RFC3339) + "."}
	choices := []runner.Choice{instead("to start it", "start")}
	var running []string
	for _, n := range nodes {
		switch {
		case n.Health == "absent" && n.Address == "":
			lines = append(lines, fmt.Sprintf("%s (%s) no longer exists.", n.Name, n.Role))
		case n.Address != "" && n.Health != "stopped":
			running = append(running, n.Name)
		}
	}
	if running != nil {
		lines = append(lines, "That stop has not finished, or these have been started since: "+strings.Join(running, ", "))
		choices = append(choices, instead("to stop all of it", "stop"))
	}
	return &runner.Stop{Kind: KindStopped, Msg: strings.Join(lines, "\n"), Choices: choices}
}
