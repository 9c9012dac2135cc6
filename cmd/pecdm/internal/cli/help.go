package cli

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/cmd/pecdm/internal/deployment"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

//go:embed examples.yaml
var examplesFile []byte

// help prints that of a command, a group, or the whole program.
func (inv *invocation) help(ctx context.Context, app *cli.App, path []string) error {
	c, name := inv.console, strings.Join(path, " ")
	command := &cli.Command{Usage: app.Usage, Subcommands: app.Commands}
	for _, word := range path {
		command = command.Command(word)
	}
	c.JSON = false
	usage := "COMMAND [arguments]"
	if command.Action != nil {
		usage = command.ArgsUsage
	}
	c.Print("%s\n\nUsage: %s [flags]", console.Fold(command.Usage+".", console.PageWidth),
		strings.TrimSpace(strings.TrimSpace("pecdm "+name)+" "+usage))
	if len(command.Subcommands) > 0 {
		c.Print("\nCommands:")
		var rows [][2]string
		for _, inner := range command.Subcommands {
			rows = append(rows, [2]string{inner.Name, inner.Usage})
		}
		c.Definitions(rows)
	}
	var examples map[string]string
	if err := yaml.Unmarshal(examplesFile, &examples); err != nil {
		return err
	}
	if shown := examples[name]; shown != "" {
		c.Print("\nExamples:\n%s", console.Indent("  ", shown))
	}
	parameters, err := inv.parametersOf(ctx, commandOf(path))
	if err != nil {
		return err
	}
	inv.helpParameters(parameters)
	if commandOf(path) == adoptCommand {
		c.Print("\nMost of the rest come from Terraform's state. For those that do not, see\n'pecdm provision --help'.")
	}
	if len(command.Flags) > 0 {
		c.Print("\nFlags, before or after the arguments:")
		var rows [][2]string
		for _, flag := range command.Flags {
			spelling, usage, _ := strings.Cut(flag.String(), "\t")
			spelling, _, _ = strings.Cut(spelling, " [ ") // a flag that may be repeated is spelled twice
			rows = append(rows, [2]string{spelling, usage})
		}
		c.Definitions(rows)
	}
	return nil
}

// parametersOf are those that a command's help lists.
func (inv *invocation) parametersOf(ctx context.Context, c command) ([]*plan.Parameter, error) {
	switch {
	case c == destroyCommand:
		return spec.Declare([]spec.Parameter{uninstallParameter()}), nil
	case c == adoptCommand:
		return spec.Declare(adoptParameters()), nil
	case !c.builds() && c != backupCommand:
		return nil, nil
	}
	// Without the user's deployment, so that nothing stored can stand in the way.
	inv.deployment = deployment.None()
	p, err := inv.namedPlan(ctx, c.planName())
	if err != nil {
		return nil, err
	}
	// A restore in place has the deployment's own.
	if c == restoreCommand {
		plan.Find(p.Parameters, "provider").Optional = true
	}
	return p.Parameters, nil
}

// helpParameters lists an operation's parameters. Those of a deployment are many, so they go by topic.
func (inv *invocation) helpParameters(parameters []*plan.Parameter) {
	const few, own = 12, "Parameters"
	topics := map[string]string{}
	if len(parameters) > few {
		for _, parameter := range spec.All() {
			topics[parameter.Name] = parameter.Topic
		}
	}
	byTopic := map[string][][2]string{}
	for _, parameter := range parameters {
		topic := cmp.Or(topics[parameter.Name], own)
		byTopic[topic] = append(byTopic[topic], [2]string{parameter.Name, parameter.Description + "\n" + valuesOf(parameter)})
	}
	for _, topic := range append([]string{own}, spec.Topics()...) {
		if byTopic[topic] != nil {
			inv.console.Print("\n%s:", topic)
			inv.console.Definitions(byTopic[topic])
		}
	}
}

// valuesOf says what a parameter takes, and what it is if it is left out.
func valuesOf(parameter *plan.Parameter) string {
	takes := strings.NewReplacer("'", "", " that is not empty", "").Replace(parameter.Type.InWords())
	// The description gives the form, which a pattern would only obscure.
	takes, _, _ = strings.Cut(takes, " that matches ")
	if parameter.Type.IsSensitive() {
		takes = "a secret"
	}
	given := string(value.JSON(parameter.Default))
	switch {
	case parameter.Required():
		takes += "; required"
	case !slices.Contains([]string{"null", "[]", "{}"}, given):
		takes += "; default " + strings.Trim(given, `"`)
	}
	return "(" + takes + ")"
}

// version is the tag or commit that Go stamped on the build.
func version() string {
	stamp := "(unknown)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		stamp = info.Main.Version
	}
	return fmt.Sprintf("pecdm %s %s/%s", stamp, runtime.GOOS, runtime.GOARCH)
}
