package inventory

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"pecdm/runner/value"
)

const mask = value.String("[redacted]")

// Source returns what the inventory is read from, and the file that it is when nothing else is given.
func (i *Inventory) Source() (source, usual string) {
	if i.opts.ProjectDir != "" {
		usual = filepath.Join(i.opts.ProjectDir, "inventory.yaml")
	}
	switch {
	case i.opts.Text != "":
		return "BOLT_INVENTORY", usual
	case i.opts.File != "":
		return i.absolute(i.opts.File, ""), usual
	}
	return usual, usual
}

// Groups names all groups, in order. It runs the plugins that may define some, and none that only lists targets.
func (i *Inventory) Groups(ctx context.Context) ([]string, error) {
	if err := i.discover(ctx, func(*catalog) needs { return needs{groupLists: true} }); err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(i.names.Load().groups)), nil
}

// Detail describes a target as Bolt's JSON does, without its passwords and keys.
func (i *Inventory) Detail(target *value.Target) *value.Hash {
	v := i.With(&Changes{})
	entries := v.catalog().targets[target.Name]
	hooks := value.NewHash().Set("puppet_library",
		value.NewHash().Set("plugin", value.String("puppet_agent")).Set("stop_service", value.Boolean(true)))
	var groups []string
	for _, g := range v.groupsOf(entries, record{}) {
		groups, hooks = slices.Insert(groups, 0, g.name), hooks.Merge(g.data.get("plugin_hooks").hash())
	}
	for _, e := range entries {
		hooks = hooks.Merge(e.data.get("plugin_hooks").hash())
	}
	var uri value.Value
	if target.URI != "" {
		parts, _ := parseURI(target.URI) // it was checked when the target was made
		uri = value.String(parts.safe)
	}
	settings := masked(usualSettings(target.Transport).Merge(target.Settings))
	return value.NewHash().Set("name", value.String(target.String())).Set("uri", uri).Set("alias", value.Strings(target.Aliases)).
		Set("config", value.NewHash().Set("transport", value.String(target.Transport)).Set(target.Transport, settings)).
		Set("vars", target.Vars.Merge(nil)).Set("features", value.Strings(target.Features)).Set("facts", target.Facts.Merge(nil)).
		Set("plugin_hooks", masked(hooks)).Set("groups", value.Strings(groups))
}

// usualSettings are those of Bolt's defaults that hold here too.
func usualSettings(transport string) *value.Hash {
	settings := value.NewHash().Set("cleanup", value.Boolean(true))
	if transport == "ssh" {
		settings.Set("connect-timeout", value.Integer(10)).Set("load-config", value.Boolean(true)).Set("tty", value.Boolean(false))
	}
	return settings
}

// masked goes by the key, since a password that is short, or is its user's name, is not masked elsewhere.
func masked(settings *value.Hash) *value.Hash {
	shown := value.NewHash()
	for key, setting := range settings.All() {
		if nested, isHash := setting.(*value.Hash); isHash {
			setting = masked(nested)
		}
		if slices.Contains([]string{"password", "sudo-password", "key-data", "token"}, key) {
			setting = mask
		}
		shown.Set(key, setting)
	}
	return shown
}
