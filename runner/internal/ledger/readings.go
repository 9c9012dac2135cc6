package ledger

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"pecdm/runner/journal"
	"pecdm/runner/value"
)

// A reading is something that a plan's code was told, and might not be told again: the
// time, a file's content, an answer. It is saved so that a rerun takes the same way.
//
// Readings belong to a round, which lasts from a job's start at the top until its next.
// A job has a round for each set of targets that it was started on by itself.
type reading struct {
	At     int64 `json:"at"`
	Result Saved `json:"result"`
}

// Readings are those that earlier runs of a job have saved.
type Readings struct {
	job   *Job
	round int64
}

// Readings is for a job that has begun.
func (j *Job) Readings() Readings { return Readings{j, j.round} }

// Readings are those that a job which went on from the predecessor would have.
func (p *Predecessor) Readings() Readings { return Readings{p.job, p.job.lastRound()} }

// lastRound is the round that this run would go on with. It is zero if there is none,
// or if the work that relied on it no longer counts, because other jobs have run since.
func (j *Job) lastRound() (round int64) {
	if len(j.targets) == 0 {
		round = j.record.Round
	}
	for name := range j.targets {
		round = max(round, j.record.Targets[name].Round)
	}
	holdsAny := false
	for m, h := range j.holds {
		if h.Job != j.id && j.targets[m.name] && h.Since > round {
			return 0
		}
		holdsAny = holdsAny || h.Job == j.id
	}
	if !holdsAny {
		return 0
	}
	return round
}

// Apart is the error for targets that were begun by separate runs, whose code was told different things.
type Apart struct{ One, Other string }

func (a Apart) Error() string {
	return a.One + " and " + a.Other + " were begun by separate runs of this job, which read different values, such as the time"
}

// mergeRounds returns what brings into this run's round the readings of its targets' other rounds.
func (j *Job) mergeRounds() ([]journal.Change, error) {
	firstIn := map[int64]string{}
	for _, target := range slices.Backward(j.request.Targets) {
		firstIn[j.record.Targets[target.Name].Round] = target.Name
	}
	if firstIn[j.round] == "" {
		return nil, nil
	}
	var changes []journal.Change
	merged := map[string]reading{}
	for _, round := range slices.Sorted(maps.Keys(firstIn)) {
		if round == 0 || round == j.round || j.isOvertaken(firstIn[round], round) {
			continue
		}
		for _, key := range j.ledger.journal.Keys(roundPrefix(j.root, round)) {
			to := roundPrefix(j.root, j.round) + strings.TrimPrefix(key, roundPrefix(j.root, round))
			theirs, theirsErr := get[reading](j.ledger, key)
			ours, oursErr := get[reading](j.ledger, to)
			if ours.At == 0 {
				ours = merged[to]
			}
			agree, err := j.agree(ours, theirs)
			if err := cmp.Or(theirsErr, oursErr, err); err != nil {
				return nil, err
			}
			if !agree {
				return nil, Apart{firstIn[round], firstIn[j.round]}
			}
			if ours.At == 0 {
				merged[to], changes = theirs, append(changes, journal.Put(to, theirs))
			}
		}
	}
	return changes, nil
}

// agree is also true if the first was never read.
func (j *Job) agree(a, b reading) (bool, error) {
	if a.At == 0 {
		return true, nil
	}
	first, firstErr := j.ledger.Result(a.Result)
	second, secondErr := j.ledger.Result(b.Result)
	return j.ledger.Digest(first) == j.ledger.Digest(second), cmp.Or(firstErr, secondErr)
}

// isOvertaken reports whether another job has changed the target since the round began.
func (j *Job) isOvertaken(name string, round int64) bool {
	for m, h := range j.holds {
		if m.name == name && h.Job != j.id && h.Since > round {
			return true
		}
	}
	return false
}

// Get returns a saved reading and its tick. It is nil if there is none.
func (r Readings) Get(site Site) (*value.Hash, int64, error) {
	j := r.job
	saved, err := get[reading](j.ledger, readingKey(j.root, r.round, site))
	j.mu.Lock()
	since := j.since(site.Target)
	j.mu.Unlock()
	// The job may have started over on one target of the round.
	if err != nil || j.targets[site.Target] && saved.At < since {
		return nil, 0, err
	}
	result, err := j.ledger.Result(saved.Result)
	return result, saved.At, err
}

// Remember has a reading saved with the job's next intent. Until then nothing
// has relied on it, so a rerun had better read it again.
func (j *Job) Remember(site Site, result *value.Hash) error {
	saved, err := j.ledger.results.save(result, confidential)
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unsaved[readingKey(j.root, j.round, site)] = reading{At: j.ledger.journal.Tick(), Result: saved}
	return nil
}

// SaveReadings makes those so far durable at once.
func (j *Job) SaveReadings() error {
	j.mu.Lock()
	changes, written := j.pending()
	j.mu.Unlock()
	if err := j.ledger.write(changes...); err != nil {
		return err
	}
	written()
	return nil
}

// setRound puts this run's targets in a round, and reports whether that changed anything.
func (j *Job) setRound(round int64) (changed bool) {
	if round != 0 && round == j.recordedRound {
		return false
	}
	j.recordedRound = round
	if len(j.targets) == 0 {
		changed, j.record.Round = j.record.Round != round, round
	}
	for name := range j.targets {
		s := j.record.Targets[name]
		changed, s.Round = changed || s.Round != round, round
		j.record.Targets[name] = s
	}
	return changed
}

// spentReadings lists the keys of those whose round no job of the plan will go on with.
func (j *Job) spentReadings() []string {
	live := map[string]bool{}
	note := func(record jobRecord) {
		live[strconv.FormatInt(record.Round, 10)] = true
		for _, s := range record.Targets {
			live[strconv.FormatInt(s.Round, 10)] = true
		}
	}
	note(j.record)
	for _, h := range j.holds {
		if h.Job != j.id {
			note(j.others[h.Job])
		}
	}
	var spent []string
	prefix := readingPrefix + string(j.root) + "#"
	for _, key := range j.ledger.journal.Keys(prefix) {
		round, _, _ := strings.Cut(strings.TrimPrefix(key, prefix), "/")
		if !live[round] {
			spent = append(spent, key)
		}
	}
	return spent
}
