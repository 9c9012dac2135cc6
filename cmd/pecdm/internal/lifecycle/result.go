package lifecycle

import (
	"context"
	"errors"
	"slices"
	"strings"

	"pecdm/cmd/pecdm/internal/backup"
	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/pe"
	"pecdm/tasks/terraform"
)

// Result is what an operation came to. It is never nil, even beside an error.
type Result struct {
	// Began is set once the operation has got past its checks, and Changed once a step may have changed a machine.
	Began, Changed bool
	Entries        []runner.Entry
	// Value is what the plan returned.
	Value value.Value

	Nodes      []*Node
	ConsoleURL string
	// StandIn is set if the nodes' PE is the sandbox's stand-in.
	StandIn bool
	// Warnings are about the whole deployment.
	Warnings []string
	// Open is set for open-source Puppet, and Staged if only the machines were asked for.
	Open, Staged bool
	// Standing, from Destroy, is what it leaves of the user's own terraform steps.
	Standing []terraform.Standing
	// Backup is the one that was taken or restored or, from Status, the newest. Lost says what a restore has not brought back.
	Backup *backup.Backup
	Lost   []string
	// CalledOff is set if a failover was.
	CalledOff bool
	// Otherwise are more ways on from a failure, for the case that the primary is lost.
	Otherwise []runner.Choice
	// Unfinished, from Status, is the step at which the last provision or upgrade left off, if one did.
	Unfinished *runner.Entry
}

// Node is how one machine stands. What is not known of it is empty.
type Node struct {
	Name, Role, Address, Version string
	// Health is healthy, degraded, unreachable, stopped, absent or fenced, and Reason says why.
	Health, Reason string
	// Upgrading is the version of an upgrade that is unfinished on it.
	Upgrading                              string
	Group, Replication, CertificateExpires string
	Services                               *value.Hash
	Warnings                               []string

	data *value.Hash
}

// Healthy is false for a node that was not asked.
func (n *Node) Healthy() bool { return n.Health == "healthy" }

// Unwell is false for a former primary that is as it should be.
func (n *Node) Unwell() bool { return !n.Healthy() && n.Health != pe.Fenced }

// Data is the node as JSON shows it.
func (n *Node) Data() *value.Hash {
	return n.data.Merge(nil).Set("warnings", value.Strings(n.Warnings))
}

// Steps are the entries that are about machines, as opposed to pecdm's own files and records.
func (r *Result) Steps() []runner.Entry { return slices.DeleteFunc(slices.Clone(r.Entries), isChore) }

// Chores are the entries that Steps leaves out.
func (r *Result) Chores() []runner.Entry {
	return slices.DeleteFunc(slices.Clone(r.Entries), func(e runner.Entry) bool { return !isChore(e) })
}

func isChore(e runner.Entry) bool { return e.Kind == plan.KindChore }

// dropNeedless leaves out the many steps that a deployment has no use for. Only
// Terraform and whole parts of the operation are worth a line when they are left out.
func (r *Result) dropNeedless() {
	r.Entries = slices.DeleteFunc(r.Entries, func(e runner.Entry) bool {
		wholePart := e.Kind == terraformKind || e.Kind == plan.KindPlan && !strings.Contains(e.Step, "/") && r.Staged
		return e.Needless() && !wholePart
	})
}

// read takes the nodes from what the plan function pecdm::report gave.
func (r *Result) read(reported value.Value) {
	report, _ := reported.(*value.Hash)
	r.ConsoleURL, r.StandIn, r.Nodes = report.Text("console_url"), value.Truthy(report.Get("stand_in")), nil
	listed, _ := report.Get("nodes").(value.Array)
	for _, item := range listed {
		data, _ := item.(*value.Hash)
		node := &Node{
			Name: data.Text("name"), Role: data.Text("role"), Address: data.Text("address"), Version: data.Text("version"),
			Health: data.Text("health"), Reason: data.Text("reason"), Upgrading: data.Text("upgrading"),
			Group: data.Text("group"), Replication: data.Text("replication"), CertificateExpires: data.Text("certificate_expires"),
			Services: data.Hash("services"), data: data,
		}
		warnings, _ := data.Get("warnings").(value.Array)
		for _, warning := range warnings {
			node.Warnings = append(node.Warnings, value.Text(warning))
		}
		r.Nodes = append(r.Nodes, node)
	}
}

// describeNodes fills in the nodes after a provision or an upgrade. If the run did not get as
// far as reporting them, they are asked now, and the run's own error remains the one to report.
func (m *Manager) describeNodes(ctx context.Context, result *Result, runErr error) {
	result.dropNeedless()
	defer m.warnOfNoReplica(result)
	result.read(result.Value)
	reported := result.Nodes != nil && !m.dryRun()
	if reported || !m.options.ListNodes || m.deployment.Variables() == nil || errors.Is(runErr, runner.ErrInterrupted) {
		return
	}
	report, err := m.query(ctx, m.Engine, dryRunOf(statusPlan, value.NewHash().Set("probe", value.Boolean(!result.Staged))))
	if err == nil {
		result.read(report.Value)
	}
}
