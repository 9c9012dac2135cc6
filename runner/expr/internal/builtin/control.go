package builtin

import (
	"cmp"
	"errors"

	"pecdm/runner/value"
)

// Next is how next() leaves a lambda with a value.
type Next struct{ Value value.Value }

func (Next) Error() string { return "next() is only allowed inside a lambda" }

// Return is how return() leaves a plan or a function with a value.
type Return struct{ Value value.Value }

func (Return) Error() string { return "return() is only allowed inside a plan or a function" }

// KindFail is the kind of the error that fail() gives. No plan can catch it.
const KindFail = "bolt/pal-error"

// IsJump reports whether err is a next(), a break() or a return() on its way.
func IsJump(err error) bool {
	_, isNext := errors.AsType[Next](err)
	_, isReturn := errors.AsType[Return](err)
	return isNext || isReturn || errors.Is(err, errBreak)
}

var errBreak = errors.New("break() is only allowed inside the lambda of an iteration")

func unlessBreak(err error) error {
	if errors.Is(err, errBreak) {
		return nil
	}
	return err
}

var controlFunctions = table{
	"with": {takes: "Any*", lambda: required, run: func(c *Call) (value.Value, error) { return c.Lambda.Run(c.Args...) }},
	"then": {takes: "Any", lambda: required, run: func(c *Call) (value.Value, error) {
		if c.Args[0] == nil {
			return nil, nil
		}
		return c.Lambda.Run(c.Args[0])
	}},
	"lest": {takes: "Any", lambda: required, run: func(c *Call) (value.Value, error) {
		if c.Args[0] != nil {
			return c.Args[0], nil
		}
		return c.Lambda.Run()
	}},
	"return": {takes: "Any?", run: func(c *Call) (value.Value, error) { return nil, Return{c.arg(0)} }},
	"next":   {takes: "Any?", run: func(c *Call) (value.Value, error) { return nil, Next{c.arg(0)} }},
	"break":  {run: func(*Call) (value.Value, error) { return nil, errBreak }},
	"fail": {takes: "Any*", deep: true, run: func(c *Call) (value.Value, error) {
		msg, err := c.joinText(c.Args, " ")
		return nil, cmp.Or[error](err, &value.Error{Kind: KindFail, Msg: msg})
	}},
	"fail_plan": {takes: "String|Error String? Hash? String?", deep: true, run: func(c *Call) (value.Value, error) {
		if caught, ok := c.Args[0].(*value.Error); ok {
			return nil, &value.Error{Msg: caught.Msg, Kind: cmp.Or(caught.Kind, "bolt/plan-failure"), Details: caught.Details,
				IssueCode: caught.IssueCode}
		}
		return nil, &value.Error{Msg: c.text(0), Kind: cmp.Or(c.text(1), "bolt/plan-failure"), Details: c.hash(2), IssueCode: c.text(3)}
	}},
}
