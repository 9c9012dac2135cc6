package lifecycle

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner/document"
	"pecdm/runner/plan"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
	"pecdm/tasks/machines"
	"pecdm/tasks/pe"
	"pecdm/tasks/spec"
)

// Given is the parameters on a command line.
type Given struct {
	Parameters *value.Hash
	// Whole is set if they came from a file, which stands for all parameters.
	Whole bool
	// Problems are those of the words that could not be read. They are reported with any others.
	Problems error
}

// Secrets gives, by name, the parameters that hold a secret inside them, so that the command line can hide those.
func (g Given) Secrets() *value.Hash {
	normal := pe.Normalise(g.Parameters)
	secrets := spec.Only(spec.SecretEntries, normal)
	for _, p := range spec.All() {
		if p.Secrets == "" {
			continue
		}
		inside := value.Array{normal.Get(p.Secrets)}
		// Such as a console_password among PEADM's options.
		for _, v := range spec.MarkSecrets(g.Parameters.Hash(p.Name)).All() {
			if _, isSecret := v.(value.Sensitive); isSecret {
				inside = append(inside, v)
			}
		}
		if _, found := value.Find[value.Sensitive](inside); found {
			secrets.Set(p.Name, value.Sensitive{Secret: inside})
		}
	}
	return secrets
}

// CheckNames checks the names of the parameters, and those that say where the machines are. It requires none.
func (g Given) CheckNames() error {
	declared := spec.Declare(spec.All())
	for _, parameter := range declared {
		parameter.Optional, parameter.Default = true, nil
		if !slices.Contains(spec.Names(spec.Fixed), parameter.Name) || g.Parameters.Get(parameter.Name) == nil {
			parameter.Type = nil
		}
	}
	_, err := plan.Bind(declared, g.Parameters)
	return errors.Join(g.Problems, err)
}

// checkSameDeployment lets status and destroy take provision's parameters, so
// that one file serves all three, as long as they mean this deployment.
func checkSameDeployment(now picture, given Given) error {
	return errors.Join(given.CheckNames(), machines.CheckFixed(now.parameters, given.Parameters))
}

// Inline puts the content of the files that every run needs in place of their paths, for a deployment that is shared.
func Inline(parameters *value.Hash) (*value.Hash, error) {
	parameters, err := pe.WithRepositoryKey(parameters)
	if err != nil {
		return parameters, err
	}
	for _, p := range spec.All() {
		for _, key := range p.Contents {
			inner := parameters.Hash(p.Name)
			if inner.Text(key) == "" {
				continue
			}
			content, err := document.Read(document.ExpandHome(inner.Text(key)))
			if err != nil {
				return parameters, fmt.Errorf("parameter '%s': '%s': %w", p.Name, key, err)
			}
			inner = inner.Without(key).Set(strings.TrimSuffix(key, "_file")+"_content", value.String(content))
			parameters = pe.Conceal(parameters.Merge(nil).Set(p.Name, inner))
		}
	}
	return parameters, nil
}

// withOwnModule points an adopted deployment's parameters at its module, wherever its folder is now.
func (m *Manager) withOwnModule(now picture, parameters *value.Hash) *value.Hash {
	if !now.adopted {
		return parameters
	}
	dir := filepath.Join(m.deployment.Dir(), filepath.Base(now.parameters.Text("module_dir")))
	return parameters.Merge(nil).Set("module_dir", value.String(dir))
}

// changes lists how wanted differs in what all who share the deployment have in common.
func (m *Manager) changes(now picture, wanted *value.Hash) []string {
	var changes []string
	remembered := m.deployment.Common(now.parameters)
	for name, v := range m.deployment.Common(wanted).Without(spec.Names(spec.OneRun)...).All() {
		was := remembered.Get(name)
		if name == "edition" {
			was = value.String(machines.Edition(remembered))
		}
		_, secret := v.(value.Sensitive)
		switch {
		case same(was, v):
		case name == passwordParameter && m.isNewPassword(v) && !value.Truthy(wanted.Get("stage")):
			changes = append(changes, name+": another value, which is set in PE")
		case secret:
			changes = append(changes, name+": another value")
		default:
			changes = append(changes, fmt.Sprintf("%s: %s -> %s", name, value.JSON(was), value.JSON(v)))
		}
	}
	return changes
}

// refuseDiffering is for an operation that accepts provision's parameters, and cannot change them.
func (m *Manager) refuseDiffering(operation string, now picture, given *value.Hash) error {
	var problems []error
	for name, v := range given.All() {
		if now.parameters.Has(name) && !same(now.parameters.Get(name), v) {
			problems = append(problems, fmt.Errorf("parameter '%s' differs from this deployment's, and %s cannot change it; "+
				"do that with '%s'", name, operation, m.operator.Command("provision")))
		}
	}
	return errors.Join(problems...)
}

func same(a, b value.Value) bool {
	return string(value.JSON(value.Reveal(a))) == string(value.JSON(value.Reveal(b)))
}

// checkReplaceable refuses an --allow-replace that names no node.
func (m *Manager) checkReplaceable() error {
	aliases := m.deployment.Aliases()
	known := slices.Concat(slices.Collect(maps.Keys(aliases)), slices.Collect(maps.Values(aliases)))
	for _, alias := range spec.Protected() {
		known = append(known, alias.String())
	}
	var problems []error
	for _, name := range m.options.Job.AllowReplace {
		// Anything with a dot may be a resource's address.
		if !slices.Contains(known, name) && !strings.Contains(name, ".") {
			problems = append(problems, fmt.Errorf("--allow-replace: there is no node '%s'%s", name, suggest.Hint(name, known)))
		}
	}
	return errors.Join(problems...)
}
