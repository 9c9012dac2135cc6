package shell

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

const (
	// maxSpent is how many small receipts one rm waits for.
	maxSpent = 16
	// muchOutput is the size from which a receipt is removed at the first chance.
	muchOutput = 16 << 10
)

// trace is what a job leaves on a machine.
type trace struct {
	claim string
	// nonce is set if all its files bear that one. They can then be removed
	// without listing their folder, which is long where machines share a home.
	nonce string
	// bulky is set if it takes much room.
	bulky bool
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

// takeReleased hands the released receipts to a session, and reports whether any is bulky.
func (u User) takeReleased(s *session) (bulky bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, id := range u.released[u.RunAs] {
		t := u.traces[id]
		t.claim = s.claim(id)
		s.spent, bulky = append(s.spent, t), bulky || t.bulky
		delete(u.traces, id)
	}
	delete(u.released, u.RunAs)
	return bulky
}

// sweep returns code that removes what is spent, or leaves that to the shell's exit.
func (u User) sweep(s *session) string {
	code := ""
	if bulky := u.takeReleased(s); bulky || len(s.spent) >= maxSpent {
		code, s.spent = removal("", s.spent...)+"\n", nil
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
	code := removal(s.scratch, s.spent...) + "; trap - EXIT"
	s.scratch, s.spent = "", nil
	_, err := s.ask(ctx, code)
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
