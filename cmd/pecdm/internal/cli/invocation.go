package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/cmd/pecdm/internal/deployment"
	"pecdm/cmd/pecdm/internal/runlog"
	"pecdm/cmd/pecdm/internal/store"
	"pecdm/runner"
	"pecdm/runner/document"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/pe"
)

const defaultConcurrency = 100

// invocation is one run of the program.
type invocation struct {
	console *console.Console
	flags   flags
	// command is the words that name it, such as "plan run".
	command string
	// typed is a copy of rawArgs, less the program's name.
	typed, rawArgs []string
	started        time.Time
	workDir        string

	deployment *deployment.Deployment
	// ctx is the run's, for the deployment's store, and abort ends the run.
	ctx   context.Context
	abort context.CancelCauseFunc
	keys  *store.Keyring
	// engine is nil until a command needs plans.
	engine *engine
	// log is nil until a run that holds the deployment begins.
	log *runlog.Writer

	// report is the main run's, and summary what pecdm::report gave.
	report  *runner.Report
	summary *value.Hash
	// changed is set once a step may have changed something.
	changed *atomic.Bool
	// printed is set by a command that has written its own result.
	printed bool
	// summarised is set once the run's tally has been said.
	summarised bool
	// exit overrides the exit code of a command that did not fail.
	exit int
}

// open does what every command starts with.
func (inv *invocation) open() (err error) {
	if formats := inv.formats(); inv.flags.format != "human" && !slices.Contains(formats, inv.flags.format) {
		return fmt.Errorf("--format must be %s, not '%s'", strings.Join(formats, " or "), inv.flags.format)
	}
	if inv.flags.verbose && inv.flags.quiet {
		return errors.New("--verbose and --quiet ask for opposites; keep one")
	}
	inv.console.JSON, inv.console.Verbose, inv.console.Quiet = inv.flags.format == "json", inv.flags.verbose, inv.flags.quiet
	inv.console.Detect(inv.flags.noColour)
	inv.keys = inv.keyring()
	if inv.workDir, err = os.Getwd(); err != nil {
		return fmt.Errorf("cannot tell the working folder: %w", err)
	}
	return nil
}

func (inv *invocation) formats() []string {
	if inv.command == "plan graph" {
		return []string{"mermaid", "dot"}
	}
	return []string{"human", "json"}
}

func (inv *invocation) close(ctx context.Context) {
	if inv.log != nil {
		inv.log.Close()
	}
	if inv.engine != nil {
		inv.engine.close(ctx)
	}
	if inv.deployment != nil {
		inv.deployment.Close()
	}
}

func (inv *invocation) absolute(path string) string {
	path = document.ExpandHome(path)
	if filepath.IsAbs(path) || strings.HasPrefix(path, "~") {
		return path
	}
	return filepath.Join(inv.workDir, path)
}

// openDeployment reads the deployment. A run that may change one that exists
// takes it first, so that what it reads stays true.
func (inv *invocation) openDeployment(changes bool) error {
	if inv.deployment != nil {
		return nil
	}
	var err error
	if inv.deployment, err = inv.openIn(inv.flags.state); err != nil {
		return err
	}
	inv.console.Secrets.Learn(inv.deployment.Parameters())
	if err := inv.requireNodesHere(); err != nil {
		return err
	}
	if changes && inv.deployment.Exists() {
		return inv.lock()
	}
	return nil
}

// projectFolder is the folder that the deployment belongs to.
func (inv *invocation) projectFolder() string {
	if inv.flags.state != "" {
		return inv.workDir
	}
	return filepath.Dir(filepath.Dir(inv.deployment.Dir()))
}

func (inv *invocation) lock() error {
	if inv.flags.dryRun {
		return inv.deployment.CheckKey()
	}
	return inv.deployment.Lock(inv.ctx, "pecdm "+inv.command)
}

// requireDeployment is openDeployment for commands that make none.
func (inv *invocation) requireDeployment(changes bool) error {
	if err := inv.openDeployment(changes); err != nil || inv.deployment.Exists() {
		return err
	}
	remedy := "if this is the wrong folder, change to the right one or give --state"
	if others := inv.deployment.Siblings(); len(others) > 0 {
		remedy = "choose one with --name: " + strings.Join(others, ", ")
	}
	return &value.Error{Kind: "pecdm/no-deployment",
		Msg: fmt.Sprintf("there is no deployment '%s' in %s; %s", inv.deployment.Name, inv.deployment.State(), remedy)}
}

// requireMachines is requireDeployment for commands that look at machines.
func (inv *invocation) requireMachines() error {
	if err := inv.requireDeployment(false); err != nil {
		return err
	}
	d := inv.deployment
	switch {
	case !d.Destroyed().IsZero():
		return &value.Error{Kind: "pecdm/no-deployment", Msg: fmt.Sprintf("deployment '%s' was destroyed at %s", d.Name, d.Destroyed().Format(time.RFC3339))}
	case d.Variables() == nil:
		return &value.Error{Kind: "pecdm/no-deployment", Msg: fmt.Sprintf("deployment '%s' has no machines; 'pecdm provision' makes them", d.Name)}
	}
	return d.Begin()
}

