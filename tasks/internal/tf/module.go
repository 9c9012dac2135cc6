package tf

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

	"pecdm/runner/journal"
	"pecdm/tasks/spec"
)

const (
	maxModuleDepth = 20
	maxModuleBytes = 64 << 20
)

// File is one file of a module.
type File struct {
	Data       []byte
	executable bool
}

// Module is a whole module, by path.
type Module map[string]File

// isTerraforms reports whether a name in a module's folder is Terraform's own, not the module's.
func isTerraforms(name string) bool {
	return name == ".terraform" || strings.Contains(name, ".tfstate")
}

// ReadModule follows links, so that the copy stands on its own.
func ReadModule(fsys fs.FS) (Module, error) {
	files, size := Module{}, 0
	others := []string{".git", ".pecdm", spec.StampFile, spec.ListFile, spec.BackendFile}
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
			if isTerraforms(entry.Name()) || slices.Contains(others, entry.Name()) {
				continue
			}
			name := path.Join(dir, entry.Name())
			info, err := fs.Stat(fsys, name)
			switch {
			case err != nil:
			case info.IsDir():
				err = walk(name)
			case info.Mode().IsRegular():
				size += int(info.Size())
				if size > maxModuleBytes {
					return fmt.Errorf("it holds more than %d MiB; name the module's own folder", maxModuleBytes>>20)
				}
				file := File{executable: info.Mode()&0o100 != 0}
				file.Data, err = fs.ReadFile(fsys, name)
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

// Digest changes whenever a file does.
func (files Module) Digest() string {
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(digest, "%q %t %x\n", name, files[name].executable, sha256.Sum256(files[name].Data))
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}

// Write replaces the module in dir, and leaves whatever else is there. The
// stamp goes first and comes last, so that it never names half a module.
func (files Module) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	listed, err := listedIn(dir)
	if err != nil {
		return err
	}
	problems := []error{os.RemoveAll(filepath.Join(dir, spec.StampFile))}
	for _, name := range listed {
		if filepath.IsLocal(name) {
			problems = append(problems, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	names := strings.Join(slices.Sorted(maps.Keys(files)), "\x00")
	if err := journal.ReplaceFile(filepath.Join(dir, spec.ListFile), []byte(names)); err != nil {
		return err
	}
	for name, file := range files {
		target := filepath.Join(dir, name)
		problems = append(problems, os.MkdirAll(filepath.Dir(target), 0o700), journal.ReplaceFile(target, file.Data))
		if file.executable {
			problems = append(problems, os.Chmod(target, 0o700))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	return journal.ReplaceFile(filepath.Join(dir, spec.StampFile), []byte(files.Digest()))
}

// listedIn names the files of the module in dir, if it has one. Without that
// list, the files of an old module would stay, and be applied with the new one.
func listedIn(dir string) ([]string, error) {
	list, stamp := filepath.Join(dir, spec.ListFile), filepath.Join(dir, spec.StampFile)
	listed, err := os.ReadFile(list)
	if errors.Is(err, fs.ErrNotExist) && isAbsent(stamp) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell which files in %s are the module's: %w; restore that list, "+
			"or delete the module's files there, %s and %s, and keep terraform.tfstate", dir, err, spec.ListFile, spec.StampFile)
	}
	return strings.Split(string(listed), "\x00"), nil
}

// ReadStored reads a module that the deployment has kept. Terraform would take
// one that has lost a file for a module with fewer resources, so it must be whole.
func ReadStored(dir, digest string) (Module, error) {
	files, err := ReadModule(os.DirFS(dir))
	if err != nil || files.Digest() == digest {
		return files, err
	}
	// A file that someone has put there since does no harm, once it is left out.
	listed, err := listedIn(dir)
	maps.DeleteFunc(files, func(name string, _ File) bool { return !slices.Contains(listed, name) })
	if err != nil || files.Digest() != digest {
		return nil, errors.New("some of its files are missing or have changed; restore the folder from a backup")
	}
	return files, nil
}

// StampOf is empty for a stamp that cannot be read, so that the module is written afresh.
func StampOf(dir string) string {
	stamp, _ := os.ReadFile(filepath.Join(dir, spec.StampFile))
	return string(stamp)
}

func isAbsent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}
