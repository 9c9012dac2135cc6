package worker

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/terraform-exec/tfexec"

	"pecdm/runner/journal"
	"pecdm/runner/ondisk"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/terraform/internal/backup"
)

var (
	// needsInit matches the errors that init mends. Running it only then keeps it out of the rerun of a healthy deployment.
	needsInit = regexp.MustCompile(`(terraform|tofu)\s+init|Missing required provider|Inconsistent dependency lock file|` +
		`Required plugins are not installed|Failed to load plugin schemas`)
	outgrown       = regexp.MustCompile(`init\s+-upgrade`)
	wantsMigration = regexp.MustCompile(`-migrate-state|state\s+migration`)
	// credential matches the settings that say who asks a backend, rather than where it is.
	credential = regexp.MustCompile(`secret($|_key|_id)|token|password|access_key|credential|profile|role|client_|username|certificate`)
)

const (
	// backendFile, in the data folder, is Terraform's note of the backend that it was initialised for.
	backendFile = "terraform.tfstate"
	// stampFile, beside it, tells whether that was done with the backend_config at hand.
	stampFile = "pecdm-backend"
)

// backend is what that note says. It has no type where the configuration has no backend.
type backend struct {
	Type   string
	Config json.RawMessage
}

func (t *terraform) backend() (backend, error) {
	path := filepath.Join(t.folder().DataDir(), backendFile)
	data, _, err := ondisk.ReadFile(path)
	var note struct{ Backend backend }
	// Terraform leaves the file empty until it has a backend to note there.
	if len(data) > 0 && json.Unmarshal(data, &note) != nil {
		err = fmt.Errorf("%s, which says where Terraform's state is, is damaged; remove it, and run the same command again", path)
	}
	return note.Backend, err
}

// location maps each setting that says where a backend is to a digest of its value, which may be a secret.
type location map[string]string

func (t *terraform) location() (location, error) {
	noted, err := t.backend()
	where := location{"type": noted.Type}
	var settings map[string]json.RawMessage
	_ = json.Unmarshal(noted.Config, &settings) // there are none without a backend
	for name, v := range settings {
		if string(v) != "null" && !credential.MatchString(name) {
			where[name] = fmt.Sprintf("%.8x", sha256.Sum256(v))
		}
	}
	return where, err
}

// differences names the settings in which two locations differ.
func (l location) differences(other location) []string {
	if l["type"] != other["type"] {
		return []string{"type"}
	}
	all := maps.Clone(l)
	maps.Copy(all, other)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return l[name] == other[name] })
}

func (t *terraform) locationFile() string { return filepath.Join(string(t.backups()), "backend") }

// lastLocation is that of the backend which the last copy came from. It is nil if that is not known.
func (t *terraform) lastLocation() (location, error) {
	data, _, err := ondisk.ReadFile(t.locationFile())
	var where location
	_ = json.Unmarshal(data, &where) // without it a moved state only reads as a lost one
	return where, err
}

// saveCopy adds a copy of the state to the backups, and notes where it came from.
func (t *terraform) saveCopy(state backup.State) error {
	if err := t.backups().Save(t.Key, state); err != nil || t.OwnFolder() {
		return err
	}
	now, nowErr := t.location()
	last, lastErr := t.lastLocation()
	if err := errors.Join(nowErr, lastErr); err != nil || maps.Equal(now, last) {
		return err
	}
	data, _ := json.Marshal(now) // it is all text
	return journal.ReplaceFile(t.locationFile(), data)
}

// moves names the settings in which the backend differs from the one that the last copy came from.
func (t *terraform) moves() ([]string, error) {
	last, err := t.lastLocation()
	if err != nil || last == nil {
		return nil, err
	}
	now, err := t.location()
	return last.differences(now), err
}

func (t *terraform) hasBackendConfig() bool { return len(t.Backend)+len(t.BackendFiles) > 0 }

// stamp is a digest of the backend_config, and of what Terraform has made of it.
func (t *terraform) stamp() (string, error) {
	digest := sha256.New()
	problems := []error{json.NewEncoder(digest).Encode(t.Backend)}
	for _, file := range append(slices.Clone(t.BackendFiles), filepath.Join(t.folder().DataDir(), backendFile)) {
		data, _, err := ondisk.ReadFile(t.folder().Path(file))
		problems = append(problems, err, json.NewEncoder(digest).Encode(data))
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), errors.Join(problems...)
}

// backendIsStale reports whether the folder may have been initialised with another backend_config. A plan would not notice.
func (t *terraform) backendIsStale() (bool, error) {
	if !t.hasBackendConfig() {
		return false, nil
	}
	wanted, wantedErr := t.stamp()
	found, _, foundErr := ondisk.ReadFile(filepath.Join(t.folder().DataDir(), stampFile))
	return string(found) != wanted, errors.Join(wantedErr, foundErr)
}

// backendOptions gives a map as a file, so that its secrets are on no command line.
func (t *terraform) backendOptions() ([]tfexec.InitOption, error) {
	var options []tfexec.InitOption
	for _, file := range t.BackendFiles {
		options = append(options, tfexec.BackendConfig(file))
	}
	if len(t.Backend) == 0 {
		return options, nil
	}
	path := filepath.Join(t.Scratch, "backend.json")
	data, err := json.Marshal(t.Backend)
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	return append(options, tfexec.BackendConfig(path)), err
}

