package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
)

// The objects of a deployment; docs/reference/state.md describes them.
const (
	format = 1

	headKey     = "head.json"
	partsPrefix = "parts/"
	probeKey    = "probe"
)

// head is the one object that is ever replaced. It holds the lease and names
// all else, so one conditional write both proves the lease and commits.
type head struct {
	Format int `json:"format"`
	// Epoch counts holders, and Serial writes, so that no version ever comes back.
	Epoch  int64           `json:"epoch"`
	Serial int64           `json:"serial"`
	Lease  lease           `json:"lease,omitzero"`
	Key    Key             `json:"key,omitzero"`
	Files  map[string]file `json:"files"`
	// Encryption is kept here so that everyone's writes ask for it, with nothing to set on their machines.
	Encryption Encryption `json:"sse,omitempty"`
}

// file is the content of its parts, and then its tail.
type file struct {
	Parts []string `json:"parts,omitempty"`
	// Tail saves a short append an object of its own.
	Tail []byte `json:"tail,omitempty"`
}

func (h head) parts() map[string]bool {
	all := map[string]bool{}
	for _, f := range h.Files {
		for _, part := range f.Parts {
			all[part] = true
		}
	}
	return all
}

func (h head) isValid() bool {
	// A lease without a term would count as expired while its holder is at work.
	if h.Lease.Token != "" && h.Lease.Seconds < 1 {
		return false
	}
	// Files are copied to this machine, so a name must not lead out of their folder.
	for name := range h.Files {
		if !fs.ValidPath(name) {
			return false
		}
	}
	return h.Format >= 1 && h.Files != nil
}

// getHead fails with ErrAbsent only if there are no parts either. Otherwise a
// deployment whose head was deleted would be taken for none, and swept away.
func (s *S3) getHead(ctx context.Context) (object, error) {
	found, err := s.objects.get(ctx, s.prefix+headKey)
	if !errors.Is(err, ErrAbsent) {
		return found, err
	}
	parts, err := s.objects.list(ctx, s.prefix+partsPrefix)
	if err != nil {
		return object{}, err
	}
	if len(parts) == 0 {
		return object{}, ErrAbsent
	}
	// Another run may have made both just now.
	found, err = s.objects.get(ctx, s.prefix+headKey)
	if errors.Is(err, ErrAbsent) {
		err = fmt.Errorf("%s is missing, although the files that it named are there; restore an earlier version of it, or choose another --name", s.Where(headKey))
	}
	return found, err
}

// fetch reads the head, which is empty if there is no deployment.
func (s *S3) fetch(ctx context.Context) (head, object, error) {
	found, err := s.getHead(ctx)
	if errors.Is(err, ErrAbsent) {
		return head{Format: format, Files: map[string]file{}}, object{}, nil
	} else if err != nil {
		return head{}, found, err
	}
	var h head
	err = json.Unmarshal(found.data, &h)
	if h.Format > format {
		return h, found, fmt.Errorf("%s has format %d and this pecdm reads format %d; use a newer pecdm", s.Where(headKey), h.Format, format)
	}
	if err != nil || !h.isValid() {
		return h, found, fmt.Errorf("%s is damaged, and was left as it is; restore an earlier version of it", s.Where(headKey))
	}
	return h, found, nil
}

// commit replaces the head with a changed one, if the lease is still this
// run's. The caller holds s.mu.
func (s *S3) commit(ctx context.Context, change func(*head)) error {
	if s.token == "" {
		return errNotHeld
	} else if s.failure != nil {
		return s.failure
	}
	s.head.Serial++
	next := s.head
	next.Files = maps.Clone(next.Files)
	spilled := s.spill.isStored()
	if spilled && !s.spill.moveInto(&next) {
		s.littered.Store(true)
	}
	change(&next)
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	for range 3 {
		version, err := s.put(ctx, s.prefix+headKey, data, s.version)
		if err == nil {
			s.head, s.version = next, version
		}
		if err == nil && spilled {
			s.spill = nil
		}
		if !errors.Is(err, errConflict) {
			return err
		}
		// What is in the way may be an earlier write of this run's, which seemed to fail. This one undoes it.
		now, found, err := s.fetch(ctx)
		if err != nil {
			return err
		}
		if now.Lease.Token != s.token {
			return s.lose(now.Lease.Holder)
		}
		s.version = found.version
	}
	return refusedInError(s.Where(headKey))
}

// put writes an object, on the condition that it has that version or, for none, is not there.
//
// If the answer to a write is lost, the SDK sends it again, and the store refuses that because the first
// is in the way. So a refusal counts as success when the object is seen to hold the data, and only then.
func (s *S3) put(ctx context.Context, key string, data []byte, ifVersion string) (string, error) {
	version, err := s.send(ctx, key, data, ifVersion)
	if !errors.Is(err, errConflict) {
		return version, err
	}
	found, err := s.objects.get(ctx, key)
	if err != nil && !errors.Is(err, ErrAbsent) {
		return "", err
	}
	if err != nil || !bytes.Equal(found.data, data) {
		return "", errConflict
	}
	return found.version, nil
}

// send makes one write, in the form that this store takes.
func (s *S3) send(ctx context.Context, key string, data []byte, ifVersion string) (string, error) {
	if s.bareVersions {
		ifVersion = strings.Trim(ifVersion, `"`)
	}
	return s.objects.put(ctx, key, data, ifVersion, s.encryption)
}
