package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/term"

	"pecdm/runner"
)

// Interactive reports whether there is someone to ask.
func (c *Console) Interactive() bool { return term.IsTerminal(int(c.In.Fd())) }

// Ask reads one line. The end of input is an empty answer.
func (c *Console) Ask(ctx context.Context, question string) (string, error) {
	answer, err := c.await(ctx, question, func() (string, error) {
		// A byte at a time, so that the answer to the next question stays unread.
		var line []byte
		for next := make([]byte, 1); ; line = append(line, next[0]) {
			if _, err := c.In.Read(next); err != nil || next[0] == '\n' {
				return string(line), err
			}
		}
	})
	return strings.TrimSpace(answer), err
}

// AskSecret reads one line without showing it.
func (c *Console) AskSecret(ctx context.Context, question string) (string, error) {
	fd := int(c.In.Fd())
	// An interrupted read would leave the echo off.
	if state, err := term.GetState(fd); err == nil {
		defer func() { _ = term.Restore(fd, state) }()
	}
	defer c.Say("")
	answer, err := c.await(ctx, question, func() (string, error) {
		typed, err := term.ReadPassword(fd)
		return string(typed), err
	})
	c.Secrets.Add(answer)
	return answer, err
}

func (c *Console) await(ctx context.Context, question string, read func() (string, error)) (string, error) {
	c.asking.Lock()
	defer c.asking.Unlock()
	c.hideBoard(true)
	defer c.hideBoard(false)
	if err := c.write(c.Err, c.safe(question)); err != nil {
		return "", fmt.Errorf("cannot show a question on standard error: %w", err)
	}
	type reply struct {
		text string
		err  error
	}
	replies := make(chan reply, 1)
	go func() {
		text, err := read()
		replies <- reply{text, err}
	}()
	select {
	case r := <-replies:
		if errors.Is(r.err, io.EOF) {
			return "", nil
		}
		return r.text, r.err
	case <-c.Draining:
	case <-ctx.Done():
	}
	return "", runner.ErrInterrupted
}

func (c *Console) hideBoard(hidden bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.board.hidden = hidden
}

// Interruptible sets Draining, which the first Ctrl-C closes, and returns a
// context that the second one, or a request to terminate, cancels.
func (c *Console) Interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	draining := make(chan struct{})
	c.Draining = draining
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Under nohup a hang-up is to be ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		// After this, one more signal has its usual effect.
		defer signal.Stop(signals)
		defer cancel()
		for first := true; ; first = false {
			select {
			case <-ctx.Done():
				return
			case received := <-signals:
				if !first || received != os.Interrupt {
					return
				}
				c.mu.Lock()
				asking := c.board.hidden
				c.mu.Unlock()
				close(draining)
				if !asking {
					c.Remark("\nInterrupted: starting nothing new, and waiting for running steps. " +
						"Ctrl-C again leaves at once, with them running on.")
				}
			}
		}
	}()
	return ctx, cancel
}

// clearOnSuspend takes the board away at Ctrl-Z, before the shell's prompt comes.
func (c *Console) clearOnSuspend() {
	suspensions := make(chan os.Signal, 1)
	signal.Notify(suspensions, syscall.SIGTSTP)
	go func() {
		for range suspensions {
			c.mu.Lock()
			c.giveWay()
			c.mu.Unlock()
			// Go cannot give SIGTSTP its effect back. Unlike SIGSTOP, this one too
			// does nothing where there is no shell to resume the process.
			_ = syscall.Kill(os.Getpid(), syscall.SIGTTIN)
		}
	}()
}
