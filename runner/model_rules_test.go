package runner_test

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"pecdm/runner"
)

// unit is one step on one machine.
type unit struct{ step, on string }

// model judges the engine by what really happened. It never reads the journal.
type model struct {
	*world
	clock     int
	histories map[unit]*history
	// inFlight are the starts that were sent, and neither claimed nor fenced.
	inFlight map[string]unit
	// through holds the plan steps whose steps have all been got through.
	through    map[string]bool
	violations []string

	// These are of the current real run.
	outcomes      map[unit]runner.Outcome
	ran, repaired map[unit]bool
	// inherited is set when it found an earlier run's work to collect.
	inherited bool
}

type history struct {
	// These outlast the machine.
	intendedAt, startedAt int
	// met is set once the step has had this machine as a target, and seen once it was reported done there.
	met, seen bool
	// guarded is set while a protected step is known to be done, with no leave to replace it.
	guarded bool

	onMachine
}

type onMachine struct {
	// last is the latest attempt, and version and at say what it was of and when.
	last        *receipt
	version, at int
	// finished is set while the step's work stands, and known once the engine has said so.
	finished, known bool
	// redo and assumed are the operator's word, or a plan's failing check.
	redo, assumed bool
	// widened is set when a step has gained a target since, and runs on other machines than this.
	widened bool
}

func (m *model) require(holds bool, format string, args ...any) {
	if !holds {
		m.violations = append(m.violations, fmt.Sprintf(format, args...))
		m.note("VIOLATION: "+format, args...)
	}
}

func (m *model) tick() int {
	m.clock++
	return m.clock
}

func (m *model) of(u unit) *history {
	if m.histories[u] == nil {
		m.histories[u] = &history{}
	}
	return m.histories[u]
}

func unitsOf(nodes ...*node) (units []unit) {
	for _, n := range nodes {
		for _, leaf := range n.leaves() {
			for _, on := range leaf.machines() {
				if !leaf.off() {
					units = append(units, unit{leaf.Name, on})
				}
			}
		}
	}
	return units
}

// watchFired reports whether a step that one of watchers watches has run since
// a moment, as it concerns the machine on. An intent that came to nothing may
// set a watch off, but only a start surely does.
func (m *model) watchFired(watchers []*node, on string, since int, surely bool) bool {
	for u, h := range m.histories {
		names := []string{u.step, m.nodes[u.step].top().Name}
		if !slices.ContainsFunc(watchers, func(n *node) bool { return slices.Contains(n.Watch, names[0]) || slices.Contains(n.Watch, names[1]) }) {
			continue
		}
		var here history
		if found := m.histories[unit{u.step, on}]; found != nil {
			here = *found
		}
		if surely && h.startedAt > since && (u.on == on || !here.met) || !surely && h.intendedAt > since && (u.on == on || !here.seen) {
			return true
		}
	}
	return false
}

func good(outcome runner.Outcome) bool {
	return slices.Contains([]runner.Outcome{runner.Ran, runner.Verified, runner.Skipped, runner.Repaired}, outcome)
}

// passed reports whether this run has got a unit behind it.
func (m *model) passed(u unit) bool {
	return good(m.outcomes[u]) || m.outcomes[u] != "" && m.nodes[u.step].Catch
}

func (m *model) requireNeeds(u unit) {
	for _, n := range m.nodes[u.step].lineage() {
		m.require(!n.Off, "%v went ahead, though its 'when' is false", u)
		for _, name := range slices.Concat(n.Needs, n.Watch) {
			need := m.nodes[name]
			for _, needed := range unitsOf(need) {
				skipped := need.children != nil && (need.Catch || good(m.outcomes[unit{name, needed.on}]))
				otherBatch := n.parent != nil && n.parent.Batch > 0 && needed.on != u.on
				m.require(m.passed(needed) || skipped || otherBatch, "%v went ahead before %v, which it needs", u, needed)
			}
		}
		machines := n.machines()
		if n.Batch > 0 && (n.parent == nil || n.parent.Batch == 0) && n.Name != u.step == (n.children != nil) {
			for _, earlier := range unitsOf(n) {
				if slices.Index(machines, earlier.on)/n.Batch < slices.Index(machines, u.on)/n.Batch {
					m.require(m.passed(earlier), "%v went ahead before %v, of an earlier batch", u, earlier)
				}
			}
		}
	}
}

