package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/suggest"
)

// Plans reads a project's plans in a given language.
type Plans struct {
	*Project
	Language plan.Language
}

func isPlanFile(ref string) bool {
	return strings.Contains(ref, "/") || slices.Contains([]string{".yaml", ".yml", ".pp"}, path.Ext(ref))
}

// stepsSuffix ends the name of a module's file that holds steps for plans to include.
const stepsSuffix = ".steps.yaml"

// source is a plan that has been found, and not yet read.
type source struct {
	name   string
	file   File
	module *Module
}

// Plan finds a plan by name or by file. Caller is nil for the command line.
func (p Plans) Plan(ref string, caller *plan.Plan) (*plan.Plan, error) {
	dir := p.workDir
	if caller != nil {
		dir = caller.Dir
	}
	found, err := p.find(ref, dir)
	if err != nil {
		return nil, err
	}
	return p.cache.plans.get(found.name, func() (*plan.Plan, error) { return p.parse(found, nil) })
}

// PlanFile is the absolute path of the plan that the command line means by ref. For a built-in plan it is the name.
func (p *Project) PlanFile(ref string) (string, error) {
	found, err := Plans{Project: p}.find(ref, p.workDir)
	if err != nil || found.file.builtin {
		return found.name, err
	}
	return "/" + found.file.path, nil
}

// inModule splits a name such as app::deploy::web. The module is nil if there is none of that name.
func (p Plans) inModule(ref string) (m *Module, rel string) {
	parts := strings.Split(strings.ToLower(ref), "::")
	if slices.ContainsFunc(parts, func(part string) bool { return !validName.MatchString(part) }) {
		return nil, ""
	}
	return p.modules[parts[0]], cmp.Or(strings.Join(parts[1:], "/"), "init")
}

func (p Plans) find(ref, dir string) (source, error) {
	if isPlanFile(ref) {
		return p.findFile(ref, dir)
	}
	m, rel := p.inModule(ref)
	if m != nil {
		found := source{name: contentName(m.Name, rel), file: p.moduleFile(m, m.Plans, "plans", rel+".yaml"), module: m}
		if found.file.exists() || m.Parameters[found.name] != nil {
			return found, nil
		}
		found.file = p.moduleFile(m, m.Plans, "plans", rel+".pp")
		if found.file.exists() {
			return found, nil
		}
		if file := p.moduleFile(m, m.Plans, "plans", rel+".yml"); file.exists() {
			return source{}, fmt.Errorf("there is no plan '%s', but there is %s; rename it to end in .yaml", ref, file.Name)
		}
		if p.hides(m.Name, rel) {
			return source{}, fmt.Errorf("there is no plan '%s': pecdm's own module has the name '%s', and so hides the one in %s; "+
				"give that module another name to use its plans", ref, m.Name, p.hidden.dir)
		}
	}
	return source{}, runner.Missing{What: "plan", Name: ref, Hint: suggest.Hint(ref, p.PlanNames())}
}

// hides reports whether a plan is in the module that pecdm's own has taken the place of.
func (p Plans) hides(module, rel string) bool {
	if p.hidden == nil || p.hidden.Name != module {
		return false
	}
	exists := func(extension string) bool {
		return p.moduleFile(p.hidden, p.hidden.Plans, "plans", rel+extension).exists()
	}
	return exists(".yaml") || exists(".pp")
}

func (p Plans) findFile(ref, dir string) (source, error) {
	found, err := p.Path(ref, dir)
	if err != nil {
		return source{}, fmt.Errorf("there is no such plan file: %w", err)
	}
	// A plan keeps its checkpoints whether it is called by name or by file.
	for _, name := range slices.Sorted(maps.Keys(p.modules)) {
		m := p.modules[name]
		rel, inside := strings.CutPrefix(found, filepath.Join(m.dir, "plans")+"/")
		if m.dir == "" || !inside {
			continue
		}
		extension := path.Ext(rel)
		rel = strings.TrimSuffix(rel, extension)
		// Where a module has both, the name means the one in YAML.
		if extension == ".yaml" || extension == ".pp" && !p.moduleFile(m, m.Plans, "plans", rel+".yaml").exists() {
			return source{name: contentName(m.Name, rel), file: p.osFile(found), module: m}, nil
		}
	}
	return source{name: found, file: p.osFile(found), module: &Module{}}, nil
}

