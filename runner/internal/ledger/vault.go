package ledger

import (
	"errors"
	"sync"
)

// Vault is runner.Vault.
type Vault interface {
	Secret(name string, generate func() (string, error)) (string, error)
	Lookup(name string) (string, bool)
	Store(name, secret string) error
}

// scratchVault reads a vault, and keeps in memory what a dry run would add to it.
type scratchVault struct {
	Vault
	mu    sync.Mutex
	added map[string]string
}

var errNotThere = errors.New("the vault has no such secret")

func (v *scratchVault) Secret(name string, generate func() (string, error)) (string, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	secret, found := v.added[name]
	if found {
		return secret, nil
	}
	secret, err := v.Vault.Secret(name, func() (string, error) { return "", errNotThere })
	if !errors.Is(err, errNotThere) {
		return secret, err
	}
	v.added[name], err = generate()
	return v.added[name], err
}

func (v *scratchVault) Lookup(name string) (string, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	secret, found := v.added[name]
	if found {
		return secret, true
	}
	return v.Vault.Lookup(name)
}

func (v *scratchVault) Store(name, secret string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.added[name] = secret
	return nil
}
