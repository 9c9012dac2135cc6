package ledger

import (
	"maps"
	"slices"
	"strings"

	"pecdm/runner/journal"
	"pecdm/runner/value"
)

// Sighting is work that a run came to, and a digest of all that decides what it does.
type Sighting struct {
	Site
	Digest string `json:"digest"`
	// Looks is set for work that changes nothing, and so takes no machine.
	Looks bool `json:"looks,omitempty"`
}

// Call is the checkpoint of a plan step that has a check or catches errors.
// Calls that share no target do not share it.
type Call struct {
	Checkpoint
	job     *Job
	site    Site
	batches Batches
	// about are the names of its targets, in order.
	about []string
	// outdated are the keys of the records that saving this one replaces.
	outdated []string
	// lastDone is when the step last finished for these targets or, if it never has, for any.
	lastDone int64
}

// Call reads the last record of a plan step. Without targets of its own, it is about those of the run.
func (j *Job) Call(step Path, batches Batches, targets []string) (*Call, error) {
	call := &Call{job: j, site: SiteOf(step, "", batches), batches: batches, about: slices.Sorted(slices.Values(targets))}
	if len(targets) == 0 {
		call.about = slices.Sorted(maps.Keys(j.targets))
	}
	keys := j.ledger.journal.Keys(checkpointPrefix + string(step) + "@")
	keys = slices.DeleteFunc(keys, func(key string) bool { return !strings.HasSuffix(key, call.site.Batch) })
	for c, err := range j.ledger.each(keys) {
		if err != nil {
			return nil, err
		}
		if c.site != call.site {
			continue
		}
		call.lastDone = max(call.lastDone, c.Done.At)
		others := lacking(call.about, c.Targets)
		if len(c.Targets) > 0 && len(others) == len(c.Targets) {
			continue
		}
		if max(c.Done.At, c.Since) > max(call.Done.At, call.Since) {
			call.Checkpoint = c.Checkpoint
		}
		if others == nil {
			call.outdated = append(call.outdated, c.key)
		}
	}
	if call.Step != "" {
		call.lastDone = call.Done.At
	}
	return call, nil
}

// Lapse records that what the plan did is no longer there.
func (c *Call) Lapse() error { return c.save(Checkpoint{Since: c.job.ledger.journal.Tick()}) }

// End records the result of a plan that has run through with those inputs.
func (c *Call) End(result *value.Hash, fingerprint string) error {
	return c.end(Checkpoint{Done: Stamp{Fingerprint: fingerprint}}, result)
}

// Catch records a failure that later steps may act on.
func (c *Call) Catch(failure *value.Hash, fingerprint string, seen []Sighting) error {
	return c.end(Checkpoint{Done: Stamp{Fingerprint: fingerprint}, Seen: seen}, failure)
}

func (c *Call) end(record Checkpoint, result *value.Hash) (err error) {
	record.Result, err = c.job.ledger.results.save(result, ordinary)
	if err != nil {
		return err
	}
	record.Done.At = c.job.ledger.journal.Tick()
	return c.save(record)
}

func (c *Call) save(record Checkpoint) error {
	record.Step, record.Targets = c.site.Step, c.about
	key := checkpointKey(c.site, c.job.ledger.Digest(value.Strings(record.Targets))[:8])
	if err := c.job.ledger.write(journal.Delete(c.outdated...), journal.Put(key, record)); err != nil {
		return err
	}
	c.Checkpoint, c.lastDone, c.outdated = record, record.Done.At, nil
	return nil
}

// Counts reports whether the call was made in this job, with no other job on its machines since.
func (c *Call) Counts() bool {
	j := c.job
	j.mu.Lock()
	defer j.mu.Unlock()
	worked := map[string]bool{}
	for _, seen := range c.Seen {
		worked[seen.Target] = worked[seen.Target] || !seen.Looks
	}
	for m, h := range j.holds {
		// A target that the call did not work on may be taken by this very job at a later step.
		if h.Since > c.Done.At && (worked[m.name] || j.targets[m.name] && h.Job != j.id) {
			return false
		}
	}
	return c.Done.At >= j.record.Since
}

// CutShort reports whether an earlier run left off inside the plan, other than
// at a failure. Its check may pass with work still to come.
func (c *Call) CutShort() (bool, error) {
	var begun, failed bool
	for inner, err := range c.job.ledger.checkpoints(c.site.Step, c.batches) {
		switch {
		case err != nil:
			return false, err
		case inner.Intent.At <= c.lastDone || !c.batches.include(inner.site) || !c.job.concerns(inner):
		case inner.Attempt != nil:
			return true, nil
		default:
			begun, failed = true, failed || inner.Failed
		}
	}
	return begun && !failed, nil
}

// Recent is Record's for the steps inside the plan: the latest on each of their sites.
func (c *Call) Recent() (map[Site]int64, error) {
	recent := map[Site]int64{}
	for inner, err := range c.job.ledger.checkpoints(c.site.Step, c.batches) {
		if err != nil {
			return nil, err
		}
		site := Site{Target: inner.Target, Batch: inner.site.Batch}
		recent[site] = max(recent[site], c.job.recent(inner.Checkpoint))
	}
	return recent, nil
}
