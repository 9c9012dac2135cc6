// Package rich holds the values that Puppet has beyond plain data: versions,
// times, bytes, URIs and deferred calls. None of them ever changes, and the
// Source of each is Puppet code that evaluates back to it.
package rich

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"pecdm/runner/value"
)

// Value is any value of this package.
type Value interface {
	value.Value
	fmt.Stringer
	Source() string
}

// Quote writes text as a string in single quotes.
func Quote(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

func made(v Value) string { return v.TypeName() + "(" + Quote(v.String()) + ")" }

// Binary is a run of bytes, which reads as Base64.
type Binary string

func (Binary) TypeName() string { return "Binary" }
func (b Binary) String() string { return base64.StdEncoding.EncodeToString([]byte(b)) }
func (b Binary) Source() string { return made(b) }

// URI is the text of a well-formed URI.
type URI string

func (URI) TypeName() string { return "URI" }
func (u URI) String() string { return string(u) }
func (u URI) Source() string { return made(u) }

// ParseURI never quotes text in its error, since a URI may hold a password.
func ParseURI(text string) (URI, error) {
	_, err := url.Parse(text)
	if err != nil || text == "" || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("the text is not a URI; spaces and other special characters must be escaped")
	}
	return URI(text), nil
}

// Parts splits the URI.
func (u URI) Parts() *url.URL {
	parts, _ := url.Parse(string(u)) // ParseURI has checked it
	return parts
}

// Deferred is a call that an agent will make. In a plan it is only passed on.
type Deferred struct {
	Name      string
	Arguments value.Array
	source    string
}

func (*Deferred) TypeName() string { return "Deferred" }
func (d *Deferred) String() string { return d.source }
func (d *Deferred) Source() string { return d.source }

// NewDeferred refuses arguments that its Source could not hold, or would give away.
func NewDeferred(name string, arguments value.Array) (*Deferred, error) {
	fields := value.NewHash().Set("name", value.String(name))
	if len(arguments) > 0 {
		fields.Set("arguments", arguments)
	}
	var refused value.Value
	source := Code(fields, func(other value.Value) string {
		refused = other
		return ""
	})
	if refused != nil {
		return nil, fmt.Errorf("a Deferred in a plan cannot hold a %s; make it inside the apply block", refused.TypeName())
	}
	return &Deferred{Name: name, Arguments: arguments, source: "Deferred(" + source + ")"}, nil
}

// Code writes data and the values of this package as Puppet code, and leaves
// any other value to the function given.
func Code(v value.Value, other func(value.Value) string) string {
	var parts []string
	switch v := v.(type) {
	case nil:
		return "undef"
	case value.String:
		return Quote(string(v))
	case value.Integer, value.Float, value.Boolean:
		return strings.Replace(value.Text(v), "e+", "e", 1)
	case Value:
		return v.Source()
	case value.Array:
		for _, item := range v {
			parts = append(parts, Code(item, other))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case *value.Hash:
		for key, item := range v.Pairs() {
			parts = append(parts, Code(key, other)+" => "+Code(item, other))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return other(v)
}
