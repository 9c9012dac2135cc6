package remote

import (
	"context"

	"pecdm/runner"
	"pecdm/runner/plan"
)

const kindResources = "resources"

type resources struct{ *Remote }

func (resources) Syntax() plan.Syntax {
	return puppetSyntax(kindResources, map[string]string{kindResources: "Array[Hash]"})
}

func (resources) Validate(call runner.Call) error {
	_, err := manifest(call.Inputs.Get(kindResources))
	return err
}

// Prepare sends nothing but the code, so the target's own Puppet settings and modules apply.
func (r resources) Prepare(_ context.Context, call runner.Call) (runner.Work, error) {
	code, err := manifest(call.Inputs.Get(kindResources))
	if err != nil {
		return nil, err
	}
	return r.puppetWork(call, puppetRun{object: kindResources, stdin: []byte(code), interpret: r.reader(resourcesWording()).result}), nil
}

func resourcesWording() wording {
	return wording{
		noPuppet: "Puppet is not installed on this target; install the agent in an earlier step, as with the task 'package'",
		failed:   "Resources failed to apply",
		summary:  "changed: %d, failed: %d, unchanged: %d, skipped: %d, noop: %d",
	}
}
