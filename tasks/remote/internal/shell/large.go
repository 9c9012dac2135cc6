package shell

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/quote"
)

//go:embed large.sh
var largeScript string

// partial is a large file on its way to a machine.
type partial struct {
	File
	// path is where it is gathered.
	path string
	// check is code that succeeds if all of it is there, intact.
	check string
}

// sendLarge is send for a file that is worth a round trip to see how much of it the machine
// has. It is gathered in a folder where a later attempt finds it, and leaves that only intact.
func (u User) sendLarge(ctx context.Context, s *session, code, folder, destination string, file File) error {
	u.sending.Lock()
	defer u.sending.Unlock()
	sum, err := file.Digest()
	if err != nil {
		return refusal{err.Error()}
	}
	digest, size := fmt.Sprintf("%x", sum), fmt.Sprint(file.Size)
	part := partial{File: file, path: fmt.Sprintf("%s/%s-%s.%s", folder, u.tag(), digest, newID()[:8])}
	part.check = "pecdm_holds " + quote.All(part.path, digest)
	reply, err := s.ask(ctx, bare(largeScript)+code+"pecdm_resume "+quote.All(part.path, digest, size)+" "+strings.Join(file.Twins, " "))
	if err != nil {
		return err
	}
	switch answer := strings.TrimSpace(string(reply)); answer {
	case "whole":
		u.Say(file.Path + " is there already, so it is not sent again")
	case "unchecked":
		u.Say("warning: only the length of " + file.Path + " is checked, since the machine has no sha256sum, shasum or openssl")
		part.check = fmt.Sprintf(`[ "$(pecdm_size %s)" = %s ]`, quote.All(part.path), size)
		err = u.complete(ctx, s, part, 0)
	default:
		have, _ := strconv.ParseInt(answer, 10, 64) // what is not a size is none
		err = u.complete(ctx, s, part, have)
	}
	if err == nil {
		_, err = s.ask(ctx, "mv -f "+quote.All(part.path, destination))
	}
	if _, refused := errors.AsType[refusal](err); refused {
		// It may be what fills the disk.
		_ = u.do(ctx, func(*session) string { return "rm -f " + quote.All(part.path) })
	}
	return err
}

// tag tells this host's partial files from those of others that share its home.
func (h *Host) tag() string {
	address := value.Text(h.target.Settings.Get("host")) + ":" + value.Text(h.target.Settings.Get("port"))
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(h.target.String()+" "+cmp.Or(h.target.ID, address))))
}

// complete sends what the machine lacks, and checks the whole. If that fails, as when the
// start that it had was damaged, it sends all of it once more.
func (u User) complete(ctx context.Context, s *session, part partial, have int64) error {
	// A start that is too long fails the check like any other damaged one.
	have = min(have, part.Size)
	if have > 0 {
		u.Say(fmt.Sprintf("going on with %s after %d of its %d bytes", part.Path, have, part.Size))
	}
	for _, offset := range []int64{have, 0} {
		if err := u.putFrom(ctx, s, part, offset); err != nil {
			return err
		}
		_, err := s.ask(ctx, part.check+" || { true >"+quote.All(part.path)+"; false; }")
		if _, differs := errors.AsType[refusal](err); !differs {
			return err
		}
	}
	return refusal{part.Path + " was sent twice, and did not arrive intact; it may be changing here, or the machine's disk may be failing"}
}

func (u User) putFrom(ctx context.Context, s *session, part partial, offset int64) error {
	content, err := part.Open()
	if err != nil {
		return refusal{err.Error()}
	}
	defer content.Close()
	counted := &counter{Reader: content}
	if _, err := io.CopyN(io.Discard, counted, offset); err != nil {
		return refusal{err.Error()}
	}
	u.Show(runner.Activity{Sent: counted.count.Load, Size: part.Size})
	return s.put(ctx, part.path, part.Size-offset, counted)
}

// counter counts what is read through it.
type counter struct {
	io.Reader
	count atomic.Int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count.Add(int64(n))
	return n, err
}
