package shell

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"pecdm/runner"
	"pecdm/tasks/quote"
)

const (
	// firstPart is how much of each of a job's two streams comes with its exit status.
	firstPart = 32 << 10
	// outputLimit is how much of a stream is kept.
	outputLimit = 16 << 20
	// headSize and tailSize are what is kept of a longer one, which no program can read anyway.
	headSize, tailSize = 1 << 20, 64 << 10
	// binaryLimit is lower, since binary data is of no use as text, and six times its size as JSON.
	binaryLimit = headSize + tailSize
)

var errCutShort = refusal{"it was removed or cut short while it was being read"}

// Output is how a job ended.
type Output struct {
	Stdout, Stderr string
	Status         int
	// FullDisk is the folder of the streams, if it had no room left for them.
	FullDisk string
}

// collect runs the pending code, and then waits for the job.
// swept lists what that code removes.
func (u User) collect(ctx context.Context, s *session, at receipt, code *pending, swept []trace) (Output, error) {
	var marker string
	u.locked(func(a *account) { marker = a.markers.current })
	separator := "\n" + s.marker + "-\n"
	arguments := quote.All(at.claim, at.marker, strconv.Itoa(firstPart+1), separator, s.inReceipts(marker))
	reply, err := s.ask(ctx, code.take("pecdm_collect "+arguments))
	if err != nil {
		return Output{}, err
	}
	unreadable := func() error { return fmt.Errorf("cannot read the receipt %s: %.200q", at.claim, reply) }
	parts := strings.Split(string(reply), separator)
	if len(parts) != 3 {
		return Output{}, unreadable()
	}
	stdout, stderr, summary := parts[0], parts[1], parts[2]
	var out Output
	var state, marked string
	var sweepStatus int
	if _, err := fmt.Sscan(summary, &state, &marked, &sweepStatus, &out.Status); err != nil {
		return Output{}, unreadable()
	}
	u.locked(func(a *account) {
		a.noteRemoval(swept, sweepStatus == 0)
		if marked != "marked" {
			a.markers.retire(marker)
		}
	})
	switch {
	case state == "lost" || state == "unclaimed":
		return Output{}, runner.ErrLost
	case state != "ended":
		return Output{}, unreadable()
	case strings.HasSuffix(summary, " full"):
		out.FullDisk = path.Dir(at.claim)
	}
	out.Stdout, err = u.withRest(ctx, s, stdout, "out")
	if err == nil {
		out.Stderr, err = u.withRest(ctx, s, stderr, "err")
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		// A refusal would be taken for a job that could not be started.
		return Output{}, fmt.Errorf("cannot read its output in %s: %s", path.Dir(at.claim), refused.output)
	}
	return out, err
}

// withRest completes a stream of the job just collected: all of it, or if it is too long, its two ends.
func (u User) withRest(ctx context.Context, s *session, start, stream string) (string, error) {
	if len(start) <= firstPart {
		return start, nil
	}
	file := `"$pecdm_own.` + stream + `"`
	reply, err := s.ask(ctx, "pecdm_size "+file)
	if err != nil {
		return "", err
	}
	size, err := strconv.Atoi(strings.TrimSpace(string(reply)))
	if err != nil {
		return "", refusal{string(reply)}
	}
	// Less than has been read already is not the output, and not every head takes a count of zero.
	if size < len(start) {
		return "", errCutShort
	}
	// Many machines may end at once. Their output waits there rather than in memory here.
	if err := u.fetching.take(ctx); err != nil {
		return "", err
	}
	defer u.fetching.give()

	start, err = s.fetch(ctx, "head", file, min(size, binaryLimit))
	if err != nil || size <= binaryLimit {
		return start, err
	}
	kind, limit := "output", outputLimit
	if strings.Contains(start, "\x00") {
		kind, limit = "binary output", binaryLimit
	}
	if size <= limit {
		return s.fetch(ctx, "head", file, size)
	}
	end, err := s.fetch(ctx, "tail", file, tailSize)
	return start[:headSize] + fmt.Sprintf("\n[pecdm: %s of more than %d bytes was cut here]\n", kind, limit) + end, err
}

// fetch reads exactly size bytes from the "head" or the "tail" of a file.
func (s *session) fetch(ctx context.Context, end, file string, size int) (string, error) {
	var text strings.Builder
	text.Grow(size)
	ok, err := s.exchange(ctx, strings.NewReader(s.frame(fmt.Sprintf("%s -c %d %s", end, size, file))), &text)
	if err == nil && (!ok || text.Len() != size) {
		err = errCutShort
	}
	return text.String(), err
}
