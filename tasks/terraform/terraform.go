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

// PullState returns the state of the configuration in dir, wherever it is kept.
func PullState(ctx context.Context, dir string) ([]byte, error) {
	binary, err := Binary()
	if err != nil {
		return nil, err
	}
	tf, err := worker.Open(dir, binary)
	if err != nil {
		return nil, err
	}
	state, err := tf.StatePull(ctx)
	return []byte(state), err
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
	Vet func(ctx context.Context, dir string, planned *value.Hash) (*Precaution, error)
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
			kind:      "Enum[init, plan, apply, refresh, output, destroy]",
			"dir":     "String[1]",
			"vars":    "Optional[Hash]",
			"protect": "Optional[Variant[Array[String[1]], Hash[String[1], String[1]]]]",
		},
		Required:   []string{"dir"},
		Refuses:    []string{"targets", "check", "repair", "batch", "readonly", "idempotent"},
		WritesHere: true,
	}
}

func (a Action) Validate(call runner.Call) error {
	_, err := Binary()
	if err != nil {
		err = runner.Lack{Err: err}
	}
	if call.Inputs.Text("dir") != "" {
		_, missing := a.dir(call)
		err = errors.Join(err, missing)
	}
	_, malformed := parsePatterns(call.Inputs.Get("protect"))
	return errors.Join(err, malformed)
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
	binary, err := Binary()
	if err != nil {
		return nil, err
	}
	dir, err := a.dir(call)
	if err != nil {
		return nil, err
	}
	mode := worker.Mode(value.Text(call.Inputs.Get(kind)))
	readOnly := slices.Contains([]worker.Mode{worker.Init, worker.Plan, worker.Output}, mode)
	w := &work{Action: a, call: call, readOnly: readOnly, request: a.request(binary, dir, mode)}
	w.request.Lock = !readOnly && !call.DryRun
	w.request.Variables, w.request.Secrets = encodeVariables(call.Inputs.Hash("vars"))
	if readOnly {
		return w, nil
	}
	patterns, err := parsePatterns(call.Inputs.Get("protect"))
	if err != nil {
		return nil, err
	}
	return &guardedWork{work: w, guard: newGuard(a, w.request.Folder, patterns)}, nil
}

func (a Action) request(binary, dir string, mode worker.Mode) worker.Request {
	return worker.Request{Binary: binary, Dir: dir, Mode: mode, Deployment: a.Deployment.Dir(), DeploymentID: a.Deployment.ID(),
		Folder: a.folderOf(dir), Shared: a.Deployment.Shared()}
}

// start starts a worker, with what the journal knows of its folder.
func (a Action) start(ctx context.Context, request worker.Request, say func(string)) (*worker.Worker, worker.Outcome, error) {
	recorded, err := journal.Get[ledger](a.Deployment.Journal(), ledgerPrefix+request.Folder)
	if err != nil {
		return nil, worker.Outcome{}, err
	}
	request.Unsettled, request.Forgotten = recorded.Unsettled, recorded.Forgotten
	request.ExpectsState = a.expectsState(request, recorded)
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
	return !recorded.Unsettled && slices.Contains(a.journaledFolders(), request.Folder)
}
