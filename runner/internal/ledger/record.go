package ledger

import (
	"strings"

	"pecdm/runner/journal"
	"pecdm/runner/value"
)

// Unit is one step on one machine, as the plan has it now.
type Unit struct {
	Site Site
	// MachineID tells the machine from others of its name, and Names are all that it goes by.
	MachineID string
	Names     []string
	Nature    Nature
	// Work has no tick.
	Work    Stamp
	Protect bool
	// InUse reports whether another name, which a record has for a machine with this id, is another machine's.
	InUse func(name string) bool
}

// Record is a unit's checkpoint and protection, for the one goroutine that works on it.
type Record struct {
	stored
	// Receipted is set by whoever has seen the open attempt's receipt, or has sent its start.
	Receipted bool
	// Release is called with each attempt whose receipt is no longer needed.
	Release func(attempt Attempt, repair bool)

	job        *Job
	unit       Unit
	protection protection
	orphans    []Orphan
}

// Load reads what the journal has on a unit.
func (j *Job) Load(u Unit) (*Record, error) {
	r := &Record{job: j, unit: u}
	r.key, r.site, r.machine = checkpointKey(u.Site, u.MachineID), u.Site, machine{u.Site.Target, u.MachineID}
	j.mu.Lock()
	j.visited[r.key], j.visited[r.protectionKey()] = true, true
	j.mu.Unlock()
	var err error
	r.Checkpoint, err = get[Checkpoint](j.ledger, r.key)
	if err != nil {
		return nil, err
	}
	if err := r.allowForMove(); err != nil {
		return nil, err
	}
	r.protection, err = get[protection](j.ledger, r.protectionKey())
	if err != nil {
		return nil, err
	}
	return r, r.findOrphans()
}

// Lapse says whether work that began on this machine at that tick still counts for the job.
func (r *Record) Lapse(at int64) Lapse { return r.job.lapse(r.machine, r.site, at) }

// Recent returns the tick of the step's last attempt if that came after the job
// last finished, and was not just for the sake of new targets. Otherwise it is zero.
func (r *Record) Recent() int64 { return r.job.recent(r.Checkpoint) }

func (j *Job) recent(c Checkpoint) int64 {
	if c.Intent.At < j.ended(c.Target) || c.Repeated {
		return 0
	}
	return c.Intent.At
}

// JobHasFinishedSince reports whether the job has gone all the way since the step was done.
func (r *Record) JobHasFinishedSince() bool { return r.Done.At < r.job.ended(r.Target) }

// ended is when the job last finished on the machine of that name.
func (j *Job) ended(name string) int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.targets[name] {
		return j.record.Targets[name].Ended
	}
	return j.record.Ended
}

// Later lists the steps that have run, or been found done, on this machine since this one finished,
// in this job, and that the run has yet to come to.
func (r *Record) Later() ([]Checkpoint, error) {
	var keys []string
	here := "@" + r.machine.name + "#" + r.machine.id
	for _, key := range r.job.ledger.journal.Keys(checkpointPrefix + string(r.job.root) + "/") {
		if strings.Contains(key+batchMark, here+batchMark) && !r.job.hasVisited(key) {
			keys = append(keys, key)
		}
	}
	var later []Checkpoint
	for c, err := range r.job.ledger.each(keys) {
		if err != nil {
			return nil, err
		}
		at := max(c.Intent.At, c.Done.At)
		if at > r.Done.At && r.Lapse(at) == Counts {
			c.Label = c.label()
			later = append(later, c.Checkpoint)
		}
	}
	return later, nil
}

func (j *Job) hasVisited(key string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.visited[key]
}

// Begin records the intent to make an attempt. secret says whether its inputs hold one.
func (r *Record) Begin(attempt Attempt, secret bool) error {
	c := r.Checkpoint
	c.Replaced, c.Repeated = false, r.Lapse(c.Done.At) == NewTargets && c.Done.Fingerprint == r.unit.Work.Fingerprint
	// Whatever has become of the attempt that replaced it, the step is due until it succeeds.
	if r.Replaced {
		c.Done.Fingerprint = ""
	}
	changes, written := r.job.take(r.machine)
	c.Failed = c.Failed || c.Attempt != nil && r.Receipted
	c.Attempt, c.Started, c.Secret, c.Intent = &attempt, false, secret, r.stamp()
	if r.unit.Protect {
		// The operator's permission holds until this attempt, or a later one, succeeds.
		c.Done = Stamp{}
		changes = append(changes, r.protect(true)...)
	}
	replaced, err := r.replaceOthers()
	if err != nil {
		return err
	}
	if err := r.save(c, append(changes, replaced...)...); err != nil {
		return err
	}
	written()
	r.Receipted = true
	return nil
}

