package console

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"pecdm/cmd/pecdm/internal/outline"
	"pecdm/runner"
)

// patience is how long news of a step waits for that of its other machines.
const patience = 5 * time.Second

// story follows a run as a person would tell it: a line for each step that changed something or
// failed, with its machines together, and one for each part that had nothing to do.
type story struct {
	console *Console
	dryRun  bool

	mu     sync.Mutex
	teller *teller
	// underWay has the steps whose turn has come, and that have not ended.
	underWay map[string]*stepUnderWay
	// ended counts each part's own steps that have ended, and busy all that is under way in it, which may outlast them.
	ended, busy map[*outline.Part]int
	// faults have been told without their reasons, since one of those is usually the run's own error.
	faults []runner.Entry
}

type stepUnderWay struct {
	// calls is more than one when blocks in the background make the same call.
	calls int
	// untold are the machines that it has finished on, and working those that it has started on.
	untold  []outcome
	working []string
	// noted has the notes that have been shown, and echoes those that other machines have made since.
	noted  map[string]bool
	echoes []Line
	// timer is set while there is news to tell.
	timer *time.Timer
}

func newStory(c *Console, parts outline.Outline, dryRun bool) *story {
	return &story{console: c, dryRun: dryRun, teller: newTeller(c, parts), underWay: map[string]*stepUnderWay{},
		ended: map[*outline.Part]int{}, busy: map[*outline.Part]int{}}
}

func (s *story) open(step, description string) (end func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.teller.describe(step, description)
	if s.underWay[step] == nil {
		s.underWay[step] = &stepUnderWay{}
		s.busy[s.teller.parts.PartOf(step)]++
	}
	s.underWay[step].calls++
	return func() { s.close(step) }
}

func (s *story) close(step string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := s.underWay[step]
	current.calls--
	if current.calls > 0 {
		return
	}
	delete(s.underWay, step)
	if current.timer != nil {
		current.timer.Stop()
	}
	s.tellEchoes(step, current)
	// A dry run is told at its end, in the plan's order.
	if !s.dryRun {
		s.teller.step(step, current.untold)
	}
	part := s.teller.parts.PartOf(step)
	if part == nil {
		return
	}
	s.busy[part]--
	if slices.Contains(part.Steps, step) {
		s.ended[part]++
	}
	if s.isOver(part) && !s.dryRun {
		s.teller.endPart(part)
	}
}

// isOver is false for the parts of a plan that the run never came to.
func (s *story) isOver(part *outline.Part) bool {
	return s.ended[part] == len(part.Steps) && s.busy[part] == 0
}

// add takes what became of a step on one machine, and what is to be shown of its output.
func (s *story) add(e runner.Entry, output string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	news, current := outcomeOf(e, output), s.underWay[e.Step]
	if isFault(e) {
		s.faults = append(s.faults, e)
		news.reason = ""
	}
	if current == nil {
		s.teller.step(e.Step, []outcome{news})
		return
	}
	current.untold = append(current.untold, news)
	current.working = slices.DeleteFunc(current.working, func(node string) bool { return node == e.Node })
	if news.loud() {
		s.soon(e.Step, current)
	}
}

// end gives the reasons of those faults that the run's error does not.
func (s *story) end(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.faults {
		if !saidBy(err, e) {
			s.teller.step(e.Step, []outcome{outcomeOf(e, "")})
		}
	}
	s.faults = nil
}

// soon has a step's news told before long, even if it is still at work on other machines.
func (s *story) soon(step string, current *stepUnderWay) {
	if current.timer != nil {
		return
	}
	current.timer = time.AfterFunc(patience, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.underWay[step] != current {
			return
		}
		s.tellEchoes(step, current)
		if slices.ContainsFunc(current.untold, outcome.loud) {
			s.teller.step(step, current.untold)
			current.untold = nil
		}
		if len(current.working) > 0 {
			s.teller.working(step, current.working)
		}
		current.working, current.timer = nil, nil
	})
}

// note shows something that a step says on its way. The start of work is left to the board, if there is one.
func (s *story) note(l Line) {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := cmp.Or(s.underWay[l.Step], &stepUnderWay{})
	switch {
	case workBegun.MatchString(l.Text):
		if s.console.screen == nil && current.calls > 0 {
			current.working = append(current.working, l.Node)
			s.soon(l.Step, current)
		}
	case resourceBegun.MatchString(l.Text) && !minutesElapsed.MatchString(l.Text):
	case !current.noted[l.Text+l.Output]:
		if current.noted == nil {
			current.noted = map[string]bool{}
		}
		current.noted[l.Text+l.Output] = true
		s.teller.note(l.Step, l.Text, l.Output, l.Node)
	case current.calls > 0:
		current.echoes = append(current.echoes, l)
		s.soon(l.Step, current)
	}
}

// tellEchoes gives each note once more, with all the other machines that have made it.
func (s *story) tellEchoes(step string, current *stepUnderWay) {
	nodes := map[string][]string{}
	var texts []string
	for _, l := range current.echoes {
		if nodes[l.Text] == nil {
			texts = append(texts, l.Text)
		}
		nodes[l.Text] = append(nodes[l.Text], l.Node)
	}
	for _, text := range texts {
		s.teller.note(step, text, "", nodes[text]...)
	}
	current.echoes = nil
}

// caption is a step's title after its part's count, for the board.
func (s *story) caption(step string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.teller.count(s.teller.parts.PartOf(step)) + s.teller.title(step, "")
}
