package cli

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"pecdm/cmd/pecdm/internal/inert"
	"pecdm/runner/plan"
)

// completeCommand is what the shells' scripts call, with the words typed so far.
const completeCommand = "__complete"

// scripts has one for each shell. Each falls back on file names when pecdm offers nothing.
//
//go:embed completion
var scripts embed.FS

func (inv *invocation) completion(_ context.Context, words []string) error {
	script, err := scripts.ReadFile("completion/" + strings.Join(words, " "))
	if err != nil {
		return errors.New("name the shell: bash, zsh or fish")
	}
	inv.printed = true
	inv.console.Reveal(strings.TrimSuffix(string(script), "\n"))
	return nil
}

// complete prints what the last word could be.
func (inv *invocation) complete(ctx context.Context, app *cli.App, typed []string) {
	if len(typed) == 0 {
		return
	}
	last := typed[len(typed)-1]
	for _, word := range slices.Compact(slices.Sorted(slices.Values(inv.candidates(ctx, app, typed[:len(typed)-1], last)))) {
		// The shell reads these from a pipe, and shows them on its terminal.
		if strings.HasPrefix(word, last) && inert.Text(word) == word {
			inv.console.Reveal(word)
		}
	}
}

func (inv *invocation) candidates(ctx context.Context, app *cli.App, before []string, last string) (found []string) {
	command, everyFlag := &cli.Command{Subcommands: app.Commands}, flagsOf(app.Commands...)
	var path, arguments []string
	values, awaited := map[string]string{}, ""
	for _, word := range before {
		name, inline, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
		flag, _ := everyFlag[name].(cli.DocGenerationFlag)
		switch {
		case awaited != "":
			values[awaited], awaited = word, ""
		case strings.HasPrefix(word, "-"):
			values[name] = inline
			if flag != nil && flag.TakesValue() && !hasValue {
				awaited = name
			}
		case command.Command(word) != nil:
			command, path = command.Command(word), append(path, word)
		default:
			arguments = append(arguments, word)
		}
	}
	inv.command = commandOf(path)
	switch {
	case awaited == "format":
		return inv.formats()
	case awaited == "transport":
		return []string{"ssh", "local"}
	case awaited == "" && strings.HasPrefix(last, "-"):
		for _, flag := range command.Flags {
			found = append(found, dashed(flag.Names()[0]))
		}
		return append(found, "--help")
	case awaited == "" && len(command.Subcommands) > 0:
		for _, inner := range command.Subcommands {
			found = append(found, inner.Name)
		}
		return found
	}
	// Only what is on this machine is read, since a key press must not wait for a network.
	inv.flags = flags{format: "human", name: cmp.Or(values["name"], "default"), projectDir: values["project"]}
	if state := cmp.Or(values["state"], os.Getenv("PECDM_STATE")); !strings.Contains(state, "://") {
		inv.flags.state = state
	}
	if inv.open() != nil || inv.openDeployment(false) != nil {
		return nil
	}
	switch {
	case awaited == "name":
		return append(inv.deployment.Siblings(), inv.deployment.Name)
	case awaited == "allow-replace", awaited == "" && len(arguments) == 0 && (inv.command == "ssh" || path[0] == "sandbox"):
		return slices.Collect(maps.Values(inv.deployment.Aliases()))
	case awaited != "":
		return nil
	}
	return inv.argumentCandidates(ctx, arguments, last)
}

func (inv *invocation) argumentCandidates(ctx context.Context, arguments []string, last string) []string {
	e, err := inv.startEngine(ctx)
	if err != nil {
		return nil
	}
	var parameters []*plan.Parameter
	switch group := inv.command.group(); {
	case inv.command == "completion":
		return []string{"bash", "zsh", "fish"}
	case inv.command == "output":
		return []string{passwordOutput, "console_url", "pool", "nodes"}
	case group == "plan" && len(arguments) == 0:
		return e.Project.PlanNames()
	case group == "task" && len(arguments) == 0:
		return e.Project.TaskNames()
	case group == "task":
		if t, err := e.Project.Task(arguments[0]); err == nil {
			parameters = t.Parameters
		}
	case group == "plan":
		if p, err := inv.namedPlan(ctx, arguments[0]); err == nil {
			parameters = p.Parameters
		}
	case inv.command.builds():
		if p, err := e.Library.Plan(inv.command.planName(), nil); err == nil {
			parameters = p.Parameters
		}
	}
	var found []string
	for _, parameter := range parameters {
		if !strings.Contains(last, "=") {
			found = append(found, parameter.Name+"=")
			continue
		}
		for _, word := range parameter.Type.Words() {
			found = append(found, parameter.Name+"="+word)
		}
	}
	return found
}