// replaceOthers marks what a step that starts may be an edit of.
func (r *Record) replaceOthers() ([]journal.Change, error) {
	switch {
	case r.unit.Nature.Place != 0:
		return r.displace()
	case r.Step == "":
		return r.replaceDeparted()
	}
	return nil, nil
}

func (r *Record) stamp() Stamp {
	stamp := r.unit.Work
	stamp.At = r.job.ledger.journal.Tick()
	return stamp
}

// MarkStarted records that the open attempt has run, for when its receipt cannot show that.
func (r *Record) MarkStarted() error {
	c := r.Checkpoint
	c.Started = true
	return r.save(c)
}

// Fail ends the open attempt as a failure.
func (r *Record) Fail() error {
	c := r.Checkpoint
	c.Attempt, c.Started, c.Secret, c.Failed = nil, false, false, true
	return r.save(c, r.dropDoubt()...)
}

// End ends the open attempt as done, which a failure that was caught also is.
// A nil result is not saved.
func (r *Record) End(result *value.Hash) error {
	c := r.Checkpoint
	// The secrets of other inputs than today's are not known, and so would not be found.
	content := ordinary
	if c.Secret && c.Intent.Fingerprint != r.unit.Work.Fingerprint {
		content = suspect
	}
	var err error
	c.Result, err = r.job.ledger.results.save(result, content)
	if err != nil {
		return err
	}
	c.Done = c.Intent
	return r.saveDone(c)
}

// Adopt takes the step as done because its check passes. A result, if there is one, replaces the saved one.
func (r *Record) Adopt(result *value.Hash) error { return r.takeAsDone(result) }

// Assume takes the step as done on the operator's word, which changes the machine as running it would.
func (r *Record) Assume() error { return r.Claim(nil) }

// Claim is Adopt for a step that is from now on to count as this job's own work.
func (r *Record) Claim(result *value.Hash) error {
	changes, written := r.job.take(r.machine)
	if err := r.takeAsDone(result, changes...); err != nil {
		return err
	}
	written()
	return nil
}

func (r *Record) takeAsDone(result *value.Hash, more ...journal.Change) (err error) {
	c := r.Checkpoint
	if len(r.orphans) > 0 && result == nil {
		c.Result = r.orphans[0].result
	} else if c.Failed || c.Result.Caught || result != nil {
		c.Result, err = r.job.ledger.results.save(result, ordinary)
	}
	if err != nil {
		return err
	}
	c.Done, c.Replaced = r.stamp(), false
	return r.saveDone(c, more...)
}

func (r *Record) saveDone(c Checkpoint, more ...journal.Change) error {
	c.Attempt, c.Started, c.Secret, c.Failed = nil, false, false, false
	if r.unit.Protect && !c.Result.Caught {
		return r.save(c, append(more, r.protect(false)...)...)
	}
	return r.save(c, append(more, r.dropDoubt()...)...)
}

// Describe completes a checkpoint that is done, and lacks what later runs will
// need to know: one of format 1, or of a step that has gained a check or protection.
func (r *Record) Describe() error {
	c := r.Checkpoint
	if c.Done.Manner == "" {
		c.Done.Manner = r.unit.Work.Manner
	}
	if r.unit.Protect && !c.Result.Caught && !r.ProtectedHere() {
		return r.save(c, r.protect(false)...)
	}
	if c.Done == r.Done && c.Nature == r.unit.Nature {
		return nil
	}
	return r.save(c)
}

// SetRepair records the intent to make a repair or, with nil, that none is open.
func (r *Record) SetRepair(attempt *Attempt, receipted bool) error {
	c, old := r.Checkpoint, r.Repair
	c.Repair = attempt
	if old == nil || !receipted {
		return r.save(c)
	}
	if err := r.save(c, r.spend(*old)); err != nil {
		return err
	}
	r.Release(*old, true)
	return nil
}

// save writes the checkpoint, and then lets go of a receipt that it no longer names.
func (r *Record) save(c Checkpoint, more ...journal.Change) error {
	c.Step, c.Target, c.Nature = r.site.Step, r.site.Target, r.unit.Nature
	if !c.Replaced {
		c.ReplacedBy = nil
	}
	introduction, err := r.job.ledger.introduce(r.machine)
	if err != nil {
		return err
	}
	changes := append(append(more, introduction...), journal.Put(r.key, c))
	// An attempt that was never claimed has been fenced, and the fence stays.
	old := r.Attempt
	spent := old != nil && old != c.Attempt && r.Receipted
	if spent {
		changes = append(changes, r.spend(*old))
	}
	if err := r.job.ledger.write(changes...); err != nil {
		return err
	}
	r.Checkpoint = c
	if spent {
		r.Release(*old, false)
	}
	return nil
}

// LoadResult fetches a saved result, which is nil if there is none.
func (r *Record) LoadResult() (*value.Hash, error) { return r.job.ledger.Result(r.Result) }
