package plan

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"pecdm/runner/expr"
	"pecdm/runner/value"
)

// schema is one object of a JSON Schema.
type schema struct {
	Schema      string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Examples    []string           `json:"examples,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	// Names holds a map's keys to those listed, or to a pattern.
	Names   *schema            `json:"propertyNames,omitempty"`
	Enum    []string           `json:"enum,omitempty"`
	Values  *schema            `json:"additionalProperties,omitempty"`
	Items   *schema            `json:"items,omitempty"`
	AnyOf   []*schema          `json:"anyOf,omitempty"`
	AllOf   []*schema          `json:"allOf,omitempty"`
	If      *schema            `json:"if,omitempty"`
	Then    *schema            `json:"then,omitempty"`
	Defined map[string]*schema `json:"definitions,omitempty"`
}

func described(description string, types ...string) *schema {
	return &schema{Description: description, Type: types}
}

// closed is a map with these keys and no others.
func closed(properties map[string]*schema, required ...string) *schema {
	return &schema{Properties: properties, Required: required, Names: &schema{Enum: slices.Sorted(maps.Keys(properties))}}
}

func (s *schema) as(description string, types ...string) *schema {
	s.Description, s.Type = description, types
	return s
}

// commonSchemas describes the common keys. Any value may be text, since text may be an expression.
func commonSchemas() map[string]*schema {
	names := func(description string) *schema {
		return &schema{Description: description, Type: []string{"array", "string", "null"}, Items: described("", "string")}
	}
	probe := func(description string) *schema {
		keys := closed(map[string]*schema{
			"task":       described("", "string"),
			"parameters": described("", "object", "string", "null"),
			"with":       described("Run the step's own task, with these laid over its parameters", "object", "string", "null"),
		})
		keys.AnyOf = []*schema{{Required: []string{"task"}}, {Required: []string{"with"}}}
		return keys.as(description, "string", "object")
	}
	return map[string]*schema{
		"name": {Description: "Names the step, and the variable that holds its result", Type: []string{"string"},
			Pattern: validName.String()},
		"description":  described("What the step is for"),
		"targets":      described("The machines that it runs on"),
		"needs":        names("The steps that must finish first; by default the one above"),
		"watch":        names("Run again whenever one of these steps has run"),
		"when":         described("Run only if this expression is true", "boolean", "string"),
		"check":        probe("A read-only look that says whether the step is needed: a command, or a task"),
		"repair":       probe("What to do when the check says broken: a command, or a task"),
		"catch_errors": described("Go on if it fails", "boolean", "string", "null"),
		"protect":      described("Once done, never do it again without --allow-replace", "boolean", "string", "null"),
		"readonly":     described("It changes nothing, so it runs every time, in dry runs too", "boolean", "string", "null"),
		"idempotent":   described("It is safe to repeat when its outcome is unknown", "boolean", "string", "null"),
		"timeout":      described("For each target: seconds, or text such as 5m", "number", "string", "null"),
		"batch":        described("Roll through this many targets at a time", "integer", "string", "null"),
		"retry": closed(map[string]*schema{"attempts": described("Counting the first", "integer", "string"),
			"delay": described("", "number", "string")}, "attempts").
			as("Try again after a failure", "object", "string", "null"),
	}
}

// keySchema admits the JSON types that a Puppet type does, and text for an expression.
func (p *parser) keySchema(typeText string) *schema {
	s := described(typeText, "string")
	declared := p.parseType(typeText)
	for name, sample := range map[string]value.Value{"null": nil, "boolean": value.Boolean(true), "number": value.Integer(1),
		"array": value.Array{}, "object": value.NewHash()} {
		// An empty map fits no Struct that has a key.
		if declared.Check(sample) == nil || name == "object" && strings.Contains(typeText, "Struct[") {
			s.Type = append(s.Type, name)
		}
	}
	slices.Sort(s.Type)
	if words, isEnum := strings.CutPrefix(typeText, "Enum["); isEnum {
		s.Examples = strings.Split(strings.TrimSuffix(words, "]"), ", ")
	}
	return s
}

// Schema is a JSON Schema of plans with these kinds of step, for editors. It
// knows the keys and their shapes, and nothing of expressions.
func Schema(steps []Syntax) ([]byte, error) {
	p := &parser{types: map[string]*expr.Type{}}
	step := &schema{Type: []string{"object"}, Properties: map[string]*schema{}}
	common := commonSchemas()
	for _, syntax := range append(builtinSyntax(), steps...) {
		keys := map[string]*schema{}
		for _, key := range commonKeys() {
			if !slices.Contains(syntax.Refuses, key) {
				keys[key] = &schema{Ref: "#/definitions/" + key}
			}
		}
		for key, typeText := range syntax.Keys {
			keys[key] = p.keySchema(typeText)
		}
		required := slices.Clone(syntax.Required)
		if syntax.OnTargets {
			required = append(required, "targets")
		}
		ofKind := &schema{Required: []string{syntax.Kind}}
		step.Properties[syntax.Kind] = described("A step of kind " + syntax.Kind)
		step.AnyOf, step.AllOf = append(step.AnyOf, ofKind), append(step.AllOf, &schema{If: ofKind, Then: closed(keys, required...)})
	}
	include := &schema{Required: []string{"include"}}
	step.Properties["include"] = described("Put the steps of this file here", "string")
	step.AnyOf = append(step.AnyOf, include)
	step.AllOf = append(step.AllOf, &schema{If: include, Then: closed(map[string]*schema{"include": {}, "description": {}})})
	parameter := closed(map[string]*schema{
		"type":        described("A Puppet type, such as String[1] or TargetSpec", "string", "null"),
		"default":     described("Its value if none is given"),
		"optional":    described("It may be left out, and is then undef", "boolean"),
		"description": described(""),
	})
	root := closed(map[string]*schema{
		"description": described("What the plan does"),
		"private":     described("Leave it out of 'pecdm plan show'", "boolean"),
		"repeat":      described("Once it has finished, run it anew each time, as --again does", "boolean"),
		"version":     described("Has no effect"),
		"parameters": {Type: []string{"object", "null"}, Names: &schema{Pattern: validName.String()},
			Values: parameter.as("", "object", "null")},
		"parameters_from": described("Take the parameters of this plan too", "string"),
		"steps":           {Type: []string{"array"}, Items: step},
		"return":          described("The plan's result"),
	}, "steps").as("", "object")
	root.Schema, root.Title, root.Defined = "http://json-schema.org/draft-07/schema#", "pecdm plan", common
	return json.MarshalIndent(root, "", "  ")
}
