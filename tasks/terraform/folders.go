package terraform

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"pecdm/runner/ondisk"
	"pecdm/tasks/internal/tf"
)

func withoutLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// folderOf names a folder in the journal. The name is relative, so that it
// holds when the project moves, and on a colleague's machine.
func (a Action) folderOf(dir string) string {
	folder, err := filepath.Rel(withoutLinks(a.Deployment.Dir()), dir)
	if err != nil || !filepath.IsLocal(folder) {
		folder, _ = filepath.Rel(withoutLinks(a.Deployment.Origin()), dir) // both are absolute
	}
	return cmp.Or(a.StandsFor(dir), folder)
}

func (a Action) pathOf(folder string) string {
	if filepath.IsLocal(folder) {
		return filepath.Join(withoutLinks(a.Deployment.Dir()), folder)
	}
	return filepath.Join(withoutLinks(a.Deployment.Origin()), folder)
}

// requireBackend refuses a user's folder whose state no colleague would see:
// their Terraform would make everything again.
func (a Action) requireBackend(dir string) error {
	if filepath.IsLocal(a.folderOf(dir)) {
		return nil
	}
	code, err := tf.ReadCode(dir)
	// Once a backend is found, it is left to Terraform to report the files that cannot be read.
	if code.BackendFile != "" {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot tell whether %s has a backend block, which a shared deployment needs: %w", dir, err)
	}
	return fmt.Errorf("%s would keep its Terraform state on this machine alone, and a shared deployment needs one that colleagues can reach; "+
		"give it a backend block and, if it has a state already, run 'terraform init -migrate-state' there", dir)
}

// CheckMove reports what stands in the way of moving the deployment to another store.
func (a Action) CheckMove(shared bool) error {
	folders, err := a.listFolders()
	problems := []error{a.idle(), err}
	if !shared {
		return errors.Join(problems...)
	}
	for _, dir := range folders {
		// A folder that has been deleted has no state to leave behind.
		present, err := ondisk.IsDir(dir)
		if present {
			err = a.requireBackend(dir)
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}
