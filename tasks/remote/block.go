package remote

import (
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/value"
	"pecdm/tasks/project"
)

// block is an apply block on one target.
type block struct {
	code      string
	target    *value.Target
	variables *value.Hash
	hierarchy project.Hierarchy
}

// facts are those that Bolt would compile with.
func (b *block) facts() *value.Hash {
	facts, _ := value.Reveal(b.target.Facts.Merge(nil)).(*value.Hash)
	return facts.Set("bolt", value.Boolean(true))
}

// trusted is $trusted, as Puppet makes it for a node without a certificate.
func (b *block) trusted() *value.Hash {
	name := b.target.String()
	hostname, domain, qualified := strings.Cut(name, ".")
	trusted := textHash("authenticated", "local", "certname", name, "hostname", hostname).Set("domain", nil)
	if qualified {
		trusted.Set("domain", value.String(domain))
	}
	return trusted.Set("extensions", value.NewHash()).Set("external", value.NewHash())
}

// variable reads the top scope as far as it is known here, which is all that Bolt has.
func (b *block) variable(name string) (value.Value, bool) {
	switch name {
	case "facts":
		return b.facts(), true
	case "trusted":
		return b.trusted(), true
	}
	return b.variables.Merge(b.facts()).Lookup(value.String(name))
}

// narrow drops the variables that nothing mentions, and lists the modules that are needed.
func (b *block) narrow(p *project.Project) (modules []string, err error) {
	texts := map[string][]string{}
	for name, v := range b.variables.Without("facts", "trusted", "server_facts").All() {
		texts[name] = textsIn(v)
	}
	var data []string
	for _, file := range slices.Concat(b.hierarchy.Levels...) {
		for _, v := range file.Values.Without("lookup_options").All() {
			data = append(data, textsIn(v)...)
		}
	}
	modules, read, err := p.Needs(b.code, texts, data)
	if err != nil {
		return nil, err
	}
	kept := value.NewHash()
	for _, name := range read {
		kept.Set(name, b.variables.Get(name))
	}
	b.variables = kept
	return modules, nil
}

// textsIn lists the texts of a value that could name a module or a variable.
func textsIn(v value.Value) []string {
	var texts []string
	value.Walk(v, func(part value.Value) {
		switch part := part.(type) {
		case value.String:
			texts = append(texts, string(part))
		case *value.Hash:
			texts = append(texts, part.Keys()...)
		case *value.Target:
			texts = append(texts, textsIn(part.Vars)...)
		default:
			if code, ok := sourceOf(part); ok {
				texts = append(texts, code)
			}
		}
	})
	return texts
}

// data is what own/boltlib reads from its standard input.
func (b *block) data() (*value.Hash, error) {
	variables := value.NewHash()
	for name, v := range b.variables.All() {
		encoded, err := encode(v)
		if err != nil {
			return nil, fmt.Errorf("cannot give $%s to an apply block: %w", name, err)
		}
		variables.Set(name, encoded)
	}
	files := value.Array{}
	for _, file := range slices.Concat(b.hierarchy.Levels...) {
		values, err := encode(file.Values)
		if err != nil {
			return nil, err
		}
		files = append(files, textHash("refusal", file.Refusal).Set("encrypted", value.Strings(file.Encrypted)).Set("values", values))
	}
	facts, err := encode(b.facts())
	if err != nil {
		return nil, fmt.Errorf("cannot give the facts of %s to an apply block: %w", b.target, err)
	}
	data := textHash("name", b.target.String()).Set("facts", facts).Set("variables", variables).
		Set("files", files).Set("unset", value.Strings(b.hierarchy.Unset))
	// A target has all of its vars with it, so it goes only to a block that may ask for it.
	if strings.Contains(b.code, "get_target") {
		target, err := encode(b.target)
		if err != nil {
			return nil, fmt.Errorf("cannot give %s to an apply block: %w", b.target, err)
		}
		data.Set("target", target)
	}
	return data, nil
}
