package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Scheme starts the location of a store in S3.
const Scheme = "s3://"

// partKey tells a store's parts from other things in a bucket.
var partKey = regexp.MustCompile(`^` + partsPrefix + `\d+-\w+-[0-9a-f]+$`)

// Options are what an S3 store needs of its run.
type Options struct {
	// Sealed reports whether a file is to be encrypted, with Keyring's keys.
	Sealed  func(name string) bool
	Keyring *Keyring
	// Site tells this machine from others, and Term is its lease's.
	Site func() string
	Term time.Duration
	// Say reports a wait, and Warn what is left undone. Stop is called when the run no longer holds the store, and must end.
	Say, Warn func(string)
	Stop      func(error)
}

// S3 is a store in a bucket. Its files are in parts that never change, and
// only a conditional write of the head makes them count, so a run that has
// lost its lease cannot change anything.
type S3 struct {
	// ctx is never cancelled: a write that has begun is seen through.
	ctx              context.Context
	objects          objects
	location, prefix string
	options          Options
	backend          Backend
	stopRenewing     func()

	// chosen is the user's word on encryption.
	chosen Encryption
	// Hold settles how to write. With bareVersions, a condition names its ETag without quotes.
	bareVersions bool
	encryption   Encryption

	// writing is held through a whole write, and mu only while the head is replaced.
	writing sync.Mutex
	epoch   int64
	// littered is set once the bucket has kept a part that should have gone.
	littered atomic.Bool
	// chores are the requests that no write waits for. They start under s.writing or in Hold, and Release waits for them.
	chores sync.WaitGroup

	mu      sync.Mutex
	head    head
	version string
	spill   *spill
	// token is set while the lease is held, and failure once it cannot be counted on.
	token   string
	failure error
}

// CheckLocation reports what is wrong with s3://BUCKET[/PREFIX].
func CheckLocation(location string) error {
	if !regexp.MustCompile(`^s3://[a-z0-9][a-z0-9.-]+[a-z0-9](/[\w@+=-][\w@+=.-]*)*$`).MatchString(location) {
		return fmt.Errorf("'%s' is not s3://BUCKET or s3://BUCKET/PREFIX, with a prefix of letters, digits and @+=_.-/", location)
	}
	return nil
}

// OpenS3 reads the store at s3://BUCKET/PREFIX, which may be empty.
func OpenS3(ctx context.Context, location string, options Options) (*S3, error) {
	if err := CheckLocation(location); err != nil {
		return nil, err
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(location, Scheme), "/")
	b, err := dial(ctx, name)
	if err != nil {
		return nil, err
	}
	s, err := openOn(ctx, b, location, options)
	if b.follow(err) {
		s, err = openOn(ctx, b, location, options)
	}
	s.backend = b.backend()
	return s, err
}

func openOn(ctx context.Context, o objects, location string, options Options) (s *S3, err error) {
	_, prefix, _ := strings.Cut(strings.TrimPrefix(location, Scheme)+"/", "/")
	s = &S3{ctx: context.WithoutCancel(ctx), objects: o, location: location, prefix: prefix, options: options}
	s.head, _, err = s.fetch(ctx)
	return s, err
}

// Where implements Store.
func (s *S3) Where(name string) string { return strings.TrimSuffix(s.location+"/"+name, "/") }

// Encryption is what the store's writes ask for.
func (s *S3) Encryption() Encryption { return s.chosen.over(s.current().Encryption) }

// Encrypt has the next Hold replace the encryption that the store remembers, unless chosen is empty.
func (s *S3) Encrypt(chosen Encryption) { s.chosen = chosen }

