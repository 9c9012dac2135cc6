// Package suggest finds the name that a user probably meant.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// listed is the most names that a hint spells out when none is near.
	listed = 12
	// Comparing is slow, so there is no hint among more names than mostKnown, and no name beyond longest is near another.
	mostKnown, longest = 10_000, 300
)

// Hint returns text to end a message about an unknown name with: the nearest
// known name, else the known names if they are few, else "".
func Hint(name string, known []string) string {
	if len(known) > mostKnown {
		return ""
	}
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	// The very name may be known elsewhere, as a variable is after the place where it is missed.
	known = slices.DeleteFunc(known, func(candidate string) bool { return candidate == name })
	typed := strings.ToLower(name)
	nearest, least := "", max(2, len(typed)/3)+1
	for _, candidate := range known {
		if max(len(name), len(candidate)) > longest {
			continue
		}
		lower := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(typed, lower)
		// People leave out the module of a plan or a task.
		if _, short, qualified := strings.Cut(lower, "::"); qualified {
			distance = min(distance, levenshtein.ComputeDistance(typed, short))
		}
		if len(typed) >= 3 && len(lower) >= 3 && (strings.Contains(lower, typed) || strings.HasPrefix(typed, lower)) {
			distance = min(distance, 2)
		}
		// Two letters that have changed places are two edits, so of names that are equally far, one of the same length wins.
		sameLength := nearest != "" && len(candidate) == len(name) && len(nearest) != len(name)
		if (distance < least || distance == least && sameLength) && distance < max(len(typed), 2) {
			nearest, least = candidate, distance
		}
	}
	switch {
	case nearest != "":
		return fmt.Sprintf("; did you mean '%s'?", nearest)
	case len(known) > 0 && len(known) <= listed:
		return "; choose from " + strings.Join(known, ", ")
	}
	return ""
}
