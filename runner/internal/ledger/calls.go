package ledger

import (
	"slices"
	"strings"

	"pecdm/runner/journal"
)

// Which calls a plan's code makes shows only as it runs, so whether one has left the plan cannot be
// looked up. It is told from the calls that a run comes to, and from each one's place among them.

// place is a Nature's Place, with all that it is counted within.
type place struct {
	branch  Path
	machine machine
	batch   string
	number  int
}

func placeOf(site Site, m machine, number int) place {
	return place{branch: site.Step[:strings.LastIndex(string(site.Step), "/")], machine: m, batch: site.Batch, number: number}
}

// earlierCalls is what earlier runs of the job have recorded of the calls that code made.
type earlierCalls struct {
	// at holds the keys of the finished ones.
	at map[place][]string
	// wroteHere is the tick of the last that may have written files on this machine.
	wroteHere int64
}

func (j *Job) readEarlierCalls() (earlierCalls, error) {
	calls := earlierCalls{at: map[place][]string{}}
	for c, err := range j.ledger.checkpoints(j.root, nil) {
		if err != nil {
			return calls, err
		}
		if c.WritesHere {
			calls.wroteHere = max(calls.wroteHere, c.Intent.At)
		}
		if c.Place != 0 && c.Done.At != 0 && j.lapse(c.machine, c.site, c.Done.At) == Counts {
			at := placeOf(c.site, c.machine, c.Place)
			calls.at[at] = append(calls.at[at], c.key)
		}
	}
	return calls, nil
}

// WroteHereSince reports whether the plan itself may have changed files on this machine since the tick.
func (j *Job) WroteHereSince(tick int64) (bool, error) {
	calls, err := j.earlierCalls()
	return calls.wroteHere > tick, err
}

// displace marks, as a call starts, the finished one whose place it takes. That has
// been edited, or comes later now. If it is ever back in its place, it must run again.
func (r *Record) displace() ([]journal.Change, error) {
	calls, err := r.job.earlierCalls()
	if err != nil {
		return nil, err
	}
	var changes []journal.Change
	for _, key := range calls.at[placeOf(r.site, r.machine, r.unit.Nature.Place)] {
		if r.job.hasVisited(key) {
			continue
		}
		c, err := r.job.ledger.read(key)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(c.ReplacedBy, r.key) {
			c.Replaced, c.ReplacedBy = true, append(c.ReplacedBy, r.key)
			changes = append(changes, journal.Put(key, c.Checkpoint))
		}
	}
	return changes, nil
}

// allowForMove takes the mark off a call that has only moved down. It keeps it if
// one that succeeded in its old place has left the plan, as an edit does that is taken back.
func (r *Record) allowForMove() error {
	if !r.Replaced || r.Place == r.unit.Nature.Place {
		return nil
	}
	for _, key := range r.ReplacedBy {
		other, err := r.job.ledger.read(key)
		if err != nil {
			return err
		}
		if other.Done.At > r.Done.At && !r.job.hasVisited(key) {
			return nil
		}
	}
	r.Replaced = false
	return nil
}

// Finished is a call that is done in this job, and the machine that it was done on.
type Finished struct {
	MachineID string
	Done      Stamp
	Result    Saved
}

// Finished finds the latest at a site, for when its machine or its files cannot be asked. It is nil if there is none.
func (j *Job) Finished(site Site) (*Finished, error) {
	var latest *stored
	for c, err := range j.ledger.each(j.ledger.journal.Keys(checkpointPrefix + string(site.Step) + "@" + site.Target + "#")) {
		if err != nil {
			return nil, err
		}
		if c.site == site && (latest == nil || c.Intent.At > latest.Intent.At) {
			latest = &c
		}
	}
	if latest == nil || latest.Attempt != nil || latest.Failed || latest.Replaced || latest.Done.At == 0 ||
		j.lapse(latest.machine, site, latest.Done.At) != Counts {
		return nil, nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.visited[latest.key], j.visited[protectionKey(site.Step, site.Target)] = true, true
	return &Finished{MachineID: latest.machine.id, Done: latest.Done, Result: latest.Result}, nil
}

// passedByKeys lists the checkpoints of the calls that code did not make, although it has run through.
func (j *Job) passedByKeys() ([]string, error) {
	var keys []string
	for _, key := range j.ledger.journal.Keys(checkpointPrefix + string(j.root) + "/") {
		step, _ := splitKey(key, checkpointPrefix)
		if j.hasVisited(key) || !j.request.Plans.RanThrough(step) {
			continue
		}
		c, err := j.ledger.read(key)
		if err != nil {
			return nil, err
		}
		guard, err := get[protection](j.ledger, protectionKey(c.Step, c.Target))
		if err != nil {
			return nil, err
		}
		forOtherRun := slices.ContainsFunc(c.site.batchTargets(), func(name string) bool {
			return !j.targets[name] && j.record.Targets[name].unfinished()
		})
		if c.Place != 0 && guard.Machine == "" && !forOtherRun {
			keys = append(keys, key)
		}
	}
	return keys, nil
}
