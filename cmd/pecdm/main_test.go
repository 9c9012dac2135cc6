package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"pecdm/tasks/terraform"
)

var (
	// binary is the real pecdm, built once for all tests.
	binary string
	// quickTerraform is the real Terraform behind the launcher that launchTerraform writes. It is empty if there is no Terraform.
	quickTerraform string
)

func TestMain(m *testing.M) { os.Exit(withBinary(m)) }

func withBinary(m *testing.M) int {
	dir, err := os.MkdirTemp("", "pecdm-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	// One scenario runs it as another user.
	if err := os.Chmod(dir, 0o755); err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "pecdm")
	err = build(".", binary, raceFlag())
	if err == nil {
		quickTerraform, err = launchTerraform(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

// raceFlag has a program built with the race detector if these tests were.
func raceFlag() string {
	info, ok := debug.ReadBuildInfo()
	return fmt.Sprint("-race=", ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

// build leaves out the debugger's tables, which take much of the linker's time. A panic's trace does not need them.
func build(dir, program string, args ...string) error {
	out, err := exec.Command("go", append([]string{"build", "-C", dir, "-o", program, "-ldflags=-s -w"}, args...)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s%w", out, err)
	}
	return nil
}

// launcher saves the time that a scenario spends on starting programs. Terraform lives for a moment, so it
// need hardly collect garbage. The builds in this folder, but not the release, get their nodes from testnode.
const launcher = `#!/bin/sh
case ${PECDM_EXECUTABLE-} in '%[1]s'/*) export PECDM_EXECUTABLE='%[1]s/testnode' ;; esac
GOGC=400 exec '%[1]s/real-terraform' "$@"
`

// launchTerraform puts Terraform, testnode and their launcher in dir, where another user can reach them.
func launchTerraform(dir string) (string, error) {
	found, missing := terraform.Binary()
	if missing != nil {
		return "", nil //nolint:nilerr // the tests that need it say so
	}
	// This is how pecdm will name its own folder.
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "terraform-for-tests")
	return path, errors.Join(
		exec.Command("cp", found, filepath.Join(dir, "real-terraform")).Run(),
		build("../internal/testnode", filepath.Join(dir, "testnode")),
		os.WriteFile(path, fmt.Appendf(nil, launcher, dir), 0o755),
	)
}

// need skips a test that this machine cannot run, except in CI, which must run them all.
func need(t interface {
	Skip(...any)
	Fatal(...any)
}, missing error) {
	switch {
	case missing == nil:
	case os.Getenv("CI") != "":
		t.Fatal(missing)
	default:
		t.Skip(missing)
	}
}
