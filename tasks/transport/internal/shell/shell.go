// Package shell turns a freshly started process into a quiet POSIX sh, as
// another user if need be.
//
// It works in two stages. The first is a fixed script that every login shell
// can quote: it says who it runs as, if that matters, and evaluates one line of
// its input. That line, which holds the user's settings and is read only by sh,
// starts the second. Each stage prints a random marker, and all before it is noise.
package shell

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"pecdm/tasks/quote"
	"pecdm/tasks/transport/internal/stream"
)

const (
	// noiseLimit bounds what a login may print before its shell is ready.
	noiseLimit = 4 << 20
	// startupBuffer holds a line with a user's id and name. It lasts as long as the shell, whose larger reads pass it by.
	startupBuffer = 512
)

// Escalation is how to become another user.
type Escalation struct {
	// Command replaces sudo. The user's name and the command follow it.
	Command  []string
	Sudo     string
	Password string
}

// Request describes the shell that is wanted.
type Request struct {
	// RunAs is empty for the login user.
	RunAs      string
	Escalation Escalation
	// Terminal says that the process runs on a pty.
	Terminal bool
	// GoHome moves an escalated shell out of the login user's home folder,
	// which it may not be able to read.
	GoHome bool
}

// Refusal is an escalation that cannot succeed as configured.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Ended is a stream that ended before its shell was ready.
type Ended struct {
	// Escalating says that the login shell worked, and escalation had begun.
	Escalating bool
	// Output is the end of what the stage printed.
	Output string
	Err    error
}

func (e *Ended) Error() string { return e.Err.Error() }

func (e *Ended) Unwrap() error { return e.Err }

// WantsTerminal reports whether escalation failed for want of a terminal.
func (e *Ended) WantsTerminal() bool {
	said := strings.ToLower(e.Output)
	return e.Escalating && (strings.Contains(said, "tty") || strings.Contains(said, "terminal"))
}

// Startup is one attempt to start a shell.
type Startup struct {
	Request
	nonce string
}

// New prepares an attempt.
func New(request Request) *Startup { return &Startup{Request: request, nonce: rand.Text()} }

// Script is the first stage, for `sh -c`. It holds no single quote, backslash,
// "!" or newline, so single quotes protect it in sh, csh and fish alike.
func (s *Startup) Script() string {
	who := ""
	if s.RunAs != "" {
		who = `"$(id -u 2>/dev/null) $(id -un 2>/dev/null)"`
	}
	return `exec 2>&1; ` + s.rawMode() + s.print("login") + `; echo ` + who + `; read -r line && eval "$line"`
}

// marker never appears whole in a command, since shells and sudo quote
// commands back in their traces and errors.
func (s *Startup) marker(name string) string { return "pecdm-" + name + "-" + s.nonce }

func (s *Startup) print(name string) string { return "printf %s%s pecdm-" + name + "- " + s.nonce }

// rawMode is needed in each stage: start-up files may reset the terminal, and
// sudo may put another in between.
func (s *Startup) rawMode() string {
	if !s.Terminal {
		return ""
	}
	return "stty raw -echo -iexten 2>/dev/null; "
}

// Finish talks to the process that runs Script until the shell is ready.
// Closing conn interrupts it. The error is a Refusal or an *Ended.
func (s *Startup) Finish(conn io.ReadWriteCloser) (io.ReadWriteCloser, error) {
	if strings.ContainsAny(s.secondStage(true), "\n\x00") {
		return nil, Refusal("run-as, run-as-command and sudo-executable must not hold a line break")
	}
	in := bufio.NewReaderSize(conn, startupBuffer)
	if _, noise, err := await(in, s.marker("login")); err != nil {
		return nil, &Ended{Output: noise, Err: err}
	}
	login, err := in.ReadSlice('\n')
	if err != nil {
		return nil, &Ended{Err: err}
	}
	uid, name, _ := strings.Cut(strings.TrimSpace(string(login)), " ")
	alreadyThere := s.RunAs == "" || s.RunAs == name || s.RunAs == "root" && uid == "0"

	// A failed write shows in the read that follows, with the process's last words.
	_, _ = io.WriteString(conn, s.secondStage(!alreadyThere)+"\n")
	for asked := false; ; asked = true {
		found, noise, err := await(in, s.marker("ready"), s.marker("password"))
		if err != nil {
			return nil, &Ended{Escalating: !alreadyThere, Output: s.redact(noise), Err: err}
		}
		if found == s.marker("ready") {
			_, _ = io.WriteString(conn, "exec >&3 3>&-\n")
			return ready{in, conn}, nil
		}
		if err := s.checkPassword(asked); err != nil {
			return nil, err
		}
		_, _ = io.WriteString(conn, s.Escalation.Password+"\n")
	}
}

func (s *Startup) checkPassword(alreadySent bool) error {
	switch {
	case alreadySent:
		return Refusal("sudo did not accept the password; correct sudo-password, which defaults to password")
	case s.Escalation.Password == "":
		return Refusal("sudo asks for a password and none is set; set sudo-password, or allow NOPASSWD in sudoers")
	case strings.ContainsAny(s.Escalation.Password, "\r\n"):
		return Refusal("sudo cannot read a password that holds a line break; correct sudo-password")
	}
	return nil
}

// redact guards against an escalation program that echoes its input.
func (s *Startup) redact(output string) string {
	if password := stream.OneLine(s.Escalation.Password); password != "" {
		return strings.ReplaceAll(output, password, "[redacted]")
	}
	return output
}

func (s *Startup) secondStage(escalate bool) string {
	// On a terminal sh would prompt and edit lines, so its output is set aside until it has
	// started. Only zsh needs +i as well, which BusyBox would take for -i.
	start := "exec 2>/dev/null; " + s.rawMode() + s.print("ready") + "; exec sh ${ZSH_VERSION:++i} 3>&1 >/dev/null"
	if !escalate {
		return start
	}
	if s.GoHome {
		start = "cd 2>/dev/null || cd /; " + start
	}
	how := s.Escalation
	if len(how.Command) > 0 {
		return fmt.Sprintf("exec %s %s", quote.All(how.Command...), quote.All(s.RunAs, "sh", "-c", start))
	}
	return fmt.Sprintf("exec %s -S -H -u %s -p pecdm-password-''%s sh -c %s",
		quote.All(how.Sudo), quote.All(s.RunAs), s.nonce, quote.All(start))
}

// await reads up to and including the first of the markers. If there is none,
// it returns the end of what came instead.
func await(in *bufio.Reader, markers ...string) (found, noise string, err error) {
	var seen []byte
	for err == nil {
		var b byte
		if b, err = in.ReadByte(); err != nil {
			break
		}
		seen = append(seen, b)
		for _, marker := range markers {
			if bytes.HasSuffix(seen, []byte(marker)) {
				return marker, "", nil
			}
		}
		if len(seen) > noiseLimit {
			err = errEndlessNoise
		}
	}
	var tail stream.Tail
	_, _ = tail.Write(seen)
	return "", tail.String(), err
}

var errEndlessNoise = errors.New("the login printed over 4 MB and started no shell")

// ready reads through the buffer that the start-up used.
type ready struct {
	io.Reader
	io.WriteCloser
}
