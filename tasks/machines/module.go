package machines

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner/document"
	"pecdm/runner/journal"
	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/spec"
)

// A deployment keeps each module that it has used under modules/DIGEST, so that
// any later pecdm can destroy it. Terraform runs in terraform/, which holds
// the state and a copy of one of them, named in stampFile.
const (
	workFolder  = "terraform"
	storeFolder = "modules"
	stampFile   = spec.StampFile
	listFile    = spec.ListFile

	// BackendFile, in the work folder, points Terraform at a shared deployment's bucket.
	BackendFile = spec.BackendFile

	maxModuleDepth = 20
	maxModuleBytes = 64 << 20
)

// IsStamp reports whether a file in a stored module is pecdm's own note of it.
func IsStamp(name string) bool { return name == stampFile || name == listFile }

// moduleFile is one file of a module.
type moduleFile struct {
	data       []byte
	executable bool
}

// moduleFiles is a whole module, by path.
type moduleFiles map[string]moduleFile

// isTerraforms reports whether a name in a module's folder is Terraform's own, not the module's.
func isTerraforms(name string) bool {
	return name == ".terraform" || strings.Contains(name, ".tfstate")
}

// readModule follows links, so that the copy stands on its own.
func readModule(fsys fs.FS) (moduleFiles, error) {
	files, size := moduleFiles{}, 0
	var walk func(dir string) error
	walk = func(dir string) error {
		if strings.Count(dir, "/") > maxModuleDepth {
			return fmt.Errorf("%s is more than %d folders deep; look for a link that leads in a circle", dir, maxModuleDepth)
		}
		entries, err := fs.ReadDir(fsys, dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if isTerraforms(entry.Name()) || slices.Contains([]string{".git", ".pecdm", stampFile, listFile, BackendFile}, entry.Name()) {
				continue
			}
			name := path.Join(dir, entry.Name())
			info, err := fs.Stat(fsys, name)
			switch {
			case err != nil:
			case info.IsDir():
				err = walk(name)
			case info.Mode().IsRegular():
				if size += int(info.Size()); size > maxModuleBytes {
					return fmt.Errorf("it holds more than %d MiB; name the module's own folder", maxModuleBytes>>20)
				}
				file := moduleFile{executable: info.Mode()&0o100 != 0}
				file.data, err = fs.ReadFile(fsys, name)
				files[name] = file
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return files, walk(".")
}

func (files moduleFiles) digest() string {
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(digest, "%q %t %x\n", name, files[name].executable, sha256.Sum256(files[name].data))
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}

// writeTo replaces the module in dir, and leaves whatever else is there. The
// stamp goes first and comes last, so that it never names half a module.
func (files moduleFiles) writeTo(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	listed, err := listedIn(dir)
	if err != nil {
		return err
	}
	problems := []error{os.RemoveAll(filepath.Join(dir, stampFile))}
	for _, name := range listed {
		if filepath.IsLocal(name) {
			problems = append(problems, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	if err := journal.ReplaceFile(filepath.Join(dir, listFile), []byte(strings.Join(slices.Sorted(maps.Keys(files)), "\x00"))); err != nil {
		return err
	}
	for name, file := range files {
		target := filepath.Join(dir, name)
		problems = append(problems, os.MkdirAll(filepath.Dir(target), 0o700), journal.ReplaceFile(target, file.data))
		if file.executable {
			problems = append(problems, os.Chmod(target, 0o700))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	return journal.ReplaceFile(filepath.Join(dir, stampFile), []byte(files.digest()))
}

// listedIn names the files of the module in dir, if it has one. Without that
// list, the files of an old module would stay, and be applied with the new one.
func listedIn(dir string) ([]string, error) {
	list, stamp := filepath.Join(dir, listFile), filepath.Join(dir, stampFile)
	listed, err := os.ReadFile(list)
	if errors.Is(err, fs.ErrNotExist) && !exists(stamp) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell which files in %s are the module's: %w; restore that list, "+
			"or delete the module's files there, %s and %s, and keep terraform.tfstate", dir, err, listFile, stampFile)
	}
	return strings.Split(string(listed), "\x00"), nil
}

// readStored reads a module that the deployment has kept. Terraform would take
// one that has lost a file for a module with fewer resources, so it must be whole.
func readStored(dir, digest string) (moduleFiles, error) {
	files, err := readModule(os.DirFS(dir))
	if err != nil || files.digest() == digest {
		return files, err
	}
	// A file that someone has put there since does no harm, once it is left out.
	listed, err := listedIn(dir)
	maps.DeleteFunc(files, func(name string, _ moduleFile) bool { return !slices.Contains(listed, name) })
	if err != nil || files.digest() != digest {
		return nil, errors.New("some of its files are missing or have changed; restore the folder from a backup")
	}
	return files, nil
}

// stampOf is empty for a stamp that cannot be read, so that the module is written afresh.
func stampOf(dir string) string {
	stamp, _ := os.ReadFile(filepath.Join(dir, stampFile))
	return string(stamp)
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// source reads the user's module, or else this pecdm's.
func (m *Machines) source(chosen provider, parameters *value.Hash) (moduleFiles, error) {
	dir := parameters.Text("module_dir")
	if dir == "" {
		own, err := fs.Sub(m.Modules, chosen.name)
		if err != nil {
			return nil, err
		}
		return readModule(own)
	}
	files, err := readModule(os.DirFS(document.ExpandHome(dir)))
	if err != nil {
		return nil, fmt.Errorf("parameter 'module_dir': cannot read %s: %w", dir, err)
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(files)), func(name string) bool { return !strings.Contains(name, "/") && strings.Contains(name, ".tf") }) {
		return nil, fmt.Errorf("parameter 'module_dir': %s holds no .tf file", dir)
	}
	var code tf.Code
	for name, file := range files {
		if path.Dir(name) != "." {
			continue
		}
		if err := code.Add(filepath.Join(dir, name), file.data); err != nil {
			return nil, fmt.Errorf("parameter 'module_dir': %w", err)
		}
	}
	if code.BackendFile != "" {
		return nil, fmt.Errorf("parameter 'module_dir': %s has a backend block; "+
			"remove it, since pecdm keeps the module's state with the deployment's", code.BackendFile)
	}
	return files, nil
}
