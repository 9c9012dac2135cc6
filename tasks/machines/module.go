package machines

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner/document"
	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/spec"
)

// A deployment keeps each module that it has used under modules/DIGEST, so that
// any later pecdm can destroy it. Terraform runs in terraform/, which holds
// the state and a copy of one of them, named in its stamp.
const (
	workFolder  = "terraform"
	storeFolder = "modules"

	// BackendFile, in the work folder, points Terraform at a shared deployment's bucket.
	BackendFile = spec.BackendFile
)

// IsStamp reports whether a file in a stored module is pecdm's own note of it.
func IsStamp(name string) bool { return name == spec.StampFile || name == spec.ListFile }

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// source reads the user's module, or else this pecdm's.
func (m *Machines) source(chosen provider, parameters *value.Hash) (tf.Module, error) {
	dir := parameters.Text("module_dir")
	if dir == "" {
		own, err := fs.Sub(m.Modules, chosen.name)
		if err != nil {
			return nil, err
		}
		return tf.ReadModule(own)
	}
	files, err := tf.ReadModule(os.DirFS(document.ExpandHome(dir)))
	if err != nil {
		return nil, fmt.Errorf("parameter 'module_dir': cannot read %s: %w", dir, err)
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(files)),
		func(name string) bool { return !strings.Contains(name, "/") && strings.Contains(name, ".tf") }) {
		return nil, fmt.Errorf("parameter 'module_dir': %s holds no .tf file", dir)
	}
	code, err := codeOf(files, dir)
	if err != nil {
		return nil, fmt.Errorf("parameter 'module_dir': %w", err)
	}
	if code.BackendFile != "" {
		return nil, fmt.Errorf("parameter 'module_dir': %s has a backend block; "+
			"remove it, since pecdm keeps the module's state with the deployment's", code.BackendFile)
	}
	return files, nil
}

// codeOf parses a module's top folder. Its errors name the files as being in dir.
func codeOf(files tf.Module, dir string) (tf.Code, error) {
	var code tf.Code
	for name, file := range files {
		if path.Dir(name) != "." {
			continue
		}
		if err := code.Add(filepath.Join(dir, name), file.Data); err != nil {
			return code, err
		}
	}
	return code, nil
}

func readStored(dir, digest string) (tf.Module, error) {
	files, err := tf.ReadStored(dir, digest)
	if err != nil {
		return nil, fmt.Errorf("cannot read the deployment's module in %s: %w", dir, err)
	}
	return files, nil
}
