package plan

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"pecdm/runner/expr"
	"pecdm/runner/suggest"
)

// checkType is the shape of both check and repair.
const checkType = "Variant[String[1], Sensitive[String[1]], Struct[{task => String[1], Optional[parameters] => Optional[Hash]}]]"

// commonKeys are those that every kind of step may have, unless it refuses them.
func commonKeys() []string {
	return append(slices.Collect(maps.Keys(controlTypes())), "name", "description", "targets", "needs", "when", "check", "repair", "watch")
}

func builtinSyntax() []Syntax {
	inert := slices.Clip(append(slices.Collect(maps.Keys(controlTypes())), "check", "repair", "watch"))
	return []Syntax{
		{Kind: KindPlan, Keys: map[string]string{
			KindPlan: "String[1]", "parameters": "Optional[Hash]", "forward": "Optional[Boolean]", "run_as": "Optional[String[1]]",
			"job": `Optional[Pattern[/\A[a-z][a-z0-9_]*\z/]]`,
		}},
		{Kind: KindEval, Keys: map[string]string{KindEval: "Any"}, Refuses: inert},
		{Kind: KindChore, Keys: map[string]string{KindChore: "Any"}, Refuses: append(inert, "targets")},
		{Kind: KindMessage, Keys: map[string]string{KindMessage: "Any"}, Refuses: inert},
		{Kind: KindVerbose, Keys: map[string]string{KindVerbose: "Any"}, Refuses: inert},
	}
}

// stepSyntax is a kind of step, with all the keys that it may have.
type stepSyntax struct {
	Syntax
	allowed []string
}

// draft is a step while it is being parsed.
type draft struct {
	*Step
	node   *yaml.Node
	values map[string]*yaml.Node
	// uses are the variables that its expressions read.
	uses []string
}

func (p *parser) steps(items []item) []*Step {
	var syntaxes []stepSyntax
	for _, syntax := range append(builtinSyntax(), p.Steps...) {
		allowed := slices.DeleteFunc(commonKeys(), func(key string) bool { return slices.Contains(syntax.Refuses, key) })
		syntaxes = append(syntaxes, stepSyntax{Syntax: syntax, allowed: slices.AppendSeq(allowed, maps.Keys(syntax.Keys))})
	}
	drafts := make([]*draft, len(items))
	steps := make([]*Step, len(items))
	occurrences := map[string]int{}
	for i, written := range items {
		if p.givenUp() {
			return nil
		}
		node := written.node
		p.file = written.file
		d := &draft{Step: &Step{Section: written.section, File: p.file, Line: node.Line, Label: fmt.Sprint("step-", i+1)}, node: node,
			values: map[string]*yaml.Node{}}
		for key, v := range p.mapping(node, "a step") {
			d.values[key.Value] = v
		}
		name := d.values["name"]
		if name != nil {
			d.Name, d.Label, d.Key = name.Value, name.Value, name.Value
		}
		if syntax, ok := p.kind(d, syntaxes); ok {
			p.step(d, syntax)
		}
		if name != nil {
			p.declare(name, "step")
		} else {
			content := d.contentDigest()
			occurrences[content]++
			d.Key = fmt.Sprintf("%s-%s-%d", d.Kind, content, occurrences[content])
		}
		drafts[i], steps[i] = d, d.Step
	}
	p.link(drafts)
	return steps
}

// kind finds the step's one action key.
func (p *parser) kind(d *draft, syntaxes []stepSyntax) (stepSyntax, bool) {
	var found []stepSyntax
	var foundKinds []string
	for _, syntax := range syntaxes {
		if d.values[syntax.Kind] != nil {
			found, foundKinds = append(found, syntax), append(foundKinds, syntax.Kind)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], true
	case len(found) > 1:
		p.problem(d.node, "step '%s' has more than one action (%s); start each step with '- '", d.Label, strings.Join(foundKinds, ", "))
	case d.node.Kind == yaml.MappingNode || isNull(d.node):
		p.problem(d.node, "step '%s' has no action%s", d.Label, actionHint(d, syntaxes))
	}
	return stepSyntax{}, false
}

// actionHint names a key that may be a mistyped action, or else the actions.
func actionHint(d *draft, syntaxes []stepSyntax) string {
	var kinds []string
	known := commonKeys()
	for _, syntax := range syntaxes {
		kinds, known = append(kinds, syntax.Kind), append(known, syntax.allowed...)
	}
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(d.values))) {
		if !slices.Contains(known, key) {
			return fmt.Sprintf(", and an unknown key '%s'%s", key, suggest.Hint(key, kinds))
		}
	}
	return "; give it one of " + strings.Join(kinds, ", ")
}

