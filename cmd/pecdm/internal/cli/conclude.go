package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/machines"
)

const (
	exitFailed      = 1
	exitWorkToDo    = 2
	exitStopped     = 3
	exitInterrupted = 130
)

func (inv *invocation) isDeploymentCommand() bool {
	return slices.Contains([]string{"provision", "upgrade", "destroy", "status"}, inv.command)
}

// printResult prints a command's own JSON, if JSON is wanted.
func (inv *invocation) printResult(v value.Value) {
	if inv.printed = true; inv.console.JSON {
		inv.console.PrintJSON(v)
	}
}

// failure is an error as it is shown.
type failure struct {
	*value.Error
	exit int
	// choices pairs each reason with its command.
	choices [][2]string
}

// conclude prints how the command ended, and returns the exit code.
func (inv *invocation) conclude(ctx context.Context, err error) int {
	var entries []runner.Entry
	if inv.report != nil {
		entries = inv.report.Entries
	}
	forecast := inv.flags.dryRun && (inv.command == "plan run" || inv.command == "provision" || inv.command == "upgrade" || inv.command == "destroy")
	if forecast {
		inv.console.Forecast(entries)
	}
	if inv.command != "status" && !inv.summarised {
		inv.summarise(entries, err)
	}
	if inv.command == "status" {
		for _, item := range unfinishedObjects(entries) {
			object, _ := item.(*value.Hash)
			inv.console.Print("Terraform has a %s object at %s, which the next provision would replace or delete.", object.Text("condition"), object.Text("address"))
		}
	}
	if forecast {
		inv.printWarnings()
	}
	pending := forecast && slices.ContainsFunc(entries, func(e runner.Entry) bool { return e.Outcome.Pending() })
	warned := (forecast || inv.command == "status") && len(inv.warnings()) > 0
	f := failure{exit: inv.exit}
	if err != nil {
		f = inv.describeFailure(ctx, err)
		inv.explain(f, entries)
	} else if inv.flags.detailedExitCode && (pending || warned) {
		f.exit = exitWorkToDo
	}
	switch {
	case !inv.console.JSON || inv.printed:
	case forecast || inv.isDeploymentCommand():
		inv.console.PrintJSON(inv.deploymentJSON(entries, f))
	case err != nil:
		inv.console.PrintJSON(f.withChoices(f.Data()))
	}
	return f.exit
}

// signOff ends a run that has left a deployment whole: how it went, its nodes, how to get in, and what to type next.
func (inv *invocation) signOff(installed bool) {
	inv.summarise(inv.report.Entries, nil)
	inv.summarised = true
	inv.console.Print("")
	inv.printNodes()
	inv.printWarnings()
	which := inv.whichDeployment()
	if product := "PE"; !installed {
		if machines.IsOpen(inv.deployment.Parameters()) {
			product = "Puppet"
		}
		inv.console.Print("The machines are up. 'pecdm provision%s' installs %s on them.", which, product)
		return
	}
	if inv.summary.Text("console_url") != "" {
		inv.console.Print("Log in as admin; 'pecdm output %s%s' prints the password.", passwordOutput, which)
	}
	inv.console.Print("Next: 'pecdm status%[1]s' checks it, 'pecdm ssh primary%[1]s' logs in, and 'pecdm destroy%[1]s' removes it.", which)
}

func (inv *invocation) describeFailure(ctx context.Context, err error) failure {
	if stop, ok := errors.AsType[*runner.Stop](err); ok {
		f := failure{Error: &value.Error{Kind: stop.Kind, Msg: stop.Msg}, exit: exitStopped}
		// Status has nothing to decide, although it may know a way out.
		if stop.Kind == unhealthyKind {
			f.exit = exitFailed
		}
		for _, choice := range stop.Choices {
			f.choices = append(f.choices, [2]string{choice.Why, inv.commandFor(choice)})
		}
		return f
	}
	if errors.Is(err, runner.ErrInterrupted) || errors.Is(err, context.Canceled) || ctx.Err() != nil {
		f := failure{Error: &value.Error{Kind: "pecdm/interrupted", Msg: "interrupted"}, exit: exitInterrupted}
		if inv.report != nil && !inv.flags.dryRun && inv.command != "status" {
			if f.Msg = "interrupted; nothing that is done will be repeated"; ctx.Err() != nil {
				f.Msg = "interrupted; any step that was running carries on, and nothing that is done will be repeated"
			}
			f.choices = [][2]string{{"to resume", inv.commandFor(runner.Choice{})}}
		}
		return f
	}
	kind := "pecdm/bad-input"
	if inv.report != nil {
		kind = "pecdm/error"
	}
	return failure{Error: value.AsError(err, kind), exit: exitFailed, choices: inv.waysPastSavedResults()}
}

