package remote

import (
	"encoding/base64"
	"fmt"
	"math"
	"regexp"
	"slices"
	"unicode/utf8"

	"pecdm/runner/value"
)

// uriPassword has what comes before the password of a URI as its group.
var uriPassword = regexp.MustCompile(`^((?:[a-z]+://)?[^:@/]*):[^/].*@`)

// encode gives a value as data that JSON carries without loss. What JSON has no form of its own for, and
// every collection, is a list of a tag and its parts. PuppetX::Pecdm.decode is the inverse.
func encode(v value.Value) (value.Value, error) {
	switch v := v.(type) {
	case nil, value.Integer, value.Boolean:
		return v, nil
	case value.Float:
		if math.IsInf(float64(v), 0) || math.IsNaN(float64(v)) {
			return tagged("float", value.String(value.Text(v)))
		}
		return v, nil
	case value.String:
		if !utf8.ValidString(string(v)) {
			return tagged("bytes", value.String(base64.StdEncoding.EncodeToString([]byte(v))))
		}
		return v, nil
	case value.Array:
		return tagged("array", v...)
	case *value.Hash:
		var parts value.Array
		for key, item := range v.Pairs() {
			parts = append(parts, key, item)
		}
		return tagged("hash", parts...)
	case value.Sensitive:
		return tagged("sensitive", v.Secret)
	case value.Unknown:
		return nil, v
	case *value.Error:
		return tagged("error", v.Data())
	case *value.Target:
		return tagged("target", members(v))
	case *value.Result:
		return tagged("result", v.Target, value.String(v.Action), value.String(v.Object), v.Value)
	case value.ResultSet:
		var parts value.Array
		for _, result := range v {
			parts = append(parts, result)
		}
		return tagged("result_set", parts...)
	}
	if code, ok := sourceOf(v); ok {
		return tagged("code", value.String(code))
	}
	return nil, fmt.Errorf("a value of type %s cannot leave the plan", v.TypeName())
}

func tagged(tag string, parts ...value.Value) (value.Value, error) {
	list := value.Array{value.String(tag)}
	for _, part := range parts {
		encoded, err := encode(part)
		if err != nil {
			return nil, err
		}
		list = append(list, encoded)
	}
	return list, nil
}

// sourceOf gives the Puppet code for a value that is not data, such as a type or a regular expression.
func sourceOf(v value.Value) (string, bool) {
	switch v := v.(type) {
	case value.Sensitive:
		return "", false
	case interface{ Source() string }:
		return v.Source(), true
	case fmt.Stringer:
		return v.String(), true
	}
	return "", false
}

// members are a target's, less whatever could let anyone log in to it.
func members(t *value.Target) *value.Hash {
	harmless := []string{"host", "port", "user", "run-as", "tmpdir", "host-key-check", "connect-timeout", "tty", "login-shell"}
	keep := func(all *value.Hash) *value.Hash {
		return all.Without(slices.DeleteFunc(all.Keys(), func(key string) bool { return slices.Contains(harmless, key) })...)
	}
	config := value.NewHash()
	for key, setting := range t.Config.All() {
		if settings, ok := setting.(*value.Hash); ok {
			config.Set(key, keep(settings))
		} else if key == "transport" {
			config.Set(key, setting)
		}
	}
	all := textHash("name", t.String(), "transport", t.Transport)
	if t.URI != "" {
		all.Set("uri", value.String(uriPassword.ReplaceAllString(t.URI, "$1@")))
	}
	return all.Set("target_alias", value.Strings(t.Aliases)).Set("features", value.Strings(t.Features)).
		Set("vars", t.Vars).Set("facts", t.Facts).Set("config", config).Set("transport_config", keep(t.Settings))
}
