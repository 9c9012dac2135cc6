package ledger

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"pecdm/runner/journal"
	"pecdm/runner/value"
)

type jobRecord struct {
	// Parameters holds a digest of each, to say which have changed.
	Parameters map[string]string `json:"parameters,omitempty"`
	// Since is when it last started from the top, and Widened when it last got new targets.
	Since   int64 `json:"since,omitempty"`
	Widened int64 `json:"widened,omitempty"`
	// Finished is cleared by any work that it starts. Ended is when it was last set.
	Finished bool             `json:"finished,omitempty"`
	Ended    int64            `json:"ended,omitempty"`
	Targets  map[string]share `json:"targets,omitempty"`
	// Inherited marks a job of format 1, which did not record its targets.
	Inherited bool `json:"inherited,omitempty"`
}

// share is how a job stands on one of its targets.
type share struct {
	Since int64    `json:"since,omitempty"`
	Ended int64    `json:"ended,omitempty"`
	State progress `json:"state"`
}

type progress string

const (
	begun progress = "begun"
	// left is unfinished, and was no target of the job's last run.
	left     progress = "left"
	finished progress = "finished"
)

// hold says which job of a plan last changed a machine, and when it took it over.
type hold struct {
	Job   string `json:"job"`
	Since int64  `json:"since,omitempty"`
}

// Job is one plan with one set of parameters, as one run sees it. It is safe
// for concurrent use once it has begun.
type Job struct {
	// InPlan reports whether the plan still has a step, or may have.
	InPlan func(Path) bool

	ledger *Ledger
	root   Path
	id     string
	// targets are this run's. Every other machine is elsewhere.
	targets map[string]bool
	// stored is nil for a job that the journal does not have.
	stored *jobRecord
	// continues is set if it has a past: its own, or its predecessor's.
	continues bool
	// others are the plan's other jobs, by id.
	others map[string]jobRecord

	// These are what earlier runs left, and are read when first needed.
	departed    func() []string
	leftovers   func() (map[string][]Leftover, error)
	protections func() (map[string][]string, error)

	mu     sync.Mutex
	record jobRecord
	// progress is the state that this run has last put its targets in.
	progress progress
	holds    map[machine]hold
	// taking holds the machines that this run has taken, until that is known to be durable.
	taking map[machine]bool
	// reopening is likewise set while the journal may lack the job, or still call it finished.
	reopening bool
	// visited holds the keys of the checkpoints and protections that this run has come to.
	visited map[string]bool
}

// Job finds the job that has those parameters, or makes one. It writes nothing.
func (l *Ledger) Job(root Path, parameters *value.Hash, targets []string) (*Job, error) {
	j, err := l.readJob(root, l.Digest(parameters), targets)
	if err != nil {
		return nil, err
	}
	j.record.Parameters = map[string]string{}
	for name, v := range parameters.All() {
		j.record.Parameters[name] = l.Digest(value.Array{value.String(name), v})[:8]
	}
	return j, nil
}

func (l *Ledger) readJob(root Path, id string, targets []string) (*Job, error) {
	j := &Job{ledger: l, root: root, id: id, targets: map[string]bool{}, others: map[string]jobRecord{},
		holds: map[machine]hold{}, taking: map[machine]bool{}, visited: map[string]bool{}}
	j.leftovers, j.protections = sync.OnceValues(j.readLeftovers), sync.OnceValues(l.readProtections)
	j.departed = sync.OnceValue(j.departedKeys)
	for _, name := range targets {
		j.targets[name] = true
	}
	var err error
	for _, key := range l.journal.Keys(jobKey(root, "")) {
		j.others[strings.TrimPrefix(key, jobKey(root, ""))], err = get[jobRecord](l, key)
		if err != nil {
			return nil, err
		}
	}
	own, found := j.others[id]
	if found {
		j.stored, j.record, j.continues = &own, own, true
		delete(j.others, id)
	}
	shares := map[string]share{}
	maps.Copy(shares, j.record.Targets)
	j.record.Targets = shares

	prefix := holdPrefix + string(root) + "/"
	for _, key := range l.journal.Keys(prefix) {
		j.holds[splitMachine(strings.TrimPrefix(key, prefix))], err = get[hold](l, key)
		if err != nil {
			return nil, err
		}
	}
	return j, nil
}

// Start says what a run does about the work that its job has finished.
type Start int

const (
	// Resume keeps it.
	Resume Start = iota
	// Again keeps it only if the job is unfinished.
	Again
	// Fresh never keeps it.
	Fresh
)

// Begin records how the run starts. It writes nothing for a job that only
// resumes, nor for a new one, which has nothing to lose until it starts work.
func (j *Job) Begin(start Start) error {
	now := j.ledger.journal.Tick()
	switch {
	case start == Fresh || !j.continues:
		j.record.Since, j.record.Targets = now, map[string]share{}
	case start == Again && !j.record.unfinishedOn(j.targets):
		j.record.Since = now
		maps.DeleteFunc(j.record.Targets, func(name string, _ share) bool { return j.targets[name] })
	}
	if j.record.Since == now {
		j.record.Finished = false
	}
	j.admitTargets(now)

	if !j.continues {
		j.reopening = true
		return nil
	}
	stored := j.record
	if len(stored.Targets) == 0 {
		stored.Targets = nil
	}
	if len(stored.Parameters) == 0 {
		stored.Parameters = nil
	}
	if len(j.taking) == 0 && reflect.DeepEqual(j.stored, &stored) {
		return nil
	}
	changes := []journal.Change{journal.Put(jobKey(j.root, j.id), stored)}
	for m := range j.taking {
		changes = append(changes, journal.Put(holdKey(j.root, m), j.holds[m]))
	}
	clear(j.taking)
	return j.ledger.write(changes...)
}

