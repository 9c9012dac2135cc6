package hiera

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pecdm/runner/value"
	"pecdm/tasks/project"
)

const (
	optionsKey = "lookup_options"
	// maxSteps ends data whose interpolations multiply without going in a circle.
	maxSteps = 100_000
)

// search is one call of lookup(), with the lookups that its interpolations make.
type search struct {
	project *project.Project
	// inPlan prefers 'plan_hierarchy' to 'hierarchy'.
	inPlan              bool
	variable            func(name string) (value.Value, bool)
	overrides, defaults *value.Hash

	// layers has those that have been read, by their file and their key in it.
	layers map[[2]string]layer
	// open lists the keys and variables whose values are being worked out.
	open  []string
	steps int
}

// enter notes that a value is being worked out, until leave is called.
func (s *search) enter(name string) error {
	if slices.Contains(s.open, name) {
		return fmt.Errorf("the data refers to itself in a circle: %s", strings.Join(append(s.open, name), " -> "))
	}
	s.steps++
	if s.steps > maxSteps {
		return fmt.Errorf("the data needs more than the limit of %d interpolations", maxSteps)
	}
	s.open = append(s.open, name)
	return nil
}

func (s *search) leave() { s.open = s.open[:len(s.open)-1] }

// lookup finds a key, which may be dotted.
func (s *search) lookup(name string, merge *strategy) (value.Value, bool, error) {
	if s.overrides.Has(name) {
		return s.overrides.Get(name), true, nil
	}
	root, rest, err := splitKey(name)
	if err != nil || root == optionsKey {
		return nil, false, err
	}
	if err := s.enter(name); err != nil {
		return nil, false, err
	}
	defer s.leave()
	layers, last, err := s.layersFor(root)
	if err != nil {
		return nil, false, err
	}
	options, err := s.options(root, layers)
	if err != nil {
		return nil, false, err
	}
	v, found, err := s.find(root, rest, layers, merge, options)
	if err == nil && !found && len(last.levels) > 0 {
		// A default_hierarchy is merged only as its own options say.
		var own *value.Hash
		own, err = s.options(root, []layer{last})
		if err == nil {
			v, found, err = s.find(root, rest, []layer{last}, nil, own)
		}
	}
	if err != nil || !found {
		return nil, false, err
	}
	v, err = convert(root, v, options)
	return v, err == nil, err
}

func (s *search) find(root string, rest []value.Value, layers []layer, merge *strategy, options *value.Hash) (value.Value, bool, error) {
	if merge == nil {
		var err error
		merge, err = readStrategy(options.Get("merge"))
		if err != nil {
			return nil, false, fmt.Errorf("the lookup_options of '%s': %w", root, err)
		}
	}
	v, found, err := s.merged(root, layers, merge)
	if err != nil || !found {
		return nil, false, err
	}
	return dig(root, v, rest)
}

// merged merges the files of each level, then the levels of each layer, and then the layers, as the order can matter.
func (s *search) merged(key string, layers []layer, merge *strategy) (value.Value, bool, error) {
	return mergeEach(merge, key, layers, func(l layer) (value.Value, bool, error) {
		return mergeEach(merge, key, l.levels, func(files []project.DataFile) (value.Value, bool, error) {
			return mergeEach(merge, key, files, func(file project.DataFile) (value.Value, bool, error) { return s.inFile(key, file) })
		})
	})
}

func (s *search) inFile(key string, file project.DataFile) (value.Value, bool, error) {
	unreadable := file.Refusal != "" && file.Encrypted == nil
	if unreadable && key != optionsKey || slices.Contains(file.Encrypted, key) {
		return nil, false, fmt.Errorf("cannot look up '%s': %s", key, file.Refusal)
	}
	if !file.Values.Has(key) {
		return nil, false, nil
	}
	v, err := s.interpolate(file.Values.Get(key), true)
	if err != nil {
		return nil, false, inFile(file.Name, err)
	}
	return v, true, nil
}

// located is an error that names its file.
type located struct{ error }

func (l located) Unwrap() error { return l.error }

// inFile names only the innermost file of a chain of interpolations.
func inFile(name string, err error) error {
	if _, ok := errors.AsType[located](err); ok {
		return err
	}
	return located{fmt.Errorf("%s: %w", name, err)}
}

// options gives the lookup_options of a key.
func (s *search) options(key string, layers []layer) (*value.Hash, error) {
	if err := s.enter(optionsKey); err != nil {
		return nil, err
	}
	defer s.leave()
	v, _, err := s.merged(optionsKey, layers, &strategy{name: "hash"})
	if err != nil {
		return nil, err
	}
	all, isMap := v.(*value.Hash)
	if v != nil && !isMap {
		return nil, fmt.Errorf("lookup_options must be a map, not %s", v.TypeName())
	}
	return optionsFor(key, all)
}

func optionsFor(key string, all *value.Hash) (*value.Hash, error) {
	chosen := all.Get(key)
	for pattern, options := range all.All() {
		if chosen != nil || !strings.HasPrefix(pattern, "^") {
			continue
		}
		matches, err := regexp.MatchString(pattern, key)
		if err != nil {
			return nil, fmt.Errorf("lookup_options has the pattern '%s', which cannot be used: %w", pattern, err)
		}
		if matches {
			chosen = options
		}
	}
	options, isMap := chosen.(*value.Hash)
	if chosen != nil && !isMap {
		return nil, fmt.Errorf("the lookup_options of '%s' must be a map, such as {merge: deep}", key)
	}
	return options, nil
}

// conversion is the type in convert_to, which may be the first of a list.
func conversion(options *value.Hash) string {
	if list, _ := options.Get("convert_to").(value.Array); len(list) > 0 {
		return value.Text(list[0])
	}
	return value.Text(options.Get("convert_to"))
}

func convert(key string, v value.Value, options *value.Hash) (value.Value, error) {
	to := conversion(options)
	_, isSensitive := v.(value.Sensitive)
	switch base, _, _ := strings.Cut(to, "["); {
	case to == "", base == "Sensitive" && isSensitive:
		return v, nil
	case base == "Sensitive":
		return value.Sensitive{Secret: v}, nil
	}
	return nil, fmt.Errorf("the lookup_options of '%s' have convert_to: %s, and outside an apply block only Sensitive is supported; "+
		"convert the value in the plan", key, to)
}
