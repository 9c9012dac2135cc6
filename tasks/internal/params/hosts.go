package params

import (
	"regexp"
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

var hostShape = regexp.MustCompile(`^(?:([A-Za-z0-9_][A-Za-z0-9_.-]*)@)?([a-z0-9](?:[a-z0-9_.-]*[a-z0-9])?)(?::(\d{1,5}))?$`)

// Host is one machine that a parameter names.
type Host struct {
	Alias spec.Alias
	// Name is its certname. User and Port may be empty.
	User, Name, Port string
	// Valid is false if the text is not [USER@]CERTNAME[:PORT], and Name is then all of it.
	Valid     bool
	parameter string
}

func parseHost(text string) Host {
	match := hostShape.FindStringSubmatch(text)
	if match == nil {
		return Host{Name: text}
	}
	return Host{User: match[1], Name: match[2], Port: match[3], Valid: true}
}

// Hosts reads PEADM's parameters for machines.
func Hosts(parameters *value.Hash) []Host {
	var all []Host
	for _, p := range spec.All() {
		if p.Host.Role == "" {
			continue
		}
		given, _ := parameters.Get(p.Name).(value.Array)
		if text := parameters.Text(p.Name); text != "" {
			given = value.Array{value.String(text)}
		}
		for i, item := range given {
			host := parseHost(value.Text(item))
			host.parameter, host.Alias = p.Name, spec.Alias{Role: p.Host.Role, Index: p.Host.Index + i}
			all = append(all, host)
		}
	}
	return all
}

func (r *rules) hosts() {
	provider, named := r.Text("provider"), Hosts(r.Hash)
	if provider != spec.Existing {
		if provider != "" && len(named) > 0 {
			r.refuse("parameter '%s' is for provider=existing; provider=%s makes its own machines", named[0].parameter, provider)
		}
		return
	}
	if r.leftOut("primary_host") {
		r.refuse("parameter 'primary_host' is required with provider=existing")
	}
	for i, h := range named {
		if !h.Valid {
			r.refuse("parameter '%s' must be [USER@]CERTNAME[:PORT], with the certname in lower case, not '%s'", h.parameter, h.Name)
		} else if slices.ContainsFunc(named[:i], func(earlier Host) bool { return earlier.Name == h.Name }) {
			r.refuse("parameter '%s': %s is named twice, and a machine can have only one role", h.parameter, h.Name)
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
