package terraform

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/journal"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
	"pecdm/tasks/terraform/internal/worker"
)

const ledgerPrefix = "terraform/"

var index = regexp.MustCompile(`\[[^]]*\]`)

// ledger is what the journal knows of one Terraform folder. State cannot
// serve, since a refresh drops from it whatever has vanished.
type ledger struct {
	// Protected maps the protected resources that have existed to their names, if any.
	Protected map[string]string `json:"protected,omitempty"`
	// Creating holds the resources that we began to create and have not yet seen whole.
	Creating map[string]bool `json:"creating,omitempty"`
	// Unsettled is set from the start of an apply until one succeeds.
	Unsettled bool `json:"unsettled,omitempty"`
	// Forgotten holds the ids of what 'state forget' let go of.
	Forgotten []string `json:"forgotten,omitempty"`
}

// guard keeps a plan from ending or remaking a protected resource unasked.
type guard struct {
	Action
	key string
	// own is set for the folder of the deployment's own module.
	own bool
	// patterns maps each address in the step's 'protect' to its name, if any.
	patterns map[string]string
	ledger   ledger
}

func newGuard(a Action, folder string, protect value.Value) *guard {
	g := &guard{Action: a, key: ledgerPrefix + folder, own: filepath.IsLocal(folder), patterns: map[string]string{}}
	switch protect := protect.(type) {
	case value.Array:
		for _, address := range protect {
			g.patterns[value.Text(address)] = ""
		}
	case *value.Hash:
		for name, address := range protect.All() {
			g.patterns[value.Text(address)] = name
		}
	}
	return g
}

// protects reports whether an address is protected, and by what name.
func (g *guard) protects(address string) (name string, protected bool) {
	for _, pattern := range slices.Sorted(maps.Keys(g.patterns)) {
		if worker.Covers(pattern, address) {
			return g.patterns[pattern], true
		}
	}
	name, protected = g.ledger.Protected[address]
	return name, protected
}

// update changes the ledger, and writes it if that made a difference.
func (g *guard) update(change func(l *ledger)) error {
	stored, err := journal.Get[ledger](g.Deployment.Journal(), g.key)
	if err != nil {
		return err
	}
	before := ledger{Protected: map[string]string{}, Creating: map[string]bool{}, Unsettled: stored.Unsettled,
		Forgotten: slices.Clone(stored.Forgotten)}
	maps.Copy(before.Protected, stored.Protected)
	maps.Copy(before.Creating, stored.Creating)
	g.ledger = ledger{Protected: maps.Clone(before.Protected), Creating: maps.Clone(before.Creating), Unsettled: stored.Unsettled,
		Forgotten: slices.Clone(stored.Forgotten)}
	if change(&g.ledger); reflect.DeepEqual(before, g.ledger) {
		return nil
	}
	return g.Deployment.Journal().Write(journal.Put(g.key, g.ledger))
}

// observe records the protected resources that a plan shows to have existed.
func (g *guard) observe(plan worker.Outcome) error {
	return g.update(func(l *ledger) {
		for _, change := range plan.Changes {
			if name, protected := g.protects(change.Previous); protected && change.Previous != "" {
				l.Protected[change.Address] = name
			}
		}
		for _, address := range plan.Existing {
			delete(l.Creating, address)
		}
		for _, address := range slices.Concat(plan.Existing, plan.Vanished) {
			if name, protected := g.protects(address); protected && !l.Creating[address] {
				l.Protected[address] = name
			}
		}
	})
}

// misses reports whether a plan knows of nothing, although a protected resource has existed.
func (g *guard) misses(plan worker.Outcome) bool {
	return len(g.ledger.Protected) > 0 && len(plan.Existing)+len(plan.Vanished) == 0
}

// unfinished reports whether a change only clears away a create of ours that did not finish.
func (g *guard) unfinished(change worker.Change) bool {
	return change.Tainted && g.ledger.Creating[change.Address]
}

// endangers reports whether a change ends a protected resource, or makes one
// again that is gone.
func (g *guard) endangers(change worker.Change) bool {
	_, protected := g.protects(change.Address)
	_, existed := g.ledger.Protected[change.Address]
	switch {
	case change.Deposed != "" || g.unfinished(change):
		return false
	case change.Removes():
		return protected
	}
	return change.Makes() && existed
}

