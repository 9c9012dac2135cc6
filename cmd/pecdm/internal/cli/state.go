package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/terraform"
)

// startTerraform readies a state command, and gives its --dir.
func (inv *invocation) startTerraform(ctx context.Context, changes bool) (dir string, err error) {
	if err := inv.requireDeployment(changes); err != nil {
		return "", err
	}
	if d := inv.deployment; changes && !d.Destroyed().IsZero() {
		return "", fmt.Errorf("deployment '%s' was destroyed at %s, and has no state to change", d.Name,
			d.Destroyed().Format(time.RFC3339))
	}
	e, err := inv.startEngine(ctx)
	if err != nil {
		return "", err
	}
	// On a colleague's machine, no run may have put the module in place yet.
	if err := e.Module.CheckOutSaved(); err != nil {
		return "", err
	}
	if inv.flags.dir == "" {
		return "", nil
	}
	return filepath.Clean(inv.absolute(inv.flags.dir)), nil
}

// oneState opens the one state that is meant.
func (inv *invocation) oneState(ctx context.Context, changes bool) (*terraform.State, terraform.Workspace, error) {
	dir, err := inv.startTerraform(ctx, changes)
	if err != nil {
		return nil, terraform.Workspace{}, err
	}
	workspace, err := inv.manager.Engine.Terraform.ChooseWorkspace(ctx, dir, inv.flags.workspace)
	if err != nil {
		return nil, workspace, err
	}
	if workspace.Name != "default" {
		inv.console.Say("In %s:", workspace.String())
	}
	state, err := inv.manager.Engine.Terraform.OpenState(ctx, workspace)
	return state, workspace, err
}

// changeState runs a change on that state.
func (inv *invocation) changeState(ctx context.Context, change func(*terraform.State) (done string, err error)) error {
	state, workspace, err := inv.oneState(ctx, true)
	if err != nil {
		return err
	}
	done, err := change(state)
	if err != nil {
		return err
	}
	inv.console.Say("%s", done)
	inv.printResult(texts("dir", workspace.Dir, "workspace", workspace.Name).Set("ok", value.Boolean(true)))
	return nil
}

func (inv *invocation) stateImport(ctx context.Context, words []string) error {
	if len(words) != 2 {
		return errors.New("give the resource's address and its id, as in: pecdm state import aws_key_pair.pe my-key")
	}
	return inv.changeState(ctx, func(state *terraform.State) (string, error) {
		return fmt.Sprintf("%s is in state as %s.", words[1], words[0]), state.Import(ctx, words[0], words[1], inv.flags.replace)
	})
}

func (inv *invocation) stateForget(ctx context.Context, words []string) error {
	if len(words) != 1 {
		return errors.New("give one resource's or module's address; 'pecdm state show' lists them")
	}
	return inv.changeState(ctx, func(state *terraform.State) (string, error) {
		stakes := "Terraform would lose track of " + words[0] + ", and nothing would delete it."
		if err := (operator{inv}).confirmYes(ctx, stakes, nil); err != nil {
			return "", err
		}
		// The last backup is of the state without it.
		const undo = "To undo that, give 'pecdm state restore' the last backup but one; 'pecdm state history' lists them."
		return words[0] + " is forgotten. " + undo, state.Forget(ctx, words[0])
	})
}

func (inv *invocation) stateUnlock(ctx context.Context, words []string) error {
	if len(words) > 1 {
		return errors.New("give one lock's id")
	}
	if len(words) == 0 {
		// Taking the deployment shows that nobody holds it, or says who does.
		if err := inv.requireDeployment(true); err != nil {
			return err
		}
		inv.console.Say("No run holds the deployment: its lock or lease ends with its holder. " +
			"For a lock in Terraform's backend, give the id that the stopped run printed.")
		inv.printResult(value.NewHash().Set("ok", value.Boolean(true)))
		return nil
	}
	return inv.changeState(ctx, func(state *terraform.State) (string, error) {
		const stakes = "If the run that holds this lock is alive, releasing it can corrupt the state."
		if err := (operator{inv}).confirmYes(ctx, stakes, nil); err != nil {
			return "", err
		}
		return "The lock is released.", state.Unlock(ctx, words[0])
	})
}

func (inv *invocation) stateRestore(ctx context.Context, words []string) error {
	if len(words) > 1 {
		return errors.New("name one backup; 'pecdm state history' lists them")
	}
	return inv.changeState(ctx, func(state *terraform.State) (string, error) {
		if inv.flags.newBackend {
			state.UseNewBackend()
		}
		name, err := state.Resolve(strings.Join(words, ""))
		if err == nil {
			err = operator{inv}.confirmYes(ctx, "From here on, Terraform's state would be the one called '"+name+"'. "+
				"The present one is kept among the backups.", nil)
		}
		if err != nil {
			return "", err
		}
		return "Terraform's state is now '" + name + "'.", state.Restore(ctx, name)
	})
}

