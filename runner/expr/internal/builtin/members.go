package builtin

import (
	"maps"
	"slices"

	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/value"
)

// attributes are the members of a type of object that take no arguments.
type attributes[T any] map[string]func(T) value.Value

var resultAttributes = attributes[*value.Result]{
	"target":    func(r *value.Result) value.Value { return r.Target },
	"value":     func(r *value.Result) value.Value { return orEmpty(r.Value) },
	"ok":        func(r *value.Result) value.Value { return value.Boolean(r.OK()) },
	"status":    func(r *value.Result) value.Value { return r.Data().Get("status") },
	"message":   func(r *value.Result) value.Value { return r.Value.Get("_output") },
	"sensitive": func(r *value.Result) value.Value { return r.Value.Get("_sensitive") },
	"action":    func(r *value.Result) value.Value { return value.String(r.Action) },
	"to_data":   func(r *value.Result) value.Value { return r.Data() },
	"error": func(r *value.Result) value.Value {
		if r.OK() {
			return nil
		}
		return r.Err()
	},
}

var setAttributes = attributes[value.ResultSet]{
	"results":   func(s value.ResultSet) value.Value { return resultsOf(s) },
	"count":     func(s value.ResultSet) value.Value { return value.Integer(len(s)) },
	"empty":     func(s value.ResultSet) value.Value { return value.Boolean(len(s) == 0) },
	"ok":        func(s value.ResultSet) value.Value { return value.Boolean(len(s.Failures()) == 0) },
	"error_set": func(s value.ResultSet) value.Value { return s.Failures() },
	"to_data":   func(s value.ResultSet) value.Value { return s.Data() },
	"ok_set": func(s value.ResultSet) value.Value {
		return slices.DeleteFunc(slices.Clone(s), func(r *value.Result) bool { return !r.OK() })
	},
	"names": func(s value.ResultSet) value.Value {
		return collect(s, func(r *value.Result) value.Value { return value.String(r.Target.Name) })
	},
	"targets": func(s value.ResultSet) value.Value {
		return collect(s, func(r *value.Result) value.Value { return r.Target })
	},
}

var targetAttributes = attributes[*value.Target]{
	"name":             func(t *value.Target) value.Value { return value.String(t.Name) },
	"safe_name":        func(t *value.Target) value.Value { return value.String(t.String()) },
	"uri":              func(t *value.Target) value.Value { return orUndef(t.URI) },
	"target_alias":     func(t *value.Target) value.Value { return value.Strings(t.Aliases) },
	"config":           func(t *value.Target) value.Value { return orEmpty(t.Config) },
	"vars":             func(t *value.Target) value.Value { return orEmpty(t.Vars) },
	"facts":            func(t *value.Target) value.Value { return orEmpty(t.Facts) },
	"features":         func(t *value.Target) value.Value { return value.Strings(t.Features) },
	"host":             func(t *value.Target) value.Value { return t.Settings.Get("host") },
	"port":             func(t *value.Target) value.Value { return t.Settings.Get("port") },
	"user":             func(t *value.Target) value.Value { return t.Settings.Get("user") },
	"password":         func(t *value.Target) value.Value { return t.Settings.Get("password") },
	"protocol":         func(t *value.Target) value.Value { return value.String(t.Transport) },
	"transport":        func(t *value.Target) value.Value { return value.String(t.Transport) },
	"transport_config": func(t *value.Target) value.Value { return orEmpty(t.Settings) },
	// No hook runs here, and only Puppet plans can record resources.
	"plugin_hooks": func(*value.Target) value.Value { return value.NewHash() },
	"resources":    func(*value.Target) value.Value { return value.NewHash() },
}

