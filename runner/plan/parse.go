package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"iter"
	"regexp"

	"gopkg.in/yaml.v3"

	"pecdm/runner/document"
	"pecdm/runner/expr"
	"pecdm/runner/internal/bounds"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

var validName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// Language is what a plan may use.
type Language struct {
	Steps     []Syntax
	Functions expr.Functions
	// Modules and Host, which may be nil, have the other functions. The host is only asked for their names.
	Modules *expr.Modules
	Host    expr.Host
	// Aliases finds a module's type aliases; see expr.ParseType.
	Aliases func(name string) (string, bool)
	// Plan finds the plan that 'parameters_from' names, and Include the file that an
	// 'include' names. A plan cannot have those keys while they are nil.
	Plan    func(name string) (*Plan, error)
	Include func(name string) (file string, data []byte, err error)
}

type parser struct {
	Language
	// file is the one being read: the plan's, or one of those included.
	file     string
	included []string
	// digest takes in all that the plan is made from.
	digest   hash.Hash
	problems []error
	// faults counts the problems, some of which are joined.
	faults   int
	tooLarge bool
	// variables are the parameters and the steps named so far.
	variables []string
	declared  map[string]place
	// read holds those that an expression names.
	read  map[string]bool
	types map[string]*expr.Type
	// size counts the parts of the expressions so far, and stepCount the items of 'steps'.
	size, stepCount int
}

// place is where a name was declared.
type place struct {
	file string
	line int
}

// Parse reads a plan. Its error joins every problem found, each a
// document.Problem. Beside an error it returns what it could read, if
// anything, so that a caller can look for further problems.
func Parse(name, file string, data []byte, language Language) (*Plan, error) {
	root, err := document.YAML(file, data)
	if err != nil {
		return nil, err
	}
	if root == nil || root.Kind != yaml.MappingNode {
		return nil, document.Problem{File: file, Line: 1, Msg: "a plan is a map with a 'steps' list"}
	}
	p := &parser{Language: language, file: file, included: []string{file}, digest: sha256.New(),
		declared: map[string]place{}, read: map[string]bool{}, types: map[string]*expr.Type{}}
	p.refuseAliases(root)
	if len(p.problems) > 0 {
		return nil, errors.Join(p.problems...)
	}
	p.digest.Write(data)
	plan := &Plan{Name: name, File: file}
	p.plan(plan, root)
	if p.givenUp() {
		return nil, errors.Join(p.problems...)
	}
	plan.Digest = hex.EncodeToString(p.digest.Sum(nil))
	return plan, errors.Join(p.problems...)
}

func (p *parser) plan(plan *Plan, root *yaml.Node) {
	var steps, result, inheritKey, inherited *yaml.Node
	for key, v := range p.mapping(root, "a plan") {
		switch key.Value {
		case "description":
			plan.Description = p.text(key, v)
		case "private":
			plan.Private = p.boolean(key, v)
		case "repeat":
			plan.Repeat = p.boolean(key, v)
		case "parameters":
			plan.Parameters = p.parameters(v)
		case "parameters_from":
			inheritKey, inherited = key, v
		case "steps":
			steps = v
		case "return":
			result = v
		case "version":
		default:
			known := []string{"description", "private", "repeat", "parameters", "parameters_from", "steps", "return"}
			p.problem(key, "unknown key '%s'%s", key.Value, suggest.Hint(key.Value, known))
		}
	}
	if inherited != nil {
		p.inherit(plan, inheritKey, inherited)
	}
	plan.Steps = p.steps(p.items(root, steps))
	p.file = plan.File
	if result != nil {
		plan.Return = p.expression(result, false)
	}
	for _, step := range plan.Steps {
		step.Unread = !p.read[step.Name]
	}
}

func (p *parser) add(err error) {
	if err == nil || p.givenUp() {
		return
	}
	p.problems = append(p.problems, err)
	p.faults++
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		p.faults += len(joined.Unwrap()) - 1
	}
	if p.faults >= bounds.Problems {
		p.problems = append(p.problems, document.Problem{File: p.file, Msg: bounds.TooManyProblems})
	}
}

