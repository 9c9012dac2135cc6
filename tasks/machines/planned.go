package machines

import (
	"cmp"
	"slices"
	"strings"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// size is a machine's type and its disk in gigabytes. Each is zero where a plan does not tell.
type size struct {
	kind string
	disk int
}

// plannedMachine is what a Terraform plan says of one machine.
type plannedMachine struct {
	address string
	// alias is the one that it has now, or is empty for a machine without a role.
	alias string
	// stored is its size before the plan looked, which differs from found after a resize by hand.
	planned, found, stored size
	// change is nil if the plan leaves it alone.
	change *value.Hash
}

// machinesIn lists the machines of a plan. Those of a type that pecdm cannot read are there only if they change.
func (m *Machines) machinesIn(planned *value.Hash) []plannedMachine {
	var machines []plannedMachine
	for _, listed := range hashesIn(planned.Get("machines")) {
		machines = append(machines, plannedMachine{address: listed.Text("address"), alias: m.RoleAt(listed.Text("address")),
			planned: sizeIn(listed.Hash("planned")), found: sizeIn(listed.Hash("found")), stored: sizeIn(listed.Hash("stored"))})
	}
	for _, change := range hashesIn(planned.Get("changes")) {
		address := change.Text("address")
		i := slices.IndexFunc(machines, func(machine plannedMachine) bool { return machine.address == address })
		switch {
		case value.Truthy(change.Get("deposed")):
		case i >= 0:
			machines[i].change = change
		case change.Text("role") != "":
			machines = append(machines, plannedMachine{address: address, alias: change.Text("role"), change: change})
		}
	}
	return machines
}

func hashesIn(list value.Value) []*value.Hash {
	items, _ := list.(value.Array)
	var hashes []*value.Hash
	for _, item := range items {
		if hash, ok := item.(*value.Hash); ok {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}

func sizeIn(data *value.Hash) size {
	disk, _ := data.Get("disk").(value.Integer)
	return size{kind: data.Text("size"), disk: int(disk)}
}

// machineOf finds the machine that was made for a role.
func machineOf(machines []plannedMachine, roles spec.Roles, first spec.Alias) (plannedMachine, bool) {
	i := slices.IndexFunc(machines, func(machine plannedMachine) bool { return machine.alias == roles.Now(first).String() })
	if i < 0 {
		return plannedMachine{}, false
	}
	return machines[i], true
}

func (p plannedMachine) String() string { return cmp.Or(p.alias, p.address) }

// stays reports whether the machine exists, and will be the same one after the plan.
func (p plannedMachine) stays() bool {
	return !slices.Contains([]string{"create", "replace", "delete", "forget"}, p.change.Text("action"))
}

func (p plannedMachine) restarts() bool { return value.Truthy(p.change.Get("restarts")) }

// onlyResized reports whether its type, and perhaps its tags, are all that the plan sets anew.
func (p plannedMachine) onlyResized() bool {
	return !slices.ContainsFunc(hashesIn(p.change.Get("attributes")), func(attribute *value.Hash) bool {
		name := attribute.Text("name")
		isTag := strings.Contains(name, "tags") || strings.Contains(name, "labels")
		follows := value.Truthy(attribute.Get("unknown")) && strings.HasPrefix(name, "public_")
		return !isTag && !follows && attribute.Get("new") != value.String(p.planned.kind)
	})
}

// shrinks reports whether the plan asks for a smaller disk, whether in place or by replacing the machine for that very reason.
func (p plannedMachine) shrinks() bool {
	forcedByDisk := slices.ContainsFunc(hashesIn(p.change.Get("attributes")), func(attribute *value.Hash) bool {
		return value.Truthy(attribute.Get("forces_replacement")) && attribute.Get("old") == value.Integer(p.found.disk)
	})
	return p.planned.disk > 0 && p.planned.disk < p.found.disk && (p.stays() || forcedByDisk)
}
