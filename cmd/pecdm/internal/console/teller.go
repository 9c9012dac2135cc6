package console

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"pecdm/cmd/pecdm/internal/outline"
	"pecdm/runner"
)

const (
	// mostQuietParts is how many parts with nothing to do are listed before the first that had something.
	mostQuietParts = 12
	longestObject  = 50
	// under is the indent of what is said under a step's line.
	under = "      "
)

// teller writes the lines of a story. It is for one goroutine at a time.
type teller struct {
	console *Console
	parts   outline.Outline
	// result sends the lines to standard output, as a dry run's go.
	result bool
	titles map[string]string
	// states has the parts that it has been told anything of.
	states map[*outline.Part]*partState
	// held are the parts that had nothing to do before anything else was said. A run with no news never tells them.
	held   []*outline.Part
	spoken bool
	// lastPart and lastStep are those that the last line was about, and lastReason the last reason given.
	lastPart             *outline.Part
	lastStep, lastReason string
}

type partState struct {
	told bool
	// quiet are the outcomes that got no line. Of a part with a heading, there is one of each kind.
	quiet []outcome
}

func newTeller(c *Console, parts outline.Outline) *teller {
	return &teller{console: c, parts: parts, titles: map[string]string{}, states: map[*outline.Part]*partState{}}
}

var (
	unnamed = regexp.MustCompile(`^step-[0-9]+$`)
	counted = regexp.MustCompile(`-[0-9]+$`)
)

func (t *teller) describe(step, description string) {
	if description != "" {
		t.titles[step] = outline.Title(t.console.oneLine(description))
	}
}

// title is a step's description or else its name. One that has neither is known by what it runs.
func (t *teller) title(step, object string) string {
	program, _, hasArguments := strings.Cut(object, " ")
	// A call in the Puppet language is named after the program that it runs.
	isCall := hasArguments && counted.ReplaceAllString(path.Base(step), "") == path.Base(program)
	switch {
	case t.titles[step] != "":
		return t.titles[step]
	case isCall || object != "" && unnamed.MatchString(path.Base(step)):
		return step + " (" + ansi.Truncate(t.console.oneLine(object), longestObject, "…") + ")"
	}
	return step
}

func (t *teller) count(part *outline.Part) string {
	if part == nil || len(t.parts.Parts) == 1 {
		return ""
	}
	return fmt.Sprintf("[%d of %d] ", part.Number, len(t.parts.Parts))
}

func (t *teller) state(part *outline.Part) *partState {
	if t.states[part] == nil {
		t.states[part] = &partState{}
	}
	return t.states[part]
}

// write puts out prose after a label, and then a detail as it is. Without a terminal, progress is read later, so it has the time.
func (t *teller) write(label Label, text, detail string) {
	c := t.console
	say, to := c.Say, c.Err
	switch {
	case t.result:
		say, to = c.Print, c.Out
	case c.screen == nil:
		label.text = time.Now().Format(time.TimeOnly+" ") + label.text
	}
	text = c.beside(label, to, text)
	if detail != "" {
		text += "\n" + Indent(label.blank(), detail)
	}
	say("%s%s", label, text)
}

// line writes a line about a step, after whatever should have been said before it.
func (t *teller) line(step, mark string, with colour, text string) {
	part := t.parts.PartOf(step)
	t.breakSilence()
	label := Label{with, "  " + mark + " "}
	switch {
	case part == nil:
	case !part.Heading || len(part.Steps) == 1 && part.Steps[0] == step && t.titles[step] == t.partTitle(part):
		label.text = cmp.Or(t.count(part), label.text)
	case part != t.lastPart:
		t.write(Label{cyan, t.count(part)}, t.partTitle(part), "")
	}
	t.write(label, text, "")
	t.state(part).told = true
	t.lastPart, t.lastStep = cmp.Or(part, t.lastPart), step
}

func (t *teller) partTitle(part *outline.Part) string {
	return cmp.Or(outline.Title(t.console.oneLine(part.Description)), part.Steps[0])
}

