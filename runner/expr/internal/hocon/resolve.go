package hocon

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pecdm/runner/value"
)

// node is one of the types below, or nil for an optional substitution that found nothing.
type node any

type (
	scalar struct {
		text  string
		typed value.Value
	}
	// blank is the white space between two parts of a concatenation.
	blank         string
	list          []node
	concatenation []node
	substitution  struct {
		// path is what it names, and field where it stands.
		path, field []string
		optional    bool
	}
	object struct {
		keys   []string
		fields map[string]node
	}
	// overlay is a key that was given twice. Two objects merge, and else the later value wins.
	overlay struct{ earlier, later node }
)

func (o *object) set(path []string, item node) {
	if len(path) > 1 {
		inner := &object{fields: map[string]node{}}
		inner.set(path[1:], item)
		item = inner
	}
	earlier, given := o.fields[path[0]]
	under, wasObject := earlier.(*object)
	over, isObject := item.(*object)
	switch {
	case !given:
		o.keys, o.fields[path[0]] = append(o.keys, path[0]), item
	case wasObject && isObject:
		for _, key := range over.keys {
			under.set([]string{key}, over.fields[key])
		}
	default:
		o.fields[path[0]] = overlay{earlier, item}
	}
}

const (
	maxWork  = 20_000_000
	maxChain = 1000
)

type resolver struct {
	root        node
	work, depth int
	err         error
}

func resolve(root node) (value.Value, error) {
	r := resolver{root: root}
	data, _ := r.data(root)
	return data, r.err
}

// enter counts work and depth, which a substitution that leads back to itself runs out of.
func (r *resolver) enter(cost int) bool {
	r.work += cost
	r.depth++
	if r.err == nil && (r.work > maxWork || r.depth > maxChain) {
		r.err = errors.New("the substitutions of the HOCON text form a cycle, or are too many")
	}
	return r.err == nil
}

func (r *resolver) leave() { r.depth-- }

func (r *resolver) data(n node) (_ value.Value, found bool) {
	defer r.leave()
	if !r.enter(1) {
		return nil, false
	}
	switch n := r.outline(n, nil).(type) {
	case scalar:
		r.work += len(n.text)
		return n.typed, true
	case list:
		items := value.Array{}
		for _, part := range n {
			if item, found := r.data(part); found {
				items = append(items, item)
			}
		}
		return items, true
	case *object:
		hash := value.NewHash()
		for _, key := range n.keys {
			if item, found := r.data(n.fields[key]); found {
				hash.Set(key, item)
			}
		}
		return hash, true
	}
	return nil, false
}

// outline works a field out as far as a scalar, a list or an object. earlier is the value that it had before.
func (r *resolver) outline(n node, earlier node) node {
	defer r.leave()
	if !r.enter(1) {
		return nil
	}
	switch n := n.(type) {
	case overlay:
		under := r.outline(n.earlier, earlier)
		return r.merge(under, r.outline(n.later, under))
	case concatenation:
		var joined node
		for _, part := range n {
			joined = r.concatenate(joined, r.outline(part, earlier))
		}
		if text, ok := joined.(blank); ok {
			return scalar{string(text), value.String(text)}
		}
		return joined
	case *substitution:
		return r.substitute(n, earlier)
	}
	return n
}

func (r *resolver) substitute(s *substitution, earlier node) node {
	found, from := r.root, 0
	// A field that names itself means the value that it had before.
	if len(s.path) >= len(s.field) && slices.Equal(s.path[:len(s.field)], s.field) {
		found, from = earlier, len(s.field)
	}
	for i := from; i < len(s.path) && found != nil; i++ {
		within, ok := found.(*object)
		found = nil
		if ok {
			found = r.outline(within.fields[s.path[i]], nil)
		}
	}
	if found == nil && !s.optional && r.err == nil {
		r.err = fmt.Errorf("the HOCON text does not define ${%s}, and the environment is not read", strings.Join(s.path, "."))
	}
	return found
}

func (r *resolver) merge(earlier, later node) node {
	under, wasObject := earlier.(*object)
	over, isObject := later.(*object)
	if later == nil {
		return earlier
	}
	if !wasObject || !isObject {
		return later
	}
	merged := &object{keys: slices.Clone(under.keys), fields: maps.Clone(under.fields)}
	for _, key := range over.keys {
		if below, given := merged.fields[key]; given {
			merged.fields[key] = overlay{below, over.fields[key]}
		} else {
			merged.keys, merged.fields[key] = append(merged.keys, key), over.fields[key]
		}
	}
	r.work += len(merged.keys)
	return merged
}

func (r *resolver) concatenate(left, right node) node {
	first, leftIsText := textOf(left)
	second, rightIsText := textOf(right)
	_, leftIsBlank := left.(blank)
	_, rightIsBlank := right.(blank)
	switch {
	case right == nil, rightIsBlank && left != nil && !leftIsText:
		return left
	case left == nil, leftIsBlank && !rightIsText:
		return right
	case leftIsText && rightIsText:
		r.work += len(first) + len(second)
		return scalar{first + second, value.String(first + second)}
	}
	head, leftIsList := left.(list)
	tail, rightIsList := right.(list)
	if leftIsList && rightIsList {
		r.work += len(head) + len(tail)
		return slices.Concat(head, tail)
	}
	if (leftIsText || rightIsText || leftIsList || rightIsList) && r.err == nil {
		r.err = errors.New("the HOCON text joins text, a list or an object with a value of another kind")
	}
	return r.merge(left, right)
}

func textOf(n node) (string, bool) {
	if gap, ok := n.(blank); ok {
		return string(gap), true
	}
	word, ok := n.(scalar)
	return word.text, ok
}
