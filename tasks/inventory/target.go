package inventory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

const localhost = "localhost"

// layer is what one group or entry says, or several laid over each other.
type layer struct {
	config, vars, facts *value.Hash
	features            []string
}

func (l layer) under(over layer) layer {
	return layer{
		config:   deepMerge(l.config, over.config),
		vars:     l.vars.Merge(over.vars),
		facts:    deepMerge(l.facts, over.facts),
		features: distinct(slices.Concat(l.features, over.features)),
	}
}

func deepMerge(under, over *value.Hash) *value.Hash {
	merged := under.Merge(over)
	for key, item := range over.Pairs() {
		earlier, _ := under.Lookup(key)
		lower, lowerIsHash := earlier.(*value.Hash)
		_, lowerIsUnknown := earlier.(value.Unknown)
		upper, upperIsHash := item.(*value.Hash)
		switch {
		case upperIsHash && lowerIsHash:
			merged.Put(key, deepMerge(lower, upper))
		case upperIsHash && lowerIsUnknown:
			merged.Put(key, earlier)
		}
	}
	return merged
}

// compact drops nulls from settings, so that an optional plugin with no
// answer leaves a lower layer's in force. Sensitive values are unwrapped.
func compact(settings *value.Hash) *value.Hash {
	kept := value.NewHash()
	for key, item := range value.Reveal(settings).(*value.Hash).Pairs() {
		if nested, ok := item.(*value.Hash); ok {
			if nested = compact(nested); nested.Len() == 0 {
				continue
			}
			item = nested
		}
		if item != nil {
			kept.Put(key, item)
		}
	}
	return kept
}

// layerOf runs the plugins in a group's or entry's data, and checks their results.
func (i *Inventory) layerOf(ctx context.Context, data *node) (layer, error) {
	if done, ok := i.layers[data]; ok {
		return done, nil
	}
	resolved := &node{kind: mapKind}
	for _, key := range []string{"config", "vars", "facts", "features"} {
		n, err := i.resolve(ctx, data.get(key))
		if err != nil {
			return layer{}, err
		}
		resolved.fields = append(resolved.fields, field{key: value.String(key), node: n})
	}
	if err := i.checkData(resolved); err != nil {
		return layer{}, err
	}
	l := layer{config: compact(resolved.get("config").hash()), vars: resolved.get("vars").hash(), facts: resolved.get("facts").hash()}
	for _, feature := range resolved.get("features").leaves() {
		l.features = append(l.features, value.Text(feature.scalar))
	}
	i.layers[data] = l
	return l, nil
}

// description is what a target is made of.
type description struct {
	place
	// identity has the fields that no layer gives.
	identity       value.Target
	inherited, own layer
	// defaults is the config of the defaults files. Like flags, it is nil for a target that came with its settings.
	defaults, flags *value.Hash
}

// describeNamed describes the target of that name, or else takes the name for a URI.
func (v View) describeNamed(ctx context.Context, name string, r record) (description, error) {
	entries := v.catalog().targets[name]
	switch {
	case r.made != nil:
		entries = []*entry{r.made}
	case r.given != nil:
		inherited, err := v.inventory.layerOfGroups(ctx, v.groupsOf(nil, r)[1:])
		return r.describeGiven(r.given, inherited), err
	case entries == nil:
		e, err := v.inventory.newEntry(place{}, "", name)
		if err != nil {
			return description{}, err
		}
		entries = []*entry{e}
	}
	return v.describe(ctx, name, entries, r)
}

