package terraform

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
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
	// Access is that of the last step that reached the state, and Refused that of a later one that was stopped for its new backend.
	Access  worker.Access  `json:"access"`
	Refused *worker.Access `json:"refused,omitempty"`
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
	// VarFiles are for its ephemeral variables, which no plan shows.
	VarFiles []string `json:"var_files,omitempty"`
	Protect  []string `json:"protect,omitempty"`
	// Unmarked is set for a release's variables, of which any may be a secret.
	Unmarked bool `json:"unmarked,omitempty"`
}

// secretsFor lists what a request's output must not show of the last apply.
func (m memory) secretsFor(request worker.Request) []string {
	if m.Applied == nil || !m.Applied.Unmarked || request.Mode != worker.Destroy || request.OwnFolder() {
		return m.Secrets
	}
	return slices.Concat(m.Secrets, secretsIn(value.Sensitive{Secret: decodeValues(m.Applied.Variables)}))
}

// accessOf has the content of a request's backend files, since they may be edited for the next environment.
func accessOf(request worker.Request) worker.Access {
	access := worker.Access{Backend: map[string]json.RawMessage{}, Env: request.Env}
	maps.Copy(access.Backend, request.Backend)
	for _, file := range request.BackendFiles {
		settings, err := tf.ReadSettings(folderFor(request).Path(file))
		// One with a block inside cannot be given as a map.
		if err != nil {
			return request.Access
		}
		maps.Copy(access.Backend, settings)
	}
	return access
}

// rememberAccess is for a step that has planned, or has met an obstacle. The way out of that may be a state command.
func (a Action) rememberAccess(request worker.Request, plan worker.Outcome) error {
	if !request.Lock || request.OwnFolder() || plan.Failure != "" && plan.Obstacle == nil {
		return nil
	}
	access := accessOf(request)
	return a.remember(request.Key, func(m *memory) {
		if plan.Obstacle != nil && plan.Obstacle.Kind == worker.ChangedBackend {
			m.Refused = &access
		} else {
			m.Access, m.Refused = access, nil
		}
	})
}

// recall works out what it can for a workspace that a release has used, or whose secrets are out of reach.
func (a Action) recall(key string) (memory, error) {
	var remembered memory
	stored, found := a.Deployment.Lookup(memorySecret + key)
	if found {
		err := json.Unmarshal([]byte(stored), &remembered)
		return remembered, err
	}
	variables, found := a.Deployment.Lookup(variablesSecret + key)
	if found {
		remembered.Applied = &applied{Unmarked: true}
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
func (a Action) rememberApply(request worker.Request, plan worker.Outcome, patterns []pattern) error {
	since, err := a.firstSince(request.Key)
	if err != nil {
		return err
	}
	last := &applied{Access: accessOf(request), Variables: map[string]json.RawMessage{}, VarFiles: request.VarFiles}
	maps.Copy(last.Variables, plan.Variables)
	maps.Copy(last.Variables, request.Variables)
	for _, p := range patterns {
		if p.isIn(plan) {
			last.Protect = append(last.Protect, p.address.String())
		}
	}
	return a.remember(request.Key, func(m *memory) {
		m.Applied = last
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

// firstSince is now, or later than every other workspace's if a colleague's clock was ahead. A folder that was renamed keeps its own.
func (a Action) firstSince(own string) (time.Time, error) {
	since := time.Now().UTC()
	for _, key := range a.journaledKeys() {
		other, err := a.recall(key)
		if err != nil {
			return since, err
		}
		if !other.Since.IsZero() && a.renamed(key, own) {
			return other.Since, nil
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
