package console

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/charmbracelet/x/ansi"
)

// Table prints rows in columns, as part of the result. In a window that is too narrow for that,
// the first cell of each row has a line to itself.
func (c *Console) Table(rows [][]string) {
	lines := c.columns(rows)
	width, isScreen := widthOf(c.Out)
	tooWide := func(line string) bool { return ansi.StringWidth(line) > width }
	if !isScreen || !slices.ContainsFunc(lines, tooWide) || len(lines) != len(rows) {
		for _, line := range lines {
			c.Print("%s", line)
		}
		return
	}
	var rests [][]string
	for _, row := range rows {
		rests = append(rests, append([]string{""}, row[1:]...))
	}
	for i, rest := range c.columns(rests) {
		c.Print("%s\n%s", rows[i][0], rest)
	}
}

func (c *Console) columns(rows [][]string) []string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			// Before they are measured, or the columns would not line up.
			cells[i] = c.safe(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // into memory
	var lines []string
	for line := range strings.Lines(out.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}
