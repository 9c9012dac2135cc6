// Package terraform is the terraform step. Its check is Terraform's own plan,
// and it applies only a saved plan that has passed the guard.
package terraform

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"pecdm/runner"
	"pecdm/runner/journal"
	"pecdm/runner/plan"
	"pecdm/runner/secret"
	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/terraform/internal/worker"
)

const kind = "terraform"

// Main makes this process a worker if its arguments say so.
func Main(args []string) (exit int, handled bool) {
	if len(args) != 2 || args[1] != worker.Command {
		return 0, false
	}
	return worker.Serve(os.Stdin, os.Stdout), true
}

// Binary finds Terraform: PECDM_TERRAFORM, else terraform, else tofu.
func Binary() (string, error) {
	if chosen := os.Getenv("PECDM_TERRAFORM"); chosen != "" {
		found, err := exec.LookPath(chosen)
		if err != nil {
			return "", fmt.Errorf("PECDM_TERRAFORM is %s, which is not a program that can be run; correct it or unset it", chosen)
		}
		return filepath.Abs(found)
	}
	for _, name := range []string{"terraform", "tofu"} {
		if found, err := exec.LookPath(name); err == nil {
			return filepath.Abs(found)
		}
	}
	return "", errors.New("neither terraform nor tofu is on PATH; install Terraform or OpenTofu, or set PECDM_TERRAFORM to its path")
}

// Deployment is where the step keeps what it must remember.
type Deployment interface {
	ID() string
	Dir() string
	// Origin is what the user's own folders are named from.
	Origin() string
	// Shared reports whether other machines use the deployment too. Share sends them its backups.
	Shared() bool
	Share() error
	// Keyless reports whether this run does without the secrets, and so without the backups.
	Keyless() bool
	// Lookup and Store keep secrets.
	Lookup(name string) (string, bool)
	Store(name, secret string) error
	Journal() *journal.Journal
}

// Operator takes the decisions that the guard will not. A refusal, or having
// nobody to ask, is a *runner.Stop.
type Operator interface {
	// ConfirmDeletions asks about a plan that deletes or replaces something, or restarts a protected machine.
	ConfirmDeletions(ctx context.Context, changes []string) error
	ConfirmDestroy(ctx context.Context, changes []string) error
}

// Action is the terraform step.
type Action struct {
	Deployment Deployment
	Operator   Operator
	// AllowReplace holds resource addresses, and the names that 'protect' gives them.
	AllowReplace []string
	// Path makes a step's dir absolute.
	Path    func(ref, planDir string) (string, error)
	Secrets *secret.Redactor
	// Observe is told the outputs that each guarded plan foresees.
	Observe func(dir string, outputs *value.Hash)
	// Vet, if set, is shown each plan that has passed the guard, as a 'plan' step
	// would give it. It may refuse the plan, or ask for a part of it to come first.
	Vet func(ctx context.Context, dir string, planned *value.Hash) (Verdict, error)
	// Amend, if set, is shown each plan for an apply before the guard is. It may refuse the plan, or give variables to make it again with.
	Amend func(dir string, planned *value.Hash) (variables *value.Hash, err error)
	// Except, if set, is shown each plan for an apply after Amend.
	Except func(dir string, planned *value.Hash) Exceptions
	// Replacing, if set, is told the name of each protected resource of the deployment's own module, before it is replaced or deleted.
	Replacing func(name string) error
	// StandsFor names the folder of the deployment that dir is a dry run's copy of, if any.
	StandsFor func(dir string) string
	// RoleAt, if set, names the machine at an address of the deployment's own module, as operators do. Other resources have no name.
	RoleAt func(address string) string
	// Warn, if set, is told what the operator should know, although the step goes on.
	Warn func(text string)
}

func (a Action) warn(warnings ...string) {
	for _, text := range warnings {
		if a.Warn != nil {
			a.Warn(text)
		}
	}
}

func (Action) Syntax() plan.Syntax {
	return plan.Syntax{
		Kind: kind,
		Keys: map[string]string{
			kind:             "Enum[init, plan, apply, refresh, output, destroy]",
			"dir":            "String[1]",
			"vars":           "Optional[Hash]",
			"var_files":      "Optional[Array[String[1]]]",
			"workspace":      "Optional[String[1]]",
			"backend_config": "Optional[Variant[Hash, Array[String[1]]]]",
			"env_vars":       "Optional[Hash]",
			"protect":        "Optional[Variant[Array[String[1]], Hash[String[1], String[1]]]]",
		},
		Required:   []string{"dir"},
		Refuses:    []string{"targets", "check", "repair", "batch", "readonly", "idempotent"},
		WritesHere: true,
	}
}

