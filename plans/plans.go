// Package plans embeds the built-in plans and the Terraform modules.
package plans

import (
	"embed"
	"errors"
	"io/fs"

	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/machines"
	"pecdm/tasks/packaged"
	"pecdm/tasks/pe"
	"pecdm/tasks/project"
	"pecdm/tasks/spec"
)

var (
	//go:embed *.yaml */*.yaml
	plans embed.FS
	//go:embed terraform/*/*.tf
	terraform embed.FS
)

// Modules returns the built-in Bolt modules.
func Modules() []project.Module {
	own := project.Module{Name: "pecdm", Plans: plans, Content: pe.Module(),
		Parameters: map[string][]*plan.Parameter{}, Rules: map[string]func(*value.Hash) error{}}
	// A plan takes one of these sets with 'parameters_from', and its rules come along.
	offer := func(name string, parameters []spec.Parameter, rules func(*value.Hash) error) {
		own.Parameters["pecdm::parameters::"+name] = spec.Declare(parameters)
		own.Rules["pecdm::parameters::"+name] = rules
	}
	offer("machines", spec.With(spec.ForMachines), machines.Rules)
	offer("install", spec.With(spec.ForInstall), pe.Rules)
	offer("install_open", spec.With(spec.ForInstallOpen), pe.Rules)
	offer("upgrade", spec.With(spec.ForUpgrade), pe.Rules)
	offer("provision", spec.All(), func(parameters *value.Hash) error {
		return errors.Join(machines.Rules(parameters), pe.Rules(parameters))
	})
	return append(packaged.Modules(), own)
}

// Terraform has one folder for each provider.
func Terraform() fs.FS {
	modules, err := fs.Sub(terraform, "terraform")
	if err != nil {
		panic(err) // the name is a constant
	}
	return modules
}
