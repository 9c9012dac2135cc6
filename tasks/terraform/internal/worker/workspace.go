package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"

	"pecdm/runner/ondisk"
	"pecdm/runner/suggest"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/terraform/internal/backup"
)

// Place names a folder for the operator, with its workspace unless that is the default.
func Place(dir, workspace string) string {
	if workspace == tf.DefaultWorkspace {
		return dir
	}
	return dir + " (workspace " + workspace + ")"
}

// Place is the request's folder and workspace.
func (r Request) Place() string { return Place(r.Dir, r.Workspace) }

// enter readies Terraform for the request's backend and workspace, and finds out whether the backend has that workspace.
func (t *terraform) enter(ctx context.Context) error {
	// What is wrong with the code is for Terraform to say.
	code, _ := tf.ReadCode(t.Dir)
	t.hosted = code.Backend == "cloud" || code.Backend == "remote"
	err := t.checkStateFile(code)
	if err != nil {
		return err
	}
	t.exec, err = t.open(t.Dir, t.Workspace)
	if err != nil {
		return err
	}
	// Only init can tell where the state is, and only it heeds backend_config. It fails on a damaged state, which is then a file here.
	stale, err := t.backendIsStale()
	if err == nil && (t.Mode == Init || (stale || t.Mode.isForState()) && !t.fileIsDamaged()) {
		err = t.init(ctx)
	}
	if err != nil {
		return err
	}
	return t.findWorkspace(ctx)
}

// stateFile is the path of a state that is in a file of the user's choosing, and is otherwise empty.
func (t *terraform) stateFile() string {
	if tf.FileOf(t.Workspace) == "" {
		return ""
	}
	return t.folder().Path(tf.FileOf(t.Workspace))
}

// stateOption must go with every command that reads or writes the state. With no such file it adds no argument.
func (t *terraform) stateOption() *tfexec.StateOption {
	return tfexec.State(t.stateFile()) //nolint:staticcheck // deprecated, but Bolt's plans rely on it
}

// checkStateFile refuses a file that Terraform would pass over in silence, or that pecdm could not keep safe.
func (t *terraform) checkStateFile(code tf.Code) error {
	file := t.stateFile()
	if file == "" {
		return nil
	}
	data, _, err := ondisk.ReadFile(file)
	switch {
	case code.Backend != "" && code.Backend != "local":
		return fmt.Errorf("state: %s keeps its state in the backend '%s', so Terraform would ignore %s; leave it out",
			t.Dir, code.Backend, file)
	case t.Shared:
		return fmt.Errorf("state: colleagues who share this deployment could not reach %s; give the folder a backend block instead", file)
	case isEncrypted(data):
		return fmt.Errorf("state: %s is encrypted, so pecdm cannot back it up; use a workspace instead", file)
	}
	return err
}

func (t *terraform) findWorkspace(ctx context.Context) error {
	if t.Workspace == tf.DefaultWorkspace || t.stateFile() != "" {
		return nil
	}
	var err error
	t.workspaces, err = t.listWorkspaces(ctx)
	t.absent = err == nil && !slices.Contains(t.workspaces, t.Workspace)
	return err
}

func (t *terraform) listWorkspaces(ctx context.Context) ([]string, error) {
	// With TF_WORKSPACE set, Terraform adds a notice that terraform-exec takes for a name.
	handle, err := t.open(t.Dir, "")
	if err != nil {
		return nil, err
	}
	names, _, err := handle.WorkspaceList(ctx)
	if err != nil && !t.initialised && needsInit.MatchString(err.Error()) {
		if err := t.init(ctx); err != nil {
			return nil, err
		}
		return t.listWorkspaces(ctx)
	}
	if err != nil {
		return nil, t.explained("workspace list", withoutStatus(err), "")
	}
	return names, nil
}

func (t *terraform) noSuchWorkspace() string {
	hint := suggest.Hint(t.Workspace, t.workspaces)
	if hint == "" {
		hint = "; it has " + strings.Join(t.workspaces, ", ")
	}
	return fmt.Sprintf("%s has no workspace '%s'%s", t.Dir, t.Workspace, hint)
}

