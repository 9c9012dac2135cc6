package inventory

import (
	"context"

	"pecdm/runner/value"
)

// effort is what it takes to have a plugin answer.
type effort int

const (
	// reading a file or a variable troubles nobody, and so is always tried.
	reading effort = iota
	// pulling has Terraform fetch a state.
	pulling
	// running starts a task, or asks a question.
	running
)

// lookup is an item of a group's targets or groups that cannot be named until plugins have answered.
type lookup struct {
	item *node
	// references is the item itself, or those among its name, uri, id and aliases.
	references  []*node
	effort      effort
	group       *group
	listsGroups bool
	// target is the one target that it describes, if that is written out. Otherwise it may list any.
	target string
}

// lookupOf returns a lookup without references for an item that needs no plugin.
func (i *Inventory) lookupOf(g *group, key string, item *node) lookup {
	l := lookup{item: item, group: g, listsGroups: key == "groups"}
	switch {
	case item.isReference:
		l.references = []*node{item}
	case l.listsGroups:
		l.references = item.get("name").references()
	default:
		for _, part := range []string{"name", "uri", "id", "resource_id", "alias"} {
			l.references = append(l.references, item.get(part).references()...)
		}
		l.target, _ = item.get("name").text("name") // a wrong type is reported once the entry is read
	}
	for _, reference := range l.references {
		l.effort = max(l.effort, i.effortOf(reference, 0))
	}
	return l
}

// references lists the outermost references in n.
func (n *node) references() []*node {
	if n == nil {
		return nil
	}
	if n.isReference {
		return []*node{n}
	}
	var found []*node
	for _, item := range n.items {
		found = append(found, item.references()...)
	}
	for _, f := range n.fields {
		found = append(found, f.node.references()...)
	}
	return found
}

// effortOf counts the plugins in a reference's options and settings too.
func (i *Inventory) effortOf(reference *node, depth int) effort {
	name, _ := reference.get("_plugin").text("_plugin")
	settings := i.settings[name]
	if depth > maxNesting || name != "env_var" && name != "yaml" && name != "terraform" || settings != nil && settings.isReference {
		return running
	}
	options := (&node{kind: mapKind, fields: reference.fields}).over(settings)
	most := reading
	if backend := options.get("backend"); name == "terraform" && backend != nil && backend.scalar != value.String("local") {
		most = pulling
	}
	for _, inner := range options.references() {
		most = max(most, i.effortOf(inner, depth+1))
		if most == running {
			break
		}
	}
	return most
}

// hasAnswered asks the plugins of a lookup that only reads. A failure is kept for whoever needs the answer.
func (i *Inventory) hasAnswered(ctx context.Context, l lookup) bool {
	if _, tried := i.tried[l.item]; !tried && l.effort == reading {
		i.try(ctx, l)
	}
	err, tried := i.tried[l.item]
	return tried && err == nil
}

func (i *Inventory) try(ctx context.Context, l lookup) {
	// What is inside a list of targets or groups waits for its own turn.
	ask := i.resolve
	if l.item.isReference {
		ask = i.answer
	}
	var err error
	for _, reference := range l.references {
		if err == nil {
			_, err = ask(ctx, reference)
		}
	}
	if ctx.Err() == nil {
		i.tried[l.item] = err
	}
}

// plugin names the lookup's first plugin.
func (l lookup) plugin() string { return value.Text(l.references[0].get("_plugin").value()) }
