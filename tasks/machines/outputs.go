package machines

import (
	"context"
	"slices"

	"pecdm/runner/value"
)

// asTheyAre takes a 'terraform: plan' result, and returns its outputs. A
// machine that the plan would replace is unknown in those, so where it still
// exists it is given as it was last stored.
func asTheyAre(_ context.Context, args []value.Value) (value.Value, error) {
	hashes, err := Hashes(args, 1)
	if err != nil {
		return nil, err
	}
	return outputsAsTheyAre(hashes[0]), nil
}

func outputsAsTheyAre(result *value.Hash) *value.Hash {
	outputs, before := result.Hash("outputs"), result.Hash("before")
	planned, isList := outputs.Get("nodes").(value.Array)
	if !isList {
		return outputs
	}
	stored, _ := before.Hash("outputs").Get("nodes").(value.Array)
	ids, _ := before.Get("ids").(value.Array)
	nodes := slices.Clone(planned)
	for i, item := range planned {
		node, _ := item.(*value.Hash)
		for _, item := range stored {
			old, _ := item.(*value.Hash)
			same := old.Text("role") == node.Text("role") && value.Text(old.Get("index")) == value.Text(node.Get("index"))
			if !same || node.Text("id") != "" || node.Text("state") == "absent" ||
				!slices.Contains(ids, value.Value(value.String(old.Text("id")))) {
				continue
			}
			current := old.Merge(nil)
			for key, v := range node.All() {
				if _, unknown := v.(value.Unknown); !unknown {
					current.Set(key, v)
				}
			}
			nodes[i] = current
		}
	}
	return outputs.Merge(nil).Set("nodes", nodes)
}
