package tf

import (
	"encoding/json"
	"os"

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
