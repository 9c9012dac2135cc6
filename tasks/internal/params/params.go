// Package params has all that can be said of a deployment's parameters without a
// machine: their rules, their defaults, their secrets, and which of them may change.
// tasks/spec declares them.
package params

import (
	"bytes"
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// Same compares data, whatever order PE has given the keys of its maps.
func Same(a, b value.Value) bool {
	switch left := a.(type) {
	case value.Array:
		right, ok := b.(value.Array)
		return ok && slices.EqualFunc(left, right, Same)
	case *value.Hash:
		right, ok := b.(*value.Hash)
		differs := func(key string) bool { return !right.Has(key) || !Same(left.Get(key), right.Get(key)) }
		return ok && left.Len() == right.Len() && !slices.ContainsFunc(left.Keys(), differs)
	}
	return bytes.Equal(value.JSON(a), value.JSON(b))
}

func Texts(list value.Value) []string {
	items, _ := list.(value.Array)
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = value.Text(item)
	}
	return all
}

// Normalise readies the parameters on a command line to be remembered. As in
// the original pecdm, extra_peadm_params overrides those of the same name. Its
// paths come to mean the same from any folder, and its secrets replace those remembered.
func Normalise(given *value.Hash) *value.Hash {
	given = given.Merge(nil)
	for _, p := range spec.All() {
		if p.Secrets != "" && given.Has(p.Name) && !given.Has(p.Secrets) {
			given.Set(p.Secrets, nil)
		}
	}
	if extra := given.Hash(Extra); extra != nil {
		for name, v := range spec.MarkSecrets(spec.Only(spec.InPEADM, extra)).All() {
			if v != nil {
				given.Set(name, v)
			}
		}
		given.Set(Extra, extra.Without(spec.Names(spec.InPEADM)...))
	}
	return Conceal(spec.WithAbsolutePaths(given))
}
