package builtin

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/value"
)

const iterable = "Array|Hash|ResultSet|String|Integer|Type|Binary"

var iterationFunctions = table{
	"each":         {takes: iterable, lambda: required, run: each},
	"map":          {takes: iterable, lambda: required, run: mapItems},
	"filter":       {takes: iterable, lambda: required, run: filter},
	"reduce":       {takes: iterable + " Any?", lambda: required, run: reduce},
	"any":          {takes: iterable, lambda: required, run: func(c *Call) (value.Value, error) { return c.quantify(true) }},
	"all":          {takes: iterable, lambda: required, run: func(c *Call) (value.Value, error) { return c.quantify(false) }},
	"group_by":     {takes: iterable, lambda: required, run: groupBy},
	"partition":    {takes: iterable, lambda: required, run: partition},
	"slice":        {takes: iterable + " Integer", lambda: optional, run: slice},
	"reverse_each": {takes: iterable, lambda: optional, run: reverseEach},
	"step":         {takes: iterable + " Integer", lambda: optional, run: step},
}

func keysOf(hash *value.Hash) value.Array {
	keys := make(value.Array, 0, hash.Len())
	for key := range hash.Pairs() {
		keys = append(keys, key)
	}
	return keys
}

func valuesOf(hash *value.Hash) value.Array {
	items := make(value.Array, 0, hash.Len())
	for _, item := range hash.Pairs() {
		items = append(items, item)
	}
	return items
}

func pairsOf(hash *value.Hash) value.Array {
	pairs := make(value.Array, 0, hash.Len())
	for key, item := range hash.Pairs() {
		pairs = append(pairs, value.Array{key, item})
	}
	return pairs
}

// items lists what iterating over v yields; for a Hash, [key, value] pairs.
func (m *Meter) items(v value.Value) (value.Array, error) {
	switch v := v.(type) {
	case value.Array:
		return v, m.charge(len(v))
	case *value.Hash:
		return pairsOf(v), m.AllowItems(v.Len())
	case value.ResultSet:
		return resultsOf(v), m.AllowItems(len(v))
	case value.String:
		if err := m.AllowItems(utf8.RuneCountInString(string(v))); err != nil {
			return nil, err
		}
		return value.Strings(strings.Split(string(v), "")), nil
	case value.Integer:
		return m.count(0, max(v, 0)-1)
	case *types.Type:
		if low, high, ok := v.Range(); ok {
			return m.count(low, high)
		}
		if v.Name() == "Enum" {
			words := slices.Sorted(slices.Values(v.Words()))
			return value.Strings(slices.Compact(words)), m.AllowItems(len(words))
		}
	case rich.Binary:
		if err := m.AllowItems(len(v)); err != nil {
			return nil, err
		}
		return collect([]byte(v), func(b byte) value.Value { return value.Integer(b) }), nil
	}
	return nil, errors.New("cannot iterate over " + value.TypeName(v) + "; a range is written Integer[1, 5]")
}

func (m *Meter) count(from, to value.Integer) (value.Array, error) {
	if to < from {
		return value.Array{}, nil
	}
	size := int(min(uint64(to-from), maxItems)) + 1
	if err := m.AllowItems(size); err != nil {
		return nil, err
	}
	numbers := make(value.Array, size)
	for i := range numbers {
		numbers[i] = from + value.Integer(i)
	}
	return numbers, nil
}

// iterate runs the lambda on each item of the first argument, and hands the
// answers to visit until it returns false or the lambda calls break.
func (c *Call) iterate(visit func(item, answer value.Value) (bool, error)) error {
	items, err := c.items(c.Args[0])
	if err != nil {
		return err
	}
	_, isHash := c.Args[0].(*value.Hash)
	for i, item := range items {
		args := value.Array{item}
		if c.Lambda.Params == 2 && isHash {
			args = item.(value.Array)
		} else if c.Lambda.Params == 2 {
			args = value.Array{value.Integer(i), item}
		}
		answer, err := c.Lambda.Run(args...)
		if err != nil {
			return unlessBreak(err)
		}
		if more, err := visit(item, answer); err != nil || !more {
			return err
		}
	}
	return nil
}

func each(c *Call) (value.Value, error) {
	return c.Args[0], c.iterate(func(_, _ value.Value) (bool, error) { return true, nil })
}

func mapItems(c *Call) (value.Value, error) {
	answers := value.Array{}
	err := c.iterate(func(_, answer value.Value) (bool, error) {
		answers = append(answers, answer)
		return true, nil
	})
	return answers, err
}

