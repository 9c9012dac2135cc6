package pe

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/spec"
)

// What differs for open-source Puppet. The nodes, their certificates, their
// runs and their services' health are as for PE.

const (
	sourcesFile = "/etc/apt/sources.list.d/pecdm.sources"
	keyringFile = "/etc/apt/keyrings/pecdm"
)

// openUnits are the role's services, in the form that files/services.sh describes.
func openUnits(r spec.Role) []string {
	switch r {
	case primary:
		return []string{"postgresql:cluster", "puppetdb:8081", "puppetserver:8140"}
	case compiler:
		return []string{"puppetserver:8140"}
	}
	return nil
}

// openParts are the role's packages, as files/apt.sh knows them.
func openParts(r spec.Role) []string {
	switch r {
	case primary:
		return []string{"agent", "server", "termini", "postgresql", "puppetdb"}
	case compiler:
		return []string{"agent", "server", "termini"}
	}
	return []string{"agent"}
}

// openPreflight gives the parameters of pecdm::preflight.
func (t *topology) openPreflight(n *node) value.Value {
	programs := []string{"apt-get", "base64", "sha256sum", "timeout", "systemctl", "getent"}
	needed, installedAt := 2048, "/etc/default/puppetserver"
	names := slices.Compact([]string{t.primary.Name, n.Name})
	if n.role == agent {
		names, needed, installedAt = names[:1], 512, "/etc/default/puppet"
	} else {
		programs = append(programs, "curl")
	}
	return value.NewHash().Set("platforms", value.String(`^(debian|ubuntu)-`)).Set("images", value.String("a Debian or Ubuntu")).
		Set("names", value.Strings(names)).Set("programs", value.Strings(programs)).Set("installed_at", value.String(installedAt)).
		Set("needed_mib", value.Integer(needed))
}

// openSettings is settings for the plan pecdm::install_open.
func (f functions) openSettings(_ context.Context, args []value.Value) (value.Value, error) {
	s, err := readSituation(args)
	if err != nil {
		return nil, err
	}
	if err := s.misnamed(params.Texts(s.parameters.Get("dns_alt_names"))); err != nil {
		return nil, err
	}
	settings, err := f.openInstallSettings(s)
	if err != nil {
		return nil, err
	}
	return settings, nil
}

func (f functions) openInstallSettings(s situation) (*value.Hash, error) {
	repository, err := s.repositoryFiles()
	if err != nil {
		return nil, err
	}
	former, err := formerNodes(f.deployment.Journal(), s.nodes)
	if err != nil {
		return nil, err
	}
	settings := f.repointing(s.topology)
	return settings.
		Set("nodes", s.each(s.asSurveyed)).
		Set("repository", repository).
		Set("alt_names", s.altNames()).
		Set("former", value.Strings(former.names())), nil
}

// repositoryFiles tell apt of the user's repository, as pecdm::files takes them. Without one they are undef.
func (s situation) repositoryFiles() (value.Value, error) {
	repository := s.parameters.Hash("repository")
	if repository == nil {
		return nil, nil
	}
	key, err := params.RepositoryKey(repository)
	if err != nil {
		return nil, err
	}
	// apt goes by the name to tell an armoured key from a binary one.
	keyring := keyringFile + map[bool]string{true: ".asc", false: ".gpg"}[params.IsArmoured(key)]
	sources := "Types: deb\nURIs: " + repository.Text("url") + "\nSuites: " + repository.Text("suite") + "\nSigned-By: " + keyring + "\n"
	if !strings.HasSuffix(repository.Text("suite"), "/") {
		sources += "Components: " + cmp.Or(repository.Text("component"), "main") + "\n"
	}
	encode := base64.StdEncoding.EncodeToString
	return value.String(keyring + " 644 " + encode(key) + "\n" + sourcesFile + " 644 " + encode([]byte(sources))), nil
}

// enterpriseNode reports a machine that edition=open would take from PE.
func (t *topology) enterpriseNode() error {
	for _, n := range t.nodes {
		if version := n.found.Text("version"); t.open && version != "" {
			return conflict("%s has PE %s, which edition=open cannot take over; uninstall it, or leave out edition=open", n, version)
		}
	}
	return nil
}
