package lifecycle

import (
	"cmp"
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

// checkSameDeployment lets an operation take provision's parameters, so that one file serves every command, as long as
// they mean this deployment. Other differences are only a warning, since a file that is out of date must not hold up a failover.
func (m *Manager) checkSameDeployment(now picture, given Given) error {
	err := errors.Join(given.CheckNames(), machines.CheckFixed(now.parameters, given.Parameters))
	if err == nil && now.parameters.Len() > 0 {
		m.warnOfDifferences(now, given.Parameters)
	}
	return err
}

func (m *Manager) warnOfDifferences(now picture, given *value.Hash) {
	differences := m.differences(now, given)
	if differences != nil {
		m.config.Warn(fmt.Sprintf("the deployment '%s' differs from the parameters that were given, and this command does not apply them:\n  %s",
			m.deployment.Name, strings.Join(differences, "\n  ")))
	}
}

// differences says which of the given parameters the deployment has otherwise.
func (m *Manager) differences(now picture, given *value.Hash) []string {
	// They are compared in the form in which provision would remember them. One that cannot be put so differs.
	given = pe.Normalise(given)
	if m.deployment.Shared() {
		given, _ = Inline(given)
	}
	if given.Text(backupTo) != "" {
		place, _ := m.config.Backups.Place(given.Text(backupTo))
		given.Set(backupTo, value.String(cmp.Or(place, given.Text(backupTo))))
	}
	given, remembered := m.deployment.Common(given), m.deployment.Common(now.parameters)

	var differences []string
	for _, p := range spec.All() {
		v, has := given.Get(p.Name), remembered.Get(p.Name)
		if has == nil {
			has = p.Default
		}
		_, secret := value.Find[value.Sensitive](value.Array{v, has})
		switch {
		case v == nil || p.Is(spec.OneRun) || same(has, v):
		case secret || p.Is(spec.SecretEntries):
			differences = append(differences, p.Name+" has another value")
		case has == nil:
			differences = append(differences, fmt.Sprintf("%s is not set, and was given as %s", p.Name, value.JSON(v)))
		default:
			differences = append(differences, fmt.Sprintf("%s is %s, and was given as %s", p.Name, value.JSON(has), value.JSON(v)))
		}
	}
	return differences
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
// One that the deployment does not have is only a warning, because upgrade has always accepted those.
func (m *Manager) refuseDiffering(operation string, now picture, given *value.Hash) error {
	m.warnOfDifferences(now, given.Without(now.parameters.Keys()...))
	var problems []error
	for name, v := range given.All() {
		if !now.parameters.Has(name) || same(now.parameters.Get(name), v) {
			continue
		}
		changer := "provision"
		if name == "version" {
			changer = "upgrade"
		}
		problems = append(problems, fmt.Errorf("parameter '%s' differs from this deployment's, and %s cannot change it; "+
			"do that with '%s'", name, operation, m.operator.Command(changer)))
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
