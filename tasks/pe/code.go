package pe

import (
	"context"

	"pecdm/runner/value"
	"pecdm/tasks/remote"
)

// hasCommit is the task pecdm::has_commit. File sync's status also lists what each
// client has, and a client may hold a commit that a restored primary does not.
func hasCommit(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	found, err := run(ctx, "pecdm::code", parameters.Merge(nil).Set("action", value.String("check")))
	if err != nil || !found.Has("status") {
		return found, err
	}
	parsed, err := value.ParseJSON([]byte(found.Text("status")))
	if err != nil {
		return nil, taskError("file sync's status is not JSON: %v", err)
	}
	service, _ := parsed.(*value.Hash)
	if service.Hash("status").Hash("repos").Hash("puppet-code").Hash("latest_commit").Text("commit") == "" {
		return finding("absent", "file sync has no commit"), nil
	}
	return finding("ok", "file sync has a commit"), nil
}
