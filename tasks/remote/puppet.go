package remote

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"io"
	"sync"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/quote"
	"pecdm/tasks/remote/internal/shell"
)

//go:embed puppet.sh
var puppetScript string

// notInstalled is how puppet.sh exits when there is no Puppet.
const notInstalled = 127

// puppetRun is what a step gives to 'puppet apply' on its target.
type puppetRun struct {
	object string
	stdin  []byte
	files  []shell.File
	// sent is what counts in the fingerprint.
	sent      []byte
	interpret func(shell.Output) *value.Hash
}

func puppetSyntax(kind string, keys map[string]string) plan.Syntax {
	keys["noop"] = "Optional[Boolean]"
	syntax := onTargets(kind, keys)
	syntax.Refuses = []string{"check", "repair"} // Puppet is both.
	return syntax
}

func (r *Remote) puppetWork(call runner.Call, run puppetRun) runner.Work {
	noop := r.puppetJob(call, run, true)
	if value.Truthy(call.Inputs.Get("noop")) {
		return noop
	}
	return catalog{puppetJob: r.puppetJob(call, run, false), noop: noop}
}

type puppetJob struct {
	*job
	sent []byte
}

func (r *Remote) puppetJob(call runner.Call, run puppetRun, noop bool) puppetJob {
	// The agent may be set to noop, and that is no reason to skip a step.
	flag := map[bool]string{true: "--noop", false: "--no-noop"}[noop]
	build := func(place shell.Place) shell.Job {
		script := "folder=" + quote.All(place.Files) + " noop=" + flag + "\n" + puppetScript
		return shell.Job{Files: run.files, Stdin: run.stdin, Script: script}
	}
	return puppetJob{sent: run.sent,
		job: &job{onMachine: r.on(call), project: r.Project, object: run.object, readOnly: noop, interpret: run.interpret, build: build}}
}

func (p puppetJob) Fingerprint(w io.Writer) error {
	_, err := w.Write(p.sent)
	return err
}

// catalog is an apply whose check is the same with noop. No check follows it:
// Puppet has said how it went, and an exec without a guard is never in sync.
type catalog struct {
	puppetJob
	noop puppetJob
}

func (catalog) Approve(context.Context) error { return nil }
func (catalog) Close()                        {}

func (c catalog) Check(ctx context.Context) (runner.Finding, error) {
	result, err := c.noop.Run(ctx, runner.Attempt{})
	if err != nil {
		return runner.Finding{}, err
	}
	if !result.Has("report") {
		return runner.Finding{}, value.ErrorFromData(result.Hash("_error"))
	}
	// A resource may fail under noop only because those before it were not applied.
	found := runner.Finding{State: runner.StateAbsent, Reason: result.Text("reason"), Value: result.Without("_error")}
	if changes, _ := result.Get("changes").(value.Array); len(changes) == 0 && !result.Has("_error") {
		found.State = runner.StateOK
	}
	return found, nil
}

// fileOf is a file of a job that is not on the disk here.
func fileOf(path string, content []byte) shell.File {
	return shell.File{Path: path, Size: int64(len(content)),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil },
		Digest: sync.OnceValues(func() ([]byte, error) {
			sum := sha256.Sum256(content)
			return sum[:], nil
		})}
}
