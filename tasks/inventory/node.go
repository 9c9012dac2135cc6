package inventory

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"pecdm/runner/document"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

// place is where something was written.
type place struct {
	file string
	line int
	// from is the reference whose plugin gave this, if one did.
	from *node
	// noBreakSpace is set if what was written there holds one, which may well be what is wrong with it.
	noBreakSpace bool
}

func (p place) problem(format string, args ...any) document.Problem {
	msg := fmt.Sprintf(format, args...)
	if p.noBreakSpace {
		msg = strings.TrimSuffix(msg, "?") +
			"; there is a no-break space here, as in text copied from a web page, so delete it or use an ordinary space"
	}
	return document.Problem{File: p.file, Line: p.line, Msg: msg}
}

// wrap keeps err in the chain, so that an interrupt is still seen as one.
func (p place) wrap(what string, err error) error {
	return fmt.Errorf("%w: %w", p.problem("%s", what), err)
}

type kind string

const (
	scalarKind kind = "a single value"
	listKind   kind = "a list"
	mapKind    kind = "a map"
)

// node is data that remembers where it came from. A nil *node is null, which
// reads as empty.
type node struct {
	place
	kind   kind
	scalar value.Value
	items  []*node
	fields []field
	// isReference marks a map with _plugin, where plugins may run.
	isReference bool
}

type field struct {
	place
	key  value.Value
	node *node
}

func (f field) name() string { return value.Text(f.key) }

func parse(at place, data []byte) (*node, error) {
	root, err := document.YAML(at.file, data)
	if err != nil || root == nil {
		return nil, err
	}
	return converter{at, map[*yaml.Node]*node{}}.convert(root)
}

// converter gives an anchor and its aliases one node, so that a plugin
// inside runs once.
type converter struct {
	place
	done map[*yaml.Node]*node
}

func (c converter) placeOf(source *yaml.Node) place {
	has := func(n *yaml.Node) bool { return strings.ContainsRune(n.Value, '\u00a0') }
	// What is wrong with a target's name or URI is reported at the target.
	noBreakSpace := has(source) || source.Kind == yaml.MappingNode && slices.ContainsFunc(source.Content, has)
	return place{file: c.file, line: source.Line, from: c.from, noBreakSpace: noBreakSpace}
}

func (c converter) convert(source *yaml.Node) (*node, error) {
	if source.Kind == yaml.AliasNode {
		source = source.Alias
	}
	if n, ok := c.done[source]; ok {
		return n, nil
	}
	n := &node{place: c.placeOf(source)}
	switch source.Kind {
	case yaml.SequenceNode:
		n.kind = listKind
		for _, child := range source.Content {
			item, err := c.convert(child)
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
		}
	case yaml.MappingNode:
		entries, err := document.Entries(c.file, source)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			item, err := c.convert(entry.Value)
			if err != nil {
				return nil, err
			}
			n.fields = append(n.fields, field{c.placeOf(entry.Key), document.Scalar(entry.Key), item})
		}
		n.kind, n.isReference = mapKind, n.get("_plugin") != nil
	default:
		n = fromValue(document.Scalar(source), n.place)
	}
	c.done[source] = n
	return n, nil
}

func fromValue(v value.Value, at place) *node {
	n := &node{place: at}
	switch v := v.(type) {
	case nil:
		return nil
	case value.Array:
		n.kind = listKind
		for _, item := range v {
			n.items = append(n.items, fromValue(item, at))
		}
	case *value.Hash:
		n.kind = mapKind
		for key, item := range v.Pairs() {
			n.fields = append(n.fields, field{at, key, fromValue(item, at)})
		}
	default:
		n.kind, n.scalar = scalarKind, v
	}
	return n
}

// withReferences marks the maps in n that name a plugin, and returns n.
func (n *node) withReferences() *node {
	if n == nil {
		return nil
	}
	for _, item := range n.items {
		item.withReferences()
	}
	for _, f := range n.fields {
		f.node.withReferences()
	}
	n.isReference = n.get("_plugin") != nil
	return n
}

func (n *node) value() value.Value {
	switch {
	case n == nil:
		return nil
	case n.kind == mapKind:
		return n.hash()
	case n.kind == scalarKind:
		return n.scalar
	}
	items := make(value.Array, len(n.items))
	for i, item := range n.items {
		items[i] = item.value()
	}
	return items
}

func (n *node) hash() *value.Hash {
	hash := value.NewHash()
	for _, f := range n.entries() {
		hash.Put(f.key, f.node.value())
	}
	return hash
}

func (n *node) entries() []field {
	if n == nil {
		return nil
	}
	return n.fields
}

func (n *node) field(key string) (field, bool) {
	for _, f := range n.entries() {
		if f.key == value.String(key) {
			return f, true
		}
	}
	return field{}, false
}

func (n *node) get(key string) *node {
	f, _ := n.field(key)
	return f.node
}

// leaves lists the items of a list and of the lists inside it, without nulls.
// Anything else is a list of itself.
func (n *node) leaves() []*node {
	if n == nil {
		return nil
	}
	if n.kind != listKind {
		return []*node{n}
	}
	var leaves []*node
	for _, item := range n.items {
		leaves = append(leaves, item.leaves()...)
	}
	return leaves
}

// pending reports whether n has no value to check: none, or none yet.
func (n *node) pending() bool { return n == nil || n.isReference }

// describe never shows the value, which may be a password.
func (n *node) describe() string {
	switch n.scalar.(type) {
	case value.String:
		return "text"
	case value.Integer, value.Float:
		return "a number"
	case value.Boolean:
		return "true or false"
	case nil:
		return string(n.kind)
	}
	return "a " + n.scalar.TypeName()
}

func (n *node) expect(wanted kind, what string) error {
	if n.pending() || n.kind == wanted {
		return nil
	}
	return n.problem("%s must be %s, not %s", what, wanted, n.describe())
}

// text is "" for null.
func (n *node) text(what string) (string, error) {
	if n.pending() {
		return "", nil
	}
	v := n.scalar
	if sensitive, ok := v.(value.Sensitive); ok {
		v = sensitive.Secret
	}
	if text, ok := v.(value.String); ok {
		return string(text), nil
	}
	if n.kind == scalarKind {
		return "", n.problem("%s must be text, not %s; put it in quotes", what, n.describe())
	}
	return "", n.problem("%s must be text, not %s", what, n.describe())
}

func (i *Inventory) warnUnknownKeys(n *node, known []string, where string) {
	for _, f := range n.entries() {
		if !slices.Contains(known, f.name()) {
			i.warn(f.problem("unknown key '%s' in %s is ignored%s", f.name(), where, suggest.Hint(f.name(), known)))
		}
	}
}
