package runner

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pecdm/runner/expr"
	"pecdm/runner/plan"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

// options are the keys of a call's last argument that start with _.
type options struct {
	plan.Controls
	// inputs are those that the Action reads.
	inputs *value.Hash
	// check and repair are as the YAML keys have them.
	check, repair value.Value
	description   string
}

// optionKinds gives the kind of value that each option takes, besides undef.
func optionKinds() map[string]string {
	return map[string]string{
		"_catch_errors": "Boolean", "_noop": "Boolean", "_readonly": "Boolean", "_idempotent": "Boolean", "_protect": "Boolean",
		"_run_as": "String", "_description": "String", "_env_vars": "Hash", "_required_modules": "Array",
		"_check": "", "_repair": "",
	}
}

// readOptions parts the options from the other keys. As in Bolt, one that is unknown is no error.
func (b *branch) readOptions(call *expr.Call, given *value.Hash) (o options, rest *value.Hash, err error) {
	kinds, controls := optionKinds(), value.NewHash()
	o.inputs, rest = value.NewHash(), value.NewHash()
	for name, v := range given.All() {
		key, isOption := strings.CutPrefix(name, "_")
		kind, known := kinds[name]
		unknown, isUnknown := v.(value.Unknown)
		switch {
		case !isOption:
			rest.Set(name, v)
		case !known:
			b.ignore(call, value.NewHash().Set(name, v))
		case v == nil || key == "required_modules":
		case key == "description":
			o.description = value.Text(v)
		case isUnknown && kind == "Boolean":
			return o, nil, unknown
		case kind != "" && kind != v.TypeName() && !isUnknown:
			msg := fmt.Sprintf("the option '%s' of %s expects a %s, got %s", name, call.Name, kind, v.TypeName())
			return o, nil, &value.Error{Kind: kindInvalid, Msg: msg}
		case key == "check":
			o.check = v
		case key == "repair":
			o.repair = v
		case key == "run_as" || key == "env_vars" || key == "noop":
			o.inputs.Set(key, v)
		default:
			controls.Set(key, v)
		}
	}
	if o.repair != nil && o.check == nil {
		return o, nil, fmt.Errorf("%s has a '_repair' but no '_check' to find anything broken", call.Name)
	}
	o.Controls, err = plan.ParseControls(controls)
	return o, rest, err
}

// ignore says so of the keys that a function has no use for. Bolt passes over them too.
func (b *branch) ignore(call *expr.Call, keys *value.Hash) {
	for name := range keys.All() {
		b.warn(call, "%s has no option '%s', so that is ignored%s", call.Name, name,
			suggest.Hint("_"+strings.TrimPrefix(name, "_"), slices.Collect(maps.Keys(optionKinds()))))
	}
}

// addTo returns a call's inputs with those that its options give, and the user that the plan above runs as.
func (o options) addTo(inputs *value.Hash, syntax plan.Syntax, runAs value.Value) (*value.Hash, error) {
	all := inputs.Merge(nil)
	if runAs != nil && syntax.Keys["run_as"] != "" {
		all.Set("run_as", runAs)
	}
	var problems []error
	for key, v := range o.inputs.All() {
		switch {
		case syntax.Keys[key] != "":
			all.Set(key, v)
		case v != value.Boolean(false):
			// Bolt would pass over it, and so change a machine that was only to be looked at.
			problems = append(problems, fmt.Errorf("the option '_%s' does not apply to it; remove it", key))
		}
	}
	for key, given := range map[string]bool{"check": o.check != nil, "protect": o.Protect} {
		if given && slices.Contains(syntax.Refuses, key) {
			problems = append(problems, fmt.Errorf("the option '_%s' does not apply to it; remove it", key))
		}
	}
	return all, errors.Join(problems...)
}

func (o options) probes(inputs *value.Hash) (check, repair *probe, err error) {
	if o.check != nil {
		check, err = newProbe(o.check, inputs)
	}
	if o.repair != nil && err == nil {
		repair, err = newProbe(o.repair, inputs)
	}
	return check, repair, err
}
