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

	// fetching is shared by all hosts.
	fetching Turns

	// mu guards busy, accounts and all that is in them.
	mu       sync.Mutex
	accounts map[string]*account
	busy     int
	// sending is held while a large file is sent, since two steps may send the same one.
	sending sync.Mutex
}

// account is what a Host knows of one user's shells and receipts.
type account struct {
	idle []*session
	// started has this run's receipts, by id, until they are released, and spent has what is to be removed.
	started  map[string]trace
	spent    []trace
	released map[string]bool
	markers  markers
}

// NewHost opens nothing yet. Long output is fetched only in one of the given turns.
func NewHost(target *value.Target, opener Opener, fetching Turns) *Host {
	return &Host{target: target, opener: opener, fetching: fetching, accounts: map[string]*account{}}
}

// Turns limits how many do something at once.
type Turns chan struct{}

func (t Turns) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t Turns) give() { <-t }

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

// As returns a user with nobody to report to.
func (h *Host) As(runAs string) User {
	return User{Host: h, RunAs: runAs, Say: func(string) {}, Show: func(runner.Activity) {}}
}

// users lists those that the host has been asked about.
func (h *Host) users() []User {
	h.mu.Lock()
	defer h.mu.Unlock()
	var users []User
	for runAs := range h.accounts {
		users = append(users, h.As(runAs))
	}
	return users
}

// locked calls f with the user's account.
func (u User) locked(f func(*account)) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.accounts[u.RunAs] == nil {
		u.accounts[u.RunAs] = &account{started: map[string]trace{}, released: map[string]bool{}, markers: newMarkers()}
	}
	f(u.accounts[u.RunAs])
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
	return u.once(ctx, func(s *session) error {
		_, err := s.ask(ctx, ":")
		return err
	})
}

// once calls f with a session. It passes over those that died while idle, but opens only one.
func (u User) once(ctx context.Context, f func(*session) error) error {
	for {
		s, reused, err := u.acquire(ctx)
		if err != nil {
			return err
		}
		err = f(s)
		died := s.broken
		u.park(s)
		if err == nil || !died || !reused || ctx.Err() != nil {
			return err
		}
	}
}

// MayPass reports whether trying again later could help.
func MayPass(err error) bool {
	_, cut := errors.AsType[cutError](err)
	return cut || transport.Transient(err) || errors.Is(err, transport.ErrNoMoreSessions)
}

// with calls f with a session, and again after each lost connection.
func (u User) with(ctx context.Context, f func(*session) error) error {
	var lostAt time.Time
	backoff := Backoff()
	for cuts := 0; ; {
		s, _, err := u.acquire(ctx)
		if err == nil {
			err = f(s)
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
	u.locked(func(a *account) {
		if last := len(a.idle) - 1; last >= 0 {
			s, a.idle = a.idle[last], a.idle[:last]
			u.busy++
		}
	})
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

// takeIdle acquires all of the user's idle sessions.
func (u User) takeIdle() (idle []*session) {
	u.locked(func(a *account) {
		idle, a.idle = a.idle, nil
		u.busy += len(idle)
	})
	return idle
}

func (u User) park(s *session) {
	if s.broken {
		s.stream.Close()
	}
	s.rest()
	u.locked(func(a *account) {
		u.busy--
		if !s.broken {
			a.idle = append(a.idle, s)
		}
	})
}

// dropIdle closes the idle sessions, and reports whether any are in use.
func (h *Host) dropIdle() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, a := range h.accounts {
		for _, s := range a.idle {
			s.stream.Close()
		}
		a.idle = nil
	}
	return h.busy > 0
}

func (u User) do(ctx context.Context, code func(*session) string) error {
	return u.with(ctx, func(s *session) error {
		_, err := s.ask(ctx, code(s))
		return err
	})
}
