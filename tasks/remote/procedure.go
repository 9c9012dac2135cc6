package remote

import (
	"bytes"
	"context"
	"errors"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/project"
	"pecdm/tasks/remote/internal/shell"
)

// Procedure is a task whose logic runs here, in Go, and which reaches its
// target through other tasks. It leaves no receipt, so it must be safe to
// repeat from any point. Its *value.Error is the task's failure.
type Procedure func(ctx context.Context, parameters *value.Hash, run TaskRunner) (*value.Hash, error)

// TaskRunner runs a task on a Procedure's target. A failure is a *value.Error.
type TaskRunner func(ctx context.Context, task string, parameters *value.Hash) (*value.Hash, error)

// Transfer is a Procedure that also moves files which are too large for a task's parameters or its result.
type Transfer func(ctx context.Context, parameters *value.Hash, target Link) (*value.Hash, error)

// Link is a Transfer's way to its target.
type Link struct {
	Run  TaskRunner
	Say  func(string)
	Show func(runner.Activity)
	user shell.User
}

// Read puts up to size bytes of a file, from offset on, in place of what the buffer holds.
func (l Link) Read(ctx context.Context, path string, offset, size int64, into *bytes.Buffer) error {
	return l.user.ReadPart(ctx, path, offset, size, into)
}

// Write makes data the end of a file, from offset on.
func (l Link) Write(ctx context.Context, path string, offset int64, data []byte) error {
	return l.user.WritePart(ctx, path, offset, data)
}

// inGo is nil for a task that is a program of its own.
func (t task) inGo(name string) Transfer {
	procedure := t.Procedures[name]
	if procedure == nil {
		return t.Transfers[name]
	}
	return func(ctx context.Context, parameters *value.Hash, target Link) (*value.Hash, error) {
		return procedure(ctx, parameters, target.Run)
	}
}

func (t task) procedure(call runner.Call, found *project.Task, transfer Transfer, parameters *value.Hash) runner.Work {
	run := func(ctx context.Context, name string, parameters *value.Hash) (*value.Hash, error) {
		inner := call
		inner.Inputs = call.Inputs.Merge(nil).Set(runner.KindTask, value.String(name)).Set("parameters", parameters)
		work, err := t.Prepare(ctx, inner)
		if err != nil {
			return nil, err
		}
		result, err := work.Run(ctx, runner.Attempt{})
		if err == nil && result.Has("_error") {
			err = value.ErrorFromData(result.Hash("_error"))
		}
		return result, err
	}
	on := t.on(call)
	return direct{onMachine: on, object: found.Name, run: func(ctx context.Context) (*value.Hash, error) {
		result, err := transfer(ctx, parameters, Link{Run: run, Say: call.Say, Show: call.Show, user: on.user})
		if failure, ok := errors.AsType[*value.Error](err); ok && failure.Kind != value.KindConnect {
			return withError(result, value.AsError(err, "")), nil
		}
		return result, err
	}}
}
