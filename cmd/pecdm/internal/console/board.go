package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"pecdm/runner"
)

const (
	redrawEvery = 125 * time.Millisecond
	// Work that is over sooner than shownAfter never flickers past.
	shownAfter = 250 * time.Millisecond
	// How often a machine is asked for a step's last line: for the board, and for the log alone.
	peekEvery, peekRarely = time.Second, 5 * time.Second
	// Without a terminal, a long step says this often that it is alive.
	heartbeat = time.Minute
	maxRows   = 12
	narrow    = 70
	// shortestTitle is how much of a step's title is shown in any window.
	shortestTitle = 20
)

// board is the work under way, which a terminal shows in rows at its foot.
// The console's lock covers it.
type board struct {
	rows []*row
	// drawn is set while it is on the screen.
	drawn   bool
	ticking bool
	// hidden is set while a question is open.
	hidden bool
	// It keeps off the screen until awayUntil, while another program may be writing there.
	awayUntil time.Time
}

type row struct {
	Progress
	step, node string
	// title is empty where steps go by their names.
	title string
	// heard is when its last heartbeat was said.
	began, heard time.Time
	activity     runner.Activity
	lastLine     string
	// nextPeek is far off while a peek is under way.
	nextPeek time.Time
}

// Began implements runner.Watcher.
func (p Progress) Began(ctx context.Context, step, node string) (show func(runner.Activity), end func()) {
	c := p.Console
	r := &row{Progress: p, step: step, node: node, began: time.Now(), heard: time.Now()}
	if p.story != nil {
		r.title = p.story.caption(step)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.board.rows = append(c.board.rows, r)
	if !c.board.ticking {
		c.board.ticking = true
		go c.tick(ctx)
	}
	show = func(activity runner.Activity) {
		c.mu.Lock()
		defer c.mu.Unlock()
		r.activity, r.lastLine, r.nextPeek = activity, "", c.nextPeek()
	}
	end = func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.board.rows = slices.DeleteFunc(c.board.rows, func(other *row) bool { return other == r })
		if len(c.board.rows) == 0 {
			c.erase()
		}
	}
	return show, end
}

// tick keeps the board fresh for as long as it has rows.
func (c *Console) tick(ctx context.Context) {
	for going := true; going; {
		time.Sleep(redrawEvery)
		c.mu.Lock()
		c.draw()
		for _, r := range c.visible() {
			if r.activity.LastLine != nil && time.Now().After(r.nextPeek) {
				r.nextPeek = time.Now().Add(time.Hour)
				go c.peek(ctx, r, r.activity.LastLine, r.nextPeek)
			}
		}
		c.board.ticking = len(c.board.rows) > 0
		going = c.board.ticking
		c.mu.Unlock()
	}
}

func (c *Console) peek(ctx context.Context, r *row, lastLine func(context.Context) string, turn time.Time) {
	text := c.oneLine(lastLine(ctx))
	c.mu.Lock()
	// The row may have gone on to something else meanwhile.
	current := r.nextPeek.Equal(turn) && slices.Contains(c.board.rows, r)
	fresh, due := current && text != "" && text != r.lastLine, current && c.screen == nil && !c.Quiet && time.Since(r.heard) >= heartbeat
	if current {
		r.lastLine, r.nextPeek = cmp.Or(text, r.lastLine), c.nextPeek()
	}
	if due {
		r.heard = time.Now()
	}
	c.mu.Unlock()
	line := Line{Time: time.Now(), Step: r.step, Node: r.node, Text: "| " + text}
	if fresh {
		r.keep(line)
	}
	if due {
		line.Text = strings.TrimSuffix(fmt.Sprintf("at work for %s | %s", time.Since(r.began).Round(time.Second), text), " | ")
		r.show(line)
	}
}

func (c *Console) nextPeek() time.Time {
	if c.screen == nil {
		return time.Now().Add(peekRarely)
	}
	return time.Now().Add(peekEvery)
}