// step tells what has become of a step, if that is news.
func (t *teller) step(step string, outcomes []outcome) {
	if !slices.ContainsFunc(outcomes, outcome.loud) {
		t.keepQuiet(step, outcomes)
		return
	}
	worst := weightiest(outcomes)
	mark, with := symbolOf(worst.Outcome), colourOf(worst.Outcome)
	if worst.destroys {
		mark, with = resourceMark("delete")
	}
	// A chore's reason is what it writes, which says more than its description.
	if worst.chore && worst.Outcome != runner.Failed && worst.reason != "" {
		t.line(step, mark, with, choreText(worst))
		return
	}
	t.line(step, mark, with, t.title(step, worst.object)+": "+account(outcomes))
	for _, r := range remarksOn(outcomes) {
		// Steps in a row often have one reason, as when the job is new.
		if r.nodes == nil && r.reason == t.lastReason && worst.Outcome == runner.Ran {
			continue
		}
		t.lastReason = r.reason
		t.remark(r)
	}
}

func choreText(o outcome) string {
	if o.Outcome == runner.WouldRun {
		return "Would " + o.reason
	}
	return strings.ToUpper(o.reason[:1]) + o.reason[1:] + ": done"
}

func (t *teller) remark(r remark) {
	text := t.byTitles(r.reason)
	// Under work that is done, how things stood before must not read as how they stand.
	named := someNodes(r.nodes)
	switch {
	case r.done && !watches.MatchString(r.reason):
		text = "reason" + onNodes(r.nodes) + ": " + text
	case named != "":
		text = named + ": " + text
	}
	t.write(Label{text: under}, text, r.detail)
}

// byTitles names the steps in a reason as their own lines do.
func (t *teller) byTitles(reason string) string {
	if !watches.MatchString(reason) && !strings.HasPrefix(reason, dependsOn) {
		return reason
	}
	reason = watches.ReplaceAllString(reason, "because $1 $2")
	return quotedStep.ReplaceAllStringFunc(reason, func(quoted string) string {
		title := t.titles[strings.Trim(quoted, "'")]
		if title == "" {
			return quoted
		}
		return `"` + title + `"`
	})
}

// working tells that a step is taking its time.
func (t *teller) working(step string, nodes []string) {
	t.line(step, ">", faint, t.title(step, "")+": running"+onNodes(nodes))
}

// note tells what a step says on its way.
func (t *teller) note(step, text, detail string, nodes ...string) {
	if t.lastStep != step {
		t.line(step, ">", faint, t.title(step, ""))
	}
	if named := someNodes(nodes); named != "" && named != "localhost" {
		text = named + ": " + text
	}
	t.write(Label{text: under}, text, detail)
}

func (t *teller) keepQuiet(step string, outcomes []outcome) {
	part := t.parts.PartOf(step)
	if part == nil {
		return
	}
	state := t.state(part)
	for _, o := range outcomes {
		if part.Heading {
			o = outcome{Outcome: o.Outcome, earlier: o.earlier, needless: o.needless, unreached: o.unreached}
		}
		if !part.Heading || !slices.Contains(state.quiet, o) {
			state.quiet = append(state.quiet, o)
		}
	}
}

// endPart gives a line to a part that has had none, unless the run ended before it did.
func (t *teller) endPart(part *outline.Part) {
	state := t.state(part)
	switch {
	case state.told || slices.ContainsFunc(state.quiet, func(o outcome) bool { return o.unreached }):
	case t.spoken:
		t.quietPart(part)
	default:
		t.held = append(t.held, part)
	}
}

func (t *teller) quietPart(part *outline.Part) {
	quiet := t.state(part).quiet
	title := t.partTitle(part)
	if len(quiet) > 0 && !part.Heading {
		title = t.title(part.Steps[0], quiet[0].object)
	}
	t.write(Label{faint, t.count(part)}, title+": "+cmp.Or(account(quiet), "not needed"), "")
	t.lastPart, t.lastStep = part, ""
	t.states[part] = &partState{told: true}
}

// breakSilence tells the parts that have been held back, now that there is news to follow them.
func (t *teller) breakSilence() {
	held := t.held
	t.held, t.spoken = nil, true
	if len(held) > mostQuietParts {
		t.write(Label{}, fmt.Sprintf("%d of %d had nothing to do.", len(held), len(t.parts.Parts)), "")
		return
	}
	for _, part := range held {
		t.quietPart(part)
	}
}
