// Package graph draws the order of a plan's steps, with the plans that it calls.
package graph

import (
	"fmt"
	"slices"
	"strings"

	"pecdm/cmd/pecdm/internal/inert"
	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

const (
	// maxParts bounds the steps and arrows of a graph, which double with each level of plans that call another twice.
	maxParts = 500_000
	// maxSearch bounds the search for arrows that follow from others. Beyond it they are drawn too.
	maxSearch = 10_000_000
)

// Graph is a plan's steps, and which waits for which.
type Graph struct {
	name  string
	nodes []*node
	edges []edge
}

type node struct {
	id, label string
	// inside holds the steps of the plan that it calls.
	inside []*node
}

// edge is a need or, if watching, a watch.
type edge struct {
	from, to string
	watching bool
}

type builder struct {
	*Graph
	library runner.Library
	count   int
	// searched counts the needs that implied has looked at.
	searched int
}

// Of lays out a plan. A plan that is called by an expression, or that calls itself, is drawn as one step.
func Of(p *plan.Plan, library runner.Library) (*Graph, error) {
	b := &builder{Graph: &Graph{name: p.Name}, library: library}
	b.nodes, _ = b.add(p, nil, nil)
	if b.isFull() {
		return nil, fmt.Errorf("with the plans that it calls, %s has more steps and arrows than the limit of %d; draw one of those instead",
			p.Name, maxParts)
	}
	return b.Graph, nil
}

func (b *builder) isFull() bool { return b.count+len(b.edges) > maxParts }

// add draws a plan whose first steps follow those given, and returns its nodes and its last steps.
func (b *builder) add(p *plan.Plan, after, callers []string) (nodes []*node, last []string) {
	ends, needed := make([][]string, len(p.Steps)), map[int]bool{}
	callers = append(slices.Clip(callers), p.File)
	for i, step := range p.Steps {
		if b.isFull() {
			return nil, nil
		}
		b.count++
		n := &node{id: fmt.Sprint("s", b.count), label: step.Label + "\n" + action(step)}
		nodes, ends[i] = append(nodes, n), []string{n.id}
		if len(step.Needs) == 0 {
			b.link(after, n.id, false)
		}
		for _, need := range step.Needs {
			needed[need] = true
			if watching := slices.Contains(step.Watch, need); watching || !b.implied(p, i, need) {
				b.link(ends[need], n.id, watching)
			}
		}
		if name := object(step); step.Kind == plan.KindPlan && name != "" {
			if called, err := b.library.Plan(name, p); err == nil && len(called.Steps) > 0 && !slices.Contains(callers, called.File) {
				n.inside, ends[i] = b.add(called, ends[i], callers)
			}
		}
	}
	for i := range p.Steps {
		if !needed[i] {
			last = append(last, ends[i]...)
		}
	}
	return nodes, last
}

func (b *builder) link(from []string, to string, watching bool) {
	for _, id := range from {
		b.edges = append(b.edges, edge{from: id, to: to, watching: watching})
	}
}

// implied reports whether a step's need follows from its other needs.
func (b *builder) implied(p *plan.Plan, step, need int) bool {
	seen := map[int]bool{}
	for queue := slices.Clip(p.Steps[step].Needs); len(queue) > 0 && b.searched < maxSearch; queue = queue[1:] {
		b.searched++
		// Needs lie above the step that has them, so none above this one can lead to it.
		if at := queue[0]; at > need && !seen[at] {
			b.searched += len(p.Steps[at].Needs)
			if slices.Contains(p.Steps[at].Needs, need) {
				return true
			}
			seen[at], queue = true, append(queue, p.Steps[at].Needs...)
		}
	}
	return false
}

// object is the value of the step's action key, if that is plain text.
func object(step *plan.Step) string {
	for _, input := range step.Inputs {
		if v, _ := input.Expr.Constant(); input.Key == step.Kind {
			text, _ := v.(value.String)
			return string(text)
		}
	}
	return ""
}

func action(step *plan.Step) string {
	if name := object(step); name != "" && slices.Contains([]string{plan.KindPlan, runner.KindTask, "terraform"}, step.Kind) {
		return step.Kind + " " + name
	}
	return step.Kind
}

// dialect is how a language spells each part, as format strings.
type dialect struct {
	head, node, open, close, need, watch, foot string
	escape                                     *strings.Replacer
}

// Mermaid is the graph as a flowchart.
func (g *Graph) Mermaid() string {
	return g.write(dialect{head: "%%%% %s\nflowchart TD", node: `%s["%s"]`, open: `subgraph in_%s [" "]`, close: "end", need: "%s --> %s", watch: "%s -. watch .-> %s",
		escape: strings.NewReplacer(`"`, "#quot;", "<", "#lt;", "\n", "<br>")})
}

// DOT is the graph for Graphviz.
func (g *Graph) DOT() string {
	return g.write(dialect{head: "digraph \"%s\" {\n  node [shape=box]", node: `%s [label="%s"]`, open: "subgraph cluster_%s {", close: "}", need: "%s -> %s",
		watch: `%s -> %s [style=dashed, label="watch"]`, foot: "}", escape: strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)})
}

func (g *Graph) write(d dialect) string {
	escape := func(text string) string { return d.escape.Replace(inert.Text(text)) }
	lines := []string{fmt.Sprintf(d.head, escape(g.name))}
	var list func(nodes []*node, indent string)
	list = func(nodes []*node, indent string) {
		for _, n := range nodes {
			if n.inside == nil {
				lines = append(lines, indent+fmt.Sprintf(d.node, n.id, escape(n.label)))
				continue
			}
			lines = append(lines, indent+fmt.Sprintf(d.open, n.id))
			list(append([]*node{{id: n.id, label: n.label}}, n.inside...), indent+"  ")
			lines = append(lines, indent+d.close)
		}
	}
	list(g.nodes, "  ")
	for _, e := range g.edges {
		arrow := d.need
		if e.watching {
			arrow = d.watch
		}
		lines = append(lines, "  "+fmt.Sprintf(arrow, e.from, e.to))
	}
	return strings.TrimSpace(strings.Join(append(lines, d.foot), "\n"))
}
