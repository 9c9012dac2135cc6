package ledger

import (
	"maps"
	"slices"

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
// Runs that share no target do not share it.
type Call struct {
	Checkpoint
	job     *Job
	site    Site
	batches Batches
	// outdated are the keys of the records that saving this one replaces.
	outdated []string
	// lastDone is when the step last finished for this run's targets or, if it never has, for any.
	lastDone int64
}

// Call reads the last record of a plan step.
func (j *Job) Call(step Path, batches Batches) (*Call, error) {
	call := &Call{job: j, site: SiteOf(step, "", batches), batches: batches}
	inRun := func(name string) bool { return j.targets[name] }
	outside := func(name string) bool { return !j.targets[name] }
	for c, err := range j.ledger.each(j.ledger.journal.Keys(checkpointPrefix + string(step) + "@")) {
		if err != nil {
			return nil, err
		}
		if c.site != call.site {
			continue
		}
		call.lastDone = max(call.lastDone, c.Done.At)
		if len(c.Targets) > 0 && !slices.ContainsFunc(c.Targets, inRun) {
			continue
		}
		if max(c.Done.At, c.Since) > max(call.Done.At, call.Since) {
			call.Checkpoint = c.Checkpoint
		}
		if !slices.ContainsFunc(c.Targets, outside) {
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

// End records the result of a plan that has run through, and the targets of its check.
func (c *Call) End(result *value.Hash, passed []string) error {
	return c.end(Checkpoint{Passed: passed}, result)
}

// Catch records a failure that later steps may act on.
func (c *Call) Catch(failure *value.Hash, fingerprint string, seen []Sighting) error {
	return c.end(Checkpoint{Done: Stamp{Fingerprint: fingerprint}, Seen: seen}, failure)
}

func (c *Call) end(record Checkpoint, result *value.Hash) (err error) {
	record.Result, err = c.job.ledger.results.save(result, false)
	if err != nil {
		return err
	}
	record.Done.At = c.job.ledger.journal.Tick()
	return c.save(record)
}

func (c *Call) save(record Checkpoint) error {
	record.Step, record.Targets = c.site.Step, slices.Sorted(maps.Keys(c.job.targets))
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
	for inner, err := range c.job.ledger.checkpoints(c.site.Step) {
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
