package journal_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pecdm/runner/internal/journaltest"
	"pecdm/runner/journal"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t *testing.T, j *journal.Journal, changes ...journal.Change) {
	t.Helper()
	if err := j.Write(changes...); err != nil {
		t.Error(err)
	}
}

func sample(t *testing.T) (path string, data []byte) {
	path = filepath.Join(t.TempDir(), "journal")
	j := must(journaltest.Open(path))
	defer j.Close()
	for i := range 3 {
		write(t, j, journal.Put(fmt.Sprint("k", i), i+1))
	}
	return path, must(os.ReadFile(path))
}

func TestCutAtAnyByteKeepsEveryCompleteRecord(t *testing.T) {
	path, data := sample(t)
	for cut := range len(data) + 1 {
		if err := os.WriteFile(path, data[:cut], 0o600); err != nil {
			t.Fatal(err)
		}
		// A record that lacks only its newline is complete.
		want := max(0, bytes.Count(data[:min(cut+1, len(data))], []byte("\n"))-1)
		j := must(journaltest.Open(path))
		write(t, j, journal.Put("later", true))
		j.Close()
		reopened := must(journaltest.Snapshot(path))
		if got := len(reopened.Keys("k")); got != want || !must(journal.Get[bool](reopened, "later")) {
			t.Fatalf("cut at %d: keys %v, want %d and 'later'", cut, reopened.Keys(""), want)
		}
	}
}

func TestDamageAndNewerFormatsAreRefusedUntouched(t *testing.T) {
	path, data := sample(t)
	for want, bad := range map[string][]byte{
		"line 3 is damaged":   bytes.Replace(data, []byte(`"k1"`), []byte(`"k9"`), 1),
		"line 4 is damaged":   bytes.Replace(data, []byte(`"k2"`), []byte(`"k9"`), 1),
		"use a newer pecdm":   bytes.Replace(data, []byte("journal 2"), []byte("journal 3"), 1),
		"not a pecdm journal": []byte("hello\n"),
	} {
		if err := os.WriteFile(path, bad, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := journaltest.Open(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if !bytes.Equal(must(os.ReadFile(path)), bad) {
			t.Errorf("%s: the file was changed", want)
		}
	}
}

func TestCompactionKeepsEntriesAndClock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j := must(journaltest.Open(path))
	for range 2 * journal.Slack {
		write(t, j, journal.Put("busy", j.Tick()))
	}
	write(t, j, journal.Put("gone", 1), journal.Put("kept", "yes"))
	write(t, j, journal.Delete("gone"))
	j.Close()

	must(journaltest.Open(path)).Close()
	j = must(journaltest.Snapshot(path))
	if lines := bytes.Count(must(os.ReadFile(path)), []byte("\n")); lines != 3 {
		t.Errorf("%d lines after compaction, want 3", lines)
	}
	if keys := fmt.Sprint(j.Keys("")); keys != "[busy kept]" || j.Tick() != 2*journal.Slack+1 {
		t.Errorf("keys %s, or the clock went back", keys)
	}
}

func TestSnapshotWritesNothing(t *testing.T) {
	path, data := sample(t)
	j := must(journaltest.Snapshot(path))
	write(t, j, journal.Put("new", 1))
	if must(journal.Get[int](j, "new")) != 1 || !bytes.Equal(must(os.ReadFile(path)), data) {
		t.Error("a snapshot's write must show in memory only")
	}
}

func TestFailedWriteIsNotAppliedAndStopsLaterOnes(t *testing.T) {
	path, _ := sample(t)
	j := must(journaltest.Open(path))
	for _, move := range [][2]string{{path, path + ".away"}, {path + ".away", path}} {
		if err := os.Rename(move[0], move[1]); err != nil {
			t.Fatal(err)
		}
		if err := j.Write(journal.Put("new", 1)); err == nil || len(j.Keys("new")) != 0 {
			t.Errorf("error %v, keys %v", err, j.Keys(""))
		}
	}
}

// slowLog takes a second for each append.
type slowLog struct {
	data    []byte
	appends int
}

func (l *slowLog) Replace(data []byte) error {
	l.data = data
	return nil
}

func (l *slowLog) Append(data []byte) error {
	time.Sleep(time.Second)
	l.data, l.appends = append(l.data, data...), l.appends+1
	return nil
}

func TestConcurrentWritersShareOneAppendInTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := &slowLog{}
		j := must(journal.Load("slow", nil, log))
		changes := []journal.Change{journal.Put("back", 1), journal.Put("gone", 1), journal.Delete("gone", "back"), journal.Put("back", 2)}
		for i := range 100 {
			changes = append(changes, journal.Put(fmt.Sprint("k", i), i))
		}
		var writers sync.WaitGroup
		for _, change := range changes {
			writers.Go(func() { write(t, j, change) })
			synctest.Wait()
		}
		if keys := j.Keys(""); keys != nil {
			t.Errorf("%v can be read before they are durable", keys)
		}
		writers.Wait()
		for _, read := range []*journal.Journal{j, must(journal.Load("slow", log.data, nil))} {
			if log.appends != 2 || len(read.Keys("")) != 101 || must(journal.Get[int](read, "back")) != 2 {
				t.Errorf("%d appends, want 2; keys %v", log.appends, read.Keys(""))
			}
		}
	})
}
