//go:build long

package main

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// PE's architectures, and the days after the first, on provider=local.
// $MIRROR serves a scenario's folder "served" to this machine, and not to its nodes.
func TestPE(t *testing.T) {
	need(t, haveTerraform())
	need(t, haveSandbox())
	scenarios(t, "pe", func(env *testscript.Env) error {
		mirror := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(env.WorkDir, "served"))))
		env.Defer(mirror.Close)
		env.Setenv("MIRROR", mirror.URL)
		env.Setenv("PECDM_STANDIN_SECONDS", "0")
		return nil
	})
}

// The ways in which runs die, and what gets them going again.
func TestStories(t *testing.T) {
	need(t, haveTerraform())
	need(t, haveSandbox())
	scenarios(t, "stories", nil)
}

// Failed installs and upgrades, with the installer's log under each of its names, and with none.
func TestPEInstallerLogs(t *testing.T) {
	need(t, haveTerraform())
	need(t, haveSandbox())
	t.Parallel()
	for _, naming := range []string{"new", "old", "none"} {
		t.Run(naming, func(t *testing.T) {
			scenarios(t, "installer_logs", func(env *testscript.Env) error {
				env.Setenv("PECDM_STANDIN", "seconds=0 fail=1 installer_log="+naming)
				env.Setenv("LOGS", map[string]string{"new": `^\d.*\.install\.log$`, "old": `^installer-.*\.log$`, "none": `\A\z`}[naming])
				return nil
			})
		})
	}
}
