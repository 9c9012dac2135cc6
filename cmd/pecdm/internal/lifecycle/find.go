package lifecycle

import (
	"context"
	"fmt"
	"path/filepath"

	"pecdm/runner/value"
	"pecdm/tasks/machines"
	"pecdm/tasks/sandbox"
)

// Found is a deployment's machines as they are now.
type Found struct {
	Targets []*value.Target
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

func (m *Manager) sandbox() *sandbox.Sandbox {
	return sandbox.Open(filepath.Join(m.deployment.Dir(), "sandbox"))
}
