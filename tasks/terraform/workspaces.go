package terraform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner/journal"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/terraform/internal/backup"
	"pecdm/tasks/terraform/internal/worker"
)

// A workspace's ledger, backups and settings are kept under its key, which is FOLDER//WORKSPACE.
// One workspace of each folder has the bare FOLDER instead: the default one, or whichever the
// release, which knew no others, had used there. The journal says which, under firstPrefix.
const (
	keySeparator = "//"
	firstPrefix  = "workspace/"
)

func folderIn(key string) string {
	folder, _, _ := strings.Cut(key, keySeparator)
	return folder
}

// Workspace is one state of a Terraform folder.
type Workspace struct {
	Dir, Name string
	// Own is set for the deployment's module.
	Own bool
	key string
}

// String names the folder, and the workspace unless it is the default.
func (w Workspace) String() string { return worker.Place(w.Dir, w.Name) }

// firstWorkspace is the one whose key is the bare folder.
func (a Action) firstWorkspace(ctx context.Context, request worker.Request) (string, error) {
	if request.OwnFolder() {
		return tf.DefaultWorkspace, nil
	}
	j := a.Deployment.Journal()
	first, err := journal.Get[string](j, firstPrefix+request.Folder)
	if err != nil || first != "" {
		return first, err
	}
	copies, err := backup.For(a.Deployment.Dir(), request.Folder).Names()
	if err != nil {
		return "", err
	}
	first = tf.DefaultWorkspace
	if len(copies) > 0 || slices.Contains(a.journaledKeys(), request.Folder) {
		request.Mode, request.Key, request.Lock = worker.Locate, request.Folder, false
		request.Workspace, err = folderFor(request).Selected()
		if err != nil {
			return "", err
		}
		located, err := worker.Read(ctx, request)
		if err != nil {
			// Whatever is in the way is for the command itself to report. Until then the answer is the release's, and is not recorded.
			return request.Workspace, ctx.Err()
		}
		first = located.Workspace
	}
	return first, j.Write(journal.Put(firstPrefix+request.Folder, first))
}

// bind completes a request with what it needs of the deployment.
func (a Action) bind(ctx context.Context, request worker.Request) (worker.Request, error) {
	request.Deployment, request.DeploymentID, request.Shared = a.Deployment.Dir(), a.Deployment.ID(), a.Deployment.Shared()
	first, err := a.firstWorkspace(ctx, request)
	if err != nil {
		return request, err
	}
	request.Key, request.Siblings = request.Folder, nil
	if request.Workspace != first {
		request.Key += keySeparator + request.Workspace
	}
	for _, key := range a.journaledKeys() {
		if folderIn(key) == request.Folder && key != request.Key {
			request.Siblings = append(request.Siblings, key)
		}
	}
	return request, nil
}

func (a Action) journaledKeys() []string {
	var keys []string
	for _, key := range a.Deployment.Journal().Keys(ledgerPrefix) {
		keys = append(keys, strings.TrimPrefix(key, ledgerPrefix))
	}
	return keys
}

// Workspaces lists the states that the deployment has worked on.
func (a Action) Workspaces(ctx context.Context) ([]Workspace, error) {
	keys, err := backup.Keys(a.Deployment.Dir(), a.journaledKeys())
	if err != nil {
		return nil, err
	}
	var all []Workspace
	for _, key := range a.withoutGone(keys) {
		folder, name, named := strings.Cut(key, keySeparator)
		w := Workspace{Dir: a.pathOf(folder), Name: name, Own: filepath.IsLocal(folder), key: key}
		if !named {
			w.Name, err = a.nameFirst(ctx, w.Dir, folder)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, w)
	}
	slices.SortFunc(all, func(a, b Workspace) int {
		return cmp.Or(strings.Compare(a.Dir, b.Dir), strings.Compare(a.Name, b.Name))
	})
	return all, nil
}

// nameFirst is firstWorkspace outside a step.
func (a Action) nameFirst(ctx context.Context, dir, folder string) (string, error) {
	remembered, err := a.recall(folder)
	if err != nil {
		return "", err
	}
	binary, _ := Binary() // a listing can do without, as firstWorkspace does
	request := worker.Request{Binary: binary, Dir: dir, Folder: folder, Deployment: a.Deployment.Dir(), Access: remembered.Access}
	return a.firstWorkspace(ctx, request)
}

// ChooseWorkspaces lists the states that a command's --dir and --workspace can mean. Either may be empty.
func (a Action) ChooseWorkspaces(ctx context.Context, dir, name string) ([]Workspace, error) {
	known, err := a.Workspaces(ctx)
	if dir == "" && err != nil {
		return nil, err
	}
	// A folder that is named can be mended even when the backups cannot be listed.
	named := name != ""
	if dir != "" {
		dir = withoutLinks(dir)
	}
	name = cmp.Or(name, os.Getenv("TF_WORKSPACE"))
	if err := tf.CheckWorkspace(name); err != nil {
		return nil, err
	}
	var chosen []Workspace
	add := func(w Workspace) {
		if !slices.ContainsFunc(chosen, func(other Workspace) bool { return other.String() == w.String() }) {
			chosen = append(chosen, w)
		}
	}
	for _, w := range known {
		// The deployment's own module ignores TF_WORKSPACE.
		if (dir == "" || w.Dir == dir) && (name == "" || w.Name == name || w.Own && !named) {
			add(w)
		}
	}
	if len(chosen) > 0 {
		return chosen, nil
	}
	// A workspace that no step has used yet can still be looked at.
	for _, w := range known {
		if dir == "" && !w.Own {
			add(Workspace{Dir: w.Dir, Name: name})
		}
	}
	if dir != "" {
		w := Workspace{Dir: dir, Own: filepath.IsLocal(a.folderOf(dir))}
		w.Name, err = a.workspaceIn(w, name)
		return []Workspace{w}, err
	}
	return chosen, nil
}

// workspaceIn is the workspace that Terraform would use in a folder, unless one is named.
func (a Action) workspaceIn(w Workspace, name string) (string, error) {
	if w.Own {
		return tf.DefaultWorkspace, nil
	}
	return folderFor(worker.Request{Dir: w.Dir}).Workspace(name)
}

// ChooseWorkspace is ChooseWorkspaces for a command that works on one state. Of a folder's, that is the one selected there.
func (a Action) ChooseWorkspace(ctx context.Context, dir, name string) (Workspace, error) {
	chosen, err := a.ChooseWorkspaces(ctx, dir, name)
	if err != nil {
		return Workspace{}, err
	}
	var dirs, names []string
	for _, w := range chosen {
		dirs, names = append(dirs, w.Dir), append(names, w.Name)
	}
	switch dirs = slices.Compact(dirs); {
	case len(chosen) == 0 && name != "":
		return Workspace{}, fmt.Errorf("this deployment has not used a workspace '%s'; name its folder with --dir", name)
	case len(chosen) == 0:
		return Workspace{}, errors.New("this deployment has not run Terraform; name a folder with --dir")
	case len(dirs) > 1:
		return Workspace{}, fmt.Errorf("this deployment has several Terraform folders; name one with --dir: %s", strings.Join(dirs, ", "))
	}
	meant := chosen[0]
	meant.Name, err = a.workspaceIn(meant, name)
	switch {
	case err != nil || meant.Name != tf.DefaultWorkspace || slices.Contains(names, meant.Name):
		return meant, err
	case len(chosen) > 1:
		return Workspace{}, fmt.Errorf("%s has several workspaces; name one with --workspace: %s", meant.Dir, strings.Join(names, ", "))
	}
	// Steps that name their workspace leave none selected.
	return chosen[0], nil
}
