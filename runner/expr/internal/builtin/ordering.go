package builtin

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"pecdm/runner/value"
)

var orderFunctions = table{
	"sort":    {takes: "Array|String", lambda: optional, run: sortItems},
	"sort_by": {takes: "Array|String|Hash", lambda: required, run: sortBy},
	"min":     {takes: "Any Any*", lambda: optional, run: func(c *Call) (value.Value, error) { return c.extreme(slices.MinFunc) }},
	"max":     {takes: "Any Any*", lambda: optional, run: func(c *Call) (value.Value, error) { return c.extreme(slices.MaxFunc) }},
	"compare": {takes: "Any Any Boolean?", deep: true, run: func(c *Call) (value.Value, error) {
		sign, err := order(c.Args[0], c.Args[1], c.arg(2) != value.Boolean(false))
		return value.Integer(sign), err
	}},
}

type ordering func(a, b value.Value) (int, error)

// sortOrder is Ruby's: case matters, and Arrays compare item by item.
func sortOrder(a, b value.Value) (int, error) {
	xs, aIsList := a.(value.Array)
	ys, bIsList := b.(value.Array)
	if !aIsList || !bIsList {
		sign, err := order(a, b, false)
		if err != nil && identity(a) == identity(b) {
			return 0, nil
		}
		return sign, err
	}
	for i := range min(len(xs), len(ys)) {
		if sign, err := sortOrder(xs[i], ys[i]); sign != 0 || err != nil {
			return sign, err
		}
	}
	return cmp.Compare(len(xs), len(ys)), nil
}

var decimal = regexp.MustCompile(`^-?\d+([.eE]\d+)?$`)

// looseOrder is that of min and max, which compare anything: as numbers if both
// read as numbers, and else as text.
func looseOrder(a, b value.Value) (int, error) {
	if sign, ok := compareNumbers(a, b); ok {
		return sign, nil
	}
	x, y := rubyText(a), rubyText(b)
	if !decimal.MatchString(x) || !decimal.MatchString(y) {
		return cmp.Compare(x, y), nil
	}
	left, _ := strconv.ParseFloat(x, 64) // at worst an infinity, which compares well
	right, _ := strconv.ParseFloat(y, 64)
	return cmp.Compare(left, right), nil
}

// comparison orders by the lambda if there is one. Since sorting cannot be
// stopped, it keeps its first error in failure.
func (c *Call) comparison(otherwise ordering, failure *error) func(a, b value.Value) int {
	if c.Lambda != nil {
		otherwise = sortOrder
	}
	return func(a, b value.Value) (sign int) {
		if *failure == nil && c.Lambda != nil {
			a, *failure = c.Lambda.Run(a, b)
			b = value.Integer(0)
		}
		if *failure == nil {
			*failure = c.known(a, b)
		}
		if *failure == nil {
			sign, *failure = otherwise(a, b)
		}
		return sign
	}
}

func sortItems(c *Call) (value.Value, error) {
	return c.rearrange(func(items value.Array) (_ value.Array, err error) {
		slices.SortStableFunc(items, c.comparison(sortOrder, &err))
		return items, err
	})
}

func sortBy(c *Call) (value.Value, error) {
	sorted, err := c.rearrange(func(value.Array) (value.Array, error) {
		type entry struct{ item, key value.Value }
		var entries []entry
		err := c.iterate(func(item, key value.Value) (bool, error) {
			entries = append(entries, entry{item, key})
			return true, nil
		})
		compare := (&Call{Meter: c.Meter}).comparison(sortOrder, &err)
		slices.SortStableFunc(entries, func(a, b entry) int { return compare(a.key, b.key) })
		return collect(entries, func(e entry) value.Value { return e.item }), err
	})
	if err == nil && c.hash(0) != nil {
		return c.hashFromList(sorted.(value.Array))
	}
	return sorted, err
}

func (c *Call) extreme(choose func(value.Array, func(a, b value.Value) int) value.Value) (_ value.Value, err error) {
	items := c.Args
	if list, ok := c.Args[0].(value.Array); ok && len(c.Args) == 1 {
		items = list
	}
	if len(items) == 0 {
		return nil, nil
	}
	chosen := choose(items, c.comparison(looseOrder, &err))
	return chosen, err
}
