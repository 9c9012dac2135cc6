package params

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"

	"pecdm/runner/document"
	"pecdm/runner/value"
)

func IsArmoured(key []byte) bool { return bytes.Contains(key, []byte("-----BEGIN PGP")) }

// RepositoryKey reads and vets the key that signs an apt repository.
func RepositoryKey(repository *value.Hash) (key []byte, err error) {
	key, what := []byte(repository.Text("key")), "'key'"
	if path := repository.Text("key_file"); (path == "") == (len(key) == 0) {
		return nil, errors.New("parameter 'repository': give its signing key, either as 'key_file' or as armoured text in 'key'")
	} else if path != "" {
		what = "'key_file': " + path
		key, err = document.Read(document.ExpandHome(path))
		if err != nil {
			return nil, fmt.Errorf("parameter 'repository': 'key_file': %w", err)
		}
	}
	read := openpgp.ReadKeyRing
	if IsArmoured(key) {
		// apt reads neither a byte-order mark nor Windows line ends.
		read, key = openpgp.ReadArmoredKeyRing, bytes.ReplaceAll(bytes.TrimPrefix(key, []byte("\uFEFF")), []byte("\r"), nil)
	}
	keys, err := read(bytes.NewReader(key))
	switch {
	case err != nil || len(keys) == 0:
		return nil, fmt.Errorf("parameter 'repository': %s is not an OpenPGP public key; give the repository's .asc or .gpg file", what)
	case len(keys.DecryptionKeys()) > 0 || keys[0].PrivateKey != nil:
		return nil, fmt.Errorf("parameter 'repository': %s holds a private key, which every node would get; give the public one", what)
	}
	return key, nil
}

// WithRepositoryKey puts the repository's key in place of its file's name.
func WithRepositoryKey(parameters *value.Hash) (*value.Hash, error) {
	repository := parameters.Hash("repository")
	if repository.Text("key_file") == "" {
		return parameters, nil
	}
	key, err := RepositoryKey(repository)
	if err != nil {
		return parameters, err
	}
	if !IsArmoured(key) {
		var text bytes.Buffer
		// None of these can fail, in memory.
		armoured, _ := armor.Encode(&text, openpgp.PublicKeyType, nil)
		_, _ = armoured.Write(key)
		_ = armoured.Close()
		key = append(text.Bytes(), '\n')
	}
	return parameters.Merge(nil).Set("repository", repository.Without("key_file").Set("key", value.String(key))), nil
}
