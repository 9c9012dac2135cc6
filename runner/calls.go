package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"pecdm/runner/expr"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// The kinds of Action, besides commands and tasks, that Bolt's functions ask for.
const (
	kindScript      = "script"
	kindUpload      = "upload"
	kindDownload    = "download"
	kindWait        = "wait"
	kindWrite       = "write_file"
	kindWriteHere   = "file_write"
	kindDeleteHere  = "file_delete"
	kindApply       = "apply"
	kindApplyPrep   = "apply_prep"
	optionsType     = "Optional[Hash[String[1], Any]]"
	descriptionType = "Optional[String]"
)

// action is one call of a function that works on machines.
type action struct {
	call *expr.Call
	kind string
	// word is what it is shown under, if that is fit for a label.
	word    string
	targets value.Value
	inputs  *value.Hash
	// inputsFor, if set, adds to the inputs for each target.
	inputsFor func(*value.Target) (*value.Hash, error)
	options   options
}

// newAction reads "function(FIXED..., targets, [description], [options])". It
// returns what the last argument holds besides options.
func (b *branch) newAction(call *expr.Call, kind string, fixed ...string) (a action, rest *value.Hash, err error) {
	types := append(slices.Clip(fixed), "TargetSpec")
	_, isMap := call.Arg(len(types)).(*value.Hash)
	_, isUnknown := call.Arg(len(types)).(value.Unknown)
	if !isMap && (!isUnknown || len(call.Args) > len(types)+1) {
		types = append(types, descriptionType)
	}
	if err := call.Expect(append(types, optionsType)...); err != nil {
		return a, nil, err
	}
	a = action{call: call, kind: kind, targets: call.Args[len(fixed)], inputs: value.NewHash()}
	last := call.Arg(len(types))
	if unknown, ok := last.(value.Unknown); ok {
		return a, nil, unknown
	}
	given, _ := last.(*value.Hash)
	a.options, rest, err = b.readOptions(call, given)
	if len(types) > len(fixed)+1 && call.Arg(len(types)-1) != nil {
		a.options.description = value.Text(call.Arg(len(types) - 1))
	}
	return a, rest, err
}

func (b *branch) runCommand(ctx context.Context, call *expr.Call) (value.Value, error) {
	a, rest, err := b.newAction(call, KindCommand, "Variant[String[1], Sensitive[String[1]]]")
	if err != nil {
		return nil, err
	}
	b.ignore(call, rest)
	text, _ := call.Args[0].(value.String)
	// Masked first, since a part of a secret would no longer be known for one.
	if words := strings.Fields(b.run.env.Secrets.Text(string(text))); len(words) > 0 {
		a.word = path.Base(words[0])
	}
	a.inputs.Set(KindCommand, call.Args[0])
	return b.perform(ctx, a)
}

func (b *branch) runScript(ctx context.Context, call *expr.Call) (value.Value, error) {
	a, rest, err := b.newAction(call, kindScript, "String[1]")
	if err != nil {
		return nil, err
	}
	b.ignore(call, rest.Without("arguments", "pwsh_params"))
	a.word = path.Base(b.run.env.Secrets.Text(value.Text(call.Args[0])))
	a.inputs.Set(kindScript, call.Args[0])
	switch arguments := rest.Get("arguments").(type) {
	case nil:
	case value.Array, value.Unknown:
		a.inputs.Set("arguments", arguments)
	default:
		return nil, fmt.Errorf("run_script needs an Array as its 'arguments', not %s", arguments.TypeName())
	}
	return b.perform(ctx, a)
}

func (b *branch) runTask(ctx context.Context, call *expr.Call) (value.Value, error) {
	a, parameters, err := b.newAction(call, KindTask, "String[1]")
	if err != nil {
		return nil, err
	}
	a.word = value.Text(call.Args[0])
	a.inputs.Set(KindTask, call.Args[0]).Set("parameters", parameters)
	return b.perform(ctx, a)
}

func (b *branch) runTaskWith(ctx context.Context, call *expr.Call) (value.Value, error) {
	a, rest, err := b.newAction(call, KindTask, "String[1]")
	if err != nil {
		return nil, err
	}
	b.ignore(call, rest)
	a.word = value.Text(call.Args[0])
	a.inputs.Set(KindTask, call.Args[0])
	a.inputsFor = func(target *value.Target) (*value.Hash, error) {
		parameters, err := call.Run(target)
		switch parameters.(type) {
		case *value.Hash, value.Unknown:
		default:
			err = cmp.Or(err, fmt.Errorf("the lambda of run_task_with must give a Hash of parameters, not %s", value.TypeName(parameters)))
		}
		return value.NewHash().Set("parameters", parameters), err
	}
	return b.perform(ctx, a)
}

func (b *branch) uploadFile(ctx context.Context, call *expr.Call) (value.Value, error) {
	return b.transfer(ctx, call, kindUpload, "String[1]")
}

func (b *branch) downloadFile(ctx context.Context, call *expr.Call) (value.Value, error) {
	return b.transfer(ctx, call, kindDownload, "String[1]")
}

func (b *branch) writeFile(ctx context.Context, call *expr.Call) (value.Value, error) {
	return b.transfer(ctx, call, kindWrite, "Variant[String, Sensitive[String]]")
}

func (b *branch) transfer(ctx context.Context, call *expr.Call, kind, sourceType string) (value.Value, error) {
	a, rest, err := b.newAction(call, kind, sourceType, "String[1]")
	if err != nil {
		return nil, err
	}
	b.ignore(call, rest)
	a.inputs.Set(kind, call.Args[0]).Set("destination", call.Args[1])
	return b.perform(ctx, a)
}

