package shell

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"pecdm/tasks/quote"
)

// Stream runs code that changes nothing, and copies its output to a file, which
// it rewinds after a lost connection.
func (u User) Stream(ctx context.Context, code string, file *os.File) error {
	return u.stream(ctx, code, file, func() error {
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		return file.Truncate(0)
	})
}

// ReadPart puts up to size bytes of a file on the machine, from offset on, in place of what the buffer holds.
func (u User) ReadPart(ctx context.Context, path string, offset, size int64, into *bytes.Buffer) error {
	// Once head has had enough, tail may complain of the closed pipe.
	code := fmt.Sprintf("{ true <%[1]s && tail -c +%[2]d %[1]s 2>/dev/null | head -c %[3]d; }", quote.All(path), offset+1, size)
	return u.stream(ctx, code, into, func() error {
		into.Reset()
		return nil
	})
}

// WritePart makes data the end of a file on the machine, from offset on.
func (u User) WritePart(ctx context.Context, path string, offset int64, data []byte) error {
	return u.with(ctx, func(s *session) error {
		if _, err := s.ask(ctx, fmt.Sprintf("truncate -s %d %s", offset, quote.All(path))); err != nil {
			return err
		}
		return s.put(ctx, path, int64(len(data)), bytes.NewReader(data))
	})
}

func (u User) stream(ctx context.Context, code string, to io.Writer, rewind func() error) error {
	return u.with(ctx, func(s *session) error {
		if err := rewind(); err != nil {
			return err
		}
		// Through cat, since the stream may be a terminal, to which tar will not write.
		request := `{ pecdm_errors=$({ { ` + code + ` || echo "(exit $?)" >&2; } | cat >&3; } 2>&1); } 3>&1
case $pecdm_errors in *"(exit "*")") false ;; esac`
		ok, err := s.exchange(ctx, strings.NewReader(s.frame(request)), to)
		if err != nil || ok {
			return err
		}
		errorText, err := s.ask(ctx, `printf %s "$pecdm_errors"`)
		if err != nil {
			return err
		}
		return SetupError{refusal{string(errorText)}}
	})
}
