package spec

import "pecdm/runner/value"

// Existing is the provider whose machines the operator brings. It has no Terraform module.
const Existing = "existing"

// Shape is what a deployment's parameters come to, whether they describe its machines or name them.
type Shape struct {
	Provider string
	// Existing is set if the operator brings the machines, and Sandbox if they run on this one.
	Existing, Sandbox bool
	// Open is set for open-source Puppet.
	Open bool
	// Replica and Databases say whether it has a replica, and nodes of their own for its databases.
	Replica, Databases bool
	Compilers          int
}

// ShapeOf reads parameters, which may be incomplete.
func ShapeOf(parameters *value.Hash) Shape {
	provider, architecture := parameters.Text("provider"), parameters.Text("architecture")
	shape := Shape{
		Provider:  provider,
		Existing:  provider == Existing,
		Sandbox:   provider == "local",
		Open:      parameters.Text("edition") == "open",
		Replica:   value.Truthy(parameters.Get("replica")) || parameters.Get("replica_host") != nil,
		Databases: architecture == "xlarge" || parameters.Get("primary_postgresql_host") != nil,
	}
	count, _ := parameters.Get("compiler_count").(value.Integer)
	hosts, _ := parameters.Get("compiler_hosts").(value.Array)
	switch {
	case architecture == "large" || architecture == "xlarge":
		shape.Compilers = int(count)
	case parameters.Text("compiler_hosts") != "":
		shape.Compilers = 1
	default:
		shape.Compilers = len(hosts)
	}
	return shape
}