// widened notes that a step's list of targets has grown, so that the unchecked work on other machines may be due again.
func (m *model) widened(list []string) {
	for u, h := range m.histories {
		h.widened = h.widened || !slices.Contains(list, u.on) && !m.nodes[u.step].Check
	}
}

func (m *model) intended(u unit) { m.of(u).intendedAt = m.tick() }

func (m *model) sent(u unit, id string) {
	m.require(!slices.Contains(slices.Collect(maps.Values(m.inFlight)), u), "%v was sent again, though an earlier start may yet arrive", u)
	m.inFlight[id] = u
}

func (m *model) fenced(id string) { delete(m.inFlight, id) }

// started holds each start to a reason.
func (m *model) started(r *receipt, id string) {
	delete(m.inFlight, id)
	u, n, h, machine := r.unit, m.nodes[r.step], m.of(r.unit), m.machines[r.on]
	m.requireNeeds(u)
	for _, other := range machine.receipts {
		m.require(other.unit != u || other.state != runner.Running, "%v runs twice at once", u)
	}
	thing := machine.things[u.step]
	if r.repair {
		m.require(thing == "broken", "%v was repaired, though it was %q", u, thing)
		m.repaired[u] = true
		return
	}
	m.require(!n.ReadOnly, "%v is read-only, and needs no receipt", u)
	m.require(!n.Check || thing != "broken" && thing != "conflict", "%v ran over what was %s", u, thing)
	m.require(!h.guarded, "%v is protected, and ran again unasked", u)
	due := h.redo || h.widened || h.version != n.Version || m.watchFired(n.lineage(), u.on, h.at, false)
	m.require(!h.finished || due, "%v was finished, and ran again", u)
	m.require(h.last == nil || h.last.state != runner.Lost || n.Check || n.idempotent() || h.redo || h.assumed, "%v was lost, and ran again on a guess", u)
	h.startedAt, m.ran[u] = m.tick(), true
	h.onMachine = onMachine{last: r, version: n.Version, at: h.startedAt, known: h.known}
}

func (m *model) ended(r *receipt) {
	if !r.repair {
		m.of(r.unit).finished = r.fate == succeeds
	}
}

func (m *model) looked(u unit, state string) {
	n, h := m.nodes[u.step], m.of(u)
	m.requireNeeds(u)
	switch {
	case n.children == nil:
		// Work that was never seen to pass its check has not finished.
		unconfirmed := h.last != nil && slices.Contains(slices.Collect(maps.Values(m.machines[u.on].receipts)), h.last)
		if state == "absent" || state == "partial" || unconfirmed && state != "ok" && state != "busy" {
			h.finished = false
		}
	case state == "absent" && m.through[n.Name]:
		for _, leaf := range n.children {
			for _, on := range []string{"a", "b", "c"} {
				m.of(unit{leaf.Name, on}).redo = m.of(unit{leaf.Name, on}).redo || !leaf.Check
			}
		}
	}
}

// reported holds the engine to its word that a step is done.
func (m *model) reported(entry runner.Entry) {
	u := unit{path.Base(entry.Step), entry.Target}
	n := m.nodes[u.step]
	if n.children != nil && entry.Outcome == runner.Failed {
		m.of(unit{n.Name, ""}).at = m.tick()
	}
	// A plan is got through even if none of its steps applies.
	if n.parent != nil && entry.Outcome == runner.Skipped && len(unitsOf(n.parent)) == 0 {
		m.through[n.parent.Name] = true
	}
	if m.outcomes[u] = entry.Outcome; u.on == "" || n.children != nil {
		return
	}
	h := m.of(u)
	if n.parent != nil {
		m.through[n.parent.Name] = m.through[n.parent.Name] || !slices.ContainsFunc(unitsOf(n.parent), func(u unit) bool { return !m.passed(u) })
		m.of(unit{n.parent.Name, ""}).at = m.tick()
	}
	if n.Catch && !n.Check && entry.Outcome == runner.Failed && entry.Result.Hash("_error").Text("kind") == "test/failed" {
		h.finished = true
	}
	if !good(entry.Outcome) || n.ReadOnly {
		return
	}
	caught := n.Catch && !n.Check && h.last != nil && h.last.state == runner.Ended && h.last.fate != succeeds
	m.require(h.last == nil || h.last.state != runner.Running, "%v was called %s while it ran", u, entry.Outcome)
	if n.Check {
		m.require(m.machines[u.on].things[u.step] == "ok", "%v was called %s, but is not there", u, entry.Outcome)
	} else {
		m.require(h.finished || h.assumed || caught, "%v was called %s, but never finished", u, entry.Outcome)
	}
	if !n.protected() && !h.assumed {
		m.require(!h.known || h.version == n.Version, "%v was called %s, but its edit never ran", u, entry.Outcome)
		m.require(!m.watchFired(n.lineage(), u.on, h.at, true), "%v was called %s, but its watch is pending", u, entry.Outcome)
	}
	if !h.known && !h.finished {
		h.version = n.Version // adopted
	}
	h.known, h.seen, h.guarded = true, true, n.protected() && !caught
	h.finished = h.finished || n.Check && h.last == nil
}

