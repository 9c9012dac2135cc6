package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"pecdm/runner"
	"pecdm/runner/journal"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/machines"
	"pecdm/tasks/pe"
)

const (
	statusPlan    = "pecdm::status"
	unhealthyKind = "pecdm/unhealthy"
)

// checkGiven lets status and destroy take provision's parameters, so that one
// file serves all three, as long as they mean this deployment.
func (inv *invocation) checkGiven(ctx context.Context, words []string) error {
	job, err := inv.job(ctx, provisionPlan)
	if err != nil {
		return err
	}
	g, err := inv.parameters(words, job.Plan.Parameters)
	g.Hash = inv.normalise(g.Hash)
	return errors.Join(err, checkNamed(job.Plan.Parameters, g.Hash), machines.CheckFixed(inv.deployment.Parameters(), g.Hash))
}

// checkNamed checks the names of the parameters that are given, and the provider, and requires none.
func checkNamed(declared []*plan.Parameter, given *value.Hash) error {
	var optional []*plan.Parameter
	for _, parameter := range declared {
		optional = append(optional, &plan.Parameter{Name: parameter.Name, Optional: true})
		if parameter.Name == "provider" && given.Get("provider") != nil {
			optional[len(optional)-1].Type = parameter.Type
		}
	}
	_, err := plan.Bind(optional, given)
	return err
}

func (inv *invocation) status(ctx context.Context, words []string) (err error) {
	if err := inv.requireMachines(); err != nil {
		return err
	}
	if err := inv.checkGiven(ctx, words); err != nil {
		return err
	}
	if err := inv.spareTerraform(ctx, inv.deployment.Parameters()); err != nil {
		return err
	}
	if inv.report, err = inv.look(ctx, statusPlan, nil); err != nil {
		return err
	}
	inv.summary, _ = inv.report.Value.(*value.Hash)
	stopped, unfinished := unfinishedRun(inv.deployment.Journal())
	unwell := inv.unwell()
	if unwell == nil {
		if err := inv.warnOfPendingWork(ctx); err != nil {
			return err
		}
	}
	inv.printNodes()
	inv.printDetails()
	inv.printWarnings()
	if unfinished {
		inv.console.Print("%s: %s on %s.", stopped.Reason, stopped.Step, stopped.Target)
		inv.report.Entries = append(inv.report.Entries, stopped)
	}
	if unwell == nil {
		return nil
	}
	if replica, ok := inv.summary.Get("promotable").(*value.Target); ok {
		unwell = append(unwell, "The primary is lost. Keep the replica, which may hold the last copy of the CA.")
		return &runner.Stop{Kind: unhealthyKind, Msg: strings.Join(unwell, "\n"), Choices: []runner.Choice{pe.Promotion(replica)}}
	}
	return &value.Error{Kind: unhealthyKind, Msg: strings.Join(append(unwell, inv.remedy()), "\n")}
}

// unwell describes each node that is not healthy.
func (inv *invocation) unwell() []string {
	var lines []string
	for _, node := range inv.nodes() {
		if health := node.Text("health"); health != "healthy" {
			lines = append(lines, fmt.Sprintf("%s (%s) is %s: %s", node.Text("name"), node.Text("role"), health, node.Text("reason")))
		}
	}
	return lines
}

// remedy says which command deals with unhealthy nodes.
func (inv *invocation) remedy() string {
	if value.Truthy(inv.summary.Get("failover")) {
		return "To go on with the roles as they are now, adopt the machines in a deployment with provider=existing and the live primary as primary_host."
	}
	for _, node := range inv.nodes() {
		// Once the primary is done, the nodes that were left out are provision's to bring up.
		to, primary := node.Text("upgrading"), inv.nodes()[0]
		if to != "" && (primary.Text("upgrading") != "" || to != inv.deployment.Parameters().Text("version")) {
			return fmt.Sprintf("'pecdm upgrade version=%s%s' finishes the upgrade.", to, inv.whichDeployment())
		}
	}
	return fmt.Sprintf("'pecdm provision%s' mends what it can; with --dry-run it tells what it would do.", inv.whichDeployment())
}

// printDetails lists what the table has no room for.
func (inv *invocation) printDetails() {
	for _, node := range inv.nodes() {
		rows := [][]string{}
		for name, condition := range node.Hash("services").All() {
			rows = append(rows, []string{"  " + name, value.Text(condition)})
		}
		for _, detail := range [][2]string{{"replication", "replication"}, {"group", "availability group"}, {"certificate_expires", "certificate expires"}} {
			if text := node.Text(detail[0]); text != "" {
				rows = append(rows, []string{"  " + detail[1], text})
			}
		}
		if len(rows) > 0 {
			inv.console.Print("\n%s (%s)", node.Text("name"), node.Text("role"))
			inv.console.Table(rows)
		}
	}
}

// unfinishedRun finds the last step that a provision or an upgrade began, if that run has not gone all the way.
func unfinishedRun(j *journal.Journal) (entry runner.Entry, found bool) {
	// The next run reports what cannot be read.
	checkpoints, _ := runner.Checkpoints(j)
	finished, _ := runner.Plans(j)
	var last runner.Checkpoint
	for _, c := range checkpoints {
		if (c.Plan == provisionPlan || c.Plan == upgradePlan) && c.Attempted > last.Attempted {
			last = c
		}
	}
	entry = runner.Entry{Step: last.Path, Target: last.Target, Outcome: runner.Unknown}
	unfinished := "An unfinished " + strings.TrimPrefix(last.Plan, "pecdm::")
	switch {
	case last.Status == "started":
		entry.Reason = unfinished + " stopped, or is still at work, in this step"
	case last.Status == "failed":
		entry.Outcome, entry.Reason = runner.Failed, unfinished+" failed in this step"
	case last.Status == "done" && !finished[last.Plan]:
		entry.Reason = unfinished + " has changed nothing since this step"
	}
	return entry, entry.Reason != ""
}

// survey fills in the nodes of a JSON result, for a run that did not get as far as reporting them.
func (inv *invocation) survey(ctx context.Context, runErr error, probe bool) {
	if !inv.console.JSON || inv.deployment.Variables() == nil || errors.Is(runErr, runner.ErrInterrupted) {
		return
	}
	// The run's own error is the one to report.
	if report, err := inv.look(ctx, statusPlan, value.NewHash().Set("probe", value.Boolean(probe))); err == nil {
		inv.summary, _ = report.Value.(*value.Hash)
	}
}

func (inv *invocation) nodes() []*value.Hash {
	listed, _ := inv.summary.Get("nodes").(value.Array)
	var nodes []*value.Hash
	for _, item := range listed {
		node, _ := item.(*value.Hash)
		nodes = append(nodes, node)
	}
	return nodes
}

func (inv *invocation) printNodes() {
	columns := []string{"name", "role", "address", "version", "health"}
	rows := [][]string{strings.Fields(strings.ToUpper(strings.Join(columns, " ")))}
	for _, node := range inv.nodes() {
		var row []string
		for _, column := range columns {
			cell := node.Text(column)
			if cell == "" {
				cell = "-"
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	inv.console.Table(rows)
	if value.Truthy(inv.summary.Get("stand_in")) {
		inv.console.Print("These are sandbox nodes, and their PE is a stand-in.")
	}
	if url := inv.summary.Text("console_url"); url != "" && len(rows) > 1 && inv.nodes()[0].Text("version") != "" {
		inv.console.Print("Console: %s", url)
	}
}
