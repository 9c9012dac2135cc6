package inventory

import (
	"context"
	"errors"

	"pecdm/runner/document"
	"pecdm/runner/suggest"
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
func (i *Inventory) resolve(ctx context.Context, n *node) (*node, error) {
	if n == nil || n.kind == scalarKind {
		return n, nil
	}
	if done, ok := i.resolved[n]; ok {
		return done, nil
	}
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
	if n.isReference {
		result, err := i.runPlugin(ctx, done)
		if err != nil {
			return nil, err
		}
		done = fromValue(result, n.place)
	}
	i.resolved[n] = done
	return done, nil
}

func (i *Inventory) resolveText(ctx context.Context, parent *node, key string) (string, error) {
	n, err := i.resolve(ctx, parent.get(key))
	if err != nil {
		return "", err
	}
	return n.text(key)
}

func (i *Inventory) runPlugin(ctx context.Context, reference *node) (value.Value, error) {
	name, err := reference.get("_plugin").text("_plugin")
	if err := errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	takes := func(keys ...string) {
		i.warnUnknownKeys(reference, append(keys, "_plugin", "_cache"), "the "+name+" plugin")
	}
	switch name {
	case "env_var":
		takes("var", "default", "optional", "json")
		return i.envVar(reference)
	case "prompt":
		takes("message")
		return i.prompt(reference)
	case "terraform":
		takes("dir", "resource_type", "target_mapping", "state", "backend", "workspace", "backend_config", "env_vars")
		return i.terraform(ctx, reference)
	}
	return nil, reference.problem("plugin '%s' is not supported%s", name, suggest.Hint(name, []string{"env_var", "prompt", "terraform"}))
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
