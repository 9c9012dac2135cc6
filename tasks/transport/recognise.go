package transport

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"pecdm/tasks/transport/internal/stream"
)

// Recognise returns the one of those identities whose host key the machine proves that it
// has, or "" if it has none of them. Which key a machine shows depends on what known_hosts
// and the settings ask for, so it is asked for each of its others in turn.
func (n *Node) Recognise(ctx context.Context, identities []string) (string, error) {
	c, err := n.connect(ctx)
	if err != nil {
		return "", err
	}
	if slices.Contains(identities, c.identity) {
		return c.identity, nil
	}
	r, overSSH := n.machine.(*remote)
	if !overSSH || len(identities) == 0 {
		return "", nil
	}
	found, err := r.link.Load().recognise(ctx, identities)
	if err != nil {
		return "", connectFailure(r, err)
	}
	return found, nil
}

func (l *link) recognise(ctx context.Context, identities []string) (string, error) {
	conn, err := l.connect(ctx)
	if err != nil {
		return "", err
	}
	// The settings may no longer allow the kind of key that the machine was known by.
	wanted := slices.Concat(ssh.SupportedAlgorithms().HostKeys, ssh.InsecureAlgorithms().HostKeys)
	wanted = slices.DeleteFunc(wanted, func(algorithm string) bool { return strings.Contains(algorithm, "-cert-") })
	wanted = withoutKeyType(wanted, conn.keyType)
	for len(wanted) > 0 {
		var key ssh.PublicKey
		err := l.retryDropped(ctx, func() (err error) {
			key, err = l.proveKey(ctx, wanted)
			return err
		})
		if err != nil || key == nil {
			return "", err
		}
		if identity := ssh.FingerprintSHA256(key); slices.Contains(identities, identity) {
			return identity, nil
		}
		others := withoutKeyType(wanted, key.Type())
		if len(others) == len(wanted) {
			return "", errors.New("it showed a kind of host key that was not asked for")
		}
		wanted = others
	}
	return "", nil
}

// withoutKeyType leaves out the algorithms that sign with that type of key.
func withoutKeyType(algorithms []string, keyType string) []string {
	return slices.DeleteFunc(slices.Clone(algorithms), func(algorithm string) bool {
		return algorithm == keyType || keyType == ssh.KeyAlgoRSA && strings.HasPrefix(algorithm, "rsa-sha2-")
	})
}

// provenKey ends a handshake before any login. The library offers a key for checking only
// once the server's signature has shown that it has the private half.
type provenKey struct{ key ssh.PublicKey }

func (provenKey) Error() string { return "the host key is all that was wanted" }

// proveKey exchanges keys with the server and hangs up. It returns nil if the server
// answers that it has no key for any of those algorithms.
func (l *link) proveKey(ctx context.Context, algorithms []string) (ssh.PublicKey, error) {
	e, clock := l.endpoint, l.pool.prompter
	ctx, cancel := clock.Until(ctx, clock.Now()+e.timeout, timedOut(e.timeout))
	defer cancel()
	w, err := l.reach(ctx)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	defer context.AfterFunc(ctx, func() { w.abort(context.Cause(ctx)) })()

	_, _, _, err = ssh.NewClientConn(w, e.address(), &ssh.ClientConfig{
		Config:            e.algorithms.config(),
		HostKeyAlgorithms: algorithms,
		HostKeyCallback:   func(_ string, _ net.Addr, key ssh.PublicKey) error { return provenKey{key} },
	})
	proven, isProven := errors.AsType[provenKey](err)
	mismatch, incompatible := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	switch {
	case isProven:
		return proven.key, nil
	case incompatible && mismatch.What == "host key":
		return nil, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case !w.greeted():
		return nil, errDropped
	}
	return nil, transientf("the connection ended while it was asked for its other host keys (%s)", stream.OneLine(err.Error()))
}
