package engine

import (
	"context"
	"errors"

	"pecdm/runner"
	"pecdm/tasks/terraform"
)

// tasks is the task step, which hands the built-in terraform module's tasks to the terraform step.
type tasks struct {
	runner.Action
	engine *Engine
}

// IsTerraformTask reports whether a task is Terraform's work, and so needs the deployment.
func (e *Engine) IsTerraformTask(name string) bool {
	_, found := e.terraformTask(name)
	return found
}

func (e *Engine) terraformTask(name string) (terraform.Task, bool) {
	task, found := e.Terraform.Task(name, e.config.Project.WorkDir)
	if !found {
		return task, false
	}
	// A module of the user's own may have the same name.
	declared, err := e.Project.Task(name)
	return task, err == nil && declared.Builtin()
}

func (t tasks) Delegates(name string) bool { return t.engine.IsTerraformTask(name) }

func (t tasks) Converges(name string) bool {
	task, found := t.engine.terraformTask(name)
	return found && task.Converges()
}

func (t tasks) Validate(call runner.Call) error {
	err := t.Action.Validate(call)
	task, found := t.engine.terraformTask(call.Inputs.Text(runner.KindTask))
	if !found {
		return err
	}
	return errors.Join(err, task.Validate(call))
}

func (t tasks) Prepare(ctx context.Context, call runner.Call) (runner.Work, error) {
	task, found := t.engine.terraformTask(call.Inputs.Text(runner.KindTask))
	if !found {
		return t.Action.Prepare(ctx, call)
	}
	if err := t.Validate(call); err != nil {
		return nil, err
	}
	return task.Prepare(call)
}
