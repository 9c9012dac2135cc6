package ledger

import (
	"slices"
	"strings"
)

// Selector is [/]STEP[/STEP][@NODE[ for TARGET]], as --redo and --assume-done take it.
type Selector struct {
	// Path is made of the labels that people see.
	Path string
	Node string
	// exact is set when the path starts at the root plan.
	exact bool
	// batches holds a target of each batch that the work was done for.
	batches []string
}

// ParseSelector reads what an operator typed.
func ParseSelector(text string) Selector {
	path, where, _ := strings.Cut(text, "@")
	places := strings.Split(where, batchMark)
	return Selector{Path: strings.Trim(path, "/"), Node: places[0], exact: strings.HasPrefix(path, "/"), batches: places[1:]}
}

// Select spells out the selector of one step on one node, and of no other.
func Select(label, node, target string, batches Batches) string {
	text := "/" + label + "@" + node
	for _, batch := range batches.around(target) {
		text += batchMark + batch[0]
	}
	return text
}

// Covers reports whether the path names the step, or a plan step above it.
// Unless it is exact, the calls that lead there may be left out.
func (s Selector) Covers(label string) bool {
	if s.exact {
		return strings.HasPrefix(label+"/", s.Path+"/")
	}
	return strings.Contains("/"+label+"/", "/"+s.Path+"/")
}

// Enters reports whether the path leads through the plan step to something inside it.
func (s Selector) Enters(label string) bool {
	for {
		if strings.HasPrefix(s.Path, label+"/") {
			return true
		}
		_, inner, found := strings.Cut(label, "/")
		if s.exact || !found {
			return false
		}
		label = inner
	}
}

// On reports whether the selector means the node of those names.
func (s Selector) On(names []string) bool { return s.Node == "" || slices.Contains(names, s.Node) }

// In reports whether the selector means work that is done for those batches.
func (s Selector) In(batches Batches) bool {
	for _, target := range s.batches {
		if len(batches.around(target)) == len(batches) {
			return false
		}
	}
	return true
}
