package terraform

import (
	"context"

	"pecdm/runner/value"
	"pecdm/tasks/terraform/internal/worker"
)

// PullState returns the state of the configuration in dir, wherever it is kept.
func PullState(ctx context.Context, dir string) ([]byte, error) { return Action{}.Pull(ctx, dir, nil) }

// Pull is PullState with a step's workspace, backend_config and env_vars. It needs no deployment.
// A workspace that does not exist has no state, and is warned of.
func (a Action) Pull(ctx context.Context, dir string, inputs *value.Hash) ([]byte, error) {
	request, err := readInputs(dir, inputs)
	if err != nil {
		return nil, err
	}
	request.Workspace, err = folderFor(request).Workspace(inputs.Text("workspace"))
	if err != nil {
		return nil, err
	}
	if err := a.checkArguments(request); err != nil {
		return nil, err
	}
	request.Mode = worker.Pull
	request.Binary, err = Binary()
	if err != nil {
		return nil, err
	}
	outcome, err := worker.Read(ctx, request)
	a.warn(outcome.Warnings...)
	return outcome.State, err
}
