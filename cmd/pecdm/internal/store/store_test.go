package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/cmd/pecdm/internal/store/storetest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// expect wants no error, or one with that text.
func expect(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %q", err, text)
	}
}

func TestFolderConforms(t *testing.T) {
	storetest.Run(t, func(t *testing.T) func() store.Store {
		dir := t.TempDir() + "/default"
		return func() store.Store { return store.NewFolder(dir) }
	})
}

// The cloud tests run the suite against MinIO too.
func TestS3Conforms(t *testing.T) {
	storetest.Run(t, func(t *testing.T) func() store.Store {
		w := newWorld(t)
		return func() store.Store { return w.machine().S3 }
	})
}

type world struct {
	*store.Memory
	t    *testing.T
	keys *store.Keyring
}

func newWorld(t *testing.T) *world {
	return &world{Memory: &store.Memory{Objects: map[string][]byte{}}, t: t, keys: storetest.Keyring(t)}
}

type machine struct {
	*store.S3
	link    *store.Link
	stopped chan error
	warned  chan string
}

func (w *world) machine() machine {
	m := machine{link: &store.Link{Memory: w.Memory}, stopped: make(chan error, 1), warned: make(chan string, 1)}
	options := storetest.Options(w.keys)
	options.Stop = func(err error) { m.stopped <- err }
	options.Warn = func(text string) { m.warned <- text }
	m.S3 = must(m.link.Open(w.t.Context(), options))
	return m
}

func (w *world) holder(name string) machine {
	m := w.machine()
	expect(w.t, m.Hold(w.t.Context(), name), "")
	w.t.Cleanup(m.Release)
	return m
}

func one(name, content string) map[string][]byte { return map[string][]byte{name: []byte(content)} }

func TestALiveHolderKeepsItsLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		first := w.holder("first")
		time.Sleep(time.Hour)
		expect(t, w.machine().Hold(t.Context(), "second"), "held by first")
		expect(t, first.Write(one("a", "still mine")), "")
	})
}

func TestAHolderThatLostItsLeaseCannotWriteAndStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		first := w.holder("first")
		expect(t, first.Write(one("log", "a")), "")
		first.link.Set(func() { first.link.Cut = true })
		began := time.Now()
		second := w.holder("second")
		if waited := time.Since(began); waited < store.DefaultTerm {
			t.Errorf("the lease was taken after %s", waited)
		}
		expect(t, second.Append("log", []byte("b")), "")
		first.link.Set(func() { first.link.Cut = false })
		if first.Append("log", []byte("stale")) == nil || first.Write(one("log", "stale")) == nil || first.SetTerraformState("id", []byte("stale")) == nil {
			t.Error("the first holder could still write")
		}
		<-first.stopped
		first.Release()
		storetest.Holds(t, w.machine(), "log", "ab")
		expect(t, w.machine().Hold(t.Context(), "third"), "held by second")
	})
}

func TestAnOutageShorterThanTheTermIsOutlived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := newWorld(t).holder("first")
		first.link.Set(func() { first.link.Cut = true })
		time.Sleep(store.DefaultTerm / 2)
		first.link.Set(func() { first.link.Cut = false })
		time.Sleep(time.Hour)
		expect(t, first.Write(one("a", "b")), "")
		first.link.Set(func() { first.link.Cut = true })
		expect(t, <-first.stopped, "cannot renew")
	})
}

func TestAWriteWhoseAnswerIsLostCountsOnce(t *testing.T) {
	m := newWorld(t).machine()
	defer m.Release()
	for _, write := range []func() error{
		func() error { return m.Hold(t.Context(), "first") },
		func() error { return m.Write(one("log", "a")) },
		func() error { return m.Append("log", []byte("b")) },
		func() error { m.Release(); return nil },
	} {
		m.link.Set(func() { m.link.Unanswered = true })
		expect(t, write(), "")
	}
	storetest.Holds(t, m, "log", "ab")
	if len(m.stopped) > 0 {
		t.Errorf("the run was stopped: %v", <-m.stopped)
	}
}

