package inventory

import (
	"context"
	"errors"

	"pecdm/runner/document"
	"pecdm/runner/value"
)

// ResolveReferences returns data with each plugin reference in it replaced by its result.
func (i *Inventory) ResolveReferences(ctx context.Context, data value.Value) (value.Value, error) {
	release, err := i.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	resolved, err := i.resolve(ctx, fromValue(data, place{}).withReferences())
	return resolved.value(), err
}

// resolve returns n with each plugin reference replaced by its result,
// innermost first. No reference runs twice.
func (i *Inventory) resolve(ctx context.Context, n *node) (done *node, err error) {
	if n == nil || n.kind == scalarKind {
		return n, nil
	}
	if done, ok := i.resolved[n]; ok {
		return done, nil
	}
	if n.isReference {
		done, err = i.answer(ctx, n)
		if err == nil {
			done, err = i.resolve(ctx, done)
		}
	} else {
		done, err = i.resolveParts(ctx, n)
	}
	if err != nil {
		return nil, err
	}
	i.resolved[n] = done
	return done, nil
}

func (i *Inventory) resolveParts(ctx context.Context, n *node) (*node, error) {
	done := &node{place: n.place, kind: n.kind}
	for _, item := range n.items {
		item, err := i.resolve(ctx, item)
		if err != nil {
			return nil, err
		}
		done.items = append(done.items, item)
	}
	for _, f := range n.fields {
		var err error
		if f.node, err = i.resolve(ctx, f.node); err != nil {
			return nil, err
		}
		done.fields = append(done.fields, f)
	}
	return done, nil
}

// answer is what a plugin gave. Its result may hold further references.
type answer struct {
	result *node
	err    error
}

// answer runs a reference's plugin, unless it has run. One that has failed is not run again either.
func (i *Inventory) answer(ctx context.Context, reference *node) (*node, error) {
	if known, ok := i.answers[reference]; ok {
		return known.result, known.err
	}
	options, err := i.resolveParts(ctx, reference)
	if err != nil {
		return nil, err
	}
	result, err := i.runPlugin(ctx, options)
	if ctx.Err() == nil || err == nil {
		i.answers[reference] = answer{result, err}
	}
	return result, err
}

func (i *Inventory) resolveText(ctx context.Context, parent *node, key string) (string, error) {
	n, err := i.resolve(ctx, parent.get(key))
	if err != nil {
		return "", err
	}
	return n.text(key)
}

// maxNesting ends a chain of plugins, each of which gives a reference to the next.
const maxNesting = 16

// runPlugin takes a reference whose options are resolved.
func (i *Inventory) runPlugin(ctx context.Context, reference *node) (*node, error) {
	name, err := reference.get("_plugin").text("_plugin")
	if err := errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	if len(reference.origins()) > maxNesting {
		return nil, reference.problem("plugins' results lead to more plugins, over %d deep; look for one that names itself", maxNesting)
	}
	keys, isBuiltIn := builtInPlugins()[name]
	if !isBuiltIn {
		return i.modulePlugin(ctx, name, reference)
	}
	settings, err := i.settingsOf(ctx, name, reference)
	if err != nil {
		return nil, err
	}
	reference = reference.over(settings)
	i.warnUnknownKeys(reference, append(keys, "_plugin", "_cache"), "the "+name+" plugin")
	var result value.Value
	switch name {
	case "yaml":
		return i.yaml(reference)
	case "task":
		return i.task(ctx, reference)
	case "env_var":
		result, err = i.envVar(reference)
	case "prompt":
		result, err = i.prompt(reference)
	case "terraform":
		result, err = i.terraform(ctx, reference)
	}
	return fromValue(result, reference.place), err
}

// builtInPlugins gives the options of each.
func builtInPlugins() map[string][]string {
	return map[string][]string{
		"env_var":   {"var", "default", "optional", "json"},
		"prompt":    {"message"},
		"terraform": {"dir", "resource_type", "target_mapping", "state", "backend", "workspace", "backend_config", "env_vars"},
		"yaml":      {"filepath"},
		"task":      {"task", "parameters"},
	}
}

// origins lists the references that have led to p, the nearest first.
func (p place) origins() []*node {
	var chain []*node
	for from := p.from; from != nil; from = from.from {
		chain = append(chain, from)
	}
	return chain
}

func (i *Inventory) yaml(reference *node) (*node, error) {
	path, err := option(reference, "filepath")
	if err != nil {
		return nil, err
	}
	path = i.absolute(path, i.opts.ProjectDir)
	for _, origin := range append(reference.origins(), reference) {
		if origin.file == path {
			return nil, reference.problem("the yaml plugin leads in a circle, back to %s", path)
		}
	}
	data, err := document.Read(path)
	if err != nil {
		return nil, reference.wrap("the yaml plugin failed", err)
	}
	return parse(place{file: path, from: reference}, data)
}

// option reads text that a plugin cannot do without.
func option(reference *node, key string) (string, error) {
	text, err := reference.get(key).text(key)
	if err == nil && text == "" {
		return "", reference.problem("the %s plugin needs '%s'", value.Text(reference.get("_plugin").value()), key)
	}
	return text, err
}

func (i *Inventory) envVar(reference *node) (value.Value, error) {
	name, err := option(reference, "var")
	if err != nil {
		return nil, err
	}
	text, set := i.opts.Getenv(name)
	fallback := reference.get("default").value()
	switch {
	case !set && fallback == nil && !value.Truthy(reference.get("optional").value()):
		return nil, reference.problem("environment variable %s is not set; set it, or give the plugin a 'default' or 'optional: true'", name)
	case !set:
		return fallback, nil
	case !value.Truthy(reference.get("json").value()):
		return value.String(text), nil
	}
	parsed, err := document.JSON("environment variable "+name, []byte(text))
	if err != nil {
		return nil, reference.problem("%v", err)
	}
	if parsed == nil {
		return fallback, nil
	}
	return parsed, nil
}

func (i *Inventory) prompt(reference *node) (value.Value, error) {
	message, err := option(reference, "message")
	if err != nil {
		return nil, err
	}
	if i.opts.Prompt == nil {
		return nil, reference.problem("cannot ask for '%s' without a terminal; use the env_var plugin instead", message)
	}
	answer, err := i.opts.Prompt(message)
	if err != nil {
		return nil, reference.wrap("cannot ask for '"+message+"'", err)
	}
	i.secret(answer)
	return value.String(answer), nil
}