var errorAttributes = attributes[*value.Error]{
	"kind":       func(e *value.Error) value.Value { return orUndef(e.Kind) },
	"msg":        func(e *value.Error) value.Value { return value.String(e.Msg) },
	"message":    func(e *value.Error) value.Value { return value.String(e.Msg) },
	"issue_code": func(e *value.Error) value.Value { return orUndef(e.IssueCode) },
	"details":    func(e *value.Error) value.Value { return orEmpty(e.Details) },
}

var applyAttributes = attributes[*value.Result]{
	"report": func(r *value.Result) value.Value { return r.Value.Get("report") },
	"catalog": func(r *value.Result) value.Value {
		hidden, _ := r.Value.Get("_sensitive").(value.Sensitive)
		fields, _ := hidden.Secret.(*value.Hash)
		return fields.Get("catalog")
	},
}

var deferredAttributes = attributes[*rich.Deferred]{
	"name":      func(d *rich.Deferred) value.Value { return value.String(d.Name) },
	"arguments": func(d *rich.Deferred) value.Value { return d.Arguments },
}

func (a attributes[T]) of(object T, name string) (value.Value, bool) {
	if read, ok := a[name]; ok {
		return read(object), true
	}
	return nil, false
}

// Attribute reads a member of an object, such as a Result or a Target.
func Attribute(v value.Value, name string) (value.Value, bool) {
	switch v := v.(type) {
	case rich.URI:
		return uriAttributes.of(v.Parts(), name)
	case *rich.Deferred:
		return deferredAttributes.of(v, name)
	case *value.Result:
		if member, ok := applyAttributes.of(v, name); ok && v.Action == "apply" {
			return member, true
		}
		return resultAttributes.of(v, name)
	case value.ResultSet:
		return setAttributes.of(v, name)
	case *value.Target:
		return targetAttributes.of(v, name)
	case *value.Error:
		return errorAttributes.of(v, name)
	}
	return nil, false
}

// AttributeNames lists the attributes of each type of object.
func AttributeNames() map[string][]string {
	return map[string][]string{
		"Result":    slices.Collect(maps.Keys(resultAttributes)),
		"ResultSet": slices.Collect(maps.Keys(setAttributes)),
		"Target":    slices.Collect(maps.Keys(targetAttributes)),
		"Error":     slices.Collect(maps.Keys(errorAttributes)),

		"ApplyResult": slices.Collect(maps.Keys(applyAttributes)),
		"Deferred":    slices.Collect(maps.Keys(deferredAttributes)),
		"URI":         slices.Collect(maps.Keys(uriAttributes)),
	}
}

var objectFunctions = table{
	"find": {takes: "ResultSet String", run: func(c *Call) (value.Value, error) {
		for _, result := range c.Args[0].(value.ResultSet) {
			if result.Target.Name == c.text(1) {
				return result, nil
			}
		}
		return nil, nil
	}},
	"filter_set": {takes: "ResultSet", lambda: required, run: func(c *Call) (value.Value, error) {
		var kept value.ResultSet
		for _, result := range c.Args[0].(value.ResultSet) {
			keep, err := c.Lambda.test(result)
			if err != nil {
				return nil, err
			}
			if keep {
				kept = append(kept, result)
			}
		}
		return kept, nil
	}},
	"vars":  {takes: "Target", run: func(c *Call) (value.Value, error) { return orEmpty(c.Args[0].(*value.Target).Vars), nil }},
	"facts": {takes: "Target", run: func(c *Call) (value.Value, error) { return orEmpty(c.Args[0].(*value.Target).Facts), nil }},
}

func orEmpty(hash *value.Hash) *value.Hash {
	if hash == nil {
		return value.NewHash()
	}
	return hash
}

func orUndef(text string) value.Value {
	if text == "" {
		return nil
	}
	return value.String(text)
}

func collect[T any](items []T, convert func(T) value.Value) value.Array {
	array := make(value.Array, len(items))
	for i, item := range items {
		array[i] = convert(item)
	}
	return array
}

func resultsOf(set value.ResultSet) value.Array {
	return collect(set, func(r *value.Result) value.Value { return r })
}
