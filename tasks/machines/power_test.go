package machines

import (
	"context"
	"errors"
	"strings"
	"testing"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

func cloud(t *testing.T, name string) provider {
	t.Helper()
	chosen, err := providerOf(value.NewHash().Set("provider", value.String(name)))
	if err != nil {
		t.Fatal(err)
	}
	return chosen
}

// On Google Cloud the machine is its own switch, and a stop must not resize or replace it on the way.
func TestOnlyTheSwitchesOfAPlanAreApplied(t *testing.T) {
	const status = `{"name": "desired_status"}, {"name": "current_status", "unknown": true}`
	planned := parse(t, `{"outputs": {"nodes": [{"role": "primary"}, {"role": "replica"},
		{"role": "compiler", "index": 0}, {"role": "compiler", "index": 1}, {"role": "compiler", "index": 10}]},
	"changes": [
		{"address": "google_compute_instance.server[0]", "role": "primary", "action": "update", "attributes": [`+status+`]},
		{"address": "google_compute_instance.server[1]", "role": "replica", "action": "replace", "attributes": [`+status+`]},
		{"address": "google_compute_instance.compiler[0]", "role": "compiler-0", "action": "update",
			"attributes": [`+status+`, {"name": "machine_type"}]},
		{"address": "google_compute_instance.compiler[1]", "role": "compiler-1", "action": "update", "attributes": [`+status+`]},
		{"address": "google_compute_instance.compiler[10]", "role": "compiler-10", "action": "update", "attributes": [`+status+`]},
		{"address": "google_compute_firewall.pe", "action": "update"}]}`)
	s := switching{provider: cloud(t, "google")}
	for _, alias := range []spec.Alias{{Role: spec.Primary}, {Role: spec.Replica}, {Role: spec.Compiler}, {Role: spec.Compiler, Index: 1}} {
		s.nodes = append(s.nodes, newTarget(alias.String(), alias))
	}
	var applied []string
	for _, change := range hashesIn(planned.Get("changes")) {
		if !s.exceptions(planned).Leave(change.Text("address")) {
			applied = append(applied, change.Text("role"))
		}
	}
	if got := strings.Join(applied, " "); got != "primary compiler-1" {
		t.Errorf("it applies the changes of %s", got)
	}
}

type onAzure struct{ Deployment }

func (onAzure) Parameters() *value.Hash {
	return value.NewHash().Set("provider", value.String("azure"))
}

func TestAzureGetsItsOwnCommandsInOrder(t *testing.T) {
	for _, c := range []struct{ name, state, stopped, doubt, want string }{
		{"stop", "off", "", "", "deallocate compiler-0, deallocate replica, deallocate primary, deallocate database-0"},
		{"the replica comes first", "on", "primary replica database-0 compiler-0", "", "start database-0, start replica"},
		{"it is still the replica", "on", "primary compiler-0", "", "start primary, start compiler-0"},
		{"it cannot tell", "on", "primary compiler-0", "it does not answer", "start primary"},
	} {
		nodes := value.Array{}
		for _, alias := range []spec.Alias{{Role: spec.Primary}, {Role: spec.Replica}, {Role: spec.Database}, {Role: spec.Compiler}} {
			node := newTarget(alias.String(), alias)
			node.Vars.Set("start_command", value.String("az vm start "+node.Name))
			if strings.Contains(c.stopped, node.Name) {
				node.Presence = value.Stopped
			}
			nodes = append(nodes, node)
		}
		m := &Machines{Deployment: onAzure{}, AskReplica: func(context.Context, *value.Hash) (string, error) { return c.doubt, nil }}
		_, err := m.requireSwitch(t.Context(), []value.Value{value.NewHash().Set("nodes", nodes), value.String(c.state)})
		stop, stopped := errors.AsType[*runner.Stop](err)
		if !stopped {
			t.Fatalf("%s: got %v", c.name, err)
		}
		var commands []string
		for _, choice := range stop.Choices {
			if choice.Command != "" {
				commands = append(commands, strings.TrimPrefix(choice.Command, "az vm "))
			}
		}
		if got := strings.Join(commands, ", "); got != c.want || !strings.Contains(stop.Msg, c.doubt) {
			t.Errorf("%s: got %s, with: %s", c.name, got, stop.Msg)
		}
	}
}
