package plan

import (
	"cmp"
	"slices"

	"gopkg.in/yaml.v3"

	"pecdm/runner/document"
	"pecdm/runner/internal/bounds"
)

// item is one step as it is written, and the file that it is written in.
type item struct {
	node *yaml.Node
	file string
	// section is Step's.
	section string
}

// items lists the steps of a 'steps' key, with those of each included file in its place.
// An included step is the plan's own, so moving a step to another file changes neither its path nor its checkpoint.
func (p *parser) items(root, steps *yaml.Node) []item {
	switch {
	case steps == nil:
		p.problem(root, "a plan needs a 'steps' list")
		return nil
	case steps.Kind != yaml.SequenceNode:
		p.problem(steps, "'steps' must be a list, each item starting with '- '")
		return nil
	}
	var all []item
	for _, node := range steps.Content {
		p.stepCount++
		if p.stepCount > bounds.Steps {
			p.refuseSize(node, "the plan has more steps than the limit of %d; give one step many targets, or split the plan", bounds.Steps)
		}
		if p.givenUp() {
			return nil
		}
		if valueOf(node, "include") == nil {
			all = append(all, item{node: node, file: p.file})
		} else {
			all = append(all, p.include(node)...)
		}
	}
	return all
}

// valueOf is nil unless the node is a map with that key.
func valueOf(node *yaml.Node, key string) *yaml.Node {
	for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return nil
}

func (p *parser) include(node *yaml.Node) []item {
	var name, description string
	for key, v := range p.mapping(node, "an include") {
		switch key.Value {
		case "include":
			name = p.text(key, v)
		case "description":
			description = v.Value
		default:
			p.problem(key, "an include takes only a 'description'; put '%s' on the included steps themselves", key.Value)
		}
	}
	if name == "" || p.Include == nil {
		p.problem(node, "'include' needs the name or the file of a list of steps")
		return nil
	}
	file, data, err := p.Include(name)
	if err != nil {
		p.problem(node, "cannot include '%s': %v", name, err)
		return nil
	}
	if slices.Contains(p.included, file) {
		p.problem(node, "%s is already part of this plan; to run the same steps twice, make them a plan and call it", file)
		return nil
	}
	p.included = append(p.included, file)
	p.digest.Write(data)

	includer := p.file
	p.file = file
	defer func() { p.file = includer }()
	items := p.includedItems(data)
	for i := range items {
		items[i].section = cmp.Or(description, items[i].section)
	}
	return items
}

func (p *parser) includedItems(data []byte) []item {
	root, err := document.YAML(p.file, data)
	if err != nil {
		p.add(err)
		return nil
	}
	if root == nil || valueOf(root, "steps") == nil {
		p.add(document.Problem{File: p.file, Line: 1, Msg: "an included file is a map with a 'steps' list"})
		return nil
	}
	known := len(p.problems)
	p.refuseAliases(root)
	if len(p.problems) > known {
		return nil
	}
	for key := range p.mapping(root, "an included file") {
		if key.Value != "steps" && key.Value != "description" {
			p.problem(key, "an included file has only 'description' and 'steps'; move '%s' to the plan that includes it", key.Value)
		}
	}
	return p.items(root, valueOf(root, "steps"))
}

// inherit gives the plan the parameters of another, and the rules that go with them.
// Those that the plan declares itself take the place of any with the same name.
func (p *parser) inherit(plan *Plan, key, node *yaml.Node) {
	name := p.text(key, node)
	if name == "" || p.Plan == nil {
		p.problem(node, "'parameters_from' needs the name or the file of a plan")
		return
	}
	other, err := p.Plan(name)
	if err != nil {
		p.problem(node, "cannot take the parameters of '%s': %v", name, err)
		return
	}
	own := plan.Parameters
	for _, parameter := range other.Parameters {
		if Find(own, parameter.Name) == nil {
			p.declare(&yaml.Node{Value: parameter.Name, Line: node.Line}, "parameter")
			plan.Parameters = append(plan.Parameters, parameter)
		}
	}
	plan.Rules = other.Rules
	p.digest.Write([]byte(other.Digest))
}
