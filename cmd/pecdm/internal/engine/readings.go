package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"
	"strings"

	"pecdm/runner"
	"pecdm/runner/document"
	"pecdm/runner/expr"
	"pecdm/runner/value"
	"pecdm/tasks/project"
)

// maxFile is the longest string that a plan may make.
const maxFile = 64 << 20

// readings are the plan functions that look at this machine, or ask its operator.
func (e *Engine) readings() map[string]runner.Reading {
	ofFile := func(read func(project.File) (value.Value, error)) runner.Reading {
		return runner.Reading{Files: true, Read: func(_ context.Context, call *expr.Call, dir string) (value.Value, error) {
			if err := call.Expect("String[1]"); err != nil {
				return nil, err
			}
			return read(e.Project.Local(value.Text(call.Args[0]), dir))
		}}
	}
	all := map[string]runner.Reading{
		"file::read":       ofFile(content),
		"file::exists":     ofFile(exists),
		"file::readable":   ofFile(readable),
		"dir::children":    ofFile(children),
		"file":             {Files: true, Read: e.firstFile},
		"find_file":        {Files: true, Read: e.firstFile},
		"find_template":    {Read: e.firstTemplate},
		"module_directory": {Read: e.firstModule},
		"get_module_path":  {Read: e.firstModule},
		"system::env":      {Read: environmentVariable},
		"lookup":           {Read: e.lookup},
		"prompt":           {Asks: true, Read: e.prompt},
		"prompt::menu":     {Asks: true, Read: e.promptMenu},
	}
	for _, prefix := range []string{"", "stdlib::"} {
		all[prefix+"loadjson"] = runner.Reading{Files: true, Read: e.load}
		all[prefix+"loadyaml"] = runner.Reading{Files: true, Read: e.load}
		all[prefix+"glob"] = runner.Reading{Files: true, Read: glob}
	}
	return all
}

func content(file project.File) (value.Value, error) {
	opened, err := file.Open()
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", file.Name, errors.Unwrap(err))
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, maxFile+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", file.Name, err)
	case len(data) > maxFile:
		return nil, fmt.Errorf("%s is longer than the limit of %d MiB for a string; send it with upload_file", file.Name, maxFile>>20)
	}
	return value.String(data), nil
}

// exists fails where it cannot tell, as in a folder that may not be read.
func exists(file project.File) (value.Value, error) {
	_, err := file.Stat()
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("cannot tell whether %s exists: %w", file.Name, errors.Unwrap(err))
	}
	return value.Boolean(err == nil), nil
}

func readable(file project.File) (value.Value, error) {
	opened, err := file.Open()
	if err == nil {
		defer opened.Close()
	}
	return value.Boolean(err == nil), nil
}

func children(folder project.File) (value.Value, error) {
	names, err := folder.Children()
	if err != nil {
		return nil, fmt.Errorf("cannot list %s: %w", folder.Name, errors.Unwrap(err))
	}
	return value.Strings(names), nil
}

// firstFile is find_file, which gives the path of the first that exists, and file, which gives its content.
func (e *Engine) firstFile(_ context.Context, call *expr.Call, dir string) (value.Value, error) {
	names, err := texts(call)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		file := e.Project.Local(name, dir)
		found, err := exists(file)
		switch {
		case err != nil:
			return nil, err
		case !value.Truthy(found):
		case call.Name == "file":
			return content(file)
		default:
			return value.String(file.Path()), nil
		}
	}
	if call.Name == "file" {
		return nil, fmt.Errorf("there is no file '%s'", strings.Join(names, "' or '"))
	}
	return nil, nil
}

func (e *Engine) firstTemplate(_ context.Context, call *expr.Call, dir string) (value.Value, error) {
	names, err := texts(call)
	for _, name := range names {
		if module, rest, _ := strings.Cut(name, "/"); module != "" {
			name = module + "/templates/" + rest
		}
		file := e.Project.Local(name, dir)
		if _, missing := file.Stat(); missing == nil {
			return value.String(file.Path()), err
		}
	}
	return nil, err
}

// firstModule gives the folder of the first module that exists. Only get_module_path fails without one.
func (e *Engine) firstModule(_ context.Context, call *expr.Call, _ string) (value.Value, error) {
	names, err := texts(call)
	for _, name := range names {
		if folder := e.Project.ModuleDir(name); filepath.IsAbs(value.Text(folder)) {
			return folder, err
		}
	}
	if err == nil && call.Name == "get_module_path" {
		err = fmt.Errorf("no module called %s is on the module path", strings.Join(names, " or "))
	}
	return nil, err
}

// texts lists arguments that are Strings, or Arrays of them.
func texts(call *expr.Call) (all []string, err error) {
	value.Walk(call.Args, func(part value.Value) {
		switch part := part.(type) {
		case value.Array:
		case value.String:
			all = append(all, string(part))
		default:
			err = fmt.Errorf("%s expects Strings, got %s", call.Name, value.TypeName(part))
		}
	})
	return all, err
}

// load is loadjson and loadyaml. Their second argument stands in for a file that is missing or malformed.
func (e *Engine) load(_ context.Context, call *expr.Call, dir string) (value.Value, error) {
	if err := call.Expect("String[1]", "Any"); err != nil {
		return nil, err
	}
	file := e.Project.Local(value.Text(call.Args[0]), dir)
	text, err := content(file)
	if errors.Is(err, fs.ErrNotExist) {
		e.Warn(fmt.Sprintf("%s:%d: %s finds no file %s", call.File, call.Line, call.Name, file.Name))
		return call.Arg(1), nil
	}
	if err != nil {
		return nil, err
	}
	parse := document.YAMLValue
	if strings.HasSuffix(call.Name, "json") {
		parse = document.JSON
	}
	data, err := parse(file.Name, []byte(value.Text(text)))
	if err != nil && call.Arg(1) != nil {
		e.Warn(fmt.Sprintf("%v; %s gives its default instead", err, call.Name))
		return call.Arg(1), nil
	}
	return data, err
}

func glob(_ context.Context, call *expr.Call, _ string) (value.Value, error) {
	patterns, err := texts(call)
	if err != nil {
		return nil, err
	}
	var all []string
	for _, pattern := range patterns {
		matches, err := doublestar.FilepathGlob(pattern, doublestar.WithNoHidden())
		if err != nil {
			return nil, fmt.Errorf("glob cannot read the pattern '%s': %w", pattern, err)
		}
		all = append(all, matches...)
	}
	return value.Strings(all), nil
}

func environmentVariable(_ context.Context, call *expr.Call, _ string) (value.Value, error) {
	if err := call.Expect("String"); err != nil {
		return nil, err
	}
	text, isSet := os.LookupEnv(value.Text(call.Args[0]))
	if !isSet {
		return nil, nil
	}
	return value.String(text), nil
}
