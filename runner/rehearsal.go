package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"pecdm/runner/internal/ledger"
	"pecdm/runner/value"
)

// rehearsal finds what inputs a plan's steps would get now. It goes through the
// plan with the results that were saved, and writes and reports nothing. It runs
// only the steps that look, and of those only the ones whose result is read.
type rehearsal struct {
	saved map[ledger.Site]ledger.Saved
	// meant is the run that it is for.
	meant *run
	// err is what kept it from going all the way.
	err error

	mu      sync.Mutex
	reached map[ledger.Site]reached
	// unsure holds the steps whose targets or inputs it could not work out.
	unsure  map[ledger.Path]bool
	sighted []sighted
}

// reached is a step that a rehearsal has prepared.
type reached struct {
	label string
	order []int
	work  ledger.Stamp
	// checked is set if its own check, or one above it, may find it done.
	checked bool
}

// rehearse gives play a stand-in for the run.
func (r *run) rehearse(ctx context.Context, done []ledger.Done, play func(ctx context.Context, stand *run) ending) *rehearsal {
	h := &rehearsal{meant: r, saved: map[ledger.Site]ledger.Saved{}, reached: map[ledger.Site]reached{}, unsure: map[ledger.Path]bool{}}
	for _, d := range done {
		if !d.Open {
			h.saved[d.Site] = d.Result
		}
	}
	options := r.options
	options.DryRun = true
	stand := newRun(r.env, options, Session{Draining: r.session.Draining})
	stand.ledger, stand.job, stand.outline, stand.rehearsal = r.ledger, r.job, r.outline, h
	stand.readings = r.readings
	if r.env.Aside != nil {
		ctx = r.env.Aside(ctx)
	}
	h.err = play(ctx, stand).err
	return h
}

// onMachine is the run whose ways work on a machine follows: it waits as that would, and says so.
func (r *run) onMachine(target *value.Target) *run {
	for r.rehearsal != nil && target != nil {
		r = r.rehearsal.meant
	}
	return r
}

// doubt notes that a step was not got through. It does nothing in a run that is meant.
func (h *rehearsal) doubt(step ledger.Path) {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unsure[step] = true
}

// standIn takes the place of a unit's work.
func (h *rehearsal) standIn(ctx context.Context, u *unit) verdict {
	work, err := u.stamp(ctx)
	if err != nil {
		return u.halted(ctx, err)
	}
	in := u.request.scope
	h.mu.Lock()
	h.reached[u.site()] = reached{label: in.label, order: in.order, work: work, checked: in.gated || u.checker.exists()}
	h.mu.Unlock()

	saved, done := h.saved[u.site()]
	switch {
	case u.request.unread:
		return verdict{outcome: Skipped}
	case u.readOnly():
		return u.runReadOnly(ctx)
	case !done:
		return verdict{outcome: WouldRun}
	case u.checker.own != nil && !u.request.byCode:
		// Its saved result, which may be out of date, serves only if it has become history.
		found := u.checker.check(ctx)
		switch {
		case found.State == StateOK:
			return verdict{outcome: Verified, value: found.Value}
		case saved.Exists():
		case found.err != nil:
			return u.halted(ctx, found.err)
		default:
			return verdict{outcome: WouldRun, value: found.Value}
		}
	}
	result, err := u.run.ledger.Result(saved)
	if err != nil {
		return u.halted(ctx, err)
	}
	return verdict{outcome: Skipped, value: result}
}

// standInWithoutFiles is standIn for a call whose file is gone. Its key has all its other inputs.
func (h *rehearsal) standInWithoutFiles(ctx context.Context, u *unit) verdict {
	saved, done := h.saved[u.site()]
	if !done {
		return verdict{}
	}
	h.mu.Lock()
	h.reached[u.site()] = reached{label: u.request.scope.label, order: u.request.scope.order}
	h.mu.Unlock()
	result, err := u.run.ledger.Result(saved)
	if err != nil {
		return u.halted(ctx, err)
	}
	return verdict{outcome: Skipped, value: result}
}

// compare names a step that a job has finished and would now get other inputs,
// or no longer run, and one of which that cannot be told. With loosely, a step
// that was not reached is let pass, since it is not known what it was run for.
func (h *rehearsal) compare(done []ledger.Done, loosely bool) (other, unsure string) {
	var furthest []int
	for _, d := range done {
		now, found := h.reached[d.Site]
		label := cmp.Or(now.label, d.Label, strings.Join(d.Step.Steps(), "/"))
		switch {
		case d.Target == "" || !d.Counts:
		// A call's inputs are in its key, so one that is found has the same.
		case found && !d.Open && d.Place == 0 && now.work.Fingerprint != d.Fingerprint:
			return label, ""
		case found:
			furthest = slices.MaxFunc([][]int{furthest, now.order}, slices.Compare)
		case !d.Concerns || d.Open:
		case h.isUnsure(d.Step):
			unsure = cmp.Or(unsure, label)
		case !loosely && (d.Batch == "" || d.Place != 0):
			return label, ""
		}
	}
	// A step that a check found done leaves no trace in the job, but the job has got past it.
	for _, d := range done {
		now, found := h.reached[d.Site]
		if found && now.checked && now.work.Fingerprint != d.Fingerprint && slices.Compare(now.order, furthest) < 0 {
			return now.label, ""
		}
	}
	return "", unsure
}

func (h *rehearsal) isUnsure(step ledger.Path) bool {
	path := step.Root()
	if h.unsure[path] {
		return true
	}
	for _, key := range step.Steps() {
		path = path.Child(key)
		if h.unsure[path] {
			return true
		}
	}
	return false
}

// names are those of the targets that it came to.
func (h *rehearsal) names() map[string]bool {
	names := map[string]bool{}
	for site := range h.reached {
		names[site.Target] = true
	}
	return names
}

// trace gathers the work that a call of a plan comes to, for a failure that is
// caught to stand only while all of that stays the same.
type trace struct {
	mu   sync.Mutex
	seen []ledger.Sighting
}

func (s scope) note(seen ...ledger.Sighting) {
	for _, t := range s.traces {
		t.mu.Lock()
		t.seen = append(t.seen, seen...)
		t.mu.Unlock()
	}
}

// noteTargets notes which targets a step has come to, and the digest of the plan that it calls, if any.
func (r *run) noteTargets(in scope, callee string, targets []*value.Target) {
	if in.traces != nil {
		digest := r.ledger.Digest(value.Strings(append(namesOf(targets), callee)))
		in.note(ledger.Sighting{Site: ledger.SiteOf(in.path, "", in.batches), Digest: digest, Looks: true})
	}
}

// departsFrom reports whether any of the work that both have come to differs.
func (t *trace) departsFrom(earlier []ledger.Sighting) bool {
	now := map[ledger.Site]string{}
	for _, seen := range t.seen {
		now[seen.Site] = seen.Digest
	}
	return slices.ContainsFunc(earlier, func(was ledger.Sighting) bool { return cmp.Or(now[was.Site], was.Digest) != was.Digest })
}

func isUnknown(err error) bool {
	_, unknown := errors.AsType[value.Unknown](err)
	return unknown
}