func (c *Call) divide() (accepted, rejected value.Array, err error) {
	err = c.iterate(func(item, answer value.Value) (bool, error) {
		if value.Truthy(answer) {
			accepted = append(accepted, item)
		} else {
			rejected = append(rejected, item)
		}
		return true, present(answer)
	})
	return accepted, rejected, err
}

func filter(c *Call) (value.Value, error) {
	accepted, _, err := c.divide()
	if _, isHash := c.Args[0].(*value.Hash); isHash && err == nil {
		return c.hashFromList(accepted)
	}
	return accepted, err
}

// keep is filter with a test of ours, which is given each index or key and its item.
func (c *Call) keep(test func(key, item value.Value) (bool, error)) (value.Value, error) {
	lambda := &Lambda{Params: 2, Run: func(args ...value.Value) (value.Value, error) {
		kept, err := test(args[0], args[1])
		return value.Boolean(kept), cmp.Or(err, c.Step())
	}}
	return filter(&Call{Meter: c.Meter, Name: c.Name, Args: c.Args[:1], Lambda: lambda})
}

func partition(c *Call) (value.Value, error) {
	accepted, rejected, err := c.divide()
	return value.Array{accepted, rejected}, err
}

// quantify is decisive as soon as one answer is, else its opposite.
func (c *Call) quantify(decisive bool) (value.Value, error) {
	decided := false
	err := c.iterate(func(_, answer value.Value) (bool, error) {
		decided = value.Truthy(answer) == decisive
		return !decided, present(answer)
	})
	return value.Boolean(decided == decisive), err
}

func groupBy(c *Call) (value.Value, error) {
	grouped := value.NewHash()
	err := c.iterate(func(item, key value.Value) (bool, error) {
		if err := c.known(key); err != nil {
			return false, err
		}
		earlier, _ := grouped.Lookup(key)
		group, _ := earlier.(value.Array)
		grouped.Put(key, append(group, item))
		return true, nil
	})
	return grouped, err
}

func reduce(c *Call) (value.Value, error) {
	items, err := c.items(c.Args[0])
	if err != nil {
		return nil, err
	}
	memo := c.arg(1)
	if len(c.Args) == 1 && len(items) > 0 {
		memo, items = items[0], items[1:]
	}
	for _, item := range items {
		next, err := c.Lambda.Run(memo, item)
		if err != nil {
			return memo, unlessBreak(err)
		}
		memo = next
	}
	return memo, nil
}

// chunks splits the first argument into runs of the second's length.
func (c *Call) chunks() ([]value.Array, error) {
	if c.integer(1) < 1 {
		return nil, c.fail("needs a size of at least 1")
	}
	items, err := c.items(c.Args[0])
	return slices.Collect(slices.Chunk(items, c.integer(1))), err
}

func slice(c *Call) (value.Value, error) {
	chunks, err := c.chunks()
	if err != nil || c.Lambda == nil {
		return collect(chunks, func(chunk value.Array) value.Value { return chunk }), err
	}
	for _, chunk := range chunks {
		args := value.Array{chunk}
		if c.Lambda.Params == c.integer(1) && c.Lambda.Params > 1 {
			args = make(value.Array, c.Lambda.Params)
			for i := copy(args, chunk); i < len(args) && c.hash(0) != nil; i++ {
				args[i] = value.Array{}
			}
		}
		if _, err := c.Lambda.Run(args...); err != nil {
			return c.Args[0], unlessBreak(err)
		}
	}
	return c.Args[0], nil
}

// listOrVisit returns items, or runs the lambda on each if there is one.
func (c *Call) listOrVisit(items value.Array) (value.Value, error) {
	if c.Lambda == nil {
		return c.madeItems(items)
	}
	_, err := each(&Call{Meter: c.Meter, Name: c.Name, Args: value.Array{items}, Lambda: c.Lambda})
	return nil, err
}

func reverseEach(c *Call) (value.Value, error) {
	items, err := c.items(c.Args[0])
	if err != nil {
		return nil, err
	}
	items = slices.Clone(items)
	slices.Reverse(items)
	return c.listOrVisit(items)
}

func step(c *Call) (value.Value, error) {
	chunks, err := c.chunks()
	if err != nil {
		return nil, err
	}
	return c.listOrVisit(collect(chunks, func(chunk value.Array) value.Value { return chunk[0] }))
}
