package remote

import (
	"context"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/project"
	"pecdm/tasks/remote/internal/shell"
)

// kindNoPuppet is the kind of apply_prep's error on a target that lacks Puppet.
const kindNoPuppet = "pecdm/no-puppet"

const installRemedy = "install the agent first, as with the task 'package', or add the module puppet_agent for apply_prep to do so"

// applyPrep gathers a target's facts, with those that the project's modules add.
type applyPrep struct{ *Remote }

func (applyPrep) Syntax() plan.Syntax {
	syntax := onTargets(kindApplyPrep, map[string]string{kindApplyPrep: "Any"})
	syntax.CodeOnly = true
	return syntax
}

func (applyPrep) Validate(runner.Call) error { return nil }

func (a applyPrep) Prepare(_ context.Context, call runner.Call) (runner.Work, error) {
	archive, err := a.Project.Archive(nil)
	if err != nil {
		return nil, err
	}
	files, err := blockFiles("# Puppet stops once it has the facts.\n", hieraConfig(project.Hierarchy{}), archive)
	if err != nil {
		return nil, err
	}
	interpret := func(out shell.Output) *value.Hash { return a.facts(call, out) }
	run := puppetRun{object: kindApplyPrep, stdin: []byte(`{"only_facts":true}`), files: files, interpret: interpret}
	return a.puppetJob(call, run, true), nil
}

func (a applyPrep) facts(call runner.Call, out shell.Output) *value.Hash {
	if out.Status == notInstalled {
		return failure(kindNoPuppet, "Puppet is not installed on %s; %s", call.Target, installRemedy)
	}
	reader, printed := a.reader(wording{}).open(out)
	reader.warn = warnOnce(call)
	reader.passOnWarnings(out)
	parsed, _ := value.ParseJSON([]byte(printed)) // Puppet's log says more than the parser could
	facts, ok := parsed.(*value.Hash)
	if !ok || out.Status != 0 {
		return failure("bolt/apply-error", "Puppet gave no facts (exit %d): %s", out.Status, reader.errors(out))
	}
	return facts
}
