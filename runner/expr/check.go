package expr

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pecdm/runner/document"
	"pecdm/runner/expr/internal/builtin"
	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/internal/bounds"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

// Findings are what can be told of code, and of the functions and templates that it uses, without running it.
type Findings struct {
	// Refused holds what cannot be run or read. Undefined holds the names that
	// nothing defines, which matter only if they are reached.
	Refused, Undefined []document.Problem
	// Uses are the calls of the host's functions.
	Uses []Use
}

// Use is a call as it is written.
type Use struct {
	Name, File string
	Line       int
	// First is its first argument, if that is text that is spelled out.
	First string
}

// Inspect looks at all that d may do.
func (d *Definition) Inspect(env Env) Findings {
	in := newInspection(env)
	in.definition(d)
	return in.Findings
}

// Check is CheckIn, for code that has no modules and no host.
func (e *Expr) Check(variables []string, functions Functions) error {
	return e.CheckIn(Env{Functions: functions}, variables)
}

// CheckIn finds, before anything runs, each use of a variable that is not among
// variables, and each unknown function, method or type. Its error joins a
// document.Problem for every one.
func (e *Expr) CheckIn(env Env, variables []string) error {
	if e == nil {
		return nil
	}
	in := newInspection(env)
	in.references(e.file, e.references(), variables)
	// A function may have a branch that is never taken, as any Puppet code may.
	own := slices.DeleteFunc(in.Undefined, func(p document.Problem) bool { return p.File != e.file })
	problems := slices.Concat(in.Refused, own)
	slices.SortStableFunc(problems, func(a, b document.Problem) int { return cmp.Compare(a.Line, b.Line) })
	joined := make([]error, len(problems))
	for i, problem := range problems {
		if problem.File == "" {
			problem.Line = 0
		}
		joined[i] = problem
	}
	return errors.Join(joined...)
}

type inspection struct {
	Findings
	env      Env
	visited  map[*Definition]bool
	reported map[mention]bool
	// faulty counts those by file.
	faulty map[string]int
}

// mention is a name on a line.
type mention struct {
	file, name string
	kind       syntax.Kind
	line       int
}

func newInspection(env Env) *inspection {
	return &inspection{env: env, visited: map[*Definition]bool{}, reported: map[mention]bool{}, faulty: map[string]int{}}
}

// isNew reports whether a faulty name is to be told of: it is met on its line for
// the first time, and its file has not had more than anyone would read.
func (in *inspection) isNew(file string, n *syntax.Node) bool {
	key := mention{file: file, name: n.Name, kind: n.Kind, line: n.Line}
	if in.reported[key] || in.faulty[file] >= bounds.Problems {
		return false
	}
	in.reported[key] = true
	in.faulty[file]++
	return true
}

func (in *inspection) definition(d *Definition) {
	if in.visited[d] {
		return
	}
	in.visited[d] = true
	var used references
	used.gatherLambda(d.code, nil, "")
	// Outside YAML, $1 without a match is only undef. A template without parameters takes whatever it is given.
	used.variables = slices.DeleteFunc(used.variables, func(use variableUse) bool {
		return syntax.IsMatchVariable(use.Name) || d.Name == d.file && d.code.Params == nil
	})
	in.references(d.file, used, nil)
}

func (in *inspection) references(file string, used references, variables []string) {
	known := map[string]bool{}
	for _, name := range variables {
		known[name] = true
	}
	for _, use := range used.variables {
		if !known[use.Name] && in.isNew(file, use.Node) {
			in.Undefined = append(in.Undefined, document.Problem{File: file, Line: use.Line, Msg: unknownVariable(use, variables)})
		}
	}
	for _, call := range used.calls {
		in.call(file, call)
	}
	for _, name := range used.types {
		_, err := in.env.Modules.parseType(name.Name)
		switch {
		case err == nil || !in.isNew(file, name):
		case errors.Is(err, types.ErrUnknown):
			in.Undefined = append(in.Undefined, document.Problem{File: file, Line: name.Line, Msg: err.Error()})
		default:
			in.refuse(file, name, err)
		}
	}
}

