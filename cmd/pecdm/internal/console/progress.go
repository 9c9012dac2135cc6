package console

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"pecdm/cmd/pecdm/internal/outline"
	"pecdm/runner"
	"pecdm/runner/value"
)

const (
	// tailLines is how much of a failed step's output is shown, and loggedLines how much of any step's is kept.
	tailLines, loggedLines = 20, 2000
	margin                 = "              "
)

// Progress shows a run as it goes.
type Progress struct {
	*Console
	// DryRun leaves out the outcomes, which a dry run lists at its end.
	DryRun bool
	// Log, if set, keeps each line.
	Log func(Line)
	// story is nil if there is a row for each step on each machine.
	story *story
}

// Follow gives the Progress of a run that has those parts.
func (c *Console) Follow(parts outline.Outline, dryRun bool) Progress {
	p := Progress{Console: c, DryRun: dryRun}
	if !c.Rows {
		p.story = newStory(c, parts, dryRun)
	}
	return p
}

// Step implements runner.Narrator.
func (p Progress) Step(step, description string) (end func()) {
	if p.story == nil {
		return func() {}
	}
	return p.story.open(step, description)
}

// End tells what has been held back until it was known how the run ended.
func (p Progress) End(err error) {
	if p.story != nil {
		p.story.end(err)
	}
}

// Line is one thing that happened in a run, with its secrets masked and its control sequences removed.
type Line struct {
	Time time.Time `json:"time"`
	// Outcome is empty for a step that is under way.
	Outcome runner.Outcome `json:"outcome,omitempty"`
	Step    string         `json:"step"`
	Node    string         `json:"node,omitempty"`
	Text    string         `json:"text,omitempty"`
	// Output is what goes under it.
	Output string `json:"output,omitempty"`
}

func where(step, target string) string {
	if target == "" {
		return step
	}
	return step + " on " + target
}

// layout gives the line's outcome, after a prefix, and what follows that.
func (l Line) layout(prefix string) (Label, string) {
	outcome := Label{colourOf(l.Outcome), fmt.Sprintf("%s%-12s", prefix, cmp.Or(string(l.Outcome), "..."))}
	text := "  " + where(l.Step, l.Node)
	if l.Text != "" {
		text += ": " + l.Text
	}
	if l.Output != "" {
		text += "\n" + Indent(strings.Repeat(" ", len(prefix))+margin, l.Output)
	}
	return outcome, text
}

// Stamped lays the line out after its time, as a log shows it.
func (l Line) Stamped() string {
	outcome, text := l.layout(l.Time.Local().Format(time.TimeOnly + " "))
	return outcome.text + text
}

func (p Progress) show(l Line) {
	switch {
	case p.story != nil:
		p.story.note(l)
	case p.screen == nil:
		p.Say("%s", l.Stamped())
	default:
		outcome, text := l.layout("")
		p.Say("%s%s", outcome, text)
	}
}

func (p Progress) keep(l Line) {
	if p.Log != nil {
		// Whoever reads the log will not know this run's secrets.
		l.Text, l.Output = p.safe(l.Text), p.safe(l.Output)
		p.Log(l)
	}
}

// Progress implements runner.Observer.
func (p Progress) Progress(step, target, text string) {
	l := Line{Time: time.Now(), Step: step, Node: target}
	l.Text, l.Output, _ = strings.Cut(p.safe(text), "\n")
	p.keep(l)
	if !p.Quiet || isWarning(text) {
		p.show(l)
	}
}

