package lifecycle

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"

	"pecdm/cmd/pecdm/internal/deployment"
	"pecdm/cmd/pecdm/internal/engine"
	"pecdm/runner"
	"pecdm/runner/secret"
	"pecdm/runner/value"
	"pecdm/tasks/project"
	"pecdm/tasks/spec"
)

const hosts = `"provider": "existing", "primary_host": "one.invalid", "replica_host": "two.invalid", "version": "2023.8.9"`

// remote is a setting that only a new primary can be given.
const remote = `"extra_peadm_params": {"r10k_remote": "more"}`

var errAsked = errors.New("the operator was asked")

// refuser ends an operation at its question, which comes after every check and before any connection.
type refuser struct{ Operator }

func (refuser) ConfirmChanges(context.Context, []string, func() []string) error { return errAsked }
func (refuser) Command(words string) string                                     { return "pecdm " + words }

func hash(t *testing.T, entries string) *value.Hash {
	parsed, err := value.ParseJSON([]byte("{" + entries + "}"))
	check(t, err)
	return spec.MarkSecrets(parsed.(*value.Hash))
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// managerOf has a deployment of two existing machines, whose provision has finished.
func managerOf(t *testing.T, phase spec.Phase, allowReplace ...string) *Manager {
	d, err := deployment.Open(t.Context(), t.TempDir(), "test", deployment.Options{})
	check(t, err)
	t.Cleanup(d.Close)
	check(t, d.Lock(t.Context(), "a test"), d.Begin())
	d.Propose(hash(t, hosts+`, "console_password": "The-right-0ne", "extra_peadm_params": {}`), value.NewHash())
	d.ProposeAlias("one.invalid", "primary")
	d.ProposeAlias("two.invalid", "replica")
	check(t, d.Remember(), d.SetPhase(phase), d.Finish())
	config := engine.Config{Deployment: d, Project: project.Options{BuiltinOnly: true}, Secrets: &secret.Redactor{}, Warn: func(string) {}}
	m, err := New(t.Context(), config, refuser{}, Options{Job: runner.Job{AllowReplace: allowReplace}})
	check(t, err)
	return m
}

func TestThePhaseDecidesWhatIsRefused(t *testing.T) {
	for phase, refused := range map[spec.Phase]bool{
		spec.Staged: false, spec.Adopted: false, spec.Installed: true, spec.Upgrading: true,
	} {
		result, err := managerOf(t, phase).Provision(t.Context(), Given{Parameters: hash(t, remote)})
		if result.Began || errors.Is(err, errAsked) == refused || strings.Contains(err.Error(), "'r10k_remote'") != refused {
			t.Errorf("%s: %v", phase, err)
		}
	}
}

func TestAnUpgradeChangesOnlyItsOwnParameters(t *testing.T) {
	given := Given{Parameters: hash(t, `"version": "2023.8.10", "primary_host": "two.invalid", "replica_host": "one.invalid"`)}
	_, err := managerOf(t, spec.Installed).Upgrade(t.Context(), given)
	if err == nil || !strings.Contains(err.Error(), "'primary_host' differs") || strings.Contains(err.Error(), "'version'") {
		t.Error(err)
	}
}

func TestAnOlderRecordGetsAPhaseAndRoles(t *testing.T) {
	d := managerOf(t, "").deployment
	want := spec.Roles{"one.invalid": {Role: spec.Primary}, "two.invalid": {Role: spec.Replica}}
	if d.Phase() != spec.Installed || !maps.Equal(d.Roles(), want) {
		t.Errorf("it is %s, with %v", d.Phase(), d.Roles())
	}
}

func TestWhatIsRememberedAtTheFirstChange(t *testing.T) {
	for _, c := range []struct {
		allowReplace, replaced, want string
	}{
		{"replica", "replica", `["2023.8.9",{"r10k_remote":"more"},60]`},
		{"one.invalid", "replica", `["2023.8.9",{},60]`},
		{"primary", "primary", `["2023.8.9",{"r10k_remote":"more"},60]`},
	} {
		m := managerOf(t, spec.Installed, c.allowReplace)
		m.deployment.Propose(hash(t, remote+`, "version": "2025.6.0", "puppet_timeout": 60`), nil)
		check(t, m.replacing(c.replaced), m.rememberBeforeChange())
		kept := m.deployment.Parameters()
		got := string(value.JSON(value.Array{kept.Get("version"), kept.Get("extra_peadm_params"), kept.Get("puppet_timeout")}))
		if got != c.want {
			t.Errorf("%v: got %s", c, got)
		}
	}
}
