package machines

import (
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// group is a name for all the nodes that have one of some roles.
type group struct {
	name  string
	roles []spec.Role
}

func groups() []group {
	return []group{
		{"servers", []spec.Role{spec.Primary, spec.Replica}},
		{"compilers", []spec.Role{spec.Compiler}},
		{"databases", []spec.Role{spec.Database}},
		{"agents", []spec.Role{spec.Agent}},
	}
}

// Groups names the groups by role.
func Groups() []string {
	var names []string
	for _, g := range groups() {
		names = append(names, g.name)
	}
	return names
}

// Select picks the nodes that a word means: all, a group by role, an alias or a certname.
func Select(nodes []*value.Target, word string) []*value.Target {
	var roles []spec.Role
	for _, g := range groups() {
		if g.name == word {
			roles = g.roles
		}
	}
	var selected []*value.Target
	for _, node := range nodes {
		if word == "all" || slices.Contains(roles, spec.Role(node.Vars.Text("role"))) || slices.Contains(node.Names(), word) {
			selected = append(selected, node)
		}
	}
	return selected
}

// Latest are the nodes as this run has last found them, or nil.
func (m *Machines) Latest() []*value.Target {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.latest
}

// noteLatest passes on what pecdm::machines is about to return.
func (m *Machines) noteLatest(machines *value.Hash) *value.Hash {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latest = Targets(machines)
	return machines
}
