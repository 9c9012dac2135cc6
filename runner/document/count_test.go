package document

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"gopkg.in/yaml.v3"
)

func valuesBelow(n *yaml.Node) int {
	count := len(n.Content)
	for _, child := range n.Content {
		count += valuesBelow(child)
	}
	return count
}

func TestValuesAreCountedAsTheParserMakesThem(t *testing.T) {
	texts := []string{
		"-\n-\n- - a\n", "[{a}, {}, [], b: c, 'd,e', \"f\\\",g\", h:i,]\n", "{\"a\":[1,2],\"b\":{\"c\":3}}\n",
		"a: b, c - d # e: [f, g\nh: it's\ni: 1\n", "a: |\n  - b: [c,\n\n  'd\ne: &x [1, *x]\n",
		"- a: >-\n    b: c\n  d: e\n    [f, g\n  h: 'it''s,\n    - i'\n", "---\na:\n  b:\n  - c\n  - d: e\n",
	}
	err := filepath.WalkDir("../../plans", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		data, err := os.ReadFile(path)
		texts = append(texts, string(data))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range texts {
		root, _, err := parseYAML(text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if got, want := countValues(text), valuesBelow(root); got != want {
			t.Errorf("counted %d values, want %d, in %.200q", got, want, text)
		}
	}
}
