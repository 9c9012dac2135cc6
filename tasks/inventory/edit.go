package inventory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

// SetVar returns the target with one variable set.
func (v View) SetVar(ctx context.Context, target *value.Target, name string, to value.Value) (*value.Target, error) {
	return v.editOwn(ctx, target, nil, func(own layer) layer {
		own.vars = own.vars.Merge(nil).Set(name, to)
		return own
	})
}

// AddFacts returns the target with facts merged deeply into its own.
func (v View) AddFacts(ctx context.Context, target *value.Target, facts *value.Hash) (*value.Target, error) {
	return v.editOwn(ctx, target, nil, func(own layer) layer {
		own.facts = deepMerge(own.facts, facts)
		return own
	})
}

// SetFeature returns the target with or without a feature. As in Bolt, one that a group gives stays.
func (v View) SetFeature(ctx context.Context, target *value.Target, feature string, present bool) (*value.Target, error) {
	return v.editOwn(ctx, target, nil, func(own layer) layer {
		if present {
			own.features = with(own.features, feature)
		} else {
			own.features = without(own.features, feature)
		}
		return own
	})
}

// SetConfig returns the target with what is at a path of its config replaced. The empty path is all of it.
func (v View) SetConfig(ctx context.Context, target *value.Target, path []string, to value.Value) (*value.Target, error) {
	to = value.Reveal(to)
	return v.editOwn(ctx, target, fromValue(setAt(nil, path, to), place{}), func(own layer) layer {
		own.config, _ = setAt(own.config, path, to).(*value.Hash)
		return own
	})
}

func setAt(hash *value.Hash, path []string, to value.Value) value.Value {
	if len(path) == 0 {
		return to
	}
	return hash.Merge(nil).Set(path[0], setAt(hash.Hash(path[0]), path[1:], to))
}

// editOwn changes a target's own data. config is what the change brings of that, to be checked first.
func (v View) editOwn(ctx context.Context, target *value.Target, config *node, change edit) (*value.Target, error) {
	release, err := v.inventory.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := v.inventory.checkConfig(config); err != nil {
		return nil, err
	}
	r, err := v.recordOf(ctx, target)
	if err != nil {
		return nil, err
	}
	r.edits = append(slices.Clip(r.edits), change)
	if r.catalog != v.catalog() {
		return v.rebuild(ctx, r)
	}
	r.parts.own = change(r.parts.own)
	return v.keep(r)
}

// recordOf returns the record that a change to the target starts from. It has no catalog if its parts are yet to be gathered.
func (v View) recordOf(ctx context.Context, target *value.Target) (record, error) {
	r := v.changes.of(target.Name)
	if r.current != nil && r.covers(target) {
		return r, nil
	}
	r.given, r.catalog = target, nil
	isOurs := v.inventory.handedOut[target]
	if !isOurs && v.inventory.Lists(r.name) {
		// A saved copy of the inventory's target is as good as the target itself.
		listed, err := v.inventory.unchanged(ctx, r.name)
		if err != nil {
			return r, err
		}
		isOurs = alike(listed, target)
	}
	if isOurs {
		r.given, r.connections = nil, with(r.connections, connectionOf(target))
	}
	return r, nil
}

func alike(a, b *value.Target) bool {
	data := func(t *value.Target) string {
		return string(value.JSON(value.Array{t.Vars, t.Facts, value.Strings(t.Features)}))
	}
	return connectionOf(a) == connectionOf(b) && data(a) == data(b)
}

// rebuild gathers a record's parts anew, and keeps it.
func (v View) rebuild(ctx context.Context, r record) (*value.Target, error) {
	parts, err := v.describeNamed(ctx, r.name, r)
	if err != nil {
		return nil, err
	}
	r.parts, r.catalog = parts, v.catalog()
	return v.keep(r)
}

func (v View) keep(r record) (*value.Target, error) {
	current, err := v.inventory.compose(r.parts)
	if err != nil {
		return nil, err
	}
	r.current, r.connections = current, with(r.connections, connectionOf(current))
	v.changes.store(v.inventory, r)
	return current, nil
}

// AddToGroup makes targets members of a group, and so of all.
func (v View) AddToGroup(ctx context.Context, targets []*value.Target, name string) error {
	if err := v.inventory.Discover(ctx, name); err != nil {
		return err
	}
	return v.regroup(ctx, targets, name, func(r *record, g *group) {
		r.joined = with(with(r.joined, v.catalog().all.name), g.name)
	})
}

// RemoveFromGroup takes a target out of a group and the groups inside it.
func (v View) RemoveFromGroup(ctx context.Context, target *value.Target, name string) error {
	if name == v.catalog().all.name {
		return errors.New("no target can leave the group 'all'")
	}
	if err := v.inventory.discover(ctx, func(c *catalog) needs { return c.needsOfGroup(name) }); err != nil {
		return err
	}
	return v.regroup(ctx, []*value.Target{target}, name, func(r *record, outer *group) {
		outer.walk(func(g *group) { r.joined, r.left = without(r.joined, g.name), with(r.left, g.name) })
	})
}

func (v View) regroup(ctx context.Context, targets []*value.Target, name string, move func(*record, *group)) error {
	release, err := v.inventory.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	groups := v.catalog().groups
	if groups[name] == nil {
		return fmt.Errorf("the inventory has no group '%s'%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(groups))))
	}
	for _, target := range targets {
		r, err := v.recordOf(ctx, target)
		if err != nil {
			return err
		}
		move(&r, groups[name])
		if _, err := v.rebuild(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// NewTarget makes a target from an entry, and adds it to all. It takes the place of any other of that name, in its groups too.
func (v View) NewTarget(ctx context.Context, data *value.Hash) (*value.Target, error) {
	release, err := v.inventory.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	e, err := v.inventory.readEntry(ctx, fromValue(data, place{}))
	if err != nil {
		return nil, err
	}
	if err := v.checkNames(e); err != nil {
		return nil, err
	}
	former := v.changes.of(e.name)
	return v.rebuild(ctx, record{name: e.name, made: e, joined: with(former.joined, v.catalog().all.name), left: former.left})
}

func (v View) checkNames(e *entry) error {
	for _, word := range append([]string{e.name}, e.aliases...) {
		switch owner := v.ownerOf(word); {
		case v.catalog().groups[word] != nil:
			return fmt.Errorf("'%s' is the name of a group; choose another", word)
		case owner != "" && owner != e.name:
			return fmt.Errorf("'%s' is an alias of another target; choose another", word)
		case word != e.name && v.Knows(word):
			return fmt.Errorf("alias '%s' is the name of a target; choose another", word)
		}
	}
	return nil
}
