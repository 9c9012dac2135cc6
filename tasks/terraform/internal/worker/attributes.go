package worker

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"
)

// Attribute is one value that a change sets, alters or removes.
type Attribute struct {
	// Name is its path in the resource, as in root_block_device[0].volume_size.
	Name string `json:"name"`
	// Old and New are empty where there is no value, and for a sensitive attribute.
	Old       json.RawMessage `json:"old,omitempty"`
	New       json.RawMessage `json:"new,omitempty"`
	Sensitive bool            `json:"sensitive,omitempty"`
	// Unknown is set if the new value is known only after the apply.
	Unknown bool `json:"unknown,omitempty"`
	// Forces is set if this attribute is why the resource is replaced.
	Forces bool `json:"forces,omitempty"`
}

// Under reports whether the attribute is one of those named, or a part of one.
func (a Attribute) Under(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		rest, found := strings.CutPrefix(a.Name, name)
		return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// difference is a part of a resource before and after a change. Terraform marks
// what is unknown or sensitive with true, in masks of the same shape as the values.
type difference struct {
	name                                     string
	before, after                            any
	unknown, beforeSensitive, afterSensitive any
}

func differenceOf(change *tfjson.Change) difference {
	return difference{before: change.Before, after: change.After, unknown: change.AfterUnknown,
		beforeSensitive: change.BeforeSensitive, afterSensitive: change.AfterSensitive}
}

// part takes a map's key, or a list's index.
func (d difference) part(key any) difference {
	mask := func(whole any) any {
		if whole == true {
			return true
		}
		return dig(whole, key)
	}
	return difference{name: nameOf(d.name, key), before: dig(d.before, key), after: dig(d.after, key), unknown: mask(d.unknown),
		beforeSensitive: mask(d.beforeSensitive), afterSensitive: mask(d.afterSensitive)}
}

// dig follows keys and indexes into decoded JSON. It gives nil where they lead nowhere.
func dig(v any, path ...any) any {
	for _, key := range path {
		fields, _ := v.(map[string]any)
		items, _ := v.([]any)
		index, isIndex := key.(int)
		if isIndex && index < len(items) {
			v = items[index]
		} else {
			v = fields[fmt.Sprint(key)]
		}
	}
	return v
}

func nameOf(parent string, key any) string {
	name, isName := key.(string)
	switch {
	case !isName:
		return fmt.Sprintf("%s[%v]", parent, key)
	case !hclsyntax.ValidIdentifier(name):
		return fmt.Sprintf("%s[%q]", parent, name)
	}
	return strings.TrimPrefix(parent+"."+name, ".")
}

// keys lists the parts that are shown by themselves. A list of plain values has none, since it reads better whole.
func (d difference) keys() []any {
	names, length, nested := map[string]any{}, 0, false
	for _, side := range []any{d.before, d.after, d.unknown} {
		switch side := side.(type) {
		case map[string]any:
			maps.Copy(names, side)
		case []any:
			length = max(length, len(side))
			nested = nested || slices.ContainsFunc(side, func(item any) bool { return item == true || !isPlain(item) })
		}
	}
	// A value that changes its type has no parts to compare.
	if d.before != nil && d.after != nil && reflect.TypeOf(d.before) != reflect.TypeOf(d.after) {
		return nil
	}
	var keys []any
	for _, name := range slices.Sorted(maps.Keys(names)) {
		keys = append(keys, name)
	}
	for i := 0; nested && i < length; i++ {
		keys = append(keys, i)
	}
	return keys
}

func isPlain(v any) bool {
	switch v.(type) {
	case map[string]any, []any:
		return false
	}
	return true
}

// isBlank reports whether a value says nothing. Providers use these for one another.
func isBlank(v any) bool {
	return v == nil || v == "" || !isPlain(v) && reflect.ValueOf(v).Len() == 0
}

// eachLeaf visits the plain values in decoded JSON.
func eachLeaf(v any, visit func(any)) {
	switch v := v.(type) {
	case map[string]any:
		for _, item := range v {
			eachLeaf(item, visit)
		}
	case []any:
		for _, item := range v {
			eachLeaf(item, visit)
		}
	default:
		visit(v)
	}
}

func anyLeaf(v any, test func(any) bool) bool {
	found := false
	eachLeaf(v, func(leaf any) { found = found || test(leaf) })
	return found
}

// leaves lists the smallest parts. A sensitive part is not taken apart, since its keys may tell too much.
func (d difference) leaves() []difference {
	keys := d.keys()
	if len(keys) == 0 || d.unknown == true || d.beforeSensitive == true || d.afterSensitive == true {
		return []difference{d}
	}
	var leaves []difference
	for _, key := range keys {
		leaves = append(leaves, d.part(key).leaves()...)
	}
	return leaves
}

func (d difference) isMarked() bool {
	return anyLeaf([]any{d.beforeSensitive, d.afterSensitive}, func(mark any) bool { return mark == true })
}

// attributesOf lists what a change does to a resource. Block is its configuration, if it still has one.
func attributesOf(change *tfjson.Change, action Action, block *tfjson.ConfigResource, hidden *secrets) []Attribute {
	var forcing []string
	for _, path := range change.ReplacePaths {
		steps, _ := path.([]any)
		name := ""
		for _, step := range steps {
			name = nameOf(name, step)
		}
		forcing = append(forcing, name)
	}
	var configured []string
	if block != nil {
		configured = configuredIn("", block.Expressions)
	}

	var attributes []Attribute
	for _, leaf := range differenceOf(change).leaves() {
		attribute := Attribute{Name: leaf.name, Unknown: leaf.unknown == true}
		attribute.Forces = attribute.Under(forcing...)
		same := reflect.DeepEqual(leaf.before, leaf.after) || isBlank(leaf.before) && isBlank(leaf.after)
		if same && !attribute.Unknown {
			continue
		}
		// A provider fills in many attributes by itself. That it will, or that they go with their object, tells nothing.
		filledIn := attribute.Unknown && isBlank(leaf.before) || action == Delete && !attribute.Under("id", "name")
		if filledIn && !attribute.Forces && !attribute.Under(configured...) {
			continue
		}
		attribute.Sensitive = leaf.isMarked() || anyLeaf([]any{leaf.before, leaf.after}, hidden.showIn)
		if !attribute.Sensitive {
			attribute.Old, attribute.New = encode(leaf.before), encode(leaf.after)
		}
		attributes = append(attributes, attribute)
	}
	return attributes
}

// configuredIn names the attributes that a block sets, and those that the blocks inside it do.
func configuredIn(block string, expressions map[string]*tfjson.Expression) []string {
	var names []string
	for key, expression := range expressions {
		name := nameOf(block, key)
		if expression == nil || len(expression.NestedBlocks) == 0 {
			names = append(names, name)
			continue
		}
		for i, nested := range expression.NestedBlocks {
			names = append(names, configuredIn(nameOf(name, i), nested)...)
		}
	}
	return names
}

func encode(v any) json.RawMessage {
	if v == nil {
		return nil
	}
	data, _ := json.Marshal(v) // it was decoded from JSON
	return data
}
