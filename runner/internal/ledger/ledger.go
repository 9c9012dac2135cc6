// Package ledger is what the engine remembers from run to run: jobs,
// checkpoints, protections and saved results. No other package knows their keys
// in the journal. docs/reference/state.md describes the format.
//
// Invariants:
//   - A job is one plan with one set of parameters, targets aside. For each plan,
//     a machine is held by the job that last changed it. Finished work without a
//     check counts only for that job, and only since it took the machine.
//   - A job takes a machine in the same write as its first intent there, so no
//     crash leaves a changed machine with another job's checkpoints still counting.
//   - A checkpoint names its open attempt from the intent until the outcome. The
//     write that ends an attempt lists its receipt as spent, until that is removed.
//   - A protection goes only by the operator's word. It outlives its checkpoint,
//     its machine, its names and the journal itself.
//   - A result is durable before any record refers to it, comes back as the very
//     value that it was, and is encrypted if it holds a secret.
//   - What code has read is durable before any work that starts after it.
//   - Events are ordered by the journal's ticks, never by a clock.
//   - The ledger of a dry run writes to memory alone.
package ledger

import (
	"crypto/rand"
	"sync"

	"pecdm/runner/journal"
	"pecdm/runner/secret"
)

// Options say where a ledger is kept.
type Options struct {
	Journal *journal.Journal
	Vault   Vault
	// Files is nil if large results are to stay in the journal.
	Files   Files
	Secrets *secret.Redactor
	// DryRun keeps every write in memory.
	DryRun bool
	// Forgetful saves no results, for a journal that nothing will read.
	Forgetful bool
}

// Ledger is safe for concurrent use.
type Ledger struct {
	journal *journal.Journal
	vault   Vault
	results *results
	hashKey []byte
	// spent is what earlier runs left of receipts, by machine.
	spent map[machine][]Spent

	mu sync.Mutex
	// wrote is set once this run has changed the journal.
	wrote bool
}

// Fatal marks an error, such as a journal that cannot be written, that no
// plan may catch and after which nothing new starts.
type Fatal struct{ Err error }

func (f Fatal) Error() string { return f.Err.Error() }
func (f Fatal) Unwrap() error { return f.Err }

func fatal(err error) error {
	if err == nil {
		return nil
	}
	return Fatal{err}
}

// Open reads a ledger, and brings one of an earlier format up to date.
func Open(options Options) (*Ledger, error) {
	if options.DryRun {
		options.Journal = options.Journal.Snapshot()
		options.Vault = &scratchVault{Vault: options.Vault, added: map[string]string{}}
	}
	key, err := options.Vault.Secret("fingerprint key", newKey)
	if err != nil {
		return nil, err
	}
	l := &Ledger{journal: options.Journal, vault: options.Vault, hashKey: []byte(key)}
	l.results = newResults(l, options)
	if err := l.upgrade(); err != nil {
		return nil, err
	}
	return l, l.readSpent()
}

// Tick returns a number that no record has.
func (l *Ledger) Tick() int64 { return l.journal.Tick() }

func newKey() (string, error) { return rand.Text(), nil }

func get[T any](l *Ledger, key string) (T, error) {
	record, err := journal.Get[T](l.journal, key)
	return record, fatal(err)
}

func (l *Ledger) write(changes ...journal.Change) error {
	if len(changes) == 0 {
		return nil
	}
	l.mu.Lock()
	l.wrote = true
	l.mu.Unlock()
	return fatal(l.journal.Write(changes...))
}
