package remote

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"strings"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/project"
	"pecdm/tasks/remote/internal/shell"
)

const kindUpload = "upload"

// placeUpload moves $from to $to. As with mv, a folder sent to an existing
// folder goes inside it, unless an earlier upload made that folder: then it
// is the same upload again, and updates it.
const placeUpload = `
[ -d "$from" ] || exec mv -f -- "$from" "$to"
if [ ! -d "$to" ]; then
  : >"$made"
elif [ ! -e "$made" ]; then
  to=$to/${from##*/}
fi
[ -d "$to" ] || exec mv -f -- "$from" "$to"
exec cp -Rfp -- "$from/." "$to"`

type upload struct{ *Remote }

func (upload) Syntax() plan.Syntax {
	return onTargets(kindUpload, map[string]string{kindUpload: "String[1]", "destination": "String[1]"}, "destination")
}

func (u upload) Validate(call runner.Call) error {
	if call.Inputs.Text(kindUpload) == "" {
		return nil
	}
	_, err := u.find(call)
	return err
}

func (u upload) find(call runner.Call) ([]project.Entry, error) {
	file, err := u.Project.Source(call.Inputs.Text(kindUpload), call.Dir)
	if err != nil {
		return nil, err
	}
	return file.Tree(file.Base())
}

func (u upload) Prepare(_ context.Context, call runner.Call) (runner.Work, error) {
	files, err := u.find(call)
	if err != nil {
		return nil, err
	}
	source, destination := call.Inputs.Text(kindUpload), call.Inputs.Text("destination")
	return &job{onMachine: u.on(call), project: u.Project, object: source, files: files,
		twins: func(sent string) []string {
			return []string{remotePath(destination + strings.TrimPrefix(sent, files[0].Path)), remotePath(destination + "/" + sent)}
		},
		build: func(place shell.Place) shell.Job {
			made := fmt.Sprintf("%s/uploaded-%.12x", place.State, sha256.Sum256([]byte(files[0].Path+"\x00"+destination)))
			return shell.Job{Script: fmt.Sprintf("from=%s to=%s made=%s%s",
				shell.Quote(path.Join(place.Files, files[0].Path)), remotePath(destination), shell.Quote(made), placeUpload)}
		},
		interpret: func(out shell.Output) *value.Hash {
			if out.Status != 0 {
				return fileFailure("cannot move '%s' to %s: %s", source, destination, strings.TrimSpace(string(outputText(out.Stderr))))
			}
			return value.NewHash().Set("_output", value.String(fmt.Sprintf("Uploaded '%s' to '%s:%s'", files[0].Name, call.Target, destination)))
		}}, nil
}

// remotePath quotes a path, in which only a leading ~/ means anything.
func remotePath(text string) string {
	if rest, ok := strings.CutPrefix(text+"/", "~/"); ok {
		return `"$HOME"/` + shell.Quote(strings.TrimSuffix(rest, "/"))
	}
	return shell.Quote(text)
}
