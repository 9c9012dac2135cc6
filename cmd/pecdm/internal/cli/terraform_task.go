package cli

import (
	"context"

	"github.com/urfave/cli/v2"

	"pecdm/runner"
	"pecdm/runner/expr"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// terraformTaskPlan names, in checkpoints, the plan that all of those tasks share. Each thus finds what another has left running.
const terraformTaskPlan = "task run"

func (f *flags) guarding() []cli.Flag {
	return []cli.Flag{list("allow-replace", "let a terraform task replace the protected resource at `ADDRESS`", &f.allowReplace)}
}

// terraformTask runs one of the terraform module's tasks as a plan of one step,
// since the guard, the backups and the receipts all need the deployment.
func (inv *invocation) terraformTask(ctx context.Context, inputs *value.Hash, targets []*value.Target) error {
	on := value.Array{}
	for _, target := range targets {
		on = append(on, target)
	}
	const name = runner.KindTask
	step := &plan.Step{Name: name, Label: name, Key: name, Kind: runner.KindTask, File: inv.holder(), Targets: expr.Literal(on)}
	for key, v := range inputs.Without("noop").Set("catch_errors", value.Boolean(!inv.flags.dryRun)).All() {
		step.Inputs = append(step.Inputs, plan.Field{Key: key, Expr: expr.Literal(v)})
	}
	result, err := expr.Parse("$" + name)
	if err != nil {
		return err
	}
	job := runner.Job{Root: terraformTaskPlan, DryRun: inv.flags.dryRun, AllowReplace: inv.flags.allowReplace.Value(),
		Plan: &plan.Plan{Name: terraformTaskPlan, Repeat: true, Dir: inv.workDir, Steps: []*plan.Step{step}, Return: result}}
	inv.result, err = inv.manager.RunPlan(ctx, job)
	if job.DryRun {
		// It ends as a plan's dry run does, with the forecast.
		inv.command = planRunCommand
		return err
	}
	inv.summarised = true
	if err != nil {
		return err
	}
	set, _ := inv.result.Value.(value.ResultSet)
	for _, ended := range set {
		results{console: inv.console}.Finished(runner.Entry{Step: name, Target: ended.Target.String(), Result: ended.Value})
	}
	inv.concludeAdHoc(set)
	return nil
}
