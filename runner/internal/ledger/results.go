package ledger

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"pecdm/runner/journal"
	"pecdm/runner/secret"
	"pecdm/runner/value"
)

const (
	// inlineLimit is the size up to which a result stays in the journal, which every run reads whole.
	inlineLimit = 2 << 10
	// writers is how many results are encoded and written at once.
	writers = 16
	// generationEntry is the vault's count of retired keys, and keyEntry and a number name each key.
	generationEntry = "retired result keys"
	keyEntry        = "result key "
)

// Files is runner.Results.
type Files interface {
	Put(name string, data []byte) error
	Get(name string) ([]byte, error)
	List() ([]string, error)
	Remove(names []string) error
}

// Saved is a result as a checkpoint refers to it. At most one of Data, Sealed and File is set.
type Saved struct {
	Data   json.RawMessage `json:"data,omitempty"`
	Sealed []byte          `json:"sealed,omitempty"`
	// File is named by its content, so that equal results are kept once.
	File string `json:"file,omitempty"`
	// Key numbers the key that it is encrypted with, from 1.
	Key int `json:"key,omitempty"`
	// Caught marks a failure that catch_errors let pass.
	Caught bool `json:"caught,omitempty"`
}

// Exists reports whether a result was saved.
func (s Saved) Exists() bool { return s.Data != nil || s.Sealed != nil || s.File != "" }

type results struct {
	ledger  *Ledger
	options Options
	turns   chan struct{}

	mu sync.Mutex
	// puts has this run write each file once.
	puts map[string]*put
}

type put struct {
	once sync.Once
	err  error
}

func newResults(l *Ledger, options Options) *results {
	return &results{ledger: l, options: options, turns: make(chan struct{}, writers), puts: map[string]*put{}}
}

// secrecy says how to keep a result in which no known secret is found.
type secrecy int

const (
	ordinary secrecy = iota
	// A confidential result is encrypted, since it may be of any kind: a file, a variable of the environment, an answer.
	confidential
	// A suspect one may hold secrets that are not known, so all of it is masked as well.
	suspect
)

// save makes a result durable, unless it is small enough to go with the record that refers to it.
func (r *results) save(result *value.Hash, kind secrecy) (Saved, error) {
	saved := Saved{Caught: result.Has("_error")}
	if result == nil || r.options.Forgetful {
		return saved, nil
	}
	r.turns <- struct{}{}
	defer func() { <-r.turns }()

	e := encoder{secrets: r.options.Secrets}
	content := value.NewHash().Set("value", e.encode(result))
	if len(e.found) > 0 {
		content.Set("secrets", e.encode(value.Strings(e.found)))
	}
	if kind == suspect {
		content.Set("suspect", value.Boolean(true))
	}
	data := value.JSON(content)
	if e.private || kind != ordinary {
		saved.Key = generation(r.ledger.vault) + 1
	}
	if len(data) > inlineLimit && r.options.Files != nil && !r.options.DryRun {
		saved.File = r.nameOf(data, saved.Key)
		return saved, fatal(r.put(saved, data))
	}
	if saved.Key == 0 {
		saved.Data = data
		return saved, nil
	}
	var err error
	saved.Sealed, err = r.seal(saved.Key, data)
	return saved, fatal(err)
}

func (r *results) nameOf(data []byte, key int) string {
	digest := r.ledger.newHash()
	fmt.Fprintln(digest, key)
	digest.Write(data)
	return sumOf(digest)
}

func (r *results) put(saved Saved, data []byte) error {
	r.mu.Lock()
	if r.puts[saved.File] == nil {
		r.puts[saved.File] = &put{}
	}
	p := r.puts[saved.File]
	r.mu.Unlock()
	p.once.Do(func() {
		if saved.Key != 0 {
			data, p.err = r.seal(saved.Key, data)
		}
		if p.err == nil {
			p.err = r.options.Files.Put(saved.File, data)
		}
	})
	return p.err
}

