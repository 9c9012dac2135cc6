package store

import (
	"cmp"
	"context"
	"errors"
)

const (
	probeText = "pecdm tests conditional writes on this object.\n"
	// wrongVersion has the form of an ETag, and is no object's.
	wrongVersion = `"00000000000000000000000000000000"`
	// probeRaces bounds how often other runs' probes may get in ahead of this one's.
	probeRaces = 100
)

var errUnconditional = errors.New("this store does not honour conditional writes (If-Match and If-None-Match), " +
	"so it cannot keep two runs apart; use a newer version of it, Amazon S3, or a folder")

// probe makes sure that the store takes a write whose condition holds, and refuses both kinds
// whose condition does not. It writes where that does no harm, before anything else is changed.
func (s *S3) probe(ctx context.Context) error {
	s.bareVersions = false
	err := s.probeRightVersion(ctx)
	// Stores built on Ceph, such as DigitalOcean Spaces, match an ETag only without its quotes.
	if errors.Is(err, errConflict) {
		s.bareVersions = true
		err = s.probeRightVersion(ctx)
	}
	if errors.Is(err, errConflict) {
		return refusedInError(s.Where(probeKey))
	} else if err != nil {
		return err
	}
	// Credentials may be allowed to encrypt with a key and not to decrypt, and would then write a head that they cannot read.
	if s.encryption.key() != "" {
		if _, err := s.readProbe(ctx); err != nil {
			return err
		}
	}
	other := make(chan error, 1)
	go func() { other <- s.probeRefusal(ctx, "") }()
	err = s.probeRefusal(ctx, wrongVersion)
	return cmp.Or(err, <-other)
}

// probeRefusal makes a write whose condition does not hold.
func (s *S3) probeRefusal(ctx context.Context, ifVersion string) error {
	_, err := s.writeProbe(ctx, ifVersion)
	switch {
	case err == nil:
		return errUnconditional
	case errors.Is(err, errConflict):
		return nil
	}
	return err
}

// probeRightVersion replaces the probe, on the condition that it has the version that it does have.
func (s *S3) probeRightVersion(ctx context.Context) error {
	version, err := s.probeVersion(ctx)
	for races := 0; err == nil; races++ {
		tried := version
		if _, err := s.writeProbe(ctx, tried); !errors.Is(err, errConflict) {
			return err
		}
		// Under a KMS key each write makes a new version, so the refusal is right if another came in between.
		version, err = s.probeVersion(ctx)
		if err == nil && (version == tried || races == probeRaces) {
			return errConflict
		}
	}
	return err
}

// probeVersion makes the probe if it is not there.
func (s *S3) probeVersion(ctx context.Context) (string, error) {
	version, err := s.readProbe(ctx)
	if !errors.Is(err, ErrAbsent) {
		return version, err
	}
	version, err = s.writeProbe(ctx, "")
	if !errors.Is(err, errConflict) {
		return version, err
	}
	return s.readProbe(ctx)
}

// readProbe returns the probe's version. It removes a probe that may not be read,
// which would otherwise stop every later run, even one with the right key.
func (s *S3) readProbe(ctx context.Context) (string, error) {
	found, err := s.objects.get(ctx, s.prefix+probeKey)
	if code := codeOf(err); code == "AccessDenied" || isAboutEncryption(code) {
		_ = s.objects.remove(ctx, s.prefix+probeKey) // the refusal to read it says more
	}
	return found.version, err
}

func (s *S3) writeProbe(ctx context.Context, ifVersion string) (version string, err error) {
	return s.send(ctx, s.prefix+probeKey, []byte(probeText), ifVersion)
}
