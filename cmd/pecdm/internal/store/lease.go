package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"pecdm/runner"
	"pecdm/runner/value"
)

const (
	// DefaultTerm is how long a lease outlasts its holder's last write.
	DefaultTerm = 30 * time.Second
	// renewals is how often in a term the holder writes.
	renewals = 6
	// stampError is what an age may be out by, since both of its times are whole seconds.
	stampError = 2 * time.Second
)

// lease has no time in it, since no two machines' clocks need agree. It has
// expired when the head has not changed for its term.
type lease struct {
	Holder string `json:"holder"`
	// Site tells the holder's machine from others, and Token its run.
	Site    string `json:"site"`
	Token   string `json:"token"`
	Seconds int    `json:"seconds"`
}

func (l lease) term() time.Duration { return time.Duration(l.Seconds) * time.Second }

// Hold is Store's. The caller has made sure that no other run at this site holds it.
func (s *S3) Hold(ctx context.Context, holder string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.encryption = s.chosen.over(s.head.Encryption)
	first, found, err := s.probeAndFetch(ctx)
	if err != nil {
		return err
	}
	mine := lease{Holder: holder, Site: s.options.Site(), Token: rand.Text(), Seconds: int(cmp.Or(s.options.Term, DefaultTerm) / time.Second)}
	h, version, err := s.awaitVacancy(ctx, first, found, mine.Site)
	if err != nil {
		return err
	}
	// The last holder may have chosen another encryption since the store was opened.
	s.encryption = s.chosen.over(h.Encryption)
	h.Epoch, h.Serial, h.Lease, h.Encryption = h.Epoch+1, h.Serial+1, mine, s.encryption
	data, err := json.Marshal(h)
	if err == nil {
		version, err = s.put(ctx, s.prefix+headKey, data, version)
	}
	if errors.Is(err, errConflict) {
		return s.whoWon(ctx)
	}
	if err != nil {
		return err
	}
	s.head, s.epoch, s.version, s.token, s.failure = h, h.Epoch, version, mine.Token, nil
	renewing, stop := context.WithCancel(s.ctx)
	s.stopRenewing = stop
	s.chores.Go(func() { s.sweepLater(s.sweep(ctx, h, h.Epoch-1)) })
	go s.renew(renewing, mine.term())
	return nil
}

// probeAndFetch reads the head while it tries the store. If the head changes before the lease is taken, that write is refused.
func (s *S3) probeAndFetch(ctx context.Context) (head, object, error) {
	probed := make(chan error, 1)
	go func() { probed <- s.probe(ctx) }()
	h, found, err := s.fetch(ctx)
	probeErr := <-probed
	if errors.Is(probeErr, ErrAbsent) {
		// This must not pass for the absence of one of the deployment's files.
		probeErr = fmt.Errorf("%s is gone as soon as it is written; run the same command again", s.Where(probeKey))
	}
	return h, found, cmp.Or(probeErr, err)
}

// whoWon names the run that took the lease just ahead of this one.
func (s *S3) whoWon(ctx context.Context) error {
	now, _, err := s.fetch(ctx)
	if err != nil {
		return err
	}
	return &Held{By: cmp.Or(now.Lease.Holder, "another run")}
}

// awaitVacancy watches a lease until it is renewed, released or over.
func (s *S3) awaitVacancy(ctx context.Context, first head, found object, site string) (head, string, error) {
	if first.Lease.Token == "" || first.Lease.Site == site {
		return first, found.version, nil
	}
	term := first.Lease.term()
	left := term - max(0, found.age-stampError)
	if left > 0 {
		s.options.Say(fmt.Sprintf("Waiting up to %s to see whether %s is still at work", left.Round(time.Second), first.Lease.Holder))
	}
	for end := time.Now().Add(left); time.Now().Before(end); {
		if err := runner.Pause(ctx, nil, term/renewals/4); err != nil {
			return first, "", err
		}
		switch now, found, err := s.fetch(ctx); {
		case err != nil, now.Lease.Token == "":
			return now, found.version, err
		case now.Serial != first.Serial:
			return now, "", &Held{By: now.Lease.Holder}
		}
	}
	s.options.Say("Taking over from " + first.Lease.Holder + ", whose lease has expired")
	return first, found.version, nil
}

// renew writes the head until the lease is released or lost. A holder that
// wakes from sleep still has it, unless another run has taken it meanwhile.
func (s *S3) renew(ctx context.Context, term time.Duration) {
	for renewed := time.Now(); runner.Pause(ctx, nil, term/renewals) == nil; {
		began := time.Now()
		s.mu.Lock()
		limited, cancel := context.WithTimeout(ctx, max(term, answerLimit))
		err := s.commit(limited, func(*head) {})
		cancel()
		if err == nil {
			renewed = time.Now()
		} else if ctx.Err() == nil && s.failure == nil && began.Sub(renewed) >= term {
			s.fail(fmt.Errorf("cannot renew the deployment's lease: %w; nothing recorded so far is lost, so mend that and run the same command again", err))
		}
		over := s.failure != nil
		s.mu.Unlock()
		if over {
			return
		}
	}
}

func (s *S3) lose(to string) error {
	s.fail(&value.Error{Kind: "pecdm/lease-lost", Msg: fmt.Sprintf("this run's lease on %s expired, as when a machine sleeps, and was taken by %s. "+
		"This run has recorded and started nothing since; once that one has ended, run the same command again", s.Where(""), cmp.Or(to, "another run"))})
	return s.failure
}

func (s *S3) fail(err error) {
	s.failure = err
	s.options.Stop(err)
}

// Release implements Store.
func (s *S3) Release() {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.chores.Wait()
	if s.stopRenewing != nil {
		s.stopRenewing()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithTimeout(s.ctx, answerLimit)
	defer cancel()
	// If this fails, the lease expires.
	err := s.commit(ctx, func(h *head) { h.Lease = lease{} })
	s.token = ""
	// After a destroy or a migration no later run may come to sweep, and after a rekey the old key opens what is left.
	littered := s.littered.Swap(false) || s.spill != nil
	s.spill = nil
	if !littered {
		return
	}
	if err == nil {
		err = s.sweep(ctx, s.head, s.epoch)
	}
	if err != nil {
		s.options.Warn(fmt.Sprintf("old copies of the deployment's files may be left in %s, until the same command is run again: %v",
			s.Where(partsPrefix), err))
	}
}
