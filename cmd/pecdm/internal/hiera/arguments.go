package hiera

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/value"
)

// request is a call of lookup(), in whichever form it was written.
type request struct {
	name  value.Value
	names []string
	check func(value.Value) error
	// merge is nil where lookup_options decide.
	merge               *strategy
	fallback            value.Value
	hasDefault          bool
	overrides, defaults *value.Hash
}

func readArguments(args []value.Value) (request, error) {
	options, err := asOptions(args)
	if err != nil {
		return request{}, err
	}
	asked := request{name: options.Get("name"), fallback: options.Get("default_value"), hasDefault: options.Has("default_value"),
		overrides: options.Hash("override"), defaults: options.Hash("default_values_hash")}
	names, isList := asked.name.(value.Array)
	if !isList {
		names = value.Array{asked.name}
	}
	for _, name := range names {
		text, ok := name.(value.String)
		if !ok {
			return request{}, fmt.Errorf("expects a key or a list of keys, not %s", value.TypeName(name))
		}
		asked.names = append(asked.names, string(text))
	}
	for _, key := range []string{"override", "default_values_hash"} {
		if options.Get(key) != nil && options.Hash(key) == nil {
			return request{}, fmt.Errorf("expects a Hash as '%s', not %s", key, value.TypeName(options.Get(key)))
		}
	}
	switch given := options.Get("value_type").(type) {
	case nil:
		asked.check = func(value.Value) error { return nil }
	case interface{ Check(value.Value) error }:
		asked.check = given.Check
	default:
		return request{}, fmt.Errorf("expects a type such as String, or undef, after the key, not %s", given.TypeName())
	}
	asked.merge, err = readStrategy(options.Get("merge"))
	return asked, err
}

// asOptions turns every form into the one that is a single Hash.
func asOptions(args []value.Value) (*value.Hash, error) {
	known := []string{"name", "value_type", "merge", "default_value", "override", "default_values_hash"}
	if len(args) < 1 || len(args) > 4 {
		return nil, errors.New("expects a key, and then at most a type, a merge and a default")
	}
	options, isHash := args[len(args)-1].(*value.Hash)
	if !isHash || len(args) > 2 {
		options = value.NewHash()
		for i, arg := range args {
			options.Set(known[i], arg)
		}
		return options, nil
	}
	if len(args) == 2 {
		known = known[1:]
	}
	for _, key := range options.Keys() {
		if !slices.Contains(known, key) {
			return nil, fmt.Errorf("has no option '%s'; there are %s", key, strings.Join(known, ", "))
		}
	}
	if len(args) == 2 {
		options = options.Merge(nil).Set("name", args[0])
	}
	return options, nil
}
