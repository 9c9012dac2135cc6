package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// describer gives a plan's or a task's description, and whether it is private.
type describer func(name string) (description string, private bool, err error)

// list prints the names that are not private. One that cannot be read does not hide the others.
func (inv *invocation) list(key string, names []string, describe describer) {
	var rows [][]string
	listed := value.Array{}
	for _, name := range names {
		description, private, err := describe(name)
		if err != nil {
			inv.console.Warn(fmt.Sprintf("%s cannot be used: %v", name, err))
		} else if !private {
			summary, _, _ := strings.Cut(description, "\n")
			rows, listed = append(rows, []string{name, summary}), append(listed, value.Strings([]string{name, description}))
		}
	}
	inv.console.Table(rows)
	inv.printResult(value.NewHash().Set(key, listed).Set("modulepath", value.Strings(inv.manager.Engine.Project.Modulepath)))
}

func (inv *invocation) planShow(ctx context.Context, words []string) error {
	e, err := inv.startEngine(ctx)
	switch {
	case err != nil:
		return err
	case len(words) > 1:
		return errors.New("name one plan, or none to list them")
	case len(words) == 0:
		inv.list("plans", e.Project.PlanNames(), func(name string) (string, bool, error) {
			p, err := e.Library.Plan(name, nil)
			if err != nil {
				return "", false, err
			}
			return p.Description, p.Private, nil
		})
		return nil
	}
	p, err := inv.namedPlan(ctx, words[0])
	if err != nil {
		return err
	}
	docstring := p.Description
	if p.Code != nil {
		docstring = p.Docstring
	}
	parameters := inv.describe(p.Name, strings.TrimSpace(p.Summary+"\n\n"+docstring), p.Parameters)
	steps := value.Array{}
	var rows [][]string
	for _, step := range p.Steps {
		needs := []string{}
		for _, need := range step.Needs {
			needs = append(needs, p.Steps[need].Label)
		}
		steps = append(steps, value.NewHash().Set("name", value.String(step.Label)).Set("kind", value.String(step.Kind)).
			Set("checked", value.Boolean(step.Check != nil)).Set("needs", value.Strings(needs)))
		rows = append(rows, []string{"  " + step.Label, step.Kind, stepNotes(step, needs)})
	}
	if len(rows) > 0 {
		inv.console.Print("\nSteps:")
		inv.console.Table(rows)
	}
	inv.printResult(value.NewHash().Set("name", value.String(p.Name)).Set("description", value.String(p.Description)).
		Set("parameters", parameters).Set("module_dir", e.Project.ModuleDir(p.Name)).Set("private", value.Boolean(p.Private)).
		Set("summary", textOrNull(p.Summary)).Set("docstring", textOrNull(docstring)).Set("steps", steps))
	return nil
}

func textOrNull(text string) value.Value {
	if text == "" {
		return nil
	}
	return value.String(text)
}

// namedPlan reads a plan by its name, its file, or the name of the command that runs it.
func (inv *invocation) namedPlan(ctx context.Context, name string) (*plan.Plan, error) {
	e, err := inv.startEngine(ctx)
	if err != nil {
		return nil, err
	}
	if operation, found := operationOf(name); found && !slices.Contains(e.Project.PlanNames(), name) {
		name = operation.planName()
	}
	p, err := e.Library.Plan(name, nil)
	return p, invalidPlan(err)
}

func stepNotes(step *plan.Step, needs []string) string {
	var notes []string
	if step.Description != "" {
		summary, _, _ := strings.Cut(step.Description, "\n")
		notes = append(notes, strings.TrimSuffix(summary, "."))
	}
	if step.Check != nil {
		notes = append(notes, "has a check")
	}
	if len(needs) > 0 {
		notes = append(notes, "after "+strings.Join(needs, ", "))
	}
	return strings.Join(notes, "; ")
}

func (inv *invocation) taskShow(ctx context.Context, words []string) error {
	e, err := inv.startEngine(ctx)
	switch {
	case err != nil:
		return err
	case len(words) > 1:
		return errors.New("name one task, or none to list them")
	case len(words) == 0:
		inv.list("tasks", e.Project.TaskNames(), func(name string) (string, bool, error) {
			t, err := e.Project.Task(name)
			if err != nil {
				return "", false, err
			}
			return t.Description, t.Private, nil
		})
		return nil
	}
	t, err := e.Project.Task(words[0])
	if err != nil {
		return err
	}
	inv.describe(t.Name, t.Description, t.Parameters)
	if t.SupportsNoop {
		inv.console.Print("\nIt supports --noop.")
	}
	inv.printResult(value.NewHash().Set("name", value.String(t.Name)).Set("metadata", t.Metadata.Merge(nil)).
		Set("module_dir", e.Project.ModuleDir(t.Name)).Set("files", t.Files()))
	return nil
}

// describe prints a name and its parameters, and returns those as Bolt's JSON has them.
func (inv *invocation) describe(name, description string, parameters []*plan.Parameter) *value.Hash {
	inv.console.Print("%s\n%s", name, console.Indent("  ", cmp.Or(description, "It has no description.")))
	return inv.describeParameters(parameters)
}

func (inv *invocation) describeParameters(parameters []*plan.Parameter) *value.Hash {
	c := inv.console
	if len(parameters) > 0 {
		c.Print("\nParameters:")
	}
	described := value.NewHash()
	for _, parameter := range parameters {
		typeText := cmp.Or(parameter.TypeText, parameter.Type.String())
		fields := value.NewHash().Set("type", value.String(typeText)).
			Set("sensitive", value.Boolean(parameter.Type.IsSensitive()))
		line := fmt.Sprintf("  %s  %s", parameter.Name, typeText)
		switch {
		case parameter.DefaultText != "":
			// As in Bolt, a default in the Puppet language is given as its code.
			fields.Set("default_value", value.String(parameter.DefaultText))
			line += " = " + parameter.DefaultText
		case parameter.Default != nil:
			fields.Set("default_value", parameter.Default)
			line += " = " + string(value.JSON(parameter.Default))
		case parameter.Required():
			line += ", required"
		}
		if parameter.Description != "" {
			fields.Set("description", value.String(parameter.Description))
			line += "\n" + console.Indent("      ", parameter.Description)
		}
		c.Print("%s", line)
		described.Set(parameter.Name, fields)
	}
	return described
}
