package terraform

import (
	"cmp"
	"context"

	"pecdm/runner"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/terraform/internal/worker"
)

// stop gives the operator one command for each way past an obstacle.
func (w *work) stop(ctx context.Context, obstacle *worker.Obstacle) error {
	stop := &runner.Stop{Kind: "pecdm/" + string(obstacle.Kind), Msg: obstacle.Msg}
	// Naming the folder and the workspace is always right, so each is left out only where it is known not to be needed.
	known, err := w.Workspaces(ctx)
	only := err == nil && len(known) == 1 && known[0].key == w.request.Key
	meant, err := w.ChooseWorkspace(ctx, w.request.Dir, "")
	implied := err == nil && meant.Name == tf.DefaultWorkspace && w.request.Workspace == tf.DefaultWorkspace
	offer := func(why string, args ...string) {
		if !only {
			args = append(args, "--dir", w.request.Dir)
		}
		if !implied {
			args = append(args, "--workspace", w.request.Workspace)
		}
		stop.Choices = append(stop.Choices, runner.Choice{Why: why, First: append([]string{"state"}, args...)})
	}
	subject := obstacle.Subject
	switch obstacle.Kind {
	case worker.LostState:
		if obstacle.Backup != "" {
			offer("to bring back the last good copy", "restore", obstacle.Backup, "--yes")
		}
		offer("to go on with the state as it is, losing track of whatever it lacks", "restore", worker.RestoreCurrent, "--yes")
	case worker.ForeignState:
		stop.Choices = []runner.Choice{{Why: "once this deployment has its own state again"}}
		if obstacle.Backup != "" {
			offer("to put this deployment's last copy in its place, and keep that state among the backups", "restore", obstacle.Backup, "--yes")
		}
		offer("to take that state over", "restore", worker.RestoreCurrent, "--yes")
	case worker.ChangedBackend:
		stop.Choices = []runner.Choice{{Why: "once the state is there, or the old settings are back"}}
		// Only a run that holds the deployment has remembered which backend is the new one.
		if !w.request.Lock {
			break
		}
		if obstacle.Backup != "" {
			offer("if the old backend is gone, to put the last copy of the state in the new one",
				"restore", obstacle.Backup, "--new-backend", "--yes")
		}
		offer("to go on with the new backend as it is, losing track of whatever only the old one has",
			"restore", worker.RestoreCurrent, "--new-backend", "--yes")
	case worker.ErroredState:
		offer("to save it as the state", "restore", worker.RestoreErrored, "--yes")
	case worker.LockedState:
		offer("if that run is dead", "unlock", subject.ID, "--yes")
		stop.Choices = append(stop.Choices, runner.Choice{Why: "if it is not, once it has ended"})
	case worker.Collision:
		id := cmp.Or(subject.ID, "ITS-ID")
		offer("if it is yours, to keep it", "import", subject.Address, id)
		offer("if it is yours and broken, to replace it", "import", subject.Address, id, "--replace")
		stop.Choices = append(stop.Choices, runner.Choice{Why: "if it is someone else's, once the configuration gives ours another name"})
	case worker.Leftover:
		offer("to forget it, and leave whatever it made", "forget", subject.Address, "--yes")
	}
	return stop
}
