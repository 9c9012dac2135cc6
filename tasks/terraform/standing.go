package terraform

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pecdm/runner/journal"
	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/quote"
	"pecdm/tasks/terraform/internal/backup"
)

// Standing is a workspace in which the deployment's steps have made resources, and have not destroyed them.
type Standing struct {
	Workspace
	// Resources are those of the last copy of its state.
	Resources []string
	// Unsure is set if there may be others: its last apply did not finish, or there is no copy to read.
	Unsure bool

	remembered memory
	protected  []string
}

// Standing lists them, the newest first, which is the order to destroy them in. It asks no backend.
func (a Action) Standing(ctx context.Context) ([]Standing, error) {
	workspaces, err := a.Workspaces(ctx)
	if err != nil {
		return nil, err
	}
	var all []Standing
	for _, w := range workspaces {
		s, err := a.standingIn(w)
		if err != nil {
			return nil, err
		}
		if !s.remembered.Since.IsZero() && (s.Unsure || len(s.Resources) > 0) {
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b Standing) int { return b.remembered.Since.Compare(a.remembered.Since) })
	return all, nil
}

func (a Action) standingIn(w Workspace) (Standing, error) {
	s := Standing{Workspace: w}
	recorded, err := journal.Get[ledger](a.Deployment.Journal(), ledgerPrefix+w.key)
	if err != nil {
		return s, err
	}
	last, err := backup.For(a.Deployment.Dir(), w.key).Last()
	if err != nil {
		return s, err
	}
	for _, object := range last.Objects {
		if _, protected := recorded.Protected[object.Address]; protected {
			s.protected = append(s.protected, object.Address)
		}
		s.Resources = append(s.Resources, object.Address)
	}
	s.Resources, s.Unsure = slices.Compact(s.Resources), recorded.Unsettled || last.Damaged || last.Name == ""
	s.remembered, err = a.recall(w.key)
	if err != nil || s.remembered.Applied == nil {
		return s, err
	}
	// The ledger learns of a resource only from an apply that is seen to end well, or from the next plan.
	for _, pattern := range s.remembered.Applied.Protect {
		if s.Unsure || slices.ContainsFunc(s.Resources, func(address string) bool { return tf.Covers(pattern, address) }) {
			s.protected = append(s.protected, pattern)
		}
	}
	return s, nil
}

// DestroyInputs are those of a destroy step for it: the settings of its last apply, and what that protected.
func (s Standing) DestroyInputs() (*value.Hash, error) {
	last := s.remembered.Applied
	if last == nil {
		return nil, fmt.Errorf("pecdm does not have the variables that %s was last applied with; "+
			"run its plan once more, or destroy it with a 'terraform: destroy' step", s)
	}
	if _, err := os.Stat(s.Dir); err != nil {
		return nil, fmt.Errorf("%s cannot be destroyed without its folder: %w. Run from the project's folder, or put that one back; "+
			"if its resources are gone too, say so with 'pecdm state restore current --dir %s --workspace %s'",
			s, err, quote.Words(s.Dir), s.Name)
	}
	backend := value.Value(decodeValues(last.Access.Backend))
	if len(last.Access.BackendFiles) > 0 {
		backend = value.Strings(last.Access.BackendFiles)
	}
	files := slices.DeleteFunc(slices.Clone(last.VarFiles), func(file string) bool {
		_, err := os.Stat(tf.Folder{Dir: s.Dir}.Path(file))
		return err != nil
	})
	env := value.NewHash()
	for _, name := range slices.Sorted(maps.Keys(last.Access.Env)) {
		env.Set(name, value.String(last.Access.Env[name]))
	}
	return value.NewHash().Set("dir", value.String(s.Dir)).Set("workspace", value.String(s.Name)).Set("vars", decodeValues(last.Variables)).
		Set("backend_config", backend).Set("env_vars", env).Set("protect", value.Strings(s.protected)).
		Set("var_files", value.Strings(files)), nil
}

func decodeValues(encoded map[string]json.RawMessage) *value.Hash {
	values := value.NewHash()
	for _, name := range slices.Sorted(maps.Keys(encoded)) {
		values.Set(name, decode(encoded[name]))
	}
	return values
}

// Records names all that a deployment keeps about a workspace: keys of its journal, secrets, and a folder inside its own.
func (w Workspace) Records() (keys, secrets []string, backups string) {
	return []string{ledgerPrefix + w.key, firstPrefix + folderIn(w.key)}, []string{memorySecret + w.key, variablesSecret + w.key},
		filepath.ToSlash(string(backup.For("", w.key)))
}
