package terraform

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/terraform/internal/worker"
)

// work is a step that only looks: init, plan or output.
type work struct {
	Action
	call     runner.Call
	request  worker.Request
	readOnly bool
}

func (w *work) Object() string { return "terraform " + string(w.request.Mode) }
func (w *work) ReadOnly() bool { return w.readOnly }
func (*work) Site() string     { return "" }

// Fingerprint has the files that the step names, and the workspace if the step does not name that.
func (w *work) Fingerprint(to io.Writer) error {
	if w.call.Inputs.Get("workspace") == nil {
		fmt.Fprint(to, w.inWorkspace())
	}
	for _, file := range slices.Concat(w.request.VarFiles, w.request.BackendFiles) {
		data, err := os.ReadFile(folderFor(w.request).Path(file))
		if err != nil {
			return err
		}
		fmt.Fprintf(to, "%d %s", len(data), data)
	}
	return nil
}

// inWorkspace ends a sentence with the workspace, unless that is the default.
func (w *work) inWorkspace() string {
	if w.request.Workspace == tf.DefaultWorkspace {
		return ""
	}
	return " in workspace " + w.request.Workspace
}

// look does the request, and stops at an obstacle.
func (w *work) look(ctx context.Context) (worker.Outcome, error) {
	var err error
	w.request, err = w.bind(ctx, w.request)
	if err != nil {
		return worker.Outcome{}, err
	}
	process, outcome, err := w.start(ctx, w.request, w.call.Say)
	if err != nil {
		return outcome, err
	}
	process.Close()
	if outcome.Obstacle != nil {
		return outcome, w.stop(ctx, outcome.Obstacle)
	}
	return outcome, nil
}

func (w *work) Run(ctx context.Context, _ runner.Attempt) (*value.Hash, error) {
	outcome, err := w.look(ctx)
	if err != nil {
		return nil, err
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
	patterns []pattern
	// guard is there once the request is bound.
	guard *guard
	// process holds the saved plan that planned describes.
	process *worker.Worker
	planned worker.Outcome
	// started is the attempt that this run began, if any.
	started runner.Attempt
	vetting vetting
	// narrowedTo are the resources that plans have been narrowed to, so as to leave others alone.
	narrowedTo []string
}

// ready binds the request, which may take Terraform and so cannot be done while the step is prepared.
func (w *guardedWork) ready(ctx context.Context) error {
	var err error
	w.request, err = w.bind(ctx, w.request)
	if err != nil {
		return err
	}
	w.guard = newGuard(w.Action, w.request.Key, w.patterns)
	w.guard.where = w.inWorkspace()
	return nil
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
	err := w.ready(ctx)
	if err == nil {
		err = w.planAmended(ctx)
	}
	narrowed := false
	if err == nil {
		narrowed, err = w.except(ctx)
	}
	if err == nil {
		err = w.rememberAccess(w.request, w.planned)
	}
	if err != nil {
		return runner.Finding{}, err
	}
	if w.planned.Obstacle != nil {
		return runner.Finding{}, w.stop(ctx, w.planned.Obstacle)
	}
	found := runner.Finding{State: runner.StateAbsent, Reason: worker.Describe(w.planned.Changes) + w.inWorkspace(),
		Value: w.pending(w.planned), Preliminary: narrowed}
	if found.Value.Has("_error") {
		return found, value.ErrorFromData(found.Value.Hash("_error"))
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
	case w.request.IsBehind(w.planned):
		found.Reason = "bring Terraform's state up to date; no resource changes" + w.inWorkspace()
	default:
		found.State, found.Reason = runner.StateOK, "Terraform plans no changes"+w.inWorkspace()
		err = cmp.Or(w.rememberPlan(), w.guard.settle(w.planned, w.request.Mode))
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
	return w.request.Folder + " " + w.request.Workspace
}

// rememberPlan keeps an apply's settings: an import by hand needs them if it fails, and so does 'pecdm destroy --all'.
func (w *guardedWork) rememberPlan() error {
	if w.request.Mode != worker.Apply || !w.request.Lock {
		return nil
	}
	return w.rememberApply(w.request, w.planned, w.patterns)
}

func (w *guardedWork) Approve(ctx context.Context) error {
	plan := w.planned
	if w.request.Mode == worker.Destroy {
		return w.Operator.ConfirmDestroy(ctx, Describe(w.pending(plan)))
	}
	if len(slices.DeleteFunc(w.guard.toConfirm(plan), w.vetting.isApproved)) == 0 {
		return nil
	}
	// The operator is asked once, about the whole plan, although only its first part is applied now.
	if w.vetting.verdict.First != nil {
		plan = w.vetting.whole
	}
	lines, risks := Describe(w.pending(plan)), w.guard.toConfirm(plan)
	// In a long plan they are easily missed.
	if len(risks) < len(plan.Changes) {
		lines = append(lines, "", "Of those, these need your yes:")
		for _, change := range risks {
			lines = append(lines, withName(w.nameOf(change.Address), change.String()))
		}
	}
	if first := w.vetting.verdict.First; first != nil {
		lines = append(lines, "", "pecdm will "+first.Why+", before it applies the rest.")
	}
	if err := w.Operator.ConfirmDeletions(ctx, lines); err != nil {
		return w.vetting.offerInstead(err)
	}
	w.vetting.approved = risks
	return nil
}

func (w *guardedWork) Run(ctx context.Context, attempt runner.Attempt) (*value.Hash, error) {
	// A step that is readonly is run without its check, and so without a plan.
	if w.process == nil {
		return nil, fmt.Errorf("%s changes things, so it cannot be readonly; take that off the step, or off the call above it", w.Object())
	}
	err := w.rememberPlan()
	if err == nil {
		err = w.guard.proceed(w.planned, w.request.Mode)
	}
	if err == nil {
		err = w.process.Apply(ctx, w.receipt(attempt))
	}
	if err != nil {
		return nil, err
	}
	w.started = attempt
	w.vetting.applying(w.planned)
	return w.Collect(ctx, attempt)
}

func (w *guardedWork) Collect(ctx context.Context, attempt runner.Attempt) (*value.Hash, error) {
	if err := w.ready(ctx); err != nil {
		return nil, err
	}
	outcome, err := w.receipt(attempt).Follow(ctx, w.call.Say)
	w.warn(outcome.Warnings...)
	if err == nil {
		err = w.Deployment.Share()
	}
	if err == nil {
		// The attempt may be of another workspace, or a destroy where the step is now an apply. A release's receipt does not say.
		guard := newGuard(w.Action, cmp.Or(outcome.Key, w.request.Key), w.patterns)
		err = guard.settle(outcome, cmp.Or(outcome.Mode, w.request.Mode))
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
		return nil, cmp.Or(w.receipt(attempt).Void(), w.stop(ctx, outcome.Obstacle))
	}
	return w.result(outcome), nil
}

func (w *guardedWork) Close() {
	if w.process != nil {
		w.process.Close()
		w.process = nil
	}
}
