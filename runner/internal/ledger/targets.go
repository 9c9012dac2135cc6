package ledger

import (
	"cmp"
	"maps"
	"slices"
)

// Target is a machine that a job's parameters name.
type Target struct {
	// ID is empty for a machine that is known only once it has answered.
	Name, ID string
	// Roles are those parameters, in order.
	Roles []string
}

// share is how a job stands on one of its targets.
type share struct {
	ID string `json:"id,omitempty"`
	// Shown is what a target without an ID was known by when it was last found to have been replaced.
	Shown string   `json:"shown,omitempty"`
	Roles []string `json:"roles,omitempty"`
	// Since is when the job last started from the top there, Joined when the
	// target was last new to it, and Ended when it last finished there.
	Since  int64    `json:"since,omitempty"`
	Joined int64    `json:"joined,omitempty"`
	Ended  int64    `json:"ended,omitempty"`
	State  progress `json:"state"`
	// Round names the readings that its work has relied on.
	Round int64 `json:"round,omitempty"`
}

type progress string

const (
	begun progress = "begun"
	// left is unfinished, and was no target of the job's last run.
	left     progress = "left"
	finished progress = "finished"
)

func (s share) unfinished() bool { return s.State == begun || s.State == left }

// unfinishedOn reports whether work is left on any of the targets or, with none, at all.
func (r jobRecord) unfinishedOn(targets map[string]bool) bool {
	if len(targets) == 0 || r.Inherited && len(r.Targets) == 0 {
		return !r.Finished
	}
	for name := range targets {
		if r.Targets[name].unfinished() {
			return true
		}
	}
	return false
}

// restart has the job start from the top: on all of this run's targets or, unless
// it is to be fresh, on those where it has finished. Other runs' targets are let be.
func (j *Job) restart(now int64, fresh bool) {
	elsewhere := fresh || !j.record.unfinishedOn(j.targets)
	for name := range j.targets {
		s, known := j.record.Targets[name]
		if known && (fresh || !s.unfinished()) {
			s.Since, s.State, s.Round, elsewhere = now, begun, 0, true
			j.record.Targets[name] = s
		}
	}
	if elsewhere {
		j.record.Since, j.record.Finished, j.record.Round = now, false, 0
	}
}

// Identify asks the targets of those names which machines they are. It leaves out any that does not answer.
type Identify func(names []string) (ids map[string]string)

// replacedTargets finds the targets without an ID that have become other machines, and what they are now known by.
// It asks only where the job has finished, since an unfinished plan may have replaced the machine itself,
// and only if the job has done work elsewhere, which would be due again.
func (j *Job) replacedTargets(identify Identify) map[string]string {
	changed, elsewhere := map[string]bool{}, false
	for m, h := range j.holds {
		if h.Job == j.id {
			changed[m.name] = true
			elsewhere = elsewhere || j.record.Targets[m.name].Roles == nil
		}
	}
	var names []string
	for _, target := range j.request.Targets {
		if elsewhere && target.ID == "" && changed[target.Name] && j.record.Targets[target.Name].State == finished {
			names = append(names, target.Name)
		}
	}
	ids := identify(names)
	maps.DeleteFunc(ids, func(name, id string) bool {
		return j.holds[machine{name, id}].Job == j.id || j.record.Targets[name].Shown == id
	})
	return ids
}

// admitTargets notes this run's targets, and reports whether any is new: one that
// the job has not had, left half way or lost to another job, or that was replaced.
func (j *Job) admitTargets(now int64, identify Identify) (widened bool) {
	shown := j.replacedTargets(identify)
	if len(j.targets) == 0 {
		clear(j.record.Targets)
	}
	for name, s := range j.record.Targets {
		if s.State == begun && !j.targets[name] {
			s.State = left
			j.record.Targets[name] = s
		}
	}
	taken := map[string]int64{}
	for m, h := range j.holds {
		if h.Job != j.id {
			taken[m.name] = max(taken[m.name], h.Since)
		}
	}
	// Format 1 knows only the machines that a job has got to, so only of a finished one can it be told what is new.
	recognised := slices.ContainsFunc(j.request.Targets, func(t Target) bool { return j.record.Targets[t.Name].State == finished })
	canTell := !j.record.Inherited || recognised
	for _, target := range j.request.Targets {
		s, known := j.record.Targets[target.Name]
		gained, lost := lacking(s.Roles, target.Roles), lacking(target.Roles, s.Roles)
		replaced := s.ID != "" && s.ID != target.ID || shown[target.Name] != ""
		s.Shown = cmp.Or(shown[target.Name], s.Shown)
		isNew := !known || s.State == left || replaced || s.Roles != nil && gained != nil || taken[target.Name] > max(s.Since, s.Joined)
		switch {
		case !known:
			s.Since = j.record.Since
		case gained != nil && lost != nil:
			// What was done on it was done for another role.
			s.Since, s.Roles = now, nil
		}
		s.ID, s.Roles = target.ID, slices.Concat(s.Roles, lacking(s.Roles, target.Roles))
		if isNew {
			s.State, j.record.Finished = begun, false
		}
		if isNew && canTell {
			s.Joined, widened = now, true
		}
		j.record.Targets[target.Name] = s
	}
	j.record.Inherited = false
	return widened
}

// lacking lists the names that have is without.
func lacking(have, names []string) []string {
	had := map[string]bool{}
	for _, name := range have {
		had[name] = true
	}
	var missing []string
	for _, name := range names {
		if !had[name] {
			missing = append(missing, name)
		}
	}
	return missing
}

// admitGroups notes the members of the groups that the plan names by itself, and returns those of the ones that have grown.
func (j *Job) admitGroups() map[string]bool {
	grown, groups := map[string]bool{}, map[string][]string{}
	grow := func(members []string) {
		for _, name := range members {
			grown[name] = true
		}
	}
	for key, members := range j.request.Groups {
		had, known := j.record.Groups[key]
		gained := lacking(had, members)
		groups[key] = slices.Concat(had, gained)
		if known && gained != nil {
			grow(groups[key])
		}
	}
	for step, key := range j.request.GroupOf {
		former := j.record.GroupOf[step]
		if former == key {
			continue
		}
		// The step's targets were edited. If it has kept none of them, that is a mended name and not a longer list.
		had, members := j.record.Groups[former], j.request.Groups[key]
		gained := lacking(had, members)
		if gained != nil && len(gained) < len(members) {
			grow(slices.Concat(had, gained))
		}
	}
	j.record.Groups, j.record.GroupOf = groups, j.request.GroupOf
	return grown
}

// widen makes the job's work due again on the machines that are neither its targets nor spared.
func (j *Job) widen(now int64, spared map[string]bool) {
	for m, h := range j.holds {
		isTarget := j.record.Targets[m.name].Roles != nil
		if h.Job == j.id && !spared[m.name] && !isTarget {
			h.Widened = now
			j.holds[m], j.taking[m] = h, true
		}
	}
	j.record.Finished = false
}

// setProgress puts the job and this run's targets in a state, and reports whether that changed anything.
func (j *Job) setProgress(state progress) bool {
	changed := j.record.Finished != (state == finished)
	j.record.Finished = state == finished
	if j.progress == state {
		return changed
	}
	j.progress = state
	now := j.ledger.journal.Tick()
	for name := range j.targets {
		s := j.record.Targets[name]
		if s.State == state {
			continue
		}
		s.State, changed = state, true
		if state == finished {
			s.Ended = now
		}
		j.record.Targets[name] = s
	}
	return changed
}
