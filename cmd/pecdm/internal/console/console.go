// Package console is the operator's side of a run: progress on standard error,
// the result on standard output, questions and interrupts. No known secret
// gets through it.
package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"pecdm/runner/secret"
	"pecdm/runner/value"
)

// Console is safe for concurrent use.
type Console struct {
	In       *os.File
	Out, Err io.Writer
	Secrets  *secret.Redactor
	// JSON keeps standard output for one JSON document.
	JSON bool
	// Quiet leaves out all progress but failures and warnings.
	Verbose, Quiet bool
	// Draining is closed at the first interrupt.
	Draining <-chan struct{}

	// screen is standard error, if that is a terminal.
	screen                   *os.File
	coloured, resultColoured bool

	mu    sync.Mutex
	board board
	// asking lets one question be open at a time.
	asking sync.Mutex
	warned map[string]bool
}

func (c *Console) write(w io.Writer, text string) { c.unmasked(w, c.Secrets.Text(text)) }

// unmasked writes above the board.
func (c *Console) unmasked(w io.Writer, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The result may reach the same screen a little later, through tee.
	if c.erase(); w == c.Out && c.screen != nil && terminal(w) == nil {
		c.giveWay()
	}
	fmt.Fprint(w, text)
	c.draw()
}

// Reveal writes a line of the result that the operator has asked for by name, secret or not.
func (c *Console) Reveal(text string) { c.unmasked(c.Out, text+"\n") }

// Say writes a line to standard error.
func (c *Console) Say(format string, args ...any) { c.write(c.Err, fmt.Sprintf(format, args...)+"\n") }

// Print writes a line of the result, unless that is to be JSON.
func (c *Console) Print(format string, args ...any) {
	if !c.JSON {
		c.write(c.Out, fmt.Sprintf(format, args...)+"\n")
	}
}

// PrintUnder is Print with a first line that is not masked, for a target's name.
func (c *Console) PrintUnder(heading string, lines ...string) {
	if c.JSON {
		return
	}
	c.unmasked(c.Out, heading+"\n"+c.Secrets.Text(strings.Join(append(lines, ""), "\n")))
}

// Warn says a thing once.
func (c *Console) Warn(text string) {
	c.mu.Lock()
	repeated := c.warned[text]
	if c.warned == nil {
		c.warned = map[string]bool{}
	}
	c.warned[text] = true
	c.mu.Unlock()
	if !repeated {
		c.Say("%s %s", c.paint(yellow, "Warning:"), text)
	}
}

func (c *Console) indented(v value.Value) string {
	var out bytes.Buffer
	_ = json.Indent(&out, value.JSON(c.Secrets.Value(v)), "", "  ") // it is valid JSON
	return out.String()
}

// PrintJSON writes a value to standard output. Secrets are masked inside its
// strings, so that it stays valid JSON.
func (c *Console) PrintJSON(v value.Value) {
	if !bytes.Equal(value.JSON(c.Secrets.Value(v)), value.JSON(v)) {
		c.Warn("text in this result matches a known secret, and has been replaced by [redacted]")
	}
	c.unmasked(c.Out, c.indented(v)+"\n")
}

// Show is a value for people: text as it is, and anything else as JSON.
func (c *Console) Show(v value.Value) string {
	switch value.Plain(v).(type) {
	case value.Array, *value.Hash:
		return c.indented(v)
	}
	return strings.TrimSuffix(value.Text(v), "\n")
}

// Indent puts a prefix before each line.
func Indent(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+prefix)
}
