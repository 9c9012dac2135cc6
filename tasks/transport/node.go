package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"pecdm/runner/value"
	"pecdm/tasks/transport/internal/shell"
)

// machine is where a Node's processes run. Its String names it in messages.
type machine interface {
	fmt.Stringer
	// login names the user that connect would log in as.
	login(ctx context.Context) (string, error)
	// connect must have succeeded before the other methods are called.
	connect(ctx context.Context) (contact, error)
	// start runs `sh -c script` as the login user, on a raw pty if terminal is set.
	start(ctx context.Context, script string, terminal bool) (*process, error)
	interact(ctx context.Context, command string, stdin *os.File, stdout, stderr io.Writer) (int, error)
}

// contact describes a machine that has answered.
type contact struct {
	identity, user string
	timeout        time.Duration
}

// process is the standard input and output of a started script.
type process struct {
	io.ReadWriteCloser
	// outcome follows the end of its output. It returns the end of its standard
	// error, and whether it was cut short, as by a shutdown, rather than exited.
	outcome func() (stderr string, killed bool)
	// abandon ends a script that never became a shell.
	abandon func()
}

// Node is one target and its connection. It is safe for concurrent use. Its
// errors hold a *value.Error, for errors.As and value.AsError to find.
type Node struct {
	pool     *Pool
	machine  machine
	settings settings
	// invalid is what is wrong with the settings, for the first call to report.
	invalid error
	// sudoNeedsTerminal is set once escalation has worked only on a pty.
	sudoNeedsTerminal atomic.Bool
}

func newNode(p *Pool, t *value.Target) *Node {
	n := &Node{pool: p}
	n.settings, n.invalid = parseSettings(t.Settings)
	if t.Transport == "local" {
		n.machine = &local{pool: p, name: t.String(), timeout: cmp.Or(n.settings.timeout, defaultTimeout)}
		return n
	}
	if t.Transport != "ssh" && t.Transport != "" {
		n.invalid = fmt.Errorf("the transport %s is not supported; use ssh or local", t.Transport)
	}
	r := &remote{pool: p, settings: n.settings, name: t.String()}
	if t.ID != "" && !t.Discovered {
		r.machine = t.Name + " " + t.ID
	}
	n.machine = r
	return n
}

func connectFailure(m machine, cause error) error {
	return fail(value.KindConnect, "CONNECT_ERROR", "cannot reach "+m.String(), cause)
}

func (n *Node) connect(ctx context.Context) (contact, error) {
	if err := cmp.Or(n.invalid, context.Cause(n.pool.life), context.Cause(ctx)); err != nil {
		return contact{}, connectFailure(n.machine, err)
	}
	c, err := n.machine.connect(ctx)
	if err != nil {
		return contact{}, connectFailure(n.machine, err)
	}
	return c, nil
}

// Identity connects if need be, and returns the SHA256 fingerprint of the host
// key, or "local". It is the same from run to run for the same machine.
func (n *Node) Identity(ctx context.Context) (string, error) {
	c, err := n.connect(ctx)
	return c.identity, err
}

// Login returns the name of the login user, without dialling.
func (n *Node) Login(ctx context.Context) (string, error) {
	if n.invalid != nil {
		return "", connectFailure(n.machine, n.invalid)
	}
	name, err := n.machine.login(ctx)
	if err != nil {
		return "", connectFailure(n.machine, err)
	}
	return name, nil
}

// Disconnect ends the connection, if there is one. The next call dials again.
func (n *Node) Disconnect() {
	if r, overSSH := n.machine.(*remote); overSSH && r.link.Load() != nil {
		r.link.Load().close()
	}
}