// listState prints a table for each Terraform workspace, and returns them as JSON.
func (inv *invocation) listState(ctx context.Context, key string, list func(*terraform.State) ([]*value.Hash, error)) (value.Array, error) {
	dir, err := inv.startTerraform(ctx, false)
	if err != nil {
		return nil, err
	}
	workspaces, err := inv.manager.Engine.Terraform.ChooseWorkspaces(ctx, dir, inv.flags.workspace)
	if err != nil {
		return nil, err
	}
	all := value.Array{}
	for _, workspace := range workspaces {
		state, err := inv.manager.Engine.Terraform.OpenState(ctx, workspace)
		if err != nil {
			return nil, err
		}
		rows, err := list(state)
		if err != nil {
			return nil, err
		}
		inv.console.Print("Terraform in %s: %d %s", workspace.String(), len(rows), key)
		all = append(all, texts("dir", workspace.Dir, "workspace", workspace.Name).Set(key, inv.printRows(rows)))
	}
	return all, nil
}

// printRows prints hashes with the same keys as a table, and returns them as a list.
func (inv *invocation) printRows(rows []*value.Hash) value.Array {
	listed := value.Array{}
	var table [][]string
	for i, row := range rows {
		if i == 0 {
			table = append(table, append([]string{""}, strings.Fields(strings.ToUpper(strings.Join(row.Keys(), " ")))...))
		}
		cells := []string{""}
		for _, cell := range row.All() {
			cells = append(cells, value.Text(cell))
		}
		table, listed = append(table, cells), append(listed, row)
	}
	inv.console.Table(table)
	return listed
}

func (inv *invocation) stateHistory(ctx context.Context, _ []string) error {
	folders, err := inv.listState(ctx, "backups", func(state *terraform.State) (rows []*value.Hash, err error) {
		copies, err := state.History()
		for _, c := range copies {
			if c.Damaged {
				inv.console.Warn("the backup '" + c.Name + "' is damaged or cut short, so what it held is not known, " +
					"and it cannot be restored")
			}
			rows = append(rows, value.NewHash().Set("name", value.String(c.Name)).Set("serial", value.Integer(c.Serial)).
				Set("resources", value.Integer(c.Resources)).Set("lineage", value.String(c.Lineage)))
		}
		return rows, err
	})
	if err == nil {
		inv.printResult(value.NewHash().Set("terraform", folders))
	}
	return err
}

func (inv *invocation) stateShow(ctx context.Context, _ []string) error {
	folders, err := inv.listState(ctx, "resources", func(state *terraform.State) (rows []*value.Hash, err error) {
		objects, err := state.Objects(ctx)
		for _, o := range objects {
			notes := map[string]bool{"protected": o.Protected && o.Deposed == "", "tainted": o.Tainted,
				"deposed " + o.Deposed: o.Deposed != ""}
			var noted []string
			for note, applies := range notes {
				if applies {
					noted = append(noted, note)
				}
			}
			slices.Sort(noted)
			rows = append(rows, value.NewHash().Set("address", value.String(o.Address)).Set("id", value.String(o.ID)).
				Set("notes", value.String(strings.Join(noted, ", "))))
		}
		return rows, err
	})
	if err != nil {
		return err
	}
	checkpoints, err := runner.Checkpoints(inv.deployment.Journal())
	if err != nil {
		return err
	}
	var rows []*value.Hash
	for _, c := range checkpoints {
		rows = append(rows, value.NewHash().Set("step", value.String(c.Step)).Set("target", value.String(c.Target)).
			Set("status", value.String(c.Status)))
	}
	d, roles := inv.deployment, value.NewHash()
	for _, slot := range slices.Sorted(maps.Keys(d.Roles())) {
		roles.Set(string(slot), value.String(d.Roles()[slot].String()))
	}
	phase := string(d.Phase())
	if !d.Stopped().IsZero() {
		phase = "stopped"
	}
	if phase != "" {
		inv.console.Print("Phase: %s", phase)
	}
	inv.console.Print("Checkpoints: %d", len(rows))
	inv.printResult(texts("id", d.ID(), "phase", phase).Set("roles", roles).Set("parameters", d.Parameters()).
		Set("terraform", folders).Set("checkpoints", inv.printRows(rows)))
	return nil
}

// unfinishedObjects lists, from the plans of a run, what an earlier apply left
// tainted, deposed or over.
func unfinishedObjects(entries []runner.Entry) value.Array {
	found := value.Array{}
	for _, e := range entries {
		changes, _ := e.Result.Get("changes").(value.Array)
		for _, item := range changes {
			change, _ := item.(*value.Hash)
			for _, condition := range []string{"tainted", "deposed", "leftover"} {
				if e.Outcome != runner.Ran && change.Get(condition) == value.Boolean(true) {
					found = append(found, value.NewHash().Set("address", change.Get("address")).Set("condition", value.String(condition)))
				}
			}
		}
	}
	return found
}
