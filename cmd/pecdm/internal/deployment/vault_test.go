package deployment

import (
	"crypto/rand"
	"testing"

	"pecdm/cmd/pecdm/internal/store/storetest"
)

func TestWhatCouldNotBeStoredIsNotHandedOut(t *testing.T) {
	bucket, keys := storetest.StartBucket(t), storetest.Keyring(t)
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	d := holdShared(t, keys)
	generate := func() (string, error) { return rand.Text(), nil }

	bucket.Inject(storetest.Fault{Method: "PUT", Text: "/parts/", Times: 3, Status: 500, Code: "InternalError"})
	_, err := d.Secret("key", generate)
	if err == nil || d.Store("note", "text") == nil || d.Pin("machine", "host key") == nil {
		t.Fatal("a write that failed was not reported")
	}
	_, noted := d.Lookup("note")
	_, pinned := d.Pinned("machine")
	if noted || pinned {
		t.Errorf("the run goes on as if they were stored: noted %t, pinned %t", noted, pinned)
	}

	used, err := d.Secret("key", generate)
	check(t, err)
	later, err := openShared(t, keys)
	check(t, err)
	if stored, _ := later.Lookup("key"); stored != used {
		t.Errorf("a step was given the key %q, and the next run has %q", used, stored)
	}
}
