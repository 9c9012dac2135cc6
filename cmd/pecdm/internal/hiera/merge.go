package hiera

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/value"
)

// strategy is a way to merge what several files have for a key. A nil one takes the first.
type strategy struct {
	name string
	// The rest are options of a deep merge.
	knockout             string
	sortArrays, byHashes bool
}

func readStrategy(merge value.Value) (*strategy, error) {
	if merge == nil {
		return nil, nil
	}
	options, isHash := merge.(*value.Hash)
	if isHash {
		merge = options.Get("strategy")
	}
	s := &strategy{name: value.Text(merge)}
	if !slices.Contains([]string{"first", "unique", "hash", "deep"}, s.name) {
		return nil, fmt.Errorf("the merge must be first, unique, hash or deep, or a map with such a 'strategy', not '%s'", s.name)
	}
	for key, option := range options.Without("strategy").All() {
		flag, isFlag := option.(value.Boolean)
		prefix, _ := option.(value.String)
		switch {
		case s.name != "deep":
			return nil, fmt.Errorf("a %s merge has no option '%s'", s.name, key)
		case option == nil, key == "merge_debug":
		case key == "knockout_prefix" && prefix != "":
			s.knockout = string(prefix)
		case key == "sort_merged_arrays" && isFlag:
			s.sortArrays = bool(flag)
		case key == "merge_hash_arrays" && isFlag:
			s.byHashes = bool(flag)
		default:
			return nil, fmt.Errorf("a deep merge cannot have '%s' as its '%s'; it takes a text as knockout_prefix, "+
				"and true or false as sort_merged_arrays and merge_hash_arrays", value.Text(option), key)
		}
	}
	return s, nil
}

// mergeEach merges what the places have for a key. The first has the highest priority.
func mergeEach[T any](s *strategy, key string, places []T, find func(T) (value.Value, bool, error)) (value.Value, bool, error) {
	var merged value.Value
	var have bool
	for _, place := range places {
		v, found, err := find(place)
		switch {
		case err != nil:
			return nil, false, err
		case !found:
			continue
		case s == nil || s.name == "first":
			return v, true, nil
		case have:
			merged, err = s.merge(merged, v)
		case s.name == "unique":
			merged = union(flatten(v), nil)
		default:
			merged = v
		}
		if err != nil {
			return nil, false, fmt.Errorf("cannot merge the values of '%s': %w", key, err)
		}
		have = true
	}
	return merged, have, nil
}

func (s *strategy) merge(high, low value.Value) (value.Value, error) {
	highs, highIsHash := high.(*value.Hash)
	lows, lowIsHash := low.(*value.Hash)
	switch {
	case s.name == "deep":
		return s.deep(high, low)
	case s.name == "hash" && highIsHash && lowIsHash:
		return lows.Merge(highs), nil
	case s.name == "hash":
		return nil, fmt.Errorf("a hash merge needs maps, and has %s and %s", value.TypeName(high), value.TypeName(low))
	}
	return union(flatten(high), flatten(low)), nil
}

func flatten(v value.Value) value.Array {
	items, isList := v.(value.Array)
	if !isList {
		return value.Array{v}
	}
	flat := value.Array{}
	for _, item := range items {
		flat = append(flat, flatten(item)...)
	}
	return flat
}

func union(first, second value.Array) value.Array {
	all, seen := value.Array{}, map[string]bool{}
	for _, item := range slices.Concat(first, second) {
		id := identity(item)
		if !seen[id] {
			seen[id] = true
			all = append(all, item)
		}
	}
	return all
}

// identity is the same for values that are equal, as maps are in any order.
func identity(v value.Value) string {
	var parts []string
	switch v := v.(type) {
	case value.Sensitive:
		return "Sensitive(" + identity(v.Secret) + ")"
	case value.Array:
		for _, item := range v {
			parts = append(parts, identity(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case *value.Hash:
		for key, item := range v.Pairs() {
			parts = append(parts, identity(key)+":"+identity(item))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ",") + "}"
	}
	return string(value.JSON(v))
}

// deep lays high over low.
func (s *strategy) deep(high, low value.Value) (value.Value, error) {
	switch {
	case high == nil:
		return low, nil
	case !value.Truthy(low):
		return high, nil
	}
	switch high := high.(type) {
	case *value.Hash:
		return s.deepHash(high, low)
	case value.Array:
		return s.deepArray(high, low)
	case value.String:
		if s.knocksOut(high) {
			return value.String(""), nil
		}
	}
	return high, nil
}

func (s *strategy) knocksOut(v value.Value) bool {
	text, _ := v.(value.String)
	return s.knockout != "" && strings.HasPrefix(string(text), s.knockout)
}

func (s *strategy) deepHash(high *value.Hash, low value.Value) (value.Value, error) {
	lows, isHash := low.(*value.Hash)
	switch {
	case !isHash && high.Len() == 0:
		return low, nil
	case !isHash:
		return high, nil
	}
	merged := lows.Merge(nil)
	for key, item := range high.Pairs() {
		under, _ := lows.Lookup(key)
		if !value.Truthy(under) {
			// Merged with itself, it loses its duplicates and its knockouts.
			under = item
		}
		v, err := s.deep(item, under)
		if err != nil {
			return nil, err
		}
		merged.Put(key, v)
	}
	return merged, nil
}

func (s *strategy) deepArray(high value.Array, low value.Value) (value.Value, error) {
	kept := slices.DeleteFunc(slices.Clone(high), s.knocksOut)
	lows, isList := low.(value.Array)
	if !isList {
		return kept, nil
	}
	lows = slices.Clone(lows)
	for _, item := range high {
		if s.knocksOut(item) {
			// The prefix by itself knocks out everything.
			name := strings.TrimPrefix(value.Text(item), s.knockout)
			lows = slices.DeleteFunc(lows, func(v value.Value) bool { return name == "" || v == value.String(name) || v == item })
		}
	}
	merged := union(lows, kept)
	notHash := func(v value.Value) bool { return value.TypeName(v) != "Hash" }
	if s.byHashes && !slices.ContainsFunc(slices.Concat(lows, kept), notHash) {
		merged = append(lows, kept[min(len(lows), len(kept)):]...)
		for i := range min(len(lows), len(kept)) {
			var err error
			merged[i], err = s.deep(kept[i], merged[i])
			if err != nil {
				return nil, err
			}
		}
	}
	if s.sortArrays {
		return merged, sortItems(merged)
	}
	return merged, nil
}

func sortItems(items value.Array) (err error) {
	number := func(v value.Value) (float64, bool) {
		if whole, ok := v.(value.Integer); ok {
			return float64(whole), true
		}
		fraction, ok := v.(value.Float)
		return float64(fraction), ok
	}
	slices.SortStableFunc(items, func(a, b value.Value) int {
		x, aIsNumber := number(a)
		y, bIsNumber := number(b)
		if aIsNumber && bIsNumber {
			return cmp.Compare(x, y)
		}
		if value.TypeName(a) != "String" || value.TypeName(b) != "String" {
			err = errors.New("sort_merged_arrays can sort only texts, or only numbers")
		}
		return cmp.Compare(value.Text(a), value.Text(b))
	})
	return err
}
