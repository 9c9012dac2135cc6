package machines

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/spec"
)

// Existing is the provider whose machines the user brings. It has no Terraform module.
const Existing = spec.Existing

// hosts is nodes for provider=existing. They are reached as ssh would reach them.
func (m *Machines) hosts(_ context.Context, args []value.Value) (value.Value, error) {
	hashes, err := Hashes(args, 1)
	if err != nil {
		return nil, err
	}
	parameters := hashes[0].Hash("parameters")
	targets := value.Array{}
	for _, h := range params.Hosts(parameters) {
		if !h.Valid {
			return nil, fmt.Errorf("a host must be [USER@]CERTNAME[:PORT], not '%s'", h.Name)
		}
		target := newTarget(h.Name, h.Alias)
		target.Settings = value.NewHash().Set("host", value.String(h.Name)).Set("run-as", value.String("root"))
		setText(target.Settings, "user", cmp.Or(h.User, parameters.Text("ssh_user")))
		setText(target.Settings, "private-key", privateKeyFile(parameters))
		setText(target.Settings, "proxyjump", parameters.Text("bastion"))
		if port, err := strconv.Atoi(h.Port); err == nil {
			target.Settings.Set("port", value.Integer(port))
		}
		m.propose(spec.Slot(h.Name), target.Name, h.Alias)
		targets = append(targets, target)
	}
	if parameters.Get("primary_host") == nil {
		return nil, fmt.Errorf("parameter 'primary_host' is required with provider=%s", Existing)
	}
	found := value.NewHash().
		Set("nodes", targets).
		Set("primary", targets[0]).
		Set("pool", nil).
		Set("console_url", value.String("https://"+params.Hosts(parameters)[0].Name)).
		Set("boot_time", cmp.Or(parameters.Get("ssh_timeout"), value.Value(value.String("1m")))).
		Set("stand_in", value.Boolean(false))
	return m.noteLatest(ofTheirEdition(m.setFormerApart(found, true), parameters)), nil
}