// visible is the oldest rows, as many as the window has room for.
func (c *Console) visible() []*row {
	_, height := c.size()
	rows := c.board.rows[:min(len(c.board.rows), maxRows, max(height-3, 1))]
	if young := slices.IndexFunc(rows, func(r *row) bool { return time.Since(r.began) < shownAfter }); young >= 0 {
		return rows[:young]
	}
	return rows
}

func (c *Console) eraser() string {
	if !c.board.drawn {
		return ""
	}
	c.board.drawn = false
	// From the second column, since tmux saves a screen that is erased from its corner.
	return "\r " + ansi.EraseScreenBelow + "\r"
}

func (c *Console) erase() {
	if code := c.eraser(); code != "" {
		fmt.Fprint(c.Err, code)
	}
}

// giveWay clears the screen for a moment, for another program.
func (c *Console) giveWay() {
	c.erase()
	c.board.awayUntil = time.Now().Add(shownAfter)
}

// draw replaces the board in one write, so that it does not flicker. The cursor
// rests on an empty line above it, since a window that shrinks may fold its lines into more.
func (c *Console) draw() {
	if c.screen == nil || c.Quiet || c.board.hidden || time.Now().Before(c.board.awayUntil) {
		return
	}
	var lines []string
	rows := c.visible()
	for _, r := range rows {
		lines = append(lines, c.render(r))
	}
	if more := len(c.board.rows) - len(rows); more > 0 && len(rows) > 0 {
		lines = append(lines, c.paint(faint, fmt.Sprintf("%sand %d more", margin, more)))
	}
	width, _ := c.size()
	text := c.eraser()
	for _, line := range lines {
		// A line that wrapped would make the way back longer.
		text += "\n" + ansi.Truncate(line, width-1, "…")
	}
	c.board.drawn = len(lines) > 0
	if c.board.drawn {
		text += "\r" + ansi.CursorUp(len(lines))
	}
	if text != "" {
		fmt.Fprint(c.Err, text)
	}
}

func (c *Console) render(r *row) string {
	// In a wide window the rows line up with the outcomes above them.
	padding := len(margin) - 4
	if width, _ := c.size(); width < narrow {
		padding = 0
	}
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	elapsed := time.Since(r.began)
	detail := r.lastLine
	if r.activity.Sent != nil {
		detail = bar(r.activity.Sent(), r.activity.Size)
	}
	return fmt.Sprintf("%s  %s  %s", c.paint(cyan, fmt.Sprintf("%c %-*s", frames[int(elapsed/redrawEvery)%len(frames)], padding, elapsed.Truncate(time.Second))),
		c.nameOf(r, detail != ""), c.paint(faint, detail))
}

// nameOf says what a row is working on. If something follows, that gets a third of the window.
func (c *Console) nameOf(r *row, followed bool) string {
	if r.title == "" {
		return c.oneLine(where(r.step, r.node))
	}
	width, _ := c.size()
	if followed {
		width -= width / 3
	}
	node := " on " + c.oneLine(r.node)
	if !strings.HasSuffix(r.title, r.step) {
		// A description may itself end in "on the primary".
		node = " (" + c.oneLine(r.node) + ")"
	}
	return ansi.Truncate(c.oneLine(r.title), max(width-len(margin)-len(node), shortestTitle), "…") + node
}

// oneLine makes text from a machine safe to put on the board.
func (c *Console) oneLine(text string) string {
	words := strings.FieldsFunc(c.safe(text), func(r rune) bool { return r == '\n' || r == '\t' })
	return c.Secrets.Text(strings.Join(words, " "))
}

func bar(sent, size int64) string {
	const cells = 16
	full := int(cells * min(sent, size) / max(size, 1))
	return fmt.Sprintf("[%s%s] %d of %d MB", strings.Repeat("#", full), strings.Repeat("-", cells-full), sent/1e6, size/1e6)
}
