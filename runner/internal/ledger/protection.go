package ledger

import (
	"encoding/json"
	"slices"
	"strings"

	"pecdm/runner/journal"
)

// protection remembers, by the target's name, that a protected step was done,
// because its checkpoint goes with the machine.
type protection struct {
	Machine string   `json:"machine"`
	Names   []string `json:"names"`
	Label   string   `json:"label,omitempty"`
	At      int64    `json:"at,omitempty"`
	// Doubt is set if the step may have been done: it has started, or the journal
	// that knew has been lost. Such a record matters only as an orphan.
	Doubt bool `json:"doubt,omitempty"`
	// Heir is the key of the protection that has taken this orphan's place.
	Heir string `json:"heir,omitempty"`
}

func (r *Record) protectionKey() string { return protectionKey(r.site.Step, r.site.Target) }

// Protected reports whether the step is known to have been done on a machine of this name.
func (r *Record) Protected() bool {
	return r.protection.Machine != "" && !r.protection.Doubt || r.Done.At != 0 && !r.Result.Caught
}

// ProtectedHere reports whether its protection is recorded for this very machine.
func (r *Record) ProtectedHere() bool {
	return r.protection.Machine == r.machine.id && !r.protection.Doubt
}

// protect records the step's protection, which answers its orphans.
func (r *Record) protect(doubt bool) []journal.Change {
	r.protection = protection{Machine: r.machine.id, Names: r.unit.Names, Label: r.unit.Nature.Label, Doubt: doubt}
	r.protection.At = r.job.ledger.journal.Tick()
	changes := []journal.Change{journal.Put(r.protectionKey(), r.protection)}
	for _, orphan := range r.orphans {
		// Another plan's own steps have yet to answer for its records.
		if orphan.Plan == r.job.root.Plan() || orphan.Lost == LostPlan || orphan.Lost == LostJournal {
			orphan.record.Heir = r.protectionKey()
			changes = append(changes, journal.Put(orphan.key, orphan.record))
		}
	}
	r.orphans = nil
	return changes
}

func (r *Record) dropDoubt() []journal.Change {
	if !r.protection.Doubt {
		return nil
	}
	r.protection = protection{}
	return []journal.Change{journal.Delete(r.protectionKey())}
}

// Loss is what a protection has lost.
type Loss int

const (
	NoLoss Loss = iota
	LostStep
	LostPlan
	LostTarget
	LostJournal
	// NotReached is for a call that code has not come to, but still may.
	NotReached
)

// Orphan is a protection on a unit's machine that no step answers to any more.
type Orphan struct {
	Lost                Loss
	Plan, Label, Target string
	key                 string
	record              protection
	// result is set only for an orphan that is sure to be the step's own.
	result Saved
}

// forgottenStep stands for the steps of a journal that has been lost. No step can have this key.
const forgottenStep = "?"

// readProtections lists the keys of all, by their machine's id and by their target's name.
func (l *Ledger) readProtections() (map[string][]string, error) {
	index := map[string][]string{}
	for _, key := range l.journal.Keys(protectionPrefix) {
		p, err := get[protection](l, key)
		if err != nil {
			return nil, err
		}
		_, target := splitKey(key, protectionPrefix)
		index["#"+p.Machine] = append(index["#"+p.Machine], key)
		index["@"+target] = append(index["@"+target], key)
	}
	return index, nil
}

// findOrphans looks, for a protected step that has no record, for a protection that may be its own under another name.
func (r *Record) findOrphans() error {
	if !r.unit.Protect || r.Protected() {
		return nil
	}
	index, err := r.job.protections()
	if err != nil {
		return err
	}
	keys := slices.Concat(index["@"+r.site.Target], index["#"+r.machine.id])
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		step, target := splitKey(key, protectionPrefix)
		lost := r.lossOf(step, target)
		if lost == NoLoss {
			continue
		}
		p, err := get[*protection](r.job.ledger, key)
		if err != nil {
			return err
		}
		// If this step has been tried since, the operator has already answered.
		if p != nil && p.At >= r.Intent.At {
			label := Checkpoint{Step: step, Nature: Nature{Label: p.Label}}.label()
			r.orphans = append(r.orphans, Orphan{Lost: lost, Plan: step.Plan(), Label: label, Target: target, key: key, record: *p})
		}
	}
	return r.rankOrphans()
}

