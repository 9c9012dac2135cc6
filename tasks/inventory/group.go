package inventory

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"pecdm/runner/value"
)

var (
	dataKeys   = []string{"config", "vars", "facts", "features", "plugin_hooks"}
	groupKeys  = append([]string{"name", "groups", "targets"}, dataKeys...)
	topKeys    = append([]string{"version"}, groupKeys...)
	targetKeys = append([]string{"name", "uri", "alias", "id", "resource_id"}, dataKeys...)
)

type group struct {
	place
	name    string
	data    *node
	entries []*entry
	// mentions are the targets given as strings, not yet looked up.
	mentions []*node
	groups   []*group
	// lookups are the items of its targets and groups whose plugins have not answered.
	lookups []lookup
	parent  *group
	// rank is higher for a group whose data wins.
	rank int
}

// entry is one description of a target. A target may have several.
type entry struct {
	place
	name, safeName string
	uri, id        string
	// resourceID is an id that leaves the checking of host keys as it is.
	resourceID string
	aliases    []string
	data       *node
	group      *group
}

func (i *Inventory) readGroup(ctx context.Context, n *node, top bool) (g *group, err error) {
	if g, err = i.nameGroup(ctx, n, top); err != nil {
		return nil, err
	}
	if old, ok := n.field("nodes"); ok {
		return nil, old.problem("'nodes' belongs to inventory version 1; rename it to 'targets', and each node's 'name' to 'uri'")
	}
	if old, ok := n.field("target-lookups"); ok {
		return nil, old.problem("'target-lookups' is no longer read; move its entries to 'targets', and write 'plugin' as '_plugin'")
	}
	problems := []error{i.checkData(n), i.readTargets(ctx, g)}
	children, err := i.splice(ctx, g, "groups")
	for _, child := range children {
		inner, err := i.readGroup(ctx, child, false)
		g.groups, problems = append(g.groups, inner), append(problems, err)
	}
	return g, errors.Join(append(problems, err)...)
}

func (i *Inventory) nameGroup(ctx context.Context, n *node, top bool) (*group, error) {
	if top {
		if version := n.get("version"); version != nil && version.scalar != value.Integer(2) {
			return nil, version.problem("only inventory version 2 is supported")
		}
		if name := n.get("name"); name != nil && name.scalar != value.String("all") {
			i.warn(name.problem("the top-level group is always called 'all'; its name is ignored"))
		}
		i.warnUnknownKeys(n, topKeys, "the inventory")
		return &group{name: "all", data: n}, n.expect(mapKind, "an inventory")
	}
	if err := n.expect(mapKind, "a group"); err != nil {
		return nil, err
	}
	name, err := i.resolveText(ctx, n, "name")
	switch {
	case err != nil:
		return nil, err
	case name == "":
		return nil, n.problem("a group needs a name")
	case strings.ContainsFunc(name, isSeparator):
		return nil, n.problem("group name '%s' may not hold a space or comma", name)
	}
	i.warnUnknownKeys(n, groupKeys, "group '"+name+"'")
	return &group{place: n.place, name: name, data: n}, nil
}

func isSeparator(r rune) bool { return r == ',' || unicode.IsSpace(r) }

// splice lists the items under key, with each plugin's results in its place. Those that wait for a plugin become lookups.
func (i *Inventory) splice(ctx context.Context, g *group, key string) ([]*node, error) {
	list := g.data.get(key)
	if list != nil && (key != "targets" || list.kind != scalarKind) {
		if err := list.expect(listKind, key); err != nil {
			return nil, err
		}
	}
	return i.settled(ctx, g, key, list), ctx.Err()
}

func (i *Inventory) settled(ctx context.Context, g *group, key string, list *node) []*node {
	var items []*node
	for _, item := range list.leaves() {
		l := i.lookupOf(g, key, item)
		switch {
		case l.references != nil && !i.hasAnswered(ctx, l):
			g.lookups = append(g.lookups, l)
		case item.isReference:
			items = append(items, i.settled(ctx, g, key, i.answers[item].result)...)
		default:
			items = append(items, item)
		}
	}
	return items
}

func (i *Inventory) readTargets(ctx context.Context, g *group) error {
	items, err := i.splice(ctx, g, "targets")
	problems := []error{err}
	listed := map[string]bool{}
	for _, item := range items {
		if item.kind != mapKind {
			_, err := item.text("a target")
			g.mentions, problems = append(g.mentions, item), append(problems, err)
		} else if e, err := i.readEntry(ctx, item); err != nil {
			problems = append(problems, err)
		} else if listed[e.name] {
			i.warn(e.problem("target '%s' is already in group '%s'; this entry is ignored", e.safeName, g.name))
		} else {
			listed[e.name], g.entries = true, append(g.entries, e)
		}
	}
	return errors.Join(problems...)
}

func (i *Inventory) readEntry(ctx context.Context, n *node) (*entry, error) {
	name, nameErr := i.resolveText(ctx, n, "name")
	uri, uriErr := i.resolveText(ctx, n, "uri")
	id, idErr := i.resolve(ctx, n.get("id"))
	resourceID, resourceErr := i.resolve(ctx, n.get("resource_id"))
	aliases, aliasErr := i.resolve(ctx, n.get("alias"))
	if err := errors.Join(nameErr, uriErr, idErr, resourceErr, aliasErr, id.expect(scalarKind, "id"), resourceID.expect(scalarKind, "resource_id")); err != nil {
		return nil, err
	}
	e, err := i.newEntry(n.place, name, uri)
	if err != nil {
		return nil, err
	}
	e.id, e.resourceID, e.data = value.Text(id.value()), value.Text(resourceID.value()), n
	for _, item := range aliases.leaves() {
		alias, err := item.text("an alias")
		if err != nil {
			return nil, err
		}
		if alias == "" || strings.ContainsFunc(alias, isSeparator) {
			return nil, item.problem("alias '%s' may not be empty, or hold a space or comma; write several as a list", alias)
		}
		if !slices.Contains(e.aliases, alias) {
			e.aliases = append(e.aliases, alias)
		}
	}
	i.warnUnknownKeys(n, targetKeys, "target '"+e.safeName+"'")
	return e, i.checkData(n)
}

func (i *Inventory) newEntry(at place, name, uri string) (*entry, error) {
	e := &entry{place: at, name: name, safeName: name, uri: uri}
	if uri != "" {
		parts, err := parseURI(uri)
		i.logins.note(parts.user, parts.password, parts.writtenPassword)
		if err != nil {
			return nil, at.problem("target '%s' is not a valid URI: %v", parts.safe, err)
		}
		if name == "" || name == uri {
			e.name, e.safeName = uri, parts.safe
		}
	}
	switch {
	case e.name == "":
		return nil, at.problem("a target needs a name or a uri")
	case strings.ContainsFunc(e.name, isSeparator):
		return nil, at.problem("target name '%s' may not hold a space or comma", e.safeName)
	case strings.ContainsFunc(e.name, func(r rune) bool { return r > '~' || r < ' ' }):
		return nil, at.problem("target name %+q must be printable ASCII", e.safeName)
	}
	return e, nil
}
