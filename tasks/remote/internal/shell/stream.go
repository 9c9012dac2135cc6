package shell

import (
	"context"
	"io"
	"os"
	"strings"
)

// Stream runs code that changes nothing, and copies its output to a file, which
// it rewinds after a lost connection.
func (u User) Stream(ctx context.Context, code string, file *os.File) error {
	return u.with(ctx, func(s *session) error {
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if err := file.Truncate(0); err != nil {
			return err
		}
		// Through cat, since the stream may be a terminal, to which tar will not write.
		request := `{ pecdm_errors=$({ { ` + code + ` || echo "(exit $?)" >&2; } | cat >&3; } 2>&1); } 3>&1
case $pecdm_errors in *"(exit "*")") false ;; esac`
		ok, err := s.exchange(ctx, strings.NewReader(s.frame(request)), file)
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
