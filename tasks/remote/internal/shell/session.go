// Package shell runs jobs on a machine through long-lived POSIX shells, and
// keeps their receipts there. The machine needs nothing of ours installed.
package shell

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"io"
	"strings"

	"pecdm/tasks/quote"
)

var (
	//go:embed common.sh
	commonScript string
	//go:embed supervisor.sh
	supervisorScript string
	//go:embed library.sh
	libraryScript string
)

// bare drops a script's comments, since some shells read their input a byte at a time.
func bare(script string) string {
	var code strings.Builder
	for line := range strings.Lines(script) {
		if line = strings.TrimLeft(line, " "); line[0] != '#' && line[0] != '\n' {
			code.WriteString(line)
		}
	}
	return code.String()
}

func newID() string { return strings.ToLower(rand.Text()) }

// cutError is the loss of a session, which says nothing about its work.
type cutError struct{ error }

func (c cutError) Unwrap() error { return c.error }

// refusal is a request that the shell carried out and that failed.
type refusal struct{ output string }

func (r refusal) Error() string { return r.output }

// session is one shell. Requests and replies alternate.
type session struct {
	stream io.ReadWriteCloser
	// reader is nil while the session is idle, as thousands may be.
	reader *bufio.Reader
	// marker ends each reply, and is followed by the request's exit status.
	marker string
	// broken is set once the stream cannot be trusted to be in step.
	broken bool

	stateDir, tempDir, loginShell string
	// scratch is the folder of its transient jobs, once it has one.
	scratch string
}

func newSession(ctx context.Context, stream io.ReadWriteCloser, goHome bool) (*session, error) {
	s := &session{stream: stream, marker: newID()}
	hello := bare(commonScript) + "pecdm_supervisor=" + quote.All(bare(commonScript+supervisorScript)) + "\n" + bare(libraryScript)
	if goHome {
		hello += "cd 2>/dev/null || cd /\n"
	}
	reply, err := s.ask(ctx, hello+"pecdm_hello")
	lines := strings.Split(string(reply), "\n")
	if err == nil && len(lines) != 4 {
		err = fmt.Errorf("its sh answered %.200q", reply)
	}
	if err != nil {
		stream.Close()
		return nil, err
	}
	s.stateDir, s.tempDir, s.loginShell = lines[0], lines[1], lines[2]
	return s, nil
}

// rest gives up the session's buffer, unless something in it has yet to be read.
func (s *session) rest() {
	if s.reader != nil && s.reader.Buffered() == 0 {
		s.reader = nil
	}
}

func (s *session) reply(status string) string {
	return `printf '\n%s %s\n' ` + s.marker + " " + status
}

// frame wraps code so that it runs only if all of it arrives, and cannot read
// the requests that follow.
func (s *session) frame(code string) string {
	return "{ " + code + "\n} </dev/null 2>&1; " + s.reply("$?") + "\n"
}

// ask runs code and returns what it printed.
func (s *session) ask(ctx context.Context, code string) ([]byte, error) {
	var out bytes.Buffer
	ok, err := s.exchange(ctx, strings.NewReader(s.frame(code)), &out)
	if err == nil && !ok {
		err = refusal{strings.TrimSpace(out.String())}
	}
	return out.Bytes(), err
}

// exchange sends a request, copies the reply to out, and reports whether the
// request's exit status was zero.
func (s *session) exchange(ctx context.Context, request io.Reader, out io.Writer) (bool, error) {
	stop := context.AfterFunc(ctx, func() { s.stream.Close() })
	_, sendErr := io.Copy(s.stream, request)
	if source, ok := request.(*sourceReader); ok && source.err != nil {
		s.stream.Close()
	}
	// A shell that gave up on a request may have said why before it left.
	ok, err := s.readReply(out)
	if !stop() || err != nil || sendErr != nil {
		s.broken = true
	}
	if err != nil && ctx.Err() != nil {
		return false, ctx.Err()
	}
	return ok, err
}

func (s *session) readReply(out io.Writer) (bool, error) {
	const small, large = 1 << 10, 32 << 10
	if s.reader == nil {
		s.reader = bufio.NewReaderSize(s.stream, small)
	}
	marker := []byte("\n" + s.marker + " ")
	for copied := 0; ; {
		if _, err := s.reader.Peek(len(marker)); err != nil {
			return false, cutError{err}
		}
		window, _ := s.reader.Peek(s.reader.Buffered())
		end := bytes.Index(window, marker)
		found := end >= 0
		if !found {
			// The rest may be the start of the marker.
			end = len(window) - len(marker) + 1
		}
		if _, err := out.Write(window[:end]); err != nil {
			return false, err
		}
		_, _ = s.reader.Discard(end) // they are buffered
		if found {
			_, _ = s.reader.Discard(len(marker))
			status, err := s.reader.ReadString('\n')
			if err != nil {
				return false, cutError{err}
			}
			return status == "0\n", nil
		}
		copied += end
		if copied >= small && s.reader.Size() == small {
			// The large buffer takes over what is left in the small one, and then reads past it.
			s.reader = bufio.NewReaderSize(s.reader, large)
		}
	}
}

// sourceReader reads exactly size bytes, and keeps a local failure apart from
// a failure to send.
type sourceReader struct {
	io.Reader
	size int64
	err  error
}

func (r *sourceReader) Read(p []byte) (int, error) {
	if r.size == 0 {
		return 0, io.EOF
	}
	n, err := r.Reader.Read(p[:min(int64(len(p)), r.size)])
	if r.size -= int64(n); err == nil || r.size == 0 {
		return n, nil
	}
	if r.err = err; err == io.EOF {
		r.err = io.ErrUnexpectedEOF
	}
	return n, r.err
}

// put streams size bytes onto the end of a file. The shell says when it has stopped
// reading code, and leaves if the file fails, so that data is never run.
// Nothing follows the data until the reply has come, so head may read ahead.
func (s *session) put(ctx context.Context, path string, size int64, content io.Reader) error {
	if size == 0 {
		// Not every head takes a count of zero.
		_, err := s.ask(ctx, "true >>"+quote.All(path))
		return err
	}
	code := fmt.Sprintf("{ %s; if { head -c %d >>%s; } 2>&1; then %s; else %s; exit; fi; }\n",
		s.reply("0"), size, quote.All(path), s.reply("0"), s.reply("1"))
	if _, err := s.exchange(ctx, strings.NewReader(code), io.Discard); err != nil {
		return err
	}
	var out bytes.Buffer
	source := &sourceReader{Reader: content, size: size}
	ok, err := s.exchange(ctx, source, &out)
	switch {
	case source.err != nil:
		s.broken = true
		return refusal{"reading it here failed: " + source.err.Error()}
	case err == nil && !ok:
		s.broken = true
		return refusal{strings.TrimSpace(out.String())}
	}
	return err
}
