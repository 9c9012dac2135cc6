package transport

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"pecdm/tasks/transport/internal/stream"
)

// local is this machine.
type local struct {
	pool    *Pool
	name    string
	timeout time.Duration
}

func (l *local) String() string { return fmt.Sprintf("%s (as %s)", l.name, l.pool.local.User) }

func (l *local) login(context.Context) (string, error) { return l.pool.local.User, nil }

func (l *local) connect(context.Context) (contact, error) {
	return contact{identity: "local", user: l.pool.local.User, timeout: l.timeout}, nil
}

func (l *local) start(_ context.Context, script string, terminal bool) (*process, error) {
	cmd := exec.Command("sh", "-c", script)
	// In a session of its own, it gets no Ctrl-C and cannot ask on our terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: terminal}
	launch := startPiped
	if terminal {
		launch = startOnTerminal
	}
	sh, err := launch(cmd)
	if err != nil {
		return nil, fmt.Errorf("cannot start sh: %w", err)
	}
	closed := make(chan struct{})
	conn := stream.New(sh.out, sh.in, stream.EOF, func() { close(closed) })
	go func() {
		select {
		case <-closed:
		case <-l.pool.life.Done():
			conn.Close()
		}
		sh.hangUp()
	}()
	return &process{
		ReadWriteCloser: conn,
		// The script sends its standard error to its output from the start.
		outcome: func() (string, bool) { return "", false },
		abandon: func() {
			conn.Close()
			_ = cmd.Process.Kill()
		},
	}, nil
}

// child is a started process, which is reaped when it ends.
type child struct {
	in, out *os.File
	exited  chan struct{}
}

func (c *child) hangUp() {
	c.in.Close()
	c.out.Close()
}

func startChild(cmd *exec.Cmd, in, out *os.File) (*child, error) {
	c := &child{in: in, out: out, exited: make(chan struct{})}
	if err := cmd.Start(); err != nil {
		c.hangUp()
		return nil, err
	}
	go func() {
		_ = cmd.Wait()
		close(c.exited)
	}()
	return c, nil
}

// startPiped makes its own pipes, since Wait closes those of exec.Cmd before
// their last bytes have been read.
func startPiped(cmd *exec.Cmd) (*child, error) {
	stdin, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	out, stdout, err := os.Pipe()
	if err != nil {
		in.Close()
		return nil, err
	}
	defer stdout.Close()
	cmd.Stdin, cmd.Stdout = stdin, stdout
	return startChild(cmd, in, out)
}

func startOnTerminal(cmd *exec.Cmd) (*child, error) {
	blocking, terminal, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer blocking.Close()
	defer terminal.Close()
	if _, err := term.MakeRaw(int(terminal.Fd())); err != nil {
		return nil, err
	}
	master, err := interruptible(blocking)
	if err != nil {
		return nil, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	return startChild(cmd, master, master)
}

// interruptible copies a file so that Close takes effect during a Read.
// Otherwise the terminal would never be hung up.
func interruptible(f *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), f.Name()), nil
}
