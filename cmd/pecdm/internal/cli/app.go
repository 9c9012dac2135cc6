// Package cli is pecdm's command line. It reads the flags and the parameters, calls
// one function, and turns the result into text, JSON and an exit code.
package cli

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/cmd/pecdm/internal/lifecycle"
	"pecdm/runner/secret"
)

// Main runs the command that args name, and returns the exit code.
func Main(args []string) int {
	inv := &invocation{
		console: &console.Console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Secrets: &secret.Redactor{}},
		rawArgs: args,
		started: time.Now(),
		result:  &lifecycle.Result{},
	}
	// The originals may be blanked out, to keep a secret from the process list.
	for _, arg := range args[1:] {
		inv.typed = append(inv.typed, strings.Clone(arg))
	}
	inv.progress = console.Progress{Console: inv.console}
	ctx, stop := inv.console.Interruptible(context.Background())
	defer stop()
	inv.ctx, inv.abort = context.WithCancelCause(ctx)
	defer inv.abort(nil)

	defer inv.close(ctx)
	defer inv.register()
	return inv.unlessUnwritten(inv.conclude(ctx, inv.dispatch(ctx)))
}

// unlessUnwritten fails a command whose result was lost. One that failed anyway keeps its exit code.
func (inv *invocation) unlessUnwritten(exit int) int {
	err := inv.console.Unwritten()
	if err == nil {
		return exit
	}
	inv.console.Say("%s%v", inv.console.Alarm("Error: "), err)
	// A script takes work to do for a success, and goes on to read the result.
	if exit == 0 || exit == exitWorkToDo && inv.flags.detailedExitCode {
		return exitFailed
	}
	return exit
}

func (inv *invocation) dispatch(ctx context.Context) error {
	app := inv.app()
	switch {
	case slices.Equal(inv.typed, []string{"--version"}), slices.Equal(inv.typed, []string{"version"}):
		inv.console.Print("%s", version())
		return nil
	case len(inv.typed) > 0 && inv.typed[0] == completeCommand:
		// Warnings would land in the line that is being typed.
		stderr := inv.console.Err
		inv.console.Err = io.Discard
		inv.complete(ctx, app, inv.typed[1:])
		inv.console.Err = stderr
		inv.command = completeCommand
		return nil
	}
	line, err := arrange(app, inv.typed)
	inv.console.JSON = line.wantsJSON
	if err == nil && line.wantsHelp {
		return inv.help(ctx, app, line.command)
	}
	inv.command = commandOf(line.command)
	if err != nil {
		return err
	}
	return inv.unlessAborted(ctx, app.RunContext(inv.ctx, line.args()))
}