// writeHere is file::write. It has a checkpoint, so that a rerun does not undo what later calls did to the file.
func (b *branch) writeHere(ctx context.Context, call *expr.Call) (value.Value, error) {
	if err := call.Expect("String[1]", "Variant[String, Sensitive[String]]"); err != nil {
		return nil, err
	}
	return b.performHere(ctx, call, kindWriteHere, value.NewHash().Set(kindWriteHere, call.Args[0]).Set("content", call.Args[1]))
}

func (b *branch) deleteHere(ctx context.Context, call *expr.Call) (value.Value, error) {
	if err := call.Expect("String[1]"); err != nil {
		return nil, err
	}
	return b.performHere(ctx, call, kindDeleteHere, value.NewHash().Set(kindDeleteHere, call.Args[0]))
}

// performHere works on this very machine, whatever the inventory calls localhost.
func (b *branch) performHere(ctx context.Context, call *expr.Call, kind string, inputs *value.Hash) (value.Value, error) {
	here := &value.Target{Name: localhost, Transport: "local"}
	_, err := b.performOn(ctx, action{call: call, kind: kind, word: call.Name, inputs: inputs}, []*value.Target{here})
	return nil, err
}

func (b *branch) waitUntilAvailable(ctx context.Context, call *expr.Call) (value.Value, error) {
	a, rest, err := b.newAction(call, kindWait)
	if err != nil {
		return nil, err
	}
	b.ignore(call, rest.Without("wait_time", "retry_interval", "description"))
	a.word = call.Name
	a.options.description = cmp.Or(rest.Text("description"), a.options.description)
	a.inputs.Set(kindWait, cmp.Or[value.Value](rest.Get("wait_time"), value.Integer(120))).
		Set("interval", cmp.Or[value.Value](rest.Get("retry_interval"), value.Integer(1)))
	return b.perform(ctx, a)
}

// perform has the engine do an action on its targets.
func (b *branch) perform(ctx context.Context, a action) (value.Value, error) {
	if unknown, ok := value.Find[value.Unknown](a.targets); ok {
		in := b.labelled(b.at(a.call), a.word, a.kind)
		b.run.rehearsal.doubt(b.scope.path)
		b.run.reporter.add(Entry{Step: in.label, Kind: a.kind, Outcome: Unknown, Reason: "its targets depend on " + unknown.Source +
			", which has not run yet", order: in.order}, nil)
		return b.absorb(ending{value: unknown, pending: cmp.Or(b.scope.after, in.label), unsure: true})
	}
	targets, err := b.run.env.Machines.Resolve(ctx, a.targets)
	if err != nil || len(targets) == 0 {
		return value.ResultSet{}, inventoryFailure(err, a.targets)
	}
	return b.performOn(ctx, a, targets)
}

func (b *branch) performOn(ctx context.Context, a action, targets []*value.Target) (value.Value, error) {
	if b.run.env.Actions[a.kind] == nil {
		return nil, fmt.Errorf("%s is not available here", a.call.Name)
	}
	inputs, err := b.inputsOf(a, targets)
	if err != nil {
		return nil, err
	}
	in := b.labelled(b.at(a.call), a.word, a.kind)
	in.controls, err = a.controls(in)
	if err != nil {
		return nil, err
	}
	// A failure that the code will catch is as good as done: the code goes on from it, and so must a rerun.
	caught := a.options.CatchErrors || in.willCatch(a.failureKind())
	asked := &request{scope: in, kind: a.kind, dir: b.plan.Dir, targets: targets, byCode: true, once: caught}
	for i, target := range targets {
		key := b.keyOf(in, a.kind, whatRuns(inputs[i]), target.String())
		p := part{target: target, call: key, inputs: inputs[i], catch: caught}
		p.check, p.repair, p.err = a.options.probes(inputs[i])
		asked.parts = append(asked.parts, p)
	}
	defer b.run.reporter.open(in.label, a.options.description)()
	ended, err := b.run.do(ctx, asked)
	switch {
	case isMissing(err):
		return nil, value.AsError(err, "bolt/unknown-task")
	case err != nil && a.kind == kindDownload:
		return nil, asBolts(err, kindInvalid)
	case err != nil:
		return nil, err
	}
	return b.absorb(a.inBoltsWords(ended))
}

// controls are the action's own, with those of the plans above it as far as they can apply.
func (a action) controls(in scope) (plan.Controls, error) {
	controls := a.options.Under(in.controls)
	if slices.Contains([]string{kindUpload, kindWrite, kindWriteHere, kindDeleteHere, kindApply}, a.kind) {
		if a.options.ReadOnly {
			return controls, fmt.Errorf("%s is there to change things, so it cannot be '_readonly'", a.call.Name)
		}
		controls.ReadOnly = false
	}
	if isPolled(in.path) {
		if a.options.Protect {
			return controls, errors.New("ctrl::do_until makes its calls again and again, so none of them can have '_protect'")
		}
		controls.Protect = false
	}
	return controls, nil
}

// inputsOf works out the inputs for each target.
func (b *branch) inputsOf(a action, targets []*value.Target) ([]*value.Hash, error) {
	shared, err := a.options.addTo(a.inputs, b.run.env.Actions[a.kind].Syntax(), b.scope.runAs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.call.Name, err)
	}
	all := slices.Repeat([]*value.Hash{shared}, len(targets))
	if a.inputsFor == nil {
		return all, nil
	}
	for i, target := range targets {
		own, err := a.inputsFor(target)
		if err != nil {
			return nil, err
		}
		b.run.env.Secrets.Learn(own)
		all[i] = shared.Merge(own)
	}
	return all, nil
}