func (p *parser) step(d *draft, syntax stepSyntax) {
	d.Kind = syntax.Kind
	for key, v := range p.mapping(d.node, "a step") {
		switch {
		case slices.Contains(syntax.allowed, key.Value):
			p.field(d, syntax.Syntax, key, v)
		case slices.Contains(syntax.Refuses, key.Value):
			p.problem(key, "step '%s': '%s' does not apply to a step of kind %s; remove it", d.Label, key.Value, d.Kind)
		default:
			p.problem(key, "step '%s' has an unknown key '%s'%s", d.Label, key.Value, suggest.Hint(key.Value, syntax.allowed))
		}
	}
	required := slices.Clone(syntax.Required)
	if syntax.OnTargets || d.Check != nil {
		required = append(required, "targets")
	}
	for _, key := range required {
		if d.values[key] == nil {
			p.problem(d.node, "step '%s' needs '%s'", d.Label, key)
		}
	}
	if d.Repair != nil && d.Check == nil {
		p.problem(d.values["repair"], "step '%s' has a 'repair' but no 'check' to find anything broken", d.Label)
	}
}

func (p *parser) field(d *draft, syntax Syntax, key, node *yaml.Node) {
	parse := func(typeText string, perTarget bool) Field {
		field := Field{Key: key.Value, Expr: p.expression(node, perTarget), Type: p.parseType(typeText)}
		d.uses = append(d.uses, field.Expr.Variables()...)
		if v, constant := field.Expr.Constant(); constant {
			if err := field.Type.Check(v); err != nil {
				p.problem(node, "step '%s': '%s' %v", d.Label, key.Value, err)
				field.Expr = faulty()
			}
		}
		return field
	}
	if typeText, own := syntax.Keys[key.Value]; own {
		d.Inputs = append(d.Inputs, parse(typeText, syntax.OnTargets))
		return
	}
	switch key.Value {
	case "name", "needs", "watch":
	case "description":
		d.Description = p.text(key, node)
	case "targets":
		d.Targets = parse("Any", false).Expr
	case "when":
		d.When = p.condition(d, node, parse("Any", syntax.OnTargets).Expr)
	case "check":
		d.Check = p.probe(d, key, node, parse("Any", true).Expr)
	case "repair":
		d.Repair = p.probe(d, key, node, parse("Any", true).Expr)
	default:
		d.Controls = append(d.Controls, parse(controlTypes()[key.Value], false))
	}
}

// condition refuses a 'when' that is text: all text is true, even "false".
func (p *parser) condition(d *draft, node *yaml.Node, e *expr.Expr) *expr.Expr {
	v, _ := e.Constant()
	if node.Style == yaml.DoubleQuotedStyle || v != nil && v.TypeName() == "String" {
		p.problem(node, "step '%s': this 'when' is text, which is always true; write it unquoted and starting with $, or in a | block",
			d.Label)
	}
	return e
}

// probe checks the shape of a check or a repair.
func (p *parser) probe(d *draft, key, node *yaml.Node, e *expr.Expr) *expr.Expr {
	if node.Kind != yaml.MappingNode {
		if v, constant := e.Constant(); constant && p.parseType(checkType).Check(v) != nil {
			p.problem(node, "step '%s': '%s' must be a command, or a map with 'task' and 'parameters'; quote a command such as 'true'",
				d.Label, key.Value)
			return faulty()
		}
		return e
	}
	known := []string{"task", "parameters", "with"}
	for member := range p.mapping(node, key.Value) {
		if !slices.Contains(known, member.Value) {
			p.problem(member, "step '%s': '%s' has an unknown key '%s'%s", d.Label, key.Value, member.Value,
				suggest.Hint(member.Value, known))
		}
	}
	if valueOf(node, "with") != nil && (d.Kind != "task" || valueOf(node, "task") != nil || valueOf(node, "parameters") != nil) {
		p.problem(node, "step '%s': 'with' has the %s run the step's own task, so it is only for a task step, "+
			"and does not go with 'task' or 'parameters'", d.Label, key.Value)
		return faulty()
	}
	return e
}

// contentDigest identifies an unnamed step by what it does, whatever its
// layout, targets or controls.
func (d *draft) contentDigest() string {
	digest := sha256.New()
	inputs := slices.SortedFunc(slices.Values(d.Inputs), func(a, b Field) int { return strings.Compare(a.Key, b.Key) })
	for _, input := range inputs {
		fmt.Fprintf(digest, "%q", input.Key)
		digestNode(digest, d.values[input.Key])
	}
	return fmt.Sprintf("%.6x", digest.Sum(nil))
}

func digestNode(digest hash.Hash, node *yaml.Node) {
	fmt.Fprintf(digest, "%q(", node.Value)
	for _, child := range node.Content {
		digestNode(digest, child)
	}
	fmt.Fprint(digest, ")")
}
