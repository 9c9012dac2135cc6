package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/value"
)

var (
	errOverflow   = errors.New("the result is too large for a 64-bit number")
	errZeroDivide = errors.New("division by zero")
)

// Binary applies a comparison, arithmetic or collection operator.
func (m *Meter) Binary(operator string, a, b value.Value) (value.Value, error) {
	if err := present(a, b); err != nil {
		return nil, err
	}
	if isOneOf(a, "Type") && isOneOf(b, "Type") {
		return m.compareTypes(operator, a.(*types.Type), b.(*types.Type))
	}
	switch operator {
	case "==", "!=":
		if err := m.known(a, b); err != nil {
			return nil, err
		}
		return value.Boolean(equal(a, b) == (operator == "==")), nil
	case "<", "<=", ">", ">=":
		if err := m.known(a, b); err != nil {
			return nil, err
		}
		sign, err := order(a, b, true)
		return value.Boolean(strings.Contains(operator, "<=>"[sign+1:sign+2])), err
	}
	switch a := a.(type) {
	case value.Array:
		return m.arrayOperator(operator, a, b)
	case *value.Hash:
		return m.hashOperator(operator, a, b)
	case rich.URI:
		if operator == "+" && isOneOf(b, "String|URI") {
			return m.resolveURI(a, value.Text(b))
		}
	case rich.Binary:
		if more, ok := b.(rich.Binary); ok && operator == "+" {
			return a + more, m.AllowText(len(a) + len(more))
		}
	}
	if rich.IsTime(a) || rich.IsTime(b) {
		return rich.Arithmetic(operator, a, b)
	}
	return arithmetic(operator, a, b)
}

// compareTypes takes the narrower of two types for the smaller.
func (m *Meter) compareTypes(operator string, a, b *types.Type) (value.Value, error) {
	if err := m.charge(stepCost + a.Weight()*b.Weight()/(itemWeight*itemWeight)); err != nil {
		return nil, err
	}
	wider, widerErr := a.Covers(b)
	narrower, narrowerErr := b.Covers(a)
	answer, applies := map[string]bool{
		"==": wider && narrower, "!=": !wider || !narrower, "<": narrower && !wider, "<=": narrower, ">": wider && !narrower, ">=": wider,
	}[operator]
	if !applies {
		return nil, inapplicable(operator, a, b)
	}
	return value.Boolean(answer), cmp.Or(widerErr, narrowerErr)
}

func inapplicable(operator string, a, b value.Value) error {
	remedy := ""
	if _, isText := a.(value.String); isText && operator == "+" {
		remedy = `; join strings with "${a}${b}"`
	}
	return fmt.Errorf("'%s' cannot be applied to %s and %s%s", operator, value.TypeName(a), value.TypeName(b), remedy)
}

// asList is what a value adds to, or takes from, an Array.
func asList(v value.Value) value.Array {
	switch v := v.(type) {
	case value.Array:
		return v
	case *value.Hash:
		return pairsOf(v)
	}
	return value.Array{v}
}

func (m *Meter) arrayOperator(operator string, a value.Array, b value.Value) (value.Value, error) {
	switch operator {
	case "+":
		return m.concat(a, asList(b))
	case "<<":
		return m.concat(a, value.Array{b})
	case "-":
		if err := m.known(a, b); err != nil {
			return nil, err
		}
		return sift(a, asList(b), false), m.AllowItems(len(a))
	}
	return nil, inapplicable(operator, a, b)
}

func (m *Meter) concat(lists ...value.Array) (value.Array, error) {
	total := 0
	for _, list := range lists {
		total += len(list)
	}
	if err := m.AllowItems(total); err != nil {
		return nil, err
	}
	return slices.Concat(lists...), nil
}

// sift keeps the items that are among others, or those that are not.
func sift(items, others value.Array, among bool) value.Array {
	listed := make(map[string]bool, len(others))
	for _, other := range others {
		listed[identity(other)] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(item value.Value) bool { return listed[identity(item)] != among })
}

