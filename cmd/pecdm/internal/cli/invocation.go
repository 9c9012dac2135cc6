package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/cmd/pecdm/internal/deployment"
	"pecdm/cmd/pecdm/internal/lifecycle"
	"pecdm/cmd/pecdm/internal/outline"
	"pecdm/cmd/pecdm/internal/runlog"
	"pecdm/cmd/pecdm/internal/store"
	"pecdm/runner/document"
	"pecdm/runner/value"
)

// invocation is one run of the program.
type invocation struct {
	console *console.Console
	flags   flags
	command command
	// typed is a copy of rawArgs, less the program's name.
	typed, rawArgs []string
	started        time.Time
	workDir        string

	deployment *deployment.Deployment
	// ctx is the run's, for the deployment's store, and abort ends the run.
	ctx   context.Context
	abort context.CancelCauseFunc
	// keys open the deployment, and backupKeys its backups, which may be older than its passphrase.
	keys, backupKeys *store.Keyring
	// manager is nil until a command needs plans.
	manager *lifecycle.Manager
	// progress is that of the last run.
	progress console.Progress
	// log is nil until a run that holds the deployment begins.
	log *runlog.Writer

	// result is empty unless the command has run an operation or a plan.
	result *lifecycle.Result
	// printed is set by a command that has written its own result.
	printed bool
	// asked has the items of the questions that a dry run has shown.
	asked []string
	// summarised is set once the run's tally has been said.
	summarised bool
	// exit overrides the exit code of a command that did not fail.
	exit int
}

// open does what every command starts with.
func (inv *invocation) open() (err error) {
	if formats := inv.formats(); inv.flags.format != "human" && !slices.Contains(formats, inv.flags.format) {
		return fmt.Errorf("--format must be %s, not '%s'", strings.Join(formats, " or "), inv.flags.format)
	}
	if inv.flags.verbose && inv.flags.quiet {
		return errors.New("--verbose and --quiet ask for opposites; keep one")
	}
	inv.console.JSON, inv.console.Verbose, inv.console.Quiet = inv.flags.format == "json", inv.flags.verbose, inv.flags.quiet
	inv.console.Rows = inv.flags.rows || inv.flags.verbose || inv.flags.quiet
	inv.progress = inv.console.Follow(outline.Outline{}, inv.flags.dryRun)
	inv.console.Detect(inv.flags.noColour)
	inv.keys = inv.keyring()
	inv.backupKeys = inv.keys.WithPassphrase(cmp.Or(inv.takeSecret("PECDM_BACKUP_PASSPHRASE"), inv.keys.Passphrase))
	inv.backupKeys.Question = "The backup's passphrase: "
	inv.workDir, err = os.Getwd()
	if err != nil {
		return fmt.Errorf("cannot tell the working folder: %w", err)
	}
	return nil
}

func (inv *invocation) formats() []string {
	if inv.command == "plan graph" {
		return []string{"mermaid", "dot"}
	}
	return []string{"human", "json"}
}

func (inv *invocation) close(ctx context.Context) {
	if inv.log != nil {
		inv.log.Close()
	}
	if inv.manager != nil {
		inv.manager.Engine.Close(ctx)
	}
	if inv.deployment != nil {
		inv.deployment.Close()
	}
}

func (inv *invocation) absolute(path string) string {
	path = document.ExpandHome(path)
	if filepath.IsAbs(path) || strings.HasPrefix(path, "~") {
		return path
	}
	return filepath.Join(inv.workDir, path)
}

// openDeployment reads the deployment. A run that may change one that exists
// takes it first, so that what it reads stays true.
func (inv *invocation) openDeployment(changes bool) error {
	if inv.deployment != nil {
		return nil
	}
	var err error
	inv.deployment, err = inv.openIn(inv.flags.state)
	if err != nil {
		return err
	}
	inv.console.Secrets.Learn(inv.deployment.Parameters())
	if err := inv.requireNodesHere(); err != nil {
		return err
	}
	if changes && inv.deployment.Exists() && !inv.flags.dryRun {
		return inv.deployment.Lock(inv.ctx, inv.holder())
	}
	return nil
}

// holder is what others are told holds the deployment.
func (inv *invocation) holder() string { return "pecdm " + string(inv.command) }

// projectFolder is the folder that the deployment belongs to.
func (inv *invocation) projectFolder() string {
	if inv.flags.state != "" {
		return inv.workDir
	}
	return filepath.Dir(filepath.Dir(inv.deployment.Dir()))
}

// requireDeployment is openDeployment for commands that make none.
func (inv *invocation) requireDeployment(changes bool) error {
	if err := inv.openDeployment(changes); err != nil || inv.deployment.Exists() {
		return err
	}
	remedy := "if this is the wrong folder, change to the right one or give --state"
	if others := inv.deployment.Siblings(); len(others) > 0 {
		remedy = "choose one with --name: " + strings.Join(others, ", ")
	}
	return &value.Error{Kind: "pecdm/no-deployment",
		Msg: fmt.Sprintf("there is no deployment '%s' in %s; %s", inv.deployment.Name, inv.deployment.State(), remedy)}
}
