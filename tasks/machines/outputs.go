package machines

import (
	"context"
	"slices"
	"strings"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// asTheyAre is OutputsAsTheyAre for plans.
func asTheyAre(_ context.Context, args []value.Value) (value.Value, error) {
	hashes, err := Hashes(args, 1)
	if err != nil {
		return nil, err
	}
	return OutputsAsTheyAre(hashes[0]), nil
}

// OutputsAsTheyAre takes a 'terraform: plan' result, and returns its outputs. A machine that the plan
// would replace is unknown in those, so where it still exists it is given as it was last stored.
func OutputsAsTheyAre(result *value.Hash) *value.Hash {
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
		nodes[i] = withPresentAddress(node, result)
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
	return withPresentConsole(outputs.Merge(nil).Set("nodes", nodes), before.Hash("outputs"))
}

// withPresentConsole puts the primary's present address in the stored URL, if the plan has made that unknown.
func withPresentConsole(outputs, stored *value.Hash) *value.Hash {
	first := spec.Alias{Role: spec.Primary}
	was, is := nodeOf(stored, first).Text("address"), nodeOf(outputs, first).Text("address")
	if _, unknown := outputs.Get("console_url").(value.Unknown); !unknown || was == "" || is == "" || stored.Text("console_url") == "" {
		return outputs
	}
	return outputs.Set("console_url", value.String(strings.Replace(stored.Text("console_url"), was, is, 1)))
}

// withPresentAddress is for a node that the plan would resize on AWS. The
// restart gives it another public address, so the outputs lack the one that it has.
func withPresentAddress(node, result *value.Hash) *value.Hash {
	if _, unknown := node.Get("address").(value.Unknown); !unknown {
		return node
	}
	for _, change := range hashesIn(result.Get("changes")) {
		if change.Text("action") != "update" || !strings.HasSuffix(change.Text("address"), "."+string(firstAlias(node).FirstSlot())) {
			continue
		}
		for _, attribute := range hashesIn(change.Get("attributes")) {
			if attribute.Text("name") == "public_ip" {
				return node.Merge(nil).Set("address", attribute.Get("old"))
			}
		}
	}
	return node
}

// nodeOf finds, in a module's outputs, the node that it made for a role. It is nil if there is none.
func nodeOf(outputs *value.Hash, first spec.Alias) *value.Hash {
	for _, node := range hashesIn(value.Reveal(outputs.Get("nodes"))) {
		if firstAlias(node) == first {
			return node
		}
	}
	return nil
}
