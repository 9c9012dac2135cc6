package ledger

import (
	"cmp"
	"slices"

	"pecdm/runner/journal"
)

// These read a journal of either format, and need no key.

// Listed is how one step stands on one machine.
type Listed struct {
	Step   Path
	Target string
	// Open is set while it has an attempt or a repair with no outcome.
	Open, Failed bool
	// Begun and Done are ticks, or zero.
	Begun, Done int64
}

// List returns all checkpoints, in the order in which they were last worked on.
func List(j *journal.Journal) ([]Listed, error) {
	var all []Listed
	for _, key := range j.Keys(checkpointPrefix) {
		c, err := journal.Get[Checkpoint](j, key)
		if err != nil {
			return nil, err
		}
		all = append(all, Listed{Step: c.Step, Target: c.Target, Open: c.Attempt != nil || c.Repair != nil, Failed: c.Failed,
			Begun: c.Intent.At, Done: c.Done.At})
	}
	slices.SortStableFunc(all, func(a, b Listed) int { return cmp.Compare(max(a.Begun, a.Done), max(b.Begun, b.Done)) })
	return all, nil
}

// Roots names the root plans that have jobs, and says whether the last run of each went all the way.
func Roots(j *journal.Journal) (map[string]bool, error) {
	finished, latest := map[string]bool{}, map[string]int64{}
	for _, key := range j.Keys(jobPrefix) {
		job, err := journal.Get[struct {
			Since, Ended int64
			Finished     bool
		}](j, key)
		if err != nil {
			return nil, err
		}
		plan, at := rootOfJob(key).Plan(), max(job.Since, job.Ended)
		if at >= latest[plan] {
			finished[plan], latest[plan] = job.Finished, at
		}
	}
	return finished, nil
}
