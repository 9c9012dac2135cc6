package remote

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/quote"
	"pecdm/tasks/remote/internal/shell"
)

var validVariable = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

type command struct{ *Remote }

func (command) Syntax() plan.Syntax {
	return onTargets(runner.KindCommand, map[string]string{runner.KindCommand: textType, "env_vars": envType})
}

func (command) Validate(call runner.Call) error {
	_, err := exports("", call.Inputs.Hash("env_vars"))
	return err
}

func (c command) Prepare(_ context.Context, call runner.Call) (runner.Work, error) {
	environment, err := exports("", call.Inputs.Hash("env_vars"))
	if err != nil {
		return nil, err
	}
	text := call.Inputs.Get(runner.KindCommand)
	return &job{onMachine: c.on(call), project: c.Project, object: value.Text(text), interpret: commandResult,
		build: func(place shell.Place) shell.Job {
			// In a file, a command is on no command line and has no limit of length.
			script := environment + "exec " + quote.All(shellFor(call.Target, place), place.Text)
			return shell.Job{Text: value.Text(value.Reveal(text)), Script: script}
		}}, nil
}

// shellFor is the login shell where ssh would use it and it speaks sh.
func shellFor(target *value.Target, place shell.Place) string {
	if target.Transport != "local" && slices.Contains([]string{"bash", "zsh", "ksh"}, path.Base(place.LoginShell)) {
		return place.LoginShell
	}
	return "sh"
}

// exports returns code that sets variables: text as it is, all else as JSON.
func exports(prefix string, variables *value.Hash) (string, error) {
	var code strings.Builder
	var problems []error
	for name, v := range variables.All() {
		text := argumentText(v)
		switch {
		case !validVariable.MatchString(prefix + name):
			problems = append(problems, fmt.Errorf("'%s' cannot name an environment variable; use letters, digits and underscores", name))
		case strings.ContainsRune(text, 0):
			problems = append(problems, fmt.Errorf("'%s' holds a NUL character, which an environment variable cannot", name))
		}
		fmt.Fprintf(&code, "export %s%s=%s\n", prefix, name, quote.All(text))
	}
	return code.String(), errors.Join(problems...)
}

func argumentText(v value.Value) string {
	v = value.Reveal(v)
	if text, ok := v.(value.String); ok {
		return string(text)
	}
	return string(value.JSON(v))
}

// outputText makes output valid UTF-8, so that it reads the same from the journal.
func outputText(output string) value.String {
	return value.String(strings.ToValidUTF8(output, "\uFFFD"))
}

func commandResult(out shell.Output) *value.Hash {
	stdout := outputText(out.Stdout)
	// All three share one copy.
	merged := stdout + outputText(out.Stderr)
	result := value.NewHash().Set("stdout", merged[:len(stdout)]).Set("stderr", merged[len(stdout):]).
		Set("merged_output", merged).Set("exit_code", value.Integer(out.Status))
	if out.Status == 0 {
		return result
	}
	return withError(result, exitError("command", out.Status, ""))
}

// exitError is Bolt's error for a command or a task that exited with status.
func exitError(what string, status int, more string) *value.Error {
	return &value.Error{
		Kind:      "puppetlabs.tasks/" + what + "-error",
		IssueCode: strings.ToUpper(what) + "_ERROR",
		Msg:       fmt.Sprintf("The %s failed with exit code %d%s", what, status, more),
		Details:   value.NewHash().Set("exit_code", value.Integer(status)),
	}
}
