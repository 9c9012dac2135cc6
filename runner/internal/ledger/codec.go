package ledger

import (
	"context"
	"encoding/base64"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"pecdm/runner/expr"
	"pecdm/runner/secret"
	"pecdm/runner/value"
)

// A value that JSON has no form for is saved as an object with its type under this key.
const typeKey = "$type"

// encoder turns values into plain data, and notes what secrets they hold.
type encoder struct {
	secrets *secret.Redactor
	// found are the known secrets that occur in their text.
	found []string
	// private is set if any part must be encrypted.
	private bool
}

func tagged(kind string, content value.Value) *value.Hash {
	return value.NewHash().Set(typeKey, value.String(kind)).Set("of", content)
}

func (e *encoder) encode(v value.Value) value.Value {
	switch v := v.(type) {
	case nil, value.Boolean:
		return v
	case value.Integer:
		e.search(value.Text(v))
		return v
	case value.Float:
		if math.IsInf(float64(v), 0) || math.IsNaN(float64(v)) {
			return tagged("Float", value.String(value.Text(v)))
		}
		return v
	case value.String:
		e.search(string(v))
		if !utf8.ValidString(string(v)) {
			return tagged("Bytes", value.String(base64.StdEncoding.EncodeToString([]byte(v))))
		}
		return v
	case value.Array:
		return e.list(v...)
	case *value.Hash:
		return e.hash(v)
	case value.Sensitive:
		e.private = true
		return tagged("Sensitive", e.encode(v.Secret))
	case *value.Error:
		return tagged("Error", e.encode(v.Data()))
	case *value.Target:
		// Its settings may hold a key or a password that is not known as a secret.
		e.private = true
		return tagged("Target", e.encode(targetData(v)))
	case *value.Result:
		return tagged("Result", e.list(v.Target, value.String(v.Action), value.String(v.Object), v.Value))
	case value.ResultSet:
		results := value.Array{}
		for _, result := range v {
			results = append(results, e.encode(result))
		}
		return tagged("ResultSet", results)
	}
	// What is left, such as a regular expression or a time, reads back from the way that it is written.
	code := value.Text(v)
	if written, ok := v.(interface{ Source() string }); ok {
		code = written.Source()
	}
	return tagged("Code", e.encode(value.String(code)))
}

func (e *encoder) search(text string) {
	for _, found := range e.secrets.Within(text) {
		e.private = true
		if !slices.Contains(e.found, found) {
			e.found = append(e.found, found)
		}
	}
}

func (e *encoder) list(items ...value.Value) value.Array {
	encoded := make(value.Array, len(items))
	for i, item := range items {
		encoded[i] = e.encode(item)
	}
	return encoded
}

func (e *encoder) hash(h *value.Hash) value.Value {
	object, pairs, plain := value.NewHash(), value.Array{}, !h.Has(typeKey)
	for key, item := range h.Pairs() {
		if key == value.String("merged_output") && isMerged(h) {
			item = tagged("Merged", nil)
		} else {
			item = e.encode(item)
		}
		key = e.encode(key)
		_, isText := key.(value.String)
		plain = plain && isText
		object.Put(key, item)
		pairs = append(pairs, key, item)
	}
	if plain {
		return object
	}
	return tagged("Hash", pairs)
}

// isMerged reports whether a command's merged output can be made again from its two streams.
func isMerged(h *value.Hash) bool {
	merged, isText := h.Get("merged_output").(value.String)
	rest, found := strings.CutPrefix(string(merged), h.Text("stdout"))
	return isText && found && rest == h.Text("stderr")
}

// merged stands in for that output until its streams have been decoded.
type merged struct{}

func (merged) TypeName() string { return "String" }

func decode(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Array:
		for i, item := range v {
			v[i] = decode(item)
		}
	case *value.Hash:
		if v.Has(typeKey) {
			return decodeTagged(v.Text(typeKey), decode(v.Get("of")))
		}
		for key, item := range v.Pairs() {
			v.Put(key, decode(item))
		}
		return withMerged(v)
	}
	return v
}

func withMerged(h *value.Hash) *value.Hash {
	if h.Get("merged_output") == (merged{}) {
		h.Set("merged_output", value.String(h.Text("stdout")+h.Text("stderr")))
	}
	return h
}

func decodeTagged(kind string, content value.Value) value.Value {
	items, _ := content.(value.Array)
	data, _ := content.(*value.Hash)
	switch kind {
	case "Merged":
		return merged{}
	case "Float":
		number, _ := strconv.ParseFloat(value.Text(content), 64) // encode has written it
		return value.Float(number)
	case "Bytes":
		text, _ := base64.StdEncoding.DecodeString(value.Text(content)) // likewise
		return value.String(text)
	case "Hash":
		hash := value.NewHash()
		for pair := range slices.Chunk(items, 2) {
			hash.Put(pair[0], pair[1])
		}
		return withMerged(hash)
	case "Sensitive":
		return value.Sensitive{Secret: content}
	case "Error":
		return value.ErrorFromData(data)
	case "Target":
		return targetFrom(data)
	case "Result":
		target, _ := items[0].(*value.Target)
		result, _ := items[3].(*value.Hash)
		return &value.Result{Target: target, Action: value.Text(items[1]), Object: value.Text(items[2]), Value: result}
	case "ResultSet":
		set := make(value.ResultSet, len(items))
		for i, item := range items {
			set[i], _ = item.(*value.Result)
		}
		return set
	}
	code, _ := expr.Parse(value.Text(content))
	v, err := code.Eval(context.Background(), expr.Env{})
	if err != nil || v == nil {
		return content
	}
	return v
}

func targetData(t *value.Target) *value.Hash {
	return value.NewHash().
		Set("name", value.String(t.Name)).
		Set("safe_name", value.String(t.SafeName)).
		Set("uri", value.String(t.URI)).
		Set("aliases", value.Strings(t.Aliases)).
		Set("label", value.String(t.Label)).
		Set("advice", value.String(t.Advice)).
		Set("id", value.String(t.ID)).
		Set("discovered", value.Boolean(t.Discovered)).
		Set("presence", value.Integer(t.Presence)).
		Set("transport", value.String(t.Transport)).
		Set("settings", t.Settings).
		Set("config", t.Config).
		Set("vars", t.Vars).
		Set("facts", t.Facts).
		Set("features", value.Strings(t.Features))
}

func targetFrom(data *value.Hash) *value.Target {
	texts := func(key string) (all []string) {
		items, _ := data.Get(key).(value.Array)
		for _, item := range items {
			all = append(all, value.Text(item))
		}
		return all
	}
	presence, _ := data.Get("presence").(value.Integer)
	return &value.Target{
		Name:       data.Text("name"),
		SafeName:   data.Text("safe_name"),
		URI:        data.Text("uri"),
		Aliases:    texts("aliases"),
		Label:      data.Text("label"),
		Advice:     data.Text("advice"),
		ID:         data.Text("id"),
		Discovered: value.Truthy(data.Get("discovered")),
		Presence:   value.Presence(presence),
		Transport:  data.Text("transport"),
		Settings:   data.Hash("settings"),
		Config:     data.Hash("config"),
		Vars:       data.Hash("vars"),
		Facts:      data.Hash("facts"),
		Features:   texts("features"),
	}
}
