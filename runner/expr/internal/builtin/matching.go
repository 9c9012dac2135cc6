package builtin

import (
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/expr/internal/pattern"
	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/value"
)

// Match is the outcome of a test that may involve a regular expression.
type Match struct {
	OK bool
	// Groups are $0, $1 and so on, if a regular expression matched.
	Groups value.Array
}

func groups(text string, indexes []int) value.Array {
	var found value.Array
	for span := range slices.Chunk(indexes, 2) {
		if span[0] < 0 {
			found = append(found, nil)
		} else {
			found = append(found, value.String(text[span[0]:span[1]]))
		}
	}
	return found
}

func search(re *pattern.Regexp, v value.Value) (Match, error) {
	text, ok := v.(value.String)
	if !ok {
		return Match{}, nil
	}
	found, err := re.Find(string(text))
	return Match{found != nil, groups(string(text), found)}, err
}

func instance(t *types.Type, v value.Value) (Match, error) {
	ok, err := t.Test(v)
	return Match{OK: ok}, err
}

// regexp accepts a regular expression, or a string or Regexp type that holds one.
func (m *Meter) regexp(v value.Value) (*pattern.Regexp, error) {
	const compileCost = 100
	switch v := v.(type) {
	case *pattern.Regexp:
		return v, nil
	case *types.Type:
		if v.Name() == "Regexp" && len(v.Patterns()) == 1 {
			return v.Patterns()[0], nil
		}
	case value.String:
		if err := m.charge(compileCost * (len(v) + 1)); err != nil {
			return nil, err
		}
		return pattern.Compile(string(v))
	}
	return nil, fmt.Errorf("expected a regular expression, got %s", value.TypeName(v))
}

// Matches is the =~ operator.
func (m *Meter) Matches(v, against value.Value) (Match, error) {
	if err := m.known(v, against); err != nil {
		return Match{}, err
	}
	switch against := against.(type) {
	case *types.Type:
		return instance(against, v)
	case *rich.SemVerRange:
		return Match{OK: against.Includes(v)}, nil
	}
	re, err := m.regexp(against)
	if err != nil {
		return Match{}, err
	}
	if _, ok := v.(value.String); !ok {
		return Match{}, fmt.Errorf("only a String can match a regular expression, not %s", value.TypeName(v))
	}
	return search(re, v)
}

// Selects tests v against one option of a case or a selector.
func (m *Meter) Selects(v, option value.Value) (Match, error) {
	if err := m.known(v, option); err != nil {
		return Match{}, err
	}
	return selects(v, option)
}

func selects(v, option value.Value) (Match, error) {
	switch option := option.(type) {
	case syntax.Default:
		return Match{OK: true}, nil
	case *pattern.Regexp:
		return search(option, v)
	case *types.Type:
		return instance(option, v)
	case *rich.SemVerRange:
		return Match{OK: option.Includes(v)}, nil
	case rich.SemVer:
		version, ok := rich.AsSemVer(v)
		return Match{OK: ok && equal(version, option)}, nil
	case value.Array:
		if items, ok := v.(value.Array); ok && len(items) == len(option) {
			return selectsEach(items, option)
		}
	case *value.Hash:
		if hash, ok := v.(*value.Hash); ok {
			items := collect(keysOf(option), func(key value.Value) value.Value { return pick(hash, value.Array{key}) })
			return selectsEach(items, valuesOf(option))
		}
	}
	return Match{OK: equal(v, option)}, nil
}

// selectsEach keeps the groups of the last regular expression among options.
func selectsEach(items, options value.Array) (Match, error) {
	whole := Match{OK: true}
	for i, option := range options {
		match, err := selects(items[i], option)
		if err != nil || !match.OK {
			return Match{}, err
		}
		if match.Groups != nil {
			whole = match
		}
	}
	return whole, nil
}

// In is the in operator.
func (m *Meter) In(needle, haystack value.Value) (Match, error) {
	if hash, ok := haystack.(*value.Hash); ok {
		haystack = keysOf(hash)
	}
	if err := m.known(needle, haystack); err != nil {
		return Match{}, err
	}
	switch haystack := haystack.(type) {
	case *rich.SemVerRange:
		return Match{OK: haystack.Includes(needle)}, nil
	case value.String:
		if re, ok := needle.(*pattern.Regexp); ok {
			return search(re, haystack)
		}
		part, ok := needle.(value.String)
		return Match{OK: ok && strings.Contains(strings.ToLower(string(haystack)), strings.ToLower(string(part)))}, nil
	case value.Array:
		for _, item := range haystack {
			if match, err := isItem(needle, item); err != nil || match.OK {
				return match, err
			}
		}
	}
	return Match{}, nil
}

func isItem(needle, item value.Value) (Match, error) {
	switch needle := needle.(type) {
	case *pattern.Regexp:
		return search(needle, item)
	case *types.Type:
		return instance(needle, item)
	case value.String, rich.SemVer:
		return selects(needle, item)
	}
	return Match{OK: equal(needle, item)}, nil
}
