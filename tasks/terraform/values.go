package terraform

import (
	"encoding/json"
	"maps"
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/terraform/internal/worker"
)

const failureKind = "pecdm/terraform-error"

// encodeValues gives a map's values as JSON, with its secrets in clear.
func encodeValues(values *value.Hash) map[string]json.RawMessage {
	encoded := map[string]json.RawMessage{}
	for name, v := range values.All() {
		encoded[name] = value.JSON(value.Reveal(v))
	}
	return encoded
}

func secretsIn(inputs value.Value) []string {
	var secrets []string
	value.Walk(inputs, func(part value.Value) {
		if sensitive, ok := part.(value.Sensitive); ok {
			value.Walk(sensitive.Secret, func(inner value.Value) {
				switch inner.(type) {
				case value.String, value.Integer:
					secrets = append(secrets, value.Text(inner))
				}
			})
		}
	})
	return secrets
}

// result is a step's value: its outputs and its changes, or its failure.
func (w *work) result(outcome worker.Outcome) *value.Hash {
	if outcome.Failure != "" {
		return value.NewHash().Set("_error", (&value.Error{Kind: failureKind, Msg: outcome.Failure}).Data())
	}
	changes := value.Array{}
	for _, change := range outcome.Changes {
		changes = append(changes, w.changeData(change))
	}
	return value.NewHash().Set("outputs", outputsOf(outcome.Outputs)).Set("changes", changes).
		Set("workspace", value.String(w.request.Workspace))
}

func (w *work) changeData(change worker.Change) *value.Hash {
	attributes := value.Array{}
	for _, attribute := range change.Attributes {
		attributes = append(attributes, value.NewHash().
			Set("name", value.String(attribute.Name)).
			Set("old", decode(attribute.Old)).
			Set("new", decode(attribute.New)).
			Set("sensitive", value.Boolean(attribute.Sensitive)).
			Set("unknown", value.Boolean(attribute.Unknown)).
			Set("forces_replacement", value.Boolean(attribute.Forces)).
			Set("description", value.String(describeAttribute(change.Action, attribute))))
	}
	return value.NewHash().
		Set("address", value.String(change.Address)).
		Set("role", textOrNil(w.nameOf(change.Address))).
		Set("action", value.String(change.Action)).
		Set("tainted", value.Boolean(change.Tainted)).
		Set("deposed", value.Boolean(change.Deposed != "")).
		Set("leftover", value.Boolean(change.Leftover)).
		Set("restarts", value.Boolean(change.Restarts)).
		Set("description", value.String(change.String())).
		Set("attributes", attributes)
}

// plannedResult is result, with how things stand before the plan, and the sizes of its machines.
func (w *work) plannedResult(outcome worker.Outcome) *value.Hash {
	machines := value.Array{}
	for _, machine := range outcome.Machines {
		machines = append(machines, value.NewHash().Set("address", value.String(machine.Address)).
			Set("planned", sizeData(machine.Planned)).Set("found", sizeData(machine.Found)).Set("stored", sizeData(machine.Stored)))
	}
	before := value.NewHash().Set("outputs", outputsOf(outcome.Stored)).Set("ids", value.Strings(outcome.IDs))
	return w.result(outcome).Set("before", before).Set("machines", machines)
}

func sizeData(size worker.Size) *value.Hash {
	data := value.NewHash().Set("size", textOrNil(size.Type)).Set("disk", nil)
	if size.Disk > 0 {
		data.Set("disk", value.Integer(size.Disk))
	}
	return data
}

func textOrNil(text string) value.Value {
	if text == "" {
		return nil
	}
	return value.String(text)
}

// decode reads JSON that Terraform or a worker wrote. They leave out what is null.
func decode(data json.RawMessage) value.Value {
	v, _ := value.ParseJSON(data)
	return v
}

func outputsOf(encoded map[string]worker.OutputValue) *value.Hash {
	outputs := value.NewHash()
	for _, name := range slices.Sorted(maps.Keys(encoded)) {
		output := encoded[name]
		v := withUnknowns(decode(output.Value), decode(output.Unknown))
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
