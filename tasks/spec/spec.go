// Package spec says what a deployment is made of: its parameters, the roles of
// its machines, and the phases of its life. It knows nothing of how they are built or stored.
package spec

import (
	"slices"
	"sync"

	"pecdm/runner/expr"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// Parameter is one of provision's. Its traits decide how it is checked and remembered.
type Parameter struct {
	Name, Description string
	// Topic is one of Topics.
	Topic string
	// Type is a Puppet type. A Sensitive parameter is a secret, and an Optional one may be left out.
	Type    string
	Default value.Value
	Traits  Trait

	// Variable is the Terraform variable that gets its value, if any.
	Variable string
	// Host is the alias of the existing machine that it names, or of the first of several.
	Host Alias
	// Secrets names the parameter to which its secret parts are moved.
	Secrets string
	// Paths are its keys that name files which are each user's own. Contents are those that name
	// files which every run needs, so that a shared deployment keeps what is in them.
	Paths, Contents []string
}

// Trait is something that holds for several parameters. Traits combine with |.
type Trait uint

// These say which plans take a parameter, besides provision, which takes all.
const (
	ForMachines Trait = 1 << iota
	ForInstall
	ForInstallOpen
	ForUpgrade

	// OneRun parameters are never remembered.
	OneRun
	// Path parameters name a file on one user's machine, and are not shared with the team.
	Path
	// Module is the Path of a Terraform module. The rest of the team uses the deployment's copy.
	Module
	// SecretEntries parameters are maps in which each entry may be a secret.
	SecretEntries

	// MakesMachines parameters are refused with provider=existing, and PEOnly ones with edition=open.
	MakesMachines
	PEOnly
	// Local is set if the local provider's module takes the Variable too.
	Local
	// InPEADM parameters may also be given inside extra_peadm_params, as in the original pecdm.
	InPEADM

	// Fixed parameters say where the machines are, and cannot change while any may exist.
	// FixedInCloud ones do so only on a cloud provider.
	Fixed
	FixedInCloud
	// FixedByPrimary parameters may hold what only a new primary can be given.
	FixedByPrimary
	// Proven parameters are facts about an installed PE. A new value is remembered only
	// once a run has borne it out, so that a wrong password cannot displace the right one.
	Proven

	// ByRole parameters are maps from a role to a measure of its machines. Only a module that has a variable for one can take it.
	ByRole
	// Hook parameters name a plan of the user's own.
	Hook
)

// With lists the parameters that have any of the traits.
func With(traits Trait) []Parameter {
	return slices.DeleteFunc(All(), func(p Parameter) bool { return !p.Is(traits) })
}

// table is built once, since every step asks for some Names. Nothing in it is handed out or changed.
var table = sync.OnceValue(All)

// Names lists the names of those that have any of the traits.
func Names(traits Trait) []string {
	var names []string
	for _, p := range table() {
		if p.Is(traits) {
			names = append(names, p.Name)
		}
	}
	return names
}

// Is reports whether it has any of the traits.
func (p Parameter) Is(traits Trait) bool { return p.Traits&traits != 0 }

// SetIn reports whether it has a value that says more than leaving it out would.
func (p Parameter) SetIn(parameters *value.Hash) bool {
	v := parameters.Get(p.Name)
	if v == nil || p.Default == nil && v == value.Integer(0) {
		return false
	}
	return string(value.JSON(v)) != string(value.JSON(p.Default))
}

// Declare gives parameters as a plan declares them.
func Declare(parameters []Parameter) []*plan.Parameter {
	var declared []*plan.Parameter
	for _, p := range parameters {
		kind, err := expr.ParseType(p.Type, nil)
		if err != nil {
			panic(err) // the table is a constant
		}
		optional := kind.Check(nil) == nil
		declared = append(declared, &plan.Parameter{Name: p.Name, Description: p.Description, Type: kind, Default: p.Default,
			Optional: optional})
	}
	return declared
}

// Only keeps those of a map's entries that are parameters with any of the traits.
func Only(traits Trait, parameters *value.Hash) *value.Hash {
	kept := value.NewHash()
	for _, name := range Names(traits) {
		if parameters.Has(name) {
			kept.Set(name, parameters.Get(name))
		}
	}
	return kept
}

// MarkSecrets wraps the secret parameters among some that were read as plain data.
func MarkSecrets(parameters *value.Hash) *value.Hash {
	marked := parameters.Merge(nil)
	for _, p := range Declare(All()) {
		if v := parameters.Get(p.Name); v != nil && p.Type.IsSensitive() {
			marked.Set(p.Name, value.Sensitive{Secret: v})
		}
	}
	return marked
}
