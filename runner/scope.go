package runner

import (
	"maps"
	"slices"

	"pecdm/runner/internal/ledger"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// scope is a place in the tree of calls, with what it inherits from above.
type scope struct {
	// path is the place in checkpoints, and label the one that people see.
	path  ledger.Path
	label string
	order []int
	// description is that of the YAML step, if the place is one.
	description string
	// callers are the plans that are under way above, and that of the place itself.
	callers *caller
	// batches are those of the plan steps above, and of the loops over targets.
	batches ledger.Batches
	// inCode is set below a call that code has made, and loop then tells apart the turns of the loops around that.
	inCode bool
	loop   string
	// catches, if set, reports whether the code above will catch a failure of that kind.
	catches func(kind string) bool
	// future is set in a block that runs in the background.
	future *future

	// Unchecked work from before the tick since runs again, for the reason sinceWhy.
	since    int64
	sinceWhy string

	// gated is set inside a plan step that has a check.
	gated    bool
	runAs    value.Value
	controls plan.Controls
	// watched are the steps whose running makes work in this scope stale.
	watched []watched
	// after names, in a dry run, work that would have come first.
	after string
	// trail is what has lately run of the work that comes first.
	trail trail
	// traces are those of the plan steps above that catch errors.
	traces []*trace
}

// lapse says why a plan step above wants the unchecked work from that tick done again, if one does.
func (s scope) lapse(at int64) string {
	if at < s.since {
		return s.sinceWhy
	}
	return ""
}

func joinPath(parent, child string) string {
	if parent == "" {
		return child
	}
	return parent + "/" + child
}

// watched is a step that another watches.
type watched struct {
	path  ledger.Path
	label string
	// batches are those of the call that it is a step of. Only their work counts.
	batches ledger.Batches
	// unsure is set when a dry run cannot tell whether it would run.
	unsure bool
}

// watches is when the steps that a scope watches have run.
type watches []watch

type watch struct {
	label string
	runs  ledger.Runs
}

func (s scope) watches(l *ledger.Ledger) (watches, error) {
	var all watches
	for _, w := range s.watched {
		steps, err := l.Runs(w.path, w.batches)
		if err != nil {
			return nil, err
		}
		for _, runs := range steps {
			all = append(all, watch{label: w.label, runs: runs})
		}
	}
	return all, nil
}

// since names a watched step that has run since the tick, as it concerns the
// target or, with none, anywhere.
func (w watches) since(tick int64, target string) string {
	at := slices.IndexFunc(w, func(one watch) bool { return one.runs.Since(tick, target) })
	if at < 0 {
		return ""
	}
	return w[at].label
}

// trail tells a step that is skipped whether one before it has run since. It is
// never changed once a step has it.
type trail struct {
	// everywhere is the last step to have run on all of its targets, which bears
	// on all later work. One that ran on only some bears on the work there.
	everywhere mark
	onTarget   map[string]mark
}

type mark struct {
	label string
	at    int64
}

func later(a, b mark) mark {
	if b.at > a.at {
		return b
	}
	return a
}

func (t trail) join(other trail) trail {
	joined := trail{everywhere: later(t.everywhere, other.everywhere), onTarget: t.onTarget}
	copied := false
	for target, m := range other.onTarget {
		if m.at <= joined.onTarget[target].at {
			continue
		}
		if !copied {
			joined.onTarget, copied = map[string]mark{}, true
			maps.Copy(joined.onTarget, t.onTarget)
		}
		joined.onTarget[target] = m
	}
	return joined
}

// since names a step that has run since the tick.
func (t trail) since(tick int64, site ledger.Site) string {
	last := later(t.everywhere, t.onTarget[site.Target+site.Batch])
	if last.at <= tick {
		return ""
	}
	return last.label
}

// hasRunSince reports whether any step has, on any target.
func (t trail) hasRunSince(tick int64) bool {
	last := t.everywhere
	for _, m := range t.onTarget {
		last = later(last, m)
	}
	return last.at > tick
}

// trailOf is what one step adds to a trail.
func trailOf(units []*unit, in scope) trail {
	own := trail{onTarget: map[string]mark{}}
	var earliest int64
	for _, u := range units {
		if u.recent == 0 {
			continue
		}
		own.onTarget[u.site().Target+u.site().Batch] = mark{in.label, u.recent}
		if earliest == 0 || u.recent < earliest {
			earliest = u.recent
		}
	}
	// A batch has only some of the step's targets.
	if len(own.onTarget) == len(units) && len(in.batches) == 0 {
		return trail{everywhere: mark{in.label, earliest}}
	}
	return own
}