// job is a plan with the operator's flags.
func (inv *invocation) job(ctx context.Context, name string) (runner.Job, error) {
	e, err := inv.start(ctx)
	if err != nil {
		return runner.Job{}, err
	}
	p, err := e.Library.Plan(name, nil)
	f := &inv.flags
	job := runner.Job{Plan: p, DryRun: f.dryRun, Fresh: f.fresh, Again: f.again,
		AllowReplace: e.allowReplace, Redo: f.redo.Value(), AssumeDone: f.assumeDone.Value(),
		Concurrency: cmp.Or(f.concurrency, e.project.Concurrency, defaultConcurrency)}
	if p != nil {
		job.Root = inv.rootOf(p.Name, p.File, p.Dir)
		err = errors.Join(err, inv.checkSameProject(job.Root, p.Name == p.File))
	}
	return job, err
}

// rootOf names a plan in checkpoints. One that has no name but its file goes by
// its path from the deployment, which holds wherever pecdm is run from and
// when the project moves.
func (inv *invocation) rootOf(name, file, dir string) string {
	if name != file || inv.deployment == nil {
		return name
	}
	resolved := func(path string) string {
		// The state folder may not exist yet, but its parent does.
		if real, err := filepath.EvalSymlinks(path); err == nil {
			return real
		}
		return path
	}
	path := filepath.Join(resolved(dir), filepath.Base(file))
	if relative, err := filepath.Rel(resolved(filepath.Dir(filepath.Dir(inv.deployment.Origin()))), path); err == nil {
		return relative
	}
	return path
}

// findRoot undoes rootOf.
func (inv *invocation) findRoot(root string) (_ *plan.Plan, known bool) {
	// Without the user's project, only a built-in plan can be found.
	known = inv.usesProject()
	if path.Ext(root) != "" || strings.Contains(root, "/") {
		root = inv.fileOf(root)
	}
	p, _ := inv.engine.Library.Plan(root, nil) // what is wrong with it is for its own run to say
	return p, known
}

func (inv *invocation) fileOf(root string) string {
	if filepath.IsAbs(root) {
		return root
	}
	return filepath.Join(filepath.Dir(filepath.Dir(inv.deployment.Origin())), root)
}

// session is a run's access to the deployment.
func (inv *invocation) session(observer runner.Observer) runner.Session {
	d := inv.deployment
	session := runner.Session{Journal: d.Journal(), Vault: d, Results: d.Results(), Draining: inv.console.Draining, Observer: observer}
	// The built-in plans go by their checks, so which job it is makes no difference.
	if inv.command == "plan run" && !inv.flags.quiet {
		session.Announce = func(text string) { inv.console.Say("%s", text) }
	}
	if d.Shared() {
		session.Here = cmp.Or(d.Site(), "a machine that has only looked")
	}
	return session
}

// execute runs a validated job against the deployment.
func (inv *invocation) execute(ctx context.Context, job runner.Job) (err error) {
	d := inv.deployment
	inv.changed = &atomic.Bool{}
	if inv.builds() {
		// This run may take over a step that is still at work.
		_, unfinished := unfinishedRun(d.Journal())
		inv.changed.Store(unfinished)
	}
	installed := func() bool { return d.Finished() || runner.HasProtected(d.Journal()) }
	session := inv.session(inv.observer(job.DryRun))
	session.BeforeChange = func() error {
		inv.changed.Store(true)
		switch {
		// Leave to replace the primary lets in changes that hold only if it is in fact replaced.
		case slices.Contains(job.AllowReplace, "primary") && runner.HasProtectedOn(d.Journal(), "primary"):
			return d.Remember(append(pe.ProvenByInstall(), pe.FixedByPrimary()...)...)
		case installed():
			return d.Remember(pe.ProvenByInstall()...)
		}
		return d.Remember()
	}
	if inv.report, err = runner.Run(ctx, inv.engine.Environment, job, session); err != nil {
		// Until PE is there, what has passed the guard is what the next run should go on with.
		passed := slices.ContainsFunc(inv.report.Entries, func(e runner.Entry) bool {
			return path.Base(e.Step) == "terraform" && (e.Outcome == runner.Verified || e.Outcome == runner.Ran)
		})
		if passed && !installed() {
			return errors.Join(err, d.Remember())
		}
		return inv.promotionFirst(ctx, err)
	}
	var unproven []string
	if installed() && !job.DryRun {
		unproven = pe.Unproven(inv.report.Entries)
	}
	for _, name := range d.Differing(unproven...) {
		inv.console.Warn(fmt.Sprintf("nothing in this run showed that PE has the new '%s', so the old one is still the one remembered", name))
	}
	return d.Remember(unproven...)
}

// look runs a built-in plan that changes nothing, in silence.
func (inv *invocation) look(ctx context.Context, name string, arguments *value.Hash) (*runner.Report, error) {
	return inv.runQuietly(ctx, name, arguments, true)
}

// runQuietly runs a built-in plan with none of the operator's flags, and no checkpoints.
func (inv *invocation) runQuietly(ctx context.Context, name string, arguments *value.Hash, dryRun bool) (*runner.Report, error) {
	job, err := inv.job(ctx, name)
	if err != nil {
		return nil, err
	}
	job.Arguments, job.DryRun, job.Fresh, job.Redo, job.AssumeDone, job.AllowReplace = arguments, dryRun, false, nil, nil, nil
	if err := runner.Validate(ctx, inv.engine.Environment, job); err != nil {
		return nil, err
	}
	return runner.Run(ctx, inv.engine.Environment, job, runner.Session{Draining: inv.console.Draining})
}
