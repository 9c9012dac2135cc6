package plan

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"pecdm/runner/document"
	"pecdm/runner/expr"
	"pecdm/runner/internal/bounds"
	"pecdm/runner/value"
)

// ParsePuppet is Parse for a plan in the Puppet language. What its code names is
// left for runner.Validate, since most of that matters only if it is reached.
func ParsePuppet(name, file string, data []byte, language Language) (*Plan, error) {
	text, err := document.Text(file, data)
	if err != nil {
		return nil, err
	}
	code, err := expr.ParsePlan(file, text)
	if err != nil {
		return nil, err
	}
	parameters := code.Parameters()
	if len(parameters) > bounds.Parameters {
		return nil, document.Problem{File: file, Line: code.Line, Msg: tooManyParameters()}
	}
	doc := readDoc(code.Doc)
	p := &Plan{Name: name, File: file, Code: code, Repeat: true, Digest: fmt.Sprintf("%x", sha256.Sum256(data)),
		Summary: doc.summary, Docstring: doc.text, Description: doc.description(), Private: doc.private}
	var problems []error
	if name != file && !strings.EqualFold(name, code.Name) {
		msg := fmt.Sprintf("by its place this plan is %s, but it calls itself %s; rename one", name, code.Name)
		problems = append(problems, document.Problem{File: file, Line: code.Line, Msg: msg})
	}
	for _, written := range parameters {
		parameter, err := puppetParameter(written, language)
		if err != nil {
			msg := fmt.Sprintf("parameter '%s': %v", written.Name, err)
			problems = append(problems, document.Problem{File: file, Line: written.Line, Msg: msg})
		}
		parameter.Description = doc.parameters[written.Name]
		p.Parameters = append(p.Parameters, parameter)
	}
	return p, errors.Join(problems...)
}

func puppetParameter(written expr.Parameter, language Language) (*Parameter, error) {
	parameter := &Parameter{Name: written.Name, TypeText: written.Type, DefaultText: written.DefaultText}
	if written.Default != nil {
		// A default that is not constant is left for the plan to work out.
		parameter.Default, _ = written.Default.Constant()
		parameter.Optional = parameter.Default == nil
	}
	if written.Type == "" {
		return parameter, nil
	}
	var err error
	parameter.Type, err = expr.ParseType(written.Type, language.Aliases)
	if errors.Is(err, expr.ErrUnknownType) {
		return parameter, nil
	}
	return parameter, err
}

// isComputed reports whether the plan's own code is to work out a value in place of the one given.
func (p *Parameter) isComputed(given value.Value) bool { return given == nil && p.DefaultText != "" }
