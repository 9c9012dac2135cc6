package ledger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"pecdm/runner/journal"
	"pecdm/runner/value"
)

type jobRecord struct {
	// Parameters holds a digest of each, to say which have changed.
	Parameters map[string]string `json:"parameters,omitempty"`
	// Since is when it last started from the top on the machines that are not its targets.
	Since int64 `json:"since,omitempty"`
	// Finished is cleared by any work that it starts. Ended is when it was last set.
	Finished bool             `json:"finished,omitempty"`
	Ended    int64            `json:"ended,omitempty"`
	Targets  map[string]share `json:"targets,omitempty"`
	// Groups holds all the members that each of Request's has had, and GroupOf is the last Request's.
	Groups  map[string][]string `json:"groups,omitempty"`
	GroupOf map[Path]string     `json:"group_of,omitempty"`
	// Inherited marks a job of format 1, which did not record its targets.
	Inherited bool `json:"inherited,omitempty"`
	// Round is a share's, for a job without targets.
	Round int64 `json:"round,omitempty"`
}

// hold says which job of a plan last changed a machine, and when it took it over.
type hold struct {
	Job   string `json:"job"`
	Since int64  `json:"since,omitempty"`
	// Widened is when that job last got new targets, if this machine was not among them.
	Widened int64 `json:"widened,omitempty"`
}

// Request describes the job that a run is for.
type Request struct {
	Root       Path
	Parameters *value.Hash
	// Former are the parameters as format 1 counted them.
	Former  *value.Hash
	Targets []Target
	// Groups holds the members of each group, glob or list that the plan names by itself, under a key for it.
	Groups map[string][]string
	// GroupOf holds the key of the one that each step names.
	GroupOf map[Path]string
	Plans   Plans
	// Repeats is set if the job is never resumed once it has finished.
	Repeats bool
}

// Plans knows which steps the plans have today.
type Plans interface {
	// Has reports whether a step is still in its plan, or may be.
	Has(step Path) bool
	// Gone reports whether a root plan is known to be no more.
	Gone(root Path) bool
	// Protects reports whether a step that is still there may be protected.
	Protects(step Path) bool
	// InCode reports whether it is up to a plan's code if a step is come to,
	// and RanThrough whether that code has run to its end in this run.
	InCode(step Path) bool
	RanThrough(step Path) bool
}

// Job is one plan with one set of parameters, as one run sees it. It is safe
// for concurrent use once it has begun.
type Job struct {
	ledger  *Ledger
	request Request
	root    Path
	id      string
	// targets are this run's. Every other machine is elsewhere.
	targets map[string]bool
	// stored is nil for a job that the journal does not have.
	stored *jobRecord
	// continues is set if it has a past: its own, or its predecessor's.
	continues bool
	// others are the plan's other jobs, by id.
	others map[string]jobRecord

	// These are what earlier runs left, and are read when first needed.
	departed     func() []string
	leftovers    func() (map[string][]Leftover, error)
	protections  func() (map[string][]string, error)
	earlierCalls func() (earlierCalls, error)
	// round names this run's readings.
	round int64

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
	// unsaved holds readings by their keys, until they are known to be durable.
	unsaved map[string]reading
	// recordedRound is the round that this run has last put its targets in.
	recordedRound int64
}

// Job finds the job that has those parameters, or makes one. It writes nothing.
func (l *Ledger) Job(request Request) (*Job, error) {
	j, err := l.readJob(request, l.Digest(request.Parameters))
	if err != nil {
		return nil, err
	}
	former := l.Digest(request.Former)
	if !j.continues && j.others[former].Inherited {
		j, err = l.readJob(request, former)
		if err != nil {
			return nil, err
		}
		j.rename(l.Digest(request.Parameters))
	}
	j.record.Parameters = map[string]string{}
	for name, v := range request.Parameters.All() {
		j.record.Parameters[name] = l.Digest(value.Array{value.String(name), v})[:8]
	}
	return j, nil
}

func (j *Job) rename(id string) {
	for m, h := range j.holds {
		if h.Job == j.id {
			h.Job = id
			j.holds[m], j.taking[m] = h, true
		}
	}
	j.id = id
}

