package machines

import (
	"strconv"
	"strings"

	"pecdm/tasks/internal/tf"
	"pecdm/tasks/spec"
)

// RoleAt is terraform.Action's. It gives the alias that the machine at an address has now.
func (m *Machines) RoleAt(address string) string {
	m.mu.Lock()
	parameters := m.applying.parameters
	m.mu.Unlock()
	if parameters == nil {
		parameters = m.Deployment.Parameters()
	}
	chosen, providerErr := m.provider(parameters)
	parsed, addressErr := tf.ParseAddress(address)
	resource, managed := parsed.Resource()
	if providerErr != nil || addressErr != nil || !managed {
		return ""
	}
	// A machine's disk or address may have the machine's name. A module_dir may have machines of another provider altogether.
	resourceType := parsed[len(parsed)-2].Name
	family, _, _ := strings.Cut(chosen.machineType, "_")
	if resourceType != chosen.machineType && (parameters.Get("module_dir") == nil || strings.HasPrefix(resourceType, family+"_")) {
		return ""
	}
	index, _ := strconv.Atoi(resource.Key) // it is compared with the slot below
	for _, first := range []spec.Alias{{Role: spec.Primary}, {Role: spec.Replica},
		{Role: spec.Database, Index: index}, {Role: spec.Compiler, Index: index}, {Role: spec.Agent, Index: index}} {
		if string(first.FirstSlot()) == resource.String() {
			return chosen.roles.Now(first).String()
		}
	}
	return ""
}
