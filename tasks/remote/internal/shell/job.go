package shell

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"pecdm/runner"
	"pecdm/runner/value"
)

const (
	// outputLimit is how much of each of a job's two streams is kept.
	outputLimit = 16 << 20
	// headSize and tailSize are what is kept of a longer one, which no program can read anyway.
	headSize, tailSize = 1 << 20, 64 << 10
	// shortOutput is how much of a stream is fetched before its length is asked.
	shortOutput = headSize + tailSize
)

// Output is how a job ended.
type Output struct {
	Stdout, Stderr []byte
	Status         int
	// FullDisk is the folder of the streams, if it had no room left for them.
	FullDisk string
}

// SetupError means that files could not be sent or fetched, so nothing was started.
type SetupError struct{ error }

func (s *session) claim(id string) string { return s.stateDir + "/receipts/" + id }

// Run runs a job under a receipt, exactly once however often the connection is lost.
func (u User) Run(ctx context.Context, id string, build func(Place) Job) (out Output, err error) {
	var left trace
	err = u.with(ctx, func(s *session, again bool) error {
		left.claim = s.claim(id)
		receipt := runner.Unclaimed
		if again {
			// It may be staged twice, under two nonces.
			defer func() { left.nonce = "" }()
			if receipt, err = s.inspect(ctx, left.claim, false); err != nil {
				return err
			}
		}
		code := u.sweep(s)
		if receipt == runner.Unclaimed {
			if code, err = u.stage(ctx, s, code, &left, true, build); err != nil {
				return err
			}
		}
		u.offerLastLine(left.claim)
		out, err = s.collect(ctx, left.claim, code)
		return err
	})
	left.urgent = left.urgent || u.isUrgent(out)
	u.note(id, left)
	if refused, ok := errors.AsType[refusal](err); ok {
		err = u.unlessFull(ctx, path.Dir(left.claim), SetupError{refused})
		// What was staged may be what fills the disk, and may hold secrets.
		_ = u.do(ctx, func(*session) string { return fmt.Sprintf("[ -e %[1]s ] || rm -rf %[1]s.*", Quote(left.claim)) })
	}
	return out, err
}

// RunTransient runs a job that changes nothing. It ends when ctx does, and its files go at the latest with the shell.
func (u User) RunTransient(ctx context.Context, build func(Place) Job) (out Output, err error) {
	var left trace
	err = u.with(ctx, func(s *session, _ bool) error {
		if s.scratch == "" {
			s.scratch = cmp.Or(u.target.Settings.Text("tmpdir"), s.tempDir) + "/pecdm-" + newID()
		}
		left = trace{claim: s.scratch + "/" + newID()[:8]}
		code, err := u.stage(ctx, s, u.sweep(s), &left, false, build)
		if err != nil {
			return err
		}
		if out, err = s.collect(ctx, left.claim, code); s.broken {
			return err
		}
		if s.spent = append(s.spent, left); err == nil && (left.urgent || u.isUrgent(out)) {
			return u.tidy(ctx, s)
		}
		return err
	})
	refused, isRefusal := errors.AsType[refusal](err)
	if isRefusal {
		err = u.unlessFull(ctx, path.Dir(path.Dir(left.claim)), SetupError{refused})
	}
	if err != nil && left.claim != "" && (ctx.Err() != nil || isRefusal) {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), 7*time.Second)
		defer cancel()
		_ = u.do(cleanup, func(*session) string { return "pecdm_stop " + Quote(left.claim) + "; " + removal("", left) })
	}
	return out, err
}

// unlessFull returns err, unless the reason for it is that dir has no room.
// Shells word that in their own ways, or not at all, so the disk is tried.
func (u User) unlessFull(ctx context.Context, dir string, err error) error {
	if dir == "." || u.do(ctx, func(*session) string { return "pecdm_full " + Quote(dir) }) != nil {
		return err
	}
	return &value.Error{Kind: runner.KindDiskFull, Msg: fmt.Sprintf("the disk that holds %s on %s is full; make room there, and run the same command again", dir, u.target)}
}

func (s *session) separator() string { return "\n" + s.marker + "-\n" }

