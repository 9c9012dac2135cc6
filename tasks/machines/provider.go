package machines

import (
	"context"
	"fmt"
	"strings"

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
	// starter gives the start of the address of the resource that switches
	// a machine on, by the role that it was made for. It is nil where Terraform cannot.
	starter func(first spec.Alias) string
	// bootTime is how long a machine may take to answer SSH.
	bootTime string
	// cloud is false for local, whose machines get the stand-in for PE.
	cloud bool
	// ready, if set, says why machines cannot be made from here.
	ready func(context.Context) error
	// roles are those that the deployment has recorded.
	roles spec.Roles
}

func providers() []provider {
	return []provider{
		{name: "local", machineType: "terraform_data", bootTime: "15s", ready: sandbox.Supported,
			starter: func(first spec.Alias) string { return `terraform_data.start["` + first.String() + "/" },
		},
		{name: "aws", machineType: "aws_instance", bootTime: "5m", cloud: true,
			starter: func(first spec.Alias) string {
				key := strings.NewReplacer("[", "-", "]", "").Replace(string(first.FirstSlot()))
				return `aws_ec2_instance_state.running["` + key + `"]`
			},
		},
		{name: "google", machineType: "google_compute_instance", bootTime: "5m", cloud: true,
			starter: func(first spec.Alias) string { return "google_compute_instance." + string(first.FirstSlot()) },
		},
		{name: "azure", machineType: "azurerm_linux_virtual_machine", bootTime: "5m", cloud: true},
	}
}

// starterOf is empty where Terraform cannot start a machine.
func (p provider) starterOf(first spec.Alias) string {
	if p.starter == nil {
		return ""
	}
	return p.starter(first)
}

func providerOf(parameters *value.Hash) (provider, error) {
	name := parameters.Text("provider")
	var names []string
	for _, p := range providers() {
		switch {
		case p.name != name:
			names = append(names, p.name)
		case IsOpen(parameters) && !p.cloud:
			// Real Puppet needs the sandbox's full nodes.
			p.bootTime, p.ready = "2m", sandbox.SupportedFull
			return p, nil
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
