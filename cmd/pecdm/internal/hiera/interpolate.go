package hiera

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pecdm/runner/value"
)

// maxText ends interpolations that double a text again and again.
const maxText = 16 << 20

var (
	placeholder  = regexp.MustCompile(`%\{([^}]*)\}`)
	functionCall = regexp.MustCompile(`^(\w+)\((?:"([^"]+)"|'([^']+)')\)$`)
)

// interpolate replaces each %{} in v. Data may call functions there, and hiera.yaml may not.
func (s *search) interpolate(v value.Value, functions bool) (value.Value, error) {
	switch v := v.(type) {
	case value.String:
		return s.interpolateText(string(v), functions)
	case value.Array:
		items := make(value.Array, len(v))
		for i, item := range v {
			var err error
			items[i], err = s.interpolate(item, functions)
			if err != nil {
				return nil, err
			}
		}
		return items, nil
	case *value.Hash:
		hash := value.NewHash()
		for key, item := range v.Pairs() {
			pair, err := s.interpolate(value.Array{key, item}, functions)
			if err != nil {
				return nil, err
			}
			hash.Put(pair.(value.Array)[0], pair.(value.Array)[1])
		}
		return hash, nil
	}
	return v, nil
}

func (s *search) interpolateText(text string, functions bool) (value.Value, error) {
	var out strings.Builder
	done := 0
	for _, at := range placeholder.FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(text[done:at[0]])
		done = at[1]
		function, argument := "scope", strings.TrimSpace(text[at[2]:at[3]])
		if call := functionCall.FindStringSubmatch(argument); call != nil {
			if !functions {
				return nil, fmt.Errorf("%%{%s} calls a function, and only variables can be used here", argument)
			}
			function, argument = call[1], call[2]+call[3]
		} else if slices.Contains([]string{"", "::"}, strings.Trim(argument, `'"`)) {
			continue
		}
		if function == "alias" {
			if at[1]-at[0] != len(text) {
				return nil, fmt.Errorf("alias('%s') must be the whole of its text; use lookup() within a text", argument)
			}
			return s.call(function, argument)
		}
		v, err := s.expand(function, argument, functions)
		if err != nil {
			return nil, err
		}
		out.WriteString(asText(v))
		if out.Len() > maxText {
			return nil, fmt.Errorf("a text grows beyond the limit of %d MiB", maxText>>20)
		}
	}
	return value.String(out.String() + text[done:]), nil
}

// expand gives a function's value, which as in Puppet is interpolated in its turn.
func (s *search) expand(function, argument string, functions bool) (value.Value, error) {
	v, err := s.call(function, argument)
	if err != nil {
		return nil, err
	}
	if err := s.enter(function + "('" + argument + "')"); err != nil {
		return nil, err
	}
	defer s.leave()
	return s.interpolate(v, functions)
}

func (s *search) call(function, argument string) (value.Value, error) {
	switch function {
	case "literal":
		return value.String(argument), nil
	case "scope":
		return s.scope(argument)
	case "lookup", "hiera", "alias":
		v, found, err := s.lookup(argument, nil)
		switch {
		case err != nil || found:
			return v, err
		case s.defaults.Has(argument):
			return s.defaults.Get(argument), nil
		}
		return value.String(""), nil
	}
	return nil, fmt.Errorf("there is no function '%s' to interpolate; there are lookup, hiera, alias, literal and scope", function)
}

// scope reads a variable, which may be dotted. One that is not set is undef.
func (s *search) scope(name string) (value.Value, error) {
	root, rest, err := splitKey(name)
	if err != nil {
		return nil, err
	}
	v, isSet := s.overrides.Lookup(value.String(root))
	if !isSet {
		v, isSet = s.variable(root)
	}
	if !isSet {
		v = s.defaults.Get(root)
	}
	v, _, err = dig(root, v, rest)
	if unknown, ok := value.Find[value.Unknown](v); ok {
		return nil, unknown
	}
	return v, err
}

// asText writes lists and maps as Ruby does, which is how Puppet interpolates them.
func asText(v value.Value) string {
	inner := func(item value.Value) string {
		switch item.(type) {
		case nil:
			return "nil"
		case value.String:
			return string(value.JSON(item))
		}
		return asText(item)
	}
	var parts []string
	switch v := v.(type) {
	case value.Array:
		for _, item := range v {
			parts = append(parts, inner(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case *value.Hash:
		for key, item := range v.Pairs() {
			parts = append(parts, inner(key)+"=>"+inner(item))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return value.Text(v)
}