// collect runs code, which is empty or ends in "&&", and then waits for the job.
func (s *session) collect(ctx context.Context, claim, code string) (Output, error) {
	reply, err := s.ask(ctx, code+"pecdm_collect "+Words(claim, strconv.Itoa(shortOutput+1), s.separator()))
	if err != nil {
		return Output{}, err
	}
	s.removing = nil
	first, streams, _ := bytes.Cut(reply, []byte("\n"))
	state, status, _ := strings.Cut(string(first), " ")
	var out Output
	out.Stdout, out.Stderr, _ = bytes.Cut(streams, []byte(s.separator()))
	status, full := strings.CutSuffix(status, " full")
	if full {
		out.FullDisk = path.Dir(claim)
	}
	out.Status, err = strconv.Atoi(status)
	switch {
	case state == "lost" || state == "unclaimed":
		return Output{}, runner.ErrLost
	case state != "ended" || err != nil:
		return Output{}, fmt.Errorf("cannot read the receipt: %.200q", reply)
	}
	if out.Stdout, err = s.withRest(ctx, out.Stdout, "out"); err == nil {
		out.Stderr, err = s.withRest(ctx, out.Stderr, "err")
	}
	return out, err
}

// withRest completes a stream of the job just collected: all of it, or if it is
// too long, its end. Binary data is of no use as text, and six times its size as JSON.
func (s *session) withRest(ctx context.Context, start []byte, stream string) ([]byte, error) {
	if len(start) <= shortOutput {
		return start, nil
	}
	file, kind, limit := `"$pecdm_own.`+stream+`"`, "output", outputLimit
	if bytes.IndexByte(start, 0) >= 0 {
		kind, limit = "binary output", shortOutput
	}
	reply, err := s.ask(ctx, "pecdm_size "+file)
	if err != nil {
		return nil, err
	}
	if size, err := strconv.Atoi(strings.TrimSpace(string(reply))); err == nil && size <= limit {
		return s.ask(ctx, fmt.Sprintf("head -c %d %s", size, file))
	}
	end, err := s.ask(ctx, fmt.Sprintf("tail -c %d %s", tailSize, file))
	notice := fmt.Sprintf("\n[pecdm: %s of more than %d bytes was cut here]\n", kind, limit)
	return slices.Concat(start[:headSize], []byte(notice), end), err
}

func (s *session) inspect(ctx context.Context, claim string, fence bool) (runner.Receipt, error) {
	function := "pecdm_inspect "
	if fence {
		function = "pecdm_fence "
	}
	reply, err := s.ask(ctx, function+Quote(claim)+` && printf %s "$pecdm_state"`)
	if err != nil {
		return runner.Unclaimed, err
	}
	receipt, known := map[string]runner.Receipt{"unclaimed": runner.Unclaimed, "running": runner.Running, "ended": runner.Ended, "lost": runner.Lost}[string(reply)]
	if !known {
		return receipt, fmt.Errorf("cannot read the receipt %s: %.200q", claim, reply)
	}
	return receipt, nil
}

// Inspect is runner.Work's.
func (u User) Inspect(ctx context.Context, id string, fence bool) (receipt runner.Receipt, err error) {
	var claim string
	err = u.with(ctx, func(s *session, _ bool) error {
		claim = s.claim(id)
		receipt, err = s.inspect(ctx, claim, fence)
		return err
	})
	if fence && errors.As(err, &refusal{}) {
		err = u.unlessFull(ctx, path.Dir(claim), err)
	}
	return receipt, err
}

// Collect waits for the job with that receipt.
func (u User) Collect(ctx context.Context, id string) (out Output, err error) {
	err = u.with(ctx, func(s *session, _ bool) error {
		u.offerLastLine(s.claim(id))
		out, err = s.collect(ctx, s.claim(id), "")
		return err
	})
	return out, err
}

// Stop ends the job with that receipt.
func (u User) Stop(ctx context.Context, id string) error {
	return u.do(ctx, func(s *session) string { return "pecdm_stop " + Quote(s.claim(id)) })
}

func (u User) do(ctx context.Context, code func(*session) string) error {
	return u.with(ctx, func(s *session, _ bool) error {
		_, err := s.ask(ctx, code(s))
		return err
	})
}

// Stream runs code that changes nothing, and copies its output to a file, which
// it rewinds after a lost connection.
func (u User) Stream(ctx context.Context, code string, file *os.File) error {
	return u.with(ctx, func(s *session, _ bool) error {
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
