package cli

import (
	"github.com/urfave/cli/v2"

	"pecdm/runner/value"
)

// flags holds the value of every flag. A command lists the groups that it takes.
type flags struct {
	format, name, state                         string
	yes, verbose, rows, quiet, noColour, follow bool

	params string

	dryRun, detailedExitCode bool
	concurrency              int

	fresh, again                   bool
	allowReplace, redo, assumeDone cli.StringSlice

	projectDir, modulepath string

	dir, workspace           string
	replace, all, newBackend bool

	targets, envVars                       cli.StringSlice
	inventoryFile, user, privateKey, runAs string
	hostKeyCheck, noHostKeyCheck           bool
	connectTimeout                         int
	transport, tmpdir                      string
	detail                                 bool

	passwordPrompt, sudoPasswordPrompt bool
	// password and sudoPassword are what was typed at those prompts.
	password, sudoPassword string
}

func toggle(name, usage string, to *bool, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, Destination: to, Aliases: aliases, DisableDefaultText: true}
}

func text(name, usage string, to *string, aliases ...string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, Destination: to, Aliases: aliases}
}

func list(name, usage string, to *cli.StringSlice, aliases ...string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, Destination: to, Aliases: aliases, KeepSpace: true}
}

func (f *flags) common() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "format", Value: "human", Usage: "print the result as `human|json`", Destination: &f.format},
		&cli.StringFlag{Name: "name", Value: "default", Usage: "the deployment's `NAME`", Destination: &f.name},
		&cli.StringFlag{Name: "state", EnvVars: []string{"PECDM_STATE"}, Usage: "where deployments are kept: `FOLDER|s3://BUCKET/PREFIX`", DefaultText: "the nearest .pecdm", Destination: &f.state},
		toggle("yes", "answer yes to questions; never replaces a protected machine", &f.yes, "y"),
		toggle("verbose", "show every step on every machine, with its output", &f.verbose, "v"),
		&cli.BoolFlag{Name: "rows", EnvVars: []string{"PECDM_ROWS"}, Usage: "show a row for each step on each machine, under the step's name",
			Destination: &f.rows, DisableDefaultText: true},
		toggle("quiet", "show no progress but failures and warnings", &f.quiet),
		toggle("no-color", "use no colour, as with NO_COLOR", &f.noColour),
	}
}

func (f *flags) following() []cli.Flag {
	return []cli.Flag{toggle("follow", "go on until the run that is under way ends", &f.follow, "f")}
}

func (f *flags) parameters() []cli.Flag {
	return []cli.Flag{text("params", "all parameters, as `JSON|@FILE|-`", &f.params)}
}

func (f *flags) adHoc() []cli.Flag {
	return []cli.Flag{&cli.IntFlag{Name: "concurrency", Aliases: []string{"c"}, Usage: "work on at most `N` machines at once", DefaultText: "100", Destination: &f.concurrency}}
}

func (f *flags) running() []cli.Flag {
	return append(f.adHoc(),
		toggle("dry-run", "look, tell what would be done, and change nothing", &f.dryRun, "noop"),
		toggle("detailed-exitcode", "exit 2 if a dry run or status finds work to do, or warns", &f.detailedExitCode))
}

func (f *flags) noop() []cli.Flag {
	return []cli.Flag{toggle("noop", "ask the task to change nothing; refused if it cannot", &f.dryRun, "dry-run")}
}

func (f *flags) environment() []cli.Flag {
	return []cli.Flag{list("env-var", "set `NAME=VALUE` for the command or script", &f.envVars)}
}

func (f *flags) deciding() []cli.Flag {
	return []cli.Flag{
		list("allow-replace", "let protected work on `NODE|ADDRESS` be replaced", &f.allowReplace),
		list("redo", "run `STEP[/STEP][@NODE]` again", &f.redo),
		list("assume-done", "take `STEP[/STEP][@NODE]` as done", &f.assumeDone),
		toggle("fresh", "start from the top: run steps that have no check again", &f.fresh),
		toggle("again", "resume the job if it is unfinished, and otherwise start from the top", &f.again),
	}
}

