package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"pecdm/cmd/pecdm/internal/engine"
	"pecdm/runner"
	"pecdm/runner/document"
	"pecdm/runner/expr"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

func (inv *invocation) planRun(ctx context.Context, words []string) error {
	// Users of the original pecdm type the operations this way.
	if len(words) > 0 && strings.HasPrefix(words[0], "pecdm::") {
		if operation, found := operationOf(words[0]); found {
			inv.command = operation
			return map[command]func(context.Context, []string) error{
				provisionCommand: inv.provision, upgradeCommand: inv.upgrade, destroyCommand: inv.destroy, statusCommand: inv.status,
				backupCommand: inv.backup, restoreCommand: inv.restore, failoverCommand: inv.failover, renewCommand: inv.renew,
				stopCommand: inv.stop, startCommand: inv.startMachines, rollCommand: inv.roll,
			}[operation](ctx, words[1:])
		}
	}
	if err := inv.openDeployment(true); err != nil {
		return err
	}
	job, err := inv.planJob(ctx, words, false)
	if err != nil {
		return err
	}
	inv.result, err = inv.manager.RunPlan(ctx, job)
	if err != nil || job.DryRun {
		return err
	}
	if inv.result.Value != nil {
		inv.console.PrintValue(inv.result.Value)
	}
	inv.printResult(inv.result.Value)
	return nil
}

func (inv *invocation) planValidate(ctx context.Context, words []string) error {
	job, err := inv.planJob(ctx, words, true)
	if err != nil {
		return err
	}
	inv.console.Print("%s is valid.", job.Plan.Name)
	inv.printResult(value.NewHash().Set("plan", value.String(job.Plan.Name)).Set("valid", value.Boolean(true)))
	return nil
}

// planJob reads a plan and its arguments, and reports all that is wrong with
// either. If lenient, parameters that are not given count as unknown.
func (inv *invocation) planJob(ctx context.Context, words []string, lenient bool) (runner.Job, error) {
	if len(words) == 0 {
		return runner.Job{}, errors.New("which plan? Give its name or its file; 'pecdm plan show' lists the names")
	}
	manager, err := inv.start(ctx)
	if err != nil {
		return runner.Job{}, invalidPlan(err)
	}
	name := words[0]
	if operation, found := operationOf(name); found && lenient {
		name = operation.planName()
	}
	job, parseErr := manager.Job(name)
	if job.Plan == nil {
		return job, invalidPlan(parseErr)
	}
	if !lenient && !job.Fresh {
		parseErr = errors.Join(parseErr, manager.Engine.CheckSameProject(job.Plan))
	}
	given, err := inv.parameters(words[1:], job.Plan.Parameters)
	if err != nil && inv.flags.params != "" {
		return job, errors.Join(invalidPlan(parseErr), err)
	}
	arguments, options := splitOptions(given)
	job.Arguments = arguments
	problems := []error{invalidPlan(parseErr), err, inv.passTargets(ctx, job.Plan, job.Arguments, parseErr != nil)}
	for _, parameter := range job.Plan.Parameters {
		if lenient && parameter.Required() && !job.Arguments.Has(parameter.Name) {
			job.Arguments.Set(parameter.Name, value.Unknown{Source: "the parameter '" + parameter.Name + "'"})
		}
	}
	if options.Len() > 0 {
		job.Plan, err = inv.calledWith(job.Plan, name, job.Arguments, options)
		problems = append(problems, err)
	}
	env := manager.Engine.Environment
	env.Machines = engine.Reachable{Machines: env.Machines}
	return job, errors.Join(append(problems, runner.Validate(ctx, env, job))...)
}

// splitOptions parts parameters from Bolt's options, such as _run_as.
func splitOptions(all *value.Hash) (parameters, options *value.Hash) {
	parameters, options = value.NewHash(), value.NewHash()
	for name, v := range all.All() {
		if strings.HasPrefix(name, "_") {
			options.Set(name, v)
		} else {
			parameters.Set(name, v)
		}
	}
	return parameters, options
}

func checkOptions(options *value.Hash) error {
	known, err := expr.ParseType("Struct[{_run_as => Optional[String[1]], _noop => Optional[Boolean], "+
		"_catch_errors => Optional[Boolean]}]", nil)
	err = cmp.Or(err, known.Check(options))
	if err != nil {
		return fmt.Errorf("parameters that start with _ are options, and their map %w", err)
	}
	return nil
}

// calledWith returns a plan whose one step calls p, since it is a call that takes options.
func (inv *invocation) calledWith(p *plan.Plan, ref string, parameters, options *value.Hash) (*plan.Plan, error) {
	if options.Has("_noop") {
		return p, errors.New("a plan takes no '_noop'; use --dry-run")
	}
	if err := checkOptions(options); err != nil {
		return p, err
	}
	call := &plan.Step{Name: plan.KindPlan, Label: plan.KindPlan, Key: plan.KindPlan, Kind: plan.KindPlan, File: inv.holder(),
		Inputs: []plan.Field{
			{Key: plan.KindPlan, Expr: expr.Literal(value.String(ref))},
			{Key: "parameters", Expr: expr.Literal(parameters.Merge(options))},
		}}
	result, err := expr.Parse("$" + call.Name)
	caller := &plan.Plan{Name: p.Name, Repeat: p.Repeat, Parameters: p.Parameters, Dir: inv.workDir}
	caller.Steps, caller.Return = []*plan.Step{call}, result
	return caller, err
}

// invalidPlan gives the problems of a plan's file Bolt's kind of error.
func invalidPlan(err error) error {
	var problems []error
	for _, problem := range runner.Problems(err) {
		kind := "bolt/unknown-plan"
		if _, inFile := errors.AsType[document.Problem](problem); inFile {
			kind = "bolt/invalid-plan"
		}
		problems = append(problems, value.AsError(problem, kind))
	}
	return errors.Join(problems...)
}

// passTargets gives --targets to the plan, as Bolt does: as one string.
func (inv *invocation) passTargets(ctx context.Context, p *plan.Plan, arguments *value.Hash, faulty bool) error {
	if len(inv.flags.targets.Value()) == 0 {
		return nil
	}
	name, err := p.TargetsParameter()
	if targets := plan.Find(p.Parameters, "targets"); faulty && targets != nil && targets.Type == nil {
		// Its type could not be read, which has been reported.
		name, err = targets.Name, nil
	}
	if err != nil {
		inv.console.Warn("--targets is ignored: " + err.Error())
		return nil //nolint:nilerr // Bolt only warns
	}
	if arguments.Has(name) {
		return fmt.Errorf("targets are given both with --targets and as the parameter '%s'; keep one", name)
	}
	words, err := inv.targetWords(ctx)
	if err != nil {
		arguments.Set(name, value.Unknown{Source: "--targets"})
		return err
	}
	arguments.Set(name, value.String(strings.Join(words, ",")))
	return nil
}

// targetWords reads --targets.
func (inv *invocation) targetWords(ctx context.Context) ([]string, error) {
	var words []string
	for _, argument := range inv.flags.targets.Value() {
		text, err := inv.argumentLines(argument)
		if err != nil {
			return nil, err
		}
		words = append(words, text)
	}
	if strings.Trim(strings.Join(words, ""), ", \t\n") == "" {
		return nil, fmt.Errorf("--targets '%s' names no target", strings.Join(inv.flags.targets.Value(), " "))
	}
	loaded, err := inv.manager.Engine.Inventory()
	if err != nil {
		return nil, err
	}
	return loaded.Expand(ctx, words)
}
