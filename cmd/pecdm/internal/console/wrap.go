package console

import (
	"fmt"
	"io"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"
)

const (
	// widest is as long as a line of prose gets, in any window.
	widest = 120
	// PageWidth is that of help, which is often read through a pager.
	PageWidth = 79
)

// Tell writes prose to standard error, after a label and with its later lines under its first.
// On a terminal it is folded between words. A pipe gets whole lines, which can be searched.
func (c *Console) Tell(label Label, text string) {
	c.Say("%s%s", label, c.beside(label, c.Err, text))
}

// beside lays text out to follow a label.
func (c *Console) beside(label Label, to io.Writer, text string) string {
	indent := label.blank()
	return strings.TrimPrefix(Indent(indent, c.folded(to, text, len(indent))), indent)
}

func (l Label) blank() string { return strings.Repeat(" ", len(l.text)) }

// Remark is Tell with no label.
func (c *Console) Remark(text string) { c.Tell(Label{}, text) }

// Report is Print for prose, which is folded as Tell folds it.
func (c *Console) Report(format string, args ...any) {
	c.Print("%s", c.folded(c.Out, fmt.Sprintf(format, args...), 0))
}

// widthOf is that of the window, if there is one.
func widthOf(w io.Writer) (width int, isScreen bool) {
	screen := terminal(w)
	if screen == nil {
		return 0, false
	}
	width, _, err := term.GetSize(int(screen.Fd()))
	return width, err == nil && width > 0
}

// folded fits text to what the window has beside an indent. Lines that are themselves indented
// are lists, commands or output, and are left whole.
func (c *Console) folded(to io.Writer, text string, indent int) string {
	// Masked first, or a fold could part a secret so that it no longer matched.
	text = c.safe(text)
	width, isScreen := widthOf(to)
	if !isScreen {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if !strings.HasPrefix(line, " ") {
			lines[i] = Fold(line, min(width, widest)-1-indent)
		}
	}
	return strings.Join(lines, "\n")
}

// Definitions prints terms with their meanings beside them, as part of the result. A long term has a line to itself.
func (c *Console) Definitions(rows [][2]string) {
	const longestTerm = 22
	column := 0
	for _, row := range rows {
		if len(row[0]) <= longestTerm {
			column = max(column, len(row[0]))
		}
	}
	indent := strings.Repeat(" ", column+4)
	for _, row := range rows {
		term, meaning := "  "+row[0], Indent(indent, Fold(row[1], PageWidth-len(indent)))
		if len(row[0]) > column {
			c.Print("%s\n%s", term, meaning)
		} else {
			c.Print("%s%s", term, meaning[len(term):])
		}
	}
}

// Fold breaks text between words into lines of at most that width, though never very narrow ones.
func Fold(text string, width int) string {
	const narrowest = 30
	return wordwrap.WrapString(text, uint(max(width, narrowest)))
}
