package deployment

import (
	"cmp"
	"maps"
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// proposal is what a run would have the deployment remember.
type proposal struct {
	parameters, variables *value.Hash
	module                string
	aliases               map[string]string
	roles                 spec.Roles
	phase                 spec.Phase
	unfenced              bool
}

// Parameters are those remembered, with the secret ones wrapped.
func (d *Deployment) Parameters() *value.Hash {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.parameters()
}

func (d *Deployment) parameters() *value.Hash {
	all := d.record.Parameters.Merge(nil)
	if d.Shared() {
		all = d.withPaths(all)
	}
	secret, inParts := d.secrets.Parameters, spec.Names(spec.SecretEntries)
	for _, name := range inParts {
		if entries := secret.Hash(name); entries != nil {
			all.Set(name, withSecrets(all.Hash(name), entries))
		}
	}
	return withSecrets(all, secret.Without(inParts...))
}

// splitSecrets sorts a hash's entries by whether they hold a secret.
func splitSecrets(all *value.Hash) (plain, secret *value.Hash) {
	plain, secret = value.NewHash(), value.NewHash()
	for name, v := range all.All() {
		if _, sensitive := value.Find[value.Sensitive](v); sensitive {
			secret.Set(name, value.Reveal(v))
		} else {
			plain.Set(name, value.Plain(v))
		}
	}
	return plain, secret
}

// withSecrets undoes splitSecrets.
func withSecrets(plain, secret *value.Hash) *value.Hash {
	all := plain.Merge(nil)
	for name, v := range secret.All() {
		all.Set(name, value.Sensitive{Secret: v})
	}
	return all
}

// Variables are Terraform's, and nil while no machine can exist.
func (d *Deployment) Variables() *value.Hash {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.secrets.Variables.Len() == 0 || d.record.Variables == nil {
		return d.record.Variables
	}
	return withSecrets(d.record.Variables, d.secrets.Variables)
}

// Aliases maps the names of the nodes last seen to their aliases.
func (d *Deployment) Aliases() map[string]string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.record.Aliases)
}

// Propose offers parameters, and Terraform's variables unless they are nil.
// A parameter that is undef is to be forgotten.
func (d *Deployment) Propose(parameters, variables *value.Hash) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.proposal.parameters = d.proposal.parameters.Merge(parameters)
	if variables != nil {
		d.proposal.variables = variables
	}
}

// Module is the digest of the Terraform module in use.
func (d *Deployment) Module() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.record.Module
}

// ProposeModule offers the digest of a Terraform module.
func (d *Deployment) ProposeModule(digest string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.proposal.module = digest
}

// ProposeAlias offers a node's alias.
func (d *Deployment) ProposeAlias(name, alias string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.proposal.aliases == nil {
		d.proposal.aliases = map[string]string{}
	}
	d.proposal.aliases[name] = alias
}

// Proposed are the parameters that have been offered.
func (d *Deployment) Proposed() *value.Hash {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.proposal.parameters.Merge(nil)
}

// Differing returns those of the parameters for which another value than the
// remembered one is proposed.
func (d *Deployment) Differing(names ...string) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	remembered := d.parameters()
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		was, now := remembered.Get(name), d.proposal.parameters.Get(name)
		return was == nil || now == nil || value.Text(value.Reveal(was)) == value.Text(value.Reveal(now))
	})
}

// Remember stores what has been proposed, apart from new values for the
// parameters held back.
func (d *Deployment) Remember(heldBack ...string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.proposal.parameters == nil {
		return nil
	}
	remembered := d.parameters()
	proposed := d.proposal.parameters
	for _, name := range heldBack {
		if remembered.Has(name) {
			proposed = proposed.Without(name)
		}
	}
	if d.proposal.variables != nil {
		if d.record.Variables == nil {
			d.record.Phase = cmp.Or(d.proposal.phase, spec.Staged)
		}
		d.record.Variables, d.secrets.Variables = splitSecrets(d.proposal.variables)
		d.record.SecretVariables, d.record.Module = d.secrets.Variables.Keys(), d.proposal.module
	}
	if d.proposal.aliases != nil {
		d.record.Aliases, d.record.Roles = maps.Clone(d.proposal.aliases), maps.Clone(d.proposal.roles)
	}
	if d.proposal.unfenced {
		d.record.Fenced = nil
	}
	return d.keep(remembered.Merge(proposed))
}

// keep makes these the parameters, and writes the record after all that it refers to.
func (d *Deployment) keep(parameters *value.Hash) (err error) {
	if d.Shared() && d.held {
		parameters, err = d.withoutPaths(parameters)
		if err != nil {
			return err
		}
		if d.record.Sandbox == "" && d.record.Variables != nil && spec.ShapeOf(parameters).Sandbox {
			d.record.Sandbox = d.Site()
		}
		if err := d.savePersonal(); err != nil {
			return err
		}
	}
	for name, v := range parameters.All() {
		if v == nil {
			parameters = parameters.Without(name)
		}
	}
	plain, secret := splitSecrets(parameters)
	// Were the whole of it secret, every tag would be masked in all output.
	for _, name := range spec.Names(spec.SecretEntries) {
		if secret.Has(name) {
			plainEntries, secretEntries := splitSecrets(parameters.Hash(name))
			plain.Set(name, plainEntries)
			secret.Set(name, secretEntries)
		}
	}
	d.record.Parameters, d.secrets.Parameters = plain, secret
	if err := write(d, secretsFile, d.secrets); err != nil {
		return err
	}
	if d.pushed != d.record.Module {
		if err := d.push(); err != nil {
			return err
		}
		d.pushed = d.record.Module
	}
	return d.saveRecord()
}

// Finish notes that a provision has gone all the way.
func (d *Deployment) Finish() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.record.Finished = true
	return d.saveRecord()
}