func (inv *invocation) app() *cli.App {
	f := &inv.flags
	command := func(name, args, usage string, action func(context.Context, []string) error, flags ...[]cli.Flag) *cli.Command {
		c := &cli.Command{Name: name, ArgsUsage: args, Usage: usage, Flags: f.common(), HideHelpCommand: true}
		for _, group := range flags {
			c.Flags = append(c.Flags, group...)
		}
		c.Action = func(c *cli.Context) error {
			if err := inv.open(); err != nil {
				return err
			}
			inv.useProjectFormat(c.IsSet("format"))
			if err := inv.askPasswords(c.Context); err != nil {
				return err
			}
			return action(c.Context, c.Args().Slice())
		}
		return c
	}
	group := func(name, usage string, commands ...*cli.Command) *cli.Command {
		return &cli.Command{Name: name, Usage: usage, Subcommands: commands, HideHelpCommand: true}
	}
	withCommands := func(parent *cli.Command, commands ...*cli.Command) *cli.Command {
		parent.Subcommands = commands
		return parent
	}
	const parameters = "[key=value ...]"
	return &cli.App{
		Name:                      "pecdm",
		Usage:                     "Build Puppet Enterprise, and run Bolt plans, so that running again is always safe",
		Writer:                    inv.console.Relay(func() {}),
		ErrWriter:                 inv.console.Err,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              func(_ *cli.Context, err error, _ bool) error { return err },
		Commands: []*cli.Command{
			command("provision", parameters, "Build a deployment, or verify and repair the one that is there",
				inv.provision, f.parameters(), f.running(), f.deciding()),
			command("upgrade", "version=VERSION "+parameters, "Upgrade a deployment's PE, or resume that",
				inv.upgrade, f.parameters(), f.running(), f.deciding()),
			withCommands(command("backup", "[to=FOLDER|s3://BUCKET/PREFIX] [scope=all|ca] [keep=N]",
				"Take a new backup, and bring it off the machines", inv.backup, f.parameters(), f.running()),
				command("list", "[to=FOLDER|s3://BUCKET/PREFIX]", "List the backups, the newest first", inv.backupList)),
			command("restore", "[from=BACKUP] "+parameters, "Bring a primary back from a backup, here or in a new deployment",
				inv.restore, f.parameters(), f.running(), f.deciding()),
			command("failover", parameters, "Fence the primary, promote the replica, and record the new roles",
				inv.failover, f.parameters(), f.running(), f.deciding()),
			command("renew", "NODE|ca", "Renew a node's certificate, or extend the CA with the same key",
				inv.renew, f.parameters(), f.running(), f.deciding()),
			command("stop", "[force=true]", "Stop a deployment's services and machines, in a safe order",
				inv.stop, f.parameters(), f.running()),
			command("start", "", "Start a deployment's machines, follow their new addresses, and verify them",
				inv.startMachines, f.parameters(), f.running()),
			command("roll", "[command=COMMAND] [reboot=true] [targets=LIST]",
				"Run a command or a reboot on one node at a time, or resume that",
				inv.roll, f.parameters(), f.running(), f.deciding(), f.nodes()),
			command("destroy", parameters, "Destroy a deployment's machines, and forget its checkpoints",
				inv.destroy, f.parameters(), f.running(), f.destroying()),
			command("status", parameters, "Tell how each node stands, and change nothing", inv.status, f.parameters(), f.running()),
			command("list", "", "List your deployments in every folder, with their age and the machines still running",
				inv.listDeployments),
			command("logs", "[STEP[@NODE]]", "Show the last run, or a step with its output", inv.logs, f.following()),
			command("output", "[NAME]", "Print a deployment's outputs, such as console_url and console_password", inv.output, f.folder()),
			command("doctor", parameters, "Check for Terraform, credentials, keys and sandbox support", inv.doctor, f.parameters()),
			command("adopt", "DIR "+parameters, "Take over a deployment that the original pecdm made",
				inv.adopt, f.parameters(), f.running()),
			command("ssh", "NODE [-- COMMAND]", "Log in to a node: its name, or primary, replica, database-N, compiler-N or agent-N",
				inv.ssh),
			group("plan", "Run, show, check or draw a plan",
				command("run", "NAME|FILE "+parameters, "Run a plan, or resume it",
					inv.planRun, f.parameters(), f.running(), f.deciding(), f.project(), f.connecting()),
				command("show", "[NAME|FILE]", "List the plans, or describe one", inv.planShow, f.project()),
				command("validate", "NAME|FILE "+parameters, "Report all that is wrong with a plan, and run nothing",
					inv.planValidate, f.parameters(), f.project(), f.connecting()),
				command("graph", "NAME|FILE", "Draw the order of a plan's steps, with --format mermaid or dot", inv.planGraph, f.project()),
				command("schema", "", "Print the JSON Schema of plans, for an editor", inv.planSchema)),
			group("task", "Run or show a task, with no checkpoint",
				command("run", "NAME "+parameters, "Run a task on targets",
					inv.taskRun, f.parameters(), f.adHoc(), f.noop(), f.guarding(), f.project(), f.connecting()),
				command("show", "[NAME]", "List the tasks, or describe one", inv.taskShow, f.project())),
			group("command", "Run a command, with no checkpoint",
				command("run", "COMMAND|@FILE|-", "Run a command on targets",
					inv.commandRun, f.adHoc(), f.environment(), f.project(), f.connecting())),
			group("script", "Run a script, with no checkpoint",
				command("run", "FILE [ARGUMENT ...]", "Send a script to targets, and run it there",
					inv.scriptRun, f.adHoc(), f.environment(), f.project(), f.connecting())),
			group("file", "Copy a file or a folder, with no checkpoint",
				command("upload", "SOURCE DESTINATION", "Copy it from here to targets",
					inv.fileUpload, f.adHoc(), f.project(), f.connecting()),
				command("download", "SOURCE FOLDER", "Copy it from targets to here, into a folder for each",
					inv.fileDownload, f.adHoc(), f.project(), f.connecting())),
			group("inventory", "Show the inventory's targets",
				command("show", "", "List all targets, or those that --targets chooses",
					inv.inventoryShow, f.detailing(), f.project(), f.connecting())),
			group("group", "Show the inventory's groups",
				command("show", "", "List the groups", inv.groupShow, f.project(), f.inventory())),
			group("state", "Look at and mend what a deployment has stored, so that nobody edits it by hand",
				command("show", "", "List Terraform's resources, and the checkpoints", inv.stateShow, f.folder()),
				command("history", "", "List the backups of Terraform's state", inv.stateHistory, f.folder()),
				command("import", "ADDRESS ID", "Take an existing object into Terraform's state",
					inv.stateImport, f.folder(), f.replacing()),
				command("forget", "ADDRESS", "Drop a resource or a module from Terraform's state, and leave what it made",
					inv.stateForget, f.folder()),
				command("unlock", "[LOCK-ID]", "Release the lock that a dead run left in Terraform's backend", inv.stateUnlock, f.folder()),
				command("migrate", "FOLDER|s3://BUCKET/PREFIX", "Move the deployment to another state, and leave a pointer",
					inv.stateMigrate),
				command("rekey", "[FILE]", "Encrypt a shared deployment's secrets to the public keys in a file, or to a new passphrase",
					inv.stateRekey),
				command("restore", "[BACKUP|errored|current]",
					"Put a backup or errored.tfstate in place of Terraform's state, or accept it as it is",
					inv.stateRestore, f.folder(), f.restoring())),
			group("sandbox", "Do to a provider=local node what can happen to a machine in a cloud",
				command("stop", "NODE", "Stop a node, and keep its disk", inv.sandboxStop),
				command("start", "NODE", "Start a stopped node, at a new address", inv.sandboxStart),
				command("delete", "NODE", "Delete a node behind Terraform's back", inv.sandboxDelete)),
			command("completion", "bash|zsh|fish", "Print the script that completes commands, flags and parameters in a shell",
				inv.completion),
		},
	}
}
