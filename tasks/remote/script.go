package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/project"
	"pecdm/tasks/quote"
	"pecdm/tasks/remote/internal/shell"
)

const kindScript = "script"

type script struct{ *Remote }

func (script) Syntax() plan.Syntax {
	// Bolt ignores pwsh_params on a POSIX target.
	return onTargets(kindScript, map[string]string{kindScript: "String[1]", "arguments": "Optional[Array]", "env_vars": envType, "pwsh_params": envType})
}

func (s script) Validate(call runner.Call) error {
	_, err := exports("", call.Inputs.Hash("env_vars"))
	if call.Inputs.Text(kindScript) == "" {
		return err
	}
	_, _, missing := s.find(call, nil)
	return errors.Join(err, missing)
}

func (s script) find(call runner.Call, settings *value.Hash) (files []project.Entry, interpreter []string, err error) {
	file, err := s.Project.Source(call.Inputs.Text(kindScript), call.Dir)
	if err != nil {
		return nil, nil, err
	}
	if files, err = file.Tree(file.Base()); err != nil {
		return nil, nil, err
	}
	interpreter, err = interpreterFor(files[0], settings)
	return files, interpreter, err
}

func (s script) Prepare(_ context.Context, call runner.Call) (runner.Work, error) {
	environment, err := exports("", call.Inputs.Hash("env_vars"))
	if err != nil {
		return nil, err
	}
	files, interpreter, err := s.find(call, call.Target.Settings)
	if err != nil {
		return nil, err
	}
	var arguments []string
	given, _ := call.Inputs.Get("arguments").(value.Array)
	for _, argument := range given {
		arguments = append(arguments, value.Text(value.Reveal(argument)))
	}
	return &job{onMachine: s.on(call), project: s.Project, object: call.Inputs.Text(kindScript),
		files: files, runsFiles: true, interpret: commandResult,
		build: func(place shell.Place) shell.Job {
			words := slices.Concat(interpreterAt(interpreter, call.Target, place), []string{path.Join(place.Files, files[0].Path)}, arguments)
			return shell.Job{Script: environment + "exec " + quote.All(words...)}
		}}, nil
}

// interpreterFor returns the words that go before a program's path. Reading
// the #! line here, as the kernel would there, lets scripts run from a file
// system that is mounted noexec.
func interpreterFor(program project.Entry, settings *value.Hash) ([]string, error) {
	if program.Info.IsDir() {
		return nil, fmt.Errorf("%s is a folder, not a program", program.Name)
	}
	file, err := program.Open()
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", program.Name, errors.Unwrap(err))
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 512))
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", program.Name, err)
	}
	extension := path.Ext(program.Path)
	for name, configured := range settings.Hash("interpreters").All() {
		if extension != "" && strings.TrimPrefix(name, ".") == extension[1:] {
			return wordsOf(configured), nil
		}
	}
	line, _, _ := bytes.Cut(start, []byte("\n"))
	switch shebang, ok := bytes.CutPrefix(line, []byte("#!")); {
	case bytes.HasPrefix(start, []byte("\xef\xbb\xbf")) || bytes.HasPrefix(start, []byte("\xff\xfe")):
		return nil, fmt.Errorf("%s starts with a byte-order mark, which no shell reads; save it as UTF-8 without one", program.Name)
	case !ok && bytes.IndexByte(start, 0) >= 0:
		return nil, nil
	case bytes.HasSuffix(line, []byte("\r")):
		return nil, fmt.Errorf("%s has Windows line endings, which break scripts; save it with LF endings, as dos2unix does", program.Name)
	case ok && len(bytes.Fields(shebang)) > 0:
		text := strings.TrimSpace(string(shebang))
		if i := strings.IndexAny(text, " \t"); i >= 0 {
			return []string{text[:i], strings.TrimSpace(text[i:])}, nil
		}
		return []string{text}, nil
	}
	return anyShell(), nil
}

// anyShell is the interpreter of a program that names none.
func anyShell() []string { return []string{"sh", "--"} }

// interpreterAt gives such a program the shell that commands run in.
func interpreterAt(interpreter []string, target *value.Target, place shell.Place) []string {
	if slices.Equal(interpreter, anyShell()) {
		return []string{shellFor(target, place)}
	}
	return interpreter
}

func wordsOf(v value.Value) []string {
	list, isList := v.(value.Array)
	if !isList {
		return []string{value.Text(v)}
	}
	words := make([]string, len(list))
	for i, word := range list {
		words[i] = value.Text(word)
	}
	return words
}
