package runner

import (
	"context"
	"slices"
	"strings"

	"pecdm/runner/internal/decision"
	"pecdm/runner/journal"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// What the engine keeps in the journal; docs/state.md describes it.
const (
	jobPrefix        = "job/"
	checkpointPrefix = "step/"
	protectionPrefix = "protected/"
)

type jobRecord struct {
	Parameters string `json:"parameters"`
	Since      int64  `json:"since,omitempty"`
	Finished   bool   `json:"finished,omitempty"`
}

// stamp is a fingerprint, and the tick at which work with it began.
type stamp struct {
	Fingerprint string `json:"fingerprint"`
	At          int64  `json:"at"`
}

// checkpoint is the history of one step on one machine.
type checkpoint struct {
	Step   string `json:"step"`
	Target string `json:"target"`
	// Attempt is set from the intent until the outcome is recorded.
	Attempt *Attempt `json:"attempt,omitempty"`
	// Intent is that of the last attempt. It is zero for work that was adopted.
	Intent stamp `json:"intent,omitzero"`
	// Failed is set when the last attempt to end failed or was lost.
	Failed bool `json:"failed,omitempty"`
	// Done is the last success. It outlasts a failure, so that a change whose
	// first attempt failed is still known to be due.
	Done   stamp    `json:"done,omitzero"`
	Result saved    `json:"result,omitzero"`
	Repair *Attempt `json:"repair,omitempty"`
	// Since, for a plan step, is when its check was found not to pass any more.
	Since int64 `json:"since,omitempty"`
}

// protection remembers, by the target's name, that a protected step was done,
// because its checkpoint goes with the machine.
type protection struct {
	Machine string   `json:"machine"`
	Names   []string `json:"names"`
}

// Unprotect forgets that protected steps were done on the target of that name.
// It is for whoever replaces the machine with the operator's leave.
func Unprotect(j *journal.Journal, name string) error {
	keys, err := protectionsOn(j, name)
	if err != nil {
		return err
	}
	return j.Write(journal.Delete(keys...))
}

// HasProtectedOn reports whether any protected step is done on the target of that name.
func HasProtectedOn(j *journal.Journal, name string) bool {
	keys, err := protectionsOn(j, name)
	return err != nil || keys != nil
}

func protectionsOn(j *journal.Journal, name string) (keys []string, err error) {
	for _, key := range j.Keys(protectionPrefix) {
		p, err := journal.Get[protection](j, key)
		if err != nil {
			return nil, err
		}
		if slices.Contains(p.Names, name) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// HasProtected reports whether any protected step is done.
func HasProtected(j *journal.Journal) bool { return len(j.Keys(protectionPrefix)) > 0 }

func (u *unit) protectionKey() string { return protectionPrefix + u.scope.key + "@" + u.name() }

// load identifies the machine, and reads what the journal has on it.
func (u *unit) load(ctx context.Context) (err error) {
	switch {
	case u.target == nil:
		u.machine = "local"
	case u.target.ID != "":
		u.machine = u.target.ID
	default:
		if u.machine, err = u.Machines.Identify(ctx, u.target); err != nil {
			return err
		}
	}
	if u.work != nil {
		if u.fingerprint, err = u.fingerprintOf(u.Kind, u.call.Inputs, u.work); err != nil {
			return err
		}
	}
	u.key = checkpointPrefix + u.scope.key + "@" + u.name() + "#" + u.machine + u.scope.batchSuffix(u.name())
	if u.checkpoint, err = journal.Get[checkpoint](u.Journal, u.key); err != nil {
		return fatal{err}
	}
	if u.protection, err = journal.Get[protection](u.Journal, u.protectionKey()); err != nil {
		return fatal{err}
	}
	if u.protection.Machine == "" && u.scope.controls.Protect && u.Name == "" {
		if u.inherited = u.orphanedProtection(); u.inherited != "" {
			u.protection, err = journal.Get[protection](u.Journal, u.inherited)
		}
	}
	return err
}

// orphanedProtection finds the protection of an unnamed step that the plan no
// longer has. Such a step goes by its content, so that is what an edit leaves.
func (u *unit) orphanedProtection() string {
	parent := protectionPrefix + u.frame.scope.key + "/"
	for _, key := range u.Journal.Keys(parent + u.Kind + "-") {
		stepKey, onTarget := strings.CutSuffix(strings.TrimPrefix(key, parent), "@"+u.name())
		if onTarget && !slices.ContainsFunc(u.plan.Steps, func(s *plan.Step) bool { return s.Key == stepKey }) {
			return key
		}
	}
	return ""
}

// lastAttempt asks the machine about an attempt that has no recorded outcome.
func (u *unit) lastAttempt(ctx context.Context) (decision.Attempt, error) {
	c := u.checkpoint
	// That its receipt is not here does not show that it never started.
	if c.Attempt != nil && c.Attempt.ID != "" && c.Attempt.From != u.home() {
		if u.claimed = true; c.Attempt.From == "" {
			u.say("its last attempt was started before the deployment was migrated, so its receipt is out of reach")
		} else {
			u.say("its last attempt was started by " + c.Attempt.From + ", and its receipt is on that machine")
		}
		return decision.Lost, nil
	}
	if c.Attempt != nil {
		receipt, err := u.work.Inspect(ctx, *c.Attempt, !u.DryRun)
		u.claimed, u.ended = receipt != Unclaimed, receipt == Ended
		switch {
		case err != nil:
			return decision.None, err
		case receipt == Lost:
			return decision.Lost, nil
		case receipt != Unclaimed:
			return decision.Receipted, nil
		case !c.Failed:
			return decision.None, nil
		}
	}
	switch {
	case c.Failed, c.Result.Caught && !u.catch:
		return decision.Failed, nil
	case c.Done.At != 0:
		return decision.Done, nil
	}
	return decision.None, nil
}

func (u *unit) isProtected() bool {
	done := u.protection.Machine != "" || u.checkpoint.Done.At != 0 && !u.checkpoint.Result.Caught
	allowed := slices.ContainsFunc(u.names(), func(name string) bool { return slices.Contains(u.AllowReplace, name) })
	return u.scope.controls.Protect && done && !allowed
}

// staleness says why what was done is out of date, or is empty if it is not.
func (u *unit) staleness() string {
	done := u.checkpoint.Done
	_, selfChecking := u.work.(SelfChecking)
	switch {
	case u.assumed:
		return ""
	case done.At == 0 && u.scope.controls.Protect:
		// Only its check may start protected work that the journal does not know.
		switch {
		case u.protection.Machine == "" || u.check != nil:
			return ""
		case u.protection.Machine == u.machine:
			return "it has been edited"
		}
		return "the machine has been replaced"
	case u.selected(u.Redo):
		return "--redo names it"
	case done.At != 0 && done.Fingerprint != u.fingerprint && !selfChecking:
		return "its inputs have changed"
	}
	if label := u.watchedSince(done.At); label != "" && u.DryRun {
		return "it watches '" + label + "', which will have run"
	} else if label != "" {
		return "it watches '" + label + "', which has run"
	}
	if done.At != 0 && done.At < u.scope.since && u.check == nil && !selfChecking && !u.isProtected() {
		return u.scope.sinceWhy
	}
	return ""
}

// save writes the checkpoint, and then lets go of a receipt that it no longer names.
func (u *unit) save(c checkpoint, more ...journal.Change) error {
	c.Step, c.Target = u.scope.key, u.name()
	if err := u.Journal.Write(append(more, journal.Put(u.key, c))...); err != nil {
		return fatal{err}
	}
	// An attempt that was never claimed has been fenced, and the fence stays.
	if old := u.checkpoint.Attempt; old != nil && old != c.Attempt && u.claimed && !u.DryRun {
		u.work.Release(*old)
	}
	u.checkpoint = c
	return nil
}

func (u *unit) beforeChange() error {
	if u.BeforeChange == nil || u.DryRun {
		return nil
	}
	if err := u.BeforeChange(); err != nil {
		return fatal{err}
	}
	return nil
}

func (u *unit) recordIntent(attempt Attempt) error {
	if err := u.beforeChange(); err != nil {
		return err
	}
	c := u.checkpoint
	c.Failed = c.Failed || c.Attempt != nil && u.claimed
	c.Attempt, c.Intent = &attempt, stamp{Fingerprint: u.fingerprint, At: u.Journal.Tick()}
	var more []journal.Change
	if u.scope.controls.Protect {
		// The operator's leave holds until this attempt, or a later one, succeeds.
		c.Done, more = stamp{}, append(more, journal.Delete(u.protectionKey(), u.inherited))
		u.protection = protection{}
	}
	err := u.save(c, more...)
	u.claimed, u.attempted, u.assumed = true, true, false
	return err
}

func (u *unit) recordRepair(attempt *Attempt) error {
	if err := u.beforeChange(); err != nil {
		return err
	}
	c := u.checkpoint
	c.Repair = attempt
	return u.save(c)
}

// recordOutcome ends the open attempt. A failure that is caught counts as done.
func (u *unit) recordOutcome(result *value.Hash, caught bool) (err error) {
	c := u.checkpoint
	c.Attempt, c.Failed = nil, result.Has("_error")
	// Work that checks itself is never replayed.
	_, selfChecking := u.work.(SelfChecking)
	if c.Failed && (!caught || selfChecking) {
		return u.save(c)
	}
	if !selfChecking {
		if c.Result, err = u.keep(u.key, result); err != nil {
			return err
		}
	}
	c.Done, c.Failed = c.Intent, false
	return u.saveDone(c)
}

// recordDone takes the step as done without running it.
func (u *unit) recordDone() error {
	c := u.checkpoint
	if c.Failed || c.Result.Caught {
		c.Result = saved{}
	}
	c.Attempt, c.Failed, c.Done = nil, false, stamp{Fingerprint: u.fingerprint, At: u.Journal.Tick()}
	return u.saveDone(c)
}

func (u *unit) saveDone(c checkpoint) error {
	if !u.scope.controls.Protect || c.Result.Caught {
		return u.save(c)
	}
	u.protection = protection{Machine: u.machine, Names: u.names()}
	return u.save(c, journal.Delete(u.inherited), journal.Put(u.protectionKey(), u.protection))
}

func (u *unit) savedResult() (*value.Hash, error) { return u.restore(u.key, u.checkpoint.Result) }
