package cli

import (
	"context"
	_ "embed"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/cmd/pecdm/internal/deployment"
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
	c.Print("%s.\n\nUsage: %s [flags]", command.Usage, strings.TrimSpace(strings.TrimSpace("pecdm "+name)+" "+usage))
	if len(command.Subcommands) > 0 {
		c.Print("\nCommands:")
		var rows [][]string
		for _, inner := range command.Subcommands {
			rows = append(rows, []string{"  " + inner.Name, inner.Usage})
		}
		c.Table(rows)
	}
	var examples map[string]string
	if err := yaml.Unmarshal(examplesFile, &examples); err != nil {
		return err
	}
	if shown := examples[name]; shown != "" {
		c.Print("\nExamples:\n%s", console.Indent("  ", shown))
	}
	if len(command.Flags) > 0 {
		c.Print("\nFlags, before or after the arguments:")
		var rows [][]string
		for _, flag := range command.Flags {
			spelling, usage, _ := strings.Cut(flag.String(), "\t")
			spelling, _, _ = strings.Cut(spelling, " [ ") // a flag that may be repeated is spelled twice
			rows = append(rows, []string{"  " + spelling, usage})
		}
		c.Table(rows)
	}
	if !commandOf(path).builds() && commandOf(path) != backupCommand {
		return nil
	}
	// Without the user's deployment, so that nothing stored can stand in the way.
	inv.deployment = deployment.None()
	p, err := inv.namedPlan(ctx, commandOf(path).planName())
	if err == nil {
		inv.describeParameters(p.Parameters)
	}
	return err
}

// version is the tag or commit that Go stamped on the build.
func version() string {
	stamp := "(unknown)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		stamp = info.Main.Version
	}
	return fmt.Sprintf("pecdm %s %s/%s", stamp, runtime.GOOS, runtime.GOARCH)
}
