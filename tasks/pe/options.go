package pe

import (
	"cmp"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

const extraParameter = "extra_peadm_params"

// options are extra_peadm_params, with the secrets among them wrapped.
type options struct{ *value.Hash }

func optionsOf(parameters *value.Hash) options {
	whole, _ := rejoin(parameters.Get(extraParameter), wrapSecrets(parameters.Get(secretsParameter))).(*value.Hash)
	merged := value.NewHash()
	for name, v := range whole.All() {
		if v != nil {
			merged.Set(name, v)
		}
	}
	return options{merged}
}

// overlay merges maps at every depth.
func overlay(under, over *value.Hash) *value.Hash {
	merged := under.Merge(nil)
	for name, v := range over.All() {
		if inner, isMap := v.(*value.Hash); isMap {
			v = overlay(under.Hash(name), inner)
		}
		merged.Set(name, v)
	}
	return merged
}

// Normalise readies the parameters on a command line to be remembered. As in
// the original pecdm, extra_peadm_params overrides those of the same name. Its
// paths come to mean the same from any folder, and its secrets replace those remembered.
func Normalise(given *value.Hash) *value.Hash {
	given = given.Merge(nil)
	for _, p := range spec.All() {
		if p.Secrets != "" && given.Has(p.Name) && !given.Has(p.Secrets) {
			given.Set(p.Secrets, nil)
		}
	}
	if extra := given.Hash(extraParameter); extra != nil {
		for name, v := range spec.MarkSecrets(spec.Only(spec.InPEADM, extra)).All() {
			if v != nil {
				given.Set(name, v)
			}
		}
		given.Set(extraParameter, extra.Without(spec.Names(spec.InPEADM)...))
	}
	return Conceal(spec.WithAbsolutePaths(given))
}

// plain is an option's text, even if it is secret.
func (o options) plain(name string) string {
	text, _ := value.Reveal(o.Get(name)).(value.String)
	return string(text)
}

// agentState is how the agent's service is left. The choice is only about PE's own nodes.
func (o options) agentState(n *node) string {
	if n.role == agent {
		return "running"
	}
	return cmp.Or(o.Text("final_agent_state"), "running")
}

// databaseLocale is the one that PE makes its databases with.
func (o options) databaseLocale() string {
	return cmp.Or(o.Hash.Hash("pe_conf_data").Text(profile+"database::locale"), "en_US.UTF-8")
}

func (o options) uploadDir() string { return cmp.Or(o.Text("uploaddir"), "/var/lib") }

func (o options) login(password value.Value) value.Value {
	return secretJSON(value.NewHash().Set("login", value.String("admin")).Set("password", password).
		Set("lifetime", value.String(cmp.Or(o.Text("token_lifetime"), "1y"))))
}
