package project

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"pecdm/runner/document"
)

// maxTreeDepth ends the walk of a folder whose links lead in a circle.
const maxTreeDepth = 40

// File is a file or folder that a step sends.
type File struct {
	fsys fs.FS
	path string
	// Name is how messages refer to it.
	Name    string
	builtin bool
}

// missing is fs.ErrNotExist with a message of its own.
type missing string

func (m missing) Error() string { return string(m) }
func (missing) Unwrap() error   { return fs.ErrNotExist }

// disk is this machine's files, from its root. Unlike os.DirFS, it takes names that are not UTF-8.
type disk struct{}

func (disk) Open(name string) (fs.File, error)          { return os.Open("/" + name) }
func (disk) Stat(name string) (fs.FileInfo, error)      { return os.Stat("/" + name) }
func (disk) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir("/" + name) }

func (p *Project) osFile(absolute string) File {
	return File{fsys: disk{}, path: path.Join(".", filepath.ToSlash(absolute)), Name: p.show(absolute)}
}

// moduleFile is the file at rel within one of a module's file systems, which
// stands for the folder sub.
func (p *Project) moduleFile(m *Module, fsys fs.FS, sub, rel string) File {
	if m.dir != "" {
		return p.osFile(filepath.Join(m.dir, sub, rel))
	}
	return File{fsys: fsys, path: path.Clean(rel), Name: path.Join(document.BuiltIn+m.Name, sub, rel), builtin: true}
}

// use notes that a plan needs the file, and returns it.
func (p *Project) use(f File) File {
	if p.using != nil && !f.builtin {
		p.using("/" + f.path)
	}
	return f
}

// Open opens the file.
func (f File) Open() (fs.File, error) { return f.fsys.Open(f.path) }

// Stat describes the file, following links.
func (f File) Stat() (fs.FileInfo, error) {
	if f.fsys == nil {
		return nil, fs.ErrNotExist
	}
	return fs.Stat(f.fsys, f.path)
}

// Base is the file's own name.
func (f File) Base() string { return path.Base(f.path) }

func (f File) exists() bool {
	_, err := f.Stat()
	return !errors.Is(err, fs.ErrNotExist)
}

func (f File) read() ([]byte, error) {
	if !f.builtin {
		return document.Read("/" + f.path)
	}
	return fs.ReadFile(f.fsys, f.path)
}

// Entry is one file or folder of a tree.
type Entry struct {
	File
	// Path is relative to wherever the tree is put.
	Path string
	Info fs.FileInfo
}

// Tree lists f under the given path and, for a folder, all that is in it.
// Links are followed, since their targets may not exist on another machine.
func (f File) Tree(as string) ([]Entry, error) {
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", f.Name, errors.Unwrap(err))
	case strings.Count(as, "/") > maxTreeDepth:
		return nil, fmt.Errorf("%s is more than %d folders deep; look for a link that leads in a circle", f.Name, maxTreeDepth)
	case info.Mode().IsRegular():
		return []Entry{{File: f, Path: as, Info: info}}, nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is neither a file nor a folder", f.Name)
	}
	children, err := fs.ReadDir(f.fsys, f.path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", f.Name, errors.Unwrap(err))
	}
	tree := []Entry{{File: f, Path: as, Info: info}}
	for _, child := range children {
		inner := f
		inner.path, inner.Name = path.Join(f.path, child.Name()), path.Join(f.Name, child.Name())
		if child.Type() == fs.ModeSymlink && !inner.exists() {
			// This is not fs.ErrNotExist, which would be let pass as a file that an earlier step makes.
			target, _ := os.Readlink("/" + inner.path)
			return nil, fmt.Errorf("%s is a dangling link: it leads to %s, which does not exist; remove or mend it", inner.Name, target)
		}
		below, err := inner.Tree(path.Join(as, child.Name()))
		if err != nil {
			return nil, err
		}
		tree = append(tree, below...)
	}
	return tree, nil
}

// Fingerprint writes the entries' paths and contents. Built-in files count by
// path alone, so that a newer pecdm reruns nothing.
func (p *Project) Fingerprint(w io.Writer, entries []Entry) error {
	for _, entry := range entries {
		if entry.builtin {
			continue
		}
		var digest []byte
		if !entry.Info.IsDir() {
			var err error
			if digest, err = p.Digest(entry); err != nil {
				return err
			}
		}
		fmt.Fprintf(w, "%q %x\n", entry.Path, digest)
	}
	return nil
}

// Digest is a file's SHA-256, which is worked out once in a run.
func (p *Project) Digest(entry Entry) ([]byte, error) {
	version := fmt.Sprint(entry.path, " ", entry.Info.Size(), " ", entry.Info.ModTime().UnixNano())
	digest, err := p.cache.digests.get(version, entry.digest)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", entry.Name, err)
	}
	return digest, nil
}

func (f File) digest() ([]byte, error) {
	file, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return digest.Sum(nil), err
}

// Source finds a script or an upload: MODULE/rest as in Bolt, or else a path.
func (p *Project) Source(ref, planDir string) (File, error) {
	name, rest, _ := strings.Cut(ref, "/")
	if m := p.modules[name]; m != nil && rest != "" {
		candidates := []File{p.moduleFile(m, m.Content, "", "files/"+rest), p.moduleFile(m, m.Content, "", rest)}
		for _, candidate := range candidates {
			if candidate.exists() {
				return p.use(candidate), nil
			}
		}
		if _, err := p.Path(ref, planDir); err != nil {
			return File{}, missing(fmt.Sprintf("there is no file '%s'; looked for %s and %s", ref, candidates[0].Name, candidates[1].Name))
		}
	}
	found, err := p.Path(ref, planDir)
	if err != nil {
		return p.osFile(found), err
	}
	return p.use(p.osFile(found)), nil
}

// Path makes a plan's path absolute. A relative one is looked for beside the
// plan, and then in the project.
func (p *Project) Path(ref, planDir string) (string, error) {
	var tried []string
	for _, base := range []string{planDir, p.Dir} {
		candidate := absolute(base, ref)
		if !filepath.IsAbs(candidate) || len(tried) > 0 && tried[0] == candidate {
			continue
		}
		if p.osFile(candidate).exists() {
			return candidate, nil
		}
		tried = append(tried, candidate)
	}
	return "", missing(fmt.Sprintf("'%s' does not exist; looked for %s", ref, strings.Join(tried, " and ")))
}
