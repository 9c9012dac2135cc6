package machines

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// Existing is the provider whose machines the user brings. It has no Terraform module.
const Existing = spec.Existing

var hostShape = regexp.MustCompile(`^(?:([A-Za-z0-9_][A-Za-z0-9_.-]*)@)?([a-z0-9](?:[a-z0-9_.-]*[a-z0-9])?)(?::(\d{1,5}))?$`)

// host is one machine that a parameter names.
type host struct {
	parameter, text string
	alias           spec.Alias
}

// name is its certname.
func (h host) name() string {
	if match := hostShape.FindStringSubmatch(h.text); match != nil {
		return match[2]
	}
	return h.text
}

// hostsOf reads PEADM's parameters for machines.
func hostsOf(parameters *value.Hash) []host {
	var all []host
	for _, p := range spec.All() {
		if p.Host.Role == "" {
			continue
		}
		given, _ := parameters.Get(p.Name).(value.Array)
		if text := parameters.Text(p.Name); text != "" {
			given = value.Array{value.String(text)}
		}
		for i, item := range given {
			all = append(all, host{parameter: p.Name, text: value.Text(item), alias: spec.Alias{Role: p.Host.Role, Index: p.Host.Index + i}})
		}
	}
	return all
}

func (r *rules) hosts() {
	provider, named := r.Text("provider"), hostsOf(r.Hash)
	if provider != Existing {
		if provider != "" && len(named) > 0 {
			r.refuse("parameter '%s' is for provider=existing; provider=%s makes its own machines", named[0].parameter, provider)
		}
		return
	}
	if r.leftOut("primary_host") {
		r.refuse("parameter 'primary_host' is required with provider=existing")
	}
	for i, h := range named {
		if !hostShape.MatchString(h.text) {
			r.refuse("parameter '%s' must be [USER@]CERTNAME[:PORT], with the certname in lower case, not '%s'", h.parameter, h.text)
		} else if slices.ContainsFunc(named[:i], func(earlier host) bool { return earlier.name() == h.name() }) {
			r.refuse("parameter '%s': %s is named twice, and a machine can have only one role", h.parameter, h.name())
		}
	}
	has := func(name string) bool { return r.Get(name) != nil }
	switch {
	case has("replica_postgresql_host") && (r.leftOut("replica_host") || r.leftOut("primary_postgresql_host")):
		r.refuse("parameter 'replica_postgresql_host' needs 'replica_host' and 'primary_postgresql_host'")
	case has("replica_host") && has("primary_postgresql_host") && r.leftOut("replica_postgresql_host"):
		r.refuse("with 'primary_postgresql_host', a replica needs a database node of its own; give 'replica_postgresql_host'")
	}
	for _, p := range spec.With(spec.MakesMachines) {
		if p.SetIn(r.Hash) {
			r.refuse("parameter '%s' is about making machines, and provider=existing makes none: "+
				"the hosts that you name are the topology; remove it", p.Name)
		}
	}
}

// CheckHosts refuses another primary for an installed PE, other than its replica after a promotion.
func CheckHosts(remembered, given *value.Hash) error {
	name := func(parameters *value.Hash, parameter string) string {
		return host{text: parameters.Text(parameter)}.name()
	}
	was, now := name(remembered, "primary_host"), name(given, "primary_host")
	if was == "" || now == was || now == name(remembered, "replica_host") {
		return nil
	}
	return fmt.Errorf("parameter 'primary_host': this deployment's primary is %s, and only its replica can take that place; make another deployment with --name", was)
}

// hosts is nodes for provider=existing. They are reached as ssh would reach them.
func (m *Machines) hosts(_ context.Context, args []value.Value) (value.Value, error) {
	hashes, err := Hashes(args, 1)
	if err != nil {
		return nil, err
	}
	parameters := hashes[0].Hash("parameters")
	targets := value.Array{}
	for _, h := range hostsOf(parameters) {
		match := hostShape.FindStringSubmatch(h.text)
		if match == nil {
			return nil, fmt.Errorf("parameter '%s' must be [USER@]CERTNAME[:PORT], not '%s'", h.parameter, h.text)
		}
		target := newTarget(h.name(), h.alias)
		target.Settings = value.NewHash().Set("host", value.String(h.name())).Set("run-as", value.String("root"))
		setText(target.Settings, "user", cmp.Or(match[1], parameters.Text("ssh_user")))
		setText(target.Settings, "private-key", privateKeyFile(parameters))
		setText(target.Settings, "proxyjump", parameters.Text("bastion"))
		if port, err := strconv.Atoi(match[3]); err == nil {
			target.Settings.Set("port", value.Integer(port))
		}
		m.propose(spec.Slot(h.name()), target.Name, h.alias)
		targets = append(targets, target)
	}
	if parameters.Get("primary_host") == nil {
		return nil, fmt.Errorf("parameter 'primary_host' is required with provider=%s", Existing)
	}
	return ofTheirEdition(value.NewHash().
		Set("nodes", targets).
		Set("primary", targets[0]).
		Set("pool", nil).
		Set("console_url", value.String("https://"+hostsOf(parameters)[0].name())).
		Set("boot_time", cmp.Or(parameters.Get("ssh_timeout"), value.Value(value.String("1m")))).
		Set("stand_in", value.Boolean(false)), parameters), nil
}