// Finished is runner.Observer's. Steps that do not apply, or never got their turn, show only with Verbose.
func (p Progress) Finished(e runner.Entry) {
	if p.DryRun {
		return
	}
	if !p.Verbose && (e.Needless() || neverBegan(e)) {
		if p.story != nil {
			p.story.add(e, "")
		}
		return
	}
	l := Line{Time: time.Now(), Outcome: e.Outcome, Step: e.Step, Node: e.Node, Text: e.Reason}
	// Why a step had to run was said when it started, and is no longer true.
	if e.Outcome == runner.Ran || e.Outcome == runner.Repaired {
		l.Text = ""
		if e.Elapsed >= time.Second {
			l.Text = "took " + e.Elapsed.Round(time.Second).String()
		}
	}
	if p.Log != nil && !e.Replayed {
		l.Output = p.outputOf(e, loggedLines)
	}
	p.keep(l)
	l.Output = ""
	if e.Outcome == runner.Failed || p.Verbose && !e.Replayed {
		l.Output = p.details(e)
	}
	switch {
	case p.story != nil:
		p.story.add(e, l.Output)
	case !p.Quiet || e.Outcome == runner.Failed:
		p.show(l)
	}
	p.Advise(e)
}

var sudoWantsTerminal = regexp.MustCompile(`sudo: (a terminal is required|no tty present|sorry, you must have a tty)`)

// Advise gives the remedy for trouble that shows only in a step's own output.
func (c *Console) Advise(e runner.Entry) {
	if !e.Replayed && sudoWantsTerminal.MatchString(e.Result.Text("stderr")+e.Result.Hash("_error").Text("msg")) {
		c.Warn("sudo wanted a terminal, and steps have none; leave sudo out and use --run-as root, or run_as on the step, " +
			"with sudo-password in the inventory if it needs one")
	}
}

// details is the rest of a step's error, and the end of its output.
func (c *Console) details(e runner.Entry) string {
	if c.Verbose {
		return c.outputOf(e, math.MaxInt)
	}
	return c.outputOf(e, tailLines)
}

func (c *Console) outputOf(e runner.Entry, most int) string {
	remedy := "'pecdm logs " + e.Step + "' has more"
	if most == loggedLines {
		remedy = "a run with --verbose shows all"
	}
	var parts []string
	if _, rest, more := strings.Cut(strings.TrimSpace(e.Result.Hash("_error").Text("msg")), "\n"); more {
		parts = append(parts, rest)
	}
	for _, stream := range []string{"stdout", "stderr", "_output"} {
		// Masked first, or the cut could leave part of a secret that no longer matches.
		text := strings.TrimRight(c.Secrets.Text(e.Result.Text(stream)), "\r\n")
		if text == "" {
			continue
		}
		text, cut := lastLines(text, most)
		// Carriage returns may make more lines of those.
		text, cutToo := lastLines(c.defused(text), most)
		if cut+cutToo > 0 {
			text = fmt.Sprintf("(%d earlier lines; %s)\n%s", cut+cutToo, remedy, text)
		}
		parts = append(parts, Indent("| ", text))
	}
	return strings.Join(parts, "\n")
}

// lastLines is the end of text, and how many lines come before that. It copies nothing.
func lastLines(text string, most int) (end string, earlier int) {
	start := len(text)
	for range most {
		start = strings.LastIndexByte(text[:start], '\n')
		if start < 0 {
			return text, 0
		}
	}
	return text[start+1:], strings.Count(text[:start+1], "\n")
}

// Message implements runner.Observer.
func (p Progress) Message(v value.Value, verbose bool) {
	switch {
	case verbose && !p.Verbose:
	case p.JSON:
		p.Say("%s", p.Show(v))
	default:
		p.Print("%s", p.Show(v))
	}
}

// Tally counts outcomes, as in "2 ran, 9 verified".
func Tally(entries []runner.Entry) string {
	counts := map[runner.Outcome]int{}
	unreached := false
	for _, e := range entries {
		// These go uncounted, since many of them would turn out not to apply.
		if neverBegan(e) {
			unreached = true
		} else if !e.Needless() {
			counts[e.Outcome]++
		}
	}
	var parts []string
	for _, outcome := range []runner.Outcome{runner.Ran, runner.Repaired, runner.WouldRun, runner.WouldRepair, runner.Unknown,
		runner.Verified, runner.Skipped, runner.Failed, runner.Blocked} {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome))
		}
	}
	if unreached {
		parts = append(parts, "later steps not started")
	}
	return strings.Join(parts, ", ")
}

func neverBegan(e runner.Entry) bool { return e.Outcome == runner.Blocked && e.Target == "" }
