package builtin

import (
	"errors"
	"fmt"

	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/value"
)

// Index is v[keys].
func (m *Meter) Index(v value.Value, keys value.Array) (value.Value, error) {
	if unknown, ok := v.(value.Unknown); ok {
		return unknown, nil
	}
	if len(keys) == 0 {
		return nil, errors.New("an index is missing inside [ ]")
	}
	if err := m.known(keys...); err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case *value.Hash:
		return pick(v, keys), nil
	case *value.Result:
		return pick(v.Value, keys), nil
	case *types.Type:
		return v.With(keys)
	case value.Array:
		return itemOrSlice(v, keys)
	case rich.Binary:
		from, to, err := span(len(v), keys)
		return v[from:to], err
	case value.ResultSet:
		return resultOrRange(v, keys)
	case value.String:
		characters := []rune(v)
		from, to, err := span(len(characters), keys)
		if err != nil {
			return nil, err
		}
		return value.String(characters[from:to]), m.AllowText(len(v))
	case nil:
		return nil, fmt.Errorf("cannot look up %s in undef; dig and get pass over what is missing", types.Source(keys))
	}
	return nil, fmt.Errorf("%s cannot be indexed with [ ]", v.TypeName())
}

func pick(hash *value.Hash, keys value.Array) value.Value {
	found := value.Array{}
	for _, key := range keys {
		item, _ := hash.Lookup(key)
		if len(keys) == 1 {
			return item
		}
		if item != nil {
			found = append(found, item)
		}
	}
	return found
}

func positions(keys value.Array) ([]int, error) {
	if len(keys) > 2 {
		return nil, errors.New("expected [index] or [start, count]")
	}
	const far = 1 << 40 // beyond any length, yet safe to add to
	numbers := make([]int, len(keys))
	for i, key := range keys {
		number, ok := key.(value.Integer)
		if !ok {
			return nil, fmt.Errorf("a position must be an Integer, not %s", value.TypeName(key))
		}
		numbers[i] = int(min(max(number, -far), far))
	}
	return numbers, nil
}

// span reads [start] or [start, count]. A negative start counts from the
// end; a negative count names the last item, counted from the end.
func span(length int, keys value.Array) (from, to int, err error) {
	numbers, err := positions(keys)
	if err != nil {
		return 0, 0, err
	}
	if from = numbers[0]; from < 0 {
		from += length
	}
	switch {
	case len(numbers) == 1:
		to = from + 1
	case numbers[1] < 0:
		to = length + numbers[1] + 1
	default:
		to = from + numbers[1]
	}
	from = min(max(from, 0), length)
	return from, min(max(to, from), length), nil
}

func itemOrSlice(items, keys value.Array) (value.Value, error) {
	from, to, err := span(len(items), keys)
	switch {
	case err != nil:
		return nil, err
	case len(keys) == 2:
		return items[from:to:to], nil
	case from == to:
		return nil, nil
	}
	return items[from], nil
}

// resultOrRange differs from an Array's slice: [i, j] runs from i to j.
func resultOrRange(set value.ResultSet, keys value.Array) (value.Value, error) {
	if len(keys) == 1 {
		return itemOrSlice(resultsOf(set), keys)
	}
	ends, err := positions(keys)
	if err != nil {
		return nil, err
	}
	for i := range ends {
		if ends[i] < 0 {
			ends[i] += len(set)
		}
	}
	if ends[0] < 0 || ends[0] > len(set) {
		return nil, nil
	}
	return resultsOf(set[ends[0]:min(max(ends[1]+1, ends[0]), len(set))]), nil
}
