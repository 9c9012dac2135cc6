// Package tf reads Terraform's code and its state files, without running Terraform.
package tf

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

// Code is what pecdm needs to know of a module's files. The zero Code has no files.
type Code struct {
	// BackendFile names a file that has a backend or cloud block. It is empty if none has.
	BackendFile string
	// Backend is the type of that block, or "cloud".
	Backend string
	// Blocks lists the labelled blocks, in forms such as "variable NAME" and "resource TYPE NAME".
	Blocks []string
	// Compound lists the variables that have a type other than string, number or bool. Terraform reads their -var as HCL.
	Compound []string
	// ProviderVersions maps the source of each required provider, such as "hashicorp/aws", to its version constraint.
	ProviderVersions map[string]string
}

// IsCode reports whether Terraform or OpenTofu would load a file of this name. Both pass over hidden files.
func IsCode(name string) bool {
	extension := filepath.Ext(strings.TrimSuffix(name, ".json"))
	return (extension == ".tf" || extension == ".tofu") && !strings.HasPrefix(filepath.Base(name), ".")
}

// ReadCode reads a folder's files. Beside an error it gives what the other files hold.
func ReadCode(dir string) (Code, error) {
	var code Code
	entries, err := os.ReadDir(dir)
	problems := []error{err}
	for _, entry := range entries {
		if entry.IsDir() || !IsCode(entry.Name()) {
			continue
		}
		file := filepath.Join(dir, entry.Name())
		data, err := os.ReadFile(file)
		problems = append(problems, err, code.Add(file, data))
	}
	return code, errors.Join(problems...)
}

// Add reads one more of the module's files, and ignores one that is not code.
// After an error, the file may hold blocks that c does not show, a backend among them.
func (c *Code) Add(name string, data []byte) error {
	if !IsCode(name) {
		return nil
	}
	file, problems := parse(name, data)
	if problems.HasErrors() {
		return problems
	}
	content, _, problems := file.Body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "terraform"},
		{Type: "resource", LabelNames: []string{"type", "name"}},
		{Type: "data", LabelNames: []string{"type", "name"}},
		{Type: "module", LabelNames: []string{"name"}},
		{Type: "variable", LabelNames: []string{"name"}},
		{Type: "output", LabelNames: []string{"name"}},
	}})
	for _, block := range content.Blocks {
		if block.Type == "terraform" {
			problems = append(problems, c.addSettings(name, block.Body)...)
		} else {
			c.Blocks = append(c.Blocks, block.Type+" "+strings.Join(block.Labels, " "))
		}
		if block.Type == "variable" && isCompound(block.Body) {
			c.Compound = append(c.Compound, block.Labels[0])
		}
	}
	if problems.HasErrors() {
		return problems
	}
	return nil
}

func isCompound(variable hcl.Body) bool {
	// What is wrong with the block is for Terraform to say.
	content, _, _ := variable.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "type"}}})
	declared := content.Attributes["type"]
	return declared != nil && !slices.Contains([]string{"string", "number", "bool"}, hcl.ExprAsKeyword(declared.Expr))
}

func parse(name string, data []byte) (*hcl.File, hcl.Diagnostics) {
	if filepath.Ext(name) == ".json" {
		return json.Parse(data, name)
	}
	return hclsyntax.ParseConfig(data, name, hcl.InitialPos)
}

// addSettings reads the body of a terraform block.
func (c *Code) addSettings(name string, settings hcl.Body) hcl.Diagnostics {
	content, _, problems := settings.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "backend", LabelNames: []string{"type"}},
		{Type: "cloud"},
		{Type: "required_providers"},
	}})
	for _, block := range content.Blocks {
		if block.Type == "required_providers" {
			problems = append(problems, c.addProviders(block.Body)...)
		} else {
			c.BackendFile, c.Backend = name, cmp.Or(strings.Join(block.Labels, ""), block.Type)
		}
	}
	return problems
}

func (c *Code) addProviders(required hcl.Body) hcl.Diagnostics {
	if c.ProviderVersions == nil {
		c.ProviderVersions = map[string]string{}
	}
	providers, problems := required.JustAttributes()
	for _, provider := range providers {
		if source := textIn(provider.Expr, "source"); source != "" {
			c.ProviderVersions[source] = textIn(provider.Expr, "version")
		}
	}
	return problems
}

// textIn gives the fixed text under one key of an object, or "". The object as a whole
// cannot be evaluated, because a provider's configuration_aliases are references.
func textIn(object hcl.Expression, key string) string {
	pairs, _ := hcl.ExprMap(object) // what is not an object has no keys
	for _, pair := range pairs {
		if fixedText(pair.Key) == key {
			return fixedText(pair.Value)
		}
	}
	return ""
}

func fixedText(expression hcl.Expression) string {
	v, problems := expression.Value(nil)
	if problems.HasErrors() || v.Type() != cty.String || v.IsNull() {
		return ""
	}
	return v.AsString()
}
