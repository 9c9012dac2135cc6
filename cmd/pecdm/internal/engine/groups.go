package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"pecdm/runner/value"
	"pecdm/tasks/inventory"
	"pecdm/tasks/machines"
	"pecdm/tasks/spec"
)

// Words splits a list of targets as the inventory does.
func Words(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// withNodes puts the deployment's nodes in place of the words that mean them.
func (e *Engine) withNodes(ctx context.Context, loaded *inventory.Inventory, targets value.Value) (value.Value, error) {
	var parts value.Array
	switch targets := targets.(type) {
	case value.Array:
		parts = slices.Clone(targets)
	case value.String:
		words := Words(string(targets))
		if !slices.ContainsFunc(words, func(word string) bool { return e.meansNodes(loaded, word) }) {
			return targets, nil
		}
		if len(words) == 1 {
			return e.nodesFor(ctx, loaded, words[0])
		}
		parts = value.Strings(words)
	default:
		return targets, nil
	}
	for i, part := range parts {
		var err error
		parts[i], err = e.withNodes(ctx, loaded, part)
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// meansNodes is true for a group by role that the user's inventory does not have. A hook has no
// inventory that pecdm wrote, which is out of date by then, and so gets the nodes by their names too.
func (e *Engine) meansNodes(loaded *inventory.Inventory, word string) bool {
	isGroup := slices.Contains(machines.Groups(), word)
	if e.config.Hooks == nil {
		return isGroup && e.config.Deployment.Variables() != nil && (!loaded.Defines(word) || e.hasOthersInventory())
	}
	if word == "all" {
		return len(e.Module.Latest()) > 0
	}
	isAlias := new(spec.Alias).UnmarshalText([]byte(word)) == nil
	return !loaded.Defines(word) && (isGroup || isAlias || machines.Select(e.Module.Latest(), word) != nil)
}

// hasOthersInventory reports whether the inventory is one that pecdm wrote for another deployment, and is used only for being there.
func (e *Engine) hasOthersInventory() bool {
	options := e.config.Inventory
	if options.File != "" || options.Text != "" {
		return false
	}
	author := machines.InventoryAuthor(options.ProjectDir)
	return author != "" && author != e.config.Deployment.ID()
}

func (e *Engine) nodesFor(ctx context.Context, loaded *inventory.Inventory, word string) (value.Array, error) {
	if e.config.Hooks == nil && e.Module.Latest() == nil {
		err := e.findMachines(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot find the deployment's %s: %w", word, err)
		}
	}
	nodes := value.Array{}
	for _, node := range machines.Select(e.Module.Latest(), word) {
		switch {
		case e.config.Hooks != nil:
			nodes = append(nodes, node)
		case loaded.Lists(node.Name) && !e.hasOthersInventory():
			nodes = append(nodes, value.String(node.Name))
		case node.Presence != value.Running:
			return nil, fmt.Errorf("%s, one of the deployment's %s, is not running; 'pecdm status' tells what to do", node, word)
		default:
			// As an entry of the inventory, it takes flags such as --run-as.
			config := value.NewHash().Set("transport", value.String("ssh")).Set("ssh", node.Settings)
			entry := value.NewHash().Set("name", value.String(node.Name)).Set("alias", value.String(node.Label)).
				Set("config", config).Set("vars", node.Vars)
			if node.ID != "" {
				entry.Set("id", value.String(node.ID))
			}
			nodes = append(nodes, entry)
		}
	}
	return nodes, nil
}
