package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/pe"
	"pecdm/tasks/spec"
)

const failoverPlan = "pecdm::failover"

// Failover has the replica take the primary's place, or resumes that, or records that someone has done it by hand.
func (m *Manager) Failover(ctx context.Context, given Given) (*Result, error) {
	now, err := m.requireMachines()
	if err != nil {
		return &Result{}, err
	}
	job, err := m.ownJob(ctx, failoverPlan, now, given)
	if err != nil {
		return &Result{}, err
	}
	calledOff := value.Truthy(job.Arguments.Get("cancel"))
	if calledOff && now.phase != spec.FailingOver {
		return &Result{}, errors.New("parameter 'cancel': no failover is under way, so there is none to call off")
	}
	result := &Result{}
	if m.dryRun() {
		// Afterwards the deployment has, in memory, the roles that it would have.
		m.describeNodes(ctx, result, nil)
	}
	if !calledOff {
		if err := m.agreeToFailover(ctx, value.Truthy(job.Arguments.Get("fenced"))); err != nil {
			return result, err
		}
	}

	before := result
	result, err = m.execute(ctx, m.Engine.Environment, job, m.session())
	result.Changed, result.CalledOff = result.Changed || now.phase == spec.FailingOver, calledOff
	if m.dryRun() {
		result.dropNeedless()
		result.Nodes, result.ConsoleURL, result.StandIn = before.Nodes, before.ConsoleURL, before.StandIn
		return result, err
	}
	m.describeNodes(ctx, result, err)
	if err != nil || calledOff {
		return result, err
	}
	return result, m.leftBehind(result)
}

// agreeToFailover refuses a failover that cannot work, and asks about one that has not begun.
func (m *Manager) agreeToFailover(ctx context.Context, fenced bool) error {
	found, err := m.inspect(ctx)
	if err != nil {
		return err
	}
	stakes, err := found.Takeover(m.deployment.Recovery(), fenced)
	if stop, stopped := errors.AsType[*runner.Stop](err); stopped && stop.Kind == pe.KindNoReplica {
		stop.Choices = append(stop.Choices, m.withoutReplica(ctx, found)...)
	}
	if err != nil || stakes == nil {
		return err
	}
	return m.operator.Confirm(ctx, fmt.Sprintf("This fails the deployment '%s' over to its replica:", m.deployment.Name), stakes)
}

// withoutReplica are the ways on when none can take over.
func (m *Manager) withoutReplica(ctx context.Context, found pe.Inspection) []runner.Choice {
	if loss := found.Loss(); loss != nil {
		loss.Failover = nil
		return m.waysOut(ctx, loss, false)
	}
	switch now := pictureOf(m.deployment); {
	case now.Open:
		return []runner.Choice{instead("open-source Puppet has none. To be ready for the loss of the primary", "backup")}
	case !now.Replica && !now.Existing:
		return []runner.Choice{instead("to add one", "provision", "replica=true")}
	}
	return []runner.Choice{instead("to see what would give it a good one", "provision", "--dry-run")}
}

// leftBehind warns of the nodes that a failover could not work on. One that runs may still be talking to the old primary, and is an error.
func (m *Manager) leftBehind(result *Result) error {
	var running []string
	for _, n := range result.Nodes {
		switch {
		case !n.Unwell():
		case n.Health == "":
			running = append(running, fmt.Sprintf("%s (%s)", n.Name, n.Role))
		default:
			n.Warnings = append(n.Warnings, fmt.Sprintf("%s; '%s' brings it back, under the new primary", n.Reason, m.operator.Command("provision")))
		}
	}
	if running == nil {
		return nil
	}
	next := instead("to reconnect them, once they answer", "provision")
	if m.deployment.Phase() == spec.Upgrading {
		next = instead("to see how to finish the upgrade", "status")
	}
	return &runner.Stop{Kind: KindUnhealthy, Choices: []runner.Choice{next}, Msg: "the replica has taken over. These nodes do not answer, " +
		"or lack a certificate or its version, and have not been reconnected: " + strings.Join(running, ", ")}
}

// checkReplicaStays refuses to drop the replica while the primary is in the slot that Terraform would delete for that.
func (m *Manager) checkReplicaStays(wanted *value.Hash) error {
	first, shape := spec.Alias{Role: spec.Primary}, spec.ShapeOf(wanted)
	if shape.Replica || shape.Existing || m.deployment.Roles().Now(first) == first {
		return nil
	}
	return fmt.Errorf("parameter 'replica': since the failover, the primary is the machine that was made as the replica, "+
		"and Terraform would delete it; first have a replica, and fail back with '%s'", m.operator.Command("failover"))
}

// warnOfNoReplica is for a deployment whose former primary has yet to be rebuilt.
func (m *Manager) warnOfNoReplica(result *Result) {
	if slices.ContainsFunc(result.Nodes, func(n *Node) bool { return n.Health == pe.Fenced }) {
		result.Warnings = append(result.Warnings, fmt.Sprintf("there has been no replica since the failover; "+
			"'%s' rebuilds the former primary as one, and erases it", m.operator.Command("provision --allow-replace replica")))
	}
}
