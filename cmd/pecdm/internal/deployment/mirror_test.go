package deployment

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/cmd/pecdm/internal/store/storetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startTeam gives this process a bucket and a state home of its own, and returns its keys.
func startTeam(t *testing.T) *store.Keyring {
	storetest.StartBucket(t)
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	return storetest.Keyring(t)
}

func openShared(t *testing.T, keys *store.Keyring) (*Deployment, error) {
	quiet := func(string) {}
	return Open(t.Context(), "s3://team/pe", "default", Options{WorkDir: t.TempDir(), Keyring: keys, Say: quiet, Warn: quiet, Stop: func(error) {}})
}

func holdShared(t *testing.T, keys *store.Keyring) *Deployment {
	d, err := openShared(t, keys)
	check(t, err)
	check(t, d.Lock(t.Context(), "test"))
	t.Cleanup(d.Close)
	check(t, d.Begin())
	return d
}

func putHere(t *testing.T, d *Deployment, names ...string) {
	for _, name := range names {
		check(t, localFile{data: []byte(name)}.writeTo(d.here.Where(name)))
	}
}

func TestAMissingKeyFileIsNotMissingSecrets(t *testing.T) {
	holdShared(t, startTeam(t)).Close()
	_, err := openShared(t, &store.Keyring{IdentityFiles: []string{filepath.Join(t.TempDir(), "mistyped")}})
	if err == nil || !strings.Contains(err.Error(), "PECDM_IDENTITY") {
		t.Errorf("got %v", err)
	}
}

func TestWhatThisMachineLosesStaysInTheBucket(t *testing.T) {
	d := holdShared(t, startTeam(t))
	putHere(t, d, "backups/a/00001-x.tfstate", "backups/a/00002-x.tfstate", "modules/m/main.tf")
	check(t, d.Share())

	// The oldest copy goes as it does when it is pruned, and then all the rest is lost.
	for _, gone := range []string{"backups/a/00001-x.tfstate", "backups", "modules"} {
		check(t, os.RemoveAll(d.here.Where(gone)))
		check(t, d.Share())
	}
	for folder, want := range map[string]string{"backups": "[backups/a/00002-x.tfstate]", "modules": "[modules/m/main.tf]"} {
		stored, err := d.store.List(folder)
		if err != nil || fmt.Sprint(stored) != want {
			t.Errorf("the bucket has %v (%v), want %s", stored, err, want)
		}
	}
}

func TestLosingPersonalJSONDeletesNoState(t *testing.T) {
	keys := startTeam(t)
	d := holdShared(t, keys)
	putHere(t, d, "terraform/errored.tfstate", "backups/a/00001-x.tfstate")
	d.Close()
	check(t, os.Remove(d.here.Where(personalFile)))

	d = holdShared(t, keys)
	for _, name := range []string{"terraform/errored.tfstate", "unshared/a/00001-x.tfstate"} {
		if _, err := os.Stat(d.here.Where(name)); err != nil {
			t.Error(err)
		}
	}
}

func TestAnEarlierDeploymentsFilesAreCleared(t *testing.T) {
	keys := startTeam(t)
	d := holdShared(t, keys)
	putHere(t, d, "terraform/errored.tfstate")
	d.Close()
	check(t, os.Remove(d.here.Where(personalFile)))
	check(t, os.WriteFile(d.here.Where(backendFile), []byte(`{"key": "pe/default/terraform/another.tfstate"}`), 0o600))

	d = holdShared(t, keys)
	if _, err := os.Stat(d.here.Where("terraform/errored.tfstate")); err == nil {
		t.Error("another deployment's state is still there")
	}
}

func TestABackupThatIsPrunedJustBeforeTheLockIsNotMissed(t *testing.T) {
	keys := startTeam(t)
	first := holdShared(t, keys)
	putHere(t, first, "backups/a/00001-x.tfstate", "backups/a/00002-x.tfstate")
	check(t, first.Share())

	t.Setenv("XDG_STATE_HOME", t.TempDir())
	second, err := openShared(t, keys)
	check(t, err)
	check(t, os.Remove(first.here.Where("backups/a/00001-x.tfstate")))
	check(t, first.Share())
	first.Close()

	check(t, second.Lock(t.Context(), "test"))
	defer second.Close()
	if _, listed := second.index.Files["backups/a/00001-x.tfstate"]; listed {
		t.Error("the index names a backup that the bucket does not have")
	}
}
