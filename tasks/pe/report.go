package pe

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/machines"
	"pecdm/tasks/spec"
)

// report joins the machines, the results of pecdm::health and, if given, those of
// pecdm::replication and pecdm::survey into what the deployment commands print. A node
// that was not asked has no health.
func report(_ context.Context, args []value.Value) (value.Value, error) {
	if len(args) < 2 || len(args) > 4 {
		return nil, errors.New("expects the machines, the results of pecdm::health, " +
			"and optionally those of pecdm::replication and pecdm::survey")
	}
	hashes, err := machines.Hashes(args[:1], 1)
	if err != nil {
		return nil, err
	}
	if unknown, ok := value.Find[value.Unknown](value.Array(args[1:])); ok {
		return nil, unknown
	}
	args = append(slices.Clip(args), nil, nil)
	healths, _ := args[1].(value.ResultSet)
	replications, _ := args[2].(value.ResultSet)
	t, err := readTopology(hashes[0], args[3])
	if err != nil {
		return nil, err
	}
	successor := t.where(func(n *node) bool { return n.role != primary && n.liveRole() == primary }).name()
	described := value.Array{}
	for _, n := range t.nodes {
		node := describeNode(n.Target, resultOf(healths, n.Target))
		switch {
		case n.Name == successor:
			node.Set("role", value.String(primary))
		case n.role == primary && (successor != "" || n.liveRole() == replica):
			node.Set("role", value.String(map[spec.Role]string{primary: "former primary", replica: "replica"}[n.liveRole()]))
			degrade(node, "there has been a failover to "+cmp.Or(successor, "the replica"))
		case n.role == replica && len(replications) > 0:
			describeReplication(node, replications[0])
		}
		described = append(described, node)
	}
	if t.former != nil {
		described = append(described, describeFormer(t.former))
	}
	return value.NewHash().
		Set("console_url", orUndef(hashes[0].Text("console_url"))).
		Set("stand_in", hashes[0].Get("stand_in")).
		Set("failover", value.Boolean(t.failover() != nil)).
		Set("nodes", described), nil
}

// describeFormer finds fault with a former primary only if it serves.
func describeFormer(n *node) *value.Hash {
	node := describeNode(n.Target, nil).Set("health", value.String(Fenced)).
		Set("reason", value.String("it has to stay off, until it is rebuilt as the replica"))
	if n.is("serving") {
		node.Set("health", value.String("degraded")).Set("reason", value.String("its Puppet Server is running beside the new primary's"))
	}
	return node
}

// Fenced is the health of a former primary that is as it should be.
const Fenced = "fenced"

// degrade adds a reason, and leaves any worse health as it is.
func degrade(node *value.Hash, reason string) {
	if node.Text("health") == "healthy" {
		node.Set("health", value.String("degraded"))
	} else {
		reason += "; " + node.Text("reason")
	}
	node.Set("reason", value.String(reason))
}

func describeNode(target *value.Target, result *value.Result) *value.Hash {
	var health, reason string
	switch {
	case target.Presence == value.Absent:
		health, reason = "absent", "the machine does not exist"
	case target.Presence == value.Stopped:
		health, reason = "stopped", "the machine is stopped"
	case result == nil:
	case result.OK():
		health = "healthy"
	case result.Err().Kind == value.KindConnect || result.Err().Kind == value.KindEscalate:
		health, reason = "unreachable", result.Err().Msg
	case result.Value.Text("state") == "absent":
		health, reason = "absent", result.Err().Msg
	default:
		health, reason = "degraded", result.Err().Msg
	}
	var found *value.Hash
	if result != nil {
		found = result.Value
	}
	node := value.NewHash().
		Set("name", value.String(target.Name)).
		Set("role", target.Vars.Get("role")).
		Set("address", orUndef(target.Settings.Text("host"))).
		Set("version", orUndef(found.Text("version"))).
		Set("health", orUndef(health)).
		Set("reason", orUndef(reason))
	for _, key := range []string{"group", "services", "certificate_expires", "upgrading"} {
		node.Set(key, found.Get(key))
	}
	return node.Set("warnings", value.Strings(params.Texts(found.Get("warnings"))))
}

// describeReplication adds the primary's view of a replica, which the replica itself does not have.
func describeReplication(node *value.Hash, result *value.Result) {
	switch {
	case result.OK():
		node.Set("replication", value.String("replicating"))
		return
	case result.Err().Kind == "pecdm/not-replicating":
		node.Set("replication", value.String("not replicating"))
	default:
		node.Set("replication", value.String("unknown"))
	}
	if node.Text("health") == "healthy" {
		reason := cmp.Or(result.Value.Text("reason"), "the primary cannot say whether it is replicating: "+result.Err().Msg)
		node.Set("health", value.String("degraded")).Set("reason", value.String(reason))
	}
}

func orUndef(text string) value.Value {
	if text == "" {
		return nil
	}
	return value.String(text)
}
