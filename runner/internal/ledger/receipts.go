package ledger

import (
	"cmp"
	"slices"
	"strings"

	"pecdm/runner/journal"
)

// Leftover is an attempt that has no recorded outcome, and may be running.
type Leftover struct {
	Attempt    Attempt
	Label      string
	Target     string
	Untargeted bool
	key        string
}

func (c stored) leftovers() []Leftover {
	var all []Leftover
	for _, attempt := range []*Attempt{c.Attempt, c.Repair} {
		if attempt != nil {
			all = append(all, Leftover{Attempt: *attempt, Label: c.label(), Target: c.Target, Untargeted: c.Untargeted, key: c.key})
		}
	}
	return all
}

func (c Checkpoint) label() string { return cmp.Or(c.Label, strings.Join(c.Step.Steps(), "/")) }

// readLeftovers lists, by their machine's id, those of the plan and of any that is gone, which it may once have been.
func (j *Job) readLeftovers() (map[string][]Leftover, error) {
	roots := map[Path]bool{j.root: true}
	for _, key := range j.ledger.journal.Keys(jobPrefix) {
		job, err := get[struct{ Finished bool }](j.ledger, key)
		if err != nil {
			return nil, err
		}
		root := rootOfJob(key)
		roots[root] = roots[root] || !job.Finished && j.request.Plans.Gone(root)
	}
	byMachine := map[string][]Leftover{}
	for root, wanted := range roots {
		if !wanted {
			continue
		}
		for c, err := range j.ledger.checkpoints(root, nil) {
			if err != nil {
				return nil, err
			}
			byMachine[c.machine.id] = append(byMachine[c.machine.id], c.leftovers()...)
		}
	}
	return byMachine, nil
}

// Leftovers lists those that other steps have on this machine, under this name or
// one that it had before. It must first be called before the job starts anything.
func (r *Record) Leftovers() ([]Leftover, error) {
	byMachine, err := r.job.leftovers()
	r.job.mu.Lock()
	defer r.job.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(byMachine[r.machine.id]), func(l Leftover) bool {
		return l.key == r.key || l.Target != r.site.Target && r.unit.InUse(l.Target)
	}), err
}

// Leave makes a leftover of an attempt that this run has lost sight of, as when its machine stopped answering.
func (r *Record) Leave() {
	byMachine, _ := r.job.leftovers() // whoever asks for them is told
	r.job.mu.Lock()
	defer r.job.mu.Unlock()
	for _, leftover := range r.leftovers() {
		if byMachine != nil && leftover.Attempt.ID != "" && !slices.Contains(byMachine[r.machine.id], leftover) {
			byMachine[r.machine.id] = append(byMachine[r.machine.id], leftover)
		}
	}
}

// Spent is an attempt whose outcome is recorded, and whose receipt may still be on its machine.
type Spent struct {
	Attempt    Attempt `json:"attempt"`
	Machine    string  `json:"machine"`
	Untargeted bool    `json:"untargeted,omitempty"`
}

func (c stored) spend(attempt Attempt) journal.Change {
	return journal.Put(spentPrefix+attempt.ID, Spent{Attempt: attempt, Machine: c.machine.String(), Untargeted: c.Untargeted})
}

func (l *Ledger) readSpent() error {
	l.spent = map[machine][]Spent{}
	for _, key := range l.journal.Keys(spentPrefix) {
		spent, err := get[Spent](l, key)
		if err != nil {
			return err
		}
		m := splitMachine(spent.Machine)
		l.spent[m] = append(l.spent[m], spent)
	}
	return nil
}

// TakeSpent hands out, once, the receipts that earlier runs left on this machine and that this unit can reach.
func (r *Record) TakeSpent(from string) []Attempt {
	l := r.job.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	var taken []Attempt
	l.spent[r.machine] = slices.DeleteFunc(l.spent[r.machine], func(s Spent) bool {
		reachable := s.Untargeted == r.unit.Nature.Untargeted && s.Attempt.From == from
		if reachable {
			taken = append(taken, s.Attempt)
		}
		return reachable
	})
	return taken
}

// Removed records that the receipts of the attempts with those ids are gone.
func (l *Ledger) Removed(ids []string) error {
	// One record for them all would be the peak of a large run's memory.
	for some := range slices.Chunk(ids, 2000) {
		keys := make([]string, len(some))
		for i, id := range some {
			keys[i] = spentPrefix + id
		}
		if err := l.write(journal.Delete(keys...)); err != nil {
			return err
		}
	}
	return nil
}
