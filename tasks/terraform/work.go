package terraform

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/terraform/internal/worker"
)

// work is a step that only looks: init, plan or output.
type work struct {
	Action
	call     runner.Call
	request  worker.Request
	readOnly bool
}

func (w *work) Object() string            { return "terraform " + string(w.request.Mode) }
func (w *work) ReadOnly() bool            { return w.readOnly }
func (*work) Site() string                { return "" }
func (*work) Fingerprint(io.Writer) error { return nil }

func (w *work) Run(ctx context.Context, _ runner.Attempt) (*value.Hash, error) {
	process, outcome, err := w.start(ctx, w.request, w.call.Say)
	if err != nil {
		return nil, err
	}
	process.Close()
	if outcome.Obstacle != nil {
		return nil, w.stop(outcome.Obstacle)
	}
	if w.request.Mode == worker.Plan && outcome.Failure == "" {
		return w.plannedResult(outcome), nil
	}
	return w.result(outcome), nil
}

func (w *work) receipt(attempt runner.Attempt) worker.Receipt {
	return worker.Receipt(filepath.Join(w.Deployment.Dir(), "receipts", attempt.ID))
}

func (w *work) Inspect(_ context.Context, attempt runner.Attempt, fence bool) (runner.Receipt, error) {
	return w.receipt(attempt).Inspect(fence)
}

func (w *work) Collect(ctx context.Context, attempt runner.Attempt) (*value.Hash, error) {
	outcome, err := w.receipt(attempt).Follow(ctx, w.call.Say)
	return w.result(outcome), err
}

func (w *work) Stop(ctx context.Context, attempt runner.Attempt) error {
	return w.receipt(attempt).Interrupt(ctx)
}

func (w *work) Release(attempt runner.Attempt) {
	_ = os.Remove(string(w.receipt(attempt))) // one left behind costs only its space
}

// guardedWork is a step that changes something: apply, refresh or destroy.
type guardedWork struct {
	*work
	guard *guard
	// process holds the saved plan that planned describes.
	process *worker.Worker
	planned worker.Outcome
	// started is the attempt that this run began, if any.
	started runner.Attempt
	// precautions are the changes that Vet has had applied first.
	precautions []worker.Change
}

// plan makes the saved plan, in place of any earlier one.
func (w *guardedWork) plan(ctx context.Context, request worker.Request) error {
	w.Close()
	var err error
	w.process, w.planned, err = w.start(ctx, request, w.call.Say)
	w.guard.markRestarts(w.planned)
	return err
}

func (w *guardedWork) Check(ctx context.Context) (runner.Finding, error) {
	err := w.plan(ctx, w.request)
	if err != nil {
		return runner.Finding{}, err
	}
	if w.planned.Obstacle != nil {
		return runner.Finding{}, w.stop(w.planned.Obstacle)
	}
	found := runner.Finding{State: runner.StateAbsent, Reason: worker.Describe(w.planned.Changes), Value: w.result(w.planned)}
	if found.Value.Has("_error") {
		return found, value.ErrorFromData(found.Value.Hash("_error"))
	}
	if overview := w.overview(w.planned); overview != nil {
		found.Value.Set("overview", overview)
	}
	w.Secrets.Learn(found.Value)
	w.Observe(w.request.Dir, found.Value.Hash("outputs"))
	if err := w.guard.observe(w.planned); err != nil {
		return found, err
	}
	switch {
	case len(w.planned.Changes) > 0:
	case w.Deployment.Keyless() && w.guard.misses(w.planned):
		return found, &runner.Stop{Kind: "pecdm/" + string(worker.LostState), Msg: "Terraform's state holds none of the machines that this deployment has made, and its backups are encrypted",
			Choices: []runner.Choice{{Why: "once you have the deployment's key or passphrase"}}}
	case w.planned.OutputsChange || w.request.Mode == worker.Refresh && w.planned.Drifted:
		found.Reason = "bring Terraform's state up to date; no resource changes"
	default:
		found.State, found.Reason = runner.StateOK, "Terraform plans no changes"
		err = w.guard.settle(w.planned, w.request.Mode)
	}
	if w.request.Mode == worker.Destroy && err == nil {
		return found, w.guard.admitDestroy(w.planned)
	}
	if w.request.Mode != worker.Apply {
		return found, err
	}
	if err := cmp.Or(err, w.guard.checkPatterns(w.planned), w.guard.admit(w.planned)); err != nil {
		return found, err
	}
	return w.vet(ctx, found)
}

// Subject is the folder and its workspace. A refresh has none, since it undoes nothing.
func (w *guardedWork) Subject() string {
	if w.request.Mode == worker.Refresh {
		return ""
	}
	workspace, _ := os.ReadFile(filepath.Join(w.request.Dir, ".terraform", "environment")) // without one, it is the default
	return w.request.Folder + " " + cmp.Or(strings.TrimSpace(string(workspace)), "default")
}

func (w *guardedWork) Approve(ctx context.Context) error {
	lines := w.describePlan(w.planned)
	if w.request.Mode == worker.Destroy {
		return w.Operator.ConfirmDestroy(ctx, lines)
	}
	risks := w.guard.toConfirm(w.planned)
	if len(risks) == 0 {
		return nil
	}
	// In a long plan they are easily missed.
	if len(risks) < len(w.planned.Changes) {
		lines = append(lines, "", "Of those, these need your yes:")
		for _, change := range risks {
			lines = append(lines, w.describeChange(change))
		}
	}
	return w.Operator.ConfirmDeletions(ctx, lines)
}

func (w *guardedWork) Run(ctx context.Context, attempt runner.Attempt) (*value.Hash, error) {
	if err := w.guard.proceed(w.planned, w.request.Mode); err != nil {
		return nil, err
	}
	// An import by hand, after this fails, needs them.
	variables, err := json.Marshal(w.request.Variables)
	if err == nil {
		err = w.Deployment.Store(variablesSecret+w.request.Folder, string(variables))
	}
	if err == nil {
		err = w.process.Apply(ctx, w.receipt(attempt))
	}
	if err != nil {
		return nil, err
	}
	w.started = attempt
	return w.Collect(ctx, attempt)
}

func (w *guardedWork) Collect(ctx context.Context, attempt runner.Attempt) (*value.Hash, error) {
	outcome, err := w.receipt(attempt).Follow(ctx, w.call.Say)
	w.warn(outcome.Warnings...)
	if err == nil {
		err = w.Deployment.Share()
	}
	if err == nil {
		err = w.guard.settle(outcome, w.request.Mode)
	}
	switch {
	case err != nil:
		return nil, err
	case outcome.Failure != "" && attempt != w.started:
		// Its cause may be long gone, and the next plan shows what is left to do.
		w.call.Say("that attempt failed: " + outcome.Failure)
		return nil, cmp.Or(w.receipt(attempt).Void(), runner.ErrLost)
	case outcome.Obstacle != nil:
		w.call.Say(outcome.Failure)
		return nil, cmp.Or(w.receipt(attempt).Void(), w.stop(outcome.Obstacle))
	}
	return w.result(outcome), nil
}

func (w *guardedWork) Close() {
	if w.process != nil {
		w.process.Close()
		w.process = nil
	}
}
