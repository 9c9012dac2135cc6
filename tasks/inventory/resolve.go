package inventory

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"pecdm/runner/value"
)

// Resolve returns the targets that spec names, each once and in order. spec
// is a TargetSpec, in which a Hash may also stand as a target's entry. If an
// Unknown is in it, that is the error.
func (i *Inventory) Resolve(ctx context.Context, spec value.Value) ([]*value.Target, error) {
	if unknown, ok := value.Find[value.Unknown](spec); ok {
		return nil, unknown
	}
	if err := i.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer i.turn.Release(1)
	defer i.tellPasswords()
	s := selection{Inventory: i, seen: map[string]bool{}}
	if err := s.addSpec(ctx, spec); err != nil {
		return nil, err
	}
	return s.chosen, nil
}

// Words splits a list of targets.
func Words(list string) []string { return strings.FieldsFunc(list, isSeparator) }

// Lists reports whether the inventory has a target of that name.
func (i *Inventory) Lists(name string) bool { return i.names.targets[name] != nil }

// Defines reports whether a word is one of its groups, targets or aliases.
func (i *Inventory) Defines(word string) bool {
	return i.names.groups[word] != nil || i.Lists(word) || i.names.aliases[word] != ""
}

// selection gathers the answer of one Resolve.
type selection struct {
	*Inventory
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
		s.add(spec)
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
	e, err := s.readEntry(ctx, fromValue(hash, place{}))
	if err != nil {
		return err
	}
	target, err := s.build(ctx, e.name, e)
	if err == nil {
		s.add(target)
	}
	return err
}

func (s *selection) addWord(ctx context.Context, word string) error {
	names, err := s.names.lookUp(word, false)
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

// named returns the inventory's target of that name, or else takes it for a URI.
func (i *Inventory) named(ctx context.Context, name string) (target *value.Target, err error) {
	if target = i.targets[name]; target != nil {
		return target, nil
	}
	var extra *entry
	if i.names.targets[name] == nil {
		if extra, err = i.newEntry(place{}, "", name); err != nil {
			return nil, err
		}
	}
	if target, err = i.build(ctx, name, extra); err == nil {
		i.targets[name] = target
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
			var err error
			if names, err = i.names.lookUp(word, true); err != nil {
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