func (m *Meter) hashOperator(operator string, a *value.Hash, b value.Value) (value.Value, error) {
	if list, ok := b.(value.Array); ok && operator == "+" {
		var err error
		if b, err = m.hashFromList(list); err != nil {
			return nil, err
		}
	}
	other, isHash := b.(*value.Hash)
	if err := m.AllowItems(a.Len() + other.Len()); err != nil {
		return nil, err
	}
	switch {
	case operator == "+" && isHash:
		return a.Merge(other), nil
	case operator != "-":
		return nil, inapplicable(operator, a, b)
	case isHash:
		b = keysOf(other)
	}
	if err := m.known(b); err != nil {
		return nil, err
	}
	rest := value.NewHash()
	for _, key := range sift(keysOf(a), asList(b), false) {
		item, _ := a.Lookup(key)
		rest.Put(key, item)
	}
	return rest, nil
}

// Hash makes a Hash of alternating keys and values.
func (m *Meter) Hash(parts value.Array) (*value.Hash, error) {
	hash := value.NewHash()
	for pair := range slices.Chunk(parts, 2) {
		if err := m.known(pair[0]); err != nil {
			return nil, err
		}
		hash.Put(pair[0], pair[1])
	}
	return hash, m.AllowItems(len(parts))
}

// hashFromList reads [[key, value], ...] or [key, value, ...].
func (m *Meter) hashFromList(list value.Array) (*value.Hash, error) {
	var parts value.Array
	for _, item := range list {
		if err := present(item); err != nil {
			return nil, err
		}
		pair, ok := item.(value.Array)
		if !ok || len(pair) != 2 {
			parts = list
			break
		}
		parts = append(parts, pair...)
	}
	if len(parts)%2 != 0 {
		return nil, errors.New("an Array becomes a Hash only if it holds keys and values in pairs")
	}
	return m.Hash(parts)
}

// numeric lets a String that holds a number take part in arithmetic.
func numeric(v value.Value) (value.Value, bool) {
	if text, ok := v.(value.String); ok {
		return syntax.Number(strings.TrimSpace(string(text)))
	}
	_, ok := asFloat(v)
	return v, ok
}

func arithmetic(operator string, a, b value.Value) (value.Value, error) {
	left, leftOK := numeric(a)
	right, rightOK := numeric(b)
	if !leftOK || !rightOK {
		return nil, inapplicable(operator, a, b)
	}
	if x, ok := left.(value.Integer); ok {
		if y, ok := right.(value.Integer); ok {
			return integerArithmetic(operator, int64(x), int64(y))
		}
	}
	x, _ := asFloat(left)
	y, _ := asFloat(right)
	switch operator {
	case "+":
		x += y
	case "-":
		x -= y
	case "*":
		x *= y
	case "/":
		if y == 0 {
			return nil, errZeroDivide
		}
		x /= y
	default:
		return nil, inapplicable(operator, left, right)
	}
	if math.IsInf(x, 0) {
		return nil, errOverflow
	}
	return value.Float(x), nil
}

// integerArithmetic rounds quotients down, as Ruby does.
func integerArithmetic(operator string, a, b int64) (value.Value, error) {
	x, y := big.NewInt(a), big.NewInt(b)
	switch operator {
	case "+":
		x.Add(x, y)
	case "-":
		x.Sub(x, y)
	case "*":
		x.Mul(x, y)
	case "/", "%":
		if b == 0 {
			return nil, errZeroDivide
		}
		remainder := a % b
		if x.Quo(x, y); remainder != 0 && (remainder < 0) != (b < 0) {
			x.Sub(x, big.NewInt(1))
			remainder += b
		}
		if operator == "%" {
			return value.Integer(remainder), nil
		}
	default:
		if places := uint(min(y.Abs(y).Uint64(), 64)); (operator == "<<") == (b >= 0) {
			x.Lsh(x, places)
		} else {
			x.Rsh(x, places)
		}
	}
	if !x.IsInt64() {
		return nil, errOverflow
	}
	return value.Integer(x.Int64()), nil
}

// Negate is the unary minus.
func Negate(v value.Value) (value.Value, error) {
	if err := present(v); err != nil {
		return nil, err
	}
	if span, ok := v.(rich.Timespan); ok {
		return -span, nil
	}
	if _, ok := numeric(v); !ok {
		return nil, fmt.Errorf("'-' cannot be applied to %s", value.TypeName(v))
	}
	return arithmetic("-", value.Integer(0), v)
}

// Unfold is the unary star.
func (m *Meter) Unfold(v value.Value) (value.Array, error) {
	if v == nil {
		return value.Array{}, nil
	}
	if err := present(v); err != nil {
		return nil, err
	}
	if set, ok := v.(value.ResultSet); ok {
		v = resultsOf(set)
	}
	items := asList(v)
	return items, m.AllowItems(len(items))
}
