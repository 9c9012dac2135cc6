package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"pecdm/runner/internal/ledger"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

// sighted is something that a selector may name. It has no names unless it is on a target.
type sighted struct {
	label string
	names []string
}

// sight notes what a rehearsal has come to. It does nothing in a run that is meant.
func (h *rehearsal) sight(label string, names []string) {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sighted = append(h.sighted, sighted{label, names})
}

// checkSelectors does for a plan in the Puppet language what Validate does for one in YAML.
// Its calls are not known until it runs, so it is rehearsed with its saved results.
func (r *run) checkSelectors(ctx context.Context, arguments *value.Hash) error {
	if r.options.Plan.Code == nil || len(r.options.Redo)+len(r.options.AssumeDone) == 0 {
		return nil
	}
	done, err := r.job.Done(r.outline.root, nil)
	if err != nil {
		return err
	}
	done = slices.DeleteFunc(done, func(d ledger.Done) bool { return !d.Counts })
	cutShort := false
	h := r.rehearse(ctx, done, func(ctx context.Context, stand *run) ending {
		ended := stand.callRoot(ctx, arguments, scope{})
		cutShort = ended.cutShort
		return ended
	})
	if err := r.interruption(ctx); err != nil {
		return err
	}
	problems := h.unmatched("--assume-done", r.options.AssumeDone)
	// What comes after the rehearsal's end has not been done, so a --redo of it can do no harm.
	if !cutShort {
		problems = append(problems, h.unmatched("--redo", r.options.Redo)...)
	}
	return errors.Join(problems...)
}

func (h *rehearsal) unmatched(flag string, selectors []string) (problems []error) {
	var labels []string
	for _, seen := range h.sighted {
		labels = append(labels, seen.label)
	}
	for _, text := range selectors {
		s := ledger.ParseSelector(text)
		if slices.ContainsFunc(h.sighted, func(seen sighted) bool { return s.Covers(seen.label) && s.On(seen.names) }) {
			continue
		}
		hint := suggest.Hint(s.Path, labels)
		if hint == "" || slices.Contains(labels, s.Path) {
			hint = "; --dry-run without it lists the calls"
		}
		problems = append(problems, fmt.Errorf("%s: the plan is not known to make a call '%s'%s", flag, text, hint))
	}
	return problems
}