// Shell starts a POSIX sh that reads commands from what is written and whose
// standard output is read, both 8-bit clean. Its standard error is discarded.
// It runs as runAs, else as the target's run-as, else as the login user.
//
// ctx bounds only the opening. Read returns io.EOF when the shell has exited,
// and a Transient error when the connection has died. Close never waits, and
// leaves processes in other sessions running.
func (n *Node) Shell(ctx context.Context, runAs string) (io.ReadWriteCloser, error) {
	began := n.pool.prompter.Now()
	c, err := n.connect(ctx)
	if err != nil {
		return nil, err
	}
	slow := transientf("timed out after %s while starting a shell; check the user's start-up files, or raise connect-timeout", c.timeout)
	ctx, cancel := n.pool.prompter.Until(ctx, began+c.timeout, slow)
	defer cancel()

	_, overSSH := n.machine.(*remote)
	request := shell.Request{RunAs: cmp.Or(runAs, n.settings.runAs), Escalation: n.settings.escalation, GoHome: overSSH}
	if request.RunAs == c.user {
		request.RunAs = ""
	}
	request.Terminal = n.settings.tty || request.RunAs != "" && n.sudoNeedsTerminal.Load()
	sh, err := n.startShell(ctx, request)
	if ended, ok := errors.AsType[*shell.Ended](err); ok && ended.WantsTerminal() && !request.Terminal {
		request.Terminal = true
		if sh, err = n.startShell(ctx, request); err == nil {
			n.sudoNeedsTerminal.Store(true)
		}
	}
	if err != nil {
		return nil, n.explain(cmp.Or(n.narrowSudo(ctx, request, err), err), request.RunAs, slow)
	}
	return sh, nil
}

func (n *Node) startShell(ctx context.Context, request shell.Request) (io.ReadWriteCloser, error) {
	startup := shell.New(request)
	p, err := n.machine.start(ctx, startup.Script(), request.Terminal)
	if err != nil {
		return nil, err
	}
	disarm := context.AfterFunc(ctx, func() { p.Close() })
	sh, err := startup.Finish(p)
	interrupted := !disarm()
	if err == nil && !interrupted {
		return sh, nil
	}
	defer p.abandon()
	if ended, ok := errors.AsType[*shell.Ended](err); ok && interrupted {
		ended.Err = context.Cause(ctx)
	} else if ok && errors.Is(err, io.EOF) {
		stderr, killed := p.outcome()
		if killed {
			return nil, transientf("the shell was killed as it started; the machine may be shutting down")
		}
		if !ended.Escalating {
			ended.Output = cmp.Or(stderr, ended.Output)
		}
	}
	return nil, cmp.Or(err, context.Cause(ctx))
}

// explain describes a shell that did not start. slow is the cause that
// connect-timeout gives.
func (n *Node) explain(err error, runAs string, slow error) error {
	cannotBecome := func(cause error) error {
		return fail(value.KindEscalate, "ESCALATE_ERROR", fmt.Sprintf("cannot become %s on %s", runAs, n.machine), cause)
	}
	if refusal, ok := errors.AsType[shell.Refusal](err); ok {
		return cannotBecome(refusal)
	}
	if lost, ok := errors.AsType[*failure](err); ok {
		return lost
	}
	ended, ok := errors.AsType[*shell.Ended](err)
	if !ok {
		return connectFailure(n.machine, err)
	}
	said := ""
	if ended.Output != "" {
		said = fmt.Sprintf(" after saying %q", ended.Output)
	}
	program := n.settings.escalation.Sudo
	if command := n.settings.escalation.Command; len(command) > 0 {
		program = command[0]
	}
	switch exited := errors.Is(err, io.EOF); {
	case exited && ended.Escalating:
		return cannotBecome(fmt.Errorf("%s ended%s; check run-as, and that the login user may run sh as that user", program, said))
	case exited:
		return connectFailure(n.machine, fmt.Errorf("the login ended%s, and started no sh; the account must be able to run commands", said))
	case errors.Is(err, slow) && ended.Escalating && said != "":
		return cannotBecome(fmt.Errorf("%s was still waiting%s; it must not ask questions, except for sudo's own password prompt", program, said))
	}
	return connectFailure(n.machine, err)
}