func (f *flags) folder() []cli.Flag {
	return []cli.Flag{
		text("dir", "the Terraform `FOLDER`, if the deployment has several", &f.dir),
		text("workspace", "the Terraform workspace's `NAME`; by default TF_WORKSPACE, else the one selected in the folder", &f.workspace),
	}
}

func (f *flags) destroying() []cli.Flag {
	return []cli.Flag{
		toggle("all", "also destroy what your own terraform steps have made, newest first", &f.all),
		list("allow-replace", "with --all, let the protected resource at `ADDRESS` be destroyed", &f.allowReplace),
	}
}

func (f *flags) restoring() []cli.Flag {
	return []cli.Flag{toggle("new-backend", "restore in the changed backend that the last run stopped at", &f.newBackend)}
}

func (f *flags) replacing() []cli.Flag {
	return []cli.Flag{toggle("replace", "have the next run replace it", &f.replace)}
}

func (f *flags) project() []cli.Flag {
	return []cli.Flag{
		text("project", "the Bolt project's `FOLDER`", &f.projectDir),
		text("modulepath", "look for modules in `FOLDER[:FOLDER]`", &f.modulepath, "m"),
	}
}

func (f *flags) nodes() []cli.Flag {
	return []cli.Flag{list("targets", "the same as targets=`LIST`", &f.targets, "t")}
}

func (f *flags) detailing() []cli.Flag {
	return []cli.Flag{toggle("detail", "show each target's settings, variables, facts and groups", &f.detail)}
}

func (f *flags) inventory() []cli.Flag {
	return []cli.Flag{text("inventoryfile", "read the inventory from `FILE`", &f.inventoryFile, "i")}
}

func (f *flags) connecting() []cli.Flag {
	return append(f.inventory(),
		list("targets", "groups, names, globs or URIs, as `LIST|@FILE|-`", &f.targets, "t"),
		text("transport", "use `ssh|local` where the inventory names no transport", &f.transport),
		text("user", "log in as `USER`", &f.user, "u"),
		toggle("password-prompt", "ask for the password to log in with", &f.passwordPrompt),
		text("private-key", "log in with the key in `FILE`", &f.privateKey),
		text("run-as", "become `USER` with sudo", &f.runAs),
		toggle("sudo-password-prompt", "ask for the password that sudo wants", &f.sudoPasswordPrompt),
		text("tmpdir", "put the files of checks and read-only work in `FOLDER` on the targets", &f.tmpdir),
		toggle("host-key-check", "insist on known host keys", &f.hostKeyCheck),
		toggle("no-host-key-check", "accept any host key", &f.noHostKeyCheck),
		&cli.IntFlag{Name: "connect-timeout", Usage: "give up on a connection after `SECONDS`", DefaultText: "10", Destination: &f.connectTimeout},
	)
}

// transportSettings gives the flags by their keys in an inventory.
func (f *flags) transportSettings(absolute func(string) string) *value.Hash {
	settings := value.NewHash()
	for _, pair := range [][2]string{
		{"user", f.user}, {"run-as", f.runAs}, {"tmpdir", f.tmpdir}, {"password", f.password}, {"sudo-password", f.sudoPassword},
	} {
		if pair[1] != "" {
			settings.Set(pair[0], value.String(pair[1]))
		}
	}
	if f.privateKey != "" {
		settings.Set("private-key", value.String(absolute(f.privateKey)))
	}
	if f.hostKeyCheck || f.noHostKeyCheck {
		settings.Set("host-key-check", value.Boolean(f.hostKeyCheck))
	}
	if f.connectTimeout > 0 {
		settings.Set("connect-timeout", value.Integer(f.connectTimeout))
	}
	return settings
}
