// Package quote writes words as POSIX shell code.
package quote

import "strings"

// plain holds the characters that mean nothing special to a shell inside an argument.
const plain = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_@%+=:,./-"

// Words joins words with spaces, and quotes only those that need it. It is for commands that a person will read.
func Words(words ...string) string {
	shown := make([]string, len(words))
	for i, word := range words {
		if word == "" || strings.Trim(word, plain) != "" {
			word = All(word)
		}
		shown[i] = word
	}
	return strings.Join(shown, " ")
}

// All joins words with spaces, and quotes every one. It is for code that pecdm runs, where
// a bare word at the start of a command could be taken for a keyword or an assignment.
func All(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
