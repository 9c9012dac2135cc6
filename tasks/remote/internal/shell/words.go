package shell

import (
	"regexp"
	"strings"

	"pecdm/tasks/quote"
)

// home matches "~" or "~user" as the first part of a path.
var home = regexp.MustCompile(`^~([A-Za-z_][A-Za-z0-9_.-]*)?$`)

// Path quotes a path that a user gave, in which only a leading ~ or ~user means anything.
// No command will take it for an option.
func Path(text string) string {
	first, rest, _ := strings.Cut(text, "/")
	switch {
	case first == "~":
		return `"$HOME"/` + quote.All(rest)
	case home.MatchString(first) && first != text:
		return first + "/" + quote.All(rest)
	case home.MatchString(first):
		return first
	case strings.HasPrefix(text, "/"):
		return quote.All(text)
	}
	return quote.All("./" + text)
}
