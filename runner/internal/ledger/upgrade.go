package ledger

import (
	"fmt"
	"strings"

	"pecdm/runner/journal"
	"pecdm/runner/value"
)

const format = 2

type formatRecord struct {
	Format int `json:"format"`
}

// What format 1 had in place of today's records.
type (
	oldJob struct {
		Parameters string
		Since      int64
		Finished   bool
	}
	oldCheckpoint struct {
		Result struct {
			Value   *value.Hash
			InVault bool `json:"in_vault"`
		}
	}
)

// forgetter is a vault that can drop the results that format 1 kept in it.
type forgetter interface{ Forget(names []string) error }

// upgrade brings a journal that is empty, or of format 1, to today's format in one write.
func (l *Ledger) upgrade() error {
	found, err := get[formatRecord](l, formatKey)
	if err != nil || found.Format == format {
		return err
	}
	if found.Format > format {
		return fmt.Errorf("the checkpoints have format %d and this pecdm reads format %d; use a newer pecdm", found.Format, format)
	}
	keys := l.journal.Keys(checkpointPrefix)
	changes := []journal.Change{journal.Put(formatKey, formatRecord{format})}
	if len(keys) == 0 {
		changes = append(changes, l.recallProtections()...)
	}
	machines := map[Path]map[machine]bool{}
	var inVault []string
	for c, err := range l.each(keys) {
		if err != nil {
			return err
		}
		wasInVault, err := l.upgradeResult(&c)
		if err != nil {
			return err
		}
		if wasInVault {
			inVault = append(inVault, c.key)
		}
		changes = append(changes, journal.Put(c.key, c.Checkpoint))
		if machines[c.Step.Root()] == nil {
			machines[c.Step.Root()] = map[machine]bool{}
		}
		if c.Target != "" {
			machines[c.Step.Root()][c.machine] = true
		}
	}
	for root, used := range machines {
		job, err := l.upgradeJob(root, used)
		if err != nil {
			return err
		}
		changes = append(changes, job...)
	}
	changes = append(changes, journal.Delete(l.journal.Keys(jobPrefix)...))
	if err := l.write(changes...); err != nil || len(keys) == 0 {
		return err
	}
	return l.afterUpgrade(inVault)
}

// afterUpgrade clears away the old copies of the results, and tells the vault of the protections.
func (l *Ledger) afterUpgrade(inVault []string) error {
	protected := map[Path][]string{}
	for _, key := range l.journal.Keys(protectionPrefix) {
		step, target := splitKey(key, protectionPrefix)
		protected[step.Root()] = append(protected[step.Root()], target)
	}
	for root, targets := range protected {
		if err := l.NoteProtected(root, targets); err != nil {
			return err
		}
	}
	vault, canForget := l.vault.(forgetter)
	if canForget && inVault != nil {
		return fatal(vault.Forget(inVault))
	}
	return nil
}

// upgradeJob gives a plan's one job all the machines that the plan has worked on.
// Format 1 has no record of a first job until it has finished.
func (l *Ledger) upgradeJob(root Path, machines map[machine]bool) ([]journal.Change, error) {
	old, err := get[oldJob](l, jobPrefix+string(root))
	if err != nil {
		return nil, err
	}
	state := begun
	if old.Finished {
		state = finished
	}
	job := jobRecord{Since: old.Since, Finished: old.Finished, Inherited: true, Targets: map[string]share{}}
	if old.Finished {
		job.Ended = l.journal.Tick()
	}
	var changes []journal.Change
	for m := range machines {
		changes = append(changes, journal.Put(holdKey(root, m), hold{Job: old.Parameters}), journal.Put(machineKey(m), machineRecord{}))
		if m.name != "localhost" {
			job.Targets[m.name] = share{Since: old.Since, Ended: job.Ended, State: state}
		}
	}
	return append(changes, journal.Put(jobKey(root, old.Parameters), job)), nil
}

func (l *Ledger) upgradeResult(c *stored) (wasInVault bool, _ error) {
	old, err := get[oldCheckpoint](l, c.key)
	if err != nil {
		return false, err
	}
	result := old.Result.Value
	if old.Result.InVault {
		text, _ := l.vault.Lookup(c.key)
		marked, _ := value.ParseJSON([]byte(text))
		result, _ = marked.(*value.Hash)
		if result == nil {
			// Whatever reads it will be told.
			c.Result.File = "lost-from-the-secrets"
			return false, nil
		}
	}
	if result == nil {
		return false, nil
	}
	revive(result, old.Result.InVault, c.Target == "")
	// Format 1 did not say which part of a result was the secret.
	content := ordinary
	if old.Result.InVault {
		content = suspect
	}
	c.Result, err = l.results.save(result, content)
	return old.Result.InVault, err
}

// revive restores the types that format 1 saved as plain JSON: secrets, and the results that a plan returned.
func revive(v value.Value, secrets, results bool) value.Value {
	switch v := v.(type) {
	case value.Array:
		var set value.ResultSet
		for i, item := range v {
			v[i] = revive(item, secrets, results)
			result, isResult := v[i].(*value.Result)
			if isResult {
				set = append(set, result)
			}
		}
		if len(set) > 0 && len(set) == len(v) {
			return set
		}
	case *value.Hash:
		if secrets && v.Len() == 1 && v.Has("$sensitive") {
			return value.Sensitive{Secret: v.Get("$sensitive")}
		}
		for key, item := range v.Pairs() {
			v.Put(key, revive(item, secrets, results))
		}
		if results && strings.Join(v.Keys(), " ") == "target action object status value" {
			target := &value.Target{Name: v.Text("target")}
			return &value.Result{Target: target, Action: v.Text("action"), Object: v.Text("object"), Value: v.Hash("value")}
		}
	}
	return v
}
