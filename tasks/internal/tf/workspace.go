package tf

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"pecdm/runner/ondisk"
)

// DefaultWorkspace is the one that a folder has until another is selected.
const DefaultWorkspace = "default"

// filePrefix starts the name of a state that is a file of the user's choosing, as with Terraform's -state.
// Such a state is kept track of as a workspace is. The slash that follows is in no real workspace's name.
const filePrefix = "file:"

// FileWorkspace names the state in a file, whose path starts from the folder.
func FileWorkspace(path string) string {
	if filepath.IsLocal(path) {
		return filePrefix + "./" + filepath.Clean(path)
	}
	return filePrefix + filepath.Clean(path)
}

// FileOf undoes FileWorkspace. It is empty for a real workspace.
func FileOf(workspace string) string {
	path, _ := strings.CutPrefix(workspace, filePrefix)
	if filepath.IsAbs(path) || !strings.Contains(path, "/") || FileWorkspace(path) != workspace {
		return ""
	}
	return path
}

// Folder is a root module, with the environment that Terraform has there.
type Folder struct {
	Dir    string
	Getenv func(name string) string
}

// Path makes a path absolute as Terraform would, from the folder.
func (f Folder) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.Dir, path)
}

// DataDir is where 'terraform init' keeps its files.
func (f Folder) DataDir() string { return f.Path(cmp.Or(f.Getenv("TF_DATA_DIR"), ".terraform")) }

// Selected is the workspace that 'terraform workspace select' last chose.
func (f Folder) Selected() (string, error) {
	name, _, err := ondisk.ReadFile(filepath.Join(f.DataDir(), "environment"))
	return cmp.Or(strings.TrimSpace(string(name)), DefaultWorkspace), err
}

// Workspace is the one that is named, else TF_WORKSPACE, else the one selected.
func (f Folder) Workspace(named string) (string, error) {
	name := cmp.Or(named, f.Getenv("TF_WORKSPACE"))
	if name == "" {
		return f.Selected()
	}
	return name, CheckWorkspace(name)
}

// CheckWorkspace has Terraform's own rule for a name, and refuses the two that would lead a local state out of its folder.
func CheckWorkspace(name string) error {
	if FileOf(name) != "" {
		return nil
	}
	if url.PathEscape(name) != name || name == "." || name == ".." {
		return fmt.Errorf("'%s' cannot name a Terraform workspace; use letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// LocalBackend is the settings of the backend that keeps states in files. Those that are empty have Terraform's defaults.
type LocalBackend struct {
	Path         string `json:"path"`
	WorkspaceDir string `json:"workspace_dir"`
}

// StateFile is where a workspace's state is, from the folder.
func (b LocalBackend) StateFile(workspace string) string {
	const file = "terraform.tfstate"
	if chosen := FileOf(workspace); chosen != "" {
		return chosen
	}
	if workspace == DefaultWorkspace {
		return cmp.Or(b.Path, file)
	}
	return filepath.Join(cmp.Or(b.WorkspaceDir, file+".d"), workspace, file)
}
