package terraform

import (
	"encoding/json"
	"maps"
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/terraform/internal/worker"
)

// encodeVariables returns the variables as JSON, and the secrets among them.
func encodeVariables(variables *value.Hash) (encoded map[string]json.RawMessage, secrets []string) {
	encoded = map[string]json.RawMessage{}
	for name, v := range variables.All() {
		encoded[name] = value.JSON(value.Reveal(v))
	}
	value.Walk(variables, func(part value.Value) {
		if sensitive, ok := part.(value.Sensitive); ok {
			value.Walk(sensitive.Secret, func(inner value.Value) {
				switch inner.(type) {
				case value.String, value.Integer:
					secrets = append(secrets, value.Text(inner))
				}
			})
		}
	})
	return encoded, secrets
}

// result is a step's value: its outputs and its changes, or its failure.
func result(outcome worker.Outcome) *value.Hash {
	if outcome.Failure != "" {
		return value.NewHash().Set("_error", (&value.Error{Kind: "pecdm/terraform-error", Msg: outcome.Failure}).Data())
	}
	changes := value.Array{}
	for _, change := range outcome.Changes {
		changes = append(changes, value.NewHash().Set("address", value.String(change.Address)).Set("action", value.String(change.Action)).
			Set("tainted", value.Boolean(change.Tainted)).Set("deposed", value.Boolean(change.Deposed != "")).Set("leftover", value.Boolean(change.Leftover)).
			Set("description", value.String(change.String())))
	}
	return value.NewHash().Set("outputs", outputsOf(outcome.Outputs)).Set("changes", changes)
}

// plannedResult is result, with how things stand before the plan.
func plannedResult(outcome worker.Outcome) *value.Hash {
	return result(outcome).Set("before", value.NewHash().Set("outputs", outputsOf(outcome.Stored)).Set("ids", value.Strings(outcome.IDs)))
}

func outputsOf(encoded map[string]worker.OutputValue) *value.Hash {
	outputs := value.NewHash()
	for _, name := range slices.Sorted(maps.Keys(encoded)) {
		output := encoded[name]
		// Terraform wrote both, and leaves out what is null.
		known, _ := value.ParseJSON(output.Value)
		mask, _ := value.ParseJSON(output.Unknown)
		v := withUnknowns(known, mask)
		if _, unknown := v.(value.Unknown); output.Sensitive && !unknown {
			v = value.Sensitive{Secret: v}
		}
		outputs.Set(name, v)
	}
	return outputs
}

// withUnknowns puts value.Unknown wherever Terraform's mask is true.
func withUnknowns(known, mask value.Value) value.Value {
	switch mask := mask.(type) {
	case value.Boolean:
		if mask {
			return value.Unknown{Source: "Terraform's apply"}
		}
	case value.Array:
		items, _ := known.(value.Array)
		for i := range min(len(items), len(mask)) {
			items[i] = withUnknowns(items[i], mask[i])
		}
	case *value.Hash:
		fields, _ := known.(*value.Hash)
		fields = fields.Merge(nil)
		for key, inner := range mask.All() {
			fields.Set(key, withUnknowns(fields.Get(key), inner))
		}
		return fields
	}
	return known
}