// withoutWorkspace answers a request for a workspace that does not exist. Any command that Terraform
// runs in one makes it, so only an apply gets there. It reports whether the request is done.
func (t *terraform) withoutWorkspace(ctx context.Context) (done bool, err error) {
	if err := t.vetState(ctx); err != nil {
		return true, err
	}
	switch {
	case t.Mode == Destroy:
		t.warnings = append(t.warnings, "there is nothing to destroy, since "+t.noSuchWorkspace())
		return true, nil
	case t.Mode == Output || t.Mode == Refresh:
		return true, errors.New(t.noSuchWorkspace())
	case t.Lock:
		t.say("making the workspace " + t.Workspace)
		t.absent = false
		return false, nil
	}
	t.say("the workspace " + t.Workspace + " would be made")
	return false, t.enterTwin(ctx)
}

// enterTwin has Terraform work in a twin of the folder, whose backend is an empty one in the scratch folder.
func (t *terraform) enterTwin(ctx context.Context) error {
	// The twin borrows the providers and modules.
	if err := t.init(ctx); err != nil {
		return err
	}
	twin, err := makeTwin(t.Dir, filepath.Join(t.Scratch, "twin"))
	if err != nil {
		return err
	}
	empty := tf.LocalBackend{Path: filepath.Join(t.Scratch, "state"), WorkspaceDir: filepath.Join(t.Scratch, "workspaces")}
	settings, _ := json.Marshal(empty) // it is all text
	override := fmt.Appendf(nil, `{"terraform": {"backend": {"local": %s}}}`, settings)
	if err := os.WriteFile(filepath.Join(twin, "zz_pecdm_override.tf.json"), override, 0o600); err != nil {
		return err
	}
	t.hosted = false
	if err := t.initAside(ctx, twin, nil); err != nil {
		return t.explained("init", withoutStatus(err), "")
	}
	return nil
}

// makeTwin fills a folder under root with links to what dir holds, but for its states. The folders
// above it get twins too, since a configuration may reach its modules and files through "../".
func makeTwin(dir, root string) (string, error) {
	twin := filepath.Join(root, dir)
	if err := os.MkdirAll(twin, 0o700); err != nil {
		return "", err
	}
	for level := dir; ; level = filepath.Dir(level) {
		// Whatever Terraform needs of a folder that cannot be listed, it will ask for by name.
		names, _ := ondisk.Names(level)
		for _, name := range names {
			if level == dir && strings.HasPrefix(name, "terraform.tfstate") {
				continue
			}
			err := os.Symlink(filepath.Join(level, name), filepath.Join(root, level, name))
			if err != nil && !errors.Is(err, fs.ErrExist) {
				return "", err
			}
		}
		if level == filepath.Dir(level) {
			return twin, nil
		}
	}
}

// locate finds the workspace that the copies under the request's key are of. The release kept
// one set for a folder, of whichever workspace was selected there, and did not say which.
func (t *terraform) locate(ctx context.Context) (string, error) {
	selected, err := t.folder().Selected()
	if err != nil {
		return "", err
	}
	last, err := t.backups().LastWhole()
	if err != nil || last.Lineage == "" {
		return selected, err
	}
	state, err := t.state(ctx)
	if err != nil || state.Lineage == last.Lineage {
		return t.Workspace, err
	}
	workspaces, err := t.listWorkspaces(ctx)
	if err != nil {
		return "", err
	}
	for _, workspace := range workspaces {
		state, err := t.stateOf(ctx, workspace)
		if err != nil || state.Lineage == last.Lineage {
			return workspace, err
		}
	}
	return selected, nil
}

// stateOf turns the worker to another workspace, which exists, and reads its state.
func (t *terraform) stateOf(ctx context.Context, workspace string) (backup.State, error) {
	var err error
	t.Workspace, t.absent = workspace, false
	t.exec, err = t.open(t.Dir, workspace)
	if err != nil {
		return backup.State{}, err
	}
	return t.state(ctx)
}