const goOnFromHere = "what is done is kept. To go on from here"

// explain tells a person what went wrong, and what to do next.
func (inv *invocation) explain(f failure, entries []runner.Entry) {
	msg := f.Msg
	// Whatever a step said beyond its first line has been shown with the step.
	if first, _, _ := strings.Cut(msg, "\n"); inv.command != "status" && slices.ContainsFunc(entries, func(e runner.Entry) bool {
		return e.Outcome == runner.Failed && e.Result.Hash("_error").Text("msg") == msg
	}) {
		msg = first
	}
	heading := map[int]string{exitFailed: "Error: ", exitStopped: "Stopped: ", exitInterrupted: "Stopped: "}[f.exit]
	inv.console.Say("%s%s", inv.console.Alarm(heading), strings.TrimLeft(console.Indent(strings.Repeat(" ", len(heading)), msg), " "))
	if f.exit == exitStopped && inv.leftAsItWas() {
		inv.console.Say("Nothing was changed.")
	}
	choices := f.choices
	if choices == nil && f.exit == exitFailed && len(entries) > 0 && !inv.flags.dryRun && inv.command != "status" {
		choices = [][2]string{{goOnFromHere, inv.commandFor(runner.Choice{})}}
	}
	for _, choice := range choices {
		inv.console.Say("\n%s%s:\n  %s", strings.ToUpper(choice[0][:1]), choice[0][1:], choice[1])
	}
	if choices != nil {
		inv.sayWhatToSupply()
	}
}

// leftAsItWas reports whether a provision or an upgrade has started no step, and taken over none.
func (inv *invocation) leftAsItWas() bool {
	return inv.builds() && (inv.changed == nil || !inv.changed.Load())
}

// builds reports whether this is a provision or an upgrade, and not a dry run of one.
func (inv *invocation) builds() bool {
	return !inv.flags.dryRun && (inv.command == "provision" || inv.command == "upgrade")
}

func (f failure) withChoices(data *value.Hash) *value.Hash {
	if len(f.choices) == 0 {
		return data
	}
	commands := value.Array{}
	for _, choice := range f.choices {
		commands = append(commands, value.String(choice[1]))
	}
	return data.Set("choices", commands)
}

// deploymentJSON is the one object that the deployment commands and dry runs print.
func (inv *invocation) deploymentJSON(entries []runner.Entry, f failure) *value.Hash {
	steps, nodes := value.Array{}, value.Array{}
	for _, e := range entries {
		steps = append(steps, value.NewHash().Set("step", value.String(e.Step)).Set("target", value.String(e.Target)).
			Set("outcome", value.String(e.Outcome)).Set("reason", value.String(e.Reason)).Set("seconds", value.Float(float64(e.Elapsed.Milliseconds())/1000)))
	}
	for _, node := range inv.nodes() {
		nodes = append(nodes, node)
	}
	var failed value.Value
	if f.Error != nil {
		failed = f.withChoices(value.NewHash().Set("kind", value.String(f.Kind)).Set("msg", value.String(f.Msg)).Set("choices", value.Array{}))
	}
	name := inv.flags.name
	if name == "" {
		name = "default"
	}
	return value.NewHash().Set("deployment", value.String(name)).Set("ok", value.Boolean(f.Error == nil)).
		Set("console_url", inv.summary.Get("console_url")).Set("stand_in", value.Boolean(value.Truthy(inv.summary.Get("stand_in")))).
		Set("nodes", nodes).Set("warnings", value.Strings(warningsOf(inv.summary))).Set("steps", steps).Set("unfinished", unfinishedObjects(entries)).Set("error", failed)
}
