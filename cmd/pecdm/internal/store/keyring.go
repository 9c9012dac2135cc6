package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"filippo.io/age"
	"filippo.io/age/armor"
)

// ErrSealed is the failure to read a file for which this user has no key.
var ErrSealed = errors.New("the deployment's secrets are encrypted")

// Key is a deployment's or a backup's own age key, to which its files are encrypted.
// So a passphrase is stretched once in a run, and writing needs no one's key.
type Key struct {
	Public string `json:"public"`
	// Private is encrypted to Recipients or, if there are none, to a passphrase.
	Private    string   `json:"private"`
	Recipients []string `json:"recipients,omitempty"`
}

// Seal encrypts data.
func (k Key) Seal(data []byte) ([]byte, error) {
	recipient, err := age.ParseX25519Recipient(k.Public)
	if err != nil {
		return nil, fmt.Errorf("the deployment's public key is damaged: %w", err)
	}
	// With room for what age adds, so that a large file is not copied as the buffer grows.
	sealed := bytes.NewBuffer(make([]byte, 0, len(data)+len(data)/1000+1024))
	err = encrypt(sealed, data, recipient)
	return sealed.Bytes(), err
}

func encrypt(to io.Writer, data []byte, recipients ...age.Recipient) error {
	w, err := age.Encrypt(to, recipients...)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return errors.Join(err, w.Close())
}

func decrypt(from io.Reader, identities ...age.Identity) ([]byte, error) {
	r, err := age.Decrypt(from, identities...)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// Keyring is what one user has to open a deployment's key, and whom a new key is for.
type Keyring struct {
	Passphrase string
	// IdentityFiles hold age or SSH private keys. DefaultFiles are tried too, and need not exist.
	IdentityFiles, DefaultFiles []string
	// RecipientsFile lists the public keys for a new key. Without it, that is for the passphrase.
	RecipientsFile string
	// Ask, if there is a terminal, asks for a secret. Question, if set, is how it asks for the passphrase.
	Ask      func(question string) (string, error)
	Question string

	mu     sync.Mutex
	opened map[string]*age.X25519Identity
	made   Key
}

// Open decrypts what a key has sealed. It fails with ErrSealed if this user cannot open that key.
func (r *Keyring) Open(key Key, data []byte) ([]byte, error) {
	r.mu.Lock()
	identity, err := r.unseal(key)
	r.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return decrypt(bytes.NewReader(data), identity)
}

// Unlock fails with ErrSealed if this user cannot open a key.
func (r *Keyring) Unlock(key Key) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, err := r.unseal(key)
	return err
}

// HasOpened reports whether a key has been opened or made in this run.
func (r *Keyring) HasOpened(key Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.opened[key.Public] != nil
}

func (r *Keyring) unseal(key Key) (*age.X25519Identity, error) {
	if identity := r.opened[key.Public]; identity != nil {
		return identity, nil
	}
	identities, refusal, err := r.candidates(key)
	if err != nil {
		return nil, err
	} else if identities == nil {
		return nil, refusal
	}
	private, err := decrypt(armor.NewReader(strings.NewReader(key.Private)), identities...)
	if _, unmatched := errors.AsType[*age.NoIdentityMatchError](err); unmatched {
		return nil, refusal
	} else if err != nil {
		return nil, fmt.Errorf("cannot open the deployment's key: %w", err)
	}
	identity, err := age.ParseX25519Identity(strings.TrimSpace(string(private)))
	if err != nil || identity.Recipient().String() != key.Public {
		return nil, errors.New("the two halves of the deployment's key do not match; restore an earlier version of head.json")
	}
	r.remember(identity)
	return identity, nil
}

func (r *Keyring) remember(identity *age.X25519Identity) {
	if r.opened == nil {
		r.opened = map[string]*age.X25519Identity{}
	}
	r.opened[identity.Recipient().String()] = identity
}

// candidates returns what might open a key, and what to say if none does.
func (r *Keyring) candidates(key Key) (identities []age.Identity, refusal, err error) {
	if len(key.Recipients) > 0 {
		identities, notes, err := r.identities()
		return identities, fmt.Errorf("%w, and none of your keys opens them%s. Name yours in PECDM_IDENTITY, or have it added with 'pecdm state rekey' by one of:\n  %s",
			ErrSealed, notes, strings.Join(key.Recipients, "\n  ")), err
	}
	if r.Passphrase == "" && r.Ask != nil {
		if r.Passphrase, err = r.Ask(cmp.Or(r.Question, "The deployment's passphrase: ")); err != nil {
			return nil, nil, err
		}
	}
	if r.Passphrase == "" {
		return nil, fmt.Errorf("%w with a passphrase; put it in PECDM_PASSPHRASE", ErrSealed), nil
	}
	identity, err := age.NewScryptIdentity(r.Passphrase)
	return []age.Identity{identity}, fmt.Errorf("%w with another passphrase than this one; correct PECDM_PASSPHRASE", ErrSealed), err
}

// Prepare makes the key that a new deployment will get, so that what is wrong
// with it shows before anything is written.
func (r *Keyring) Prepare() error {
	_, err := r.NewKey()
	return err
}

// CanSeal reports whether the user has said whom a new key is for.
func (r *Keyring) CanSeal() bool { return r.RecipientsFile != "" || r.Passphrase != "" }

// WithPassphrase is the same user's keyring, with another passphrase and no recipients.
func (r *Keyring) WithPassphrase(passphrase string) *Keyring {
	return &Keyring{Passphrase: passphrase, IdentityFiles: r.IdentityFiles, DefaultFiles: r.DefaultFiles, Ask: r.Ask}
}

// NewKey makes a key for the recipients or the passphrase, once in a run.
func (r *Keyring) NewKey() (Key, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.made.Public != "" {
		return r.made, nil
	}
	recipients, listed, err := r.recipients()
	if err != nil {
		return Key{}, err
	}
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return Key{}, err
	}
	var private strings.Builder
	armoured := armor.NewWriter(&private)
	if err := errors.Join(encrypt(armoured, []byte(identity.String()+"\n"), recipients...), armoured.Close()); err != nil {
		return Key{}, fmt.Errorf("cannot encrypt to those keys: %w", err)
	}
	key := Key{Public: identity.Recipient().String(), Private: private.String(), Recipients: listed}
	if listed == nil {
		r.remember(identity)
	}
	if _, err := r.unseal(key); errors.Is(err, ErrSealed) {
		return Key{}, fmt.Errorf("none of your keys is in %s, so you would lock yourself out; "+
			"add yours, or name its private half in PECDM_IDENTITY", r.RecipientsFile)
	} else if err != nil {
		return Key{}, err
	}
	r.made = key
	return key, nil
}
