package worker

import (
	"fmt"

	tfjson "github.com/hashicorp/terraform-json"

	"pecdm/runner/secret"
)

// secrets are the texts that must not be shown.
type secrets struct {
	whole  map[string]bool
	within secret.Redactor
}

// secretsIn adds to the known secrets all that a plan marks as sensitive. Providers
// copy such values to attributes that have no mark, as terraform_data does to its output.
func secretsIn(plan *tfjson.Plan, known []string) *secrets {
	s := &secrets{whole: map[string]bool{}}
	add := func(leaf any) {
		if text, _ := leaf.(string); text != "" {
			s.whole[text] = true
			s.within.Add(text)
		}
	}
	for _, text := range known {
		add(text)
	}
	for name, variable := range plan.Variables {
		if plan.Config != nil && plan.Config.RootModule != nil && isSensitive(plan.Config.RootModule.Variables[name]) {
			eachLeaf(variable.Value, add)
		}
	}
	for _, resource := range plan.ResourceChanges {
		for _, leaf := range differenceOf(resource.Change).leaves() {
			if leaf.isMarked() {
				eachLeaf([]any{leaf.before, leaf.after}, add)
			}
		}
	}
	return s
}

func isSensitive(variable *tfjson.ConfigVariable) bool { return variable != nil && variable.Sensitive }

func (s *secrets) showIn(leaf any) bool {
	text := fmt.Sprint(leaf)
	return s.whole[text] || s.within.Text(text) != text
}
