package lifecycle

import (
	"context"
	"fmt"
	"path/filepath"

	"pecdm/runner/value"
	"pecdm/tasks/machines"
	"pecdm/tasks/sandbox"
	"pecdm/tasks/spec"
)

// Found is a deployment's machines as they are now.
type Found struct {
	Targets []*value.Target
	// Former is the primary that a failover has left in the replica's slot, or nil.
	Former *value.Target
	// Outputs are the Terraform module's, if there is one.
	Outputs *value.Hash
	// ConsoleURL and Pool are empty where there is none.
	ConsoleURL, Pool string
}

// Find asks Terraform where the machines are, and whether they run. It connects to none of them.
func (m *Manager) Find(ctx context.Context) (Found, error) {
	if _, err := m.requireMachines(); err != nil {
		return Found{}, err
	}
	report, err := m.query(ctx, m.Engine, dryRunOf("pecdm::find", nil))
	if err != nil {
		return Found{}, err
	}
	described, _ := report.Value.(*value.Hash)
	found := Found{Targets: machines.Targets(described), ConsoleURL: described.Text("console_url"), Pool: described.Text("pool")}
	found.Former = machines.Former(described)
	for _, entry := range report.Entries {
		if entry.Kind == terraformKind {
			found.Outputs = machines.OutputsAsTheyAre(entry.Result)
		}
	}
	return found, nil
}

// Sandbox has the machines of a deployment with provider=local.
func (m *Manager) Sandbox() (*sandbox.Sandbox, error) {
	now, err := m.requireMachines()
	if err == nil && !now.Sandbox {
		err = fmt.Errorf("'pecdm sandbox' is for provider=local, and this deployment is on %s", now.Provider)
	}
	return m.sandbox(), err
}

// FirstAlias gives the alias that a node was made with, which is the only one that the sandbox knows. Any other name stays.
func (m *Manager) FirstAlias(node string) string {
	var alias spec.Alias
	if alias.UnmarshalText([]byte(node)) != nil || m.deployment.Roles().Now(alias) == alias {
		return node
	}
	return alias.Opposite().String()
}

func (m *Manager) sandbox() *sandbox.Sandbox {
	return sandbox.Open(filepath.Join(m.deployment.Dir(), "sandbox"))
}
