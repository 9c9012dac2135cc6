package pe

import (
	"cmp"

	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
)

// options are PEADM's, with what they mean for the nodes.
type options struct{ params.Options }

func optionsOf(parameters *value.Hash) options { return options{params.OptionsOf(parameters)} }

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
