package transport

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"pecdm/tasks/transport/internal/stream"
)

const (
	// A server past MaxStartups drops connections at random, so a quick retry often works.
	quickRetries = 4
	quickDelay   = 60 * time.Millisecond
)

var errDropped = transientf("the connection was closed before the SSH greeting; the server may be starting, busy (MaxStartups) or not an SSH server")

func (l *link) dial(ctx context.Context) (conn *connection, err error) {
	err = l.retryDropped(ctx, func() error {
		conn, err = l.dialOnce(ctx)
		return err
	})
	return conn, err
}

// retryDropped calls dial, and again a few times while the server hangs up before its greeting.
func (l *link) retryDropped(ctx context.Context, dial func() error) error {
	for try := 0; ; try++ {
		err := dial()
		// A proxy command may be slow or costly, so it is not run again.
		if !errors.Is(err, errDropped) || try == quickRetries || l.endpoint.proxyCommand != "" {
			return err
		}
		select {
		case <-time.After(quickDelay + rand.N(quickDelay<<try)):
		case <-ctx.Done():
			return err
		}
	}
}

func (l *link) dialOnce(ctx context.Context) (*connection, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	verifier, err := newVerifier(l.pool, l.endpoint, l.hostKey)
	if err != nil {
		return nil, err
	}
	login, err := newLogin(ctx, l.pool, l.endpoint, l.typedPassword)
	if err != nil {
		return nil, err
	}
	w, err := l.reach(ctx)
	if err != nil {
		return nil, err
	}
	h := &handshake{wire: w, verifier: verifier, login: login}
	client, err := h.run(ctx, l.endpoint)
	if err != nil {
		if login.exhausted {
			l.typedPassword = ""
		}
		return nil, h.withLastWords(err)
	}
	shown, _ := h.verdict()
	if err := verifier.record(shown); err != nil {
		w.Close()
		return nil, err
	}
	l.hostKey, l.typedPassword = plainKey(shown), login.password
	conn := &connection{client: client, wire: w, identity: ssh.FingerprintSHA256(l.hostKey), keyType: l.hostKey.Type()}
	conn.keepAlive(l.endpoint.aliveInterval, l.endpoint.aliveCount)
	return conn, nil
}

// handshake takes a wire from the greeting to a finished login.
type handshake struct {
	wire     *wire
	verifier *verifier
	login    *login

	// The library checks host keys on a goroutine of its own.
	mu       sync.Mutex
	shown    ssh.PublicKey
	distrust error
}

func (h *handshake) run(ctx context.Context, e *endpoint) (*ssh.Client, error) {
	config := &ssh.ClientConfig{
		Config:            e.algorithms.config(),
		User:              e.user,
		HostKeyAlgorithms: h.verifier.algorithms(e.algorithms.hostKeys),
		HostKeyCallback:   h.checkHostKey,
		AuthCallback: func(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
			if err := h.wire.failure(); err != nil {
				return nil, err
			}
			return h.login.next(state.AllowedMethods), nil
		},
	}
	disarm := context.AfterFunc(ctx, func() { h.wire.abort(context.Cause(ctx)) })
	conn, channels, requests, err := ssh.NewClientConn(h.wire, e.address(), config)
	if !disarm() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, h.explain(err)
	}
	go func() {
		refuseAll(conn, channels, requests)
		h.wire.Close()
	}()
	return ssh.NewClient(conn, none[ssh.NewChannel](), none[*ssh.Request]()), nil
}

// none is a channel on which nothing comes, so that no goroutine stays to wait on it.
func none[T any]() <-chan T {
	closed := make(chan T)
	close(closed)
	return closed
}

// refuseAll does as the library would until the connection ends, and one thing more. After
// a login sshd announces its host keys, and sends nothing else until TCP has acknowledged
// them. That takes 40 ms, unless there is a packet for it to ride on.
func refuseAll(conn ssh.Conn, channels <-chan ssh.NewChannel, requests <-chan *ssh.Request) {
	for {
		select {
		case channel, open := <-channels:
			if !open {
				return
			}
			_ = channel.Reject(ssh.UnknownChannelType, "pecdm accepts no channel")
		case request, open := <-requests:
			if !open {
				return
			}
			if request.Type == "hostkeys-00@openssh.com" {
				_, _, _ = conn.SendRequest(keepAliveRequest, false, nil)
			}
			_ = request.Reply(false, nil)
		}
	}
}

func (h *handshake) checkHostKey(_ string, _ net.Addr, key ssh.PublicKey) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.shown == nil {
		h.shown, h.distrust = key, h.verifier.check(key)
	} else if !sameKey(plainKey(key), plainKey(h.shown)) {
		h.distrust = errors.New("its host key changed in the middle of the connection")
	}
	return h.distrust
}

func (h *handshake) verdict() (shown ssh.PublicKey, distrust error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.shown, h.distrust
}

func (h *handshake) explain(err error) error {
	_, distrust := h.verdict()
	mismatch, incompatible := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	tooManyTries := strings.Contains(strings.ToLower(err.Error()), "too many authentication")
	switch {
	case distrust != nil:
		return distrust
	case incompatible:
		return fmt.Errorf("no %s algorithm in common: the server offers %s; allow one in the *-algorithms settings or in ~/.ssh/config",
			mismatch.What, stream.OneLine(strings.Join(mismatch.RequestedAlgorithms, ", ")))
	case h.login.exhausted || tooManyTries || h.login.trouble != nil:
		return h.login.refusal(tooManyTries)
	case !h.wire.greeted():
		return errDropped
	}
	return transientf("the connection ended during the SSH handshake (%s); the server may be restarting, and its log says why",
		stream.OneLine(strings.TrimPrefix(err.Error(), "ssh: handshake failed: ")))
}

func (h *handshake) withLastWords(err error) error {
	if h.wire.lastWords == nil || h.wire.greeted() {
		return err
	}
	if said := h.wire.lastWords(); said != "" {
		return fmt.Errorf("its ProxyCommand said %q, and %w", said, err)
	}
	return fmt.Errorf("through its ProxyCommand: %w", err)
}