func generation(vault Vault) int {
	text, _ := vault.Lookup(generationEntry)
	retired, _ := strconv.Atoi(text) // at first there are none
	return retired
}

// RetireKey has later results encrypted with a new key.
func RetireKey(vault Vault) error {
	return vault.Store(generationEntry, strconv.Itoa(generation(vault)+1))
}

func (r *results) cipher(key int, generate func() (string, error)) (cipher.AEAD, error) {
	text, err := r.ledger.vault.Secret(keyEntry+strconv.Itoa(key), generate)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(text))
	block, err := aes.NewCipher(sum[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (r *results) seal(key int, data []byte) ([]byte, error) {
	aead, err := r.cipher(key, newKey)
	if err != nil {
		return nil, err
	}
	return aead.Seal(nil, nil, data, nil), nil
}

// Result fetches a saved result, and has its secrets masked again. It is nil if none was saved.
func (l *Ledger) Result(saved Saved) (*value.Hash, error) {
	if !saved.Exists() {
		return nil, nil
	}
	content, err := l.results.fetch(saved)
	if err != nil {
		return nil, fmt.Errorf("cannot read its saved result: %w; restore that from a backup, or use --redo to run the step again", err)
	}
	result := content.Hash("value")
	remask(l.results.options.Secrets, content)
	return result, nil
}

func (r *results) fetch(saved Saved) (content *value.Hash, err error) {
	data := slices.Concat(saved.Data, saved.Sealed)
	if saved.File != "" {
		if r.options.Files == nil {
			return nil, errors.New("it is kept outside the journal")
		}
		data, err = r.options.Files.Get(saved.File)
		if err != nil {
			return nil, err
		}
	}
	damaged := fmt.Errorf("result %s is damaged", saved.File)
	if saved.Key != 0 {
		missing := func() (string, error) { return "", errors.New("its key is missing from the deployment's secrets") }
		aead, err := r.cipher(saved.Key, missing)
		if err != nil {
			return nil, err
		}
		data, err = aead.Open(nil, nil, data, nil)
		if err != nil {
			return nil, damaged
		}
	}
	if saved.File != "" && saved.File != r.nameOf(data, saved.Key) {
		return nil, damaged
	}
	tagged, err := value.ParseJSON(data)
	if err != nil {
		return nil, err
	}
	content, _ = decode(tagged).(*value.Hash)
	return content, nil
}

// remask tells the redactor what was secret when a result was saved, since the parameters may have changed.
func remask(secrets *secret.Redactor, content *value.Hash) {
	secrets.Learn(content.Get("value"))
	secrets.Learn(value.Sensitive{Secret: content.Get("secrets")})
	if !content.Has("suspect") || secrets.Holds(content.Get("value")) {
		return
	}
	value.Walk(content.Get("value"), func(part value.Value) {
		text, isText := part.(value.String)
		if isText {
			secrets.Add(string(text))
		}
	})
}

// CollectResults removes the files that no checkpoint refers to, if this run may have left any.
func (l *Ledger) CollectResults() error {
	options := l.results.options
	if options.Files == nil || options.DryRun || !l.wrote {
		return nil
	}
	names, err := options.Files.List()
	if err != nil || len(names) == 0 {
		return err
	}
	wanted, err := resultFiles(l.journal)
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return wanted[name] })
	if len(names) == 0 {
		return nil
	}
	return options.Files.Remove(names)
}

// resultFiles names the files that a journal refers to.
func resultFiles(j *journal.Journal) (map[string]bool, error) {
	names := map[string]bool{}
	for _, key := range slices.Concat(j.Keys(checkpointPrefix), j.Keys(readingPrefix)) {
		c, err := journal.Get[struct{ Result struct{ File string } }](j, key)
		if err != nil {
			return nil, err
		}
		names[c.Result.File] = true
	}
	return names, nil
}
