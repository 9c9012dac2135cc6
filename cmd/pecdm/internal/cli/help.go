package cli

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v2"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/cmd/pecdm/internal/deployment"
)

// examples gives each command's, one to a line.
func examples() map[string]string {
	return map[string]string{
		"": `pecdm doctor
pecdm provision provider=local
pecdm status
pecdm destroy
pecdm provision --help`,
		"provision": `pecdm provision provider=local
pecdm provision provider=aws 'firewall_allow=["203.0.113.7/32"]' --dry-run
pecdm provision --params @params.json stage=true
pecdm provision architecture=large compiler_count=2
pecdm provision`,
		"upgrade":    "pecdm upgrade version=2025.6.0 --dry-run\npecdm upgrade version=2025.6.0",
		"destroy":    "pecdm destroy --dry-run\npecdm destroy --name staging --yes",
		"status":     "pecdm status\npecdm status --format json",
		"list":       "pecdm list",
		"logs":       "pecdm logs\npecdm logs pe/install\npecdm logs --follow",
		"output":     "pecdm output\npecdm output console_password",
		"doctor":     "pecdm doctor\npecdm doctor provider=aws",
		"adopt":      "pecdm adopt ../puppetlabs-pecdm --dry-run",
		"ssh":        "pecdm ssh primary\npecdm ssh compiler-0 -- systemctl is-active pe-puppetserver",
		"completion": "source <(pecdm completion bash)\nsource <(pecdm completion zsh)\npecdm completion fish | source",
		"plan run": `pecdm plan run deploy.yaml --targets web --dry-run
pecdm plan run myproject::deploy version=1.2 --targets web
pecdm plan run deploy.yaml --targets web --redo migrate`,
		"plan show":      "pecdm plan show\npecdm plan show provision",
		"plan validate":  "pecdm plan validate deploy.yaml",
		"plan graph":     "pecdm plan graph provision\npecdm plan graph deploy.yaml --format dot | dot -Tsvg >plan.svg",
		"plan schema":    "pecdm plan schema >plan.schema.json",
		"task run":       "pecdm task run service name=nginx action=status --targets web",
		"task show":      "pecdm task show\npecdm task show service",
		"command run":    "pecdm command run uptime --targets all",
		"state show":     "pecdm state show",
		"state history":  "pecdm state history",
		"state import":   "pecdm state import aws_key_pair.pe my-key",
		"state forget":   "pecdm state forget module.old",
		"state unlock":   "pecdm state unlock 5f0c0e0a-1111-2222-3333-444444444444",
		"state restore":  "pecdm state restore\npecdm state restore errored",
		"state migrate":  "pecdm state migrate s3://bucket/pecdm\npecdm state migrate .pecdm --state s3://bucket/pecdm",
		"state rekey":    "pecdm state rekey team.pub",
		"sandbox stop":   "pecdm sandbox stop primary",
		"sandbox start":  "pecdm sandbox start primary",
		"sandbox delete": "pecdm sandbox delete compiler-0",
	}
}

// help prints that of a command, a group, or the whole program.
func (inv *invocation) help(ctx context.Context, app *cli.App, path []string) error {
	c, name := inv.console, strings.Join(path, " ")
	command := &cli.Command{Usage: app.Usage, Subcommands: app.Commands}
	for _, word := range path {
		command = command.Command(word)
	}
	c.JSON = false
	if len(command.Subcommands) > 0 {
		c.Print("%s.\n\nUsage: %s COMMAND [arguments] [flags]\n\nCommands:", command.Usage, strings.TrimSpace("pecdm "+name))
		var rows [][]string
		for _, inner := range command.Subcommands {
			rows = append(rows, []string{"  " + inner.Name, inner.Usage})
		}
		c.Table(rows)
	} else {
		c.Print("%s.\n\nUsage: %s [flags]", command.Usage, strings.TrimSpace("pecdm "+name+" "+command.ArgsUsage))
	}
	if shown := examples()[name]; shown != "" {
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
	if !commandOf(path).builds() {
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
