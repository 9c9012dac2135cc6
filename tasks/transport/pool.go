// Package transport starts shells on targets: over SSH, configured as Bolt and
// OpenSSH configure it, and on this machine.
package transport

import (
	"context"
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"sync"

	"pecdm/runner/value"
	"pecdm/tasks/transport/internal/keyring"
	"pecdm/tasks/transport/internal/prompt"
	"pecdm/tasks/transport/internal/sshconfig"
)

// Pins keeps the host keys of the machines that pecdm made, in the form of an
// authorized_keys line. A Pool makes one call at a time.
type Pins interface {
	Pinned(machine string) (key string, ok bool)
	Pin(machine, key string) error
}

// Options configure a Pool. The zero value works.
type Options struct {
	// Pins may be nil, and keys are then trusted for this run only.
	Pins Pins
	// Prompt asks for a secret. It is nil without a terminal, and whatever
	// needs an answer then fails. Calls are serialised.
	Prompt func(message string) (string, error)
	// Warn is called once for each distinct warning.
	Warn func(string)
	// Home holds .ssh. It defaults to $HOME.
	Home   string
	Getenv func(string) string
}

var errClosed = errors.New("the run's connections have been closed")

// Pool holds a run's connections. It is safe for concurrent use.
type Pool struct {
	opts         Options
	local        sshconfig.Local
	systemConfig string
	prompter     *prompt.Prompter
	keys         *keyring.Ring

	// life ends with Close, and with it every dial and local shell.
	life context.Context
	end  context.CancelCauseFunc

	// trusting makes looking a host key up and recording it one action.
	trusting sync.Mutex

	mu     sync.Mutex
	nodes  map[nodeKey]*Node
	jumps  map[jumpKey]*link
	links  []*link
	warned map[string]bool
}

type nodeKey struct{ transport, name, id, settings string }

// NewPool returns a Pool that has dialled nothing yet.
func NewPool(opts Options) *Pool {
	if opts.Getenv == nil {
		opts.Getenv = os.Getenv
	}
	p := &Pool{
		opts:         opts,
		local:        describeLocal(opts),
		systemConfig: "/etc/ssh/ssh_config",
		prompter:     prompt.New(opts.Prompt),
		nodes:        map[nodeKey]*Node{},
		jumps:        map[jumpKey]*link{},
		warned:       map[string]bool{},
	}
	p.keys = keyring.New(p.prompter.Ask)
	p.life, p.end = context.WithCancelCause(context.Background())
	return p
}

func describeLocal(opts Options) sshconfig.Local {
	local := sshconfig.Local{Home: opts.Home, User: opts.Getenv("USER"), Getenv: opts.Getenv}
	local.Hostname, _ = os.Hostname()
	if local.Home == "" {
		local.Home = opts.Getenv("HOME")
	}
	if me, err := user.Current(); err == nil {
		local.User = me.Username
		if local.Home == "" {
			local.Home = me.HomeDir
		}
	}
	return local
}

// Node returns the one Node for a target's name, ID and settings, without
// dialling. A target whose settings a plan has changed so gets a new connection.
func (p *Pool) Node(t *value.Target) *Node {
	var settings value.Array
	for _, name := range slices.Sorted(slices.Values(t.Settings.Keys())) {
		settings = append(settings, value.String(name), value.Reveal(t.Settings.Get(name)))
	}
	key := nodeKey{t.Transport, t.Name, t.ID, string(value.JSON(settings))}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.nodes[key] == nil {
		p.nodes[key] = newNode(p, t)
	}
	return p.nodes[key]
}

// Close ends every connection and shell. Later calls on its Nodes fail.
func (p *Pool) Close() error {
	p.end(errClosed)
	p.mu.Lock()
	links := p.links
	p.mu.Unlock()
	for _, l := range links {
		l.close()
	}
	return nil
}

func (p *Pool) warn(message string) {
	p.mu.Lock()
	repeated := p.warned[message]
	p.warned[message] = true
	p.mu.Unlock()
	if !repeated && p.opts.Warn != nil {
		p.opts.Warn(message)
	}
}

func (p *Pool) configFiles(load bool) []string {
	if !load {
		return nil
	}
	return []string{filepath.Join(p.local.Home, ".ssh", "config"), p.systemConfig}
}
