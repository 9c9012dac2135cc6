package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	// A server frees a session only once its process has ended, a little after we close it.
	sessionLinger = time.Second
	sessionPoll   = 20 * time.Millisecond

	keepAliveRequest = "keepalive@openssh.com"
)

// connection is one logged-in SSH connection.
type connection struct {
	client *ssh.Client
	wire   *wire
	// identity is the fingerprint of the host key that it showed, and keyType that key's type.
	identity, keyType string
	// lastClosed is when we last closed a session.
	lastClosed atomic.Pointer[time.Time]
}

// keepAlive ends the connection when the peer has sent nothing, not even the answer to a probe,
// for limit intervals on end. It uses timers, since a goroutine for each of thousands of connections takes much memory.
func (c *connection) keepAlive(interval time.Duration, limit int) {
	var probing atomic.Bool
	var look func(received int64, silent int)
	look = func(received int64, silent int) {
		if c.wire.failure() != nil {
			return
		}
		now := c.wire.received.Load()
		silent++
		if now != received {
			silent = 0
		} else if silent >= limit {
			c.wire.abort(transientf("the connection was lost: no answer for %s", interval*time.Duration(limit)))
			return
		}
		time.AfterFunc(interval, func() { look(now, silent) })
		if probing.CompareAndSwap(false, true) {
			_, _, _ = c.client.SendRequest(keepAliveRequest, true, nil)
			probing.Store(false)
		}
	}
	time.AfterFunc(interval, func() { look(0, 0) })
}

// openSession opens a session and has start set it going, both within ctx.
func (c *connection) openSession(ctx context.Context, start func(*ssh.Session) error) (*ssh.Session, error) {
	type outcome struct {
		session *ssh.Session
		err     error
	}
	opened := make(chan outcome)
	go func() {
		session, err := c.newSession()
		if err == nil {
			if err = start(session); err != nil {
				c.closeSession(session)
			}
		}
		select {
		case opened <- outcome{session, err}:
		case <-ctx.Done():
			if err == nil {
				c.closeSession(session)
			}
		}
	}()
	select {
	case o := <-opened:
		if lost := c.wire.failure(); o.err != nil && lost != nil {
			return nil, lost
		}
		return o.session, o.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *connection) newSession() (*ssh.Session, error) {
	for began := time.Now(); ; time.Sleep(sessionPoll) {
		session, err := c.client.NewSession()
		if err == nil {
			return session, nil
		}
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); !refused {
			c.wire.Close()
			return nil, err
		}
		closed := c.lastClosed.Load()
		if closed == nil || time.Since(*closed) > sessionLinger || time.Since(began) > sessionLinger {
			return nil, transientError{fmt.Errorf("%w; raise it, or run fewer steps at once on this node", ErrNoMoreSessions)}
		}
	}
}

func (c *connection) noteClosed() { c.lastClosed.Store(new(time.Now())) }

func (c *connection) closeSession(session *ssh.Session) {
	c.noteClosed()
	session.Close()
}

// ended says why a session's output stopped: io.EOF if the connection lives on.
func (c *connection) ended() error {
	if lost := c.wire.failure(); lost != nil {
		return lost
	}
	return io.EOF
}
