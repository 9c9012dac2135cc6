package outline

import "regexp"

// sentenceEnd is a full stop before a capital, and abbreviation what such a one may end instead.
var (
	sentenceEnd  = regexp.MustCompile(`\.(\s+[A-Z$]|\s*$)`)
	abbreviation = regexp.MustCompile(`(^|[\s(])([A-Z][a-z]?|Mrs|[a-z]\.[a-z]|vs|cf|incl|approx)$`)
)

// Title is the first sentence of a description, which is as much as a line has room for.
func Title(text string) string {
	for _, end := range sentenceEnd.FindAllStringIndex(text, -1) {
		if end[1] == len(text) || !abbreviation.MatchString(text[:end[0]]) {
			return text[:end[0]]
		}
	}
	return text
}
