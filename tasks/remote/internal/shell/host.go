package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"pecdm/runner"
	"pecdm/runner/secret"
	"pecdm/runner/value"
	"pecdm/tasks/transport"
)

const (
	// reconnectLimit is how long a machine that has answered may stay away.
	reconnectLimit = 2 * time.Minute
	// maxCuts is how often one operation's connection may be lost.
	maxCuts = 10
)

// Opener starts a shell as a user; see transport.Node.
type Opener interface {
	Shell(ctx context.Context, runAs string) (io.ReadWriteCloser, error)
}

// Host is one machine's shells. It is safe for concurrent use.
type Host struct {
	target *value.Target
	opener Opener

	mu   sync.Mutex
	idle map[string][]*session
	busy int
	// released lists, by user, the receipts that no session has been told to remove.
	released map[string][]string
	// traces has what is known of the receipts made in this run, by id.
	traces map[string]trace
	// inherited lists, by user, what sessions that have ended may have left.
	inherited map[string][]trace
	// sending is held while a large file is sent, since two steps may send the same one.
	sending sync.Mutex
}

// NewHost opens nothing yet.
func NewHost(target *value.Target, opener Opener) *Host {
	return &Host{target: target, opener: opener, idle: map[string][]*session{}, released: map[string][]string{},
		traces: map[string]trace{}, inherited: map[string][]trace{}}
}

// User is a host as one user sees it.
type User struct {
	*Host
	// RunAs is empty for the target's own setting.
	RunAs string
	// Secrets tells which receipts must not linger.
	Secrets *secret.Redactor
	// Say reports a lost connection.
	Say func(string)
	// Show tells whoever watches what a job is doing. With PrivateOutput, that is
	// never its standard output, whose secrets are not known until it has been read.
	Show          func(runner.Activity)
	PrivateOutput bool
	// Draining ends the wait for a machine to come back.
	Draining <-chan struct{}
}

// Backoff returns a function that gives ever longer pauses.
func Backoff() func() time.Duration {
	pause := 100 * time.Millisecond
	return func() time.Duration {
		pause = min(pause*2, 5*time.Second)
		return pause
	}
}

// Ping makes one attempt to reach a shell.
func (u User) Ping(ctx context.Context) error {
	for {
		s, reused, err := u.acquire(ctx)
		if err != nil {
			return err
		}
		_, err = s.ask(ctx, ":")
		u.park(s)
		if err == nil || !reused || ctx.Err() != nil {
			return err
		}
	}
}

// MayPass reports whether trying again later could help.
func MayPass(err error) bool {
	_, cut := errors.AsType[cutError](err)
	return cut || transport.Transient(err) || errors.Is(err, transport.ErrNoMoreSessions)
}

// with calls f with a session, and again after each lost connection. Its
// argument says whether f has been called before.
func (u User) with(ctx context.Context, f func(s *session, again bool) error) error {
	var lostAt time.Time
	backoff := Backoff()
	for cuts := 0; ; {
		s, _, err := u.acquire(ctx)
		if err == nil {
			err = f(s, cuts > 0)
			u.park(s)
			if _, cut := errors.AsType[cutError](err); !cut {
				return err
			}
			if cuts++; cuts > maxCuts {
				return u.unreachable(fmt.Errorf("the connection was lost %d times: %w", cuts, err))
			}
			u.Say("the connection was lost; reconnecting")
			u.dropIdle()
			lostAt = time.Now()
			continue
		}
		if errors.Is(err, transport.ErrNoMoreSessions) && (u.dropIdle() || lostAt.IsZero()) {
			lostAt = time.Now()
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !MayPass(err) || time.Since(lostAt) > reconnectLimit {
			return u.unreachable(err)
		}
		if err := runner.Pause(ctx, u.Draining, backoff()); err != nil {
			return err
		}
	}
}

func (u User) unreachable(err error) error {
	if _, described := errors.AsType[*value.Error](err); described {
		return err
	}
	return &value.Error{Kind: value.KindConnect, Msg: fmt.Sprintf("cannot use a shell on %s: %v", u.target, err)}
}

func (u User) acquire(ctx context.Context) (s *session, reused bool, err error) {
	u.mu.Lock()
	if idle := u.idle[u.RunAs]; len(idle) > 0 {
		s, u.idle[u.RunAs] = idle[len(idle)-1], idle[:len(idle)-1]
		u.busy++
	}
	u.mu.Unlock()
	if s != nil {
		return s, true, nil
	}
	stream, err := u.opener.Shell(ctx, u.RunAs)
	if err != nil {
		return nil, false, err
	}
	// As in Bolt, work starts in the user's home, and on localhost where pecdm did.
	if s, err = newSession(ctx, stream, u.target.Transport != "local"); err != nil {
		return nil, false, err
	}
	u.mu.Lock()
	u.busy++
	u.mu.Unlock()
	return s, false, nil
}

func (u User) park(s *session) {
	if s.broken {
		u.discard(u.RunAs, s)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.busy--
	if !s.broken {
		u.idle[u.RunAs] = append(u.idle[u.RunAs], s)
	}
}

// dropIdle closes the idle sessions, and reports whether any are in use.
func (h *Host) dropIdle() bool {
	h.mu.Lock()
	idle, busy := h.idle, h.busy > 0
	h.idle = map[string][]*session{}
	h.mu.Unlock()
	for runAs, sessions := range idle {
		for _, s := range sessions {
			h.discard(runAs, s)
		}
	}
	return busy
}
