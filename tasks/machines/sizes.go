package machines

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/spec"
)

// The operator gives sizes and disks by role, and a module takes them by slot. The module's
// variables also hold what each existing machine is to keep, so that other defaults leave
// it alone. This file works those variables out before the plan, and keep.go corrects them after it.

// measure is a machine's type, or its disk.
type measure struct{ parameter, variable string }

func sizeMeasure() measure { return measure{"sizes", "slot_sizes"} }
func diskMeasure() measure { return measure{"disks", "slot_disks"} }
func measures() []measure  { return []measure{sizeMeasure(), diskMeasure()} }

// of is the measure's part of a size, or nil if that is not known.
func (what measure) of(s size) value.Value {
	switch {
	case what == sizeMeasure() && s.kind != "":
		return value.String(s.kind)
	case what == diskMeasure() && s.disk > 0:
		return value.Integer(s.disk)
	}
	return nil
}

// sizing is a run's change of parameters, as far as it bears on sizes and disks.
type sizing struct {
	remembered, wanted *value.Hash
	roles              spec.Roles
	// taken are the measures that the module has a variable for.
	taken []measure
}

func (s sizing) takes(what measure) bool { return slices.Contains(s.taken, what) }

// given is the operator's value for a machine, by the role that it has now. It is nil if there is none.
func (s sizing) given(what measure, first spec.Alias) value.Value {
	return s.wanted.Hash(what.parameter).Get(string(s.roles.Now(first).Role))
}

// resets reports whether the change asks that a machine get the module's default again.
func (s sizing) resets(what measure, first spec.Alias) bool {
	isProduction := func(parameters *value.Hash) bool { return parameters.Text("cluster_profile") == "production" }
	isServer := first.Role == spec.Primary || first.Role == spec.Replica
	outgrowsStandard := s.remembered.Text("architecture") == "standard" && s.wanted.Text("architecture") != "standard"
	wasGiven := s.remembered.Hash(what.parameter).Has(string(s.roles.Now(first).Role))
	return isProduction(s.remembered) != isProduction(s.wanted) || isServer && outgrowsStandard || wasGiven
}

// variables gives each slot the operator's value, or else what it was last given, unless the change resets that.
func (s sizing) variables(last *value.Hash) *value.Hash {
	variables := value.NewHash()
	for _, what := range s.taken {
		bySlot := value.NewHash()
		for _, first := range firstAliases(s.wanted) {
			slot := string(first.FirstSlot())
			given, kept := s.given(what, first), last.Hash(what.variable).Get(slot)
			if given != nil {
				bySlot.Set(slot, given)
			} else if kept != nil && !s.resets(what, first) {
				bySlot.Set(slot, kept)
			}
		}
		variables.Set(what.variable, bySlot)
	}
	return variables
}

// firstAliases lists the machines that the parameters make, each by the role that it is made for.
func firstAliases(parameters *value.Hash) []spec.Alias {
	shape := spec.ShapeOf(parameters)
	aliases := []spec.Alias{{Role: spec.Primary}}
	if shape.Replica {
		aliases = append(aliases, spec.Alias{Role: spec.Replica})
	}
	agents, _ := parameters.Get("node_count").(value.Integer)
	counts := map[spec.Role]int{spec.Compiler: shape.Compilers, spec.Agent: int(agents)}
	if shape.Databases {
		counts[spec.Database] = len(aliases)
	}
	for _, role := range spec.AllRoles() {
		for index := range counts[role] {
			aliases = append(aliases, spec.Alias{Role: role, Index: index})
		}
	}
	return aliases
}

// sizingFor reads which measures the module of this run takes, and refuses a parameter that it does not.
func (m *Machines) sizingFor(chosen provider, parameters *value.Hash, files tf.Module) (sizing, error) {
	s := sizing{remembered: m.Deployment.Parameters(), wanted: parameters, roles: chosen.roles}
	dir := parameters.Text("module_dir")
	// A cloud's parameters can be tried out on local, whose own module has no sizes.
	if !chosen.cloud && dir == "" {
		return s, nil
	}
	var err error
	if m.keepsModule(parameters, files) {
		files, err = m.keptModule()
		if err != nil {
			return s, moduleError(err)
		}
	}
	code, err := codeOf(files, dir)
	if err != nil {
		return s, moduleError(err)
	}
	var problems []error
	for _, what := range measures() {
		switch {
		case slices.Contains(code.Blocks, "variable "+what.variable):
			s.taken = append(s.taken, what)
		case parameters.Hash(what.parameter).Len() == 0:
		case dir != "":
			problems = append(problems, fmt.Errorf("parameter '%s': the module in %s has no variable '%s'; "+
				"add it, as in the built-in modules, or give %[1]s=null", what.parameter, dir, what.variable))
		default:
			problems = append(problems, fmt.Errorf("parameter '%s': this deployment keeps the Terraform module that it was made with, "+
				"which cannot take it; add update_module=true", what.parameter))
		}
	}
	return s, errors.Join(problems...)
}

// keptModule reads the deployment's module from where Terraform would run it, or else from where it is stored.
func (m *Machines) keptModule() (tf.Module, error) {
	d := m.Deployment
	work, stored := filepath.Join(d.Dir(), workFolder), filepath.Join(d.Dir(), storeFolder, d.Module())
	if tf.StampOf(work) == d.Module() {
		return tf.ReadModule(os.DirFS(work))
	}
	return readStored(stored, d.Module())
}

// warnOfEmptyRoles names each new entry of sizes and disks that no machine would get.
func (m *Machines) warnOfEmptyRoles(s sizing) {
	for _, what := range s.taken {
		for role, v := range s.wanted.Hash(what.parameter).All() {
			hasRole := func(alias spec.Alias) bool { return string(alias.Role) == role }
			if !slices.ContainsFunc(firstAliases(s.wanted), hasRole) && v != s.remembered.Hash(what.parameter).Get(role) {
				m.Warn(fmt.Sprintf("parameter '%s': this deployment has no %s, so that entry applies only once it gets one",
					what.parameter, role))
			}
		}
	}
}
