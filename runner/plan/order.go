package plan

import (
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"pecdm/runner/suggest"
)

// link works out what each step needs, and refuses a circle.
func (p *parser) link(drafts []*draft) {
	positions := map[string]int{}
	for i, d := range drafts {
		if d.Name != "" {
			positions[d.Name] = i
		}
	}
	for i, d := range drafts {
		p.file = d.File
		d.Needs = p.stepList(d, "needs", positions)
		if d.values["needs"] == nil && i > 0 {
			d.Needs = []int{i - 1}
		}
		d.Watch = p.stepList(d, "watch", positions)
		d.Needs = append(d.Needs, d.Watch...)
		for _, variable := range d.uses {
			if position, isStep := positions[variable]; isStep && position < i {
				d.Needs = append(d.Needs, position)
			}
		}
		d.Needs = slices.Compact(slices.Sorted(slices.Values(d.Needs)))
	}
	p.refuseCircles(drafts)
}

// stepList reads a list of step names, or a single one.
func (p *parser) stepList(d *draft, key string, positions map[string]int) []int {
	node := d.values[key]
	if node == nil || isNull(node) {
		return nil
	}
	names := node.Content
	if node.Kind != yaml.SequenceNode {
		names = []*yaml.Node{node}
	}
	var list []int
	for _, name := range names {
		position, ok := positions[name.Value]
		if p.givenUp() {
			return nil
		}
		if !ok {
			p.problem(name, "step '%s': '%s' names no step '%s'%s", d.Label, key, name.Value,
				suggest.Hint(name.Value, slices.Collect(maps.Keys(positions))))
			continue
		}
		list = append(list, position)
	}
	return list
}

// longestCircle is the most steps that a message names.
const longestCircle = 30

func (p *parser) refuseCircles(drafts []*draft) {
	const visiting, visited = 1, 2
	state := make([]int, len(drafts))
	var trail []string
	var visit func(i int)
	visit = func(i int) {
		if p.givenUp() {
			return
		}
		d := drafts[i]
		switch state[i] {
		case visiting:
			p.file = d.File
			circle := append(slices.Clone(trail[slices.Index(trail, d.Label):]), d.Label)
			if len(circle) > longestCircle {
				circle = slices.Concat(circle[:longestCircle-2], []string{"..."}, circle[len(circle)-1:])
			}
			p.problem(d.node, "steps wait for each other: %s (a step without 'needs' needs the one above it)",
				strings.Join(circle, " needs "))
			return
		case visited:
			return
		}
		state[i], trail = visiting, append(trail, d.Label)
		for _, need := range d.Needs {
			visit(need)
		}
		state[i], trail = visited, trail[:len(trail)-1]
	}
	for i := range drafts {
		visit(i)
	}
}
