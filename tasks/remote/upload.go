package remote

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io/fs"
	"maps"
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

const kindUpload = "upload"

//go:embed place.sh
var placeScript string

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
	return u.send(call, call.Inputs.Text(kindUpload), files), nil
}

// send is the job that puts the files at the call's destination. source is what they are called.
func (u upload) send(call runner.Call, source string, files []project.Entry) *job {
	destination := call.Inputs.Text("destination")
	return &job{onMachine: u.on(call), project: u.Project, object: source, files: files,
		twins: func(sent string) []string {
			return []string{shell.Path(destination + strings.TrimPrefix(sent, files[0].Path)), shell.Path(destination + "/" + sent)}
		},
		build: func(place shell.Place) shell.Job {
			record := func(kind string, about ...string) string {
				return quote.All(fmt.Sprintf("%s/%s-%.12x", place.State, kind, sha256.Sum256([]byte(strings.Join(about, "\x00")))))
			}
			narrowing := narrowAll(files)
			variables := fmt.Sprintf("from=%s to=%s made=%s created=%s modes=%.12x\n",
				quote.All(path.Join(place.Files, files[0].Path)), shell.Path(destination),
				record("uploaded", files[0].Path, destination), record("created", files[0].Path, destination, call.Target.String()),
				sha256.Sum256([]byte(narrowing)))
			return shell.Job{Script: variables + narrowing + placeScript}
		},
		interpret: func(out shell.Output) *value.Hash {
			if out.Status != 0 {
				return fileFailure("cannot move '%s' to %s: %s", source, destination, strings.TrimSpace(string(outputText(out.Stderr))))
			}
			narrowed := strings.Count(out.Stdout, "narrowed\n")
			if narrowed > 0 {
				const warning = "warning: %d of the files at %s had fewer permissions than those sent, and gained none"
				call.Say(fmt.Sprintf(warning, narrowed, destination))
			}
			return value.NewHash().Set("_output", value.String(fmt.Sprintf("Uploaded '%s' to '%s:%s'", files[0].Name, call.Target, destination)))
		}}
}

// narrowAll defines the function of that name for place.sh. It gives narrow the files
// that have each mode, a safe number at a time.
func narrowAll(files []project.Entry) string {
	byMode := map[fs.FileMode][]string{}
	for _, entry := range files {
		mode := sentMode(entry, false).Perm()
		byMode[mode] = append(byMode[mode], strings.TrimPrefix(entry.Path, files[0].Path))
	}
	var code strings.Builder
	for _, mode := range slices.Sorted(maps.Keys(byMode)) {
		for paths := range slices.Chunk(byMode[mode], 200) {
			fmt.Fprintf(&code, "narrow %o %s || return\n", mode, quote.All(paths...))
		}
	}
	return "narrow_all() {\n" + code.String() + "}\n"
}
