package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

// Task is a Bolt task.
type Task struct {
	Name        string
	Description string
	// Parameters is nil when the task accepts anything.
	Parameters   []*plan.Parameter
	Sensitive    []string
	SupportsNoop bool
	Private      bool
	// Metadata is the task's JSON file as written.
	Metadata *value.Hash

	project         *Project
	module          *Module
	implementations []implementation
}

type implementation struct {
	name         string
	requirements []string
	inputMethod  string
	files        []string
	remote       bool
}

// Executable is the implementation of a task that suits one target.
type Executable struct {
	// Files starts with the executable itself.
	Files []Entry
	// InputMethod is stdin, environment or both.
	InputMethod string
	// NeedsInstallDir is set when the task brings other files along.
	NeedsInstallDir bool
}

// Task finds a task by name.
func (p *Project) Task(ref string) (*Task, error) {
	name := strings.TrimSuffix(strings.ToLower(ref), "::init")
	return p.cache.tasks.get(name, func() (*Task, error) {
		module, short, _ := strings.Cut(name, "::")
		short = cmp.Or(short, "init")
		m := p.modules[module]
		if m == nil || len(m.taskFiles()[short]) == 0 {
			return nil, runner.Missing{What: "task", Name: ref, Hint: suggest.Hint(ref, p.TaskNames())}
		}
		return p.loadTask(m, short)
	})
}

// taskFiles lists the files of each task in the module.
func (m *Module) taskFiles() map[string][]string {
	files := map[string][]string{}
	if m.Content == nil {
		return files
	}
	entries, _ := fs.ReadDir(m.Content, "tasks") // most modules have none
	for _, entry := range entries {
		extension := path.Ext(entry.Name())
		short := strings.TrimSuffix(entry.Name(), extension)
		if !entry.IsDir() && validName.MatchString(short) && extension != ".md" && extension != ".conf" && !strings.HasSuffix(extension, "~") {
			files[short] = append(files[short], entry.Name())
		}
	}
	return files
}

// TaskNames lists the tasks of all modules.
func (p *Project) TaskNames() []string {
	var names []string
	for _, m := range p.modules {
		for short := range m.taskFiles() {
			names = append(names, contentName(m.Name, short))
		}
	}
	slices.Sort(names)
	return names
}

func (p *Project) loadTask(m *Module, short string) (*Task, error) {
	t := &Task{Name: contentName(m.Name, short), project: p, module: m}
	files := m.taskFiles()[short]
	executables := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return file == short+".json" })
	shared := implementation{inputMethod: "both"}
	if len(executables) < len(files) {
		var err error
		if shared, err = t.readMetadata(p.moduleFile(m, m.Content, "", "tasks/"+short+".json")); err != nil {
			return nil, err
		}
	}
	switch {
	case t.implementations != nil:
	case len(executables) == 1:
		shared.name = executables[0]
		t.implementations = []implementation{shared}
	case len(executables) > 1:
		return nil, fmt.Errorf("task %s has several executables (%s); list them under 'implementations' in %s.json", t.Name, strings.Join(executables, ", "), short)
	}
	t.useFiles(files)
	return t, nil
}

// useFiles notes the files of all the implementations, since only a target tells which one is needed.
func (t *Task) useFiles(own []string) {
	var refs []string
	for _, name := range own {
		refs = append(refs, t.module.Name+"/tasks/"+name)
	}
	for _, impl := range t.implementations {
		refs = append(append(refs, t.module.Name+"/tasks/"+impl.name), impl.files...)
	}
	for _, ref := range refs {
		module, rest, _ := strings.Cut(ref, "/")
		if m := t.project.modules[module]; m != nil {
			t.project.use(t.project.moduleFile(m, m.Content, "", rest))
		}
	}
}

// Files lists the executables of all implementations and then the files that they bring, as Bolt's JSON has them.
// One that is missing is left out here, and reported when the task runs.
func (t *Task) Files() value.Array {
	files, listed := value.Array{}, map[string]bool{}
	add := func(m *Module, rel, name string) {
		tree, _ := t.project.moduleFile(m, m.Content, "", rel).Tree(name)
		for _, entry := range tree {
			where := "/" + entry.path
			if entry.builtin {
				where = entry.Name
			}
			if !entry.Info.IsDir() && !listed[entry.Path] {
				listed[entry.Path] = true
				files = append(files, value.NewHash().Set("name", value.String(entry.Path)).Set("path", value.String(where)))
			}
		}
	}
	for _, impl := range t.implementations {
		add(t.module, "tasks/"+impl.name, impl.name)
	}
	for _, impl := range t.implementations {
		for _, ref := range impl.files {
			module, rest, _ := strings.Cut(ref, "/")
			if m := t.project.modules[module]; m != nil {
				add(m, rest, path.Clean(ref))
			}
		}
	}
	return files
}

