package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/cmd/pecdm/internal/lifecycle"
	"pecdm/runner"
	"pecdm/runner/value"
)

// signOff ends a run that has left a deployment whole: how it went, its nodes, how to get in, and what to type next.
func (inv *invocation) signOff() {
	c, result := inv.console, inv.result
	inv.summarise(nil)
	c.Print("")
	inv.printNodes()
	inv.printWarnings()
	if result.Staged {
		product := "PE"
		if result.Open {
			product = "Puppet"
		}
		c.Report("The machines are up. '%s' installs %s on them.", inv.spell("provision"), product)
		return
	}
	// After a rerun that found all well, the operator has been told the rest before.
	if !result.Changed {
		return
	}
	if result.ConsoleURL != "" {
		c.Report("Log in as admin; '%s' prints the password.", inv.spell("output "+passwordOutput))
	}
	c.Report("Next: '%s' checks it, and '%s' logs in.", inv.spell("status"), inv.spell("ssh primary"))
}

func (inv *invocation) printStatus() {
	c, result := inv.console, inv.result
	if result.Nodes != nil {
		inv.printNodes()
		inv.printNewestBackup()
		inv.printDetails()
		inv.printWarnings()
	}
	if step := result.Unfinished; step != nil {
		c.Report("%s: %s on %s.", step.Reason, step.Step, step.Target)
	}
	for _, item := range unfinishedObjects(result.Entries) {
		object, _ := item.(*value.Hash)
		c.Report("Terraform has a %s object at %s, which the next provision would replace or delete.", object.Text("condition"),
			object.Text("address"))
	}
}

func (inv *invocation) printNodes() {
	result := inv.result
	rows := [][]string{{"NAME", "ROLE", "ADDRESS", "VERSION", "HEALTH"}}
	for _, n := range result.Nodes {
		rows = append(rows, []string{n.Name, n.Role, cmp.Or(n.Address, "-"), cmp.Or(n.Version, "-"), cmp.Or(n.Health, "-")})
	}
	inv.console.Table(rows)
	if result.StandIn {
		inv.console.Print("These are sandbox nodes, and their PE is a stand-in.")
	}
	if result.ConsoleURL != "" && slices.ContainsFunc(result.Nodes, func(n *lifecycle.Node) bool { return n.Version != "" }) {
		inv.console.Print("Console: %s", result.ConsoleURL)
	}
}

// printDetails lists what the table of nodes has no room for.
func (inv *invocation) printDetails() {
	for _, n := range inv.result.Nodes {
		var rows [][]string
		for name, condition := range n.Services.All() {
			rows = append(rows, []string{"  " + name, value.Text(condition)})
		}
		details := [][]string{{"  replication", n.Replication}, {"  availability group", n.Group},
			{"  certificate expires", n.CertificateExpires}}
		for _, row := range details {
			if row[1] != "" {
				rows = append(rows, row)
			}
		}
		if rows != nil && n.Health != "stopped" {
			inv.console.Print("\n%s (%s)", n.Name, n.Role)
			inv.console.Table(rows)
		}
	}
}

// warnings are those of the whole deployment, and then those of each node.
func (inv *invocation) warnings() []string {
	var lines []string
	for _, warning := range inv.result.Warnings {
		lines = append(lines, "Warning: "+warning)
	}
	for _, n := range inv.result.Nodes {
		for _, warning := range n.Warnings {
			lines = append(lines, fmt.Sprintf("Warning for %s (%s): %s", n.Name, n.Role, warning))
		}
	}
	return lines
}

func (inv *invocation) printWarnings() {
	if lines := inv.warnings(); lines != nil {
		inv.console.Report("\n%s", strings.Join(lines, "\n"))
	}
}

// deploymentJSON is the one object that operations and dry runs print.
func (inv *invocation) deploymentJSON(f failure) *value.Hash {
	result, nodes := inv.result, value.Array{}
	for _, n := range result.Nodes {
		nodes = append(nodes, n.Data())
	}
	var failed value.Value
	if f.Error != nil {
		failed = f.withChoices(value.NewHash().Set("kind", value.String(f.Kind)).Set("msg", value.String(f.Msg)).
			Set("choices", value.Array{}))
	}
	var backup value.Value
	if result.Backup != nil {
		backup = backupJSON(result.Backup)
	}
	overview := console.Overview(result.Entries)
	return texts("deployment", cmp.Or(inv.flags.name, "default")).
		Set("ok", value.Boolean(f.Error == nil)).
		Merge(texts("console_url", result.ConsoleURL)).
		Set("stand_in", value.Boolean(result.StandIn)).
		Set("stopped_at", stoppedAt(inv.deployment)).
		Set("account", overview.Get("account")).
		Set("region", overview.Get("region")).
		Set("machines", overview.Get("machines")).
		Set("nodes", nodes).
		Set("warnings", value.Strings(result.Warnings)).
		Set("steps", entriesJSON(result.Steps())).
		Set("chores", entriesJSON(result.Chores())).
		Set("unfinished", unfinishedObjects(result.Entries)).
		Set("standing", standingJSON(result.Standing)).
		Set("backup", backup).
		Set("lost", value.Strings(result.Lost)).
		Set("error", failed)
}

func entriesJSON(entries []runner.Entry) value.Array {
	all := value.Array{}
	for _, e := range entries {
		changes := value.Array{}
		for _, change := range console.Changes(e) {
			changes = append(changes, change)
		}
		all = append(all, value.NewHash().
			Set("step", value.String(e.Step)).
			Set("target", value.String(e.Target)).
			Set("outcome", value.String(e.Outcome)).
			Set("reason", value.String(e.Reason)).
			Set("changes", changes).
			Set("seconds", value.Float(float64(e.Elapsed.Milliseconds())/1000)))
	}
	return all
}
