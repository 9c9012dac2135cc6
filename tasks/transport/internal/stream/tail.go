package stream

import (
	"io"
	"strings"
	"sync"
	"unicode"
)

const tailSize = 600

// Tail keeps the end of what is written to it, to quote in an error. It is
// safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-tailSize):]
	return len(p), nil
}

// ReadFrom spares io.Copy its large buffer.
func (t *Tail) ReadFrom(r io.Reader) (int64, error) { return pump(t, r) }

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return OneLine(string(t.kept))
}

// OneLine makes another program's words safe to show: one line, with no
// control characters.
func OneLine(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, " "), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	})
	return strings.Join(words, " ")
}
