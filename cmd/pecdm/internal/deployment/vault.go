package deployment

import "maps"

// Secret returns the secret of that name, and makes it first if there is none.
func (d *Deployment) Secret(name string, generate func() (string, error)) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if secret, ok := d.secrets.Entries[name]; ok {
		return secret, nil
	}
	secret, err := generate()
	if err != nil {
		return "", err
	}
	// Where the file has been lost, a new one must not hide that.
	if !d.hasSecrets {
		d.secrets.Entries[name] = secret
		return secret, nil
	}
	return secret, d.changeSecrets(func(entries map[string]string) { entries[name] = secret })
}

// changeSecrets lets the run see a change only once it is durable. Otherwise, after a
// failed write, another step could encrypt its result with a key that no later run has.
func (d *Deployment) changeSecrets(change func(entries map[string]string)) error {
	next := d.secrets
	next.Entries = maps.Clone(next.Entries)
	change(next.Entries)
	if err := write(d, secretsFile, next); err != nil {
		return err
	}
	d.secrets = next
	return nil
}

// Lookup returns a secret, if it is there.
func (d *Deployment) Lookup(name string) (string, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	secret, ok := d.secrets.Entries[name]
	return secret, ok
}

// Store keeps a secret durably.
func (d *Deployment) Store(name, secret string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.changeSecrets(func(entries map[string]string) { entries[name] = secret })
}

// Forget drops secrets, as when the engine has moved them elsewhere.
func (d *Deployment) Forget(names []string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.changeSecrets(func(entries map[string]string) {
		for _, name := range names {
			delete(entries, name)
		}
	})
}

// Pinned returns the host key that a machine had when it was first reached.
func (d *Deployment) Pinned(machine string) (string, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	key, ok := d.hostKeys.Keys[machine]
	return key, ok
}

// Pin keeps a machine's host key. If that fails the key is not pinned, so the next connection tries again.
func (d *Deployment) Pin(machine, key string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	next := d.hostKeys
	next.Keys = maps.Clone(next.Keys)
	next.Keys[machine] = key
	if err := write(d, hostKeysFile, next); err != nil {
		return err
	}
	d.hostKeys = next
	return nil
}
