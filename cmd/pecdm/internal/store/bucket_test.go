package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/cmd/pecdm/internal/store/storetest"
)

func holdBucket(t *testing.T) *store.S3 {
	s := must(store.OpenS3(t.Context(), "s3://team/default", storetest.Options(nil)))
	expect(t, s.Hold(t.Context(), "first"), "")
	t.Cleanup(s.Release)
	return s
}

func TestAWriteThatABusyStoreTurnsAwayIsNotStoredYet(t *testing.T) {
	bucket := storetest.StartBucket(t)
	t.Setenv("AWS_MAX_ATTEMPTS", "3")
	s := holdBucket(t)
	for status, code := range map[int]string{409: "ConditionalRequestConflict", 429: "TooManyRequests", 503: "SlowDown"} {
		bucket.Inject(storetest.Fault{Method: "PUT", Text: "/parts/", Times: 4, Status: status, Code: code})
		expect(t, s.Write(one("a", code)), "")
		storetest.Holds(t, s, "a", code)
	}

	expect(t, s.Write(one("a", "stored")), "")
	// This is more than the store's own tries, and would be outlasted if the SDK spent its retries on it too.
	bucket.Inject(storetest.Fault{Method: "PUT", Text: "/parts/", Times: 20, Status: 429, Code: "TooManyRequests"})
	expect(t, s.Write(one("a", "refused")), "stays too busy")
	storetest.Holds(t, s, "a", "stored")
}

func TestABlankAnswerIsNeitherSuccessNorAbsence(t *testing.T) {
	bucket := storetest.StartBucket(t)
	for _, fault := range []storetest.Fault{
		{Method: "GET", Text: "list-type", Times: 1, Status: 200},
		{Method: "GET", Text: "head.json", Times: 1, Status: 404},
	} {
		bucket.Inject(fault)
		_, err := store.OpenS3(t.Context(), "s3://team/default", storetest.Options(nil))
		expect(t, err, "the bucket 'team'")
	}
	s := holdBucket(t)
	bucket.Inject(storetest.Fault{Method: "PUT", Text: "/parts/", Times: 1, Status: 200})
	expect(t, s.Write(one("a", "dropped")), "not what S3 sends")
}

func TestAMissingCredentialsFileIsNotAnEmptyBucket(t *testing.T) {
	storetest.StartBucket(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	// Before the first 'aws sso login', the home folder has no file with a token.
	t.Setenv("HOME", t.TempDir())
	config := filepath.Join(t.TempDir(), "config")
	t.Setenv("AWS_CONFIG_FILE", config)
	expect(t, os.WriteFile(config, []byte(`
[default]
sso_session = team
sso_account_id = 123456789012
sso_role_name = test

[sso-session team]
sso_region = us-east-1
sso_start_url = http://127.0.0.1/start
`), 0o600), "")
	_, err := store.OpenS3(t.Context(), "s3://team/default", storetest.Options(nil))
	expect(t, err, "credentials are missing")
}

func TestAStoreWithoutItsHeadIsStillListed(t *testing.T) {
	w := newWorld(t)
	w.Objects["headless/parts/1-abc-0123"] = []byte("x")
	w.Objects["cars/parts/wheel"] = []byte("x")
	if names := must(w.machine().Siblings()); fmt.Sprint(names) != "[headless]" {
		t.Errorf("got %v", names)
	}
}

func TestAFolderDoesNotListAroundALink(t *testing.T) {
	dir := t.TempDir()
	expect(t, os.Mkdir(filepath.Join(dir, "backups"), 0o700), "")
	expect(t, os.Symlink(t.TempDir(), filepath.Join(dir, "backups", "elsewhere")), "")
	_, err := store.NewFolder(dir).List("backups")
	expect(t, err, "elsewhere is a link")

	expect(t, os.Symlink("unmounted", filepath.Join(dir, "modules")), "")
	_, err = store.NewFolder(dir).List("modules")
	expect(t, err, "leads nowhere")
}
