package inventory

import (
	"errors"
	"slices"

	"pecdm/runner/value"
)

// catalog is every name that is known so far. It never changes: a plugin that lists more leads to a new one.
type catalog struct {
	all    *group
	groups map[string]*group
	// targets has each target's entries, lowest precedence first.
	targets map[string][]*entry
	aliases map[string]string
	// groupOrder and aliasOrder are as written.
	groupOrder []*group
	aliasOrder []string
	// lookups are those of all groups, and awaited has the targets that they name.
	lookups []lookup
	awaited map[string]bool
}

func (g *group) walk(visit func(*group)) {
	visit(g)
	for _, inner := range g.groups {
		inner.walk(visit)
	}
}

func (i *Inventory) index(all *group) (*catalog, error) {
	c := &catalog{all: all, groups: map[string]*group{}, targets: map[string][]*entry{}, aliases: map[string]string{}}
	var problems []error
	all.walk(func(g *group) {
		if c.groups[g.name] != nil {
			problems = append(problems, g.problem("there is already a group called '%s'", g.name))
		}
		c.groups[g.name], c.groupOrder = g, append(c.groupOrder, g)
		c.lookups = append(c.lookups, g.lookups...)
		for _, e := range g.entries {
			c.targets[e.name] = []*entry{}
		}
	})
	for _, g := range c.groupOrder {
		for _, e := range g.entries {
			problems = append(problems, c.addAliases(e))
		}
	}
	for _, g := range c.groupOrder {
		problems = append(problems, i.lookUpMentions(c, g))
		for _, e := range g.entries {
			if c.groups[e.name] != nil {
				problems = append(problems, e.problem("target '%s' has the name of a group; to nest a group, define it under 'groups'", e.safeName))
			}
		}
	}
	c.awaited = map[string]bool{}
	for _, l := range c.lookups {
		c.awaited[l.target] = true
	}
	c.rank(all, 0)
	return c, errors.Join(problems...)
}

func (c *catalog) addAliases(e *entry) error {
	for _, alias := range e.aliases {
		switch owner, taken := c.aliases[alias]; {
		case c.groups[alias] != nil:
			return e.problem("alias '%s' is also the name of a group", alias)
		case c.targets[alias] != nil:
			return e.problem("alias '%s' is also the name of a target", alias)
		case taken && owner != e.name:
			return e.problem("alias '%s' already belongs to another target", alias)
		case !taken:
			c.aliases[alias], c.aliasOrder = e.name, append(c.aliasOrder, alias)
		}
	}
	return nil
}

// lookUpMentions gives g an entry for each string among its targets: a known
// target or alias, else a URI. As in Bolt, they follow those written as maps.
func (i *Inventory) lookUpMentions(c *catalog, g *group) error {
	var problems []error
	for _, mention := range g.mentions {
		name := value.Text(mention.scalar)
		if owner, ok := c.aliases[name]; ok {
			name = owner
		}
		if c.targets[name] != nil {
			g.entries = append(g.entries, &entry{place: mention.place, name: name})
		} else if e, err := i.newEntry(mention.place, "", name); err != nil {
			problems = append(problems, err)
		} else {
			g.entries = append(g.entries, e)
		}
	}
	return errors.Join(problems...)
}

// rank numbers groups from the lowest precedence up: outer before inner, and
// later siblings before earlier ones. It returns the next number.
func (c *catalog) rank(g *group, next int) int {
	g.rank = next
	next++
	for _, e := range g.entries {
		e.group = g
		c.targets[e.name] = append(c.targets[e.name], e)
	}
	for _, inner := range slices.Backward(g.groups) {
		inner.parent = g
		next = c.rank(inner, next)
	}
	return next
}

// distinct keeps the first of each name.
func distinct(names []string) []string {
	var kept []string
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if !seen[name] {
			seen[name], kept = true, append(kept, name)
		}
	}
	return kept
}
