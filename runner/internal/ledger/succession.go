package ledger

import (
	"cmp"
	"maps"
	"slices"
)

// Predecessor is a job of the same plan with other parameters, which has changed machines last.
type Predecessor struct {
	job *Job
	// Unfinished is set if it left off on this run's targets.
	Unfinished bool
	// Inherited is set if format 1 recorded it, and so its parameters may be these after all.
	Inherited bool
	// Changed names the parameters that differ, as far as that is known.
	Changed []string
}

// Predecessor finds the last job to have left off on this run's targets, or
// else the last of all. It is nil if no other job holds a machine.
func (j *Job) Predecessor() (*Predecessor, error) {
	latest := map[string]int64{}
	for _, h := range j.holds {
		if h.Job != j.id {
			latest[h.Job] = max(latest[h.Job], h.Since)
		}
	}
	if len(latest) == 0 {
		return nil, nil
	}
	ids := slices.SortedFunc(maps.Keys(latest), func(a, b string) int { return cmp.Compare(latest[b], latest[a]) })
	unfinished := slices.IndexFunc(ids, j.leftOffBy)
	other, err := j.ledger.readJob(j.request, ids[max(unfinished, 0)])
	if err != nil {
		return nil, err
	}
	p := &Predecessor{job: other, Unfinished: unfinished >= 0, Inherited: other.record.Inherited}
	if !p.Inherited && other.record.Parameters != nil {
		p.Changed = differing(j.record.Parameters, other.record.Parameters)
	}
	return p, nil
}

// leftOffBy reports whether another job is unfinished on any of this run's targets that no third has taken since.
func (j *Job) leftOffBy(id string) bool {
	other, untaken := j.others[id], maps.Clone(j.targets)
	for m, h := range j.holds {
		if h.Job != id && h.Since > other.Targets[m.name].Since {
			delete(untaken, m.name)
		}
	}
	return (len(untaken) > 0 || len(j.targets) == 0) && other.unfinishedOn(untaken)
}

func differing(a, b map[string]string) []string {
	names := slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b)))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return a[name] == b[name] })
}

// Displaced reports whether the job holds no machine, or has lost one of this run's targets to another.
func (j *Job) Displaced() bool {
	holdsAny := false
	for m, h := range j.holds {
		if h.Job != j.id && j.targets[m.name] {
			return true
		}
		holdsAny = holdsAny || h.Job == j.id
	}
	return !holdsAny
}

// KeepsTarget reports whether any of this run's targets was last changed by this job.
func (j *Job) KeepsTarget() bool {
	for m, h := range j.holds {
		if h.Job == j.id && j.targets[m.name] {
			return true
		}
	}
	return false
}

// Done is a step that has finished on a target or, if Open, may have.
type Done struct {
	Site
	Nature
	Fingerprint string
	At          int64
	Result      Saved
	Open        bool
	// Counts is set if it was done in the job that was asked, which would skip it.
	Counts bool
	// Concerns is set unless its target is one of other runs only.
	Concerns bool
}

// Done lists what has finished of a plan, or inside a plan step, with the latest work on each target last.
func (j *Job) Done(step Path, batches Batches) ([]Done, error) {
	var all []Done
	for c, err := range j.ledger.checkpoints(step, batches) {
		if err != nil {
			return nil, err
		}
		last, open := c.Done, c.Attempt != nil
		if open {
			last = c.Intent
		} else if last.At == 0 || c.Failed || c.Replaced && c.Place != 0 {
			continue
		}
		all = append(all, Done{Site: c.site, Nature: c.Nature, Fingerprint: last.Fingerprint, At: last.At, Result: c.Result, Open: open,
			Counts: j.lapse(c.machine, c.site, last.At) == Counts, Concerns: j.concerns(c)})
	}
	slices.SortStableFunc(all, func(a, b Done) int { return cmp.Compare(a.At, b.At) })
	return all, nil
}

// Done is Job's, as the predecessor sees it.
func (p *Predecessor) Done() ([]Done, error) { return p.job.Done(p.job.root, nil) }

// Succeed has the job go on where its predecessor left off, on this run's targets
// and those of the names given. It reports whether there are any. Begin records it.
func (j *Job) Succeed(p *Predecessor, names map[string]bool) bool {
	was, handed := p.job.record, false
	for m, h := range j.holds {
		if h.Job == p.job.id && (names[m.name] || j.targets[m.name]) {
			h.Job, h.Since = j.id, max(h.Since, p.job.since(m.name))
			j.holds[m], j.taking[m], handed = h, true, true
		}
	}
	if !handed {
		return false
	}
	for name := range j.targets {
		s, known := was.Targets[name]
		if s.unfinished() || known && !j.continues {
			j.record.Targets[name] = s
		}
	}
	if !j.continues {
		j.record.Since, j.record.Ended, j.record.Inherited = was.Since, was.Ended, was.Inherited
		j.record.Groups, j.record.GroupOf = was.Groups, was.GroupOf
	}
	j.record.Round = was.Round
	j.record.Finished, j.continues = false, true
	return true
}
