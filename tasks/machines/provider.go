package machines

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"pecdm/runner/suggest"
	"pecdm/runner/value"
	"pecdm/tasks/sandbox"
	"pecdm/tasks/spec"
)

// provider is all that differs between one module and the next.
type provider struct {
	name string
	// machineType is the resource type of its machines.
	machineType string
	// starters give, for each server's slot, the start of the address of the resource
	// that switches it on. There are none where Terraform cannot start a machine.
	starters map[spec.Slot]string
	// bootTime is how long a machine may take to answer SSH.
	bootTime string
	// cloud is false for local, whose machines get the stand-in for PE.
	cloud bool
	// defaults are those of the original pecdm, by parameter.
	defaults map[string]string
	// ready, if set, says why machines cannot be made from here.
	ready func(context.Context) error
	// roles are those that the deployment has recorded.
	roles spec.Roles
}

func providers() []provider {
	servers := func(first, second string) map[spec.Slot]string {
		return map[spec.Slot]string{"server[0]": first, "server[1]": second}
	}
	return []provider{
		{name: "local", machineType: "terraform_data", bootTime: "15s", ready: sandbox.Supported,
			starters: servers(`terraform_data.start["primary/`, `terraform_data.start["replica/`)},
		{name: "aws", machineType: "aws_instance", bootTime: "5m", cloud: true,
			starters: servers(`aws_ec2_instance_state.running["server-0"]`, `aws_ec2_instance_state.running["server-1"]`),
			defaults: map[string]string{"cloud_region": "us-west-2", "project": "pecdm", "ssh_user": "ec2-user"}},
		{name: "google", machineType: "google_compute_instance", bootTime: "5m", cloud: true,
			starters: servers("google_compute_instance.server[0]", "google_compute_instance.server[1]"),
			defaults: map[string]string{"cloud_region": "us-west1"}},
		{name: "azure", machineType: "azurerm_linux_virtual_machine", bootTime: "5m", cloud: true,
			defaults: map[string]string{"cloud_region": "westus2"}},
	}
}

// forOpen is the provider for edition=open: Debian 12, with the login that its image has.
func (p provider) forOpen() provider {
	defaults := map[string]map[string]string{
		"local":  {"ssh_user": "admin"},
		"aws":    {"instance_image": "136693071363/debian-12-amd64-*", "ssh_user": "admin"},
		"google": {"instance_image": "debian-cloud/debian-12"},
		"azure":  {"instance_image": "Debian:debian-12:12-gen2:latest"},
	}[p.name]
	for name, v := range p.defaults {
		defaults[name] = cmp.Or(defaults[name], v)
	}
	p.defaults = defaults
	if !p.cloud {
		p.bootTime, p.ready = "2m", sandbox.SupportedFull
	}
	return p
}

func providerOf(parameters *value.Hash) (provider, error) {
	name := parameters.Text("provider")
	var names []string
	for _, p := range providers() {
		switch {
		case p.name != name:
			names = append(names, p.name)
		case IsOpen(parameters):
			return p.forOpen(), nil
		default:
			return p, nil
		}
	}
	return provider{}, fmt.Errorf("there is no provider '%s'%s", name, suggest.Hint(name, names))
}

// provider is providerOf, with the deployment's roles.
func (m *Machines) provider(parameters *value.Hash) (provider, error) {
	chosen, err := providerOf(parameters)
	if keeper, ok := m.Deployment.(roleKeeper); ok {
		chosen.roles = keeper.Roles()
	}
	return chosen, err
}

// protected maps the aliases of the machines that must not be lost to their addresses in Terraform.
func (p provider) protected(parameters *value.Hash) *value.Hash {
	kind := p.machineType
	// Another module's machines may be of any type, and in any child module.
	if parameters.Get("module_dir") != nil {
		kind = "*"
	}
	addresses := value.NewHash()
	for _, alias := range spec.Protected() {
		addresses.Set(alias.String(), value.String(kind+"."+string(p.roles.SlotOf(alias))))
	}
	return addresses
}

// Complete fills in the provider's defaults, and makes paths mean the same from
// any folder, so that what is remembered says it all.
func Complete(parameters *value.Hash) *value.Hash {
	completed := spec.WithAbsolutePaths(parameters)
	chosen, _ := providerOf(parameters) // an unknown one is reported elsewhere
	for name, v := range chosen.defaults {
		if completed.Has(name) && completed.Get(name) == nil {
			completed.Set(name, value.String(v))
		}
	}
	return completed
}

// CheckFixed refuses to change what says where the machines are: Terraform
// would look elsewhere, see nothing, and empty its state.
func CheckFixed(remembered, given *value.Hash) error {
	names := spec.Names(spec.Fixed)
	if chosen, _ := providerOf(remembered); chosen.cloud && (given.Get("provider") == nil || given.Text("provider") == chosen.name) {
		names = append(names, spec.Names(spec.FixedInCloud)...)
	}
	var problems []error
	// The image follows from the edition. Machines of the user's own are bound only by an install.
	if provider := remembered.Text("provider"); provider != "" && provider != Existing {
		problems = append(problems, CheckEdition(remembered, given))
	}
	for _, name := range names {
		if was, now := remembered.Text(name), given.Text(name); was != "" && now != "" && was != now {
			problems = append(problems, fmt.Errorf("this deployment's %s is %s, and cannot become %s while its machines may exist; "+
				"destroy it first, or make another with --name", name, was, now))
		}
	}
	return errors.Join(problems...)
}