// Bind checks a task's arguments, fills in defaults, and wraps those that the
// task calls sensitive.
func (t *Task) Bind(arguments *value.Hash) (*value.Hash, error) {
	var problems []error
	bound := arguments.Merge(nil)
	// A plugin's task is told the project's folder, and declares no parameter for that.
	arguments = arguments.Without("_boltdir")
	if t.Parameters == nil {
		for name := range arguments.All() {
			if !validName.MatchString(name) {
				problems = append(problems, fmt.Errorf("parameter name '%s' must start with a lower-case letter, and hold only those, digits and underscores", name))
			}
		}
		return bound, errors.Join(problems...)
	}
	// A task sees plain data, so that is what its types describe.
	revealed := value.NewHash()
	for name, v := range arguments.All() {
		plain := value.Reveal(v)
		_, secret := value.Find[value.Sensitive](v)
		// A secret that does not fit stays wrapped, so that the error cannot quote it.
		if parameter := plan.Find(t.Parameters, name); parameter != nil && v != nil &&
			(secret || slices.Contains(t.Sensitive, name)) && parameter.Type.Check(plain) != nil {
			plain = value.Sensitive{Secret: plain}
		}
		revealed.Set(name, plain)
	}
	withDefaults, err := plan.Bind(t.Parameters, revealed)
	for name, v := range withDefaults.All() {
		if bound.Get(name) == nil {
			bound.Set(name, v)
		}
	}
	return t.Conceal(bound), err
}

// Conceal wraps the arguments that the task calls sensitive.
func (t *Task) Conceal(arguments *value.Hash) *value.Hash {
	concealed := arguments.Merge(nil)
	for _, name := range t.Sensitive {
		if v := arguments.Get(name); v != nil {
			concealed.Set(name, value.Sensitive{Secret: value.Reveal(v)})
		}
	}
	return concealed
}

// Select picks the first implementation that a target's features allow.
func (t *Task) Select(target *value.Target) (Executable, error) {
	features := append(slices.Clip(target.Features), "shell")
	var needs []string
	for _, impl := range t.implementations {
		lacking := slices.DeleteFunc(slices.Clone(impl.requirements), func(feature string) bool { return slices.Contains(features, feature) })
		switch {
		case impl.remote:
			needs = append(needs, impl.name+" is a remote task, which pecdm does not run")
		case len(lacking) > 0:
			needs = append(needs, impl.name+" needs the feature "+strings.Join(lacking, " and "))
		case impl.inputMethod == "powershell" || path.Ext(impl.name) == ".ps1":
			needs = append(needs, impl.name+" needs PowerShell")
		default:
			return t.executable(impl)
		}
	}
	if needs == nil {
		needs = []string{"it has metadata but no executable"}
	}
	return Executable{}, &value.Error{Kind: "bolt/no-implementation",
		Msg: fmt.Sprintf("task %s has no implementation for %s: %s", t.Name, target, strings.Join(needs, "; "))}
}

func (t *Task) executable(impl implementation) (Executable, error) {
	as := impl.name
	if len(impl.files) > 0 {
		as = path.Join(t.module.Name, "tasks", impl.name)
	}
	files, err := t.project.moduleFile(t.module, t.module.Content, "", "tasks/"+impl.name).Tree(as)
	if err != nil {
		return Executable{}, fmt.Errorf("task %s: %w", t.Name, err)
	}
	for _, ref := range impl.files {
		module, rest, _ := strings.Cut(ref, "/")
		m := t.project.modules[module]
		if m == nil {
			return Executable{}, fmt.Errorf("task %s needs the file %s, but there is no module '%s'; install it with 'bolt module install'", t.Name, ref, module)
		}
		tree, err := t.project.moduleFile(m, m.Content, "", rest).Tree(path.Clean(ref))
		if err != nil {
			return Executable{}, fmt.Errorf("task %s: %w", t.Name, err)
		}
		files = append(files, tree...)
	}
	return Executable{Files: files, InputMethod: impl.inputMethod, NeedsInstallDir: len(impl.files) > 0}, nil
}
