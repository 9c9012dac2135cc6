package inventory

import (
	"cmp"
	"slices"
)

// View is an inventory as a plan has changed it.
type View struct {
	inventory *Inventory
	changes   *Changes
}

// With returns the view that reads and adds to those changes.
func (i *Inventory) With(changes *Changes) View { return View{i, changes} }

func (v View) catalog() *catalog { return v.inventory.names.Load() }

// Knows reports whether the inventory or the plan has a target of that name.
func (v View) Knows(name string) bool {
	return v.inventory.Lists(name) || v.changes.of(name).current != nil
}

// ownerOf is "" for a word that is no alias. A target that a plan has made anew has lost its former aliases.
func (v View) ownerOf(alias string) string {
	if owner := v.changes.aliases[alias]; owner != "" {
		return owner
	}
	owner := v.catalog().aliases[alias]
	if v.changes.of(owner).made != nil {
		return ""
	}
	return owner
}

// members names the targets of a group and of those inside it. No target ever leaves all.
func (v View) members(outer *group) []string {
	var names []string
	isAll := outer.parent == nil
	outer.walk(func(g *group) {
		for _, e := range g.entries {
			if isAll || !slices.Contains(v.changes.of(e.name).left, g.name) {
				names = append(names, e.name)
			}
		}
		for _, name := range v.changes.joiners[g.name] {
			if !isAll && slices.Contains(v.changes.of(name).joined, g.name) {
				names = append(names, name)
			}
		}
	})
	if isAll {
		names = append(names, v.changes.joiners[outer.name]...)
	}
	return distinct(names)
}

// groupsOf lists the groups of a target with those entries, lowest precedence first. The first is always all.
func (v View) groupsOf(entries []*entry, r record) []*group {
	c := v.catalog()
	groups := []*group{c.all}
	add := func(g *group) {
		for ; g != nil && !slices.Contains(groups, g); g = g.parent {
			groups = append(groups, g)
		}
	}
	for _, e := range entries {
		if !slices.Contains(r.left, e.group.name) {
			add(e.group)
		}
	}
	for _, name := range r.joined {
		add(c.groups[name])
	}
	slices.SortFunc(groups, func(a, b *group) int { return cmp.Compare(a.rank, b.rank) })
	return groups
}
