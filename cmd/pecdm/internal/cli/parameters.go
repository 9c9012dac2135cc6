package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unsafe"

	"pecdm/cmd/pecdm/internal/lifecycle"
	"pecdm/runner/document"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

var assignment = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*=`)

// deploymentParameters reads provision's parameters, and any more. Bolt refuses words beside
// --params, but for a deployment one file and stage=true is too useful. NAME=null resets one.
func (inv *invocation) deploymentParameters(words []string, more ...spec.Parameter) lifecycle.Given {
	given := lifecycle.Given{Whole: inv.flags.params != ""}
	given.Parameters, given.Problems = inv.readParameters(words, spec.Declare(append(spec.All(), more...)), true)
	inv.conceal(given.Secrets())
	return given
}

// parameters reads a plan's or a task's, as Bolt does.
func (inv *invocation) parameters(words []string, declared []*plan.Parameter) (*value.Hash, error) {
	if inv.flags.params != "" && len(words) > 0 {
		return value.NewHash(), errors.New("give parameters either as key=value or with --params, not both")
	}
	return inv.readParameters(words, declared, false)
}

// readParameters lays key=value words over --params. Beside an error it returns what it could read.
func (inv *invocation) readParameters(words []string, declared []*plan.Parameter, nullResets bool) (*value.Hash, error) {
	given := value.NewHash()
	if inv.flags.params != "" {
		document, err := inv.paramsDocument()
		if err != nil {
			return given, err
		}
		given = document
	}
	var problems []error
	for i, word := range words {
		name, text, _ := strings.Cut(word, "=")
		switch parameter := plan.Find(declared, name); {
		case !assignment.MatchString(word) && i > 0:
			// It may be the rest of a password with a space in it.
			problems = append(problems, fmt.Errorf("argument %d is not key=value; quote a value that has spaces", i+1))
		case !assignment.MatchString(word):
			problems = append(problems, fmt.Errorf("'%s' is not key=value", word))
		case text == secretPlaceholder:
			problems = append(problems, fmt.Errorf("parameter '%s': give the secret itself in place of %s", name, secretPlaceholder))
		case slices.ContainsFunc(words[:i], func(earlier string) bool { return strings.HasPrefix(earlier, name+"=") }):
			problems = append(problems, fmt.Errorf("parameter '%s' is given twice", name))
		case text == "null" && nullResets:
			given.Set(name, nil)
		case parameter != nil:
			given.Set(name, parameter.Type.Coerce(text))
		default:
			given.Set(name, (&plan.Parameter{}).Type.Coerce(text))
		}
	}
	for name, v := range given.All() {
		if parameter := plan.Find(declared, name); parameter != nil && parameter.Type.IsSensitive() && v != nil {
			given.Set(name, value.Sensitive{Secret: v})
		}
	}
	inv.conceal(given)
	return given, errors.Join(problems...)
}

func (inv *invocation) paramsDocument() (*value.Hash, error) {
	name, data, err := inv.argumentText("--params", inv.flags.params)
	if err != nil {
		return nil, err
	}
	parsed, err := document.JSON(name, data)
	if err != nil {
		if strings.HasSuffix(inv.flags.params, ".json") && name == "--params" {
			return nil, fmt.Errorf("--params takes JSON; for a file, write --params @%s", inv.flags.params)
		}
		return nil, err
	}
	parameters, ok := parsed.(*value.Hash)
	if !ok {
		return nil, fmt.Errorf("%s must hold a JSON object of parameters, not %s", name, value.TypeName(parsed))
	}
	return parameters, nil
}

// argumentText reads an argument that may be @FILE, or - for standard input.
func (inv *invocation) argumentText(what, argument string) (name string, data []byte, err error) {
	if file, isFile := strings.CutPrefix(argument, "@"); isFile {
		data, err = document.Read(document.ExpandHome(file))
		return file, data, err
	}
	if argument == "-" {
		data, err = document.ReadFrom("standard input", inv.console.In)
		return "standard input", data, err
	}
	return what, []byte(argument), nil
}

// argumentLines is argumentText for plain text.
func (inv *invocation) argumentLines(argument string) (string, error) {
	name, data, err := inv.argumentText("", argument)
	if err != nil || name == "" {
		return argument, err
	}
	return document.Text(name, data)
}

// conceal learns the secrets among the parameters, and overwrites the
// arguments that gave them, which is what the process list shows.
func (inv *invocation) conceal(parameters *value.Hash) {
	inv.console.Secrets.Learn(parameters)
	for i, arg := range inv.typed {
		if at := inv.secretAt(arg, parameters); at >= 0 {
			// The runtime's strings point at the memory that the kernel shows.
			raw := unsafe.Slice(unsafe.StringData(inv.rawArgs[i+1]), len(arg))
			for j := at; j < len(raw); j++ {
				raw[j] = '*'
			}
			inv.typed[i] = arg[:at] + secretPlaceholder
		}
	}
}

// secretPlaceholder stands for a secret in a command that is shown.
const secretPlaceholder = "AS-BEFORE"

// secretAt returns where an argument's secret starts, or -1.
func (inv *invocation) secretAt(arg string, parameters *value.Hash) int {
	if _, found := value.Find[value.Sensitive](parameters); !found {
		return -1
	}
	if inline := inv.flags.params; strings.Contains(inline, "{") && !strings.HasPrefix(inline, "@") && strings.HasSuffix(arg, inline) {
		return len(arg) - len(inline)
	}
	name, _, _ := strings.Cut(arg, "=")
	if _, sensitive := parameters.Get(name).(value.Sensitive); sensitive && assignment.MatchString(arg) &&
		!strings.HasSuffix(arg, "="+secretPlaceholder) {
		return len(name) + 1
	}
	return -1
}