// succeeded judges a run that ended well.
func (m *model) succeeded() {
	for _, u := range unitsOf(m.steps...) {
		n, h := m.nodes[u.step], m.of(u)
		if m.passed(u) {
			continue
		}
		// Only a plan step's check, or its caught failure, excuses its steps, and not from its watch.
		m.require(n.parent != nil && (n.parent.Check || n.parent.Catch), "the run succeeded without %v", u)
		m.require(h.last == nil || h.last.state != runner.Running || n.parent == nil || n.parent.Catch || n.Catch, "the run succeeded while %v ran", u)
		if n.parent != nil && !n.protected() && !n.ReadOnly && !h.assumed {
			since, failed := h.at, m.outcomes[unit{n.parent.Name, ""}] == runner.Skipped
			if failed {
				since = m.of(unit{n.parent.Name, ""}).at
			}
			skipped := failed || !slices.ContainsFunc(n.machines(), func(on string) bool { return !good(m.outcomes[unit{n.parent.Name, on}]) })
			entered := slices.ContainsFunc(unitsOf(n.parent), func(u unit) bool { return m.outcomes[u] != "" })
			m.require(!skipped || entered || !m.watchFired([]*node{n.parent}, u.on, since, true), "%v was passed over with its plan's watch pending", u)
		}
	}
}

// foretold holds a run that met no new fault to what its dry run said.
func (m *model) foretold(forecast *runner.Report) {
	said, unsure := map[unit]runner.Entry{}, false
	for _, entry := range forecast.Entries {
		said[unit{path.Base(entry.Step), entry.Target}] = entry
		unsure = unsure || entry.Outcome == runner.Unknown
	}
	for _, u := range unitsOf(m.steps...) {
		entry, named := said[u]
		switch top := said[unit{m.nodes[u.step].top().Name, u.on}]; {
		case entry.Outcome == runner.Unknown, !named && (unsure || top.Outcome.Pending()):
		case entry.Outcome == runner.WouldRepair:
			m.require(m.repaired[u] || m.inherited, "%v was not repaired, as the dry run said", u)
		case entry.Outcome == runner.WouldRun:
			m.require(m.ran[u] || m.inherited, "%v did not run, as the dry run said", u)
		default:
			m.require(!m.ran[u] && !m.repaired[u], "%v was changed, where the dry run said %q", u, entry.Outcome)
		}
	}
}

// granted notes what a command's flags allow.
func (m *model) granted(job runner.Job) {
	names := func(selectors []string, u unit) bool {
		n := m.nodes[u.step]
		exact := path.Join("/", n.top().Name, n.Name)
		if n.parent == nil {
			exact = "/" + n.Name
		}
		return slices.ContainsFunc([]string{n.Name, n.top().Name, exact}, func(name string) bool {
			return slices.Contains(selectors, name) || slices.Contains(selectors, name+"@"+u.on)
		})
	}
	for _, n := range m.nodes {
		for on, machine := range m.machines {
			u := unit{n.Name, on}
			h := m.of(u)
			h.met = h.met || slices.Contains(n.machines(), on)
			h.redo = h.redo || names(job.Redo, u) || job.Fresh && !n.Check
			h.guarded = h.guarded && !slices.Contains(job.AllowReplace, on)
			if names(job.AssumeDone, u) {
				// An honest operator has seen to it.
				h.assumed, machine.things[n.Name] = true, "ok"
			}
		}
	}
}
