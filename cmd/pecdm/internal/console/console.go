// Package console is the operator's side of a run: progress on standard error,
// the result on standard output, questions and interrupts. No known secret
// gets through it, and no control sequence but its own. That holds for pipes and
// files too, which are often read on a terminal. Only Reveal and PrintValue,
// which print data, leave what goes there as it is.
package console

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"pecdm/cmd/pecdm/internal/inert"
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
	// Rows tells progress as a row for each step on each machine, in place of a story.
	Rows bool
	// Draining is closed at the first interrupt.
	Draining <-chan struct{}

	// screen is standard error, if that is a terminal.
	screen                   *os.File
	coloured, resultColoured bool
	// unwritten is the first failure to write the result.
	unwritten atomic.Pointer[error]

	mu    sync.Mutex
	board board
	// asking lets one question be open at a time.
	asking sync.Mutex
	warned map[string]bool
}

// Reveal writes a line of the result that the operator has asked for by name, secret or not.
// A pipe or a file gets its very bytes.
func (c *Console) Reveal(text string) {
	if isTerminal(c.Out) {
		text = inert.Text(text)
	}
	c.writeResult(text + "\n")
}

// RevealJSON is Reveal for a JSON document, which keeps its data on a terminal too.
func (c *Console) RevealJSON(document string) {
	if isTerminal(c.Out) {
		document = inert.JSON(document)
	}
	c.Reveal(document)
}

// Say writes a line to standard error.
func (c *Console) Say(format string, args ...any) {
	_ = c.write(c.Err, c.line(c.coloured, format, args)) // there is nowhere else to tell of it
}

// Print writes a line of the result, unless that is to be JSON.
func (c *Console) Print(format string, args ...any) {
	if !c.JSON {
		c.writeResult(c.line(c.resultColoured, format, args))
	}
}

// PrintValue is Print for the value that a plan returns. Programs read that from
// a pipe or a file, so there it is masked and otherwise left as it is.
func (c *Console) PrintValue(v value.Value) {
	if c.JSON || isTerminal(c.Out) {
		c.Print("%s", c.Show(v))
		return
	}
	c.writeResult(c.Secrets.Text(c.Show(v)) + "\n")
}

// PrintUnder is Print with a first line that is not masked, for a target's name.
func (c *Console) PrintUnder(heading string, lines ...string) {
	if c.JSON {
		return
	}
	c.writeResult(c.defused(heading+"\n") + c.safe(strings.Join(append(lines, ""), "\n")))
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
		c.Tell(Label{yellow, "Warning: "}, text)
	}
}

func (c *Console) indented(v value.Value) string {
	var out bytes.Buffer
	_ = json.Indent(&out, value.JSON(c.Secrets.Value(v)), "", "  ") // it is valid JSON
	return inert.JSON(out.String())
}

// PrintJSON writes a value to standard output. Secrets are masked inside its
// strings, so that it stays valid JSON.
func (c *Console) PrintJSON(v value.Value) {
	if !bytes.Equal(value.JSON(c.Secrets.Value(v)), value.JSON(v)) {
		c.Warn("text in this result matches a known secret, and has been replaced by [redacted]")
	}
	c.writeResult(c.indented(v) + "\n")
}

// Show is a value for people: text as it is, and anything else as JSON.
func (c *Console) Show(v value.Value) string {
	switch value.Plain(v).(type) {
	case value.Array, *value.Hash:
		return c.indented(v)
	}
	return strings.TrimSuffix(value.Text(v), "\n")
}

// Indent puts a prefix before each line, including those that a carriage return starts.
func Indent(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(inert.Lines(text), "\n"), "\n", "\n"+prefix)
}
