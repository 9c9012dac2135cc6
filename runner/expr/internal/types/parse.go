package types

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

// maxAliases bounds the aliases that one type may draw in.
const maxAliases = 500

// ErrUnknown is in the error for a name that is neither a core type nor an alias.
var ErrUnknown = errors.New("unknown type")

// Parse reads a type. files, which may be nil, returns the text of the file
// that defines an alias.
func Parse(text string, files func(name string) (string, bool)) (*Type, error) {
	root, mistake := syntax.ParseType(text)
	if mistake != nil {
		return nil, mistake
	}
	r := resolver{files: files, aliases: map[string]*Type{}}
	t, err := r.typeOf(root)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(r.aliases)) {
		budget := maxSize
		if !r.aliases[name].bottomsOut(&budget) {
			return nil, fmt.Errorf("type alias %s is defined by itself, or has more than %d alternatives", r.aliases[name], maxSize)
		}
	}
	return t, nil
}

// Named returns a core type or a built-in alias.
func Named(name string) (*Type, error) {
	return resolver{aliases: map[string]*Type{}}.named(name)
}

// bottomsOut reports whether checking a value against t must end: an alias
// may come back to itself only from inside a collection.
func (t *Type) bottomsOut(budget *int) bool {
	if *budget--; *budget < 0 {
		return false
	}
	if t.alias != nil {
		return t.alias.bottomsOut(budget)
	}
	if t.name != "Variant" && t.name != "Optional" && t.name != "NotUndef" && t.name != "Sensitive" {
		return true
	}
	return !slices.ContainsFunc(t.members, func(member *Type) bool { return !member.bottomsOut(budget) })
}

type resolver struct {
	files   func(name string) (string, bool)
	aliases map[string]*Type
}

func (r resolver) typeOf(n *syntax.Node) (*Type, error) {
	if n.Kind == syntax.Word {
		return nil, fmt.Errorf("'%s' is not a type: types start with a capital%s", n.Name, suggest.Hint(n.Name, coreNames))
	}
	v, err := r.constant(n)
	if t, ok := v.(*Type); ok || err != nil {
		return t, err
	}
	return nil, errNotAType
}

var errNotAType = errors.New("expected a type, such as String or Optional[Integer[1, 10]]")

func (r resolver) constant(n *syntax.Node) (value.Value, error) {
	switch n.Kind {
	case syntax.Literal, syntax.Word:
		return n.Value, nil
	case syntax.TypeName:
		return r.named(n.Name)
	case syntax.Array, syntax.Hash, syntax.Index:
	default:
		return nil, errNotAType
	}
	if n.Kind == syntax.Index && n.Args[0].Kind == syntax.Word {
		return r.typeOf(n.Args[0])
	}
	parts := make(value.Array, len(n.Args))
	for i, arg := range n.Args {
		var err error
		if parts[i], err = r.constant(arg); err != nil {
			return nil, err
		}
	}
	switch n.Kind {
	case syntax.Array:
		return parts, nil
	case syntax.Hash:
		hash := value.NewHash()
		for pair := range slices.Chunk(parts, 2) {
			hash.Put(pair[0], pair[1])
		}
		return hash, nil
	}
	if base, ok := parts[0].(*Type); ok {
		return base.With(parts[1:])
	}
	return nil, errNotAType
}

func (r resolver) named(name string) (*Type, error) {
	for _, core := range coreNames {
		if strings.EqualFold(name, core) {
			return &Type{name: core}, nil
		}
	}
	if t, seen := r.aliases[strings.ToLower(name)]; seen {
		return t, nil
	}
	if len(r.aliases) >= maxAliases {
		return nil, fmt.Errorf("a type uses more aliases than the limit of %d", maxAliases)
	}
	definition, err := r.definition(name)
	if err != nil {
		return nil, err
	}
	// The alias is known before its definition is read, so it may recur.
	t := &Type{name: name, alias: &Type{name: "Any"}}
	r.aliases[strings.ToLower(name)] = t
	if t.alias, err = r.typeOf(definition); err != nil {
		return nil, fmt.Errorf("in type alias %s: %w", name, err)
	}
	return t, nil
}

func (r resolver) definition(name string) (*syntax.Node, error) {
	code, found := "", false
	if r.files != nil {
		code, found = r.files(name)
	}
	for alias, definition := range builtinAliases {
		if !found && strings.EqualFold(alias, name) {
			code, found = "type "+alias+" = "+definition, true
		}
	}
	if !found {
		known := slices.AppendSeq(slices.Clone(coreNames), maps.Keys(builtinAliases))
		return nil, fmt.Errorf("%w '%s'%s", ErrUnknown, name, suggest.Hint(name, known))
	}
	defined, definition, mistake := syntax.ParseAlias(strings.TrimPrefix(code, "\ufeff"))
	if mistake != nil {
		return nil, fmt.Errorf("in type alias %s, line %d: %w", name, mistake.Line, mistake)
	}
	if !strings.EqualFold(defined, name) {
		return nil, fmt.Errorf("the file for type alias %s defines %s instead", name, defined)
	}
	return definition, nil
}
