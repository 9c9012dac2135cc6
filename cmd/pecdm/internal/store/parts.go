package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// errBadPart is not ErrAbsent, which would pass for a file that never was.
var errBadPart = errors.New("is missing or damaged; restore an earlier version of it")

func digest(data []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(data)) }

// upload stores data under a name that has never been used, and never will be again.
func (s *S3) upload(data []byte) (string, error) {
	part := fmt.Sprintf("%d-%s-%s", s.epoch, strings.ToLower(rand.Text()[:10]), digest(data))
	_, err := s.put(s.ctx, s.prefix+partsPrefix+part, data, "")
	if errors.Is(err, errConflict) {
		err = refusedInError(s.Where(partsPrefix + part))
	}
	return part, err
}

func (s *S3) download(f file) ([]byte, error) {
	data := []byte{}
	for _, part := range f.Parts {
		found, err := s.objects.get(s.ctx, s.prefix+partsPrefix+part)
		if errors.Is(err, ErrAbsent) || err == nil && !strings.HasSuffix(part, "-"+digest(found.data)) {
			return nil, fmt.Errorf("%s %w", s.Where(partsPrefix+part), errBadPart)
		} else if err != nil {
			return nil, err
		}
		data = append(data, found.data...)
	}
	return append(data, f.Tail...), nil
}

// sweep removes the parts that holders up to that epoch uploaded, and that the head does not name. Those
// holders are done, so no later head can name them, and this is safe without the lease.
func (s *S3) sweep(ctx context.Context, h head, lastEpoch int64) error {
	stored, err := s.objects.list(ctx, s.prefix+partsPrefix)
	if err != nil {
		return err
	}
	named := h.parts()
	return s.discard(ctx, slices.DeleteFunc(stored, func(part string) bool {
		var epoch int64
		_, err := fmt.Sscanf(part, "%d-", &epoch)
		return err != nil || epoch > lastEpoch || named[part]
	}))
}

func (s *S3) discard(ctx context.Context, parts []string) error {
	return inParallel(parts, func(part string) error { return s.objects.remove(ctx, s.prefix+partsPrefix+part) })
}

// sweepLater notes that parts could not be removed. That is no reason to stop a run, so Release tries again.
func (s *S3) sweepLater(err error) {
	if err != nil {
		s.littered.Store(true)
	}
}
