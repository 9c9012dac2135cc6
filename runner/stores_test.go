package runner_test

import (
	"io/fs"
	"maps"
	"slices"
	"sync"
)

// vault is a runner.Vault in memory.
type vault struct {
	mu      sync.Mutex
	entries map[string]string
}

func newVault() *vault { return &vault{entries: map[string]string{}} }

func (v *vault) Secret(name string, generate func() (string, error)) (string, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.entries[name] != "" {
		return v.entries[name], nil
	}
	made, err := generate()
	if err == nil {
		v.entries[name] = made
	}
	return made, err
}

func (v *vault) Lookup(name string) (string, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	secret, found := v.entries[name]
	return secret, found
}

func (v *vault) Store(name, secret string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.entries[name] = secret
	return nil
}

// shelf is a runner.Results in memory.
type shelf struct {
	mu    sync.Mutex
	files map[string][]byte
}

func (s *shelf) Put(name string, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[name] = data
	return nil
}

func (s *shelf) Get(name string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files[name] == nil {
		return nil, fs.ErrNotExist
	}
	return s.files[name], nil
}

func (s *shelf) List() ([]string, error) { return slices.Sorted(maps.Keys(s.files)), nil }

func (s *shelf) Remove(names []string) error {
	for _, name := range names {
		delete(s.files, name)
	}
	return nil
}