// Siblings names the other stores under the same prefix, with those that have lost their head.
func (s *S3) Siblings() ([]string, error) {
	own := strings.TrimSuffix(s.prefix, "/")
	parent := own[:strings.LastIndex(own, "/")+1]
	keys, err := s.objects.list(s.ctx, parent)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, key := range keys {
		name, rest, _ := strings.Cut(key, "/")
		isStore := rest == headKey || partKey.MatchString(rest)
		if isStore && parent+name != own && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

// Read implements Store.
func (s *S3) Read(name string) ([]byte, error) {
	for h := s.current(); ; {
		data, err := s.read(h, name)
		if !errors.Is(err, errBadPart) {
			return data, err
		}
		// The holder may have replaced the file since the head was read.
		now, _, fetchErr := s.fetch(s.ctx)
		if fetchErr != nil || slices.Equal(now.Files[name].Parts, h.Files[name].Parts) {
			return nil, errors.Join(err, fetchErr)
		}
		h = now
	}
}

func (s *S3) read(h head, name string) ([]byte, error) {
	f, found := h.Files[name]
	if !found {
		return nil, &fs.PathError{Op: "read", Path: s.Where(name), Err: ErrAbsent}
	}
	data, err := s.download(f)
	if err != nil || !s.options.Sealed(name) {
		return data, err
	}
	return s.options.Keyring.Open(h.Key, data)
}

// List implements Store.
func (s *S3) List(folder string) ([]string, error) {
	var files []string
	for _, name := range slices.Sorted(maps.Keys(s.current().Files)) {
		if folder == "." || name == folder || strings.HasPrefix(name, folder+"/") {
			files = append(files, name)
		}
	}
	return files, nil
}

// Write is Store's. All the files change at once.
func (s *S3) Write(files map[string][]byte) (err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	key := s.current().Key
	for name, data := range files {
		if key.Public == "" && data != nil && s.options.Sealed(name) {
			if key, err = s.options.Keyring.NewKey(); err != nil {
				return err
			}
		}
	}
	return s.write(files, key)
}

func (s *S3) current() head {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.head
}

// write uploads without s.mu, so that the lease is renewed meanwhile.
func (s *S3) write(files map[string][]byte, key Key) error {
	if err := s.writable(); err != nil {
		return err
	}
	uploaded := map[string]*file{}
	for name, data := range files {
		if data != nil {
			uploaded[name] = &file{}
		}
	}
	err := inParallel(slices.Collect(maps.Keys(uploaded)), func(name string) (err error) {
		data := files[name]
		if s.options.Sealed(name) {
			if data, err = key.Seal(data); err != nil {
				return err
			}
		}
		part, err := s.upload(data)
		uploaded[name].Parts = []string{part}
		return err
	})
	if err != nil {
		return err
	}
	var replaced []string
	s.mu.Lock()
	err = s.commit(s.ctx, func(h *head) {
		for name := range files {
			replaced = append(replaced, h.Files[name].Parts...)
			if f := uploaded[name]; f != nil {
				h.Files[name] = *f
			} else {
				delete(h.Files, name)
			}
		}
		// The key goes with the last secret, so that anyone may use the name again.
		if h.Key = key; !slices.ContainsFunc(slices.Collect(maps.Keys(h.Files)), s.options.Sealed) {
			h.Key = Key{}
		}
	})
	s.mu.Unlock()
	if err == nil {
		s.sweepLater(s.discard(s.ctx, replaced))
	}
	return err
}

func (s *S3) writable() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.token == "" {
		return errNotHeld
	}
	return s.failure
}

// Key is what the sealed files are encrypted to.
func (s *S3) Key() Key { return s.current().Key }

// Rekey encrypts the sealed files anew, all at once, under a key that only next's recipients can open.
func (s *S3) Rekey(next *Keyring) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	key, err := next.NewKey()
	if err != nil {
		return err
	}
	files := map[string][]byte{}
	for name := range s.current().Files {
		if !s.options.Sealed(name) {
			continue
		}
		if files[name], err = s.Read(name); err != nil {
			return err
		}
	}
	if err := s.write(files, key); err != nil {
		return fmt.Errorf("%w; the secrets are all under the old keys or all under the new, "+
			"so run the same command again, with whichever opens them", err)
	}
	s.options.Keyring = next
	return nil
}

func inParallel(items []string, do func(string) error) error {
	var group errgroup.Group
	group.SetLimit(8)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}
