package deployment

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
	d.secrets.Entries[name] = secret
	// Where the file has been lost, a new one must not hide that.
	if !d.hasSecrets {
		return secret, nil
	}
	return secret, write(d, secretsFile, d.secrets)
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
	d.secrets.Entries[name] = secret
	return write(d, secretsFile, d.secrets)
}

// Forget drops secrets, as when the engine has moved them elsewhere.
func (d *Deployment) Forget(names []string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, name := range names {
		delete(d.secrets.Entries, name)
	}
	return write(d, secretsFile, d.secrets)
}

// Pinned returns the host key that a machine had when it was first reached.
func (d *Deployment) Pinned(machine string) (string, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	key, ok := d.hostKeys.Keys[machine]
	return key, ok
}

// Pin keeps a machine's host key.
func (d *Deployment) Pin(machine, key string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hostKeys.Keys[machine] = key
	return write(d, hostKeysFile, d.hostKeys)
}
