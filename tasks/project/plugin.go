package project

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"pecdm/runner/document"
	"pecdm/runner/plan"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

const pluginFile = "bolt_plugin.json"

// Plugin is a module whose tasks resolve references.
type Plugin struct {
	// Validate is nil unless the module has a task that looks at a reference first.
	Resolve, Validate *Task
	// Decrypts is set for one whose results are secrets.
	Decrypts bool
	// tasks are those of all its hooks. Its settings are their parameters.
	tasks []*Task
}

// PluginNames lists the modules that are plugins.
func (p *Project) PluginNames() []string {
	var names []string
	for name, m := range p.modules {
		if m.Content == nil {
			continue
		}
		if _, err := fs.Stat(m.Content, pluginFile); err == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Plugin reads one of those.
func (p *Project) Plugin(name string) (*Plugin, error) {
	if !slices.Contains(p.PluginNames(), name) {
		return nil, fmt.Errorf("there is no module '%s' with a %s", name, pluginFile)
	}
	m := p.modules[name]
	file := p.use(p.moduleFile(m, m.Content, "", pluginFile))
	refs, err := readHooks(file)
	if err != nil {
		return nil, err
	}
	for _, hook := range []string{"resolve_reference", "validate_resolve_reference",
		"secret_decrypt", "secret_encrypt", "secret_createkeys", "puppet_library"} {
		if refs[hook] == "" && m.taskFiles()[hook] != nil {
			refs[hook] = name + "::" + hook
		}
	}
	plugin, hooks := &Plugin{}, map[string]*Task{}
	for _, hook := range slices.Sorted(maps.Keys(refs)) {
		hooks[hook], err = p.Task(refs[hook])
		if err != nil {
			return nil, fmt.Errorf("%s: hook '%s': %w", file.Name, hook, err)
		}
		plugin.tasks = append(plugin.tasks, hooks[hook])
	}
	plugin.Resolve, plugin.Validate = hooks["resolve_reference"], hooks["validate_resolve_reference"]
	if plugin.Resolve == nil {
		return nil, fmt.Errorf("module %s has no task resolve_reference, and %s names no other for that hook", name, file.Name)
	}
	plugin.Decrypts = hooks["secret_decrypt"] != nil
	return plugin, nil
}

// readHooks gives the name of each hook's task.
func readHooks(file File) (map[string]string, error) {
	data, err := file.read()
	if err != nil {
		return nil, err
	}
	parsed, err := document.JSON(file.Name, data)
	if err != nil {
		return nil, err
	}
	fields, isObject := parsed.(*value.Hash)
	switch {
	case !isObject, fields.Get("hooks") != nil && fields.Hash("hooks") == nil:
		return nil, fmt.Errorf("%s: it must be a JSON object, and so must its 'hooks'", file.Name)
	case fields.Has("config"):
		return nil, fmt.Errorf("%s: 'config' is no longer read; a plugin's settings are its tasks' parameters", file.Name)
	}
	refs := map[string]string{}
	for _, hook := range fields.Hash("hooks").Keys() {
		refs[hook] = fields.Hash("hooks").Hash(hook).Text("task")
		if refs[hook] == "" {
			return nil, fmt.Errorf("%s: hook '%s' needs the name of a 'task'", file.Name, hook)
		}
	}
	return refs, nil
}

// Conceal wraps the arguments that any of the plugin's tasks calls sensitive.
func (p *Plugin) Conceal(arguments *value.Hash) *value.Hash {
	for _, task := range p.tasks {
		arguments = task.Conceal(arguments)
	}
	return arguments
}

// CheckSettings wants each to fit a parameter of one of the plugin's tasks. It quotes no value, since any may be a secret.
func (p *Plugin) CheckSettings(settings *value.Hash) error {
	var problems []error
	for name, setting := range settings.All() {
		var known, types []string
		fits := false
		for _, task := range p.tasks {
			for _, parameter := range task.Parameters {
				known = append(known, parameter.Name)
			}
			if parameter := plan.Find(task.Parameters, name); parameter != nil {
				types = append(types, parameter.Type.String())
				fits = fits || setting == nil || parameter.Type.Check(value.Reveal(setting)) == nil
			}
		}
		switch {
		case fits, types == nil && p.Resolve.Parameters == nil:
		case types == nil:
			problems = append(problems, fmt.Errorf("it has no setting '%s'%s", name, suggest.Hint(name, known)))
		default:
			problems = append(problems, fmt.Errorf("its setting '%s' must be %s, not %s", name, types[0], value.TypeName(setting)))
		}
	}
	return errors.Join(problems...)
}

// PluginArguments lays a reference's options over those of a plugin's settings that the task takes.
func (t *Task) PluginArguments(settings, options *value.Hash) *value.Hash {
	arguments := value.NewHash()
	for name, setting := range settings.All() {
		if t.Parameters == nil || plan.Find(t.Parameters, name) != nil {
			arguments.Set(name, setting)
		}
	}
	for name, option := range options.All() {
		if !strings.HasPrefix(name, "_") {
			arguments.Set(name, option)
		}
	}
	return arguments
}
