// Package builtin holds what plan code can do with values: operators,
// indexing, the members of Bolt's objects, and functions.
package builtin

import (
	"context"
	"fmt"

	"pecdm/runner/expr/internal/pattern"
	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/value"
)

const (
	// maxWork is counted in visits to a value. Making a value costs more, so
	// that the limit bounds memory as well as time.
	maxWork      = 200_000_000
	stepCost     = 10
	itemCost     = 4
	bytesPerUnit = 4

	maxText  = 64 << 20
	maxItems = 1_000_000
	maxDepth = 600
	// maxWeight bounds a value with its shared parts written out in full,
	// at itemWeight bytes for each part besides its text.
	maxWeight  = 256 << 20
	itemWeight = 32

	pollEvery = 1 << 14
)

// Meter bounds one evaluation.
type Meter struct {
	ctx          context.Context
	work, polled int
}

// NewMeter returns a Meter that also stops when ctx does.
func NewMeter(ctx context.Context) *Meter { return &Meter{ctx: ctx, polled: -pollEvery} }

func (m *Meter) charge(units int) error {
	if m.work += units; m.work > maxWork {
		return fmt.Errorf("the expression does more work than the limit of %d million operations", maxWork/stepCost/1_000_000)
	}
	if m.work-m.polled < pollEvery {
		return nil
	}
	m.polled = m.work
	return m.ctx.Err()
}

// Step counts the evaluation of one expression.
func (m *Meter) Step() error { return m.charge(stepCost) }

// FitsText fails for a string that would be too long.
func (*Meter) FitsText(size int) error {
	if size > maxText {
		return fmt.Errorf("a string would be longer than the limit of %d MiB", maxText>>20)
	}
	return nil
}

// AllowText permits making, or searching, a string of the given size.
func (m *Meter) AllowText(size int) error {
	if err := m.FitsText(size); err != nil {
		return err
	}
	return m.charge(size / bytesPerUnit)
}

// AllowItems permits making a collection of the given size.
func (m *Meter) AllowItems(count int) error {
	if count > maxItems || count < 0 {
		return fmt.Errorf("a collection would have more items than the limit of %d", maxItems)
	}
	return m.charge(count * itemCost)
}

// Bounded fails if any of values is too large or too deep to walk safely.
func (m *Meter) Bounded(values ...value.Value) error {
	_, err := m.weigh(values)
	return err
}

// known is Bounded, and also fails with the first Unknown at any depth.
func (m *Meter) known(values ...value.Value) error {
	unknown, err := m.weigh(values)
	if err != nil {
		return err
	}
	return unknown
}

// Text is v as interpolation shows it.
func (m *Meter) Text(v value.Value) (string, error) {
	if err := m.known(v); err != nil {
		return "", err
	}
	text := value.Text(v)
	return text, m.AllowText(len(text))
}

func (m *Meter) weigh(values []value.Value) (unknown, err error) {
	var s scale
	for _, v := range values {
		s.add(v, 0)
	}
	switch {
	case s.tooDeep:
		return nil, fmt.Errorf("a value is nested deeper than the limit of %d", maxDepth)
	case s.weight > maxWeight:
		return nil, fmt.Errorf("a value is larger than the limit of %d MiB", maxWeight>>20)
	}
	return s.unknown, m.charge(s.weight / itemWeight)
}

type scale struct {
	weight  int
	tooDeep bool
	unknown error
}

func (s *scale) add(v value.Value, depth int) {
	if s.tooDeep = s.tooDeep || depth > maxDepth; s.tooDeep || s.weight > maxWeight {
		return
	}
	s.weight += itemWeight
	switch v := v.(type) {
	case value.String:
		s.weight += len(v)
	case *types.Type:
		s.weight += v.Weight()
	case *pattern.Regexp:
		s.weight += len(v.Source)
	case rich.Binary:
		s.weight += len(v)
	case rich.Value:
		s.weight += len(v.String())
	case value.Unknown:
		if s.unknown == nil {
			s.unknown = v
		}
	case value.Array:
		for _, item := range v {
			s.add(item, depth+1)
		}
	case *value.Hash:
		for key, item := range v.Pairs() {
			s.add(key, depth+1)
			s.add(item, depth+1)
		}
	case value.Sensitive:
		s.add(v.Secret, depth+1)
	case value.ResultSet:
		for _, result := range v {
			s.add(result, depth+1)
		}
	case *value.Result:
		s.add(v.Value, depth+1)
	case *value.Error:
		s.weight += len(v.Msg)
		s.add(v.Details, depth+1)
	}
}

// present fails with the first of values that is itself an Unknown.
func present(values ...value.Value) error {
	for _, v := range values {
		if unknown, ok := v.(value.Unknown); ok {
			return unknown
		}
	}
	return nil
}

// Truth is whether v counts as true in a condition.
func Truth(v value.Value) (bool, error) { return value.Truthy(v), present(v) }
