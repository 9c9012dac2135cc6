package terraform

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/terraform/internal/worker"
)

// pattern is an entry of a step's 'protect', with its name, if any.
type pattern struct {
	address tf.Address
	name    string
}

// parsePatterns passes over what is not known yet, as a step's inputs may be before the run.
func parsePatterns(protect value.Value) ([]pattern, error) {
	var patterns []pattern
	var problems []error
	add := func(name string, v value.Value) {
		text, known := v.(value.String)
		if !known {
			return
		}
		address, err := tf.ParseAddress(string(text))
		if err != nil {
			problems = append(problems, fmt.Errorf("protect: %w", err))
		}
		patterns = append(patterns, pattern{address: address, name: name})
	}
	switch protect := protect.(type) {
	case value.Array:
		for _, address := range protect {
			add("", address)
		}
	case *value.Hash:
		for name, address := range protect.All() {
			add(name, address)
		}
	}
	slices.SortStableFunc(patterns, func(a, b pattern) int { return strings.Compare(a.address.String(), b.address.String()) })
	return patterns, errors.Join(problems...)
}

// isIn reports whether a plan's configuration or state has what the pattern names, at any index.
func (p pattern) isIn(plan worker.Outcome) bool {
	block := p.address.Block().String()
	return slices.ContainsFunc(slices.Concat(plan.Declared, plan.Existing, plan.Vanished), func(address string) bool {
		return tf.Covers(block, address)
	})
}
