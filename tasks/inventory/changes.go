package inventory

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"pecdm/runner/value"
)

// Changes is what a plan has done to targets and groups. Its zero value is
// ready, and safe for concurrent use. It serves one Inventory.
type Changes struct {
	// mu is for readers that do not have the inventory's turn. Writers have both.
	mu        sync.RWMutex
	inventory *Inventory
	records   map[string]record
	// joiners has, by group, the targets that were ever added to it, in order.
	joiners map[string][]string
	// aliases are those of the targets that the plan has made.
	aliases map[string]string
}

// edit is one change to a target's own data. Applying it twice is as good as once.
type edit func(own layer) layer

// record is what a plan has done to one target. It is copied, and nothing that it refers to is changed.
type record struct {
	name string
	// made is set for a target that the plan has made, and given for one that came with
	// all of its settings, as a deployment's node does. With neither it is the inventory's.
	made  *entry
	given *value.Target
	edits []edit
	// joined and left name groups.
	joined, left []string

	// current is made of parts, which were gathered from catalog.
	current *value.Target
	parts   description
	catalog *catalog
	// connections tells the earlier forms of the target from another that has its name.
	connections []string
}

// Copy returns changes that start as these are now, and then go their own way.
func (c *Changes) Copy() *Changes {
	c.mu.RLock()
	defer c.mu.RUnlock()
	copied := &Changes{inventory: c.inventory, records: maps.Clone(c.records),
		joiners: maps.Clone(c.joiners), aliases: maps.Clone(c.aliases)}
	for group, names := range copied.joiners {
		copied.joiners[group] = slices.Clip(names)
	}
	return copied
}

// Current returns the target as the plan has left it.
func (c *Changes) Current(target *value.Target) *value.Target {
	if target == nil {
		return nil
	}
	r := c.of(target.Name)
	switch {
	case r.current == nil:
		return target
	case r.covers(target):
		return r.current
	}
	// The name has come to mean another machine, or another address, which must not be lost.
	c.mu.RLock()
	inventory := c.inventory
	c.mu.RUnlock()
	var inherited layer
	if r.given != nil {
		inherited = r.parts.inherited
	}
	current, err := inventory.compose(r.describeGiven(target, inherited))
	if err != nil {
		return target
	}
	return current
}

// of returns a record without a current target if the plan has not touched the name.
func (c *Changes) of(name string) record {
	c.mu.RLock()
	defer c.mu.RUnlock()
	r := c.records[name]
	r.name = name
	return r
}

func (c *Changes) store(inventory *Inventory, r record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.records == nil {
		c.inventory, c.records, c.joiners, c.aliases = inventory, map[string]record{}, map[string][]string{}, map[string]string{}
	}
	former := c.records[r.name]
	c.records[r.name] = r
	for _, group := range r.joined {
		if !slices.Contains(former.joined, group) {
			c.joiners[group] = append(c.joiners[group], r.name)
		}
	}
	if former.made != nil {
		for _, alias := range former.made.aliases {
			delete(c.aliases, alias)
		}
	}
	if r.made != nil {
		for _, alias := range r.made.aliases {
			c.aliases[alias] = r.name
		}
	}
}

// covers reports whether the target is the record's own, as it is or as it once was.
func (r record) covers(target *value.Target) bool {
	if r.made != nil || target == r.current || target == r.given {
		return true
	}
	return r.given == nil && slices.Contains(r.connections, connectionOf(target))
}

// connectionOf is equal for two targets if they reach the same machine in the same way.
func connectionOf(t *value.Target) string {
	return fmt.Sprintf("%q %q %d %s %s", t.ID, t.URI, t.Presence, t.Transport, value.JSON(t.Settings))
}

func (r record) replay(own layer) layer {
	for _, change := range r.edits {
		own = change(own)
	}
	return own
}

// describeGiven takes all that a target has for its own data.
func (r record) describeGiven(t *value.Target, inherited layer) description {
	connection := value.NewHash().Set("transport", value.String(t.Transport)).Set(t.Transport, t.Settings)
	own := layer{config: deepMerge(t.Config, connection), vars: t.Vars, facts: t.Facts, features: t.Features}
	return description{identity: *t, inherited: inherited, own: r.replay(own)}
}

// with returns a new list that has the item once.
func with(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(slices.Clip(list), item)
}

// without returns a new list that lacks the item.
func without(list []string, item string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(other string) bool { return other == item })
}
