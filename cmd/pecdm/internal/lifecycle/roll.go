package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"pecdm/runner"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
	"pecdm/tasks/inventory"
	"pecdm/tasks/machines"
	"pecdm/tasks/pe"
)

const rollPlan = "pecdm::roll"

// Roll runs a command, a reboot or both on one node at a time. It resumes a round that is unfinished.
func (m *Manager) Roll(ctx context.Context, given Given) (*Result, error) {
	now, err := m.requireMachines()
	if err != nil {
		return &Result{}, err
	}
	job, err := m.ownJob(ctx, rollPlan, now, given)
	if err == nil && job.Arguments.Get("command") == nil && !value.Truthy(job.Arguments.Get("reboot")) {
		err = errors.New("what should be done on each node? Give command=, reboot=true or both")
	}
	if err == nil {
		err = m.requireSettled(now)
	}
	if err == nil {
		err = m.requireStarted(ctx)
	}
	if err != nil {
		return &Result{}, err
	}
	// The engine keeps track of a round by its nodes, and so needs them before the plan has found them.
	targets, err := m.selectNodes(ctx, job.Arguments.Get("targets"))
	if err != nil {
		return &Result{}, fmt.Errorf("parameter 'targets': %w", err)
	}
	job.Arguments.Set("targets", targets)
	round, err := pe.UnfinishedRound(m.deployment.Journal())
	if err == nil {
		job.Fresh, err = beginsRound(round, job, time.Now())
	}
	if err == nil && job.Fresh {
		err = pe.RestartRound(m.deployment.Journal())
	}
	if err != nil {
		return &Result{}, err
	}
	session := m.session()
	session.Announce = m.options.Announce
	result, err := m.execute(ctx, m.Engine.Environment, job, session)
	m.describeNodes(ctx, result, err)
	if err == nil && !m.dryRun() {
		m.warnOfUnfinishedRoll(result)
	}
	if err != nil || m.dryRun() || !slices.ContainsFunc(result.Nodes, (*Node).Unwell) {
		return result, err
	}
	result.Warnings = append(result.Warnings, "the round is finished, so the same command would begin a new one")
	reported, _ := result.Value.(*value.Hash)
	return result, m.unhealthy(ctx, now, result.Nodes, reported)
}

// beginsRound reports whether a roll starts from the top. The next patch day is not taken for the rest of an abandoned round.
func beginsRound(last pe.Round, job runner.Job, now time.Time) (bool, error) {
	const longestPause = 7 * 24 * time.Hour
	if last.Node == "" || job.Fresh {
		return true, nil
	}
	if job.Again || now.Sub(last.Began) < longestPause {
		return false, nil
	}
	return false, &runner.Stop{Kind: "pecdm/roll-unfinished",
		Msg: fmt.Sprintf("a roll that began on %s was left unfinished at %s, and what it did on the nodes before that may be out of date",
			last.Began.Format(time.DateOnly), last.Node),
		Choices: []runner.Choice{
			{Why: "to begin a new round, on every node", Args: []string{"--fresh"}},
			{Why: "to finish that round, and skip the nodes that it has done", Args: []string{"--again"}},
		}}
}

// selectNodes refuses a word that means none of the deployment's nodes.
func (m *Manager) selectNodes(ctx context.Context, list value.Value) (value.Array, error) {
	found, err := m.Find(ctx)
	if err != nil {
		return nil, err
	}
	var words []string
	value.Walk(list, func(part value.Value) {
		if text, isText := part.(value.String); isText {
			words = append(words, inventory.Words(string(text))...)
		}
	})
	known := append(machines.Groups(), "all")
	for _, node := range found.Targets {
		known = append(known, node.Names()...)
	}
	var selected value.Array
	for _, word := range words {
		if !slices.Contains(known, word) {
			return nil, fmt.Errorf("there is no node or group '%s'%s", word, suggest.Hint(word, known))
		}
		for _, node := range machines.Select(found.Targets, word) {
			selected = append(selected, node)
		}
	}
	if selected == nil {
		return nil, fmt.Errorf("this deployment has no node in '%s'", value.Text(list))
	}
	return selected, nil
}

// warnOfUnfinishedRoll is for status, and for a roll that has left out what an earlier one had yet to do.
func (m *Manager) warnOfUnfinishedRoll(result *Result) {
	last, _ := pe.UnfinishedRound(m.deployment.Journal()) // the next roll reports what cannot be read
	if last.Node != "" {
		result.Warnings = append(result.Warnings, "a roll has stopped, or is still at work, at "+last.Node+
			"; its own command resumes it, and --fresh on any roll gives it up")
	}
}
