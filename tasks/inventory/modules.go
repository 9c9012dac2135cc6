package inventory

import (
	"context"
	"maps"
	"slices"

	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

// Modules runs tasks on this machine, and returns the 'value' of their results.
type Modules interface {
	// Plugins names the modules that are plugins.
	Plugins() []string
	RunPlugin(ctx context.Context, name string, settings, options *value.Hash) (value.Value, error)
	RunTask(ctx context.Context, name string, parameters *value.Hash) (value.Value, error)
}

func (i *Inventory) task(ctx context.Context, reference *node) (*node, error) {
	name, err := option(reference, "task")
	if err != nil {
		return nil, err
	}
	if err := reference.get("parameters").expect(mapKind, "parameters"); err != nil {
		return nil, err
	}
	if i.opts.Modules == nil {
		return nil, reference.problem("the task plugin needs a project, and there is none here")
	}
	result, err := i.opts.Modules.RunTask(ctx, name, reference.get("parameters").hash())
	return reference.resultOf("task", result, err)
}

func (i *Inventory) modulePlugin(ctx context.Context, name string, reference *node) (*node, error) {
	var installed []string
	if i.opts.Modules != nil {
		installed = i.opts.Modules.Plugins()
	}
	switch {
	case name == "puppetdb":
		return nil, reference.problem("plugin 'puppetdb' is not supported, since PuppetDB is not queried; use the task plugin")
	case !slices.Contains(installed, name):
		known := slices.AppendSeq(installed, maps.Keys(builtInPlugins()))
		return nil, reference.problem("plugin '%s' is not supported until a module of that name, with a bolt_plugin.json, is installed%s",
			name, suggest.Hint(name, known))
	}
	settings, err := i.settingsOf(ctx, name, reference)
	if err != nil {
		return nil, err
	}
	result, err := i.opts.Modules.RunPlugin(ctx, name, settings.hash(), reference.hash())
	return reference.resultOf(name, result, err)
}

// resultOf is what the reference's plugin gave, in which there may be further references.
func (n *node) resultOf(plugin string, result value.Value, err error) (*node, error) {
	if err != nil {
		return nil, n.wrap("the "+plugin+" plugin failed", err)
	}
	return fromValue(result, place{file: n.file, line: n.line, from: n}).withReferences(), nil
}

func (i *Inventory) readProject() error {
	if i.opts.ProjectFile == "" {
		return nil
	}
	root, err := readOptional(i.opts.ProjectFile)
	if err != nil {
		return err
	}
	return i.addSettings(root.get("plugins"))
}

// addSettings lays a file's 'plugins' under those that have been read.
func (i *Inventory) addSettings(plugins *node) error {
	if plugins != nil && (plugins.kind != mapKind || plugins.isReference) {
		return plugins.problem("plugins must be a map from each plugin's name to its settings")
	}
	for _, f := range plugins.entries() {
		if err := f.node.expect(mapKind, "plugins."+f.name()); err != nil {
			return err
		}
		i.settings[f.name()] = i.settings[f.name()].over(f.node)
	}
	return nil
}

// over returns the map n with the fields of lower that it lacks.
func (n *node) over(lower *node) *node {
	if n == nil {
		return lower
	}
	if n.isReference || lower.pending() {
		return n
	}
	merged := &node{place: n.place, kind: mapKind, fields: slices.Clone(n.fields)}
	for _, f := range lower.fields {
		if _, has := n.field(f.name()); !has {
			merged.fields = append(merged.fields, f)
		}
	}
	return merged
}

// settingsOf resolves a plugin's settings for a reference to it.
func (i *Inventory) settingsOf(ctx context.Context, name string, reference *node) (*node, error) {
	if i.configuring[name] {
		return nil, reference.problem("the settings of the %s plugin depend on that plugin itself", name)
	}
	i.configuring[name] = true
	defer delete(i.configuring, name)
	settings, err := i.resolve(ctx, i.settings[name])
	if err != nil {
		return nil, err
	}
	return settings, settings.expect(mapKind, "plugins."+name)
}