func TestARefusedPartIsNotTakenForStored(t *testing.T) {
	w := newWorld(t)
	first := w.holder("first")
	expect(t, first.Write(one("a", "stored")), "")
	first.link.Set(func() { first.link.RefusesParts = true })
	expect(t, first.Write(one("a", "refused")), "that it should take")
	storetest.Holds(t, w.machine(), "a", "stored")
}

// A long tail is copied to a part on the side. Whatever happens to the file meanwhile, it reads right and no part is left over.
func TestAppendsDoNotWaitForTheirParts(t *testing.T) {
	long, huge := strings.Repeat("l", 20_000), strings.Repeat("h", 300_000)
	for name, c := range map[string]struct {
		meanwhile func(machine) error
		want      string
		parts     int
	}{
		"nothing":       {func(machine) error { return nil }, "a" + long + "z", 2},
		"an append":     {func(m machine) error { return m.Append("log", []byte("b")) }, "a" + long + "bz", 2},
		"a huge append": {func(m machine) error { return m.Append("log", []byte(huge)) }, "a" + long + huge + "z", 2},
		"a replacement": {func(m machine) error { return m.Write(one("log", "new")) }, "newz", 1},
		"a removal": {func(m machine) error {
			return errors.Join(m.Write(map[string][]byte{"log": nil}), m.Write(one("log", "")))
		}, "z", 1},
		"a refusal": {func(m machine) error { m.link.Set(func() { m.link.RefusesParts = true }); return nil }, "a" + long + "z", 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t)
				first := w.holder("first")
				first.link.PartsTake = time.Second
				expect(t, first.Write(one("log", "a")), "")
				began := time.Now()
				expect(t, first.Append("log", []byte(long)), "")
				if time.Since(began) > 0 {
					t.Error("the append waited for a part")
				}
				storetest.Holds(t, w.machine(), "log", "a"+long)
				expect(t, c.meanwhile(first), "")
				time.Sleep(time.Minute)
				expect(t, first.Append("log", []byte("z")), "")
				first.Release()
				storetest.Holds(t, w.machine(), "log", c.want)
				// The other two are the head and the probe.
				if parts := len(w.Objects) - 2; parts != c.parts {
					t.Errorf("there are %d parts, want %d", parts, c.parts)
				}
			})
		})
	}
}

func TestAPartThatCannotBeRemovedIsTriedAgainAndThenReported(t *testing.T) {
	for failures, wantLeft := range map[int]int{1: 0, 2: 1} {
		w := newWorld(t)
		first := w.holder("first")
		expect(t, first.Write(one("a", "old")), "")
		first.link.Set(func() { first.link.FailedRemovals = failures })
		expect(t, first.Write(map[string][]byte{"a": nil}), "")
		first.Release()
		// The other two are the head and the probe.
		if left := len(w.Objects) - 2; left != wantLeft || len(first.warned) != wantLeft {
			t.Errorf("after %d failures, %d parts are left and there are %d warnings", failures, left, len(first.warned))
		}
	}
}

func TestAStoreThatIgnoresConditionsIsRefused(t *testing.T) {
	for _, ifMatch := range []bool{true, false} {
		w := newWorld(t)
		m := w.machine()
		m.link.IgnoresIfMatch, m.link.IgnoresIfNoneMatch = ifMatch, !ifMatch
		expect(t, m.Hold(t.Context(), "first"), "does not honour conditional writes")
		if w.Objects["default/head.json"] != nil {
			t.Error("the head was written")
		}
	}
}

func TestDamageIsRefusedUntouched(t *testing.T) {
	w := newWorld(t)
	first := w.holder("first")
	expect(t, first.Write(one("a", "content")), "")
	first.Release()
	good := maps.Clone(w.Objects)
	head := string(good["default/head.json"])
	for bad, text := range map[string]string{
		head[:20]: "is damaged", "{}": "is damaged", strings.Replace(head, `"a"`, `"../a"`, 1): "is damaged",
		strings.Replace(head, `"format":1`, `"format":2`, 1):       "use a newer pecdm",
		`{"format":1,"files":{},"lease":{"token":"with no term"}}`: "is damaged",
	} {
		w.Objects["default/head.json"] = []byte(bad)
		_, err := first.link.Open(t.Context(), storetest.Options(w.keys))
		expect(t, err, text)
	}
	delete(w.Objects, "default/head.json")
	expect(t, first.Hold(t.Context(), "second"), "head.json is missing")
	_, err := first.link.Open(t.Context(), storetest.Options(w.keys))
	expect(t, err, "head.json is missing")
	for key := range good {
		for _, content := range [][]byte{nil, []byte("other")} {
			if w.Objects = maps.Clone(good); strings.Contains(key, "/parts/") {
				w.Objects[key] = content
				_, err := w.machine().Read("a")
				if expect(t, err, "missing or damaged"); errors.Is(err, store.ErrAbsent) {
					t.Error("a lost part passes for a file that never was")
				}
			}
		}
	}
}

