// Package storetest is the conformance suite that every store passes.
package storetest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"filippo.io/age"

	"pecdm/cmd/pecdm/internal/store"
)

// Keyring has a new key, and encrypts to it.
func Keyring(t testing.TB) *store.Keyring {
	identity, err := age.GenerateX25519Identity()
	check(t, err)
	private, public := filepath.Join(t.TempDir(), "key"), filepath.Join(t.TempDir(), "team")
	check(t, os.WriteFile(private, []byte(identity.String()), 0o600))
	check(t, os.WriteFile(public, []byte(identity.Recipient().String()), 0o600))
	return &store.Keyring{IdentityFiles: []string{private}, RecipientsFile: public}
}

// Options are those of a run on a machine of its own. Files under secret/ are sealed.
func Options(keys *store.Keyring) store.Options {
	return store.Options{Keyring: keys, Sealed: func(name string) bool { return strings.HasPrefix(name, "secret/") },
		Site: rand.Text, Say: func(string) {}, Warn: func(string) {}, Stop: func(error) {}}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Holds fails the test unless the file has that content.
func Holds(t *testing.T, s store.Store, name, want string) {
	t.Helper()
	if got, err := s.Read(name); err != nil || string(got) != want {
		t.Errorf("%s is %.60q (%v), want %.60q", name, got, err, want)
	}
}

// opener opens one place, each time as another run would.
type opener func() store.Store

func (open opener) held(t *testing.T, holder string) store.Store {
	t.Helper()
	s := open()
	check(t, s.Hold(t.Context(), holder))
	t.Cleanup(s.Release)
	return s
}

// Run runs the suite. Each call of newPlace gives an empty place.
func Run(t *testing.T, newPlace func(*testing.T) func() store.Store) {
	for name, test := range map[string]func(*testing.T, opener){
		"files": files, "appends": appends, "only the holder writes": onlyTheHolderWrites, "one of many holds": oneOfManyHolds,
	} {
		t.Run(name, func(t *testing.T) { test(t, newPlace(t)) })
	}
}

func files(t *testing.T, open opener) {
	s := open.held(t, "first")
	if _, err := s.Read("a"); !errors.Is(err, store.ErrAbsent) {
		t.Errorf("a file that is not there: %v", err)
	}
	want := map[string][]byte{"a": []byte("one"), "empty": {}, "secret/b": []byte("\x00\xff"), "dir/é x/c": bytes.Repeat([]byte("c"), 1<<20), "dirt": []byte("one")}
	check(t, s.Write(want))
	for name, content := range want {
		Holds(t, open(), name, string(content))
	}
	for folder, names := range map[string]string{".": "[a dir/é x/c dirt empty secret/b]", "dir": "[dir/é x/c]", "a": "[a]", "none": "[]"} {
		if listed, err := open().List(folder); err != nil || fmt.Sprint(listed) != names {
			t.Errorf("%s lists %v (%v), want %s", folder, listed, err, names)
		}
	}
	reader := open()
	check(t, s.Write(map[string][]byte{"a": []byte("other"), "empty": nil, "never": nil}))
	Holds(t, reader, "a", "other")
	Holds(t, open(), "dirt", "one")
	if _, err := open().Read("empty"); !errors.Is(err, store.ErrAbsent) {
		t.Errorf("a file that was removed: %v", err)
	}
}

func appends(t *testing.T, open opener) {
	s := open.held(t, "first")
	if s.Append("log", []byte("x")) == nil {
		t.Error("a file that is not there was appended to")
	}
	want := "start"
	check(t, s.Write(map[string][]byte{"log": []byte(want)}))
	for i, size := range []int{1, 10_000, 10_000, 1, 100_000, 5, 300_000, 20_000} {
		more := strings.Repeat(fmt.Sprint(i), size)
		check(t, s.Append("log", []byte(more)))
		want += more
		Holds(t, open(), "log", want)
	}
	check(t, s.Write(map[string][]byte{"log": []byte("anew")}))
	Holds(t, open(), "log", "anew")
}

func onlyTheHolderWrites(t *testing.T, open opener) {
	early, first := open(), open.held(t, "first")
	check(t, first.Write(map[string][]byte{"a": []byte("first")}))
	first.Release()
	for _, s := range []store.Store{first, open()} {
		if s.Write(map[string][]byte{"a": []byte("stray")}) == nil || s.Append("a", []byte("stray")) == nil {
			t.Error("a run that does not hold the store wrote to it")
		}
	}
	check(t, early.Hold(t.Context(), "second"))
	defer early.Release()
	Holds(t, early, "a", "first")
}

func oneOfManyHolds(t *testing.T, open opener) {
	runs := make([]store.Store, 20)
	for i := range runs {
		runs[i] = open()
		t.Cleanup(runs[i].Release)
	}
	outcomes := make([]error, len(runs))
	var racing sync.WaitGroup
	for i, s := range runs {
		racing.Go(func() { outcomes[i] = s.Hold(t.Context(), fmt.Sprint("run ", i)) })
	}
	racing.Wait()
	winner := slices.Index(outcomes, nil)
	for i, err := range outcomes {
		if held, ok := errors.AsType[*store.Held](err); i != winner && (!ok || held.By != fmt.Sprint("run ", winner)) {
			t.Errorf("run %d: %v, want to be told of run %d", i, err, winner)
		}
	}
}