func (l *Ledger) readJob(request Request, id string) (*Job, error) {
	root := request.Root
	j := &Job{ledger: l, request: request, root: root, id: id, targets: map[string]bool{}, others: map[string]jobRecord{},
		holds: map[machine]hold{}, taking: map[machine]bool{}, visited: map[string]bool{}, unsaved: map[string]reading{}}
	j.leftovers, j.protections = sync.OnceValues(j.readLeftovers), sync.OnceValues(l.readProtections)
	j.departed, j.earlierCalls = sync.OnceValue(j.departedKeys), sync.OnceValues(j.readEarlierCalls)
	for _, target := range request.Targets {
		j.targets[target.Name] = true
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
func (j *Job) Begin(start Start, identify Identify) error {
	now := j.ledger.journal.Tick()
	if start != Resume || !j.continues {
		j.restart(now, start == Fresh || !j.continues)
	}
	j.round = cmp.Or(j.lastRound(), now)
	merged, err := j.mergeRounds()
	if err != nil {
		return err
	}
	widened, grown := j.admitTargets(now, identify), j.admitGroups()
	if widened || len(grown) > 0 {
		j.widen(now, grown)
	}
	if !j.continues {
		j.reopening = true
		return nil
	}
	// Both always encode.
	before, _ := json.Marshal(j.stored)
	after, _ := json.Marshal(j.record)
	if len(j.taking)+len(merged) == 0 && bytes.Equal(before, after) {
		return nil
	}
	changes := append(merged, journal.Put(jobKey(j.root, j.id), j.record))
	for m := range j.taking {
		changes = append(changes, journal.Put(holdKey(j.root, m), j.holds[m]))
	}
	clear(j.taking)
	return j.ledger.write(changes...)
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
func (j *Job) lapse(m machine, site Site, at int64) Lapse {
	j.mu.Lock()
	defer j.mu.Unlock()
	held := j.holds[m]
	since, widened := j.since(m.name), held.Widened
	// What is done elsewhere for a batch goes with that batch's own targets.
	if batch := site.batchTargets(); batch != nil {
		widened = 0
		if j.targets[batch[0]] {
			since = 0
		}
		for _, name := range batch {
			since, widened = max(since, j.since(name)), max(widened, j.record.Targets[name].Joined)
		}
	}
	switch {
	case at < since:
		return NewJob
	case held.Job != j.id || at < held.Since:
		return OtherJob
	case at < widened:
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
	more, saved := j.pending()
	return append(changes, more...), func() {
		saved()
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.taking, m)
	}
}

// pending is take for what concerns no machine: the job's own record, and its readings. The caller holds the lock.
func (j *Job) pending() (changes []journal.Change, written func()) {
	begins, joins := j.setProgress(begun), j.setRound(j.round)
	if begins || joins {
		j.reopening = true
	}
	if j.reopening {
		// The map is never changed again before the run ends.
		changes = append(changes, journal.Put(jobKey(j.root, j.id), j.record))
	}
	readings := maps.Clone(j.unsaved)
	for key, r := range readings {
		changes = append(changes, journal.Put(key, r))
	}
	return changes, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.reopening = false
		for key := range readings {
			delete(j.unsaved, key)
		}
	}
}

// Finish records that the run has gone all the way, and forgets the steps that
// have left the plan. It keeps those whose attempt may still be running: of the
// leftovers, only the ones that are settled go, and it returns them. whole says
// that no step was left out, so that each has had its turn to claim an orphan.
func (j *Job) Finish(settled func(Attempt) bool, whole bool) ([]Attempt, error) {
	changes, abandoned, err := j.dropDeparted(settled)
	if err != nil {
		return nil, err
	}
	answered, err := j.answeredOrphans()
	if err != nil {
		return nil, err
	}
	if whole {
		changes = append(changes, answered...)
	}
	if j.setProgress(finished) {
		j.record.Ended = j.ledger.journal.Tick()
		if j.request.Repeats {
			j.setRound(0)
		}
		changes = append(changes, journal.Put(jobKey(j.root, j.id), j.record), journal.Delete(j.idleJobs()...),
			journal.Delete(j.spentReadings()...))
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
	s, isTarget := holder.Targets[c.Target]
	return !isTarget || s.Roles == nil && !holder.Inherited
}
