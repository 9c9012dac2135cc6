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

// The original pecdm's inventory has these two.
const (
	infrastructureGroup = "peadm_nodes"
	agentGroup          = "agent_nodes"
)

func groups() []group {
	return []group{
		{infrastructureGroup, []spec.Role{spec.Primary, spec.Replica, spec.Database, spec.Compiler}},
		{agentGroup, []spec.Role{spec.Agent}},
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
		if g.name != infrastructureGroup && g.name != agentGroup {
			names = append(names, g.name)
		}
	}
	return names
}

// IsNodeWord reports whether a word is one that a written inventory has in any deployment: a group or an alias.
func IsNodeWord(word string) bool {
	isAlias := new(spec.Alias).UnmarshalText([]byte(word)) == nil
	return isAlias || slices.ContainsFunc(groups(), func(g group) bool { return g.name == word })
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
