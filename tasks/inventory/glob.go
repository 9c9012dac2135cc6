package inventory

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// lookUp tries word as a group, a target, an alias and a glob over all three.
// Anything else is returned as it is, to be read as a URI.
func (v View) lookUp(word string, braces bool) ([]string, error) {
	if g := v.catalog().groups[word]; g != nil {
		return v.members(g), nil
	}
	if owner := v.ownerOf(word); owner != "" {
		return []string{owner}, nil
	}
	if v.Knows(word) || !strings.ContainsAny(word, "*?[]{}") {
		return []string{word}, nil
	}
	// A password or an IPv6 address may hold what looks like a glob.
	uri, err := parseURI(word)
	if err == nil {
		return []string{word}, nil
	}
	glob, err := compileGlob(word, braces)
	if err != nil {
		return nil, fmt.Errorf("the pattern '%s' is malformed; check its brackets and braces", uri.safe)
	}
	names, matched := v.matching(glob)
	switch {
	case len(names) > 0:
		return names, nil
	case matched:
		return nil, fmt.Errorf("the pattern '%s' matches only groups that have no targets", uri.safe)
	case !braces && strings.Contains(word, "{"):
		return nil, fmt.Errorf("no target matches '%s'; {a,b} works only in --targets", uri.safe)
	}
	return nil, fmt.Errorf("no group, target or alias in the inventory matches '%s'", uri.safe)
}

func (v View) matching(glob *regexp.Regexp) (names []string, matchedGroup bool) {
	c := v.catalog()
	for _, g := range c.groupOrder {
		if glob.MatchString(g.name) {
			names, matchedGroup = append(names, v.members(g)...), true
		}
	}
	for _, name := range v.members(c.all) {
		if glob.MatchString(name) {
			names = append(names, name)
		}
	}
	for _, alias := range slices.Concat(c.aliasOrder, slices.Sorted(maps.Keys(v.changes.aliases))) {
		if owner := v.ownerOf(alias); owner != "" && glob.MatchString(alias) {
			names = append(names, owner)
		}
	}
	return distinct(names), matchedGroup
}

var globPart = regexp.MustCompile(`(?s)\\.|\[[!^]?[^\]]+\]|.`)

// compileGlob follows Ruby's File.fnmatch: case is ignored, and unlike in a
// path, * matches the slashes of a URI.
func compileGlob(glob string, braces bool) (*regexp.Regexp, error) {
	var source strings.Builder
	open := 0
	for _, part := range globPart.FindAllString(glob, -1) {
		switch {
		case part == "*":
			part = ".*"
		case part == "?":
			part = "."
		case braces && part == "{":
			part, open = "(?:", open+1
		case open > 0 && part == "}":
			part, open = ")", open-1
		case open > 0 && part == ",":
			part = "|"
		case len(part) > 1 && part[0] == '[':
			members, negation := part[1:len(part)-1], ""
			if members[0] == '!' || members[0] == '^' {
				members, negation = members[1:], "^"
			}
			part = "[" + negation + regexp.QuoteMeta(members) + "]"
		default:
			part = regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
		}
		source.WriteString(part)
	}
	return regexp.Compile(`(?i)^(?:` + source.String() + `)$`)
}

// splitOutsideBrackets splits at white space, and at commas that are not
// inside [ ] or { }.
func splitOutsideBrackets(text string) []string {
	var words []string
	start, open := 0, 0
	for i, r := range text + " " {
		switch {
		case r == '[' || r == '{':
			open++
		case r == ']' || r == '}':
			open = max(open-1, 0)
		case isSeparator(r) && (r != ',' || open == 0):
			if i > start {
				words = append(words, text[start:i])
			}
			start, open = i+len(string(r)), 0
		}
	}
	return words
}
