package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/machines"
)

// warnOfPendingWork adds to the warnings whatever a dry run of provision finds.
// Status makes that very dry run, so that the two cannot disagree.
func (inv *invocation) warnOfPendingWork(ctx context.Context) error {
	d := inv.deployment
	if d.Keyless() {
		inv.console.Warn("without the deployment's key, status cannot tell whether provision has work to do")
		return nil
	}
	job, err := inv.job(ctx, provisionPlan)
	if err != nil {
		return err
	}
	job.Arguments, job.DryRun = inv.withOwnModule(d.Parameters()), true
	report := &runner.Report{}
	if job.Arguments, err = job.Plan.Bind(job.Arguments); err == nil {
		job.Arguments = machines.Complete(job.Arguments)
		report, err = runner.Run(ctx, inv.engine.Environment, job, inv.session(nil))
	}
	if errors.Is(err, runner.ErrInterrupted) || ctx.Err() != nil {
		return err
	}
	command := "'pecdm provision" + inv.whichDeployment() + "'"
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		addWarning(inv.summary, command+" would not get through: "+cause)
	}
	// Later steps on a machine mostly follow from the first.
	var named []string
	for _, e := range report.Entries {
		due := e.Outcome == runner.WouldRun || e.Outcome == runner.WouldRepair || e.Outcome == runner.Unknown && named == nil
		if !due || slices.Contains(named, e.Target) {
			continue
		}
		named = append(named, e.Target)
		subject := inv.summary
		for _, node := range inv.nodes() {
			if node.Text("name") == e.Target {
				subject = node
			}
		}
		if !slices.Contains(warningsOf(subject), e.Reason) {
			addWarning(subject, fmt.Sprintf("%s has work to do in %s: %s", command, e.Step, e.Reason))
		}
	}
	return nil
}

func addWarning(subject *value.Hash, warning string) {
	subject.Set("warnings", value.Strings(append(warningsOf(subject), warning)))
}

// warnings are those of the whole deployment, and then those of each node.
func (inv *invocation) warnings() []string {
	var lines []string
	for _, warning := range warningsOf(inv.summary) {
		lines = append(lines, "Warning: "+warning)
	}
	for _, node := range inv.nodes() {
		for _, warning := range warningsOf(node) {
			lines = append(lines, fmt.Sprintf("Warning for %s (%s): %s", node.Text("name"), node.Text("role"), warning))
		}
	}
	return lines
}

func (inv *invocation) printWarnings() {
	if lines := inv.warnings(); lines != nil {
		inv.console.Print("\n%s", strings.Join(lines, "\n"))
	}
}

// warningsOf reads those of a node, or of the summary.
func warningsOf(subject *value.Hash) []string {
	items, _ := subject.Get("warnings").(value.Array)
	var all []string
	for _, item := range items {
		all = append(all, value.Text(item))
	}
	return all
}