func (g *guard) allowed(change worker.Change) bool {
	name, _ := g.protects(change.Address)
	return slices.Contains(g.AllowReplace, change.Address) || name != "" && slices.Contains(g.AllowReplace, name)
}

// checkPatterns refuses a 'protect' that protects nothing. One with names may
// list machines that only some topologies have.
func (g *guard) checkPatterns(plan worker.Outcome) error {
	var problems []error
	named := false
	for _, pattern := range slices.Sorted(maps.Keys(g.patterns)) {
		named = g.patterns[pattern] != ""
		bare := index.ReplaceAllString(pattern, "")
		if !slices.ContainsFunc(slices.Concat(plan.Declared, plan.Existing),
			func(address string) bool { return worker.Covers(bare, address) }) {
			problems = append(problems, fmt.Errorf("'protect' names %s, which the module does not have%s", pattern,
				suggest.Hint(bare, plan.Declared)))
		}
	}
	if named && len(problems) < len(g.patterns) {
		return nil
	}
	return errors.Join(problems...)
}

// admit stops a plan that endangers what --allow-replace does not name.
func (g *guard) admit(plan worker.Outcome) error {
	var dangers, args []string
	for _, change := range plan.Changes {
		if !g.endangers(change) || g.allowed(change) {
			continue
		}
		name, _ := g.protects(change.Address)
		subject := change.Address
		if name != "" {
			subject = name + " (" + change.Address + ")"
		}
		if change.Action == worker.Create {
			dangers = append(dangers, subject+" is protected and no longer exists, and Terraform would make a new, empty one")
		} else {
			dangers = append(dangers, subject+" is protected, and Terraform would "+string(change.Action)+" it")
		}
		args = append(args, "--allow-replace", cmp.Or(name, change.Address))
	}
	if dangers == nil {
		return nil
	}
	if len(g.toConfirm(plan)) > 0 {
		args = append(args, "--yes")
	}
	return &runner.Stop{Kind: "pecdm/protected", Msg: strings.Join(dangers, "\n") + "\nNone of this plan was applied.",
		Choices: []runner.Choice{{Why: "to go ahead, losing whatever is on it", Args: args}}}
}

// toConfirm lists the deletions that need the operator's yes.
func (g *guard) toConfirm(plan worker.Outcome) []worker.Change {
	return slices.DeleteFunc(slices.Clone(plan.Changes), func(change worker.Change) bool {
		return !change.Removes() || g.unfinished(change) || g.endangers(change) || g.allowed(change)
	})
}

// proceed records, before an admitted plan is applied, what it will create.
// Steps that were protected on a machine that goes are released, so that the
// operator's permission outlasts a run that fails half way.
func (g *guard) proceed(plan worker.Outcome, mode worker.Mode) error {
	var released []string
	err := g.update(func(l *ledger) {
		l.Unsettled = l.Unsettled || mode != worker.Refresh
		// A destroy that does not finish gives no permission to build again.
		if mode != worker.Apply {
			return
		}
		for _, change := range plan.Changes {
			if name, _ := g.protects(change.Address); g.endangers(change) && name != "" {
				released = append(released, name)
			}
			if change.Makes() {
				l.Creating[change.Address] = true
			}
			// If the old one outlives a failed apply, the next plan shows it and it is recorded again.
			if (change.Makes() || change.Removes()) && change.Deposed == "" {
				delete(l.Protected, change.Address)
			}
		}
	})
	for _, name := range released {
		err = cmp.Or(err, runner.Unprotect(g.Deployment.Journal(), name))
		if err == nil && g.own && g.Replacing != nil {
			err = g.Replacing(name)
		}
	}
	return err
}

// settle records how an apply left things.
func (g *guard) settle(outcome worker.Outcome, mode worker.Mode) error {
	if mode == worker.Destroy && outcome.Failure == "" {
		return g.Deployment.Journal().Write(journal.Delete(g.key))
	}
	if outcome.Failure == "" && mode == worker.Apply {
		if err := g.update(func(l *ledger) { l.Unsettled = false }); err != nil {
			return err
		}
	}
	return g.observe(outcome)
}
