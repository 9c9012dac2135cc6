package plan

import (
	"errors"
	"fmt"

	"gopkg.in/yaml.v3"

	"pecdm/runner/document"
	"pecdm/runner/expr"
	"pecdm/runner/internal/bounds"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

// Parameter is one input of a plan or a task.
type Parameter struct {
	Name        string
	Description string
	// Type is nil for a parameter that takes anything.
	Type    *expr.Type
	Default value.Value
	// Optional parameters may be left out even without a default.
	Optional bool
	// TypeText and DefaultText are as a plan in the Puppet language writes them.
	TypeText, DefaultText string
}

// Required reports whether a caller must give the parameter.
func (p *Parameter) Required() bool { return p.Default == nil && !p.Optional }

// Find returns the parameter with that name, or nil.
func Find(parameters []*Parameter, name string) *Parameter {
	for _, parameter := range parameters {
		if parameter.Name == name {
			return parameter
		}
	}
	return nil
}

// Bind checks arguments against parameters and fills in defaults. It reports
// every problem, and returns the arguments that had none.
func Bind(parameters []*Parameter, arguments *value.Hash) (*value.Hash, error) {
	var problems []error
	names := make([]string, len(parameters))
	bound := value.NewHash()
	for i, parameter := range parameters {
		names[i] = parameter.Name
		v := arguments.Get(parameter.Name)
		if v == nil {
			v = parameter.Default
		}
		if parameter.isComputed(v) {
			continue
		}
		if v == nil && !arguments.Has(parameter.Name) {
			if parameter.Required() {
				problems = append(problems, fmt.Errorf("parameter '%s' is required; it takes %s", parameter.Name, parameter.Type.InWords()))
			}
			continue
		}
		if err := parameter.Type.Check(v); err != nil {
			problems = append(problems, fmt.Errorf("parameter '%s' %w", parameter.Name, err))
			continue
		}
		bound.Set(parameter.Name, v)
	}
	for name := range arguments.All() {
		if Find(parameters, name) == nil {
			problems = append(problems, fmt.Errorf("there is no parameter '%s'%s", name, suggest.Hint(name, names)))
		}
	}
	return bound, errors.Join(problems...)
}

// Bind is the package's Bind for the plan's parameters, followed by its Rules.
func (p *Plan) Bind(arguments *value.Hash) (*value.Hash, error) {
	bound, err := Bind(p.Parameters, arguments)
	for _, parameter := range p.Parameters {
		if parameter.Optional && !arguments.Has(parameter.Name) && !bound.Has(parameter.Name) {
			bound.Set(parameter.Name, nil)
		}
	}
	if p.Rules == nil {
		return bound, err
	}
	known := value.NewHash()
	for name, v := range bound.All() {
		if _, unknown := value.Find[value.Unknown](v); !unknown {
			known.Set(name, v)
		}
	}
	return bound, errors.Join(err, p.Rules(known))
}

// TargetsParameter names the parameter that a caller's targets fill, or
// explains why there is none.
func (p *Plan) TargetsParameter() (string, error) {
	targets := Find(p.Parameters, "targets")
	takesTargets := targets != nil && targets.Type.IsTargetSpec()
	switch takesNodes := Find(p.Parameters, "nodes") != nil; {
	case takesNodes && takesTargets:
		return "", fmt.Errorf("plan %s has both 'nodes' and 'targets'; give each as a parameter", p.Name)
	case takesNodes:
		return "nodes", nil
	case takesTargets:
		return "targets", nil
	}
	return "", fmt.Errorf("plan %s has no parameter 'targets' of type TargetSpec, and no 'nodes', to pass targets to", p.Name)
}

func tooManyParameters() string {
	return fmt.Sprintf("the plan has more parameters than the limit of %d; gather them in one that is a Hash", bounds.Parameters)
}

func (p *parser) parameters(node *yaml.Node) []*Parameter {
	var parameters []*Parameter
	for key, definition := range p.mapping(node, "'parameters'") {
		if len(parameters) == bounds.Parameters {
			p.refuseSize(key, "%s", tooManyParameters())
		}
		p.declare(key, "parameter")
		parameter := &Parameter{Name: key.Value}
		for field, v := range p.mapping(definition, "parameter '"+key.Value+"'") {
			p.parameterField(parameter, field, v)
		}
		if parameter.Optional && parameter.Default == nil && parameter.Type.Check(nil) != nil {
			p.problem(key, "parameter '%s' is optional, so its type must allow undef; write Optional[%s]", parameter.Name, parameter.Type)
		}
		parameters = append(parameters, parameter)
	}
	return parameters
}

func (p *parser) parameterField(parameter *Parameter, field, v *yaml.Node) {
	var err error
	switch field.Value {
	case "type":
		if text := p.text(field, v); text != "" {
			if parameter.Type, err = expr.ParseType(text, p.Aliases); err != nil {
				p.problem(v, "parameter '%s': %v", parameter.Name, err)
			}
		}
	case "default":
		parameter.Default, err = document.Value(p.file, v)
		p.add(err)
	case "optional":
		parameter.Optional = p.boolean(field, v)
	case "description":
		parameter.Description = p.text(field, v)
	default:
		p.problem(field, "parameter '%s' has an unknown key '%s'%s", parameter.Name, field.Value,
			suggest.Hint(field.Value, []string{"type", "default", "optional", "description"}))
	}
}