// givenUp reports whether the plan is so faulty, or so large, that the rest of it is not read.
func (p *parser) givenUp() bool { return p.faults >= bounds.Problems || p.tooLarge }

func (p *parser) refuseSize(at *yaml.Node, format string, args ...any) {
	p.problem(at, format, args...)
	p.tooLarge = true
}

func (p *parser) problem(at *yaml.Node, format string, args ...any) {
	p.add(document.Problem{File: p.file, Line: at.Line, Msg: fmt.Sprintf(format, args...)})
}

func (p *parser) refuseAliases(node *yaml.Node) {
	if node.Kind == yaml.AliasNode {
		p.problem(node, "plans cannot use YAML aliases such as *%s; name the value with an eval step instead", node.Value)
		return
	}
	for _, child := range node.Content {
		p.refuseAliases(child)
	}
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && document.Scalar(node) == nil
}

// mapping yields the keys and values of a map. Null is an empty one.
func (p *parser) mapping(node *yaml.Node, what string) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(*yaml.Node, *yaml.Node) bool) {
		if node.Kind != yaml.MappingNode {
			if !isNull(node) {
				p.problem(node, "%s must be a map of keys and values", what)
			}
			return
		}
		for i := 0; i+1 < len(node.Content); i += 2 {
			if p.givenUp() || !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

func (p *parser) text(key, node *yaml.Node) string {
	if node.Kind != yaml.ScalarNode {
		p.problem(node, "'%s' must be text", key.Value)
	}
	if isNull(node) {
		return ""
	}
	return node.Value
}

func (p *parser) boolean(key, node *yaml.Node) bool {
	truth, ok := document.Scalar(node).(value.Boolean)
	if !ok {
		p.problem(node, "'%s' must be true or false", key.Value)
	}
	return bool(truth)
}

// declare makes a parameter's or a step's name a variable.
func (p *parser) declare(name *yaml.Node, what string) {
	if !validName.MatchString(name.Value) {
		p.problem(name, "%s name '%s' must be lower-case letters, digits and underscores, and not start with a digit", what, name.Value)
	}
	if first, taken := p.declared[name.Value]; taken {
		where := fmt.Sprint("line ", first.line)
		if first.file != p.file {
			where += " of " + first.file
		}
		p.problem(name, "the name '%s' is already used on %s; parameters and steps share one set of names", name.Value, where)
		return
	}
	p.declared[name.Value] = place{file: p.file, line: name.Line}
	p.variables = append(p.variables, name.Value)
}

// faulty stands for a value whose problem has been reported, so that no
// later check reports it again.
func faulty() *expr.Expr { return expr.Literal(value.Unknown{Source: "a faulty value"}) }

// expression parses a value, and checks that all it names exists by now.
func (p *parser) expression(node *yaml.Node, perTarget bool) *expr.Expr {
	e, err := expr.FromYAML(p.file, node)
	if err != nil {
		p.add(err)
		return faulty()
	}
	p.size += e.Size()
	if p.size > bounds.Code {
		p.refuseSize(node, "%s", bounds.TooMuchCode())
		return faulty()
	}
	var known []string
	allKnown := true
	for _, name := range e.Variables() {
		p.read[name] = true
		if _, ok := p.declared[name]; ok || name == ParametersVariable || perTarget && name == TargetVariable {
			known = append(known, name)
		} else {
			allKnown = false
		}
	}
	// The whole list is needed only to suggest a name, and would make parsing quadratic.
	if !allKnown {
		known = append(known, p.variables...)
	}
	p.add(e.CheckIn(expr.Env{Functions: p.Functions, Modules: p.Modules, Host: p.Host}, known))
	return e
}

// parseType parses the type of a step's key. These are written in Go source,
// so a bad one is a bug.
func (p *parser) parseType(text string) *expr.Type {
	if t, ok := p.types[text]; ok {
		return t
	}
	t, err := expr.ParseType(text, nil)
	if err != nil {
		panic(err)
	}
	p.types[text] = t
	return t
}
