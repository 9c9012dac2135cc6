package ledger

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"slices"

	"pecdm/runner/value"
)

// newHash is keyed, so that the journal gives nobody a way to test guesses at a secret.
func (l *Ledger) newHash() hash.Hash { return hmac.New(sha256.New, l.hashKey) }

func sumOf(digest hash.Hash) string { return fmt.Sprintf("%.16x", digest.Sum(nil)) }

// Digest identifies a value, whatever the order of its keys.
func (l *Ledger) Digest(v value.Value) string {
	digest, _ := l.DigestWith(v, func(io.Writer) error { return nil })
	return digest
}

// DigestWith identifies a value together with all that more writes.
func (l *Ledger) DigestWith(v value.Value, more func(io.Writer) error) (string, error) {
	digest := l.newHash()
	digest.Write(value.JSON(sortedKeys(value.Reveal(v))))
	err := more(digest)
	return sumOf(digest), err
}

func sortedKeys(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Array:
		for i, item := range v {
			v[i] = sortedKeys(item)
		}
	case *value.Hash:
		items := map[string]value.Value{}
		for key, item := range v.All() {
			items[key] = item
		}
		sorted := value.NewHash()
		for _, key := range slices.Sorted(slices.Values(v.Keys())) {
			sorted.Set(key, sortedKeys(items[key]))
		}
		return sorted
	}
	return v
}
