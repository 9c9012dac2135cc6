//go:build long || cloud

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"pecdm/cmd/pecdm/internal/store/storetest"
)

// The release starts each run and is killed, and this pecdm finishes it. Scenarios have the release as $RELEASED.
func TestReleasedRunsAreFinished(t *testing.T) {
	released := buildRelease(t)
	useBucket := serveBucket(t)
	inFolder := func(env *testscript.Env) error {
		env.Setenv("RELEASED", released)
		return nil
	}
	inBucket := func(env *testscript.Env) error {
		env.Setenv("PECDM_STATE", "s3://team/released")
		return errors.Join(useBucket(env), inFolder(env))
	}
	t.Run("folder", func(t *testing.T) { scenarios(t, "released_plan", inFolder) })
	t.Run("bucket", func(t *testing.T) { scenarios(t, "released_plan", inBucket) })
	t.Run("sandbox", func(t *testing.T) {
		need(t, haveTerraform())
		need(t, haveSandbox())
		wrapped := withoutHostsPuppet(t, released)
		scenarios(t, "released_terraform", func(env *testscript.Env) error {
			env.Setenv("RELEASED", wrapped)
			return nil
		})
	})
}

// withoutHostsPuppet covers this machine's Puppet for the release, whose sandbox would show it on every node.
func withoutHostsPuppet(t *testing.T, released string) string {
	if _, err := os.Stat("/usr/bin/puppet"); err != nil {
		return released
	}
	if os.Geteuid() != 0 {
		need(t, errors.New("hiding this machine's Puppet from the release takes root"))
	}
	wrapper := filepath.Join(t.TempDir(), "pecdm")
	script := "#!/bin/sh\nexec unshare --mount sh -c 'mount --bind /dev/null /usr/bin/puppet && exec \"$@\"' sh '" + released + "' \"$@\"\n"
	if err := os.WriteFile(wrapper, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	return wrapper
}

// Saved results in S3, and the sample of today's format there.
func TestBucket(t *testing.T) {
	useBucket := serveBucket(t)
	t.Run("scenarios", func(t *testing.T) { scenarios(t, "bucket", useBucket) })
}

// serveBucket serves the bucket "team", and returns the set-up that gives a scenario its address and keys.
func serveBucket(t *testing.T) func(*testscript.Env) error {
	storetest.StartBucket(t)
	keys := storetest.Keyring(t)
	return func(env *testscript.Env) error {
		for _, name := range strings.Fields("ENDPOINT_URL_S3 REGION ACCESS_KEY_ID SECRET_ACCESS_KEY EC2_METADATA_DISABLED") {
			env.Setenv("AWS_"+name, os.Getenv("AWS_"+name))
		}
		env.Setenv("PECDM_RECIPIENTS", keys.RecipientsFile)
		env.Setenv("PECDM_IDENTITY", keys.IdentityFiles[0])
		return nil
	}
}

// buildRelease builds it from the repository's history, which a shallow clone or a source archive lacks.
func buildRelease(t *testing.T) string {
	var said strings.Builder
	find := exec.CommandContext(t.Context(), testdata("..", ".ci", "release"))
	find.Stderr = &said
	source, err := find.Output()
	if err != nil {
		need(t, fmt.Errorf("%s%w", &said, err))
	}
	released := filepath.Join(t.TempDir(), "pecdm")
	if err := build(strings.TrimSpace(string(source)), released, "-buildvcs=false", "./cmd/pecdm"); err != nil {
		t.Fatal(err)
	}
	return released
}
