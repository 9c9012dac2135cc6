package machines

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// Only a plan shows what the machines have. This file holds each to its size and its
// disk from then on, by noting them in the module's variables, which the deployment remembers.

// Amend is terraform.Action's. It gives other variables if the plan would resize a machine
// unasked or shrink a disk, and refuses a plan that no variable could put right.
func (m *Machines) Amend(dir string, planned *value.Hash) (*value.Hash, error) {
	applying, ours := m.applicationIn(dir)
	if !ours {
		return nil, nil
	}
	machines := m.machinesIn(planned)
	if err := m.refuseSmallerDisks(applying.sizing, machines); err != nil {
		return nil, err
	}
	amended, planAgain := applying.sizing.amend(applying.variables, machines)
	m.proposeVariables(amended)
	if planAgain {
		return amended, nil
	}
	if err := m.stopShrinking(applying.sizing, machines); err != nil {
		return nil, err
	}
	return nil, applying.sizing.checkApplied(machines)
}

// amend notes in the variables what each machine is to have, and reports whether the plan was made for something else.
func (s sizing) amend(variables *value.Hash, machines []plannedMachine) (amended *value.Hash, planAgain bool) {
	amended = variables.Merge(nil)
	for _, what := range s.taken {
		bySlot := variables.Hash(what.variable).Merge(nil)
		for _, first := range firstAliases(s.wanted) {
			machine, listed := machineOf(machines, s.roles, first)
			slot := string(first.FirstSlot())
			noted := bySlot.Get(slot)
			due := s.due(what, first, machine, noted)
			switch {
			case !listed || due == noted:
			case due == nil:
				bySlot, planAgain = bySlot.Without(slot), true
			default:
				bySlot.Set(slot, due)
				planAgain = planAgain || due != what.of(machine.planned)
			}
		}
		amended.Set(what.variable, bySlot)
	}
	return amended, planAgain
}

// due is what a machine is to have. It is nil where that is left to the module, as for a new machine.
func (s sizing) due(what measure, first spec.Alias, machine plannedMachine, noted value.Value) value.Value {
	if !machine.stays() || what.of(machine.found) == nil {
		return s.given(what, first)
	}
	due := noted
	if due == nil && s.resets(what, first) {
		due = what.of(machine.planned)
	}
	if what == sizeMeasure() {
		// A resize by hand is not taken over in silence: the operator is asked, and may keep it with sizes.
		return cmp.Or(due, what.of(machine.stored), what.of(machine.found))
	}
	gigabytes, _ := due.(value.Integer)
	return max(gigabytes, value.Integer(machine.found.disk))
}

// refuseSmallerDisks refuses a value in disks that is below what a machine has. One that is only remembered
// was right when it was given, and the disk has been grown by hand since, so the run goes on.
func (m *Machines) refuseSmallerDisks(s sizing, machines []plannedMachine) error {
	var problems []error
	for _, first := range firstAliases(s.wanted) {
		machine, _ := machineOf(machines, s.roles, first)
		given, isGiven := s.given(diskMeasure(), first).(value.Integer)
		if !isGiven || !machine.stays() || int(given) >= machine.found.disk {
			continue
		}
		text := fmt.Sprintf("parameter 'disks': %s has %d GB, and a disk cannot shrink to %d; "+
			"give %d or more for %s, or leave that role out",
			machine, machine.found.disk, given, machine.found.disk, s.roles.Now(first).Role)
		if m.Given != nil && !m.Given.Has("disks") {
			m.Warn(text + ". The disk stays as it is.")
		} else {
			problems = append(problems, errors.New(text))
		}
	}
	if problems == nil {
		return nil
	}
	return value.AsError(errors.Join(problems...), "pecdm/bad-input")
}

// stopShrinking is for a module that cannot be told to keep a disk.
func (m *Machines) stopShrinking(s sizing, machines []plannedMachine) error {
	var lines []string
	for _, machine := range machines {
		if machine.shrinks() {
			lines = append(lines, fmt.Sprintf("%s has a disk of %d GB, and the Terraform module asks for %d.",
				machine, machine.found.disk, machine.planned.disk))
		}
	}
	if lines == nil {
		return nil
	}
	remedy := runner.Choice{Why: "once the module asks for no less, or takes the variable slot_disks as the built-in ones do"}
	if s.wanted.Get("module_dir") == nil {
		remedy = m.withParameters("to take this pecdm's module, which keeps each disk", "update_module=true")
	}
	return &runner.Stop{Kind: "pecdm/disk-would-shrink", Choices: []runner.Choice{remedy},
		Msg: strings.Join(lines, "\n") + "\nNo cloud can shrink a disk. None of this plan was applied."}
}

