package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"pecdm/tasks/sshtest"
	"pecdm/tasks/terraform"
)

func testdata(parts ...string) string {
	path, err := filepath.Abs(filepath.Join(append([]string{"..", "..", "testdata"}, parts...)...))
	if err != nil {
		panic(err)
	}
	return path
}

// Plans on localhost, some with Terraform.
func TestPlans(t *testing.T) { scenarios(t, "plans", nil) }

// Deployments on provider=local.
func TestLocal(t *testing.T) {
	need(t, haveTerraform())
	need(t, haveSandbox())
	scenarios(t, "local", nil)
}

// The ways in which runs die, and what gets them going again.
func TestStories(t *testing.T) {
	need(t, haveTerraform())
	need(t, haveSandbox())
	scenarios(t, "stories", nil)
}

// Plans against a real sshd, with real sudo.
func TestSSH(t *testing.T) {
	need(t, sshtest.Available())
	scenarios(t, "ssh", func(env *testscript.Env) error {
		server, err := sshtest.Start(sshtest.Options{AllHostKeys: true, NoexecTmp: true})
		if err != nil {
			return err
		}
		env.Defer(server.Close)
		relay, err := server.Relay()
		if err != nil {
			return err
		}
		env.Values["server"], env.Values["relay"] = server, relay
		for name, v := range map[string]string{
			"HOST": server.Host, "PORT": strconv.Itoa(server.Port), "RELAY": strconv.Itoa(relay.Port), "KEY": server.KeyFile,
			"PASSWORD": sshtest.Password, "NODE_SRV": server.Path("/srv"), "NODE_HOME": server.Path("/home"), "NODE_TMP": server.Path("/tmp"),
			"SUDOER": sshtest.Sudoer, "STRICT": sshtest.StrictSudoer, "NOISY": sshtest.Noisy, "PLAIN": sshtest.Plain,
		} {
			env.Setenv(name, v)
		}
		known, err := os.ReadFile(server.KnownHosts)
		if err != nil {
			return err
		}
		dir := filepath.Join(env.Getenv("HOME"), ".ssh")
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, "known_hosts"), known, 0o600)
	})
}

func haveTerraform() error {
	_, err := terraform.Binary()
	return err
}

func haveSandbox() error {
	if out, err := exec.Command(binary, "__sandbox", "supported").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

func scenarios(t *testing.T, dir string, setup func(*testscript.Env) error) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 testdata("scenarios", dir),
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Cmds:                commands(),
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			env.Setenv("HOME", home)
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+os.Getenv("PATH"))
			env.Setenv("TESTDATA", testdata())
			env.Setenv("CHECKPOINT_DISABLE", "1")
			// Most scenarios are about what happens to one step on one machine. Those about the wording unset this.
			env.Setenv("PECDM_ROWS", "1")
			env.Setenv("PECDM_TERRAFORM", os.Getenv("PECDM_TERRAFORM"))
			env.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
			env.Values["T"], env.Values["spawned"] = env.T(), map[string]*exec.Cmd{}
			env.Defer(func() { leaveNothingRunning(env) })
			if err := os.Mkdir(home, 0o700); err != nil || setup == nil {
				return err
			}
			return setup(env)
		},
	})
}

// leaveNothingRunning ends what a failed scenario started.
func leaveNothingRunning(env *testscript.Env) {
	for _, cmd := range env.Values["spawned"].(map[string]*exec.Cmd) {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	for _, pattern := range []string{".pecdm/*/sandbox", "*/.pecdm/*/sandbox"} {
		sandboxes, _ := filepath.Glob(filepath.Join(env.WorkDir, pattern))
		for _, dir := range sandboxes {
			_ = exec.CommandContext(context.Background(), binary, "__sandbox", "remove", dir).Run()
		}
	}
}

// processesMatching lists the command lines, and if asked the environments, that hold text.
func processesMatching(text string, files ...string) []string {
	var found []string
	for _, file := range files {
		paths, _ := filepath.Glob("/proc/[0-9]*/" + file)
		for _, path := range paths {
			if data, err := os.ReadFile(path); err == nil && strings.Contains(string(data), text) {
				line, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline"))
				found = append(found, path+": "+strings.ReplaceAll(string(line), "\x00", " "))
			}
		}
	}
	return found
}