func TestPartsThatNothingNamesAreRemoved(t *testing.T) {
	w := newWorld(t)
	first := w.holder("first")
	expect(t, errors.Join(first.Write(one("a", "old")), first.Write(one("a", "new"))), "")
	first.Release()
	w.Objects["default/parts/1-left-over"], w.Objects["default/parts/3-of-a-later-holder"] = []byte("x"), []byte("x")
	w.holder("second").Release()
	if len(w.Objects) != 4 || w.Objects["default/parts/3-of-a-later-holder"] == nil {
		t.Errorf("want the head, the probe and two parts: %q", w.Objects)
	}
}

func TestSecretsAreSealedAndCanBeRekeyed(t *testing.T) {
	w := newWorld(t)
	first, alice, bob := w.holder("first"), w.keys, storetest.Keyring(t)
	expect(t, first.Write(one("secret/a", "hunter2")), "")
	readAs := func(keys *store.Keyring) error {
		w.keys = &store.Keyring{IdentityFiles: keys.IdentityFiles, Passphrase: keys.Passphrase}
		data, err := w.machine().Read("secret/a")
		if err == nil && string(data) != "hunter2" {
			t.Errorf("read %q", data)
		}
		return err
	}
	expect(t, readAs(alice), "")
	expect(t, readAs(bob), "none of your keys opens them")
	expect(t, first.Rekey(&store.Keyring{IdentityFiles: alice.IdentityFiles, RecipientsFile: bob.RecipientsFile}), "lock yourself out")
	expect(t, first.Rekey(bob), "")
	expect(t, readAs(alice), "none of your keys opens them")
	expect(t, readAs(bob), "")
	expect(t, first.Rekey(&store.Keyring{Passphrase: "short"}), "12 characters")
	expect(t, first.Rekey(&store.Keyring{Passphrase: "a long passphrase"}), "")
	expect(t, readAs(bob), "put it in PECDM_PASSPHRASE")
	expect(t, readAs(&store.Keyring{Passphrase: "another passphrase"}), "another passphrase than this one")
	expect(t, readAs(&store.Keyring{Passphrase: "a long passphrase"}), "")
	first.Release()
	for key, data := range w.Objects {
		if bytes.Contains(data, []byte("hunter2")) || bytes.Contains(data, []byte("AGE-SECRET-KEY")) {
			t.Errorf("%s holds a secret in clear", key)
		}
	}
}

func TestRecipientsAsPeopleSaveThem(t *testing.T) {
	keys := storetest.Keyring(t)
	public, private := string(must(os.ReadFile(keys.RecipientsFile))), string(must(os.ReadFile(keys.IdentityFiles[0])))
	utf16 := "\xff\xfe" + strings.Join(strings.Split(public, ""), "\x00") + "\x00"
	for content, text := range map[string]string{
		"\ufeff# the team\r\n\r\n  " + public + " alice\r\n": "", utf16: "",
		"": "lists no public key", public + "\nssh-ed25519 AAAA": "team:2 is not a public key", private: "holds a private key",
	} {
		expect(t, os.WriteFile(keys.RecipientsFile, []byte(content), 0o600), "")
		err := (&store.Keyring{IdentityFiles: keys.IdentityFiles, RecipientsFile: keys.RecipientsFile}).Prepare()
		if expect(t, err, text); strings.Contains(fmt.Sprint(err), private) {
			t.Error("the message shows a private key")
		}
	}
}
