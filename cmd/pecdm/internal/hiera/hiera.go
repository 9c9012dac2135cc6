// Package hiera looks up keys in a project's Hiera 5 data, and picks the data that an apply block gets.
package hiera

import (
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/secret"
	"pecdm/runner/value"
	"pecdm/tasks/project"
)

// Hiera is the data of a project and its modules.
type Hiera struct {
	Project *project.Project
	// Secrets learns of the values that lookup_options make Sensitive.
	Secrets *secret.Redactor
}

// NotFound is the error of a lookup that has neither a value nor a default.
type NotFound struct {
	// Name is the key or the keys, as a lambda is given them.
	Name value.Value
	// Check is for the default that a lambda gives.
	Check func(value.Value) error
}

func (n NotFound) Error() string {
	const remedy = "add it to Hiera's data, or give lookup() a default"
	if names, several := n.Name.(value.Array); several {
		return fmt.Sprintf("did not find a value for any of the names %s; %s", value.Text(names), remedy)
	}
	return fmt.Sprintf("did not find a value for the name '%s'; %s", value.Text(n.Name), remedy)
}

// Lookup is Puppet's lookup() outside an apply block.
func (h Hiera) Lookup(args []value.Value, variable func(name string) (value.Value, bool)) (value.Value, error) {
	if unknown, ok := value.Find[value.Unknown](value.Array(args)); ok {
		return nil, unknown
	}
	asked, err := readArguments(args)
	if err != nil {
		return nil, err
	}
	inPlan := func(name string) (value.Value, bool) { return variable(strings.TrimPrefix(name, "::")) }
	s := &search{project: h.Project, inPlan: true, variable: inPlan, overrides: asked.overrides, defaults: asked.defaults}
	v, err := s.answer(asked)
	h.Secrets.Learn(v)
	return v, err
}

func (s *search) answer(asked request) (value.Value, error) {
	checked := func(what string, v value.Value) (value.Value, error) {
		if err := asked.check(v); err != nil {
			return nil, fmt.Errorf("%s %w", what, err)
		}
		return v, nil
	}
	for _, name := range asked.names {
		v, found, err := s.lookup(name, asked.merge)
		if err != nil {
			return nil, err
		}
		if found {
			return checked("the value of '"+name+"'", v)
		}
	}
	for _, name := range asked.names {
		if asked.defaults.Has(name) {
			return checked("the default of '"+name+"'", asked.defaults.Get(name))
		}
	}
	if asked.hasDefault {
		return checked("the default", asked.fallback)
	}
	return nil, NotFound{Name: asked.name, Check: asked.check}
}

// ForApply picks the files of the project's 'hierarchy' that match a target's variables.
// Puppet on the target searches them, and the modules' data.
func (h Hiera) ForApply(variable func(name string) (value.Value, bool)) (project.Hierarchy, error) {
	var picked project.Hierarchy
	s := &search{project: h.Project, variable: func(name string) (value.Value, bool) {
		v, isSet := variable(strings.TrimPrefix(name, "::"))
		if !isSet && !slices.Contains(picked.Unset, name) {
			picked.Unset = append(picked.Unset, name)
		}
		return v, isSet
	}}
	global, err := s.globalLayer()
	if err != nil {
		return picked, err
	}
	picked.Levels = global.levels
	h.learnSecrets(global)
	return picked, nil
}

// learnSecrets keeps what a block may unwrap out of what it reports.
func (h Hiera) learnSecrets(global layer) {
	files := slices.Concat(global.levels...)
	options := value.NewHash()
	for _, file := range slices.Backward(files) {
		options = options.Merge(file.Values.Hash(optionsKey))
	}
	for _, file := range files {
		for key, v := range file.Values.All() {
			own, _ := optionsFor(key, options) // a pattern that only Ruby can read is for Puppet to apply
			if strings.HasPrefix(conversion(own), "Sensitive") {
				h.Secrets.Learn(value.Sensitive{Secret: v})
			}
		}
	}
}
