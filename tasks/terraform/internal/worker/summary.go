package worker

import (
	"encoding/json"
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"pecdm/tasks/internal/tf"
)

// summarise keeps what pecdm needs of a plan. Resources that are half made count as tainted.
func summarise(plan *tfjson.Plan, secrets, halfMade []string) Outcome {
	outcome := Outcome{Outputs: map[string]OutputValue{}, Stored: map[string]OutputValue{}, Drifted: len(plan.ResourceDrift) > 0,
		Machines: machinesIn(plan)}
	outcome.Variables = map[string]json.RawMessage{}
	for name, variable := range plan.Variables {
		outcome.Variables[name], _ = json.Marshal(variable.Value) // it was decoded from JSON
	}
	blocks := map[string]*tfjson.ConfigResource{}
	if plan.Config != nil {
		addBlocks(blocks, plan.Config.RootModule, "")
	}
	outcome.Declared = slices.Sorted(maps.Keys(blocks))
	tainted := map[string]bool{}
	if plan.PriorState != nil && plan.PriorState.Values != nil {
		eachResource(plan.PriorState.Values.RootModule, func(resource *tfjson.StateResource) {
			// On Google Cloud and Azure, the plain id is a path that a replacement reuses.
			for _, key := range []string{"id", "instance_id", "virtual_machine_id"} {
				if id, ok := resource.AttributeValues[key].(string); ok && !slices.Contains(outcome.IDs, id) && (key != "instance_id" || resource.Type == "google_compute_instance") {
					outcome.IDs = append(outcome.IDs, id)
				}
			}
			switch {
			case resource.Mode != tfjson.ManagedResourceMode || resource.DeposedKey != "":
			case resource.Tainted || slices.Contains(halfMade, resource.Address):
				tainted[resource.Address] = true
			default:
				outcome.Existing = append(outcome.Existing, resource.Address)
			}
		})
	}
	for _, drift := range plan.ResourceDrift {
		if drift.Change.Actions.Delete() && drift.DeposedKey == "" {
			outcome.Vanished = append(outcome.Vanished, drift.Address)
		}
	}
	hidden := secretsIn(plan, secrets)
	leftover := []tfjson.ActionReason{tfjson.ActionReasonDeleteBecauseNoResourceConfig, tfjson.ActionReasonDeleteBecauseNoModule}
	for _, resource := range plan.ResourceChanges {
		change := Change{Address: resource.Address, Previous: resource.PreviousAddress, Deposed: resource.DeposedKey,
			Action: actionOf(resource), Tainted: tainted[resource.Address] && resource.DeposedKey == "",
			Leftover: slices.Contains(leftover, resource.ActionReason)}
		if change.Action == "" {
			continue
		}
		address, _ := tf.ParseAddress(resource.Address) // Terraform wrote it
		change.Attributes = attributesOf(resource.Change, change.Action, blocks[address.Block().String()], hidden)
		change.Restarts = change.Action == Update && restarts(resource.Type, change.Attributes)
		outcome.Changes = append(outcome.Changes, change)
	}
	for name, change := range plan.OutputChanges {
		outcome.OutputsChange = outcome.OutputsChange || !change.Actions.NoOp()
		if change.Actions.Delete() {
			continue
		}
		before, _ := json.Marshal(change.Before)
		outcome.Stored[name] = OutputValue{Value: before, Sensitive: change.BeforeSensitive == true}
		// They were decoded from JSON a moment ago.
		after, _ := json.Marshal(change.After)
		unknown, _ := json.Marshal(change.AfterUnknown)
		outcome.Outputs[name] = OutputValue{Value: after, Unknown: unknown, Sensitive: change.AfterSensitive == true}
	}
	return outcome
}

// addBlocks adds a module's resource blocks, and those of the modules that it calls, by their addresses.
func addBlocks(blocks map[string]*tfjson.ConfigResource, module *tfjson.ConfigModule, prefix string) {
	if module == nil {
		return
	}
	for _, resource := range module.Resources {
		blocks[prefix+resource.Address] = resource
	}
	for name, call := range module.ModuleCalls {
		addBlocks(blocks, call.Module, prefix+"module."+name+".")
	}
}

func eachResource(module *tfjson.StateModule, visit func(*tfjson.StateResource)) {
	if module == nil {
		return
	}
	for _, resource := range module.Resources {
		visit(resource)
	}
	for _, child := range module.ChildModules {
		eachResource(child, visit)
	}
}

// actionOf is empty for a resource that stays as it is.
func actionOf(resource *tfjson.ResourceChange) Action {
	actions := resource.Change.Actions
	switch {
	case resource.Mode != tfjson.ManagedResourceMode:
		return ""
	case actions.Create():
		return Create
	case actions.Update():
		return Update
	case actions.Delete():
		return Delete
	case actions.Forget():
		return Forget
	case !actions.NoOp():
		// Also for what a later Terraform may invent: the guard should see it.
		return Replace
	case resource.Change.Importing != nil:
		return Import
	case resource.PreviousAddress != "":
		return Move
	}
	return ""
}
