package terraform

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"pecdm/tasks/terraform/internal/backup"
	"pecdm/tasks/terraform/internal/worker"
)

// These start the names of secrets, which end in a workspace's key. The second is what the release kept: the last variables.
const (
	memorySecret    = "terraform settings "
	variablesSecret = "terraform variables "
)

// memory is what it takes to work on a workspace without its plan, as 'pecdm state' and 'pecdm destroy --all' do.
type memory struct {
	// Access is that of the last step, even one that was stopped, since the way out of a stop may be a state command.
	Access worker.Access `json:"access"`
	// Applied is missing until an apply step has got past its plan.
	Applied *applied `json:"applied,omitempty"`
	// Since is when the deployment began to have resources there. It is zero if it has only looked at them, or has destroyed them.
	Since time.Time `json:"since,omitzero"`
	// Secrets are those that the state's values may hold.
	Secrets []string `json:"secrets,omitempty"`
}

// applied is the settings of the last apply. Its variables are all that the module got, from files and the environment too.
type applied struct {
	Access    worker.Access              `json:"access"`
	Variables map[string]json.RawMessage `json:"variables"`
}

// recall works out what it can for a workspace that a release has used, or whose secrets are out of reach.
func (a Action) recall(key string) (memory, error) {
	var remembered memory
	stored, found := a.Deployment.Lookup(memorySecret + key)
	if found {
		return remembered, json.Unmarshal([]byte(stored), &remembered)
	}
	variables, found := a.Deployment.Lookup(variablesSecret + key)
	if found {
		remembered.Applied = &applied{}
		if err := json.Unmarshal([]byte(variables), &remembered.Applied.Variables); err != nil {
			return remembered, err
		}
	}
	if slices.Contains(a.journaledKeys(), key) {
		// Copies that cannot be read are for the step to report. Without them it counts as the oldest.
		began, _ := backup.For(a.Deployment.Dir(), key).Began()
		remembered.Since = slices.MaxFunc([]time.Time{began, time.Unix(0, 0)}, time.Time.Compare)
	}
	return remembered, nil
}

// remember changes what is remembered of a workspace.
func (a Action) remember(key string, change func(*memory)) error {
	remembered, err := a.recall(key)
	if err != nil {
		return fmt.Errorf("what the deployment remembers of a Terraform folder is damaged: %w", err)
	}
	before, _ := json.Marshal(remembered) // it was decoded from JSON
	change(&remembered)
	after, err := json.Marshal(remembered)
	// Even an empty one is stored, or the ledger that follows would read as a release's.
	if _, found := a.Deployment.Lookup(memorySecret + key); err != nil || found && string(before) == string(after) {
		return err
	}
	return a.Deployment.Store(memorySecret+key, string(after))
}

// rememberApply is for a plan that is about to be applied, or that has found nothing to do.
func (a Action) rememberApply(request worker.Request, plan worker.Outcome) error {
	since, err := a.nextSince()
	if err != nil {
		return err
	}
	variables := map[string]json.RawMessage{}
	maps.Copy(variables, plan.Variables)
	maps.Copy(variables, request.Variables)
	return a.remember(request.Key, func(m *memory) {
		m.Applied = &applied{Access: request.Access, Variables: variables}
		if m.Since.IsZero() {
			m.Since = since
		}
		// Until an apply has ended, the state may hold the old secrets as well as the new.
		if len(plan.Changes) == 0 {
			m.Secrets = nil
		}
		m.Secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.Secrets, request.Secrets))))
	})
}

// nextSince is now, or later than every other workspace's if a colleague's clock was ahead.
func (a Action) nextSince() (time.Time, error) {
	since := time.Now().UTC()
	for _, key := range a.journaledKeys() {
		other, err := a.recall(key)
		if err != nil {
			return since, err
		}
		if !since.After(other.Since) {
			since = other.Since.Add(time.Nanosecond)
		}
	}
	return since, nil
}

// forgetSince notes that nothing of the deployment's stands in a workspace any more.
func (a Action) forgetSince(key string) error {
	if _, found := a.Deployment.Lookup(memorySecret + key); !found {
		return nil
	}
	return a.remember(key, func(m *memory) { m.Since = time.Time{} })
}
