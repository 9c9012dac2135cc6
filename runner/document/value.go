package document

import (
	"gopkg.in/yaml.v3"

	"pecdm/runner/value"
)

// YAMLValue parses one document as literal data. An empty document is undef.
func YAMLValue(name string, data []byte) (value.Value, error) {
	root, err := YAML(name, data)
	if err != nil {
		return nil, err
	}
	return Value(name, root)
}

// Value returns a node that YAML produced as literal data, with aliases and
// merge keys applied.
func Value(name string, n *yaml.Node) (value.Value, error) {
	switch n = resolve(n); {
	case n == nil:
		return nil, nil
	case n.Kind == yaml.SequenceNode:
		items := make(value.Array, len(n.Content))
		for i, child := range n.Content {
			var err error
			if items[i], err = Value(name, child); err != nil {
				return nil, err
			}
		}
		return items, nil
	case n.Kind == yaml.MappingNode:
		entries, err := Entries(name, n)
		if err != nil {
			return nil, err
		}
		hash := value.NewHash()
		for _, entry := range entries {
			item, err := Value(name, entry.Value)
			if err != nil {
				return nil, err
			}
			hash.Put(Scalar(entry.Key), item)
		}
		return hash, nil
	}
	return Scalar(n), nil
}

// Entry is one key of a map and its value. Neither is an alias.
type Entry struct{ Key, Value *yaml.Node }

// Entries lists a map's entries in order, with merge keys applied. The map's
// own keys win over merged ones, and an earlier merged map over a later.
func Entries(name string, n *yaml.Node) ([]Entry, error) {
	var entries []Entry
	places := map[value.Value]int{}
	add := func(entry Entry, own bool) {
		key := Scalar(entry.Key)
		if place, seen := places[key]; !seen {
			places[key] = len(entries)
			entries = append(entries, entry)
		} else if own {
			entries[place] = entry
		}
	}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, item := resolve(n.Content[i]), resolve(n.Content[i+1])
		if !isMergeKey(key) {
			add(Entry{key, item}, true)
			continue
		}
		merged, err := mergedEntries(name, key.Line, item)
		if err != nil {
			return nil, err
		}
		for _, entry := range merged {
			add(entry, false)
		}
	}
	return entries, nil
}

func mergedEntries(name string, line int, n *yaml.Node) ([]Entry, error) {
	sources := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		sources = n.Content
	}
	var merged []Entry
	for _, source := range sources {
		if source = resolve(source); source.Kind != yaml.MappingNode {
			return nil, Problem{name, line, "the merge key '<<' needs a map, or a list of maps"}
		}
		entries, err := Entries(name, source)
		if err != nil {
			return nil, err
		}
		merged = append(merged, entries...)
	}
	return merged, nil
}

func resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isMergeKey(key *yaml.Node) bool {
	return key.Style == 0 && key.Value == "<<"
}
