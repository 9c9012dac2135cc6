// Package journal keeps a map of keys to JSON values in an append-only log.
//
// Invariants:
//   - When Write returns nil, its changes are durable, all of them or none.
//   - A crash can damage only the last record, which was never acknowledged
//     and is dropped. Damage anywhere else is refused and left untouched.
//   - The log is only ever appended to, or replaced whole.
package journal

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/btree"
)

// slack is how many superseded records a journal may hold, beyond one per
// live key, before opening it compacts it. slackBytes is the same for its size.
const slack, slackBytes = 1000, 1 << 20

const treeDegree = 32

// Log is where a journal is kept. Append and Replace return once the data is durable.
type Log interface {
	Append(data []byte) error
	Replace(data []byte) error
}

// Journal is safe for concurrent use. The caller makes sure that only one
// process writes to a log.
type Journal struct {
	name string
	log  Log // nil for a snapshot
	// old is set until the first write to a log of the first version, which replaces it.
	// An older pecdm can go on with a deployment that this one has only looked at.
	old bool

	mu      sync.Mutex
	entries map[string]json.RawMessage
	sorted  *btree.BTreeG[string] // the keys, once Keys has needed them
	clock   int64
	// waiting gathers writes while the batch before it, last, is on its way.
	waiting, last *batch
	// alone counts the batches since the last one that was shared.
	alone int
}

// batch is the writes that share one record, and so one sync or one upload.
type batch struct {
	record
	// writers counts them, and took is how long the log took.
	writers int
	took    time.Duration
	done    chan struct{}
	err     error
}

// Memory returns an empty journal that has no log.
func Memory() *Journal { return &Journal{entries: map[string]json.RawMessage{}} }

// Load returns the journal that data holds, which may be empty; name is for
// messages. Without a log it is a snapshot: its writes stay in memory, so a dry
// run cannot leave a checkpoint.
func Load(name string, data []byte, log Log) (*Journal, error) {
	j := &Journal{name: name, log: log, entries: map[string]json.RawMessage{}}
	found, err := replay(data, j.apply)
	if err != nil {
		return nil, fmt.Errorf("journal %s: %w", name, err)
	}
	live := 0
	for key, entry := range j.entries {
		live += len(key) + len(entry)
	}
	bloated := found.records > 2*len(j.entries)+slack || len(data) > 3*live+slackBytes
	j.old = found.old && found.clean
	if log != nil && !j.old && (!found.clean || bloated) {
		if err := j.CopyTo(log); err != nil {
			return nil, fmt.Errorf("cannot write the journal: %w", err)
		}
	}
	return j, nil
}

// Snapshot returns a copy whose writes stay in memory.
func (j *Journal) Snapshot() *Journal {
	j.mu.Lock()
	defer j.mu.Unlock()
	return &Journal{name: j.name, entries: maps.Clone(j.entries), clock: j.clock}
}

func (j *Journal) apply(r record) {
	j.clock = max(j.clock, r.Clock)
	for _, key := range r.Delete {
		delete(j.entries, key)
	}
	maps.Copy(j.entries, r.Put)
	if j.sorted == nil {
		return
	}
	for _, key := range r.Delete {
		j.sorted.Delete(key)
	}
	for key := range r.Put {
		j.sorted.ReplaceOrInsert(key)
	}
}

// CopyTo replaces a log with one record for each live key.
func (j *Journal) CopyTo(log Log) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	data := []byte(header)
	now := time.Now().UTC().Truncate(time.Second)
	for _, key := range slices.Sorted(maps.Keys(j.entries)) {
		line, err := encode(record{Clock: j.clock, Time: now, Put: map[string]json.RawMessage{key: j.entries[key]}})
		if err != nil {
			return err
		}
		data = append(data, line...)
	}
	return log.Replace(data)
}

// Tick returns a number greater than any that this journal has returned or
// recorded. It orders events without trusting a wall clock.
func (j *Journal) Tick() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.clock++
	return j.clock
}

// Get decodes the value under key. It is the zero value if there is none.
func Get[T any](j *Journal, key string) (T, error) {
	j.mu.Lock()
	raw, ok := j.entries[key]
	j.mu.Unlock()
	var v T
	if !ok {
		return v, nil
	}
	if err := json.Unmarshal(raw, &v); err != nil {
		return v, fmt.Errorf("journal %s: entry %s: %w", j.name, key, err)
	}
	return v, nil
}

