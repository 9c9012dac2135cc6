package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/runner/value"
	"pecdm/tasks/inventory"
)

func (inv *invocation) loadInventory(ctx context.Context) (*inventory.Inventory, error) {
	e, err := inv.startEngine(ctx)
	if err != nil {
		return nil, err
	}
	return e.Inventory()
}

func (inv *invocation) inventoryShow(ctx context.Context, words []string) error {
	if len(words) > 0 {
		return errors.New("'pecdm inventory show' takes no argument; choose targets with --targets")
	}
	loaded, err := inv.loadInventory(ctx)
	if err != nil {
		return err
	}
	chosen := []string{"all"}
	if len(inv.flags.targets.Value()) > 0 {
		chosen, err = inv.targetWords(ctx)
		if err != nil {
			return err
		}
	}
	targets, err := inv.manager.Engine.Resolve(ctx, value.Strings(chosen))
	if err != nil {
		return err
	}
	listed, others := value.Array{}, value.Array{}
	for _, target := range targets {
		if loaded.Lists(target.Name) {
			listed = append(listed, inv.showTarget(loaded, target, ""))
		} else {
			others = append(others, inv.showTarget(loaded, target, " (not in the inventory)"))
		}
	}
	source, usual := loaded.Source()
	inv.console.Say("%d in all: %d from %s, and %d others.", len(targets), len(listed), cmp.Or(source, "the inventory"), len(others))
	counted := func(targets value.Array) *value.Hash {
		return value.NewHash().Set("count", value.Integer(len(targets))).Set("targets", targets)
	}
	inv.printResult(value.NewHash().Set("adhoc", counted(others)).
		Set("inventory", counted(listed).Set("file", value.String(source)).Set("default", value.String(usual))).
		Set("targets", slices.Concat(listed, others)).Set("count", value.Integer(len(targets))))
	return nil
}

// showTarget prints a target, and returns what stands for it in JSON.
func (inv *invocation) showTarget(loaded *inventory.Inventory, target *value.Target, note string) value.Value {
	inv.console.Print("%s%s", target, note)
	if !inv.flags.detail {
		return target
	}
	detail := loaded.Detail(target)
	inv.console.Print("%s", console.Indent("  ", inv.console.Show(detail.Without("name"))))
	return detail
}

func (inv *invocation) groupShow(ctx context.Context, words []string) error {
	if len(words) > 0 {
		return errors.New("'pecdm group show' takes no argument; 'pecdm inventory show --targets GROUP' lists a group's targets")
	}
	loaded, err := inv.loadInventory(ctx)
	if err != nil {
		return err
	}
	groups, err := loaded.Groups(ctx)
	if err != nil {
		return err
	}
	inv.console.Print("%s", strings.Join(groups, "\n"))
	inv.printResult(value.NewHash().Set("count", value.Integer(len(groups))).Set("groups", value.Strings(groups)))
	return nil
}