// checkApplied stops if the plan does not give a machine what sizes or disks ask for it.
func (s sizing) checkApplied(machines []plannedMachine) error {
	var lines []string
	for _, first := range firstAliases(s.wanted) {
		machine, _ := machineOf(machines, s.roles, first)
		kind, _ := s.given(sizeMeasure(), first).(value.String)
		if kind != "" && machine.planned.kind != "" && !strings.EqualFold(string(kind), machine.planned.kind) {
			lines = append(lines, fmt.Sprintf("parameter 'sizes': the Terraform module gives %s the type %s, not %s.",
				machine, machine.planned.kind, kind))
		}
		disk, _ := s.given(diskMeasure(), first).(value.Integer)
		if machine.planned.disk > 0 && machine.planned.disk < int(disk) {
			lines = append(lines, fmt.Sprintf("parameter 'disks': the Terraform module gives %s %d GB, not %d.",
				machine, machine.planned.disk, disk))
		}
	}
	if lines == nil {
		return nil
	}
	return &runner.Stop{Kind: "pecdm/size-not-applied", Msg: strings.Join(lines, "\n") + "\nNone of this plan was applied.",
		Choices: []runner.Choice{{Why: "once the module and the parameters agree"}}}
}

// keepingSizes offers the sizes that the machines have now, if the plan would restart a protected one to give it another.
func (m *Machines) keepingSizes(s sizing, planned *value.Hash) []runner.Choice {
	machines, sizes := m.machinesIn(planned), s.wanted.Hash("sizes").Merge(nil)
	var kept, resized []string
	// The other parameters need a yes too. It is given only if it could not also approve a restart or a deletion.
	settles := s.takes(sizeMeasure()) && !slices.ContainsFunc(hashesIn(planned.Get("changes")), removes)
	for _, first := range firstAliases(s.wanted) {
		machine, _ := machineOf(machines, s.roles, first)
		if !machine.restarts() || !slices.Contains(spec.Protected(), first) {
			continue
		}
		differs := machine.found.kind != machine.planned.kind
		settles = settles && differs && machine.onlyResized()
		if differs {
			sizes.Set(string(s.roles.Now(first).Role), value.String(machine.found.kind))
		}
	}
	// The two database nodes share one entry.
	for _, first := range spec.Protected() {
		machine, _ := machineOf(machines, s.roles, first)
		switch kind := sizes.Text(string(s.roles.Now(first).Role)); {
		case kind == "" || machine.found.kind == "":
		case kind != machine.found.kind:
			resized = append(resized, machine.alias)
		case kind != machine.planned.kind:
			kept = append(kept, machine.alias+" at "+kind)
		}
	}
	if kept == nil {
		return nil
	}
	why, argument := "to keep "+strings.Join(kept, ", "), "sizes="+string(value.JSON(sizes))
	if resized != nil {
		why += ", and give " + strings.Join(resized, ", ") + " the same"
	}
	switch {
	case !s.takes(sizeMeasure()) && s.wanted.Get("module_dir") != nil:
		return []runner.Choice{{Why: why + ", once the module asks for that"}}
	case !s.takes(sizeMeasure()):
		return []runner.Choice{m.withParameters(why, argument, "update_module=true")}
	}
	choice := m.withParameters(why, argument)
	if settles && resized == nil && choice.Args != nil {
		choice.Args = append(choice.Args, "--yes")
	}
	return []runner.Choice{choice}
}

func removes(change *value.Hash) bool {
	return change.Text("action") == "delete" || change.Text("action") == "replace"
}

// withParameters is the choice to run again with more of provision's parameters. A user's own plan has to be edited for that.
func (m *Machines) withParameters(why string, parameters ...string) runner.Choice {
	if m.Given == nil {
		return runner.Choice{Why: why + ", once your plan gives " + strings.Join(parameters, " ")}
	}
	return runner.Choice{Why: why, Args: parameters}
}
