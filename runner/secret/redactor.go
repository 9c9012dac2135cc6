// Package secret keeps known secrets out of text.
package secret

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"pecdm/runner/value"
)

const mask = "[redacted]"

// Redactor remembers secrets. Its zero value is ready, and safe for concurrent use.
type Redactor struct {
	mu    sync.RWMutex
	known map[form]bool
	index *index
}

// Add remembers a secret and each of its lines, and how they look inside a JSON string.
func (r *Redactor) Add(secret string) {
	secret = strings.TrimRight(secret, "\r\n")
	if len(secret) < shortest || r.knows(secret) {
		return
	}
	// A secret that was cut from a large output must not keep all of that in memory.
	forms := formsOf(strings.Clone(secret))
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.index == nil {
		r.known = map[form]bool{}
		r.index = &index{byStart: map[string][]form{}}
	}
	for _, f := range forms {
		if !r.known[f] {
			r.known[f] = true
			r.index.add(f)
		}
	}
}

func (r *Redactor) knows(secret string) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.known[form{written: secret, source: secret}]
}

func (r *Redactor) search(text string, found func(at int, f form)) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	r.index.search(text, found)
}

// Learn remembers all text inside the Sensitive parts of v.
func (r *Redactor) Learn(v value.Value) {
	value.Walk(v, func(part value.Value) {
		if sensitive, ok := part.(value.Sensitive); ok {
			value.Walk(sensitive.Secret, func(inner value.Value) {
				switch inner.(type) {
				case value.String, value.Integer:
					r.Add(value.Text(inner))
				}
			})
		}
	})
}

// Text masks every known secret in text. Secrets that overlap share one mask,
// so that neither shows its end. Text without a secret is not copied.
func (r *Redactor) Text(text string) string {
	var masked strings.Builder
	done := 0
	r.search(text, func(at int, f form) {
		if at >= done {
			masked.WriteString(text[done:at])
			masked.WriteString(mask)
		}
		done = max(done, at+len(f.written))
	})
	if done == 0 {
		return text
	}
	masked.WriteString(text[done:])
	return masked.String()
}

// Within lists, in order, the known secrets and lines of secrets that occur in
// text. A Redactor that is given them masks that text as this one does. One
// that occurs escaped for JSON is listed unescaped, which masks it both ways.
func (r *Redactor) Within(text string) []string {
	sources := map[string]bool{}
	r.search(text, func(_ int, f form) { sources[f.source] = true })
	return slices.Sorted(maps.Keys(sources))
}

// Value is v as plain data, with every known secret masked. Targets keep their
// names, by which a reader tells results apart.
func (r *Redactor) Value(v value.Value) value.Value {
	switch v := v.(type) {
	case value.String:
		return value.String(r.Text(string(v)))
	case *value.Target:
		return value.Plain(v)
	case *value.Result, value.ResultSet, *value.Error:
		return r.Value(value.Plain(v))
	case value.Array:
		masked := make(value.Array, len(v))
		for i, item := range v {
			masked[i] = r.Value(item)
		}
		return masked
	case *value.Hash:
		masked := value.NewHash()
		for key, item := range v.Pairs() {
			masked.Put(key, r.Value(item))
		}
		if name, ok := v.Get("target").(value.String); ok && isResult(v) {
			masked.Set("target", name)
		}
		return masked
	}
	return v
}

// isResult goes by the keys, since a plan may have turned a Result into data.
func isResult(data *value.Hash) bool {
	return data.Has("action") && data.Has("object") && data.Has("status") && data.Has("value")
}

// Holds reports whether v is, or contains, a secret.
func (r *Redactor) Holds(v value.Value) bool {
	if _, wrapped := value.Find[value.Sensitive](v); wrapped {
		return true
	}
	encoded := string(value.JSON(v))
	return r.Text(encoded) != encoded || string(value.JSON(r.Value(v))) != encoded
}
