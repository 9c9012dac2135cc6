package terraform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
	"pecdm/tasks/terraform/internal/worker"
)

// This file puts a plan in words that an operator can approve.

// nameOf is the role of the deployment's machine at an address. It is empty for any other resource.
func (w *work) nameOf(address string) string {
	if !w.request.OwnFolder() || w.RoleAt == nil {
		return ""
	}
	return w.RoleAt(address)
}

// pending is the result of a step whose plan has not been applied.
func (w *work) pending(plan worker.Outcome) *value.Hash {
	result := w.result(plan)
	if plan.Failure == "" && len(plan.Changes) > 0 || w.request.OwnFolder() && len(plan.Existing) > 0 {
		result.Set("overview", w.overview(plan))
	}
	return result
}

// Describe gives the lines of a question about such a result: what the plan is for, and each change with its attributes.
func Describe(pending *value.Hash) []string {
	lines := strings.Split(pending.Hash("overview").Text("description"), "\n")
	if len(lines) > 1 {
		lines = append(lines, "")
	}
	changes, _ := pending.Get("changes").(value.Array)
	for _, item := range changes {
		change, _ := item.(*value.Hash)
		lines = append(lines, withName(change.Text("role"), change.Text("description")))
		attributes, _ := change.Get("attributes").(value.Array)
		for _, item := range attributes {
			attribute, _ := item.(*value.Hash)
			lines = append(lines, "    "+attribute.Text("description"))
		}
	}
	return lines
}

func withName(name, change string) string {
	if name == "" {
		return change
	}
	return name + ": " + change
}

func describeAttribute(action worker.Action, attribute worker.Attribute) string {
	was, will := string(value.JSON(decode(attribute.Old))), string(value.JSON(decode(attribute.New)))
	if attribute.Sensitive {
		was, will = "(sensitive value)", "(sensitive value)"
	}
	if attribute.Unknown {
		will = "(known after apply)"
	}
	text := attribute.Name + " = " + was + " -> " + will
	switch {
	case action == worker.Create:
		return attribute.Name + " = " + will
	case action == worker.Delete:
		return attribute.Name + " = " + was
	case attribute.Forces:
		return text + " (forces replacement)"
	}
	return text
}

// overview says where a deployment's machines are, and lists them. That of a user's folder only names it.
func (w *work) overview(plan worker.Outcome) *value.Hash {
	if !w.request.OwnFolder() {
		return value.NewHash().Set("description", value.String("In "+w.request.Place()+":"))
	}
	account := cmp.Or(outputsOf(plan.Outputs).Text("account"), value.Text(decode(w.request.Variables["account"])))
	region := value.Text(decode(plan.Variables["region"]))
	var text strings.Builder
	if account != "" || region != "" {
		fmt.Fprintf(&text, "Account %s, region %s\n", cmp.Or(account, "not known"), cmp.Or(region, "not known"))
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MACHINE\tSIZE\tDISK\tCHANGE\tADDRESS")
	machines := value.Array{}
	for _, machine := range w.machinesOf(plan) {
		name, action := w.nameOf(machine.Address), actionAt(plan, machine.Address)
		size := fromTo(machine.Found.Type, machine.Planned.Type)
		disk := fromTo(gigabytes(machine.Found.Disk), gigabytes(machine.Planned.Disk))
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", name, size, disk, action, machine.Address)
		shown := machine.Planned
		if action == string(worker.Delete) {
			shown = machine.Found
		}
		machines = append(machines, value.NewHash().Set("role", value.String(name)).Set("address", value.String(machine.Address)).
			Merge(sizeData(shown)).Set("change", value.String(action)))
	}
	_ = table.Flush() // into memory
	return value.NewHash().Set("account", textOrNil(account)).Set("region", textOrNil(region)).Set("machines", machines).
		Set("description", value.String(strings.TrimSuffix(text.String(), "\n")))
}

// machinesOf lists every resource that has a role, the servers first. Those of a type that pecdm cannot read have no size.
func (w *work) machinesOf(plan worker.Outcome) []worker.Machine {
	machines := slices.Clone(plan.Machines)
	for _, address := range plan.Existing {
		machines = append(machines, worker.Machine{Address: address})
	}
	for _, change := range plan.Changes {
		machines = append(machines, worker.Machine{Address: change.Address})
	}
	machines = slices.DeleteFunc(machines, func(m worker.Machine) bool { return w.nameOf(m.Address) == "" })
	rank := func(name string) int {
		role, _, _ := strings.Cut(name, "-")
		return slices.Index(spec.AllRoles(), spec.Role(role))
	}
	slices.SortStableFunc(machines, func(a, b worker.Machine) int {
		first, second := w.nameOf(a.Address), w.nameOf(b.Address)
		return cmp.Or(rank(first)-rank(second), len(first)-len(second), strings.Compare(first, second))
	})
	return slices.CompactFunc(machines, func(a, b worker.Machine) bool { return a.Address == b.Address })
}

func actionAt(plan worker.Outcome, address string) string {
	for _, change := range plan.Changes {
		switch {
		case change.Address != address || change.Deposed != "":
		case change.Restarts:
			return "restart"
		default:
			return string(change.Action)
		}
	}
	return "none"
}

func fromTo(was, will string) string {
	if was != "" && will != "" && was != will {
		return was + " -> " + will
	}
	return cmp.Or(will, was, "-")
}

func gigabytes(count int64) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprint(count, " GB")
}
