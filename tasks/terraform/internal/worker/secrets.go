package worker

import (
	"encoding/base64"
	"encoding/json"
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
		switch leaf := leaf.(type) {
		case string:
			s.whole[leaf] = leaf != ""
			s.within.Add(leaf)
		case json.Number:
			s.within.Add(leaf.String())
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
			// Where a secret goes, there was probably the one before it.
			if leaf.isMarked() {
				eachLeaf([]any{leaf.before, leaf.after}, add)
			} else if anyLeaf(leaf.after, s.showIn) {
				eachLeaf(leaf.before, add)
			}
		}
	}
	return s
}

func isSensitive(variable *tfjson.ConfigVariable) bool { return variable != nil && variable.Sensitive }

// showIn also looks inside JSON and base64, in which modules pack their variables for policies and user data.
func (s *secrets) showIn(leaf any) bool {
	text := fmt.Sprint(leaf)
	if s.whole[text] || s.within.Text(text) != text {
		return true
	}
	if _, isText := leaf.(string); !isText || text == "" {
		return false
	}
	var inside any
	if json.Unmarshal([]byte(text), &inside) == nil {
		return anyLeaf(inside, s.showIn)
	}
	decoded, err := base64.StdEncoding.DecodeString(text)
	return err == nil && s.showIn(string(decoded))
}
