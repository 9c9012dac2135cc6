package inventory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/value"
)

// Resolve returns the targets that spec names, each once and in order. spec
// is a TargetSpec, in which a Hash may also stand as a target's entry. If an
// Unknown is in it, that is the error.
func (i *Inventory) Resolve(ctx context.Context, spec value.Value) ([]*value.Target, error) {
	return i.With(&Changes{}).Resolve(ctx, spec)
}

// Resolve is the Inventory's, with the targets and groups as the plan has left them.
func (v View) Resolve(ctx context.Context, spec value.Value) ([]*value.Target, error) {
	if unknown, ok := value.Find[value.Unknown](spec); ok {
		return nil, unknown
	}
	release, err := v.inventory.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := v.lookUpFor(ctx, spec); err != nil {
		return nil, err
	}
	s := selection{View: v, seen: map[string]bool{}}
	if err := s.addSpec(ctx, spec); err != nil {
		return nil, err
	}
	return s.chosen, nil
}

// Words splits a list of targets.
func Words(list string) []string { return strings.FieldsFunc(list, isSeparator) }

// Lists reports whether the inventory has a target of that name. Call Discover first, if a plugin's would count.
func (i *Inventory) Lists(name string) bool { return i.names.Load().targets[name] != nil }

// Defines reports whether a word is one of its groups, targets or aliases, as far as Lists can tell.
func (i *Inventory) Defines(word string) bool {
	c := i.names.Load()
	return c.groups[word] != nil || c.targets[word] != nil || c.aliases[word] != ""
}

// selection gathers the answer of one Resolve.
type selection struct {
	View
	chosen []*value.Target
	seen   map[string]bool
}

func (s *selection) add(target *value.Target) {
	if !s.seen[target.Name] {
		s.seen[target.Name], s.chosen = true, append(s.chosen, target)
	}
}

func (s *selection) addSpec(ctx context.Context, spec value.Value) error {
	switch spec := spec.(type) {
	case *value.Target:
		s.add(s.changes.Current(spec))
	case *value.Hash:
		return s.addEntry(ctx, spec)
	case value.String:
		if spec == "" {
			return errors.New("a target's name is empty; write [] for no targets")
		}
		for _, word := range Words(string(spec)) {
			if err := s.addWord(ctx, word); err != nil {
				return err
			}
		}
	case value.Array:
		for _, item := range spec {
			if err := s.addSpec(ctx, item); err != nil {
				return err
			}
		}
	case value.ResultSet:
		return errors.New("a ResultSet is not a list of targets; use its .targets")
	default:
		return fmt.Errorf("targets must be names, URIs, Targets or a list of them, not %s", value.TypeName(spec))
	}
	return nil
}

func (s *selection) addEntry(ctx context.Context, hash *value.Hash) error {
	e, err := s.inventory.readEntry(ctx, fromValue(hash, place{}))
	if err != nil {
		return err
	}
	d, err := s.describe(ctx, e.name, append(slices.Clone(s.catalog().targets[e.name]), e), s.changes.of(e.name))
	if err != nil {
		return err
	}
	target, err := s.inventory.compose(d)
	if err == nil {
		s.add(target)
	}
	return err
}

func (s *selection) addWord(ctx context.Context, word string) error {
	names, err := s.lookUp(word, false)
	if err != nil {
		return err
	}
	for _, name := range names {
		target, err := s.named(ctx, name)
		if err != nil {
			return err
		}
		s.add(target)
	}
	return nil
}

// named returns the target of that name, or else takes it for a URI.
func (v View) named(ctx context.Context, name string) (*value.Target, error) {
	r := v.changes.of(name)
	switch {
	case r.current == nil:
		return v.inventory.unchanged(ctx, name)
	case r.catalog == v.catalog():
		return r.current, nil
	}
	return v.rebuild(ctx, r)
}

// unchanged returns a target as the inventory itself has it.
func (i *Inventory) unchanged(ctx context.Context, name string) (*value.Target, error) {
	if target := i.targets[name]; target != nil {
		return target, nil
	}
	d, err := i.With(&Changes{}).describeNamed(ctx, name, record{})
	if err != nil {
		return nil, err
	}
	target, err := i.compose(d)
	if err == nil {
		i.targets[name], i.handedOut[target] = target, true
	}
	return target, err
}

// Expand turns the arguments of --targets, where globs may hold {a,b}, into
// words that Resolve understands, and checks that it does.
func (i *Inventory) Expand(ctx context.Context, words []string) ([]string, error) {
	var expanded []string
	for _, word := range splitOutsideBrackets(strings.Join(words, " ")) {
		names := []string{word}
		if strings.ContainsAny(word, "{,") {
			err := i.Discover(ctx, word)
			if err != nil {
				return nil, err
			}
			if names, err = i.With(&Changes{}).lookUp(word, true); err != nil {
				return nil, err
			}
		}
		expanded = append(expanded, names...)
	}
	expanded = distinct(expanded)
	if _, err := i.Resolve(ctx, value.Strings(expanded)); err != nil {
		return nil, err
	}
	return expanded, nil
}
