package machines

import (
	"fmt"
	"testing"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// failedOver is a deployment whose second server has become the primary.
type failedOver struct{ Deployment }

func (failedOver) Roles() spec.Roles {
	return spec.Roles{"server[0]": {Role: spec.Replica}, "server[1]": {Role: spec.Primary}}
}
func (failedOver) ProposeRole(spec.Slot, spec.Alias) {}
func (failedOver) ProposeAlias(_, _ string)          {}
func (failedOver) Fenced() *spec.Fenced              { return nil }
func (failedOver) ProposeFenced(bool)                {}

func TestAliasesProtectionAndTheConsoleFollowTheRoles(t *testing.T) {
	const node = `{"name": %[1]q, "role": %[2]q, "index": 0, "id": "i-%[1]s", "address": "%[1]s.example", "user": "u", "state": "running"}`
	both, _ := value.ParseJSON(fmt.Appendf(nil, `[{"parameters": {"provider": "aws"}}, {"console_url": "https://a.example", "nodes": [%s, %s]}]`,
		fmt.Sprintf(node, "a", "primary"), fmt.Sprintf(node, "b", "replica")))
	m, args := &Machines{Deployment: failedOver{}}, both.(value.Array)
	result, err := m.nodes(t.Context(), args)
	if err != nil {
		t.Fatal(err)
	}
	built, parameters := result.(*value.Hash), args[0].(*value.Hash).Hash("parameters")
	chosen, _ := m.provider(parameters)
	got := fmt.Sprintln(built.Get("primary"), Targets(built)[0].Label, built.Text("console_url"), chosen.protected(parameters).Text("primary"))
	if got != "b replica https://b.example aws_instance.server[1]\n" {
		t.Error(got)
	}
}
