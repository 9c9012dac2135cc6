// Package inert rewrites text so that a terminal shows it and obeys none of it.
package inert

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Text removes escape sequences, and all control characters but newline and tab.
// Bytes that are not UTF-8 become U+FFFD, since some terminals obey those too.
// Text that needs no change is not copied.
func Text(text string) string { return without(text, "") }

// Apart is Text, but leaves a space where it removes something from inside a word.
// It suits text whose secrets are not known, since it cannot join the halves of one.
func Apart(text string) string { return without(text, " ") }

// Lines turns carriage returns into line breaks, so that nothing is overwritten.
// Those at either end of a line overwrite nothing, and are dropped.
func Lines(text string) string {
	if !strings.Contains(text, "\r") {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		parts := strings.FieldsFunc(line, func(r rune) bool { return r == '\r' })
		lines[i] = strings.Join(parts, "\n")
	}
	return strings.Join(lines, "\n")
}

// JSON escapes the control characters that JSON allows in a string, DEL and C1.
// The document means what it did.
func JSON(document string) string {
	allowed := func(r rune) bool { return r >= ansi.DEL && isControl(r) }
	if !strings.ContainsFunc(document, allowed) {
		return document
	}
	var out strings.Builder
	for _, r := range document {
		if allowed(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isControl(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }

func without(text, gap string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	var out strings.Builder
	// A line at a time, so that a sequence without an end cannot swallow the lines after it.
	for line := range strings.Lines(Lines(text)) {
		inWord, removed := false, false
		for line != "" {
			if length := controlLength(line); length > 0 {
				line, removed = line[length:], true
				continue
			}
			r, size := utf8.DecodeRuneInString(line)
			if removed && inWord && !unicode.IsSpace(r) {
				out.WriteString(gap)
			}
			out.WriteRune(r)
			line, inWord, removed = line[size:], !unicode.IsSpace(r), false
		}
	}
	return out.String()
}

// controlLength is that of the sequence or control character that starts line, or 0 if there is none.
func controlLength(line string) int {
	r, size := utf8.DecodeRuneInString(line)
	if !isControl(r) {
		return 0
	}
	if r != ansi.ESC {
		return size
	}
	_, _, length, state := ansi.DecodeSequence(line, ansi.NormalState, nil)
	if state == ansi.StringState {
		// It opens a string, such as a title, that never ends. What follows is shown as text.
		return len("\x1b]")
	}
	return length
}
