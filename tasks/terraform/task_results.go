package terraform

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"pecdm/runner"
	"pecdm/runner/ondisk"
	"pecdm/runner/value"
	"pecdm/tasks/terraform/internal/worker"
)

// This file gives a terraform step's results the shapes that the tasks of Bolt's terraform module have.

// lookingTask is terraform::initialize or terraform::output.
type lookingTask struct {
	*work
	name   string
	reinit bool
}

func (t *lookingTask) Object() string { return t.name }

func (t *lookingTask) Run(ctx context.Context, _ runner.Attempt) (*value.Hash, error) {
	if t.request.Mode == worker.Init && !t.reinit {
		// Whatever it lacks, the next step that needs it installs.
		initialised, err := ondisk.IsDir(folderFor(t.request).DataDir())
		if initialised || err != nil {
			return value.NewHash().Set("stdout", value.String("Terraform directory already initialized")), err
		}
	}
	outcome, err := t.look(ctx)
	switch {
	case err != nil:
		return nil, err
	case outcome.Failure != "":
		return t.failed(t.result(outcome)), nil
	case t.request.Mode == worker.Init:
		return value.NewHash().Set("stdout", value.String("Terraform has been successfully initialized!\n")), nil
	}
	// Bolt's plans expect plain values. They are masked all the same.
	outputs := describedOutputs(outcome.Outputs)
	t.Secrets.Learn(outputs)
	revealed, _ := value.Reveal(outputs).(*value.Hash)
	return revealed, nil
}

// guardedTask is terraform::apply, terraform::refresh or terraform::destroy.
type guardedTask struct {
	*guardedWork
	name string
}

func (t *guardedTask) Object() string { return t.name }

func (t *guardedTask) Check(ctx context.Context) (runner.Finding, error) {
	found, err := t.guardedWork.Check(ctx)
	if failure, failed := errors.AsType[*value.Error](err); failed && failure.Kind == failureKind {
		return found, value.ErrorFromData(t.failed(found.Value).Hash("_error"))
	}
	if err != nil {
		return found, err
	}
	if found.State == runner.StateOK {
		found.Value, err = t.finished(ctx, found.Value)
		return found, err
	}
	notYet := value.Unknown{Source: "Terraform's apply"}
	found.Value.Set("stdout", notYet).Set("outputs", notYet)
	// A plan of a part has only some of the outputs.
	if t.request.Only == nil {
		found.Value.Set("outputs", describedOutputs(t.planned.Outputs))
	}
	return found, nil
}

func (t *guardedTask) Run(ctx context.Context, attempt runner.Attempt) (*value.Hash, error) {
	result, err := t.guardedWork.Run(ctx, attempt)
	if err != nil {
		return nil, err
	}
	return t.finished(ctx, result)
}

func (t *guardedTask) Collect(ctx context.Context, attempt runner.Attempt) (*value.Hash, error) {
	result, err := t.guardedWork.Collect(ctx, attempt)
	if err != nil {
		return nil, err
	}
	return t.finished(ctx, result)
}

// finished is the task's result for a step's. It has the outputs, so that they are saved with it, and outlast a later destroy.
func (t *guardedTask) finished(ctx context.Context, result *value.Hash) (*value.Hash, error) {
	if result.Has("_error") {
		return t.failed(result), nil
	}
	var stored worker.Outcome
	if t.request.Mode != worker.Destroy {
		// Only the state has every output, and its type.
		reader := *t.work
		reader.request.Mode, reader.request.Lock, reader.call.Say = worker.Output, false, func(string) {}
		var err error
		stored, err = reader.look(ctx)
		if err != nil {
			return nil, err
		}
		if stored.Failure != "" {
			return nil, errors.New("Terraform has finished, but its outputs could not be read: " + stored.Failure)
		}
	}
	outputs := describedOutputs(stored.Outputs)
	t.Secrets.Learn(outputs)
	changes, _ := result.Get("changes").(value.Array)
	return value.NewHash().Set("stdout", value.String(t.summary(changes, outputs))).Set("changes", changes).Set("outputs", outputs), nil
}

// failed gives Terraform's failure the kind that Bolt's plans catch.
func (w *work) failed(result *value.Hash) *value.Hash {
	failure := value.ErrorFromData(result.Hash("_error"))
	failure.Kind = "terraform/" + string(w.request.Mode) + "-error"
	return value.NewHash().Set("_error", failure.Data())
}

// describedOutputs is what 'terraform output -json' prints, but that sensitive values are Sensitive.
func describedOutputs(encoded map[string]worker.OutputValue) *value.Hash {
	described := value.NewHash()
	for name, v := range outputsOf(encoded).All() {
		var kind value.Value = value.Unknown{Source: "Terraform's apply"}
		if encoded[name].Type != nil {
			kind = decode(encoded[name].Type)
		}
		described.Set(name, value.NewHash().Set("sensitive", value.Boolean(encoded[name].Sensitive)).Set("type", kind).Set("value", v))
	}
	return described
}

// summary stands in for what Terraform prints, of which plans read the counts and the outputs.
func (t *guardedTask) summary(changes value.Array, outputs *value.Hash) string {
	var text strings.Builder
	counts := map[worker.Action]int{}
	for _, item := range changes {
		change, _ := item.(*value.Hash)
		counts[worker.Action(change.Text("action"))]++
		fmt.Fprintln(&text, change.Text("description"))
	}
	added, destroyed := counts[worker.Create]+counts[worker.Replace], counts[worker.Delete]+counts[worker.Replace]
	if t.request.Mode == worker.Destroy {
		fmt.Fprintf(&text, "\nDestroy complete! Resources: %d destroyed.\n", destroyed)
	}
	if t.request.Mode == worker.Apply {
		fmt.Fprintf(&text, "\nApply complete! Resources: %d added, %d changed, %d destroyed.\n", added, counts[worker.Update], destroyed)
	}
	if outputs.Len() > 0 {
		text.WriteString("\nOutputs:\n\n")
	}
	for _, name := range outputs.Keys() {
		output, shown := outputs.Hash(name), "<sensitive>"
		if !value.Truthy(output.Get("sensitive")) {
			shown = string(value.JSON(output.Get("value")))
		}
		fmt.Fprintf(&text, "%s = %s\n", name, shown)
	}
	return text.String()
}
