package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pecdm/tasks/quote"
)

const (
	// maxSpent is how many small receipts one rm waits for.
	maxSpent = 16
	// muchOutput is the size from which a receipt is urgent.
	muchOutput = 16 << 10
	// tidyLimit is how long a shell that is open has to remove the last receipts.
	tidyLimit = 5 * time.Second
)

// trace is what a job leaves on a machine.
type trace struct {
	id, marker string
	// claim is empty for an earlier run's job.
	claim string
	// nonce is set if all its files bear that one. They can then be removed
	// without listing their folder, which is long where machines share a home.
	nonce string
	// urgent is set if it takes much room or holds a secret, and so is removed at the first chance.
	urgent bool
	// transient is set if it goes with its shell anyway.
	transient bool
	// stuck is set once removing it has failed, so that not every later job tries.
	stuck bool
}

func (u User) holdsSecret(text string) bool { return u.Secrets.Text(text) != text }

func (u User) isUrgent(out Output) bool {
	// A task's own secrets are not known until its result has been read.
	return len(out.Stdout)+len(out.Stderr) >= muchOutput || strings.Contains(out.Stdout, `"_sensitive"`) ||
		u.holdsSecret(out.Stdout) || u.holdsSecret(out.Stderr)
}

// Release lets go of a receipt. It costs no round trip of its own, and nothing at all a second time.
func (u User) Release(attempt Attempt) {
	u.locked(func(a *account) {
		if a.released[attempt.ID] {
			return
		}
		left, ours := a.started[attempt.ID]
		if !ours {
			// There is no telling what it holds.
			left = trace{id: attempt.ID, marker: attempt.Marker, urgent: true}
		}
		delete(a.started, attempt.ID)
		a.spent, a.released[attempt.ID] = append(a.spent, left), true
		a.markers.release(left.marker)
	})
}

// noteRemoval takes in a shell's answer. Until one comes, as when the shell is killed, they stay spent.
func (a *account) noteRemoval(traces []trace, gone bool) {
	tried := map[string]bool{}
	for _, t := range traces {
		tried[t.id] = true
	}
	if gone {
		a.spent = slices.DeleteFunc(a.spent, func(t trace) bool { return tried[t.id] })
		return
	}
	for i, t := range a.spent {
		a.spent[i].stuck = t.stuck || tried[t.id]
	}
}

func (u User) spent() (spent []trace) {
	u.locked(func(a *account) { spent = slices.Clone(a.spent) })
	return spent
}

// sweep returns code that removes what is spent, or leaves that to the shell's exit.
// It also returns what the code removes at once.
func (u User) sweep(s *session) (code *pending, swept []trace) {
	code = &pending{}
	waiting := slices.DeleteFunc(u.spent(), func(t trace) bool { return t.stuck })
	if len(waiting) >= maxSpent || slices.ContainsFunc(waiting, func(t trace) bool { return t.urgent }) {
		swept, waiting = waiting, nil
		code.add(s.removal(nil, swept...), " 2>/dev/null; pecdm_swept=$?\n")
	}
	if s.scratch == "" && len(waiting) == 0 {
		code.add("trap - EXIT\n")
	} else {
		code.add("trap ", quote.All(s.removal([]string{s.scratch}, waiting...)), " EXIT\n")
	}
	return code, swept
}

// removal is code that removes receipts, and those of the paths that are not empty.
func (s *session) removal(paths []string, traces ...trace) string {
	var code strings.Builder
	code.WriteString("pecdm_remove")
	for _, t := range traces {
		claim := quote.All(cmp.Or(t.claim, s.inReceipts(t.id)))
		if t.nonce == "" {
			fmt.Fprintf(&code, " %[1]s %[1]s.*", claim)
		} else {
			fmt.Fprintf(&code, " %s.%s", claim, t.nonce)
		}
	}
	for _, path := range paths {
		if path != "" {
			code.WriteString(" " + quote.All(path))
		}
	}
	return code.String()
}

// tidy removes at once all that is spent, the session's own folder, and the given markers.
func (u User) tidy(ctx context.Context, s *session, markers []string) error {
	spent := u.spent()
	if s.scratch == "" && len(spent)+len(markers) == 0 {
		return nil
	}
	paths := []string{s.scratch}
	for _, name := range markers {
		paths = append(paths, s.inReceipts(name))
	}
	_, err := s.ask(ctx, s.removal(paths, spent...)+" && trap - EXIT")
	if err != nil {
		return err
	}
	s.scratch = ""
	u.locked(func(a *account) {
		a.noteRemoval(spent, true)
		a.markers.forget(markers)
	})
	return nil
}

func (u User) unusedMarkers(runHasEnded bool) (unused []string) {
	u.locked(func(a *account) { unused = a.markers.retireUnused(runHasEnded) })
	return unused
}

// tidyIdle removes what it can through the shells that are open.
func (h *Host) tidyIdle(ctx context.Context, runHasEnded bool) {
	ctx, cancel := context.WithTimeout(ctx, tidyLimit)
	defer cancel()
	for _, u := range h.users() {
		for _, s := range u.takeIdle() {
			_ = u.tidy(ctx, s, u.unusedMarkers(runHasEnded)) // what is left stays on the list
			u.park(s)
		}
	}
}

// untidy reports whether anything that has been released may still be on the machine.
func (u User) untidy() (untidy bool) {
	u.locked(func(a *account) { untidy = len(a.markers.earlier) > 0 })
	return untidy || slices.ContainsFunc(u.spent(), func(t trace) bool { return !t.transient })
}

// Untidy reports whether Tidy has anything to do.
func (h *Host) Untidy() bool { return slices.ContainsFunc(h.users(), User.untidy) }

// Tidy removes all that has been released. It opens a shell if it must, but does not wait
// for a machine that is away, since a plan's last step may have shut it down.
func (h *Host) Tidy(ctx context.Context) error {
	h.tidyIdle(ctx, true)
	var problems []error
	for _, u := range h.users() {
		if u.untidy() {
			problems = append(problems, u.once(ctx, func(s *session) error { return u.tidy(ctx, s, u.unusedMarkers(true)) }))
		}
	}
	return errors.Join(problems...)
}

// Close removes what is spent, if it can without dialling, and ends the shells.
// The host may be used again.
func (h *Host) Close(ctx context.Context, runHasEnded bool) {
	h.tidyIdle(ctx, runHasEnded)
	h.dropIdle()
}