// rankOrphans finds which of them is the step's own: the one that did the same work, or the only one. That comes first.
func (r *Record) rankOrphans() error {
	for i, orphan := range r.orphans {
		step, target := splitKey(orphan.key, protectionPrefix)
		c, err := get[Checkpoint](r.job.ledger, checkpointKey(Site{Step: step, Target: target, Batch: r.site.Batch}, orphan.record.Machine))
		if err != nil {
			return err
		}
		if len(r.orphans) == 1 || c.Done.Fingerprint == r.unit.Work.Fingerprint {
			orphan.result = c.Result
			r.orphans[i] = r.orphans[0]
			r.orphans[0] = orphan
			break
		}
	}
	return nil
}

func (r *Record) lossOf(step Path, target string) Loss {
	plans, renamed := r.job.request.Plans, target != r.site.Target
	forgotten := strings.HasSuffix(string(step), "/"+forgottenStep)
	switch {
	case renamed && r.unit.InUse(target):
		return NoLoss
	case renamed && step == r.site.Step:
		return LostTarget
	case forgotten && (step.Root() == r.job.root || plans.Gone(step.Root())):
		return LostJournal
	case forgotten:
		return NoLoss
	case plans.Gone(step.Root()):
		return LostPlan
	case !plans.Has(step) || !plans.Protects(step):
		return LostStep
	case step.Root() == r.job.root && plans.InCode(step) && !r.job.hasVisited(protectionKey(step, target)) && step != r.site.Step:
		return NotReached
	}
	return NoLoss
}

// KeepsResult reports whether the step will have a result if it is taken as done.
func (r *Record) KeepsResult() bool {
	orphan, _ := r.Orphan()
	return orphan.result.Exists() || r.Result.Exists() && !r.Failed && !r.Result.Caught
}

// Orphan returns one that was found when the record was loaded, until the step has a protection of its own.
func (r *Record) Orphan() (Orphan, bool) {
	if len(r.orphans) == 0 {
		return Orphan{}, false
	}
	return r.orphans[0], true
}

// answeredOrphans drops those whose heir is in this run, now that all its steps have had their turn to claim them.
func (j *Job) answeredOrphans() ([]journal.Change, error) {
	var changes []journal.Change
	for _, key := range j.ledger.journal.Keys(protectionPrefix) {
		if j.hasVisited(key) {
			continue
		}
		p, err := get[protection](j.ledger, key)
		if err != nil {
			return nil, err
		}
		if j.hasVisited(p.Heir) {
			changes = append(changes, journal.Delete(key))
		}
	}
	return changes, nil
}

// protectedEntry is the vault's list of the targets on which each plan has done
// protected work. It is all that is left of that if the journal is lost.
const protectedEntry = "protected targets"

func (l *Ledger) protectedTargets() map[Path][]string {
	all := map[Path][]string{}
	text, _ := l.vault.Lookup(protectedEntry)
	_ = json.Unmarshal([]byte(text), &all) // there may be none
	return all
}

// NoteProtected adds to that list.
func (l *Ledger) NoteProtected(root Path, targets []string) error {
	if len(targets) == 0 {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	all := l.protectedTargets()
	names := slices.Concat(all[root], targets)
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) == len(all[root]) {
		return nil
	}
	all[root] = names
	text, _ := json.Marshal(all) // strings always encode
	return fatal(l.vault.Store(protectedEntry, string(text)))
}

// recallProtections makes an orphan for each of them, in a journal that is empty.
func (l *Ledger) recallProtections() []journal.Change {
	var changes []journal.Change
	for root, targets := range l.protectedTargets() {
		for _, target := range targets {
			key := protectionKey(root.Child(forgottenStep), target)
			changes = append(changes, journal.Put(key, protection{Names: []string{target}, Doubt: true}))
		}
	}
	return changes
}

// Unprotect forgets that protected steps were done on the target of that name.
func Unprotect(j *journal.Journal, name string) error {
	keys, err := protectionsWhere(j, func(p protection) bool { return slices.Contains(p.Names, name) })
	if err != nil {
		return err
	}
	return j.Write(journal.Delete(keys...))
}

// HasProtected reports whether any protected step is done on the target of that
// name or, with none, on any. What cannot be read may be.
func HasProtected(j *journal.Journal, name string) bool {
	keys, err := protectionsWhere(j, func(p protection) bool { return !p.Doubt && (name == "" || slices.Contains(p.Names, name)) })
	return err != nil || keys != nil
}

func protectionsWhere(j *journal.Journal, wanted func(protection) bool) (keys []string, err error) {
	for _, key := range j.Keys(protectionPrefix) {
		p, err := journal.Get[protection](j, key)
		if err != nil {
			return nil, err
		}
		if wanted(p) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}
