package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"pecdm/cmd/pecdm/internal/lifecycle"
	"pecdm/runner"
	"pecdm/runner/value"
)

const (
	exitFailed      = 1
	exitWorkToDo    = 2
	exitStopped     = 3
	exitInterrupted = 130
)

// printResult prints a command's own JSON, if JSON is wanted.
func (inv *invocation) printResult(v value.Value) {
	inv.printed = true
	if inv.console.JSON {
		inv.console.PrintJSON(v)
	}
}

// failure is an error as it is shown.
type failure struct {
	*value.Error
	exit int
	// choices pairs each reason with its command.
	choices [][2]string
	// trace says where in a plan's code it came from, if its message does not.
	trace string
}

// traced is an error that has come through a plan's code.
type traced interface {
	error
	Trace() string
}

// conclude prints how the command ended, and returns the exit code.
func (inv *invocation) conclude(ctx context.Context, err error) int {
	forecast, status := inv.flags.dryRun && inv.command.runsSteps(), inv.command == statusCommand
	if forecast {
		inv.progress.Forecast(inv.result.Entries, err)
	}
	if !status {
		inv.summarise(err)
	}
	if forecast {
		inv.printWarnings()
		inv.printStanding()
	}
	pending := forecast && slices.ContainsFunc(inv.result.Steps(), func(e runner.Entry) bool { return e.Outcome.Pending() })
	warned := (forecast || status) && len(inv.warnings()) > 0
	f := failure{exit: inv.exit}
	if err != nil {
		f = inv.describeFailure(ctx, err)
		inv.explain(f)
	} else if inv.flags.detailedExitCode && (pending || warned) {
		f.exit = exitWorkToDo
	}
	switch {
	case !inv.console.JSON || inv.printed:
	case forecast || inv.command.isOperation():
		inv.console.PrintJSON(inv.deploymentJSON(f))
	case err != nil:
		inv.console.PrintJSON(f.withChoices(f.Data()))
	}
	return f.exit
}

// resumable reports whether the command has begun work that a rerun would go on with.
func (inv *invocation) resumable() bool {
	return inv.result.Began && inv.command.runsSteps() && !inv.flags.dryRun
}

func (inv *invocation) describeFailure(ctx context.Context, err error) failure {
	if stop, ok := errors.AsType[*runner.Stop](err); ok {
		f := failure{Error: &value.Error{Kind: stop.Kind, Msg: stop.Msg}, exit: exitStopped}
		// Status has nothing to decide, although it may know a way out.
		if stop.Kind == lifecycle.KindUnhealthy || stop.Kind == lifecycle.KindStopped && inv.command == statusCommand {
			f.exit = exitFailed
		}
		for _, choice := range stop.Choices {
			command := inv.commandFor(choice)
			if inv.flags.dryRun && choice.Args != nil && command == inv.rerun(choice) {
				choice.Why += " (still as a dry run)"
			}
			// A choice that should have made it another command, and has not, has been tried.
			if command != inv.asTyped() || choice.Args == nil && choice.First == nil && choice.Command == "" {
				f.choices = append(f.choices, [2]string{choice.Why, command})
			}
		}
		return f
	}
	if errors.Is(err, runner.ErrInterrupted) || errors.Is(err, context.Canceled) || ctx.Err() != nil {
		f := failure{Error: &value.Error{Kind: "pecdm/interrupted", Msg: "interrupted"}, exit: exitInterrupted}
		if inv.resumable() {
			f.Msg = "interrupted; nothing that is done will be repeated"
			if ctx.Err() != nil {
				f.Msg = "interrupted; any step that was running carries on, and nothing that is done will be repeated"
			}
			f.choices = [][2]string{{"to resume", inv.commandFor(runner.Choice{})}}
		}
		return f
	}
	kind := "pecdm/bad-input"
	if inv.result.Began {
		kind = "pecdm/error"
	}
	f := failure{Error: value.AsError(err, kind), exit: exitFailed, choices: inv.waysPastSavedResults()}
	if code, ok := errors.AsType[traced](err); ok {
		f.trace = code.Trace()
	}
	if f.choices == nil {
		f.choices = inv.waysPastPlansVerdict(f)
	}
	if inv.result.Otherwise != nil {
		f.choices = [][2]string{{"once the primary answers", inv.commandFor(runner.Choice{})}}
	}
	for _, choice := range inv.result.Otherwise {
		f.choices = append(f.choices, [2]string{"if it is lost for good: " + choice.Why, inv.commandFor(choice)})
	}
	return f
}

const goOnFromHere = "what is done is kept. Once you have mended the cause"

// explain tells a person what went wrong, and what to do next.
func (inv *invocation) explain(f failure) {
	msg, entries := f.Msg, inv.result.Entries
	// Whatever a step said beyond its first line has been shown with the step.
	shown := func(e runner.Entry) bool {
		return e.Outcome == runner.Failed && e.Result.Hash("_error").Text("msg") == f.Msg
	}
	if inv.command != statusCommand && slices.ContainsFunc(entries, shown) {
		msg, _, _ = strings.Cut(msg, "\n")
	}
	if f.trace != "" {
		msg += "\n" + f.trace
	}
	heading := map[int]string{exitFailed: "Error: ", exitStopped: "Stopped: ", exitInterrupted: "Stopped: "}[f.exit]
	if f.Kind == lifecycle.KindStopped {
		heading = "Stopped: "
	}
	inv.console.Tell(inv.console.Alarm(heading), msg)
	if f.exit == exitStopped && inv.command.builds() && !inv.flags.dryRun && !inv.result.Changed {
		inv.console.Say("Nothing was changed.")
	}
	choices := f.choices
	// The message about unhealthy nodes has its own remedy, and the same command is none.
	resumes := f.exit == exitFailed && f.Kind != lifecycle.KindUnhealthy && inv.resumable()
	if choices == nil && resumes && slices.ContainsFunc(entries, wasTried) {
		choices = [][2]string{{goOnFromHere, inv.commandFor(runner.Choice{})}}
	}
	for _, choice := range choices {
		inv.offer(choice[0], choice[1])
	}
	inv.sayWhatToSupply(choices)
}

// wasTried reports whether a step has worked on a machine, or failed there. Short of that, the command itself is what has to change.
func wasTried(e runner.Entry) bool {
	return e.Target != "" && (e.Replayed || e.Outcome != runner.Verified && e.Outcome != runner.Skipped)
}

// offer shows one way on. The command that has just stopped is none by itself, so it is not set out to be copied.
func (inv *invocation) offer(why, command string) {
	why = "\n" + strings.ToUpper(why[:1]) + why[1:]
	if command == inv.asTyped() {
		inv.console.Remark(why + ", run the same command again.")
		return
	}
	inv.console.Remark(why + ":")
	inv.console.Say("  %s", command)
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