func (a Action) Validate(call runner.Call) error {
	_, err := Binary()
	err = asLack(err)
	if call.Inputs.Text("dir") != "" {
		request, wrong := a.requestFor(call)
		err = errors.Join(err, wrong)
		if wrong == nil && !request.OwnFolder() {
			err = errors.Join(err, asLack(a.checkArguments(request)))
		}
	}
	_, malformed := parsePatterns(call.Inputs.Get("protect"))
	return errors.Join(err, malformed)
}

// asLack marks a fault of the machine that pecdm runs on, which matters only if the step is wanted.
func asLack(err error) error {
	if err == nil {
		return nil
	}
	return runner.Lack{Err: err}
}

func (a Action) dir(call runner.Call) (string, error) {
	dir, err := a.Path(call.Inputs.Text("dir"), call.Dir)
	if err != nil {
		return "", fmt.Errorf("dir: %w", err)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("dir: %s is not a folder", dir)
	}
	// One folder has one record in the journal, by whatever path it is reached.
	if dir, err = filepath.EvalSymlinks(dir); err != nil || !a.Deployment.Shared() {
		return dir, err
	}
	return dir, a.requireBackend(dir)
}

func (a Action) Prepare(_ context.Context, call runner.Call) (runner.Work, error) {
	w, err := a.prepare(call)
	if err != nil {
		return nil, err
	}
	if w.readOnly {
		return w, nil
	}
	patterns, err := parsePatterns(call.Inputs.Get("protect"))
	if err != nil {
		return nil, err
	}
	return &guardedWork{work: w, patterns: patterns}, nil
}

func (a Action) prepare(call runner.Call) (*work, error) {
	binary, err := Binary()
	if err != nil {
		return nil, err
	}
	request, err := a.requestFor(call)
	if err != nil {
		return nil, err
	}
	readOnly := slices.Contains([]worker.Mode{worker.Init, worker.Plan, worker.Output}, request.Mode)
	request.Binary, request.Lock = binary, !readOnly && !call.DryRun
	return &work{Action: a, call: call, readOnly: readOnly, request: request}, nil
}

// start starts a worker on a request that is bound, with what the deployment knows of its workspace.
func (a Action) start(ctx context.Context, request worker.Request, say func(string)) (*worker.Worker, worker.Outcome, error) {
	recorded, ledgerErr := journal.Get[ledger](a.Deployment.Journal(), ledgerPrefix+request.Key)
	remembered, memoryErr := a.recall(request.Key)
	err := errors.Join(ledgerErr, memoryErr)
	if err == nil && !request.OwnFolder() {
		err = a.checkArguments(request)
	}
	if err != nil {
		return nil, worker.Outcome{}, err
	}
	request.Unsettled, request.Forgotten = recorded.Unsettled, recorded.Forgotten
	request.ExpectsState = a.expectsState(request, recorded)
	request.Secrets = slices.Concat(request.Secrets, remembered.secretsFor(request))
	for _, text := range remembered.Secrets {
		a.Secrets.Add(text)
	}
	if request.Workspace != tf.DefaultWorkspace {
		say("workspace " + request.Workspace)
	}
	process, outcome, err := worker.Start(ctx, request, say)
	a.warn(outcome.Warnings...)
	if err == nil && request.Lock {
		if err = a.Deployment.Share(); err != nil {
			process.Close()
			return nil, outcome, err
		}
	}
	return process, outcome, err
}

// expectsState reports whether the journal alone is reason to stop at an empty state that has no copies.
func (a Action) expectsState(request worker.Request, recorded ledger) bool {
	switch {
	case a.Deployment.Keyless():
		// The copies are there, but encrypted, which the step's check explains.
		return false
	case len(recorded.Protected) > 0:
		// The guard stops an apply, and names what would be made again.
		return request.Mode != worker.Apply
	}
	// A first apply that failed may have made nothing.
	return !recorded.Unsettled && slices.Contains(a.journaledKeys(), request.Key)
}
