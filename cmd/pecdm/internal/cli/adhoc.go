package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/cmd/pecdm/internal/engine"
	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/remote"
)

func (inv *invocation) commandRun(ctx context.Context, words []string) error {
	if len(words) != 1 {
		return errors.New("give the command as one argument, in quotes, as in: pecdm command run 'uptime -p' --targets web")
	}
	command, err := inv.argumentLines(words[0])
	if err != nil {
		return err
	}
	variables, err := inv.envVars()
	if err != nil {
		return err
	}
	return inv.adHoc(ctx, runner.KindCommand, value.NewHash().Set(runner.KindCommand, value.String(command)).Set("env_vars", variables))
}

func (inv *invocation) envVars() (*value.Hash, error) {
	variables := value.NewHash()
	for _, assigned := range inv.flags.envVars.Value() {
		name, text, ok := strings.Cut(assigned, "=")
		if !ok {
			return nil, fmt.Errorf("--env-var needs NAME=VALUE, not '%s'", assigned)
		}
		variables.Set(name, value.String(text))
	}
	return variables, nil
}

func (inv *invocation) scriptRun(ctx context.Context, words []string) error {
	if len(words) == 0 || words[0] == "" {
		return errors.New("which script? Give its file, as in: pecdm script run ./install.sh --targets web")
	}
	variables, err := inv.envVars()
	if err != nil {
		return err
	}
	return inv.send(ctx, "script", words[0], value.NewHash().Set("arguments", value.Strings(words[1:])).Set("env_vars", variables))
}

func (inv *invocation) fileUpload(ctx context.Context, words []string) error {
	if len(words) != 2 || slices.Contains(words, "") {
		return errors.New("give a source and a destination, as in: pecdm file upload motd /etc/motd --targets web")
	}
	return inv.send(ctx, "upload", words[0], value.NewHash().Set("destination", value.String(words[1])))
}

// send runs a step whose subject is a file. As in Bolt, one in the working folder wins over a module's.
func (inv *invocation) send(ctx context.Context, kind, source string, inputs *value.Hash) error {
	e, err := inv.startEngine(ctx)
	if err != nil {
		return err
	}
	module, _, _ := strings.Cut(source, "/")
	if _, err := os.Stat(source); err == nil && e.Project.ModuleDir(module) != nil {
		source = "./" + source
	}
	if _, err := e.Project.Source(source, inv.workDir); err != nil {
		return value.AsError(err, "bolt/file-error")
	}
	return inv.adHoc(ctx, kind, inputs.Set(kind, value.String(source)))
}

func (inv *invocation) fileDownload(ctx context.Context, words []string) error {
	if len(words) != 2 || slices.Contains(words, "") {
		return errors.New("give a source and a folder to put it in, as in: pecdm file download /etc/motd copies --targets web")
	}
	folder, err := filepath.Abs(inv.absolute(words[1]))
	if err != nil {
		return err
	}
	return inv.adHoc(ctx, "download", remote.DownloadInto(words[0], folder))
}

func (inv *invocation) taskRun(ctx context.Context, words []string) error {
	if len(words) == 0 {
		return errors.New("which task? 'pecdm task show' lists them")
	}
	e, err := inv.startEngine(ctx)
	if err != nil {
		return err
	}
	task, err := e.Project.Task(words[0])
	if err != nil {
		return value.AsError(err, "bolt/unknown-task")
	}
	given, err := inv.parameters(words[1:], task.Parameters)
	if err != nil {
		return err
	}
	parameters, options := splitOptions(task.Conceal(given))
	inv.conceal(parameters)
	if err := checkOptions(options); err != nil {
		return err
	}
	if len(inv.flags.allowReplace.Value()) > 0 && !e.IsTerraformTask(task.Name) {
		return fmt.Errorf("--allow-replace is for the terraform module's tasks, and means nothing to %s; leave it out", task.Name)
	}
	// Terraform's tasks have a dry run instead.
	noop := inv.flags.dryRun && !e.IsTerraformTask(task.Name) || value.Truthy(options.Get("_noop"))
	return inv.adHoc(ctx, runner.KindTask, value.NewHash().Set(runner.KindTask, value.String(task.Name)).Set("parameters", parameters).
		Set("noop", value.Boolean(noop)).Set("run_as", options.Get("_run_as")))
}

// adHoc runs one step on --targets, and prints its results.
func (inv *invocation) adHoc(ctx context.Context, kind string, inputs *value.Hash) error {
	e, err := inv.startEngine(ctx)
	if err != nil {
		return err
	}
	if len(inv.flags.targets.Value()) == 0 {
		return errors.New("on which targets? Give --targets")
	}
	if err := e.Actions[kind].Validate(runner.Call{Inputs: inputs, Dir: inv.workDir}); err != nil {
		return err
	}
	words, err := inv.targetWords(ctx)
	if err != nil {
		return err
	}
	targets, err := engine.Reachable{Machines: e}.Resolve(ctx, value.Strings(words))
	if err != nil {
		return err
	}
	if e.IsTerraformTask(inputs.Text(runner.KindTask)) {
		return inv.terraformTask(ctx, inputs, targets)
	}
	set, err := runner.RunAdHoc(ctx, e.Environment, runner.AdHoc{Kind: kind, Inputs: inputs, Targets: targets, Dir: inv.workDir,
		Concurrency: inv.manager.Concurrency(),
		Observer:    results{console: inv.console}, Draining: inv.console.Draining})
	if err == nil {
		inv.concludeAdHoc(set)
	}
	return err
}

func (inv *invocation) concludeAdHoc(set value.ResultSet) {
	elapsed := time.Since(inv.started)
	failed := len(set.Failures())
	inv.console.Say("Succeeded on %d and failed on %d, in %.1fs.", len(set)-failed, failed, elapsed.Seconds())
	inv.printResult(value.NewHash().Set("items", set).Set("target_count", value.Integer(len(set))).
		Set("elapsed_time", value.Integer(elapsed.Seconds())))
	if failed > 0 {
		inv.exit = exitFailed
	}
}

// results prints each target's result as it comes.
type results struct {
	console *console.Console
}

func (results) Progress(string, string, string) {}
func (results) Message(value.Value, bool)       {}

// Began shows the step on the board while it runs.
func (r results) Began(ctx context.Context, step, node string) (show func(runner.Activity), end func()) {
	return console.Progress{Console: r.console}.Began(ctx, step, node)
}

func (r results) Finished(e runner.Entry) {
	if e.Target == "" || e.Outcome == runner.Blocked {
		return
	}
	heading, lines := "Finished on ", []string(nil)
	if failure := e.Result.Hash("_error"); failure != nil {
		heading, lines = "Failed on ", []string{console.Indent("  ", failure.Text("msg"))}
	}
	for _, stream := range []string{"merged_output", "_output"} {
		if text := r.console.Secrets.Text(e.Result.Text(stream)); text != "" {
			lines = append(lines, console.Indent("  ", text))
		}
	}
	if rest := e.Result.Without("_error", "_output"); e.Step == runner.KindTask && rest.Len() > 0 {
		lines = append(lines, console.Indent("  ", r.console.Show(rest)))
	}
	r.console.PrintUnder(heading+e.Target+":", lines...)
	r.console.Advise(e)
}
