package engine

import (
	"context"
	"fmt"
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/inventory"
	"pecdm/tasks/machines"
)

// withNodes puts the deployment's nodes in place of the words that mean them.
func (e *Engine) withNodes(ctx context.Context, loaded *inventory.Inventory, targets value.Value) (value.Value, error) {
	var parts value.Array
	switch targets := targets.(type) {
	case value.Array:
		parts = slices.Clone(targets)
	case value.String:
		words := inventory.Words(string(targets))
		if !slices.ContainsFunc(words, func(word string) bool { return e.meansNodes(ctx, loaded, word) }) {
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

// meansNodes is true for a group by role, unless that is the user's own. The inventory that
// pecdm wrote is not asked, since it may be out of date or another deployment's. A hook
// runs just as that changes, and so gets the nodes by every name that the file has for them.
func (e *Engine) meansNodes(ctx context.Context, loaded *inventory.Inventory, word string) bool {
	ours := slices.Contains(machines.Groups(), word) && e.config.Deployment.Variables() != nil
	if e.config.Hooks != nil {
		ours = machines.IsNodeWord(word) || machines.Select(e.Module.Latest(), word) != nil
	}
	if !ours || word == "all" {
		return ours
	}
	// A plugin that fails may have had the word, and is reported when the inventory is asked for it.
	if err := loaded.Discover(ctx, word); err != nil || !loaded.Defines(word) {
		return err == nil
	}
	members, err := loaded.Resolve(ctx, value.String(word))
	isOneNode := len(members) == 1 && slices.Contains(members[0].Names(), word)
	return err == nil && (e.written.HasGroup(word, members) || e.written.Author != "" && isOneNode)
}

// loadInventory also notes whether pecdm wrote it. A file that the user has named counts as the user's own.
func (e *Engine) loadInventory(ctx context.Context) (*inventory.Inventory, error) {
	options := e.config.Inventory
	options.ProjectFile, options.Modules = e.Project.File(), taskPlugins{e}
	if options.File == "" && options.Text == "" && options.ProjectDir != "" {
		e.written = machines.ReadWritten(options.ProjectDir)
	}
	return inventory.Load(ctx, options)
}

// isListed reports whether the inventory has the node, and not at an address that pecdm wrote and that it no longer has.
func (e *Engine) isListed(ctx context.Context, loaded *inventory.Inventory, node *value.Target) bool {
	if listed := mayList(ctx, loaded, node.Name); !listed || e.written.Author == "" {
		return listed
	}
	listed, err := loaded.Resolve(ctx, value.String(node.Name))
	return err == nil && listed[0].Settings.Text("host") == node.Settings.Text("host")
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
		case e.isListed(ctx, loaded, node):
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
