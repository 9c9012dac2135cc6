package document

import (
	"fmt"
	"strings"
)

// maxValues bounds the keys and values of a YAML file. Each takes 160 bytes once it
// is parsed, and as little as one byte to write, so the size of the file is no bound.
const maxValues = 1_000_000

func tooManyValues(name string) Problem {
	return Problem{File: name, Msg: fmt.Sprintf("has more keys and values than the limit of %d; "+
		"split it, or keep bulky data in a file of its own and send that", maxValues)}
}

// countValues tells how many keys and values YAML text has, without making them, which yaml.v3
// cannot do. It goes by the marks that open an item, and passes over those in text and comments.
// In an unusual layout it may be a little out, which does not matter for a bound on memory.
func countValues(text string) int {
	c := valueCounter{text: text}
	for c.at < len(text) {
		c.token()
	}
	return c.count
}

type valueCounter struct {
	text      string
	at, count int
	// lineStart is the offset of the current line, and keyStart that of the last text that may turn out to be a key.
	lineStart, keyStart int
	// indent is the column of the last key or dash outside brackets.
	indent int
	// open holds the brackets that have not been closed.
	open []byte
}

func (c *valueCounter) token() {
	mark := c.text[c.at]
	switch {
	case mark == '\n':
		c.at++
		c.lineStart = c.at
	case mark == ' ' || mark == '\t':
		c.at++
	case mark == '#':
		c.skipTo("\n")
	case mark == '&' || mark == '!':
		c.skipTo(" \t\n,]}")
	case mark == '\'' || mark == '"':
		c.quoted(mark)
	case mark == '[' || mark == '{':
		c.open = append(c.open, mark)
		c.item()
	case len(c.open) > 0:
		c.inBrackets(mark)
	default:
		c.inBlock(mark)
	}
}

// item counts what follows an opening bracket or a comma.
func (c *valueCounter) item() {
	c.at++
	next := strings.TrimLeft(c.text[c.at:], " \t\n")
	switch {
	case strings.HasPrefix(next, "]") || strings.HasPrefix(next, "}"):
	case c.open[len(c.open)-1] == '{':
		c.count += 2
	default:
		c.count++
	}
}

func (c *valueCounter) inBrackets(mark byte) {
	switch mark {
	case ',':
		c.item()
	case ']', '}':
		c.open = c.open[:len(c.open)-1]
		c.at++
	case ':', '?':
		// In a list, a pair makes a map of its own.
		if c.open[len(c.open)-1] == '[' {
			c.count += 2
		}
		c.at++
	default:
		c.plain(",[]{}\n")
	}
}

func (c *valueCounter) inBlock(mark byte) {
	switch {
	case mark == '|' || mark == '>':
		c.skipIndented()
	case (mark == '-' || mark == '?') && c.isBlank(c.at+1):
		c.count, c.indent = c.count+1, c.at-c.lineStart
		c.at++
	case mark == ':' && c.isBlank(c.at+1):
		c.count, c.indent = c.count+2, max(c.keyStart-c.lineStart, 0)
		c.at++
	default:
		c.plain("\n")
		// Text that is no key may go on below.
		if c.at < len(c.text) && c.text[c.at] == '\n' && c.count > 0 {
			c.skipIndented()
		}
	}
}

func (c *valueCounter) isBlank(at int) bool {
	return at >= len(c.text) || c.text[at] == ' ' || c.text[at] == '\t' || c.text[at] == '\n'
}

func (c *valueCounter) skipTo(ends string) {
	width := strings.IndexAny(c.text[c.at:], ends)
	if width < 0 {
		width = len(c.text) - c.at
	}
	c.at += width
}

// plain passes over unquoted text, as far as one of the ends, a key's colon or a comment.
func (c *valueCounter) plain(ends string) {
	c.keyStart = c.at
	for c.at++; c.at < len(c.text); c.at++ {
		next := c.text[c.at]
		if strings.IndexByte(ends, next) >= 0 || next == ':' && c.isBlank(c.at+1) || next == '#' && c.isBlank(c.at-1) {
			return
		}
	}
}

// quoted takes a doubled single quote for the end of one text and the start of the next, which counts the same.
func (c *valueCounter) quoted(quote byte) {
	c.keyStart = c.at
	for c.at++; c.at < len(c.text) && c.text[c.at] != quote; c.at++ {
		if quote == '"' && c.text[c.at] == '\\' {
			c.at++
		}
	}
	c.at++
}

// skipIndented passes over the rest of the line, and over the lines below that belong to the last key or dash.
func (c *valueCounter) skipIndented() {
	for c.skipTo("\n"); c.at < len(c.text); c.skipTo("\n") {
		line := c.text[c.at+1:]
		content := strings.TrimLeft(line, " ")
		if len(line)-len(content) <= c.indent && !strings.HasPrefix(content, "\n") {
			return
		}
		c.at++
	}
}
