package console

import (
	"fmt"
	"io"
	"strings"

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
func (c *Console) write(w io.Writer, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	// The result may reach the same screen a little later, through tee.
	if w == c.Out && c.screen != nil && terminal(w) == nil {
		c.giveWay()
	}
	fmt.Fprint(w, text)
	c.draw()
}
