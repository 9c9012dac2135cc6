package shell

import (
	"context"
	"errors"
	"fmt"
	"path"

	"pecdm/runner"
	"pecdm/tasks/quote"
)

// Attempt names a job's receipt.
type Attempt struct {
	ID string
	// Marker is what Mark gave. Without one, a missing claim is taken as never made.
	Marker string
}

// receipt has an Attempt's paths on the machine.
type receipt struct{ claim, marker string }

func (r receipt) words() string { return quote.All(r.claim, r.marker) }

func (s *session) receipt(attempt Attempt) receipt {
	return receipt{claim: s.inReceipts(attempt.ID), marker: s.inReceipts(attempt.Marker)}
}

// inReceipts is the path of a file in the receipts folder, or empty for no name.
func (s *session) inReceipts(name string) string {
	if name == "" {
		return ""
	}
	return s.stateDir + "/receipts/" + name
}

func (s *session) inspect(ctx context.Context, at receipt, fence bool) (runner.Receipt, error) {
	function := "pecdm_inspect "
	if fence {
		function = "pecdm_fence "
	}
	reply, err := s.ask(ctx, function+at.words()+` && printf %s "$pecdm_state"`)
	if err != nil {
		return runner.Unclaimed, err
	}
	states := map[string]runner.Receipt{
		"unclaimed": runner.Unclaimed, "running": runner.Running, "ended": runner.Ended, "lost": runner.Lost,
	}
	state, known := states[string(reply)]
	if !known {
		return state, fmt.Errorf("cannot read the receipt %s: %.200q", at.claim, reply)
	}
	return state, nil
}

// Keeps reports whether the attempt's claim or its marker is among this user's receipts.
func (u User) Keeps(ctx context.Context, attempt Attempt) (bool, error) {
	err := u.do(ctx, func(s *session) string {
		at := s.receipt(attempt)
		return fmt.Sprintf("[ -e %s ] || [ -e %s ]", quote.All(at.claim), quote.All(at.marker))
	})
	if _, neither := errors.AsType[refusal](err); neither {
		return false, nil
	}
	return err == nil, err
}

// Inspect implements runner.Work.
func (u User) Inspect(ctx context.Context, attempt Attempt, fence bool) (state runner.Receipt, err error) {
	attempt = u.withMarker(attempt)
	var at receipt
	err = u.with(ctx, func(s *session) error {
		at = s.receipt(attempt)
		state, err = s.inspect(ctx, at, fence)
		return err
	})
	if fence && errors.As(err, &refusal{}) {
		err = u.unlessFull(ctx, path.Dir(at.claim), err)
	}
	return state, err
}

// Collect waits for the attempt's job.
func (u User) Collect(ctx context.Context, attempt Attempt) (out Output, err error) {
	attempt = u.withMarker(attempt)
	err = u.with(ctx, func(s *session) error {
		at := s.receipt(attempt)
		u.offerLastLine(at.claim)
		out, err = u.collect(ctx, s, at, &pending{}, nil)
		return err
	})
	return out, err
}

// Stop ends the attempt's job.
func (u User) Stop(ctx context.Context, attempt Attempt) error {
	attempt = u.withMarker(attempt)
	return u.do(ctx, func(s *session) string { return "pecdm_stop " + s.receipt(attempt).words() })
}

// withMarker adds the marker that Run took for an attempt that came without one.
func (u User) withMarker(attempt Attempt) Attempt {
	if attempt.Marker == "" {
		u.locked(func(a *account) { attempt.Marker = a.started[attempt.ID].marker })
	}
	return attempt
}
