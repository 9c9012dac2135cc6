package remote

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"

	"pecdm/runner"
	"pecdm/runner/document"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/project"
)

// These kinds are behind the functions write_file, file::write and file::delete.
const (
	kindWrite      = "write_file"
	kindWriteHere  = "file_write"
	kindDeleteHere = "file_delete"
)

// write is an upload of text that the plan has made.
type write struct{ *Remote }

func (write) Syntax() plan.Syntax {
	syntax := onTargets(kindWrite, map[string]string{kindWrite: "Any", "destination": "String[1]"}, "destination")
	syntax.CodeOnly = true
	return syntax
}

func (write) Validate(runner.Call) error { return nil }

func (w write) Prepare(_ context.Context, call runner.Call) (runner.Work, error) {
	destination := call.Inputs.Text("destination")
	file := project.Text(path.Base("/file/"+destination), argumentText(call.Inputs.Get(kindWrite)))
	files, err := file.Tree(file.Base())
	if err != nil {
		return nil, err
	}
	return upload(w).send(call, destination, files), nil
}

// changeHere writes or deletes a file on this machine. Either is safe to repeat.
type changeHere struct {
	*Remote
	kind string
}

func (c changeHere) Syntax() plan.Syntax {
	return plan.Syntax{Kind: c.kind, Keys: map[string]string{c.kind: "String[1]"}, OnTargets: true, WritesHere: true, CodeOnly: true}
}

func (changeHere) Validate(runner.Call) error { return nil }

func (c changeHere) Prepare(_ context.Context, call runner.Call) (runner.Work, error) {
	file := document.ExpandHome(call.Inputs.Text(c.kind))
	change := func() error { return os.WriteFile(file, []byte(argumentText(call.Inputs.Get("content"))), 0o666) }
	if c.kind == kindDeleteHere {
		change = func() error { return removeIfThere(file) }
	}
	return direct{onMachine: c.on(call), object: file, run: func(context.Context) (*value.Hash, error) {
		if err := change(); err != nil {
			return fileFailure("%v", err), nil
		}
		return value.NewHash(), nil
	}}, nil
}

// removeIfThere takes a file that is gone for removed, since a run may have been killed just after removing it.
func removeIfThere(file string) error {
	err := os.Remove(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
