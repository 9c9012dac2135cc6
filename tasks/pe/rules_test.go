package pe

import (
	"fmt"
	"strings"
	"testing"

	"pecdm/runner/value"
)

// expect takes "" to mean no error.
func expect(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", what, err, want)
	}
}

func TestMachinesThatCannotWorkTogether(t *testing.T) {
	const found = `{"platform": %q, "ahead_at_least": %d, "ahead_at_most": %d}`
	first := &node{Target: &value.Target{Name: "p"}, role: primary, found: hash(t, fmt.Sprintf(found, "el-9-x86_64", 500, 502))}
	for _, c := range []struct {
		platform    string
		least, most int
		want        string
	}{
		{"el-9-x86_64", 530, 531, ""},
		{"el-9-x86_64", 300, 510, ""}, // a slow answer proves nothing
		{"el-9-x86_64", 600, 601, "the clock of c is 98 seconds off"},
		{"el-9-x86_64", 0, 1, "the clock of c is 499 seconds off"},
		{"redhatfips-9-x86_64", 500, 502, "c is redhatfips-9-x86_64 and the primary is el-9-x86_64"},
	} {
		second := &node{Target: &value.Target{Name: "c"}, role: compiler, found: hash(t, fmt.Sprintf(found, c.platform, c.least, c.most))}
		expect(t, fmt.Sprint(c), (&topology{nodes: nodes{first, second}, primary: first}).unfit(), c.want)
	}
}

func TestReplicationIsReadFromBothEnds(t *testing.T) {
	const well = `{"server": "r", "type": "rbac", "state": "running", "status": {"replication": {"mode": "replica", "status": "running"}}, "alerts": []}`
	for _, c := range [][2]string{
		{`{"server": "r", "type": "rbac", "state": "running", "status": null}`, "none of its services says that it replicates"},
		{well + `, {"server": "r", "type": "activity", "state": "running", "status": {"replication": {"mode": "replica", "status": "none"}}}`, "its activity has no subscription"},
		{well + `, {"server": "r", "type": "activity", "state": "running", "status": {"replication": {"mode": "replica", "status": "unknown"}}}`, "replication of activity is unknown"},
		{well + `, {"server": "p", "type": "orchestrator", "state": "running", "status": {"replication": {"mode": "none", "status": "none"}}}`, ""},
		{well + `, {"server": "c", "type": "master", "state": "unreachable"}`, ""},
		{well + `, {"server": "p", "type": "rbac", "state": "running", "status": {"replication": {"mode": "source", "status": "inactive"}}}`, "replication of rbac is inactive"},
		{well + `, {"server": "p", "state": "running", "alerts": [{"severity": "error", "message": "Replication is behind"}]}`, "Replication is behind"},
		{`{"server": "r", "type": "master", "state": "unreachable"}`, "its master is unreachable"},
		{`{"server": "p", "type": "master", "state": "running"}`, "PE does not list it"},
	} {
		rows := hash(t, `{"rows": [`+c[0]+`]}`).Get("rows").(value.Array)
		if got := strings.Join(replicationProblems(rows, "r"), "; "); got != c[1] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[1])
		}
	}
}
