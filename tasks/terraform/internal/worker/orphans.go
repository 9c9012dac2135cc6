package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"

	"pecdm/tasks/terraform/internal/backup"
)

// A module can look for its own orphans: with this variable set, its data
// sources of this name fill the output of the same name. docs/reference/modules.md has more.
const (
	searchVariable = "find_orphans"
	searchName     = "tagged"
)

// orphans lists what carries the deployment's tag and is not in state.
func (t *terraform) orphans(ctx context.Context) ([]Subject, backup.State, error) {
	state, err := t.state(ctx)
	// A destroy of some resources leaves the others, and with them whatever state does not hold.
	if err != nil || len(t.searchers) == 0 || t.Mode == Destroy && t.Only != nil {
		return nil, state, err
	}
	t.say("looking for resources of this deployment that state does not hold")
	var targets []tfexec.PlanOption
	for _, address := range t.searchers {
		targets = append(targets, tfexec.Target(address))
	}
	shown, err := t.sidePlan(ctx, map[string]json.RawMessage{searchVariable: []byte("true")}, targets...)
	if err != nil {
		return nil, state, fmt.Errorf("cannot tell whether an earlier run left resources that state does not hold: %w", err)
	}
	tagged, err := taggedIn(summarise(shown, nil, nil).Outputs)
	if err != nil {
		return nil, state, fmt.Errorf("cannot tell whether an earlier run left resources that state does not hold: %w", err)
	}
	var found []Subject
	// One that is listed twice is kept where it has an address.
	slices.SortStableFunc(tagged, func(a, b Subject) int { return min(len(b.Address), 1) - min(len(a.Address), 1) })
	for _, object := range tagged {
		held := slices.ContainsFunc(state.Objects, func(o backup.Object) bool { return o.ID == object.ID })
		if !held && !slices.Contains(t.Forgotten, object.ID) && !slices.ContainsFunc(found, func(other Subject) bool { return other.ID == object.ID }) {
			found = append(found, object)
		}
	}
	return found, state, nil
}

// taggedIn reads the answer to a search. A search that gave no answer has not shown that there is nothing.
func taggedIn(outputs map[string]OutputValue) ([]Subject, error) {
	output, answered := outputs[searchName]
	if !answered || output.isUnknown() {
		return nil, fmt.Errorf("the module's output '%s' is missing, or is not known in a plan; "+
			"make it depend on no managed resource", searchName)
	}
	var tagged []Subject
	if err := json.Unmarshal(output.Value, &tagged); err != nil {
		return nil, fmt.Errorf("the module's output '%s' must be a list of {id, address}: %w", searchName, err)
	}
	return tagged, nil
}

// adoptOrphans imports those whose place in state is free, and reports the
// rest. It returns whether it changed the state.
func (t *terraform) adoptOrphans(ctx context.Context) (bool, error) {
	found, state, err := t.orphans(ctx)
	if err != nil {
		return false, err
	}
	return t.adopt(ctx, found, state)
}

func (t *terraform) adopt(ctx context.Context, orphans []Subject, state backup.State) (bool, error) {
	var taken, strays []string
	for _, orphan := range orphans {
		switch {
		// A twin's turn comes once its place is free, and one that was not listed is left.
		case t.Mode == Destroy && orphan.Address != "" && (!slices.Contains(t.doomed, orphan.ID) || state.Holds(orphan.Address) || slices.Contains(taken, orphan.Address)):
			continue
		case orphan.Address == "" || state.Holds(orphan.Address) || slices.Contains(taken, orphan.Address):
			strays = append(strays, orphan.ID)
			continue
		case !t.Lock:
			t.say(fmt.Sprintf("would import %s as %s, rather than create another", orphan.ID, orphan.Address))
		default:
			t.say(fmt.Sprintf("importing %s as %s: it has this deployment's tag", orphan.ID, orphan.Address))
			if err := t.importObject(ctx, orphan); err != nil {
				return true, err
			}
		}
		taken = append(taken, orphan.Address)
	}
	if strays != nil {
		t.say("Warning: these have this deployment's tag, but no place in its state: " + strings.Join(strays, ", ") +
			". Destroy removes those that it can; or delete them in the cloud's console")
	}
	return len(taken) > 0 && t.Lock, nil
}

// withOrphans adds to a destroy's plan the orphans that it will delete, so
// that the operator sees them before saying yes.
func (t *terraform) withOrphans(ctx context.Context, plan Outcome) (Outcome, error) {
	found, _, err := t.orphans(ctx)
	for _, orphan := range found {
		if orphan.Address == "" {
			t.say("Warning: " + orphan.ID + " has this deployment's tag, but no place in its state; delete it in the cloud's console")
			continue
		}
		t.doomed = append(t.doomed, orphan.ID)
		plan.Changes = append(plan.Changes, Change{Address: orphan.Address, Action: Delete, Orphan: orphan.ID})
	}
	return plan, err
}

// destroy applies a destroy's plan, takes in and deletes the orphans that it
// listed, and looks for more.
func (t *terraform) destroy(ctx context.Context, planned Outcome) error {
	// An orphan may be using what the plan deletes, so those whose place is free go with it.
	if t.doomed != nil {
		if _, err := t.adoptOrphans(ctx); err != nil {
			return err
		}
		if _, err := t.plan(ctx); err != nil {
			return err
		}
	}
	for range maxRounds {
		if err := t.applyAll(ctx, planned); err != nil {
			return err
		}
		found, state, err := t.orphans(ctx)
		if err != nil {
			return err
		}
		if adopted, err := t.adopt(ctx, found, state); err != nil {
			return err
		} else if !adopted && slices.ContainsFunc(found, func(orphan Subject) bool { return orphan.Address != "" }) {
			break
		} else if !adopted {
			return nil
		}
		if _, err := t.plan(ctx); err != nil {
			return err
		}
	}
	return errors.New("more resources with this deployment's tag have turned up; run the same command again, which lists them")
}
