package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/quote"
)

// SetupError means that files could not be sent or fetched, so nothing was started.
type SetupError struct{ error }

// Run runs a job under a receipt, at most once however often the connection is lost.
func (u User) Run(ctx context.Context, attempt Attempt, build func(Place) Job) (out Output, err error) {
	if attempt.Marker == "" {
		// Nobody has recorded one, but a lost connection calls for it all the same.
		attempt.Marker, err = u.Mark(ctx)
		if err != nil {
			return Output{}, err
		}
	}
	left := trace{id: attempt.ID, marker: attempt.Marker}
	maybeStarted := false
	err = u.with(ctx, func(s *session) (err error) {
		if left.claim != "" {
			// It may be staged twice, under two nonces.
			defer func() { left.nonce = "" }()
		}
		at := s.receipt(attempt)
		left.claim = at.claim
		state := runner.Unclaimed
		if maybeStarted {
			state, err = s.inspect(ctx, at, false)
			if err != nil {
				return err
			}
		}
		code, swept := u.sweep(s)
		if state == runner.Unclaimed {
			if err := u.stage(ctx, s, code, &left, true, build); err != nil {
				return err
			}
		}
		u.offerLastLine(at.claim)
		maybeStarted = true
		out, err = u.collect(ctx, s, at, code, swept)
		return err
	})
	left.urgent = left.urgent || u.isUrgent(out)
	u.locked(func(a *account) { a.started[attempt.ID] = left })
	if refused, ok := errors.AsType[refusal](err); ok {
		err = u.unlessFull(ctx, path.Dir(left.claim), SetupError{refused})
		// What was staged may be what fills the disk, and may hold secrets.
		_ = u.do(ctx, func(*session) string { return fmt.Sprintf("[ -e %[1]s ] || rm -rf %[1]s.*", quote.All(left.claim)) })
	}
	return out, err
}

// RunTransient runs a job that changes nothing. It ends when ctx does, and its files go at the latest with the shell.
func (u User) RunTransient(ctx context.Context, build func(Place) Job) (out Output, err error) {
	var left trace
	err = u.with(ctx, func(s *session) error {
		if err := u.chooseScratch(ctx, s); err != nil {
			return err
		}
		left = trace{id: newID()[:8], transient: true}
		left.claim = s.scratch + "/" + left.id
		code, swept := u.sweep(s)
		err := u.stage(ctx, s, code, &left, false, build)
		if err != nil {
			return err
		}
		out, err = u.collect(ctx, s, receipt{claim: left.claim}, code, swept)
		if s.broken {
			return err
		}
		u.locked(func(a *account) { a.spent = append(a.spent, left) })
		if err == nil && (left.urgent || u.isUrgent(out)) {
			_ = u.tidy(ctx, s, nil) // the outcome stands, and Close tries again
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
		_ = u.do(cleanup, func(s *session) string { return "pecdm_stop " + quote.All(left.claim) + "; " + s.removal(nil, left) })
	}
	return out, err
}

// chooseScratch names the folder of the session's transient jobs, unless it has one.
func (u User) chooseScratch(ctx context.Context, s *session) error {
	if s.scratch != "" {
		return nil
	}
	folder := cmp.Or(u.target.Settings.Text("tmpdir"), s.tempDir)
	if !strings.HasPrefix(folder, "/") {
		// Only the machine knows where "~" is. A job that changes folder must still find its files.
		absolute, err := s.ask(ctx, "set -- "+Path(folder)+`; case $1 in /*) printf %s "$1" ;; *) printf %s "$PWD/$1" ;; esac`)
		if err != nil {
			return err
		}
		folder = string(absolute)
	}
	s.scratch = folder + "/pecdm-" + newID()
	return nil
}

// unlessFull returns err, unless the reason for it is that dir has no room.
// Shells word that in their own ways, or not at all, so the disk is tried.
func (u User) unlessFull(ctx context.Context, dir string, err error) error {
	if dir == "." || u.do(ctx, func(*session) string { return "pecdm_full " + quote.All(dir) }) != nil {
		return err
	}
	message := fmt.Sprintf("the disk that holds %s on %s is full; make room there, and run the same command again", dir, u.target)
	return &value.Error{Kind: runner.KindDiskFull, Msg: message}
}
