package remote

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/project"
	"pecdm/tasks/quote"
	"pecdm/tasks/remote/internal/shell"
)

type task struct{ *Remote }

func (task) Syntax() plan.Syntax {
	return onTargets(runner.KindTask, map[string]string{runner.KindTask: "String[1]", "parameters": "Optional[Hash]", "noop": "Optional[Boolean]"})
}

func (t task) Validate(call runner.Call) error {
	if _, unknown := call.Inputs.Get(runner.KindTask).(value.Unknown); unknown {
		return nil
	}
	_, _, err := t.bind(call)
	return err
}

func (t task) bind(call runner.Call) (*project.Task, *value.Hash, error) {
	found, err := t.Project.Task(value.Text(call.Inputs.Get(runner.KindTask)))
	if err != nil {
		return nil, nil, err
	}
	if call.Inputs.Get("noop") == value.Boolean(true) && !found.SupportsNoop {
		return nil, nil, fmt.Errorf("task %s does not support noop", found.Name)
	}
	switch given := call.Inputs.Get("parameters").(type) {
	case nil, *value.Hash:
	case value.Unknown:
		return found, nil, nil
	default:
		return nil, nil, fmt.Errorf("'parameters' must be a map, not %s", given.TypeName())
	}
	t.Secrets.Learn(found.Conceal(call.Inputs.Hash("parameters")))
	parameters, err := found.Bind(call.Inputs.Hash("parameters"))
	var problems []error
	for _, problem := range runner.Problems(err) {
		problems = append(problems, fmt.Errorf("task %s: %w", found.Name, problem))
	}
	return found, parameters, errors.Join(problems...)
}

func (t task) Prepare(_ context.Context, call runner.Call) (runner.Work, error) {
	found, parameters, err := t.bind(call)
	if err != nil {
		return nil, err
	}
	if transfer := t.inGo(found.Name); transfer != nil {
		return t.procedure(call, found, transfer, parameters), nil
	}
	noop := value.Truthy(call.Inputs.Get("noop"))
	parameters = parameters.Merge(nil).Set("_task", value.String(found.Name))
	if noop {
		parameters.Set("_noop", value.Boolean(true))
	}
	executable, err := found.Select(call.Target)
	if unsuited, ok := errors.AsType[*value.Error](err); ok {
		// As in Bolt, the step's other targets go ahead.
		fail := func(context.Context) (*value.Hash, error) { return withError(nil, unsuited), nil }
		return direct{onMachine: t.on(call), object: found.Name, readOnly: true, run: fail}, nil
	} else if err != nil {
		return nil, err
	}
	interpreter, err := interpreterFor(executable.Files[0], call.Target.Settings)
	if err != nil {
		return nil, err
	}
	environment := ""
	if executable.InputMethod != "stdin" {
		if environment, err = exports("PT_", parameters); err != nil {
			return nil, err
		}
	}
	return &job{onMachine: t.on(call), project: t.Project, object: found.Name, readOnly: noop,
		files: executable.Files, runsFiles: true, interpret: taskResult,
		build: func(place shell.Place) shell.Job {
			built, all := shell.Job{Script: environment}, parameters
			if executable.NeedsInstallDir {
				all = all.Merge(nil).Set("_installdir", value.String(place.Files))
				if environment != "" {
					built.Script += "export PT__installdir=" + quote.All(place.Files) + "\n"
				}
			}
			if executable.InputMethod != "environment" {
				built.Stdin = value.JSON(value.Reveal(all))
			}
			program := path.Join(place.Files, executable.Files[0].Path)
			if wantsLocalRuby(program, call.Target) {
				built.Script += withAnyRuby(found.Name, interpreter, program)
			} else {
				built.Script += "exec " + quote.All(append(slices.Clip(interpreterAt(interpreter, call.Target, place)), program)...)
			}
			return built
		}}, nil
}

// wantsLocalRuby reports whether Bolt would run the program with the Ruby that it bundles.
func wantsLocalRuby(program string, target *value.Target) bool {
	configured := target.Settings.Hash("interpreters")
	return target.Transport == "local" && path.Ext(program) == ".rb" && !configured.Has(".rb") && !configured.Has("rb")
}

// withAnyRuby is a script that runs a program with the interpreter that it names or, failing that, with whichever Ruby
// there is. The choice is the shell's, since an earlier step may install one, and another user may have another PATH.
func withAnyRuby(task string, named []string, program string) string {
	choices := [][]string{{"ruby"}, {"/opt/puppetlabs/puppet/bin/ruby"}, {"/opt/puppetlabs/bolt/bin/ruby"}}
	if !slices.Equal(named, anyShell()) && !slices.Equal(named, []string{"/usr/bin/env", "ruby"}) {
		choices = slices.Insert(choices, 0, named)
	}
	var script strings.Builder
	for _, words := range choices {
		fmt.Fprintf(&script, "if command -v %s >/dev/null; then exec %s %s; fi\n",
			quote.All(words[0]), quote.All(words...), quote.All(program))
	}
	missing := withError(nil, &value.Error{Kind: "pecdm/no-ruby",
		Msg: "task " + task + " is written in Ruby, which pecdm does not bundle, and there is no ruby on PATH; " +
			"install it, or name one under 'interpreters' in the inventory's config for local"})
	return script.String() + "printf %s " + quote.All(string(value.JSON(missing))) + "; exit 1"
}

// taskResult reads a task's output by Bolt's rules.
func taskResult(out shell.Output) *value.Hash {
	if !utf8.ValidString(out.Stdout) {
		return withError(nil, &value.Error{Kind: "puppetlabs.tasks/task-error", IssueCode: "TASK_ERROR", Msg: "The task result contained invalid UTF-8 on stdout"})
	}
	var parsed value.Value
	if strings.Contains(out.Stdout, "{") { // long plain text is not worth copying to find out
		parsed, _ = value.ParseJSON([]byte(out.Stdout)) // any other output is text
	}
	result, isObject := parsed.(*value.Hash)
	if !isObject {
		result = value.NewHash().Set("_output", value.String(out.Stdout))
	}
	if result.Has("_sensitive") {
		result.Set("_sensitive", value.Sensitive{Secret: result.Get("_sensitive")})
	}
	switch reported := result.Hash("_error"); {
	case reported.Has("msg"):
		if !reported.Has("kind") {
			reported.Set("kind", value.String("bolt/error"))
		}
		if !reported.Has("details") {
			reported.Set("details", value.NewHash())
		}
		reported.Set("msg", value.String(value.Text(reported.Get("msg"))))
	case result.Has("_error"):
		return withError(result, &value.Error{Kind: "bolt/invalid-task-error", Details: value.NewHash().Set("original_error", result.Get("_error")),
			Msg: "Invalid error returned from the task: _error must be an object with a msg key, got " + string(value.JSON(result.Get("_error")))})
	case out.Status != 0 && len(out.Stdout) > 0:
		return withError(result, exitError("task", out.Status, ""))
	case out.Status != 0 && len(out.Stderr) > 0:
		return withError(result, exitError("task", out.Status, " and no stdout, but stderr contained:\n"+strings.TrimRight(string(outputText(out.Stderr)), "\n")))
	case out.Status != 0:
		return withError(result, exitError("task", out.Status, " and no output"))
	}
	return result
}
