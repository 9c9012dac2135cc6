// Package psych writes YAML byte for byte as Ruby's Psych does. Go's libraries
// indent, quote and fold differently, and a file that a plan has written under
// Bolt must not change when the plan runs here.
package psych

import (
	"cmp"
	"math"
	"strings"
	"unicode/utf8"

	"pecdm/runner/value"
)

// Options are Psych's, and zero stands for its default.
type Options struct {
	Indentation int
	// LineWidth is where long text is folded. A negative one never folds.
	LineWidth int
	// Limit is the size after which the rest of the document is left out.
	Limit int
}

// Dump writes one document. Anything that is not plain data is written as its text.
func Dump(data value.Value, options Options) string {
	const usualWidth = 80
	e := emitter{step: options.Indentation, width: options.LineWidth, foldAbove: options.LineWidth, limit: options.Limit}
	if e.step < 2 || e.step > 9 {
		e.step = 2
	}
	if e.width < 0 {
		e.width = math.MaxInt
	} else if e.width <= 2*e.step {
		e.width = usualWidth
	}
	e.write("---")
	e.node(data, -1, false)
	e.newLine(0)
	if e.openEnded {
		e.write("...\n")
	}
	return e.out.String()
}

type emitter struct {
	out                           strings.Builder
	step, width, foldAbove, limit int
	column                        int
	// spaced is set after white space, and fresh while the line holds only indentation and "- ".
	spaced, fresh bool
	// openEnded is set when the last block of text kept its blank lines.
	openEnded bool
}

func (e *emitter) write(text string) {
	if text == "" || e.out.Len() > e.limit {
		return
	}
	e.out.WriteString(text)
	e.column += utf8.RuneCountInString(text)
	e.spaced, e.fresh = false, false
}

// mark writes text after a space, unless there is one already.
func (e *emitter) mark(text string) {
	if !e.spaced {
		e.write(" ")
	}
	e.write(text)
}

// bullet writes a mark after which a collection may start on the same line.
func (e *emitter) bullet(text string, indent int) {
	e.newLine(indent)
	e.write(text)
	e.fresh = true
}

func (e *emitter) lineBreak() {
	e.write("\n")
	e.column, e.spaced, e.fresh = 0, true, true
}

func (e *emitter) newLine(indent int) {
	if !e.fresh || e.column > indent || (e.column == indent && !e.spaced) {
		e.lineBreak()
	}
	e.write(strings.Repeat(" ", indent-e.column))
	e.spaced, e.fresh = true, true
}

// node writes v inside a collection at the given indent, which is -1 at the top.
func (e *emitter) node(v value.Value, indent int, afterKey bool) {
	inner := indent + e.step
	if indent < 0 {
		inner = 0
	}
	switch v := v.(type) {
	case value.Array:
		if afterKey && !e.fresh {
			inner = indent
		}
		for _, item := range v {
			e.bullet("-", inner)
			e.node(item, inner, false)
		}
		if len(v) == 0 {
			e.mark("[]")
		}
	case *value.Hash:
		for key, item := range v.Pairs() {
			e.entry(key, item, inner)
		}
		if v.Len() == 0 {
			e.mark("{}")
		}
	default:
		e.scalar(v, cmp.Or(inner, e.step), false)
	}
}

func (e *emitter) entry(key, item value.Value, indent int) {
	const longestKey = 128
	text := value.Text(key)
	isCollection := value.TypeName(key) == "Array" || value.TypeName(key) == "Hash"
	if isCollection || len(text) > longestKey || strings.ContainsAny(text, "\r\n") {
		e.bullet("?", indent)
		e.node(key, indent, true)
		e.bullet(":", indent)
	} else {
		e.newLine(indent)
		e.scalar(key, indent, true)
		e.write(":")
	}
	e.node(item, indent, true)
}
