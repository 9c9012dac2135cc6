package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"pecdm/tasks/transport/internal/stream"
)

// remote is a machine reached over SSH.
type remote struct {
	pool     *Pool
	settings settings
	// name is for messages, and machine for pinning the host key.
	name, machine string

	resolving sync.Mutex
	link      atomic.Pointer[link]
}

func (r *remote) String() string {
	if l := r.link.Load(); l != nil {
		return fmt.Sprintf("%s (%s)", r.name, l.endpoint)
	}
	if r.settings.host == "" {
		return r.name
	}
	e := endpoint{host: r.settings.host, port: cmp.Or(r.settings.port, "22"), user: cmp.Or(r.settings.user, r.pool.local.User)}
	return fmt.Sprintf("%s (%s)", r.name, &e)
}

// resolve reads ssh's configuration on first use, since that may run commands.
func (r *remote) resolve(ctx context.Context) (*link, error) {
	r.resolving.Lock()
	defer r.resolving.Unlock()
	if l := r.link.Load(); l != nil {
		return l, nil
	}
	for _, name := range r.settings.ignored {
		r.pool.warn("The setting " + name + " is ignored: pecdm has its own SSH client, which reads ~/.ssh/config")
	}
	clock, timeout := r.pool.prompter, cmp.Or(r.settings.timeout, defaultTimeout)
	ctx, cancel := clock.Until(ctx, clock.Now()+timeout, transientf("a Match exec command took over %s", timeout))
	defer cancel()
	e, err := r.pool.resolve(ctx, r.settings, r.machine, 0)
	if err != nil {
		return nil, err
	}
	r.link.Store(r.pool.newLink(e))
	return r.link.Load(), nil
}

func (r *remote) login(ctx context.Context) (string, error) {
	l, err := r.resolve(ctx)
	if err != nil {
		return "", err
	}
	return l.endpoint.user, nil
}

func (r *remote) connect(ctx context.Context) (contact, error) {
	l, err := r.resolve(ctx)
	if err != nil {
		return contact{}, err
	}
	conn, err := l.connect(ctx)
	if err != nil {
		return contact{}, err
	}
	return contact{identity: conn.identity, user: l.endpoint.user, timeout: l.endpoint.timeout}, nil
}

// openSession dials once more if the connection turns out to have died while
// idle. Nothing has been run by then, so that is safe.
func (r *remote) openSession(ctx context.Context, start func(*ssh.Session) error) (*connection, *ssh.Session, error) {
	for redialled := false; ; redialled = true {
		conn, err := r.link.Load().connect(ctx)
		if err != nil {
			return nil, nil, err
		}
		var opened atomic.Bool
		session, err := conn.openSession(ctx, func(s *ssh.Session) error {
			opened.Store(true)
			return start(s)
		})
		if err == nil || redialled || opened.Load() || conn.wire.failure() == nil {
			return conn, session, err
		}
	}
}

func (r *remote) start(ctx context.Context, script string, terminal bool) (*process, error) {
	var (
		stdin  io.Writer
		stdout io.Reader
		stderr stream.Tail
	)
	conn, session, err := r.openSession(ctx, func(s *ssh.Session) (err error) {
		if terminal {
			if err := s.RequestPty("dumb", 24, 80, rawTerminal()); err != nil {
				return errNoTerminal
			}
		}
		s.Stderr = &stderr
		if stdin, err = s.StdinPipe(); err != nil {
			return err
		}
		if stdout, err = s.StdoutPipe(); err != nil {
			return err
		}
		if err := s.Start("exec sh -c '" + script + "'"); err != nil {
			return fmt.Errorf("the server does not run commands for this user (%w)", err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	ended := func() error {
		if err := conn.ended(); !errors.Is(err, io.EOF) {
			return connectFailure(r, err)
		}
		return io.EOF
	}
	streams := sessionStream{stream.New(stdout, sparing{stdin}, ended, func() { session.Close() }), conn}
	return &process{
		ReadWriteCloser: streams,
		abandon:         func() { streams.Close() },
		outcome: func() (string, bool) {
			killed := wasKilled(ctx, session)
			return stderr.String(), killed
		},
	}, nil
}

// wasKilled waits briefly for a session's end, and so for all its standard error.
func wasKilled(ctx context.Context, session *ssh.Session) bool {
	done := make(chan error, 1)
	go func() { done <- session.Wait() }()
	select {
	case err := <-done:
		exit, exited := errors.AsType[*ssh.ExitError](err)
		return err != nil && (!exited || exit.Signal() != "")
	case <-ctx.Done():
	case <-time.After(sessionLinger):
	}
	return false
}

// sparing writes to a channel in small packets, unless there is much to send. The SSH library
// keeps two buffers as large as a connection's largest packet, and thousands may be open.
type sparing struct{ channel io.Writer }

func (s sparing) Write(p []byte) (int, error) {
	const small, much = 2 << 10, 32 << 10
	if len(p) >= much {
		return s.channel.Write(p)
	}
	written := 0
	for piece := range slices.Chunk(p, small) {
		n, err := s.channel.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// sessionStream tells its connection that a session is about to come free.
type sessionStream struct {
	*stream.Stream
	conn *connection
}

func (s sessionStream) Close() error {
	s.conn.noteClosed()
	return s.Stream.Close()
}

var errNoTerminal = errors.New("the server refuses a terminal, which tty or sudo's requiretty calls for; see PermitTTY in its sshd_config, and no-pty in authorized_keys")

// rawTerminal makes a pty pass every byte through unchanged.
func rawTerminal() ssh.TerminalModes {
	return ssh.TerminalModes{
		ssh.ECHO: 0, ssh.ECHONL: 0, ssh.ICANON: 0, ssh.ISIG: 0, ssh.IEXTEN: 0, ssh.OPOST: 0,
		ssh.ICRNL: 0, ssh.INLCR: 0, ssh.IGNCR: 0, ssh.ISTRIP: 0, ssh.PARMRK: 0,
		ssh.IXON: 0, ssh.IXOFF: 0, ssh.IXANY: 0, ssh.IMAXBEL: 0, ssh.CS8: 1,
	}
}