// unfinishedOn reports whether work is left on any of the targets or, with none, at all.
func (r jobRecord) unfinishedOn(targets map[string]bool) bool {
	if len(targets) == 0 || r.Inherited && len(r.Targets) == 0 {
		return !r.Finished
	}
	for name := range targets {
		state := r.Targets[name].State
		if state == begun || state == left {
			return true
		}
	}
	return false
}

// admitTargets notes this run's targets. One that is new makes the work done
// elsewhere due again, and so does one that the job has lost to another, or left half way.
func (j *Job) admitTargets(now int64) {
	lost := map[string]bool{}
	for m, h := range j.holds {
		lost[m.name] = lost[m.name] || h.Job != j.id && h.Since > max(j.record.Since, j.record.Widened)
	}
	if len(j.targets) == 0 {
		clear(j.record.Targets)
	}
	for name, s := range j.record.Targets {
		if s.State == begun && !j.targets[name] {
			s.State = left
			j.record.Targets[name] = s
		}
	}
	for name := range j.targets {
		s, known := j.record.Targets[name]
		if known && s.State != left && !lost[name] {
			continue
		}
		if !known {
			s.Since = j.record.Since
		}
		s.State = begun
		j.record.Targets[name] = s
		j.record.Finished = false
		if !j.record.Inherited && j.record.Since != now {
			j.record.Widened = now
		}
	}
	j.record.Inherited = false
}

// idleJobs lists the keys of the plan's other jobs that hold no machine, and so have nothing that counts.
func (j *Job) idleJobs() []string {
	busy := map[string]bool{jobKey(j.root, j.id): true}
	for _, h := range j.holds {
		busy[jobKey(j.root, h.Job)] = true
	}
	return slices.DeleteFunc(j.ledger.journal.Keys(jobKey(j.root, "")), func(key string) bool { return busy[key] })
}

// Lapse says why finished work no longer counts.
type Lapse int

const (
	Counts Lapse = iota
	NewJob
	OtherJob
	NewTargets
)

// lapse judges work that began on a machine at that tick.
func (j *Job) lapse(m machine, inBatch bool, at int64) Lapse {
	j.mu.Lock()
	defer j.mu.Unlock()
	held := j.holds[m]
	switch {
	case at < j.since(m.name):
		return NewJob
	case held.Job != j.id || at < held.Since:
		return OtherJob
	// Each batch has its own checkpoints for what it does elsewhere.
	case !j.targets[m.name] && !inBatch && at < j.record.Widened:
		return NewTargets
	}
	return Counts
}

// since is when the job last started from the top on the machine of that name.
func (j *Job) since(name string) int64 {
	s, isTarget := j.record.Targets[name]
	if isTarget && j.targets[name] {
		return s.Since
	}
	return j.record.Since
}

// take returns what must be written with any work that the job starts on a
// machine, and a function to call once it has been.
func (j *Job) take(m machine) (changes []journal.Change, written func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	held, found := j.holds[m]
	if !found || held.Job != j.id {
		j.holds[m], j.taking[m] = hold{Job: j.id, Since: j.ledger.journal.Tick()}, true
	}
	if j.taking[m] {
		changes = append(changes, journal.Put(holdKey(j.root, m), j.holds[m]))
	}
	if j.setProgress(begun) {
		j.reopening = true
	}
	if j.reopening {
		// The map is never changed again before the run ends.
		changes = append(changes, journal.Put(jobKey(j.root, j.id), j.record))
	}
	return changes, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.taking, m)
		j.reopening = false
	}
}

// setProgress puts the job and this run's targets in a state, and reports whether that changed anything.
func (j *Job) setProgress(state progress) bool {
	changed := j.record.Finished != (state == finished)
	j.record.Finished = state == finished
	if j.progress == state {
		return changed
	}
	j.progress = state
	now := j.ledger.journal.Tick()
	for name := range j.targets {
		s := j.record.Targets[name]
		if s.State == state {
			continue
		}
		s.State, changed = state, true
		if state == finished {
			s.Ended = now
		}
		j.record.Targets[name] = s
	}
	return changed
}

// Finish records that the run has gone all the way, and forgets the steps that
// have left the plan. It keeps those whose attempt may still be running: of the
// leftovers, only the ones that are settled go, and it returns them.
func (j *Job) Finish(settled func(Attempt) bool) ([]Attempt, error) {
	changes, abandoned, err := j.dropDeparted(settled)
	if err != nil {
		return nil, err
	}
	answered, err := j.answeredOrphans()
	if err != nil {
		return nil, err
	}
	changes = append(changes, answered...)
	if j.setProgress(finished) {
		j.record.Ended = j.ledger.journal.Tick()
		changes = append(changes, journal.Put(jobKey(j.root, j.id), j.record), journal.Delete(j.idleJobs()...))
	}
	return abandoned, j.ledger.write(changes...)
}

// concerns reports whether a checkpoint is on one of this run's targets, or
// elsewhere. Work on the targets of other runs is not its business.
func (j *Job) concerns(c stored) bool {
	if j.targets[c.Target] {
		return true
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	holder, isOther := j.others[j.holds[c.machine].Job]
	if !isOther {
		holder = j.record
	}
	_, isTarget := holder.Targets[c.Target]
	return !isTarget
}
