package shell

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

const (
	// maxSpent is how many small receipts one rm waits for.
	maxSpent = 16
	// muchOutput is the size from which a receipt is urgent.
	muchOutput = 16 << 10
)

// trace is what a job leaves on a machine.
type trace struct {
	claim string
	// nonce is set if all its files bear that one. They can then be removed
	// without listing their folder, which is long where machines share a home.
	nonce string
	// urgent is set if it takes much room or holds a secret, and so is removed at the first chance.
	urgent bool
}

func (u User) holdsSecret(text string) bool { return u.Secrets.Text(text) != text }

func (u User) isUrgent(out Output) bool {
	// A task's own secrets are not known until its result has been read.
	return len(out.Stdout)+len(out.Stderr) >= muchOutput || bytes.Contains(out.Stdout, []byte(`"_sensitive"`)) ||
		u.holdsSecret(string(out.Stdout)) || u.holdsSecret(string(out.Stderr))
}

// Release lets go of a receipt. It costs no round trip of its own.
func (u User) Release(id string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.released[u.RunAs] = append(u.released[u.RunAs], id)
}

func (u User) note(id string, t trace) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.traces[id] = t
}

// takeReleased hands a session the released receipts, and what lost sessions
// had yet to remove. It reports whether any is urgent.
func (u User) takeReleased(s *session) (urgent bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, id := range u.released[u.RunAs] {
		t, known := u.traces[id]
		t.claim = s.claim(id)
		s.spent, urgent = append(s.spent, t), urgent || t.urgent || !known
		delete(u.traces, id)
	}
	overdue := slices.Concat(s.removing, u.inherited[u.RunAs])
	s.removing, s.spent = nil, append(s.spent, overdue...)
	delete(u.released, u.RunAs)
	delete(u.inherited, u.RunAs)
	return urgent || len(overdue) > 0
}

// discard closes a session. A shell that was killed has removed nothing, so its
// duties pass to the next.
func (h *Host) discard(runAs string, s *session) {
	s.stream.Close()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inherited[runAs] = slices.Concat(h.inherited[runAs], s.removing, s.spent)
}

// sweep returns code that removes what is spent, or leaves that to the shell's exit.
func (u User) sweep(s *session) string {
	code := ""
	if urgent := u.takeReleased(s); urgent || len(s.spent) >= maxSpent {
		code, s.removing, s.spent = removal("", s.spent...)+"\n", s.spent, nil
	}
	if s.scratch == "" && s.spent == nil {
		return code + "trap - EXIT\n"
	}
	return code + "trap " + Quote(removal(s.scratch, s.spent...)) + " EXIT\n"
}

// removal is code that removes a folder, if one is named, and receipts.
func removal(folder string, traces ...trace) string {
	var code strings.Builder
	code.WriteString("pecdm_remove")
	if folder != "" {
		code.WriteString(" " + Quote(folder))
	}
	for _, t := range traces {
		fmt.Fprintf(&code, " %[1]s %[1]s.%[2]s", Quote(t.claim), cmp.Or(t.nonce, "*"))
	}
	return code.String()
}

// tidy removes at once all that the session has spent.
func (u User) tidy(ctx context.Context, s *session) error {
	if u.takeReleased(s); s.scratch == "" && s.spent == nil {
		return nil
	}
	_, err := s.ask(ctx, removal(s.scratch, s.spent...)+"; trap - EXIT")
	if !s.broken {
		s.scratch, s.spent = "", nil
	}
	return err
}

// Close removes what is spent, if it can without dialling, and ends the shells.
func (h *Host) Close(ctx context.Context) {
	h.mu.Lock()
	idle := map[string][]*session{}
	for runAs, sessions := range h.idle {
		idle[runAs] = slices.Clone(sessions)
	}
	h.mu.Unlock()
	for runAs, sessions := range idle {
		for _, s := range sessions {
			_ = User{Host: h, RunAs: runAs}.tidy(ctx, s) // a receipt left behind costs only its space
		}
	}
	h.dropIdle()
}
