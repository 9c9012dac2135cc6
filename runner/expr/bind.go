package expr

import (
	"errors"
	"fmt"
	"slices"

	"pecdm/runner/expr/internal/builtin"
	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

var errMiscounted = errors.New("the arguments do not match the parameters in number")

func (e *evaluator) runLambda(call *syntax.Node, args value.Array, s *scope) (value.Value, error) {
	lambda := call.Lambda
	err := e.bind(lambda.Params, args, s)
	if errors.Is(err, errMiscounted) {
		return nil, fmt.Errorf("%s gives its lambda %d value(s), but it has %d parameter(s)", call.Name, len(args), len(lambda.Params))
	}
	if err != nil {
		return nil, prefixed("lambda ", err)
	}
	answer, err := e.eval(lambda.Body, s)
	if next, ok := errors.AsType[builtin.Next](err); ok {
		answer, err = next.Value, nil
	}
	if err != nil {
		return nil, err
	}
	return answer, e.checkValue(lambda.Returns, answer, s, "the value of the lambda")
}

// bind sets parameters from arguments that are given in order.
func (e *evaluator) bind(params []syntax.Param, args value.Array, s *scope) error {
	for _, param := range params {
		var v value.Value
		var err error
		switch {
		case len(args) == 0 && param.Default != nil:
			v, err = e.eval(param.Default, s)
			if _, isList := v.(value.Array); param.Rest && !isList {
				v = value.Array{v}
			}
		case param.Rest:
			v, args = args, nil
		case len(args) > 0:
			v, args = args[0], args[1:]
		default:
			err = errMiscounted
		}
		if err == nil {
			err = e.setParam(param, v, s)
		}
		if err != nil {
			return err
		}
	}
	if len(args) > 0 {
		return errMiscounted
	}
	return nil
}

// bindByName sets parameters from arguments that are given by name. One that is undef gets its default.
func (e *evaluator) bindByName(params []syntax.Param, arguments *value.Hash, s *scope) error {
	var names []string
	for _, param := range params {
		names = append(names, param.Name)
		v := arguments.Get(param.Name)
		var err error
		switch {
		case v == nil && param.Default != nil:
			v, err = e.eval(param.Default, s)
		case !arguments.Has(param.Name):
			err = fmt.Errorf("parameter $%s needs a value", param.Name)
		}
		if err == nil {
			err = e.setParam(param, v, s)
		}
		if err != nil {
			return err
		}
	}
	for name := range arguments.All() {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no parameter '%s'%s", name, suggest.Hint(name, names))
		}
	}
	return nil
}

func (e *evaluator) setParam(param syntax.Param, v value.Value, s *scope) error {
	s.set(param.Name, v)
	if param.Type == nil {
		return nil
	}
	what := "parameter $" + param.Name
	t, err := e.declaredType(param.Type, s, what)
	if err != nil {
		return err
	}
	// The type of a rest parameter is that of each item.
	items := value.Array{v}
	if param.Rest && t.Name() != "Array" {
		items = v.(value.Array)
	}
	for _, item := range items {
		if err := e.checkAgainst(t, item, what); err != nil {
			return err
		}
	}
	return nil
}

// checkValue checks v against a declared type, which may be nil.
func (e *evaluator) checkValue(declared *syntax.Node, v value.Value, s *scope, what string) error {
	if declared == nil {
		return nil
	}
	t, err := e.declaredType(declared, s, what)
	if err != nil {
		return err
	}
	return e.checkAgainst(t, v, what)
}

func (e *evaluator) declaredType(n *syntax.Node, s *scope, what string) (*types.Type, error) {
	declared, err := e.eval(n, s)
	if err != nil {
		return nil, err
	}
	t, isType := declared.(*types.Type)
	if !isType {
		return nil, fmt.Errorf("%s needs a type, not %s", what, value.TypeName(declared))
	}
	return t, nil
}

func (e *evaluator) checkAgainst(t *types.Type, v value.Value, what string) error {
	if err := e.Bounded(v); err != nil {
		return err
	}
	if err := t.Check(v); err != nil {
		return fmt.Errorf("%s %w", what, err)
	}
	return nil
}
