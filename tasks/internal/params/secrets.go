package params

import (
	"regexp"
	"slices"
	"strings"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

const (
	// ExtraSecrets holds the secret parts of Extra, in the same shape.
	ExtraSecrets = "peadm_secrets"
	// credentialsParameter holds what stood before the @ in each of the mirror's URLs.
	credentialsParameter = "mirror_credentials"
)

var (
	secretName = regexp.MustCompile(`(?i)(password|passphrase|secret|(^|[_:])token|(api|secret)_key|_content)$`)
	secretURL  = regexp.MustCompile(`(?i)^https?://[^/]*@|^[a-z+]+://[^/]*:[^/]*@`)
	// urlParts are a web address's scheme, credentials and rest.
	urlParts = regexp.MustCompile(`^(https?://)(?:([^/]*)@)?(.*)$`)
)

// Conceal moves the secrets in extra_peadm_params and mirror to parameters of their
// own, and wraps each of extra_terraform_vars that holds one. Were the whole of
// a parameter secret, every word in it would be masked in all output.
func Conceal(parameters *value.Hash) *value.Hash {
	concealed := parameters.Merge(nil)
	keep := func(name string, plain value.Value, secrets string, secret value.Value) {
		concealed.Set(name, plain).Set(secrets, value.Sensitive{Secret: rejoin(value.Reveal(concealed.Get(secrets)), secret)})
	}
	if plain, secret := splitSecrets("", parameters.Get(Extra)); secret != nil {
		keep(Extra, plain, ExtraSecrets, secret)
	}
	for _, parameter := range spec.Names(spec.SecretEntries) {
		for name, v := range parameters.Hash(parameter).All() {
			if _, secret := splitSecrets(name, v); secret != nil {
				concealed.Set(parameter, concealed.Hash(parameter).Merge(nil).Set(name, value.Sensitive{Secret: value.Reveal(v)}))
			}
		}
	}
	for _, key := range []string{"url", "key_url"} {
		mirror := concealed.Hash("mirror")
		if parts := urlParts.FindStringSubmatch(mirror.Text(key)); parts != nil && parts[2] != "" {
			bare := mirror.Merge(nil).Set(key, value.String(parts[1]+parts[3]))
			keep("mirror", bare, credentialsParameter, value.NewHash().Set(key, value.String(parts[2])))
		}
	}
	return concealed
}

// splitSecrets tells a secret by its name, or by the credentials in a URL. Both
// halves of a list keep its length, with undef for what is in the other. Without any secret, secret is nil.
func splitSecrets(name string, whole value.Value) (plain, secret value.Value) {
	switch whole := whole.(type) {
	case *value.Hash:
		plains, secrets := value.NewHash(), value.NewHash()
		for name, v := range whole.All() {
			plain, secret := splitSecrets(name, v)
			if plain != nil || secret == nil {
				plains.Set(name, plain)
			}
			if secret != nil {
				secrets.Set(name, secret)
			}
		}
		if secrets.Len() > 0 {
			return plains, secrets
		}
	case value.Array:
		plains, secrets := make(value.Array, len(whole)), make(value.Array, len(whole))
		for i, item := range whole {
			plains[i], secrets[i] = splitSecrets(name, item)
		}
		if slices.ContainsFunc(secrets, func(v value.Value) bool { return v != nil }) {
			return plains, secrets
		}
	case value.Sensitive:
		return nil, value.Reveal(whole)
	case value.String:
		// The query of a presigned link is its credentials.
		presigned := name == sourceOption && strings.Contains(string(whole), "?")
		if secretName.MatchString(name) || secretURL.MatchString(string(whole)) || presigned {
			return nil, whole
		}
	}
	return whole, nil
}

// rejoin undoes splitSecrets. Where both have a value, the secret one wins.
func rejoin(plain, secret value.Value) value.Value {
	switch secret := secret.(type) {
	case nil:
		return plain
	case *value.Hash:
		under, _ := plain.(*value.Hash)
		joined := under.Merge(nil)
		for name, v := range secret.All() {
			joined.Set(name, rejoin(under.Get(name), v))
		}
		return joined
	case value.Array:
		under, _ := plain.(value.Array)
		joined := make(value.Array, max(len(under), len(secret)))
		copy(joined, under)
		for i, item := range secret {
			joined[i] = rejoin(joined[i], item)
		}
		return joined
	}
	return secret
}

// wrapSecrets makes each value inside a secret parameter secret by itself.
func wrapSecrets(parameter value.Value) value.Value {
	return value.Transform(value.Reveal(parameter), func(v value.Value) value.Value {
		if v == nil {
			return nil
		}
		return value.Sensitive{Secret: v}
	})
}

// MirrorURL is one of the mirror's addresses with its credentials, if it has any.
func MirrorURL(parameters, mirror *value.Hash, key string) value.Value {
	credentials, _ := value.Reveal(parameters.Get(credentialsParameter)).(*value.Hash)
	if parts := urlParts.FindStringSubmatch(mirror.Text(key)); parts != nil && credentials.Text(key) != "" {
		return value.Sensitive{Secret: value.String(parts[1] + credentials.Text(key) + "@" + parts[3])}
	}
	return mirror.Get(key)
}

// WithoutCredentials is an address without its credentials, whether they stand before its host or in its query.
func WithoutCredentials(address string) string {
	address, _, _ = strings.Cut(address, "?")
	return urlParts.ReplaceAllString(address, "$1$3")
}
