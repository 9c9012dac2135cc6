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

// keepAlive ends the connection when the peer has sent nothing, not even the
// answer to a probe, for limit intervals on end.
func (c *connection) keepAlive(interval time.Duration, limit int) {
	ended := make(chan struct{})
	go func() {
		_ = c.client.Wait()
		c.wire.Close()
		close(ended)
	}()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var probing atomic.Bool
	for silent, received := 0, int64(0); ; {
		select {
		case <-ended:
			return
		case <-ticker.C:
		}
		if now := c.wire.received.Load(); now != received {
			silent, received = 0, now
		} else if silent++; silent >= limit {
			c.wire.abort(transientf("the connection was lost: no answer for %s", interval*time.Duration(limit)))
			return
		}
		if probing.CompareAndSwap(false, true) {
			go func() {
				_, _, _ = c.client.SendRequest(keepAliveRequest, true, nil)
				probing.Store(false)
			}()
		}
	}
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
