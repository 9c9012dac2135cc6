package expr

import "pecdm/runner/expr/internal/syntax"

// Variables lists the variables that e reads and does not set, in the order
// of their first use.
func (e *Expr) Variables() []string {
	var names []string
	seen := map[string]bool{}
	for _, use := range e.references().variables {
		if !seen[use.Name] && !syntax.IsMatchVariable(use.Name) {
			seen[use.Name], names = true, append(names, use.Name)
		}
	}
	return names
}

// references is everything outside itself that an expression names.
type references struct {
	variables []variableUse
	calls     []*syntax.Node
	types     []*syntax.Node
}

type variableUse struct {
	*syntax.Node
	locals *scope
	advice string
}

func (e *Expr) references() references {
	var found references
	if e != nil {
		found.gather(e.root, &scope{}, "")
	}
	return found
}

// matched marks a scope in which $0, $1 and so on may be set.
const matched = "0"

// gather follows the order of evaluation, so a variable is free until set.
func (r *references) gather(n *syntax.Node, locals *scope, advice string) {
	args := n.Args
	switch n.Kind {
	case syntax.Variable:
		name := n.Name
		if syntax.IsMatchVariable(name) {
			name = matched
		}
		if _, bound := locals.find(name); !bound {
			r.variables = append(r.variables, variableUse{n, locals, advice})
		}
	case syntax.TypeName:
		r.types = append(r.types, n)
	case syntax.Call, syntax.Method:
		r.calls = append(r.calls, n)
	case syntax.Scalar:
		locals, advice = &scope{}, n.Name
	case syntax.Assign:
		r.gather(args[1], locals, advice)
		args[0].Walk(func(name *syntax.Node) { locals.set(name.Name, nil) })
		return
	case syntax.Case, syntax.Selector:
		locals.set(matched, nil)
	case syntax.Binary:
		if n.Name == "=~" || n.Name == "!~" || n.Name == "in" {
			locals.set(matched, nil)
		}
	}
	for _, arg := range args {
		r.gather(arg, locals, advice)
	}
	if n.Lambda != nil {
		r.gatherLambda(n.Lambda, locals, advice)
	}
}

func (r *references) gatherLambda(lambda *syntax.Lambda, outer *scope, advice string) {
	locals := &scope{outer: outer}
	gather := func(part *syntax.Node) {
		if part != nil {
			r.gather(part, locals, advice)
		}
	}
	for _, param := range lambda.Params {
		gather(param.Type)
		gather(param.Default)
		locals.set(param.Name, nil)
	}
	gather(lambda.Returns)
	gather(lambda.Body)
}