// init runs 'terraform init', at most once for a request.
func (t *terraform) init(ctx context.Context) error {
	if t.initialised {
		return nil
	}
	t.initialised = true
	t.say("terraform init")
	options, err := t.backendOptions()
	if err != nil {
		return err
	}
	// Steps on other workspaces of the folder may be running. Where it cannot be locked, they only risk a failed init.
	if folder, err := os.Open(t.Dir); err == nil {
		defer folder.Close()
		_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX)
	}
	err = t.runInit(ctx, t.Dir, options...)
	// A newer module may have outgrown the providers that were locked for the old one.
	if err != nil && t.OwnFolder() && outgrown.MatchString(err.Error()) {
		err = t.runInit(ctx, t.Dir, tfexec.Upgrade(true))
	}
	switch {
	case err != nil && !t.OwnFolder() && wantsMigration.MatchString(err.Error()):
		return t.followBackend(ctx, options)
	case err != nil:
		return t.explained("init", withoutStatus(err), "")
	case !t.hasBackendConfig():
		return nil
	}
	stamp, err := t.stamp()
	if err != nil {
		return err
	}
	return journal.ReplaceFile(filepath.Join(t.folder().DataDir(), stampFile), []byte(stamp))
}

// runInit works in the default workspace. In one that does not exist, init fails or selects another.
// HCP Terraform has no default one, and makes the one that it is given.
func (t *terraform) runInit(ctx context.Context, dir string, options ...tfexec.InitOption) error {
	workspace := tf.DefaultWorkspace
	if t.hosted {
		workspace = t.Workspace
	}
	handle, err := t.open(dir, workspace)
	if err != nil {
		return err
	}
	return handle.Init(ctx, options...)
}

// initAside initialises a backend in a data folder of the worker's own, and goes on with that. The user's is left as it is.
func (t *terraform) initAside(ctx context.Context, dir string, options []tfexec.InitOption) error {
	aside, err := os.MkdirTemp(t.Scratch, "data-")
	if err != nil {
		return err
	}
	for _, name := range []string{"providers", "modules"} {
		installed := filepath.Join(t.folder().DataDir(), name)
		found, err := ondisk.IsDir(installed)
		if found {
			err = os.Symlink(installed, filepath.Join(aside, name))
		}
		if err != nil {
			return err
		}
	}
	t.dataDir = aside
	if err := t.runInit(ctx, dir, append(options, tfexec.Get(false))...); err != nil {
		return err
	}
	t.exec, err = t.open(dir, t.Workspace)
	return err
}

// followBackend is for a folder that was initialised for another backend than the one now configured. It goes
// on only if that is the same place with other credentials, or is known to have this deployment's state.
func (t *terraform) followBackend(ctx context.Context, options []tfexec.InitOption) error {
	was, err := t.location()
	if err != nil {
		return err
	}
	err = t.initAside(ctx, t.Dir, options)
	switch {
	case err != nil && wantsMigration.MatchString(err.Error()):
		return t.backendChanged([]string{"type"})
	case err != nil:
		return t.explained("init", withoutStatus(err), "")
	}
	now, err := t.location()
	changed := was.differences(now)
	if err != nil || len(changed) == 0 {
		return err
	}
	follows, err := t.mayFollowTo(ctx, now)
	if err != nil {
		return err
	}
	if !follows {
		return t.backendChanged(changed)
	}
	t.warnings = append(t.warnings, t.Dir+" was initialised for another backend than the one in use. "+
		"Before you run Terraform there yourself, run 'terraform init -reconfigure' with the new settings")
	return nil
}

func (t *terraform) mayFollowTo(ctx context.Context, now location) (bool, error) {
	// The first only reads, and the second is the operator's way to fill the new backend.
	if t.Mode == Pull || t.NewBackend {
		return true, nil
	}
	used, err := t.lastLocation()
	if err != nil || maps.Equal(used, now) {
		return true, err
	}
	if err := t.findWorkspace(ctx); err != nil {
		return false, err
	}
	state, stateErr := t.state(ctx)
	last, lastErr := t.backups().Last()
	return state.Succeeds(last), errors.Join(stateErr, lastErr)
}

func (t *terraform) backendChanged(settings []string) error {
	last, err := t.backups().LastWhole()
	if err != nil {
		return err
	}
	changed := &Obstacle{Kind: ChangedBackend}
	if len(last.Objects) > 0 {
		changed.Backup = last.Name
	}
	changed.Msg = fmt.Sprintf("the backend of %s has changed (%s), and the state has not been moved to the new one. "+
		"To migrate it, run there, with each backend_config as -backend-config:\n"+
		"  terraform init -reconfigure     with the old settings\n"+
		"  terraform init -migrate-state   with the new ones\n"+
		"To keep a state in each backend, give each a deployment of its own with --name, or use one backend with workspaces",
		t.Place(), strings.Join(settings, ", "))
	return changed
}
