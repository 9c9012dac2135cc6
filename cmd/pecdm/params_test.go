package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestParamsFile provisions, reruns and destroys whatever PECDM_PARAMS
// describes, with the user's own credentials and keys. That may cost money.
// Without it, it does so on provider=local.
func TestParamsFile(t *testing.T) {
	need(t, haveTerraform())
	params := os.Getenv("PECDM_PARAMS")
	if params == "" {
		need(t, haveSandbox())
		scenarios(t, "params", func(env *testscript.Env) error {
			// Without the launcher its nodes run pecdm itself, as a user's do.
			env.Setenv("PECDM_TERRAFORM", os.Getenv("PECDM_TERRAFORM"))
			return nil
		})
		return
	}
	// Outside the test's own folder, so that a failed test leaves what destroy needs.
	state := testdata("..", ".pecdm")
	t.Logf("if this fails, clean up with: pecdm destroy --name params-test --state %s", state)
	scenarios(t, "params", func(env *testscript.Env) error {
		for _, entry := range os.Environ() {
			if name, v, _ := strings.Cut(entry, "="); name != "PATH" && name != "PWD" {
				env.Setenv(name, v)
			}
		}
		env.Setenv("PECDM_STATE", state)
		data, err := os.ReadFile(params)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(env.WorkDir, "params.json"), data, 0o600)
	})
}
