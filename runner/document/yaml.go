package document

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"pecdm/runner/value"
)

// Aliases may add at most maxExpansion values to a document. Text counts as
// one more value for each textUnit bytes.
const (
	maxExpansion = 1_000_000
	textUnit     = 64
)

// YAML parses one document and returns its root, or nil if it is empty.
// Styles, lines and aliases are kept as written.
func YAML(name string, data []byte) (*yaml.Node, error) {
	text, err := cleanText(name, data)
	if err != nil {
		return nil, err
	}
	if countValues(text) > maxValues {
		return nil, tooManyValues(name)
	}
	root, secondLine, err := parseYAML(text)
	switch {
	case err != nil:
		return nil, syntaxProblem(name, text, err)
	case secondLine > 0:
		return nil, Problem{name, secondLine, "a second YAML document starts here; a file holds only one, so remove this '---' or split the file"}
	case root == nil:
		return nil, nil
	}
	check := treeCheck{name: name, bangs: loneBangs(text), anchors: map[*yaml.Node]extent{}}
	if _, err := check.node(root, 0); err != nil {
		return nil, err
	}
	return root, nil
}

// parseYAML returns the first document that has content, and the line of a
// second one, if any.
func parseYAML(text string) (root *yaml.Node, secondLine int, err error) {
	defer func() {
		// yaml.v3 panics on a few malformed inputs.
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
	}()
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, 0, nil
		case err != nil:
			return nil, 0, err
		case len(doc.Content) == 0 || isBlank(doc.Content[0]):
		case root != nil:
			return nil, doc.Line, nil
		default:
			root = doc.Content[0]
		}
	}
}

func isBlank(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Style == 0 && n.Value == ""
}

type position struct{ line, column int }

func (p position) compare(other position) int {
	return cmp.Or(p.line-other.line, p.column-other.column)
}

// loneBangs lists, in order, each "! ". YAML takes one at the start of a value for a tag
// and drops it, which would silently reverse a shell command's meaning.
func loneBangs(text string) []position {
	var bangs []position
	at := position{1, 1}
	for i, r := range text {
		if strings.HasPrefix(text[i:], "! ") {
			bangs = append(bangs, at)
		}
		if at.column++; r == '\n' {
			at = position{at.line + 1, 1}
		}
	}
	return bangs
}

// extent is how large a node is once its aliases are expanded.
type extent struct{ size, height int }

// treeCheck refuses what yaml.v3 parses but nothing should go on to read.
type treeCheck struct {
	name     string
	bangs    []position
	anchors  map[*yaml.Node]extent
	expanded int
}

func (c *treeCheck) node(n *yaml.Node, depth int) (extent, error) {
	if depth > maxDepth {
		return extent{}, tooDeep(c.name, n.Line)
	}
	if n.Kind == yaml.AliasNode {
		return c.alias(n, depth)
	}
	if err := c.tag(n); err != nil {
		return extent{}, err
	}
	if n.Style == 0 && misplacedNoBreakSpace(n.Value) {
		return extent{}, Problem{c.name, n.Line, noBreakSpaceCause}
	}
	total := extent{size: 1 + len(n.Value)/textUnit}
	for _, child := range n.Content {
		part, err := c.node(child, depth+1)
		if err != nil {
			return extent{}, err
		}
		total = extent{total.size + part.size, max(total.height, part.height+1)}
	}
	if n.Anchor != "" {
		c.anchors[n] = total
	}
	if n.Kind == yaml.MappingNode {
		return total, c.keys(n)
	}
	return total, nil
}

func (c *treeCheck) alias(n *yaml.Node, depth int) (extent, error) {
	target, finished := c.anchors[n.Alias]
	c.expanded += target.size
	switch {
	case !finished:
		return extent{}, Problem{c.name, n.Line, fmt.Sprintf("alias *%s is inside the value that it stands for", n.Value)}
	case depth+target.height > maxDepth:
		return extent{}, tooDeep(c.name, n.Line)
	case c.expanded > maxExpansion:
		return extent{}, Problem{c.name, n.Line, fmt.Sprintf("aliases expand to more than the limit of %d values", maxExpansion)}
	}
	return target, nil
}

func (c *treeCheck) tag(n *yaml.Node) error {
	foreign := n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!")
	_, atBang := slices.BinarySearchFunc(c.bangs, position{n.Line, n.Column}, position.compare)
	dropped := n.Kind == yaml.ScalarNode && n.Style == 0 && atBang
	if foreign || dropped {
		return Problem{c.name, n.Line, "YAML reads a leading '!' as a tag, and tags are not supported; put the value in single quotes"}
	}
	return nil
}

func (c *treeCheck) keys(n *yaml.Node) error {
	lines := map[value.Value]int{}
	for i := 0; i < len(n.Content); i += 2 {
		key, line := resolve(n.Content[i]), n.Content[i].Line
		switch {
		case key.Kind != yaml.ScalarNode:
			return Problem{c.name, line, "a list or map cannot be a key; if this is text that starts with '{' or '[', put it in single quotes"}
		case isMergeKey(key):
			continue
		}
		if first, seen := lines[Scalar(key)]; seen {
			return duplicateKey(c.name, line, key.Value, first)
		}
		lines[Scalar(key)] = line
	}
	return nil
}
