package types

import (
	"slices"

	"pecdm/runner/expr/internal/pattern"
	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/value"
)

// Detail is how much the inferred type of a value says about it.
type Detail int

const (
	// Detailed gives each item of a collection its own type.
	Detailed Detail = iota
	// Reduced gives the items of a collection one type in common.
	Reduced
	// Generalized is Reduced without sizes and ranges.
	Generalized
)

// Of infers the type of v. It fails if that has too many parts.
func Of(v value.Value, detail Detail) (*Type, error) {
	bare := &Type{name: kindOf(v)}
	switch v := v.(type) {
	case value.Array:
		return ofArray(v, detail)
	case *value.Hash:
		return ofHash(v, detail)
	case *Type:
		return bare.With(value.Array{v})
	case value.Sensitive:
		// Any more detail would give the secret away.
		return bare.With(value.Array{&Type{name: kindOf(v.Secret)}})
	}
	if detail == Generalized {
		return bare, nil
	}
	switch v := v.(type) {
	case value.String:
		bare.words = []string{string(v)}
	case value.Integer, value.Float:
		return bare.With(value.Array{v, v})
	case rich.Timestamp, rich.Timespan:
		return bare.With(value.Array{value.String(value.Text(v)), value.String(value.Text(v))})
	case rich.SemVer:
		return bare.With(value.Array{value.String(v.String())})
	case value.Boolean, *pattern.Regexp:
		return bare.With(value.Array{v})
	}
	return bare, nil
}

func ofEach(items value.Array, detail Detail) (value.Array, error) {
	inferred := make(value.Array, len(items))
	for i, item := range items {
		t, err := Of(item, detail)
		if err != nil {
			return nil, err
		}
		inferred[i] = t
	}
	return inferred, nil
}

func ofArray(items value.Array, detail Detail) (*Type, error) {
	if detail != Detailed || len(items) == 0 {
		return ofCollection("Array", detail, items)
	}
	members, err := ofEach(items, detail)
	if err != nil {
		return nil, err
	}
	return (&Type{name: "Tuple"}).With(members)
}

func ofHash(hash *value.Hash, detail Detail) (*Type, error) {
	var keys, items value.Array
	for key, item := range hash.Pairs() {
		keys, items = append(keys, key), append(items, item)
	}
	if detail != Detailed || len(keys) == 0 || !all(keys, stringType.Admits) {
		return ofCollection("Hash", detail, keys, items)
	}
	members, err := ofEach(items, detail)
	if err != nil {
		return nil, err
	}
	fields := value.NewHash()
	for i, key := range keys {
		fields.Put(key, members[i])
	}
	return (&Type{name: "Struct"}).With(value.Array{fields})
}

// ofCollection gives an Array or Hash type with one member for each column.
func ofCollection(name string, detail Detail, columns ...value.Array) (*Type, error) {
	var args value.Array
	size := value.Integer(len(columns[0]))
	for i := 0; size > 0 && i < len(columns); i++ {
		member, err := common(columns[i], max(detail, Reduced))
		if err != nil {
			return nil, err
		}
		args = append(args, member)
	}
	if detail != Generalized {
		args = append(args, size, size)
	}
	if len(args) == 0 {
		return &Type{name: name}, nil
	}
	return (&Type{name: name}).With(args)
}

// common finds one type for items, of which there is at least one.
func common(items value.Array, detail Detail) (*Type, error) {
	kind := &Type{name: kindOf(items[0])}
	switch {
	case len(items) == 1:
		return Of(items[0], detail)
	case !all(items, kind.Admits):
		for _, name := range []string{"Numeric", "ScalarData", "Scalar", "Data"} {
			if wider := (&Type{name: name}); all(items, wider.Admits) {
				return wider, nil
			}
		}
		return anyType, nil
	case kind.name == "Array" || kind.name == "Hash":
		return commonCollection(kind, items)
	case detail == Generalized:
		return kind, nil
	case kind.name == "Integer" || kind.name == "Float":
		low, high := items[0], items[0]
		for _, item := range items {
			if below(item, low) {
				low = item
			}
			if below(high, item) {
				high = item
			}
		}
		return kind.With(value.Array{low, high})
	case kind.name == "String":
		words := make([]string, len(items))
		for i, item := range items {
			words[i] = value.Text(item)
		}
		slices.Sort(words)
		return (&Type{name: "Enum"}).With(value.Strings(slices.Compact(words)))
	}
	return kind, nil
}

func commonCollection(kind *Type, collections value.Array) (*Type, error) {
	var keys, items value.Array
	for _, collection := range collections {
		list, _ := collection.(value.Array)
		items = append(items, list...)
		hash, _ := collection.(*value.Hash)
		for key, item := range hash.Pairs() {
			keys, items = append(keys, key), append(items, item)
		}
	}
	if kind.name == "Array" {
		return ofCollection(kind.name, Generalized, items)
	}
	return ofCollection(kind.name, Generalized, keys, items)
}
