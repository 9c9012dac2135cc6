package terraform

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/journal"
	"pecdm/runner/suggest"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/terraform/internal/worker"
)

const ledgerPrefix = "terraform/"

// ledger is what the journal knows of one workspace. State cannot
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
	// key is the workspace's.
	key string
	// own is set for the folder of the deployment's own module.
	own      bool
	patterns []pattern
	ledger   ledger
	// where ends a stop's last sentence.
	where string
}

func newGuard(a Action, key string, patterns []pattern) *guard {
	return &guard{Action: a, key: key, own: filepath.IsLocal(key), patterns: patterns}
}

// lists reports whether the step's own 'protect' covers an address, and by what name.
func (g *guard) lists(address string) (name string, listed bool) {
	parsed, _ := tf.ParseAddress(address) // what is no address is covered by nothing
	for _, p := range g.patterns {
		if p.address.Covers(parsed) {
			return p.name, true
		}
	}
	return "", false
}

// protects reports whether an address is protected, by this step or an earlier one, and by what name.
func (g *guard) protects(address string) (name string, protected bool) {
	name, protected = g.lists(address)
	if !protected {
		name, protected = g.ledger.Protected[address]
	}
	return name, protected
}

// update changes the ledger, and writes it if that made a difference.
func (g *guard) update(change func(l *ledger)) error {
	stored, err := journal.Get[ledger](g.Deployment.Journal(), ledgerPrefix+g.key)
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
	return g.Deployment.Journal().Write(journal.Put(ledgerPrefix+g.key, g.ledger))
}

// observe records the protected resources that a plan shows to have existed.
func (g *guard) observe(plan worker.Outcome) error {
	return g.update(func(l *ledger) {
		g.inherit(l)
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
	for _, p := range g.patterns {
		named = p.name != ""
		if !p.isIn(plan) {
			problems = append(problems, fmt.Errorf("'protect' names %s, which the module does not have%s", p.address,
				suggest.Hint(p.address.Block().String(), plan.Declared)))
		}
	}
	if named && len(problems) < len(g.patterns) {
		return nil
	}
	return errors.Join(problems...)
}

// admit stops a plan that endangers what --allow-replace does not name.
func (g *guard) admit(plan worker.Outcome) error {
	risks := g.toConfirm(plan)
	err := g.stopAt(plan, g.endangers, len(risks) > 0)
	// The --yes that is offered would agree to these unseen.
	if stop, stopped := errors.AsType[*runner.Stop](err); stopped && len(risks) > 0 {
		stop.Msg += " It would also:"
		for _, change := range risks {
			stop.Msg += "\n  " + change.String()
		}
	}
	return err
}

// admitDestroy is admit for a destroy, which is there to end what an apply protects. Only its own 'protect' holds it back.
func (g *guard) admitDestroy(plan worker.Outcome) error {
	if len(plan.Changes) == 0 {
		return nil
	}
	endangers := func(change worker.Change) bool {
		_, listed := g.lists(change.Address)
		return listed && g.endangers(change)
	}
	return cmp.Or(g.checkPatterns(plan), g.stopAt(plan, endangers, true))
}

// stopAt is the stop for the dangers that --allow-replace does not name. Its choice has --yes if a question would follow.
func (g *guard) stopAt(plan worker.Outcome, endangers func(worker.Change) bool, asks bool) error {
	var dangers, args []string
	for _, change := range plan.Changes {
		if !endangers(change) || g.allowed(change) {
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
		for _, attribute := range change.Attributes {
			if attribute.Forces {
				dangers = append(dangers, "  "+describeAttribute(change.Action, attribute))
			}
		}
		args = append(args, "--allow-replace", cmp.Or(name, change.Address))
	}
	if dangers == nil {
		return nil
	}
	if asks {
		args = append(args, "--yes")
	}
	return &runner.Stop{Kind: "pecdm/protected", Msg: strings.Join(dangers, "\n") + "\nNone of this plan was applied" + g.where + ".",
		Choices: []runner.Choice{{Why: "to go ahead, losing whatever is on it", Args: args}}}
}

// markRestarts is for a deployment's protected machines of a type that pecdm does not know.
// It cannot tell which of their attributes can change while they run, so only tags are taken to.
func (g *guard) markRestarts(plan worker.Outcome) {
	for i, change := range plan.Changes {
		_, protected := g.protects(change.Address)
		known := slices.ContainsFunc(plan.Machines, func(machine worker.Machine) bool { return machine.Address == change.Address })
		if g.own && protected && !known && change.Action == worker.Update {
			plan.Changes[i].Restarts = slices.ContainsFunc(change.Attributes, func(attribute worker.Attribute) bool {
				return !attribute.Unknown && !attribute.Under("tags", "tags_all", "labels")
			})
		}
	}
}

// toConfirm lists the changes that need the operator's yes: deletions, and restarts of what is protected.
func (g *guard) toConfirm(plan worker.Outcome) []worker.Change {
	return slices.DeleteFunc(slices.Clone(plan.Changes), func(change worker.Change) bool {
		if _, protected := g.protects(change.Address); protected && change.Restarts {
			return false
		}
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
	if mode == worker.Destroy && outcome.Failure == "" && outcome.Narrowed {
		// The rest of the workspace stands, and keeps its protection.
		return g.update(func(l *ledger) {
			l.Unsettled = false
			for _, change := range outcome.Changes {
				delete(l.Protected, change.Address)
				delete(l.Creating, change.Address)
			}
		})
	}
	if mode == worker.Destroy && outcome.Failure == "" {
		// The empty state could not be copied, so a run that has the key must not take it for a lost one.
		if g.Deployment.Keyless() {
			return g.Deployment.Journal().Write(journal.Put(ledgerPrefix+g.key, ledger{Unsettled: true}))
		}
		if err := g.forgetSince(g.key); err != nil {
			return err
		}
		return g.Deployment.Journal().Write(journal.Delete(ledgerPrefix + g.key))
	}
	if outcome.Failure == "" && mode == worker.Apply {
		if err := g.update(func(l *ledger) { l.Unsettled = false }); err != nil {
			return err
		}
	}
	return g.observe(outcome)
}
