package project

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing/fstest"
)

// Local finds a file that a plan reads by itself: MODULE/rest as in Source, or else a path. It need not exist.
func (p *Project) Local(ref, planDir string) File {
	// Such a file belongs to the machine, and is no part of the plan.
	if filepath.IsAbs(ref) || strings.HasPrefix(ref, "~") {
		return p.osFile(absolute(p.workDir, ref))
	}
	if m := p.modules[strings.TrimSuffix(ref, "/")]; m != nil {
		return p.use(p.moduleFile(m, m.Content, "", "."))
	}
	// file::write starts from the working folder, and what it has written must be found.
	module, _, _ := strings.Cut(ref, "/")
	written := p.osFile(absolute(p.workDir, ref))
	file, err := p.Source(ref, planDir)
	if err != nil || p.modules[module] == nil && written.exists() {
		return written
	}
	return file
}

// Path is the absolute path of a file on disk, and the name of a built-in one.
func (f File) Path() string {
	if f.builtin {
		return f.Name
	}
	return "/" + f.path
}

// Children names what is in a folder, in order.
func (f File) Children() ([]string, error) {
	entries, err := fs.ReadDir(f.fsys, f.path)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// Text is a file that only its owner may read, for content that a plan has made.
func Text(name, content string) File {
	// Digests are remembered by path.
	at := fmt.Sprintf("%x/%s", sha256.Sum256([]byte(content)), name)
	return File{fsys: fstest.MapFS{at: {Data: []byte(content), Mode: 0o600}}, path: at, Name: name, builtin: true}
}
