package ledger

import (
	"slices"
	"strings"

	"pecdm/runner/journal"
)

// departedKeys lists the checkpoints of the steps that have left the plan.
func (j *Job) departedKeys() []string {
	var keys []string
	for _, key := range j.ledger.journal.Keys(checkpointPrefix + string(j.root) + "/") {
		step, _ := splitKey(key, checkpointPrefix)
		if !j.request.Plans.Has(step) {
			keys = append(keys, key)
		}
	}
	return keys
}

// replaceDeparted marks, as a new step starts, those that have left the plan. It
// may be one of them after an edit, and if that is reverted before the job has
// finished, the old step must run again.
func (r *Record) replaceDeparted() ([]journal.Change, error) {
	var changes []journal.Change
	for _, key := range r.job.departed() {
		if !strings.HasSuffix(key, "@"+r.site.Target+"#"+r.machine.id+r.site.Batch) {
			continue
		}
		c, err := r.job.ledger.read(key)
		if err != nil {
			return nil, err
		}
		if !c.Replaced {
			c.Replaced = true
			changes = append(changes, journal.Put(key, c.Checkpoint))
		}
	}
	return changes, nil
}

func (j *Job) dropDeparted(settled func(Attempt) bool) (changes []journal.Change, abandoned []Attempt, _ error) {
	passedBy, err := j.passedByKeys()
	if err != nil {
		return nil, nil, err
	}
	for c, err := range j.ledger.each(append(j.departedKeys(), passedBy...)) {
		if err != nil {
			return nil, nil, err
		}
		open := c.leftovers()
		if !j.concerns(c) || slices.ContainsFunc(open, func(l Leftover) bool { return !settled(l.Attempt) }) {
			continue
		}
		changes = append(changes, journal.Delete(c.key))
		for _, leftover := range open {
			changes, abandoned = append(changes, c.spend(leftover.Attempt)), append(abandoned, leftover.Attempt)
		}
	}
	return changes, abandoned, nil
}
