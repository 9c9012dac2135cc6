package worker

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pecdm/tasks/terraform/internal/backup"
)

const oneResource = `{"version": 4, "lineage": "ours", "serial": 1,
	"resources": [{"mode": "managed", "type": "a", "name": "b", "instances": [{}]}]}`

func put(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// link puts a link in place of whatever is at path. One to its own name is a loop, which not even root can read.
func link(t *testing.T, path, target string) {
	t.Helper()
	if err := errors.Join(os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o700), os.Symlink(target, path)); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

// withState is a folder whose state is a file, so that no Terraform is needed to read it.
func withState(t *testing.T) *terraform {
	tf := &terraform{Request: Request{Dir: t.TempDir(), Deployment: filepath.Join(t.TempDir(), "default"), Folder: "infra", Key: "infra",
		Workspace: "default", Mode: Apply, Lock: true}}
	put(t, filepath.Join(tf.Dir, "terraform.tfstate"), oneResource)
	return tf
}

func TestBackupsThatCannotBeReadAreNotNone(t *testing.T) {
	for target, text := range map[string]string{"backups": "too many levels", "unmounted": "leads nowhere"} {
		tf := withState(t)
		link(t, filepath.Join(tf.Deployment, "backups"), target)
		wantError(t, tf.vetState(t.Context()), text)
	}
}

func TestAStrayFileIsNotTheLastCopy(t *testing.T) {
	tf := withState(t)
	put(t, tf.backups().Path("00001-first"), oneResource)
	put(t, tf.backups().Path("mine"), "")
	put(t, filepath.Join(tf.Dir, "terraform.tfstate"), "")
	wantError(t, tf.vetState(t.Context()), "although it held 1 resources")
}

func TestAGoodStateIsNotOfferedAnOlderCopy(t *testing.T) {
	tf := withState(t)
	put(t, tf.backups().Path("00001-first"), oneResource)
	put(t, tf.backups().Path("00002-cut"), oneResource[:30])
	obstacle, stopped := errors.AsType[*Obstacle](tf.vetState(t.Context()))
	if !stopped || obstacle.Backup != "" {
		t.Errorf("got %+v", obstacle)
	}
}

func TestANeighbourThatCannotBeReadMayOwnTheState(t *testing.T) {
	tf := withState(t)
	beside := filepath.Dir(tf.Deployment)
	put(t, filepath.Join(beside, ".gitignore"), "*")
	if err := tf.vetState(t.Context()); err != nil {
		t.Fatal(err)
	}
	put(t, backup.For(filepath.Join(beside, "other"), "infra").Path("00001-cut"), oneResource[:30])
	wantError(t, tf.vetState(t.Context()), "00001-cut.tfstate is damaged")
	link(t, filepath.Join(beside, "other", "backups"), "backups")
	wantError(t, tf.vetState(t.Context()), "belongs to a deployment beside this one: cannot read")
}

func TestCopiesOfAnUnknownFolderAreNotLeftOut(t *testing.T) {
	tf := withState(t)
	put(t, tf.backups().Path("00001-first"), oneResource)
	put(t, filepath.Join(tf.Deployment, "backups", ".DS_Store"), "")
	_, err := backup.Keys(tf.Deployment, nil)
	wantError(t, err, "folder is missing or damaged")
	if _, err := backup.Keys(tf.Deployment, []string{"infra"}); err != nil {
		t.Errorf("the journal knows the folder, and yet: %v", err)
	}
}

func TestUnreadableSettingsAreNotALocalBackend(t *testing.T) {
	tf := withState(t)
	link(t, filepath.Join(tf.Dir, ".terraform", "environment"), "environment")
	_, err := tf.folder().Workspace("")
	wantError(t, err, "cannot read")

	link(t, filepath.Join(tf.Dir, ".terraform", "terraform.tfstate"), "terraform.tfstate")
	_, err = tf.state(t.Context())
	wantError(t, err, "cannot read")

	tf = withState(t)
	put(t, filepath.Join(tf.Dir, ".terraform", "terraform.tfstate"), `{"backend": {"type": "s3`)
	_, err = tf.state(t.Context())
	wantError(t, err, "is damaged")
}

func TestAnUnreadableErroredStateIsNotAccepted(t *testing.T) {
	tf := withState(t)
	link(t, filepath.Join(tf.Dir, erroredFile), erroredFile)
	wantError(t, tf.acceptState(backup.Parse([]byte(oneResource))), erroredFile)
}

func TestAnUnreadableListOfProvisionersIsNotEmpty(t *testing.T) {
	tf := withState(t)
	link(t, string(tf.provisioning()), "provisioning")
	wantError(t, tf.provisioning().add("a.b"), "cannot read")
	_, err := tf.plan(t.Context())
	wantError(t, err, "cannot read")
}

func TestASearchWithoutAnAnswerHasNotFoundNothing(t *testing.T) {
	for _, outputs := range []map[string]OutputValue{
		{},
		{searchName: {Value: []byte("null"), Unknown: []byte("true")}},
		{searchName: {Value: []byte("[{}]"), Unknown: []byte(`[{"id": true}]`)}},
	} {
		_, err := taggedIn(outputs)
		wantError(t, err, "is missing, or is not known")
	}
	if _, err := taggedIn(map[string]OutputValue{searchName: {Value: []byte("[]"), Unknown: []byte("false")}}); err != nil {
		t.Error(err)
	}
}
