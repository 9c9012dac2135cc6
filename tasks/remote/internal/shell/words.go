package shell

import (
	"regexp"
	"strings"
)

// home matches "~" or "~user" as the first part of a path.
var home = regexp.MustCompile(`^~([A-Za-z_][A-Za-z0-9_.-]*)?$`)

// Quote makes text one word of shell code, whatever it holds.
func Quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Words quotes each word, and joins them with spaces.
func Words(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// Path quotes a path that a user gave, in which only a leading ~ or ~user means anything.
// No command will take it for an option.
func Path(text string) string {
	first, rest, _ := strings.Cut(text, "/")
	switch {
	case first == "~":
		return `"$HOME"/` + Quote(rest)
	case home.MatchString(first) && first != text:
		return first + "/" + Quote(rest)
	case home.MatchString(first):
		return first
	case strings.HasPrefix(text, "/"):
		return Quote(text)
	}
	return Quote("./" + text)
}