// refuse keeps the place that an error has of its own, such as a mistake in a function's file.
func (in *inspection) refuse(file string, n *syntax.Node, err error) {
	problem, isPlaced := errors.AsType[document.Problem](err)
	if !isPlaced {
		problem = document.Problem{File: file, Line: n.Line, Msg: err.Error()}
	}
	if len(in.Refused) < bounds.Problems && !slices.Contains(in.Refused, problem) {
		in.Refused = append(in.Refused, problem)
	}
}

func (in *inspection) call(file string, n *syntax.Node) {
	first := ""
	if len(n.Args) > 0 {
		text, _ := n.Args[0].Value.(value.String)
		first = string(text)
	}
	callee := in.env.resolve(n.Name)
	switch {
	case n.Lambda != nil && (callee.kind == ofEnv || callee.kind == ofModule):
		in.refuse(file, n, errors.New(n.Name+" takes no lambda"))
	case callee.kind == ofHost:
		in.Uses = append(in.Uses, Use{Name: n.Name, File: file, Line: n.Line, First: first})
	case callee.kind == ofModule:
		in.definition(callee.definition)
	case n.Name == "epp" && first != "":
		in.template(file, n, first)
	case callee.kind < refused:
		in.construction(file, n)
	case n.Kind == syntax.Method && isAttribute(n.Name):
	case callee.kind == refused:
		in.refuse(file, n, callee.refusal)
	case in.isNew(file, n):
		in.Undefined = append(in.Undefined, document.Problem{File: file, Line: n.Line, Msg: in.env.unknownFunction(n)})
	}
}

func (in *inspection) template(file string, n *syntax.Node, name string) {
	d, err := in.env.Modules.template(name)
	_, isFaulty := errors.AsType[document.Problem](err)
	switch {
	case err == nil:
		in.definition(d)
	case isFaulty:
		in.refuse(file, n, err)
	default:
		in.Undefined = append(in.Undefined, document.Problem{File: file, Line: n.Line, Msg: err.Error()})
	}
}

// construction refuses a call that would make a value of a type that has no constructor.
func (in *inspection) construction(file string, call *syntax.Node) {
	position := slices.Index([]string{"new", "convert_to"}, call.Name)
	if position < 0 || position >= len(call.Args) {
		return
	}
	made := call.Args[position]
	if made.Kind == syntax.Index {
		made = made.Args[0]
	}
	if made.Kind != syntax.TypeName {
		return
	}
	can := builtin.Constructible()
	if in.env.Functions[newTarget] != nil {
		can = append(can, "Target")
	}
	t, err := in.env.Modules.parseType(made.Name)
	if err == nil && !slices.Contains(can, t.Name()) {
		in.refuse(file, made, fmt.Errorf("making a value of type %s is not supported; these can be made: %s", made.Name,
			strings.Join(can, ", ")))
	}
}

func unknownVariable(use variableUse, known []string) string {
	msg := "unknown variable $" + use.Name + suggest.Hint(use.Name, slices.Concat(known, use.locals.names()))
	// Shell variables are upper case or numbered; a near name means a typo.
	shellLike := use.Name != strings.ToLower(use.Name) || syntax.IsMatchVariable(use.Name)
	if use.advice != "" && (shellLike || (use.advice == quotedAdvice && !strings.HasSuffix(msg, "?"))) {
		msg += " (" + use.advice + ")"
	}
	return msg
}

func (env Env) unknownFunction(call *syntax.Node) string {
	known, what := slices.AppendSeq(append(builtin.Names(), scopedNames()...), maps.Keys(env.Functions)), "function"
	if env.Host != nil {
		known = append(known, env.Host.Names()...)
	}
	if call.Kind == syntax.Method {
		what = "method"
		for _, names := range builtin.AttributeNames() {
			known = append(known, names...)
		}
	}
	if call.Kind == syntax.Method && call.Args[0].Kind == syntax.Word {
		return fmt.Sprintf("unknown method '%s' of the word '%s' (%s)", call.Name, call.Args[0].Name, blockAdvice)
	}
	return fmt.Sprintf("unknown or unsupported %s '%s'%s", what, call.Name, suggest.Hint(call.Name, known))
}
