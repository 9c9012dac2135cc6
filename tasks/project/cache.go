package project

import (
	"sync"

	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// cache holds what has been read, so that a run sees one version of each plan
// and warns about each task once.
type cache struct {
	plans   memo[*plan.Plan]
	tasks   memo[*Task]
	digests memo[[]byte]

	data     memo[*value.Hash]
	mentions memo[mentions]
	archives memo[[]byte]
}

// memo calls a function once for each key.
type memo[T any] struct {
	mu    sync.Mutex
	calls map[string]func() (T, error)
}

func (m *memo[T]) get(key string, load func() (T, error)) (T, error) {
	m.mu.Lock()
	call, ok := m.calls[key]
	if !ok {
		if m.calls == nil {
			m.calls = map[string]func() (T, error){}
		}
		call = sync.OnceValues(load)
		m.calls[key] = call
	}
	m.mu.Unlock()
	return call()
}
