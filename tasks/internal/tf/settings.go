package tf

import (
	"encoding/json"
	"os"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// ReadSettings reads a file of plain assignments, such as a backend's settings, and gives each value as JSON.
func ReadSettings(path string) (map[string]json.RawMessage, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, problems := parse(path, data)
	if problems.HasErrors() {
		return nil, problems
	}
	attributes, problems := file.Body.JustAttributes()
	if problems.HasErrors() {
		return nil, problems
	}
	settings := map[string]json.RawMessage{}
	for name, attribute := range attributes {
		v, problems := attribute.Expr.Value(nil)
		if problems.HasErrors() {
			return nil, problems
		}
		settings[name], err = ctyjson.SimpleJSONValue{Value: v}.MarshalJSON()
		if err != nil {
			return nil, err
		}
	}
	return settings, nil
}

// ReadValue gives as JSON a value that is written in HCL, such as ["a", "b"].
func ReadValue(text string) (json.RawMessage, error) {
	expression, problems := hclsyntax.ParseExpression([]byte(text), "its text", hcl.InitialPos)
	if problems.HasErrors() {
		return nil, problems
	}
	v, problems := expression.Value(nil)
	if problems.HasErrors() {
		return nil, problems
	}
	return ctyjson.SimpleJSONValue{Value: v}.MarshalJSON()
}