// describe gathers what a target's entries, its groups and the plan say of it.
func (v View) describe(ctx context.Context, name string, entries []*entry, r record) (description, error) {
	i := v.inventory
	d := description{identity: value.Target{Name: name}, flags: i.flags}
	var err error
	d.inherited, err = i.layerOfGroups(ctx, v.groupsOf(v.catalog().targets[name], r))
	if err != nil {
		return d, err
	}
	if name == localhost {
		d.own.config = value.NewHash().Set("transport", value.String("local"))
	}
	target := &d.identity
	var resourceID string
	for _, e := range entries {
		l, err := i.layerOf(ctx, e.data)
		if err != nil {
			return d, err
		}
		d.own, d.place = d.own.under(l), e.place
		target.SafeName = cmp.Or(target.SafeName, e.safeName)
		target.URI, target.ID = cmp.Or(e.uri, target.URI), cmp.Or(e.id, target.ID)
		target.Aliases = distinct(append(target.Aliases, e.aliases...))
		resourceID = cmp.Or(e.resourceID, resourceID)
	}
	if target.ID == "" {
		target.ID, target.Discovered = resourceID, resourceID != ""
	}
	d.own = r.replay(d.own)
	d.defaults, err = i.defaultConfig(ctx)
	return d, err
}

func (i *Inventory) layerOfGroups(ctx context.Context, groups []*group) (layer, error) {
	var merged layer
	for _, g := range groups {
		l, err := i.layerOf(ctx, g.data)
		if err != nil {
			return layer{}, err
		}
		merged = merged.under(l)
	}
	return merged, nil
}

// compose makes the Target. It runs no plugin, and needs no turn.
func (i *Inventory) compose(d description) (*value.Target, error) {
	target, merged := new(d.identity), d.inherited.under(d.own)
	target.Config, target.Vars, target.Facts, target.Features = compact(merged.config), merged.vars, merged.facts, merged.features
	if err := i.connect(target, merged.config, d.defaults, d.flags); err != nil {
		return nil, d.problem("target '%s' %v", target, err)
	}
	i.tellPasswordsOf(target)
	return target, nil
}

func (i *Inventory) defaultConfig(ctx context.Context) (*value.Hash, error) {
	var merged *value.Hash
	for _, config := range i.defaults {
		config, err := i.resolve(ctx, config)
		if err == nil {
			err = i.checkConfig(config)
		}
		if err != nil {
			return nil, err
		}
		merged = deepMerge(merged, compact(config.hash()))
	}
	return merged, nil
}

// connect fills in the target's transport and its settings. A null in config, which only a plan can leave there, unsets one.
func (i *Inventory) connect(target *value.Target, config, defaults, flags *value.Hash) error {
	var uri address
	if target.URI != "" {
		var err error
		if uri, err = parseURI(target.URI); err != nil {
			return err
		}
	}
	transport := cmp.Or(target.Config.Text("transport"), i.opts.Transport, defaults.Text("transport"), "ssh")
	if transport != "remote" {
		transport = cmp.Or(uri.scheme, transport)
	}
	rules, usable := settingsOf[transport]
	if !slices.Contains(transports, transport) {
		return fmt.Errorf("has the unknown transport '%s'%s", transport, suggest.Hint(transport, []string{"ssh", "local"}))
	}
	settings := value.NewHash()
	for key, item := range compact(deepMerge(deepMerge(defaults.Hash(transport), flags), config.Hash(transport))).All() {
		if rules[key] != nil || !usable {
			settings.Set(key, item)
		}
	}
	uri.layOver(settings)
	if path := settings.Text("private-key"); path != "" {
		settings.Set("private-key", value.String(i.absolute(path, i.opts.ProjectDir)))
	}
	if settings.Has("interpreters") {
		dotted := value.NewHash()
		for extension, command := range settings.Hash("interpreters").All() {
			dotted.Set("."+strings.TrimPrefix(extension, "."), command)
		}
		settings.Set("interpreters", dotted)
	}
	target.Transport, target.Settings = transport, settings
	return nil
}

func (a address) layOver(settings *value.Hash) {
	for _, part := range [][2]string{{"host", a.host}, {"user", a.user}, {"password", a.password}} {
		if part[1] != "" {
			settings.Set(part[0], value.String(part[1]))
		}
	}
	if a.port != 0 {
		settings.Set("port", value.Integer(a.port))
	}
}
