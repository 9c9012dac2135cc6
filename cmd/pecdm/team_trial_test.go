//go:build cloud

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/cmd/pecdm/internal/store/storetest"
)

// The first step has a large result with a secret in it, on two targets at once. The second has a small one.
const (
	trialInventory = `{config: {transport: local}, targets: [{name: a}, {name: b}]}`
	trialPlan      = `
parameters: {password: {type: 'Sensitive[String]'}}
steps:
  - {name: large, command: 'echo large >>ran; seq 5000; printenv PASSWORD', env_vars: {PASSWORD: $password}, targets: all}
  - {name: small, command: 'echo small >>ran; printf done', targets: a}
return: "${large[0]['stdout'].length} ${large[1]['stdout'].length} ${small.first['stdout']}"
`
	runTrialPlan = "plan run plan.yaml password=zebra-crossing"
	trialResult  = "23908 23908 done"
	trialSteps   = "large\nlarge\nsmall\n"
	// trialState stands for Terraform's state, which a migration only copies.
	trialState     = `{"version": 4, "lineage": "sample", "serial": 1}`
	trialStateFile = ".pecdm/default/terraform/terraform.tfstate"
)

// trial is a project with a home folder and a prefix of its own, in which one failure of the store is tried.
type trial struct {
	t           *testing.T
	server      *minio
	proxy       *storeProxy
	dir, prefix string
	env         map[string]string
	// newKeys are for a rekey. The user has both these and the first ones.
	newKeys *store.Keyring
	// story says what has gone wrong so far.
	story string
}

func newTrial(t *testing.T, server *minio, proxy *storeProxy, prefix string) *trial {
	keys := storetest.Keyring(t)
	tr := &trial{t: t, server: server, proxy: proxy, dir: t.TempDir(), prefix: prefix, newKeys: storetest.Keyring(t)}
	tr.env = map[string]string{
		"PATH": os.Getenv("PATH"), "HOME": t.TempDir(), "AWS_MAX_ATTEMPTS": "1",
		"PECDM_RECIPIENTS": keys.RecipientsFile, "PECDM_IDENTITY": keys.IdentityFiles[0] + ":" + tr.newKeys.IdentityFiles[0],
		// Renewals would come at any moment, and shift the count of requests.
		"PECDM_LEASE": "1h",
	}
	maps.Copy(tr.env, proxy.environment())
	tr.write("plan.yaml", trialPlan)
	tr.write("inventory.yaml", trialInventory)
	return tr
}

func (tr *trial) fail(format string, args ...any) {
	tr.t.Helper()
	tr.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), tr.story)
}

func (tr *trial) check(err error) {
	tr.t.Helper()
	if err != nil {
		tr.fail("%v", err)
	}
}

func (tr *trial) write(name, content string) {
	path := filepath.Join(tr.dir, name)
	tr.check(os.MkdirAll(filepath.Dir(path), 0o700))
	tr.check(os.WriteFile(path, []byte(content), 0o600))
}

// pecdm runs a command, in which BUCKET stands for the trial's state and NEW_TEAM for the file of its new keys.
func (tr *trial) pecdm(line string) (string, error) {
	line = strings.NewReplacer("BUCKET", "s3://"+minioBucket+"/"+tr.prefix, "NEW_TEAM", tr.newKeys.RecipientsFile).Replace(line)
	cmd := exec.Command(binary, strings.Fields(line)...)
	cmd.Dir = tr.dir
	for name, v := range tr.env {
		cmd.Env = append(cmd.Env, name+"="+v)
	}
	said, err := cmd.CombinedOutput()
	return string(said), err
}

func (tr *trial) must(line string) string {
	tr.t.Helper()
	said, err := tr.pecdm(line)
	if err != nil {
		tr.fail("pecdm %s: %v\n%s", line, err, said)
	}
	return said
}

func (tr *trial) runInFolder() {
	tr.must(runTrialPlan)
	tr.write(trialStateFile, trialState)
}

func (tr *trial) runAndMigrate() {
	tr.runInFolder()
	tr.must("state migrate BUCKET")
}

// planIsDone needs the journal, the secrets and the saved results, so it shows that all of them open.
func (tr *trial) planIsDone(state string) {
	said := tr.must(runTrialPlan + " --state " + state)
	if !strings.Contains(said, trialResult) {
		tr.fail("want the result %q:\n%s", trialResult, said)
	}
}

// atMostOneCopyOpens allows for the moment at which each end of a migration points to the other.
func (tr *trial) atMostOneCopyOpens() {
	folder, folderErr := tr.pecdm("state show --state .pecdm")
	bucket, bucketErr := tr.pecdm("state show --state BUCKET")
	switch {
	case folderErr == nil && bucketErr == nil:
		tr.fail("both copies can be used")
	case folderErr != nil && bucketErr != nil && !strings.Contains(folder+bucket, "finishes that"):
		tr.fail("neither copy opens, nor says how to go on:\n%s%s", folder, bucket)
	}
}

func (tr *trial) fileHolds(name, want string) {
	if got, err := os.ReadFile(filepath.Join(tr.dir, name)); string(got) != want {
		tr.fail("%s holds %q (%v), want %q", name, got, err, want)
	}
}

// objects lists one of the deployment's folders in the bucket.
func (tr *trial) objects(folder string) []string {
	keys, err := tr.server.keys(tr.prefix + "/default/" + folder + "/")
	tr.check(err)
	return keys
}

// files gives the parts of each file that the head names.
func (tr *trial) files() map[string]struct{ Parts []string } {
	data, err := tr.server.read(tr.prefix + "/default/head.json")
	tr.check(err)
	var head struct {
		Files map[string]struct{ Parts []string }
	}
	tr.check(json.Unmarshal(data, &head))
	return head.Files
}

func (tr *trial) bucketHasThePartsThatItNames() {
	var named []string
	for _, file := range tr.files() {
		for _, part := range file.Parts {
			named = append(named, tr.prefix+"/default/parts/"+part)
		}
	}
	slices.Sort(named)
	if stored := tr.objects("parts"); !slices.Equal(stored, named) {
		tr.fail("the bucket has the parts %q, and its head names %q", stored, named)
	}
}

func (tr *trial) bucketHasTerraformState() {
	keys := tr.objects("terraform")
	if len(keys) != 1 {
		tr.fail("want one state of Terraform's, not %q", keys)
	}
	if data, err := tr.server.read(keys[0]); string(data) != trialState {
		tr.fail("Terraform's state is %q (%v)", data, err)
	}
}

func (tr *trial) bucketHasOnlyTheRecord() {
	left := append(slices.Sorted(maps.Keys(tr.files())), tr.objects("terraform")...)
	if !slices.Equal(left, []string{"deployment.json", "journal"}) {
		tr.fail("the bucket still has %q", left)
	}
}
