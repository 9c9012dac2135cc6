package console

import (
	"io"
	"os"

	"golang.org/x/term"

	"pecdm/runner"
)

// colour is the parameter of an SGR sequence.
type colour string

const (
	plain  colour = ""
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

func colourOf(outcome runner.Outcome) colour {
	switch outcome {
	case runner.Ran, runner.WouldRun:
		return green
	case runner.Repaired, runner.WouldRepair, runner.Unknown, runner.Blocked:
		return yellow
	case runner.Failed:
		return red
	}
	return faint
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// terminal returns w if it is one that can move its cursor.
func terminal(w io.Writer) *os.File {
	if !isTerminal(w) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return w.(*os.File)
}

// Detect has the console use what its terminal, if any, can do.
func (c *Console) Detect(noColour bool) {
	c.screen = terminal(c.Err)
	if c.screen != nil {
		c.clearOnSuspend()
	}
	wanted := !noColour && os.Getenv("NO_COLOR") == ""
	c.coloured, c.resultColoured = wanted && c.screen != nil, wanted && terminal(c.Out) != nil
}

func (c *Console) size() (width, height int) {
	if c.screen != nil {
		if width, height, err := term.GetSize(int(c.screen.Fd())); err == nil && width > 0 {
			return width, height
		}
	}
	return 80, 24
}

func painted(on bool, with colour, text string) string {
	if !on || with == plain || text == "" {
		return text
	}
	return "\x1b[" + string(with) + "m" + text + "\x1b[0m"
}

// paint colours text for the board.
func (c *Console) paint(with colour, text string) string { return painted(c.coloured, with, text) }

// Label is the coloured start of a line, given to Say or Print as their first argument.
// Anywhere else it is plain text.
type Label struct {
	with colour
	text string
}

func (l Label) String() string { return l.text }

// Alarm is the heading of an error.
func (c *Console) Alarm(text string) Label { return Label{red, text} }
