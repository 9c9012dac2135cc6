package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/project"
	"pecdm/tasks/remote/internal/shell"
)

// job is work that is one shell job, with a receipt.
type job struct {
	onMachine
	project  *project.Project
	object   string
	readOnly bool
	// files are sent along, and count in the fingerprint.
	files []project.Entry
	// runsFiles is set when they are programs rather than an upload.
	runsFiles bool
	// twins, if set, gives the shell words for where the machine may have a file already.
	twins func(path string) []string
	// build gives the job, less those files.
	build func(shell.Place) shell.Job
	// interpret turns the job's output into a result's value.
	interpret func(shell.Output) *value.Hash
}

func (j *job) Object() string { return j.object }
func (j *job) ReadOnly() bool { return j.readOnly }
func (j *job) Site() string   { return j.user.RunAs }

func (j *job) Fingerprint(w io.Writer) error { return j.project.Fingerprint(w, j.files) }

// Witness is asked by the runner before it records an intent.
func (j *job) Witness(ctx context.Context) (string, error) { return j.witness(ctx) }

// Manner adds the modes of the files. Programs are always made executable, so only an upload's modes count.
func (j *job) Manner(ctx context.Context, w io.Writer) error {
	if !j.runsFiles {
		for _, entry := range j.files {
			fmt.Fprintf(w, "mode %q %o\n", entry.Path, sentMode(entry, false).Perm())
		}
	}
	return j.onMachine.Manner(ctx, w)
}

func (j *job) Run(ctx context.Context, attempt runner.Attempt) (*value.Hash, error) {
	if attempt.ID == "" {
		return j.result(j.user.RunTransient(ctx, j.withFiles))
	}
	at := j.machine.remember(attempt, keeper{j.machine.host, attempt.Site})
	return j.result(j.as(at).Run(ctx, receiptOf(attempt), j.withFiles))
}

// sentMode lets the owner clean up, and run what a module forgot to mark.
func sentMode(entry project.Entry, isProgram bool) fs.FileMode {
	if isProgram || entry.Info.IsDir() {
		return entry.Info.Mode() | 0o700
	}
	return entry.Info.Mode() | 0o200
}

func (j *job) withFiles(place shell.Place) shell.Job {
	built := j.build(place)
	for _, entry := range j.files {
		file := shell.File{Path: entry.Path, Mode: sentMode(entry, j.runsFiles), Size: entry.Info.Size(),
			Open: func() (io.ReadCloser, error) { return entry.Open() }, Digest: func() ([]byte, error) { return j.project.Digest(entry) }}
		if j.twins != nil {
			file.Twins = j.twins(entry.Path)
		}
		built.Files = append(built.Files, file)
	}
	return built
}

func (j *job) result(out shell.Output, err error) (*value.Hash, error) {
	if setup, ok := errors.AsType[shell.SetupError](err); ok {
		return fileFailure("cannot put its files in place: %v", setup), nil
	}
	if err != nil {
		return nil, err
	}
	if len(out.Stdout)+len(out.Stderr) >= loud {
		collectSooner()
	}
	result := j.interpret(out)
	if out.FullDisk == "" {
		return result, nil
	}
	full := fmt.Sprintf("the disk that holds %s was full when it ended, so its output may be cut short", out.FullDisk)
	if !result.Has("_error") {
		// It is done, and to fail it would be to run it again.
		j.user.Say("warning: " + full)
		return result, nil
	}
	failed := value.ErrorFromData(result.Hash("_error"))
	failed.Msg = full + ": " + failed.Msg
	return withError(result, failed), nil
}

func (j *job) Collect(ctx context.Context, attempt runner.Attempt) (*value.Hash, error) {
	return j.result(j.collect(ctx, attempt))
}

// direct is work that runs in this process and is safe to repeat, so that it
// needs no receipt: to the engine, its attempts were never claimed.
type direct struct {
	onMachine
	object   string
	readOnly bool
	run      func(ctx context.Context) (*value.Hash, error)
}

func (d direct) Object() string            { return d.object }
func (d direct) ReadOnly() bool            { return d.readOnly }
func (direct) Site() string                { return noReceipt }
func (direct) Fingerprint(io.Writer) error { return nil }

func (d direct) Run(ctx context.Context, _ runner.Attempt) (*value.Hash, error) { return d.run(ctx) }

// Collect waits for another step's attempt. That may be a task's, whose output may hold
// secrets that nothing here knows, so only its exit status is passed on.
func (d direct) Collect(ctx context.Context, attempt runner.Attempt) (*value.Hash, error) {
	d.user.PrivateOutput = true
	out, err := d.collect(ctx, attempt)
	if err != nil {
		return nil, err
	}
	return commandResult(shell.Output{Status: out.Status}), nil
}

func withError(result *value.Hash, err *value.Error) *value.Hash {
	return result.Merge(nil).Set("_error", err.Data())
}

func fileFailure(format string, args ...any) *value.Hash {
	return withError(nil, &value.Error{Kind: "puppetlabs.tasks/task_file_error", IssueCode: "WRITE_ERROR", Msg: fmt.Sprintf(format, args...)})
}
