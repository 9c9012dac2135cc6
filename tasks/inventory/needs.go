package inventory

import (
	"context"
	"errors"
	"slices"
	"strings"

	"pecdm/runner/value"
)

// needs says which lookups a choice of targets depends on. docs/reference/inventory.md has the rule.
type needs struct {
	// The lookups that must answer are all of them, or those in these groups and of these targets.
	all             bool
	groups, targets map[string]bool
	// groupLists adds those that may define groups.
	groupLists bool
	// Those that may list any target are tried up to this effort, and may fail.
	effort effort
	// chosen is a target that a lookup which stays unanswered might have said more of.
	chosen *value.Target
}

func (n needs) requires(l lookup) bool {
	for g := l.group; g != nil; g = g.parent {
		if n.groups[g.name] {
			return true
		}
	}
	return n.all || n.targets[l.target] || n.groupLists && l.listsGroups
}

// Discover runs the plugins that may define a word, unless it is defined already.
func (i *Inventory) Discover(ctx context.Context, word string) error {
	return i.discover(ctx, func(*catalog) needs {
		if word == localhost || i.Defines(word) {
			return needs{}
		}
		return needs{all: true}
	})
}

func (c *catalog) needsOfGroup(name string) needs {
	return needs{all: c.groups[name] == nil, groups: map[string]bool{name: true}}
}

func (i *Inventory) discover(ctx context.Context, needed func(*catalog) needs) error {
	release, err := i.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	return i.satisfy(ctx, func() (needs, error) { return needed(i.names.Load()), nil })
}

// lookUpFor runs all that spec needs before any of its targets is made, so that the order of its words does not matter.
func (v View) lookUpFor(ctx context.Context, spec value.Value) error {
	return v.inventory.satisfy(ctx, func() (needs, error) {
		n := needs{groups: map[string]bool{}, targets: map[string]bool{}}
		err := v.addNeeds(ctx, &n, spec)
		return n, err
	})
}

// satisfy goes in rounds, since a plugin's answer may name other plugins, or change what a word means.
func (i *Inventory) satisfy(ctx context.Context, needed func() (needs, error)) error {
	for len(i.names.Load().lookups) > 0 {
		n, err := needed()
		if err != nil {
			return err
		}
		var due []lookup
		var failures []error
		for _, l := range i.names.Load().lookups {
			failure, tried := i.tried[l.item]
			switch {
			case tried && n.requires(l):
				failures = append(failures, failure)
			case !tried && (n.requires(l) || l.target == "" && l.effort <= n.effort):
				due = append(due, l)
			}
		}
		if failures != nil {
			return errors.Join(failures...)
		}
		if due == nil {
			i.warnOfUnanswered(n.chosen)
			return nil
		}
		if err := i.runLookups(ctx, due, n); err != nil {
			return err
		}
	}
	return nil
}

// runLookups stops at the first failure that matters.
func (i *Inventory) runLookups(ctx context.Context, due []lookup, n needs) error {
	var answered []lookup
	for _, l := range due {
		i.try(ctx, l)
		failure, tried := i.tried[l.item]
		if !tried || failure != nil && n.requires(l) {
			break
		}
		if failure == nil {
			answered = append(answered, l)
		}
	}
	err := i.readNames(ctx)
	if err == nil {
		return nil
	}
	// The catalog is as it was, without these answers.
	for _, l := range answered {
		i.tried[l.item] = err
		if ctx.Err() != nil {
			delete(i.tried, l.item)
		}
	}
	return err
}

func (i *Inventory) warnOfUnanswered(chosen *value.Target) {
	for _, l := range i.names.Load().lookups {
		if chosen == nil || l.target != "" || i.missed[l.item] {
			continue
		}
		i.missed[l.item] = true
		const without = "if it lists '%s' too, that goes without what it and group '%s' say"
		if failure := i.tried[l.item]; failure != nil {
			i.warn(place{}.problem("%v; "+without, failure, chosen, l.group.name))
		} else {
			i.warn(l.item.problem("the %s plugin was not run; "+without, l.plugin(), chosen, l.group.name))
		}
	}
}

func (v View) addNeeds(ctx context.Context, n *needs, spec value.Value) error {
	var words []string
	switch spec := spec.(type) {
	case value.Array:
		for _, item := range spec {
			if err := v.addNeeds(ctx, n, item); err != nil {
				return err
			}
		}
	case value.String:
		words = Words(string(spec))
	case *value.Hash:
		// An entry takes what it leaves out from the inventory's target of its name.
		name := spec.Text("name")
		if name != "" && !spec.Has("uri") && !spec.Has("config") {
			words = []string{name}
		} else if name != "" && name != localhost {
			n.targets[name], n.effort, n.chosen = true, max(n.effort, pulling), &value.Target{Name: name}
		}
	}
	for _, word := range words {
		if err := v.addNeedsOfWord(ctx, n, word); err != nil {
			return err
		}
	}
	return nil
}

func (v View) addNeedsOfWord(ctx context.Context, n *needs, word string) error {
	c := v.catalog()
	names := []string{word}
	switch owner := v.ownerOf(word); {
	case c.groups[word] != nil:
		n.groups[word], names = true, v.members(c.groups[word])
	case owner != "":
		names = []string{owner}
	}
	for _, name := range names {
		if err := v.addNeedsOfTarget(ctx, n, name); err != nil {
			return err
		}
	}
	return nil
}

func (v View) addNeedsOfTarget(ctx context.Context, n *needs, name string) error {
	c := v.catalog()
	n.targets[name] = true
	switch {
	case name == localhost || n.all || c.awaited[name]:
		return nil
	case v.changes.of(name).current != nil && c.targets[name] == nil:
		n.chosen = v.changes.of(name).current
		return nil
	case c.targets[name] == nil:
		n.all = true
		return nil
	}
	target, err := v.inventory.unchanged(ctx, name)
	if err != nil {
		return err
	}
	n.chosen = target
	isLocal := target.Transport == "local"
	hasMap := slices.ContainsFunc(c.targets[name], func(e *entry) bool { return e.data != nil })
	switch {
	case !isLocal && target.Settings.Text("host") == "":
		n.all = true
	case !isLocal && !hasMap && !strings.ContainsAny(name, ".:@"):
		// Such a string is as likely the name of a plugin's target as that of a host.
		n.effort = running
	default:
		n.effort = max(n.effort, pulling)
	}
	return nil
}
