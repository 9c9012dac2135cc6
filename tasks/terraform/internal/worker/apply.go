package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"

	"github.com/hashicorp/terraform-exec/tfexec"
)

// wantsVariables matches an apply that has refused to start without the plan's variables: Terraform for an ephemeral
// one, and OpenTofu for one that TF_VAR_* or terraform.tfvars sets otherwise. Older versions refuse any beside a saved plan.
var wantsVariables = regexp.MustCompile(`No value for required variable|Mismatch between input and plan variable`)

// apply applies the saved plan, and then plans again, which is its check.
func (t *terraform) apply(ctx context.Context, planned Outcome) (Outcome, error) {
	if t.Mode == Destroy {
		return Outcome{Changes: planned.Changes}, t.destroy(ctx, planned)
	}
	if err := t.applyAll(ctx, planned); err != nil {
		return Outcome{}, err
	}
	after := planned
	if t.Mode == Apply {
		var err error
		after, err = t.checkApplied(ctx)
		if err != nil {
			return after, err
		}
	}
	after.Changes = planned.Changes
	if slices.ContainsFunc(slices.Collect(maps.Values(after.Outputs)), OutputValue.isUnknown) {
		stored, err := t.output(ctx)
		after.Outputs = stored.Outputs
		return after, err
	}
	return after, nil
}

// checkApplied plans again, and stores the outputs that are known only now, such as a started machine's address.
func (t *terraform) checkApplied(ctx context.Context) (Outcome, error) {
	after, err := t.read(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if slices.ContainsFunc(after.Changes, func(change Change) bool { return change.Action != Update }) {
		return after, fmt.Errorf("terraform applied its plan, but the next plan is not empty: %s; "+
			"a value that changes every time, such as timestamp(), needs ignore_changes", Describe(after.Changes))
	}
	if len(after.Changes) > 0 {
		// An organisation's policy may add a tag to every machine, which is no reason to leave them without PE.
		t.warnings = append(t.warnings, describeRecurring(after.Changes))
		if !t.IsBehind(after) {
			return after, nil
		}
		after, err = t.planAs(ctx, Refresh)
		if err != nil {
			return Outcome{}, err
		}
	}
	// With no resource in this plan there is nothing to guard.
	if t.IsBehind(after) {
		err = t.applyAll(ctx, after)
	}
	return after, err
}

func (t *terraform) applySaved(ctx context.Context) error {
	// Between two applies nothing holds Terraform's lock, and the lease went with pecdm.
	if t.Shared && t.applied && t.alone.Load() {
		return errors.New("the run that held the deployment has ended, so Terraform was not started again")
	}
	t.applied = true
	options := []tfexec.ApplyOption{tfexec.DirOrPlan(t.planFile()), t.stateOption(), tfexec.LockTimeout(lockTimeout)}
	apply := func(w io.Writer) error { return t.exec.ApplyJSON(ctx, w, options...) }
	err := t.streaming("apply", apply)
	if err == nil || !wantsVariables.MatchString(err.Error()) {
		return err
	}
	variables, err := t.variableFiles(nil)
	if err != nil {
		return err
	}
	for _, path := range variables {
		options = append(options, tfexec.VarFile(path))
	}
	return t.streaming("apply", apply)
}
