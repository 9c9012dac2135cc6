package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"pecdm/cmd/pecdm/internal/backup"
	"pecdm/runner"
	"pecdm/tasks/spec"
)

// This file has what a restore needs of the operator, and what it costs.

// agreeToRestore looks at the machines before Terraform may change them, and asks if a replica has more than the backup.
func (m *Manager) agreeToRestore(ctx context.Context, r *restore) error {
	if !r.now.hasMachines {
		return nil
	}
	var err, refusal error
	r.found, err = m.tryInspect(ctx)
	if err != nil {
		return err
	}
	replica := ""
	if r.found != nil {
		replica = r.found.ServingReplica()
		refusal = r.found.RefuseBackup(r.ForPlans(), m.deployment.Recovery(), m.mayOverwrite())
	}
	if r.now.finished && !r.resumed && r.found != nil && r.found.HasAgents() && m.config.Backups.HasOtherCA(r.CA) {
		return foreign("the backup %s has another CA than the one that has signed the agents' certificates. "+
			"Leave out from= for the newest that fits, or restore this one into a new deployment with --name", r.CA.Location())
	}
	if r.goesBack && (r.found == nil || !r.found.PrimaryGone() || replica != "") {
		refusal = r.fromBeforeFailover()
	}
	if refusal == nil {
		refusal = m.requirePermission(*r)
	}
	if refusal == nil && replica != "" && !r.resumed {
		refusal = m.operator.Confirm(ctx, "The replica "+replica+" may have what has happened since the backup. "+
			"A restore makes it a copy of the restored primary:", r.lost(nil, m.deployment.ID()))
	}
	if stop, stopped := errors.AsType[*runner.Stop](refusal); stopped && replica != "" && r.found.PrimaryGone() && r.found.Failover() == nil {
		stop.Choices = slices.Concat(r.found.Loss().Failover, stop.Choices)
	}
	return refusal
}

// mayOverwrite lists the aliases whose Puppet may be removed. A restore that is under way has had that permission for the primary.
func (m *Manager) mayOverwrite() []string {
	if m.deployment.Phase() == spec.Restoring {
		return append(slices.Clip(m.options.Job.AllowReplace), string(spec.Primary))
	}
	return m.options.Job.AllowReplace
}

// requirePermission is for a primary that has been installed, whether or not it is still there.
func (m *Manager) requirePermission(r restore) error {
	needed, msg := []string{string(spec.Primary)}, "a restore replaces the primary with the backup "+r.Data.Location()
	if r.goesBack {
		needed = append(needed, string(spec.Replica))
		msg = "the backup " + r.Data.Location() + " is from before the failover, so the two servers change roles again. " +
			"Both are built anew, which erases whatever the former primary still has"
	}
	needed = slices.DeleteFunc(needed, func(alias string) bool { return slices.Contains(m.mayOverwrite(), alias) })
	if len(needed) == 0 || !r.now.phase.IsInstalled() && !r.goesBack {
		return nil
	}
	return &runner.Stop{Kind: "pecdm/protected", Msg: msg, Choices: []runner.Choice{{Why: "to go ahead", Args: allowing(needed...)}}}
}

func (r restore) fromBeforeFailover() error {
	return &runner.Stop{Kind: "pecdm/conflict",
		Msg: "the backup " + r.Data.Location() + " is from before the failover, and its primary's machine has another role now. " +
			"It can be restored here only once both servers are lost, or else into a new deployment with --name",
		Choices: []runner.Choice{instead("to see the other backups", "backup", "list")}}
}

// lost says plainly what does not come back. The nodes, if known, are those of the restored deployment.
func (r restore) lost(nodes []*Node, id string) []string {
	since := func(b *backup.Backup) string {
		return fmt.Sprintf("%s (%s ago)", b.Created.Format(time.RFC3339), backup.Age(time.Since(b.Created)))
	}
	keepsData := r.found != nil && r.found.KeepsDatabase(r.Data.Version)
	var lines []string
	switch {
	case r.Data.Scope == backup.CA && keepsData:
		lines = append(lines, "The backup has only the CA. The code and all settings are lost; PuppetDB's data stay on the database node.")
	case r.Data.Scope == backup.CA:
		lines = append(lines, "The backup has only the CA. PuppetDB's data, the code and all settings are lost.")
	case keepsData:
		lines = append(lines, "Code and settings from after "+since(r.Data)+" are lost. PuppetDB's data stay as the database node has them.")
	default:
		lines = append(lines, "Reports, facts, code and settings from after "+since(r.Data)+" are lost.")
	}
	lines = append(lines,
		"Certificates signed after "+since(r.CA)+" still work, but the CA has a record only of this deployment's nodes.",
		"A certificate revoked since then stays revoked if pecdm or one of those nodes had seen that. Revoke any other again.")
	if r.Data.DeploymentID != id {
		lines = append(lines, "The deployment '"+r.Data.Deployment+"' is not touched. Stop its primary once its agents use this one.")
	}
	was := r.Data.Node(spec.Alias{Role: spec.Primary}).Name
	for _, n := range nodes {
		if n.Role == string(spec.Primary) && n.Name != was && n.Name != n.Role {
			lines = append(lines, fmt.Sprintf("The primary is now %s. Point at it whatever else names %s, such as other agents.", n.Name, was))
		}
	}
	return lines
}
