// Package project finds plans, tasks and files by the names that Bolt gives
// them: in the project, on its module path, and among the built-in modules.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"pecdm/runner/document"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

const configFile = "bolt-project.yaml"

var validName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// Options say where to look for a project.
type Options struct {
	// WorkDir is the absolute path that the search starts from.
	WorkDir string
	// Dir is --project, and EnvDir is BOLT_PROJECT.
	Dir, EnvDir string
	Home        string
	// Modulepath, if not nil, replaces the project's own.
	Modulepath []string
	// Builtin modules are used where the project has none of the same name.
	Builtin []Module
	// BuiltinOnly looks for no project.
	BuiltinOnly bool
	Warn        func(string)
	// Using, if set, is told the absolute path of each file and folder that a plan turns out to need.
	Using func(path string)
}

// Module is a folder of plans, tasks and files.
type Module struct {
	Name string
	// Content holds tasks/, files/, scripts/, lib/ and types/; Plans is the
	// plans folder. Either may be nil.
	Content, Plans fs.FS
	// Rules gives, by plan name, the plan's Rules.
	Rules map[string]func(*value.Hash) error
	// Parameters gives, by name, plans that have nothing but parameters, for 'parameters_from' to name.
	Parameters map[string][]*plan.Parameter
	// Supersedes names a module on the Forge, as AUTHOR-NAME, that this built-in one is used in place of.
	Supersedes string
	// dir is empty for a built-in module.
	dir string
}

// Project is a set of modules.
type Project struct {
	// Dir is empty when there is no project.
	Dir string
	// Concurrency is the project's setting, or zero.
	Concurrency int
	// Modulepath has the folders in which modules were looked for.
	Modulepath []string

	// hieraConfig is the setting 'hiera-config', as it was written.
	hieraConfig value.Value

	workDir string
	modules map[string]*Module
	// hidden is an installed module that has the name of pecdm's own, if there is one.
	hidden *Module
	warn   func(string)
	using  func(path string)
	cache  cache
}

// Open finds the project and its modules.
func Open(opts Options) (*Project, error) {
	dir, err := locate(opts)
	if err != nil {
		return nil, err
	}
	p := &Project{Dir: dir, workDir: opts.WorkDir, modules: map[string]*Module{}, warn: opts.Warn, using: opts.Using}
	modulepath, err := p.configure()
	if err != nil {
		return nil, err
	}
	if opts.Modulepath != nil {
		modulepath = nil
		for _, entry := range opts.Modulepath {
			modulepath = append(modulepath, absolute(opts.WorkDir, entry))
		}
	}
	if dir != "" {
		modulepath = append(modulepath, filepath.Join(dir, ".modules"))
	}
	p.Modulepath = modulepath
	for _, folder := range modulepath {
		entries, _ := os.ReadDir(folder) // as in Bolt, a folder on the path need not exist
		for _, entry := range entries {
			p.add(entry.Name(), filepath.Join(folder, entry.Name()))
		}
	}
	for _, builtin := range opts.Builtin {
		installed := p.modules[builtin.Name]
		// The plans that commands run cannot be shadowed, as by a checkout of the original pecdm.
		if builtin.Rules != nil {
			p.hidden = installed
		}
		if installed == nil || builtin.Rules != nil || builtin.supersedes(installed) {
			p.modules[builtin.Name] = &builtin
		}
	}
	return p, nil
}

func (p *Project) add(name, dir string) {
	if p.modules[name] == nil && validName.MatchString(name) && isDir(dir) {
		p.modules[name] = &Module{Name: name, dir: dir, Content: os.DirFS(dir), Plans: os.DirFS(filepath.Join(dir, "plans"))}
	}
}

