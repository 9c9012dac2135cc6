//go:build puppet

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Real Puppet Server, PuppetDB and agents, on full nodes. Building a deployment
// takes minutes, so the cases share one, in $SITE, and each leaves it healthy.
func TestPuppet(t *testing.T) {
	need(t, haveTerraform())
	need(t, sandboxCommand("supported-full"))
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	site := t.TempDir()
	t.Cleanup(func() {
		if err := sandboxCommand("remove", filepath.Join(site, ".pecdm", "default", "sandbox")); err != nil {
			t.Error(err)
		}
	})
	t.Run("0_image", func(t *testing.T) {
		// This is the one step that needs the network.
		for try := 1; ; try++ {
			if err := sandboxCommand("image"); err == nil {
				return
			} else if t.Log(err); try == 3 {
				t.FailNow()
			}
		}
	})

	cases, _ := filepath.Glob(testdata("scenarios", "puppet", "*.txtar"))
	for _, file := range cases {
		if t.Failed() {
			return
		}
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			testscript.Run(t, testscript.Params{Files: []string{file}, RequireExplicitExec: true, Cmds: commands(), Setup: func(env *testscript.Env) error {
				env.Vars = append(env.Vars, "SITE="+site, "HOME="+env.WorkDir, "XDG_CACHE_HOME="+cache, "CHECKPOINT_DISABLE=1", "PECDM_ROWS=1",
					"PATH="+filepath.Dir(binary)+string(os.PathListSeparator)+os.Getenv("PATH"), "PECDM_TERRAFORM="+os.Getenv("PECDM_TERRAFORM"))
				env.Values["spawned"] = map[string]*exec.Cmd{}
				env.Defer(func() { leaveNothingRunning(env) })
				return nil
			}})
		})
	}
}

func sandboxCommand(args ...string) error {
	if out, err := exec.Command(binary, append([]string{"__sandbox"}, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}
