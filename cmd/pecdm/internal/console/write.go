package console

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"pecdm/cmd/pecdm/internal/inert"
)

// safe is text as it may be shown or logged: inert, and with its secrets masked.
func (c *Console) safe(text string) string { return c.defused(c.Secrets.Text(text)) }

// defused makes text inert. If that changes it, it is masked, since what was
// removed may have stood between the halves of a secret.
func (c *Console) defused(text string) string {
	cleaned := inert.Text(text)
	if cleaned == text {
		return text
	}
	return c.Secrets.Text(cleaned)
}

// line formats a line and makes it safe. Colour is added only after that, so no
// text can bring its own.
func (c *Console) line(coloured bool, format string, args []any) string {
	text := c.safe(fmt.Sprintf(format, args...) + "\n")
	if len(args) == 0 {
		return text
	}
	label, isLabel := args[0].(Label)
	rest, opens := strings.CutPrefix(text, label.text)
	if !isLabel || !opens {
		return text
	}
	return painted(coloured, label.with, label.text) + rest
}

// write puts text above the board, as it is.
func (c *Console) write(w io.Writer, text string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	// The result may reach the same screen a little later, through tee.
	if w == c.Out && c.screen != nil && terminal(w) == nil {
		c.giveWay()
	}
	_, err := io.WriteString(w, text)
	c.draw()
	return err
}

// writeResult writes to standard output, unless some of the result has been lost: the rest would hide the gap.
func (c *Console) writeResult(text string) {
	if c.Unwritten() == nil {
		c.lose(c.write(c.Out, text))
	}
}

func (c *Console) lose(err error) {
	if err == nil {
		return
	}
	// The path is always /dev/stdout, whatever that leads to.
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	err = fmt.Errorf("cannot write the result to standard output: %w", err)
	c.unwritten.CompareAndSwap(nil, &err)
}

// Unwritten tells why the result did not all reach standard output, or is nil if it did.
func (c *Console) Unwritten() error {
	if err := c.unwritten.Load(); err != nil {
		return *err
	}
	return nil
}

// Relay is standard output for another program's bytes, which pass unchanged.
// If they cannot be written it calls stop, and Unwritten tells why.
func (c *Console) Relay(stop func()) io.Writer {
	if isTerminal(c.Out) {
		return c.Out
	}
	return relay{c, stop}
}

type relay struct {
	console *Console
	stop    func()
}

func (r relay) Write(data []byte) (int, error) {
	n, err := r.console.Out.Write(data)
	if err != nil {
		r.console.lose(err)
		r.stop()
	}
	return n, err
}

// OutliveReaders makes a closed pipe an error like any other. Until then it ends
// the process at once and in silence, which suits a command that only prints.
func (c *Console) OutliveReaders() {
	// Caught rather than ignored, since steps on this machine would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
}
