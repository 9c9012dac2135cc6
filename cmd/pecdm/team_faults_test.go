//go:build cloud

package main

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
)

// storeFailure is one way for a request to go wrong.
type storeFailure struct {
	name  string
	fault storeFault
	// A retried failure must not even fail the command. For the others the SDK's retries are off, so that pecdm itself meets them.
	retried bool
}

var storeFailures = []storeFailure{
	{"conflict", storeFault{times: 1, status: http.StatusConflict, code: "ConditionalRequestConflict"}, true},
	{"slow down", storeFault{times: 1, status: http.StatusServiceUnavailable, code: "SlowDown"}, true},
	{"lost answer", storeFault{times: 1, applied: true}, true},
	{"lost answer, last try", storeFault{times: 1, applied: true}, false},
	{"internal error", storeFault{times: 1, status: http.StatusInternalServerError, code: "InternalError"}, false},
	{"outage", storeFault{times: math.MaxInt, status: http.StatusServiceUnavailable, code: "ServiceUnavailable"}, false},
}

// storeOperation is a command that is to meet failures.
type storeOperation struct {
	name, command string
	// prepare comes before it, opens checks the deployment if it has failed, and converged once it has succeeded.
	prepare, opens, converged func(*trial)
}

var storeOperations = []storeOperation{
	{
		name: "run", command: runTrialPlan + " --state BUCKET",
		prepare:   func(*trial) {},
		opens:     func(tr *trial) { tr.must(runTrialPlan + " --state BUCKET --dry-run") },
		converged: func(tr *trial) { tr.planIsDone("BUCKET") },
	},
	{
		name: "rekey", command: "state rekey NEW_TEAM --state BUCKET",
		prepare: func(tr *trial) { tr.must(runTrialPlan + " --state BUCKET") },
		opens:   func(tr *trial) { tr.planIsDone("BUCKET") },
		converged: func(tr *trial) {
			tr.env["PECDM_IDENTITY"] = tr.newKeys.IdentityFiles[0]
			tr.planIsDone("BUCKET")
		},
	},
	{
		name: "migrate to the bucket", command: "state migrate BUCKET",
		prepare: (*trial).runInFolder,
		opens:   (*trial).atMostOneCopyOpens,
		converged: func(tr *trial) {
			tr.planIsDone("BUCKET")
			tr.bucketHasTerraformState()
		},
	},
	{
		name: "migrate to a folder", command: "state migrate .pecdm --state BUCKET",
		prepare: (*trial).runAndMigrate,
		opens:   (*trial).atMostOneCopyOpens,
		converged: func(tr *trial) {
			tr.planIsDone(".pecdm")
			tr.fileHolds(trialStateFile, trialState)
			tr.bucketHasOnlyTheRecord()
		},
	},
	{
		name: "destroy", command: "destroy --yes --state BUCKET",
		prepare:   (*trial).runAndMigrate,
		opens:     func(tr *trial) { tr.must("destroy --dry-run --state BUCKET") },
		converged: (*trial).bucketHasOnlyTheRecord,
	},
}

// After any one injected store error, the deployment still opens, and a rerun converges.
// Each kind of failure strikes each request of each command in turn. With -short, each
// strikes every third, so that a request still meets one that is retried and one that is not.
func TestCloudStoreFaults(t *testing.T) {
	t.Parallel()
	server, err := startMinIO(t.Cleanup, cloudTools(t))
	if err != nil {
		t.Fatal(err)
	}
	stride := 1
	if testing.Short() {
		stride = 3
	}
	for i, operation := range storeOperations {
		for j, failure := range storeFailures {
			t.Run(operation.name+"/"+failure.name, func(t *testing.T) {
				t.Parallel()
				proxy, requests := server.proxy(t.Cleanup), j%stride
				for operation.meets(failure, requests, newTrial(t, server, proxy, fmt.Sprint(i, "-", j, "-", requests))) {
					requests += stride
				}
				// Taking and releasing the lease alone is more than this.
				if requests < 8 {
					t.Errorf("the command made only %d requests", requests)
				}
				t.Log(requests, "requests")
			})
		}
	}
}

// meets has the command fail after that many requests, and reports whether it made so many.
func (o storeOperation) meets(failure storeFailure, requests int, tr *trial) bool {
	o.prepare(tr)
	failure.fault.after = requests
	tr.proxy.setFault(anyAction, failure.fault)
	if failure.retried {
		tr.env["AWS_MAX_ATTEMPTS"] = "3"
	}
	said, err := tr.pecdm(o.command)
	struck := tr.proxy.setFault(anyAction, storeFault{})
	if len(struck) > 0 {
		tr.story = fmt.Sprintf("request %d, %s, failed, and pecdm said:\n%s", requests+1, struck[0], said)
	}

	// A command that succeeds without a warning gets no second chance.
	unfinished := err != nil || strings.Contains(said, "Warning:")
	if unfinished && (failure.retried || len(struck) == 0) {
		tr.fail("the command should have got over it: %v\n%s", err, said)
	}
	if unfinished {
		o.opens(tr)
		tr.must(o.command)
	}
	tr.bucketHasThePartsThatItNames()
	o.converged(tr)
	tr.fileHolds("ran", trialSteps)
	return len(struck) > 0
}
