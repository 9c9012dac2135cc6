package hiera

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/value"
)

// level is an entry of a hierarchy, with the defaults filled in.
type level struct {
	name, datadir string
	// function is the backend, such as yaml_data.
	function string
	// locator is the key that says where its data is, such as 'paths', and locations is that key's value.
	locator   string
	locations []string
}

func functionKeys() []string {
	return []string{"data_hash", "lookup_key", "data_dig", "hiera3_backend"}
}

func locatorKeys() []string {
	return []string{"path", "paths", "glob", "globs", "mapped_paths", "uri", "uris"}
}

// readLevels reads the hierarchy that a hiera.yaml has under a key.
func readLevels(config *value.Hash, key string) ([]level, error) {
	if config.Get("version") != value.Integer(5) {
		return nil, errors.New("only Hiera 5 is supported, so it must have 'version: 5'")
	}
	if err := onlyKeys(config, "version", "defaults", "hierarchy", "plan_hierarchy", "default_hierarchy"); err != nil {
		return nil, err
	}
	defaults, isMap := config.Get("defaults").(*value.Hash)
	if config.Get("defaults") == nil {
		defaults = value.NewHash().Set("data_hash", value.String("yaml_data"))
	} else if !isMap {
		return nil, errors.New("'defaults' must be a map, such as {datadir: data}")
	}
	if err := onlyKeys(defaults, append(functionKeys(), "datadir", "options")...); err != nil {
		return nil, fmt.Errorf("'defaults': %w", err)
	}
	entries, isList := config.Get(key).(value.Array)
	if config.Get(key) == nil && key == "hierarchy" {
		entries = value.Array{value.NewHash().Set("name", value.String("Common")).Set("path", value.String("common.yaml"))}
	} else if config.Get(key) != nil && !isList {
		return nil, fmt.Errorf("'%s' must be a list of levels", key)
	}
	var levels []level
	for i, entry := range entries {
		settings, _ := entry.(*value.Hash)
		l, err := readLevel(settings, defaults)
		if err != nil {
			return nil, fmt.Errorf("level %d of '%s': %w", i+1, key, err)
		}
		levels = append(levels, l)
	}
	return levels, nil
}

func readLevel(settings, defaults *value.Hash) (level, error) {
	l := level{name: settings.Text("name"), datadir: cmp.Or(settings.Text("datadir"), defaults.Text("datadir"), "data")}
	if l.name == "" {
		return l, errors.New("it must be a map with a 'name'")
	}
	if err := onlyKeys(settings, slices.Concat([]string{"name", "datadir", "options"}, locatorKeys(), functionKeys())...); err != nil {
		return l, err
	}
	functions, locators := present(settings, functionKeys()), present(settings, locatorKeys())
	backend := settings
	if len(functions) == 0 {
		functions, backend = present(defaults, functionKeys()), defaults
	}
	if len(functions) != 1 {
		return l, errors.New("it needs one backend, such as 'data_hash: yaml_data', of its own or in 'defaults'")
	}
	l.function = backend.Text(functions[0])
	if len(locators) > 1 {
		return l, fmt.Errorf("it has %s, and may have only one of them", strings.Join(locators, " and "))
	}
	if len(locators) == 0 {
		return l, nil
	}
	l.locator = locators[0]
	items, isList := settings.Get(l.locator).(value.Array)
	if !isList {
		items = value.Array{settings.Get(l.locator)}
	}
	for _, item := range items {
		text, _ := item.(value.String)
		if text == "" || isList != strings.HasSuffix(l.locator, "s") {
			return l, fmt.Errorf("'%s' is wrong: path, glob and uri take a text, and the others a list of texts", l.locator)
		}
		l.locations = append(l.locations, string(text))
	}
	if l.locator == "mapped_paths" && len(l.locations) != 3 {
		return l, errors.New("'mapped_paths' must list a variable, a name for each of its items, and a path")
	}
	return l, nil
}

func present(settings *value.Hash, keys []string) []string {
	return slices.DeleteFunc(keys, func(key string) bool { return !settings.Has(key) })
}

func onlyKeys(settings *value.Hash, known ...string) error {
	if unknown := settings.Without(known...).Keys(); len(unknown) > 0 {
		return fmt.Errorf("there is no key '%s'; there are %s", unknown[0], strings.Join(known, ", "))
	}
	return nil
}
