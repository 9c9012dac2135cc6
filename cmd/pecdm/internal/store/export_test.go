package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

// Memory is a bucket that does not say how old its objects are.
type Memory struct {
	mu      sync.Mutex
	Objects map[string][]byte
}

// Link is one machine's way to a Memory.
type Link struct {
	*Memory
	// Cut fails every call. Unanswered writes take effect, and are then retried as the SDK would.
	Cut, Unanswered, IgnoresIfMatch, IgnoresIfNoneMatch bool
	// RefusesParts answers each upload as if the part were there. FailedRemovals counts down the removals that are to fail.
	RefusesParts   bool
	FailedRemovals int
	// PartsTake is how long the upload of a part takes.
	PartsTake time.Duration
}

// Set changes the link while it is in use.
func (l *Link) Set(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

// Open opens a store through the link.
func (l *Link) Open(ctx context.Context, options Options) (*S3, error) {
	return openOn(ctx, l, "s3://memory/default", options)
}

var errCut = errors.New("the network is down")

func versionOf(data []byte) string {
	if data == nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

func (l *Link) get(_ context.Context, key string) (object, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Cut {
		return object{}, errCut
	} else if l.Objects[key] == nil {
		return object{}, ErrAbsent
	}
	return object{data: l.Objects[key], version: versionOf(l.Objects[key])}, nil
}

func (l *Link) put(_ context.Context, key string, data []byte, ifVersion string, _ Encryption) (string, error) {
	if strings.Contains(key, partsPrefix) {
		time.Sleep(l.PartsTake)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	ignored := ifVersion == "" && l.IgnoresIfNoneMatch || ifVersion != "" && l.IgnoresIfMatch
	if l.Cut {
		return "", errCut
	} else if versionOf(l.Objects[key]) != ifVersion && !ignored || l.RefusesParts && strings.Contains(key, partsPrefix) {
		return "", errConflict
	}
	if l.Objects[key] = append([]byte{}, data...); l.Unanswered && key != "default/"+probeKey {
		l.Unanswered = false
		return "", errConflict
	}
	return versionOf(l.Objects[key]), nil
}

func (l *Link) remove(_ context.Context, key string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Cut {
		return errCut
	}
	if l.FailedRemovals > 0 {
		l.FailedRemovals--
		return errCut
	}
	delete(l.Objects, key)
	return nil
}

func (l *Link) list(_ context.Context, prefix string) (names []string, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key := range l.Objects {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			names = append(names, name)
		}
	}
	return names, nil
}
