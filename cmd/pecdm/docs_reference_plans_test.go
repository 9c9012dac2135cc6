package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"pecdm/cmd/pecdm/internal/backup"
	"pecdm/cmd/pecdm/internal/deployment"
	"pecdm/cmd/pecdm/internal/engine"
	"pecdm/runner/secret"
	"pecdm/tasks/project"
)

// schemaPart is as much of a JSON Schema as the page of keys needs.
type schemaPart struct {
	Description             string
	Ref                     string `json:"$ref"`
	Required                []string
	Properties, Definitions map[string]*schemaPart
	AdditionalProperties    *schemaPart
	Items, If, Then         *schemaPart
	AllOf                   []*schemaPart
}

type stepKind struct {
	Name, About     string
	Keys            []stepKey
	Required, Lacks []string
}

type stepKey struct{ Name, Type, Meaning string }

// keyWords is testdata/reference/plan-keys.yaml.
type keyWords struct{ Kinds, Keys map[string]string }

func (words keyWords) meaning(t *testing.T, place, key string) string {
	meaning := cmp.Or(words.Keys[place+"."+key], words.Keys[key])
	if meaning == "" {
		t.Errorf("say what %s.%s means in testdata/reference/plan-keys.yaml", place, key)
	}
	return meaning
}

func (words keyWords) definitions(t *testing.T, place string, keys map[string]*schemaPart) (all []definition) {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		meaning := keys[key].Description
		if meaning == "" {
			meaning = words.meaning(t, place, key)
		}
		all = append(all, definition{key, meaning})
	}
	return all
}

func (words keyWords) kind(t *testing.T, name string, step *schemaPart, common map[string]*schemaPart) stepKind {
	kind := stepKind{Name: name, About: words.Kinds[name], Required: step.Required}
	if kind.About == "" {
		t.Errorf("say what a %s step does in testdata/reference/plan-keys.yaml", name)
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(step.Properties)), func(key string) bool {
		return key == name || step.Properties[key].Ref != ""
	})
	for _, key := range append([]string{name}, others...) {
		// The schema describes a kind's own keys by their Puppet types.
		kind.Keys = append(kind.Keys, stepKey{Name: key, Type: step.Properties[key].Description, Meaning: words.meaning(t, name, key)})
	}
	kind.Lacks = slices.DeleteFunc(slices.Sorted(maps.Keys(common)), func(key string) bool { return step.Properties[key] != nil })
	return kind
}

func planKeyFacts(t *testing.T) any {
	var words keyWords
	readWords(t, "plan-keys.yaml", &words)
	var schema schemaPart
	if err := json.Unmarshal([]byte(printedBy(t, "plan", "schema")), &schema); err != nil {
		t.Fatal(err)
	}
	var kinds []stepKind
	for _, step := range schema.Properties["steps"].Items.AllOf {
		if name := step.If.Required[0]; name != "include" {
			kinds = append(kinds, words.kind(t, name, step.Then, schema.Definitions))
		}
	}
	slices.SortFunc(kinds, func(a, b stepKind) int { return cmp.Compare(a.Name, b.Name) })
	return map[string]any{
		"Top":       words.definitions(t, "top", schema.Properties),
		"Parameter": words.definitions(t, "parameter", schema.Properties["parameters"].AdditionalProperties.Properties),
		"Common":    words.definitions(t, "common", schema.Definitions),
		"Kinds":     kinds,
	}
}

type functionGroup struct {
	Title, About string
	Functions    functionList
}

// functionList keeps the order that the file gives them.
type functionList []planFunction

type planFunction struct{ Call, From, Does string }

func (list *functionList) UnmarshalYAML(node *yaml.Node) error {
	for entry := range slices.Chunk(node.Content, 2) {
		var words [2]string
		if err := entry[1].Decode(&words); err != nil {
			return fmt.Errorf("%s: %w", entry[0].Value, err)
		}
		*list = append(*list, planFunction{Call: entry[0].Value, From: words[0], Does: words[1]})
	}
	return nil
}

func functionFacts(t *testing.T) any {
	var groups []functionGroup
	readWords(t, "functions.yaml", &groups)
	signatures := pureSignatures(t)
	var described []string
	for _, group := range groups {
		for i, function := range group.Functions {
			name, _, hasArguments := strings.Cut(function.Call, "(")
			if hasArguments == (signatures[name] != "") {
				t.Errorf("testdata/reference/functions.yaml must give the arguments of %s only if the evaluator's table lacks them", name)
			}
			group.Functions[i].Call += signatures[name]
			described = append(described, name)
		}
	}
	for _, name := range slices.AppendSeq(engineFunctions(t), maps.Keys(signatures)) {
		if !strings.HasPrefix(name, "pecdm::") && !slices.Contains(described, strings.TrimPrefix(name, "stdlib::")) {
			t.Errorf("say what %s does in testdata/reference/functions.yaml", name)
		}
	}
	checkFunctionsExist(t, described)
	return groups
}

func pureSignatures(t *testing.T) (signatures map[string]string) {
	out, err := exec.Command("go", "run", "pecdm/runner/expr/internal/builtin/signatures").Output()
	if err == nil {
		err = json.Unmarshal(out, &signatures)
	}
	if err != nil {
		t.Fatal(err)
	}
	return signatures
}

// engineFunctions names those that act, read this machine, or work on the inventory.
func engineFunctions(t *testing.T) []string {
	e, err := engine.New(t.Context(), engine.Config{
		Deployment: deployment.None(), Backups: &backup.Keeper{}, Secrets: &secret.Redactor{}, Project: project.Options{BuiltinOnly: true},
	}, engine.Decisions{})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close(t.Context())
	return slices.AppendSeq(e.Language().Host.Names(), maps.Keys(e.Functions))
}

// checkFunctionsExist has pecdm validate a plan that calls each of them.
func checkFunctionsExist(t *testing.T, names []string) {
	plan := "steps:\n"
	for _, name := range names {
		call := name + "($parameters)"
		if name == "apply" {
			call += " { }"
		}
		plan += "  - eval: |\n      " + call + "\n"
	}
	path := filepath.Join(t.TempDir(), "functions.yaml")
	if err := os.WriteFile(path, []byte(plan), 0o644); err != nil {
		t.Fatal(err)
	}
	printedBy(t, "plan", "validate", path)
}
