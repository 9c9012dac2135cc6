package expr

import (
	"errors"
	"fmt"
	"strings"

	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/value"
)

// output is what a template has made so far.
type output struct {
	text strings.Builder
	// secret is set once a Sensitive has gone into it.
	secret bool
}

// render is epp and inline_epp. As in Puppet, only an inline template sees
// its caller's variables, and a secret makes the whole text one.
func (e *evaluator) render(call *Call) (value.Value, error) {
	if err := errors.Join(call.Expect("String", "Optional[Hash[String, Any]]"), e.tooManyCalls()); err != nil {
		return nil, err
	}
	if unknown, ok := call.Arg(1).(value.Unknown); ok {
		return nil, unknown
	}
	d, err := e.findTemplate(call)
	if err != nil {
		return nil, err
	}
	inner, s := e.enter(d), &scope{}
	inner.output = &output{}
	given, _ := call.Arg(1).(*value.Hash)
	if call.Name == "inline_epp" {
		s.outer, inner.env.Lookup = call.scope, e.env.Lookup
	}
	if d.code.Params == nil {
		for name, v := range given.All() {
			s.set(name, v)
		}
	} else if err := inner.bindByName(d.code.Params, given, s); err != nil {
		return nil, prefixed(d.Name+": ", err)
	}
	_, err = inner.eval(d.code.Body, s)
	unknown, isUnknown := errors.AsType[value.Unknown](err)
	text := value.String(inner.output.text.String())
	switch {
	case isUnknown && !e.acts(d.code.Body):
		return unknown, nil
	case err != nil:
		return nil, confined(err)
	case inner.output.secret:
		return value.Sensitive{Secret: text}, nil
	}
	return text, nil
}

func (e *evaluator) findTemplate(call *Call) (*Definition, error) {
	text := value.Text(call.Args[0])
	if call.Name == "epp" {
		return e.env.Modules.template(text)
	}
	if err := e.AllowItems(len(text) / 8); err != nil {
		return nil, err
	}
	return parseTemplate(fmt.Sprintf("the template at %s:%d", call.File, call.Line), text)
}

func (e *evaluator) print(n *syntax.Node, s *scope) error {
	v, err := e.eval(n.Args[0], s)
	if err != nil {
		return err
	}
	if sensitive, ok := v.(value.Sensitive); ok {
		v, e.output.secret = sensitive.Secret, true
	}
	text, err := e.Text(v)
	if err != nil {
		return err
	}
	e.output.text.WriteString(text)
	return e.FitsText(e.output.text.Len())
}
