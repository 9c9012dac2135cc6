package expr

import (
	"errors"
	"slices"

	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/value"
)

// passOver gives an Unknown as the value of an expression that failed for want
// of it, unless that leaves out something that matters. A dry run thus gets as far as it can.
func (e *evaluator) passOver(err error, n *syntax.Node) (value.Unknown, bool) {
	unknown, isUnknown := errors.AsType[value.Unknown](err)
	_, fromInside := errors.AsType[*located](err)
	if !isUnknown || fromInside || !e.frame.isCode {
		return unknown, false
	}
	var leftOut []*syntax.Node
	switch n.Kind {
	case syntax.Render:
		return unknown, false
	case syntax.Template:
		leftOut = n.Args
	case syntax.If, syntax.Case, syntax.Selector:
		leftOut = n.Args[1:]
	case syntax.Binary:
		if n.Name == "and" || n.Name == "or" {
			leftOut = n.Args[1:]
		}
	case syntax.Call, syntax.Method:
		if leaves(n.Name) || e.env.provides(n.Name) && e.env.Host.Acts(n.Name) {
			return unknown, false
		}
		leftOut = []*syntax.Node{{Lambda: n.Lambda}}
	}
	return unknown, !slices.ContainsFunc(leftOut, func(part *syntax.Node) bool { return e.acts(part) || steers(part, false) })
}

// leaves reports whether a function keeps the code after it from running.
func leaves(name string) bool {
	return slices.Contains([]string{"return", "fail", "fail_plan", "next", "break"}, name)
}

// steers reports whether n may bear on the code after it. A lambda has its variables, next() and break() to itself.
func steers(n *syntax.Node, inLambda bool) bool {
	switch n.Kind {
	case syntax.Render:
		return true
	case syntax.Assign:
		if !inLambda {
			return true
		}
	case syntax.Call, syntax.Method:
		ownJump := inLambda && (n.Name == "next" || n.Name == "break")
		if leaves(n.Name) && !ownJump {
			return true
		}
	}
	if n.Lambda != nil && steers(n.Lambda.Body, true) {
		return true
	}
	return slices.ContainsFunc(n.Args, func(arg *syntax.Node) bool { return steers(arg, inLambda) })
}

// acts reports whether n, or a function that it calls, may have the host do something.
func (e *evaluator) acts(n *syntax.Node) bool {
	if e.env.Host == nil {
		return false
	}
	found, seen := false, map[string]bool{}
	var visit func(*syntax.Node)
	visit = func(part *syntax.Node) {
		if part.Kind != syntax.Call && part.Kind != syntax.Method || seen[part.Name] {
			return
		}
		seen[part.Name] = true
		switch callee := e.env.resolve(part.Name); callee.kind {
		case ofHost, ofEnv:
			found = found || e.env.Host.Acts(part.Name)
		case ofModule:
			callee.definition.code.Walk(visit)
		case ofScope:
			found = found || part.Name == "call"
		}
	}
	n.Walk(visit)
	return found
}