// Keys lists the keys that start with prefix, in order.
func (j *Journal) Keys(prefix string) []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.sorted == nil {
		j.sorted = btree.NewOrderedG[string](treeDegree)
		for key := range j.entries {
			j.sorted.ReplaceOrInsert(key)
		}
	}
	var keys []string
	j.sorted.AscendGreaterOrEqual(prefix, func(key string) bool {
		matches := strings.HasPrefix(key, prefix)
		if matches {
			keys = append(keys, key)
		}
		return matches
	})
	return keys
}

// Change is one part of a Write.
type Change func(*record) error

// Put stores v, as JSON, under key.
func Put[T any](key string, v T) Change {
	return func(r *record) (err error) {
		r.Put[key], err = json.Marshal(v)
		return err
	}
}

// Delete removes keys. An empty one is no key.
func Delete(keys ...string) Change {
	return func(r *record) error {
		r.Delete = slices.DeleteFunc(append(r.Delete, keys...), func(key string) bool { return key == "" })
		return nil
	}
}

// Write makes the changes, all or none. Concurrent writers share a record.
func (j *Journal) Write(changes ...Change) error {
	r := record{Put: map[string]json.RawMessage{}}
	for _, change := range changes {
		if err := change(&r); err != nil {
			return err
		}
	}
	if len(r.Put)+len(r.Delete) == 0 {
		return nil
	}
	if j.log == nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.apply(r)
		return nil
	}
	crashPoint("before", j.name)
	defer crashPoint("after", j.name)
	b, first := j.join(r)
	if first {
		b.err = j.commit(b)
		close(b.done)
	}
	if <-b.done; b.err != nil {
		return fmt.Errorf("cannot write the journal: %w; nothing recorded so far is lost, so mend that and run the same command again", b.err)
	}
	return nil
}

// join adds a write to the next batch. The first to join commits it.
func (j *Journal) join(r record) (b *batch, first bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if b = j.waiting; b == nil {
		j.waiting = &batch{record: r, writers: 1, done: make(chan struct{})}
		return j.waiting, true
	}
	// A record's deletions are applied before its puts.
	for _, key := range r.Delete {
		delete(b.Put, key)
	}
	b.Delete = append(b.Delete, r.Delete...)
	maps.Copy(b.Put, r.Put)
	b.writers++
	return b, false
}

func (j *Journal) commit(b *batch) error {
	before := j.last // only a waiting batch's first writer touches it
	if before != nil {
		<-before.done
		j.linger(b, before.took)
	}
	j.mu.Lock()
	j.waiting, j.last, b.Clock, b.Time = nil, b, j.clock, time.Now().UTC().Truncate(time.Second)
	j.alone++
	if b.writers > 1 {
		j.alone = 0
	}
	j.mu.Unlock()
	// After a failed write the log's end is in doubt, so all later writes fail.
	if before != nil && before.err != nil {
		return before.err
	}
	began := time.Now()
	if err := j.store(b.record); err != nil {
		return err
	}
	b.took = time.Since(began)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.apply(b.record)
	return nil
}

// linger lets a batch grow while writes keep coming, if the log is far away and steps have lately written together.
// Otherwise the first of a step's fifty intents would go alone, and the rest would wait for it before they went.
func (j *Journal) linger(b *batch, roundTrip time.Duration) {
	const far, lately, pauses, longestPause = 10 * time.Millisecond, 4, 8, 5 * time.Millisecond
	if roundTrip < far {
		return
	}
	seen := 0
	for range pauses {
		j.mu.Lock()
		writers, alone := b.writers, j.alone
		j.mu.Unlock()
		if writers == seen || alone >= lately {
			return
		}
		seen = writers
		time.Sleep(min(roundTrip/(2*pauses), longestPause))
	}
}

func (j *Journal) store(r record) error {
	if j.old {
		next := j.Snapshot()
		next.apply(r)
		j.old = false
		return next.CopyTo(j.log)
	}
	line, err := encode(r)
	if err != nil {
		return err
	}
	return j.log.Append(line)
}

// Close has nothing to release, since every write is durable when it returns.
func (*Journal) Close() error { return nil }