// parse reads a plan. Heirs names the plans that are waiting for its parameters.
func (p Plans) parse(s source, heirs []string) (*plan.Plan, error) {
	if parameters := s.module.Parameters[s.name]; parameters != nil {
		return &plan.Plan{Name: s.name, Private: true, Parameters: parameters, Rules: s.module.Rules[s.name]}, nil
	}
	if slices.Contains(heirs, s.name) {
		return nil, errors.New("the plans take their parameters from each other")
	}
	data, err := p.use(s.file).read()
	if err != nil {
		return nil, err
	}
	name, dir := s.name, ""
	if filepath.IsAbs(name) {
		name = s.file.Name
	}
	if !s.file.builtin {
		dir = path.Dir("/" + s.file.path)
	}
	language := p.Language
	language.Include = func(ref string) (string, []byte, error) { return p.readSteps(ref, dir) }
	language.Plan = func(ref string) (*plan.Plan, error) {
		other, err := p.find(ref, dir)
		if err != nil {
			return nil, err
		}
		return p.parse(other, append(slices.Clip(heirs), s.name))
	}
	parse := plan.Parse
	if path.Ext(s.file.path) == ".pp" {
		parse = plan.ParsePuppet
		p.useHiera(s.file)
	}
	parsed, err := parse(name, s.file.Name, data, language)
	if parsed == nil {
		return nil, err
	}
	parsed.Dir = dir
	if rules := s.module.Rules[name]; rules != nil {
		parsed.Rules = rules
	}
	// Modules that a program has embedded may be older than the key 'optional'. None of pecdm's relies on this.
	for _, parameter := range parsed.Parameters {
		if s.file.builtin && !parameter.Optional && parameter.Type.Check(nil) == nil {
			parameter.Optional = true
		}
	}
	return parsed, err
}

// readSteps reads what an 'include' names: a file, or a module's plans/NAME.steps.yaml.
func (p Plans) readSteps(ref, dir string) (name string, data []byte, err error) {
	var file File
	if isPlanFile(ref) {
		found, err := p.Path(ref, dir)
		if err != nil {
			return "", nil, err
		}
		file = p.osFile(found)
	} else {
		m, rel := p.inModule(ref)
		if m == nil {
			return "", nil, errors.New("it is neither a file, such as ./more.steps.yaml, nor a name in a module")
		}
		file = p.moduleFile(m, m.Plans, "plans", rel+stepsSuffix)
		if !file.exists() {
			return "", nil, fmt.Errorf("the module %s has no file plans/%s", m.Name, rel+stepsSuffix)
		}
	}
	data, err = p.use(file).read()
	return file.Name, data, err
}

// contentName is the name of the plan or task at rel, less its extension.
func contentName(module, rel string) string {
	if rel == "init" {
		return module
	}
	return module + "::" + strings.ReplaceAll(rel, "/", "::")
}

// PlanNames lists the plans of all modules.
func (p *Project) PlanNames() []string {
	var names []string
	for _, m := range p.modules {
		if m.Plans == nil {
			continue
		}
		// A folder that cannot be read has no plans to list.
		_ = fs.WalkDir(m.Plans, ".", func(file string, _ fs.DirEntry, _ error) error {
			extension := path.Ext(file)
			if (extension == ".yaml" || extension == ".pp") && !strings.HasSuffix(file, stepsSuffix) {
				names = append(names, contentName(m.Name, strings.TrimSuffix(file, extension)))
			}
			return nil
		})
	}
	slices.Sort(names)
	return slices.Compact(names)
}
