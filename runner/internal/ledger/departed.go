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
		if !j.InPlan(step) {
			keys = append(keys, key)
		}
	}
	return keys
}

// replaced lists the checkpoints of the step whose place this new one has taken,
// as an edit of an unnamed step does. They go as soon as it starts, so that
// reverting the edit runs the old step again even if the job never finished.
func (r *Record) replaced() ([]string, error) {
	var keys []string
	for _, key := range r.job.departed() {
		if !strings.HasSuffix(key, "@"+r.site.Target+"#"+r.machine.id+r.site.Batch) {
			continue
		}
		c, err := r.job.ledger.read(key)
		if err != nil {
			return nil, err
		}
		if c.Position == r.unit.Nature.Position && len(c.leftovers()) == 0 {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func (j *Job) dropDeparted(settled func(Attempt) bool) (changes []journal.Change, abandoned []Attempt, _ error) {
	for c, err := range j.ledger.each(j.departedKeys()) {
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
