// Package worker runs Terraform in a detached copy of pecdm.
//
// terraform-exec has Terraform killed when its caller dies, which can lose
// resources. So the caller is a worker that outlives pecdm. It plans, reports,
// and waits. Told to, it claims a receipt and applies that very plan; if pecdm
// goes away first, it deletes the plan, which holds secrets, and leaves.
package worker

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"

	"pecdm/tasks/terraform/internal/backup"
)

// Command is the hidden argument that makes pecdm a worker.
const Command = "__terraform"

// Mode is the Terraform command that a step names.
type Mode string

const (
	Init    Mode = "init"
	Plan    Mode = "plan"
	Output  Mode = "output"
	Apply   Mode = "apply"
	Refresh Mode = "refresh"
	Destroy Mode = "destroy"

	// These are for 'pecdm state'.
	Show    Mode = "show"
	Adopt   Mode = "import"
	Drop    Mode = "forget"
	Restore Mode = "restore"
	Unlock  Mode = "unlock"

	// Pull gives the state itself, and Locate the workspace that a release's copies are of.
	Pull   Mode = "pull"
	Locate Mode = "locate"
)

func (m Mode) isForState() bool {
	return slices.Contains([]Mode{Show, Adopt, Drop, Restore, Unlock, Locate}, m)
}

// Access is what it takes to reach a folder's state: a step's backend_config, as a map or as files, and its env_vars.
type Access struct {
	Backend      map[string]json.RawMessage `json:"backend,omitempty"`
	BackendFiles []string                   `json:"backend_files,omitempty"`
	Env          map[string]string          `json:"env,omitempty"`
}

// Request is the first thing that a worker reads.
type Request struct {
	Binary, Dir, Workspace string
	Mode                   Mode
	Access
	// Variables win over VarFiles.
	Variables map[string]json.RawMessage
	VarFiles  []string
	// Only, if set, narrows the plan to these resources and what they depend on.
	Only []string
	// Remake has the plan replace these resources, whether or not they have changed.
	Remake []string
	// StoresDrift has an apply bring state up to date in everything, as a refresh does, and not only in its outputs.
	StoresDrift bool
	// Lock is false for a plan that will not be applied, which then disturbs no other run.
	Lock bool
	// Secrets are kept out of the receipt.
	Secrets []string
	// Deployment is the deployment's folder, and Folder is Dir relative to it.
	Deployment, DeploymentID, Folder string
	// Key is what the deployment keeps this workspace's records and copies under. Siblings are the keys of the folder's other workspaces.
	Key      string
	Siblings []string
	// Shared is set if a run on another machine may take the deployment over.
	Shared bool
	// Unsettled is set when the last apply failed or died, and so may have left orphans.
	Unsettled bool
	// ExpectsState is set when the journal shows that there was a state, whatever has become of its copies.
	ExpectsState bool
	// Forgotten holds the ids of objects that the operator has let go of. They are no orphans.
	Forgotten []string
	// Subject is what 'pecdm state' acts on. Replace has an import tainted.
	Subject Subject
	Replace bool
	// NewBackend lets a restore work on another backend than the one that the copies came from.
	NewBackend bool
	// Scratch is a private folder that the worker removes.
	Scratch string
}

// OwnFolder reports whether the configuration is the deployment's copy of a module, rather than a user's folder.
func (r Request) OwnFolder() bool { return filepath.IsLocal(r.Folder) }

// IsBehind reports whether a plan is worth applying for the state's sake alone.
func (r Request) IsBehind(plan Outcome) bool {
	return plan.OutputsChange || plan.Drifted && (r.Mode == Refresh || r.StoresDrift)
}

// Subject is an object, by its address in Terraform and its id in the cloud.
type Subject struct {
	Address string `json:"address,omitempty"`
	ID      string `json:"id,omitempty"`
}

// ObstacleKind is a kind of failure that running again cannot get past.
type ObstacleKind string

const (
	LostState      ObstacleKind = "lost-state"
	ForeignState   ObstacleKind = "foreign-state"
	ErroredState   ObstacleKind = "errored-state"
	LockedState    ObstacleKind = "locked-state"
	Collision      ObstacleKind = "already-exists"
	Leftover       ObstacleKind = "leftover"
	ChangedBackend ObstacleKind = "backend-changed"
)

// Obstacle is a failure that needs the operator's decision.
type Obstacle struct {
	Kind    ObstacleKind `json:"kind"`
	Msg     string       `json:"msg"`
	Subject Subject      `json:"subject,omitzero"`
	// Backup names the last good copy of the state, if there is one.
	Backup string `json:"backup,omitempty"`
}

func (o *Obstacle) Error() string { return o.Msg }

// order is the second and last thing that a worker reads.
type order struct{ Receipt Receipt }

// message is a line that a worker writes, to pecdm or to its receipt.
type message struct {
	Progress string   `json:"progress,omitempty"`
	Outcome  *Outcome `json:"outcome,omitempty"`
}

// Outcome is how a plan or an apply went.
type Outcome struct {
	// Failure holds Terraform's diagnostics in full, and is empty on success.
	Failure  string    `json:"failure,omitempty"`
	Obstacle *Obstacle `json:"obstacle,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
	// Key and Mode are those of the request that was applied. The step that collects the outcome may have been given others since.
	Key  string `json:"key,omitempty"`
	Mode Mode   `json:"mode,omitempty"`
	// Narrowed is set if the request was for only some resources.
	Narrowed bool `json:"narrowed,omitempty"`
	// Workspace is Locate's answer, and State is Pull's.
	Workspace string `json:"workspace,omitempty"`
	State     []byte `json:"state,omitempty"`
	// Variables are the values that a plan had, wherever they came from.
	Variables map[string]json.RawMessage `json:"variables,omitempty"`
	// Objects are the state's, for 'pecdm state'.
	Objects []backup.Object `json:"objects,omitempty"`
	// IDs are those of the objects that exist, or that were forgotten, and Stored the outputs in state.
	IDs    []string               `json:"ids,omitempty"`
	Stored map[string]OutputValue `json:"stored,omitempty"`
	// Declared lists the configuration's resources, without their indexes.
	Declared []string `json:"declared,omitempty"`
	// Changes are those planned or, after an apply, those made.
	Changes []Change `json:"changes,omitempty"`
	// Machines are those of a kind whose size pecdm can read.
	Machines []Machine `json:"machines,omitempty"`
	// Existing lists the resources that are whole, and Vanished those that
	// state holds but that are gone.
	Existing []string `json:"existing,omitempty"`
	Vanished []string `json:"vanished,omitempty"`
	// Drifted is set when state is behind in anything, and OutputsChange when in an output.
	Drifted       bool                   `json:"drifted,omitempty"`
	OutputsChange bool                   `json:"outputs_change,omitempty"`
	Outputs       map[string]OutputValue `json:"outputs,omitempty"`
}

// OutputValue is an output, with Terraform's mask of the parts not known yet. Only a stored one has a type.
type OutputValue struct {
	Value     json.RawMessage `json:"value,omitempty"`
	Type      json.RawMessage `json:"type,omitempty"`
	Unknown   json.RawMessage `json:"unknown,omitempty"`
	Sensitive bool            `json:"sensitive,omitempty"`
}

func (o OutputValue) isUnknown() bool { return bytes.Contains(o.Unknown, []byte("true")) }