func locate(opts Options) (string, error) {
	if opts.BuiltinOnly {
		return "", nil
	}
	if named := cmp.Or(opts.EnvDir, opts.Dir); named != "" {
		dir := absolute(opts.WorkDir, named)
		if !isDir(dir) {
			return "", fmt.Errorf("the project folder %s does not exist", dir)
		}
		if boltdir := filepath.Join(dir, "Boltdir"); isDir(boltdir) {
			dir = boltdir
		}
		if opts.EnvDir != "" {
			return dir, nil
		}
		return dir, refuseWorldWritable(dir)
	}
	for dir := opts.WorkDir; ; dir = filepath.Dir(dir) {
		if boltdir := filepath.Join(dir, "Boltdir"); isDir(boltdir) {
			return boltdir, refuseWorldWritable(boltdir)
		}
		if _, err := os.Stat(filepath.Join(dir, configFile)); err == nil {
			return dir, refuseWorldWritable(dir)
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	// Bolt would look no further than its default project. An inventory in the
	// working folder is plainly meant, though.
	_, err := os.Stat(filepath.Join(opts.WorkDir, "inventory.yaml"))
	if fallback := filepath.Join(opts.Home, ".puppetlabs", "bolt"); err != nil && opts.Home != "" && isDir(fallback) {
		return fallback, refuseWorldWritable(fallback)
	}
	if refuseWorldWritable(opts.WorkDir) == nil {
		return opts.WorkDir, nil
	}
	return "", nil
}

func refuseWorldWritable(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.Mode().Perm()&0o002 != 0 {
		return fmt.Errorf("the project folder %s can be written by anyone; "+
			"run 'chmod o-w' on it, or set BOLT_PROJECT to it to accept that", dir)
	}
	return nil
}

// configure reads bolt-project.yaml, and returns the module path.
func (p *Project) configure() ([]string, error) {
	if p.Dir == "" {
		return nil, nil
	}
	file := filepath.Join(p.Dir, configFile)
	p.use(p.osFile(file))
	config, err := readConfig(file)
	if err != nil {
		return nil, err
	}
	if name := config.Get("name"); name != nil {
		if !validName.MatchString(config.Text("name")) {
			return nil, fmt.Errorf("%s: the name '%s' must start with a lower-case letter, and hold only those, "+
				"digits and underscores", file, value.Text(name))
		}
		p.add(config.Text("name"), p.Dir)
	} else if p.osFile(file).exists() && (isDir(filepath.Join(p.Dir, "plans")) || isDir(filepath.Join(p.Dir, "tasks"))) {
		p.warn(file + " has no 'name', so the project's own plans and tasks cannot be called by name")
	}
	for _, key := range []string{"transport", "ssh", "local", "winrm", "docker", "remote"} {
		if config.Has(key) {
			p.warn(fmt.Sprintf("%s: '%s' is ignored here; transport settings belong under 'config' in inventory.yaml", file, key))
		}
	}
	if err := p.checkSettings(file, config); err != nil {
		return nil, err
	}
	concurrency, _ := config.Get("concurrency").(value.Integer)
	if concurrency < 1 && config.Get("concurrency") != nil {
		return nil, fmt.Errorf("%s: 'concurrency' must be a whole number of 1 or more, without quotes", file)
	}
	p.Concurrency = int(concurrency)
	p.hieraConfig = config.Get("hiera-config")
	entries := []string{"modules"}
	switch configured := config.Get("modulepath").(type) {
	case nil:
	case value.String:
		entries = filepath.SplitList(string(configured))
	case value.Array:
		entries = nil
		for _, entry := range configured {
			entries = append(entries, value.Text(entry))
		}
	default:
		return nil, fmt.Errorf("%s: 'modulepath' must be a folder or a list of folders", file)
	}
	for i, entry := range entries {
		entries[i] = absolute(p.Dir, entry)
	}
	return entries, nil
}

func readConfig(file string) (*value.Hash, error) {
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	data, err := document.Read(file)
	if err != nil {
		return nil, err
	}
	root, err := document.YAML(file, data)
	if err != nil || root == nil {
		return nil, err
	}
	v, err := document.Value(file, root)
	config, isMap := v.(*value.Hash)
	if err == nil && v != nil && !isMap {
		err = document.Problem{File: file, Line: root.Line, Msg: "must be a map of settings, such as 'name: myproject'"}
	}
	return config, err
}

// ModuleDir is the folder of the module that has a plan or task, in Bolt's
// words. It is undef for a plan that is in no module.
func (p *Project) ModuleDir(name string) value.Value {
	module, _, _ := strings.Cut(name, "::")
	if m := p.modules[module]; m != nil {
		return value.String(cmp.Or(m.dir, "built-in module"))
	}
	return nil
}

// show shortens a path for messages.
func (p *Project) show(path string) string {
	if relative, err := filepath.Rel(p.workDir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

func absolute(base, path string) string {
	path = document.ExpandHome(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
