package expr

import (
	"fmt"
	"maps"
	"strconv"

	"pecdm/runner/expr/internal/builtin"
	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/value"
)

// scope holds the variables of one block of code or one run of a lambda.
type scope struct {
	outer     *scope
	variables map[string]value.Value
	// groups are the captures of the latest match in this scope.
	groups value.Array
}

func (s *scope) set(name string, v value.Value) {
	if s.variables == nil {
		s.variables = map[string]value.Value{}
	}
	s.variables[name] = v
}

func (s *scope) find(name string) (value.Value, bool) {
	for ; s != nil; s = s.outer {
		if v, ok := s.variables[name]; ok {
			return v, true
		}
	}
	return nil, false
}

// snapshot copies what is visible in s, for another goroutine to read.
func (s *scope) snapshot() *scope {
	if s == nil {
		return nil
	}
	return &scope{outer: s.outer.snapshot(), variables: maps.Clone(s.variables), groups: s.groups}
}

func (s *scope) names() []string {
	var names []string
	for ; s != nil; s = s.outer {
		for name := range s.variables {
			if name != "" && !syntax.IsMatchVariable(name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// remember keeps a match's captures, and reports whether it succeeded.
func (s *scope) remember(match builtin.Match) bool {
	if match.Groups != nil {
		s.groups = match.Groups
	}
	return match.OK
}

func (s *scope) restore(groups value.Array) { s.groups = groups }

func (s *scope) group(name string) value.Value {
	for s.groups == nil && s.outer != nil {
		s = s.outer
	}
	if i, err := strconv.Atoi(name); err == nil && i < len(s.groups) {
		return s.groups[i]
	}
	return nil
}

// assign binds a variable, or an array of them to the parts of v.
func (s *scope) assign(to *syntax.Node, v value.Value) error {
	if to.Kind == syntax.Variable {
		if _, taken := s.variables[to.Name]; taken {
			return fmt.Errorf("$%s is already set, and a variable cannot change; assign to a new one", to.Name)
		}
		s.set(to.Name, v)
		return nil
	}
	for i, name := range to.Args {
		part, err := partFor(to, i, v)
		if err != nil {
			return err
		}
		if err := s.assign(name, part); err != nil {
			return err
		}
	}
	return nil
}

func partFor(names *syntax.Node, i int, whole value.Value) (value.Value, error) {
	switch whole := whole.(type) {
	case value.Unknown:
		return whole, nil
	case value.Array:
		if len(whole) != len(names.Args) {
			return nil, fmt.Errorf("cannot assign %d value(s) to %d variable(s)", len(whole), len(names.Args))
		}
		return whole[i], nil
	case *value.Hash:
		name := names.Args[i].Name
		if !whole.Has(name) {
			return nil, fmt.Errorf("cannot assign $%s, since the Hash has no such key", name)
		}
		return whole.Get(name), nil
	}
	return nil, fmt.Errorf("cannot assign %s to several variables", value.TypeName(whole))
}
