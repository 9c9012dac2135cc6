package console

import (
	"fmt"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

func symbolOf(outcome runner.Outcome) string {
	switch outcome {
	case runner.WouldRun, runner.Ran, runner.ChoreDone:
		return "+"
	case runner.WouldRepair, runner.Repaired:
		return "~"
	case runner.Unknown:
		return "?"
	case runner.Failed, runner.Blocked:
		return "!"
	}
	return " "
}

// resourceMark is how terraform plan marks an action.
func resourceMark(action string) (string, colour) {
	switch action {
	case "create":
		return "+", green
	case "delete":
		return "-", red
	case "replace":
		return "-/+", red
	}
	return "~", yellow
}

// Changes lists the resources that a step of a dry run would change.
func Changes(e runner.Entry) (changes []*value.Hash) {
	listed, _ := e.Result.Get("changes").(value.Array)
	for _, item := range listed {
		if change, _ := item.(*value.Hash); e.Outcome.Pending() && change.Has("description") {
			changes = append(changes, change)
		}
	}
	return changes
}

// Overview is where a deployment's machines are and what they would be, if a dry run got as far as Terraform's plan for them.
func Overview(entries []runner.Entry) *value.Hash {
	for _, e := range entries {
		if e.Kind == "terraform" && e.Result.Hash("overview").Has("machines") {
			return e.Result.Hash("overview")
		}
	}
	return nil
}

// printChange shows what would happen to a resource. Only rows list all the attributes of one that is made or destroyed.
func (c *Console) printChange(indent string, change *value.Hash) {
	mark, with := resourceMark(change.Text("action"))
	text := change.Text("description")
	if role := change.Text("role"); role != "" {
		text = role + ": " + text
	}
	c.Print("%s %s", Label{with, fmt.Sprintf("%s%3s", indent, mark)}, text)
	if slices.Contains([]string{"create", "delete"}, change.Text("action")) && !c.Rows {
		return
	}
	attributes, _ := change.Get("attributes").(value.Array)
	for _, item := range attributes {
		attribute, _ := item.(*value.Hash)
		c.Print("%s        %s", indent, attribute.Text("description"))
	}
}

// Forecast prints what a dry run found: each step with its reason, and under
// it the resources that it would change. The error is the one that the run ended with.
func (p Progress) Forecast(entries []runner.Entry, err error) {
	overview := Overview(entries)
	if overview != nil {
		p.Print("%s", overview.Text("description"))
	}
	isNews := func(e runner.Entry) bool { return outcomeOf(e, "").loud() }
	listed := p.story == nil || slices.ContainsFunc(entries, isNews)
	if overview != nil && listed {
		p.Print("")
	}
	if p.story == nil {
		p.forecastRows(entries)
	} else {
		p.story.forecast(entries, err)
	}
	p.sayFailures(entries)
	// Chores only write pecdm's own files, so they are no work for the operator to approve.
	steps := slices.DeleteFunc(slices.Clone(entries), func(e runner.Entry) bool { return e.Kind == plan.KindChore })
	if len(steps) > 0 {
		if overview != nil || listed {
			p.Print("")
		}
		p.Print("%s", bottomLine(steps))
	}
}

func (c *Console) forecastRows(entries []runner.Entry) {
	for _, e := range entries {
		if !c.Verbose && e.Needless() || c.Quiet && symbolOf(e.Outcome) == " " {
			continue
		}
		symbol, with, reason, changes := symbolOf(e.Outcome), colourOf(e.Outcome), e.Reason, Changes(e)
		if changes != nil {
			reason = aboutChanges(e)
		}
		if onlyDestroys(changes) {
			symbol, with = resourceMark("delete")
		}
		text := strings.TrimSpace(where(e.Step, e.Node) + ": " + reason)
		c.Print("%s  %s", Label{with, fmt.Sprintf("%s %-12s", symbol, e.Outcome)}, text)
		for _, change := range changes {
			c.printChange(margin+"  ", change)
		}
	}
}

// sayFailures gives the output of what has failed. It goes to standard error, where it is seen beside JSON too.
func (c *Console) sayFailures(entries []runner.Entry) {
	for _, e := range entries {
		more := c.details(e)
		if e.Outcome == runner.Failed && more != "" {
			c.Say("%s:\n%s", where(e.Step, e.Node), Indent("  ", more))
		}
	}
}

// aboutChanges is what has to be said of a step beside the list of its changes.
func aboutChanges(e runner.Entry) string {
	var words []string
	if workspace := e.Result.Text("workspace"); workspace != "" && workspace != "default" {
		words = append(words, "in workspace "+workspace)
	}
	if first := e.Result.Text("first"); first != "" {
		words = append(words, first+"; then the rest")
	}
	return strings.Join(words, " ")
}

func onlyDestroys(changes []*value.Hash) bool {
	return changes != nil && !slices.ContainsFunc(changes, func(change *value.Hash) bool { return change.Text("action") != "delete" })
}

func bottomLine(entries []runner.Entry) string {
	outcomes, actions := map[runner.Outcome]int{}, map[string]int{}
	for _, e := range entries {
		if !neverBegan(e) {
			outcomes[e.Outcome]++
		}
		for _, change := range Changes(e) {
			actions[change.Text("action")]++
		}
	}
	if !slices.ContainsFunc(entries, func(e runner.Entry) bool { return symbolOf(e.Outcome) != " " }) {
		return "Plan: nothing to do."
	}
	parts := []string{fmt.Sprintf("Plan: %d to run, %d to repair", outcomes[runner.WouldRun], outcomes[runner.WouldRepair])}
	if unknown := outcomes[runner.Unknown]; unknown > 0 {
		parts = append(parts, fmt.Sprintf("%d that cannot be told yet", unknown))
	}
	if stuck := outcomes[runner.Failed] + outcomes[runner.Blocked]; stuck > 0 {
		parts = append(parts, fmt.Sprintf("%d failed or blocked", stuck))
	}
	if slices.ContainsFunc(entries, neverBegan) {
		parts = append(parts, "later steps not reached")
	}
	line := strings.Join(parts, ", ") + "."
	if len(actions) > 0 {
		line += fmt.Sprintf(" Resources: %d to add, %d to change, %d to destroy.", actions["create"]+actions["replace"],
			actions["update"], actions["delete"]+actions["replace"])
	}
	return line
}
