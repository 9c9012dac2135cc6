package worker

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhatMayPass(t *testing.T) {
	const api = "creating EC2 Instance: operation error EC2: RunInstances, https response error "
	for want, cases := range map[bool][][]fault{
		true: {
			{{text: api + "StatusCode: 503, api error RequestLimitExceeded", address: "a.b"}},
			{{text: "googleapi: Error 429: Quota exceeded, rateLimitExceeded", address: "a.b"}},
			{{text: api + "StatusCode: 404, api error NotFound", address: "a.b"}, {text: "Invalid index"}},
		},
		false: {
			{},
			{{text: api + "StatusCode: 403, api error UnauthorizedOperation", address: "a.b"}},
			{{text: api + "StatusCode: 503", address: "a.b"}, {text: api + "StatusCode: 400, InvalidParameter", address: "a.c"}},
			{{text: "local-exec provisioner error\ncurl: Error 503", address: "a.b"}},
		},
	} {
		for _, faults := range cases {
			if got := mayPass(&commandError{faults: faults}); got != want {
				t.Errorf("%v: got %v", faults, got)
			}
		}
	}
}

func TestTheIDOfWhatAlreadyExists(t *testing.T) {
	for text, want := range map[string]string{
		"importing EC2 Key Pair (pe-1): operation error EC2: api error InvalidKeyPair.Duplicate: The keypair 'pe-1' already exists.": "pe-1",
		"Error creating Network: googleapi: Error 409: The resource 'projects/p/global/networks/pe-1' already exists, alreadyExists": "projects/p/global/networks/pe-1",
		`A resource with the ID "/subscriptions/s/resourceGroups/pe-1" already exists - to be managed via Terraform`:                 "/subscriptions/s/resourceGroups/pe-1",
	} {
		if match := existingID.FindStringSubmatch(text); !alreadyExists.MatchString(text) || match == nil || strings.Join(match[1:], "") != want {
			t.Errorf("%s: got %q", text, match)
		}
	}
}

func TestARetryStaysWithinTheApprovedPlan(t *testing.T) {
	approved := Outcome{Changes: []Change{{Address: "new", Action: Create}, {Address: "edited", Action: Update}, {Address: "old", Action: Replace}}}
	for change, want := range map[*Change]bool{
		{Address: "new", Action: Update}:                    true,
		{Address: "new", Action: Replace, Tainted: true}:    true,
		{Address: "old", Action: Delete, Deposed: "1"}:      true,
		{Address: "new", Action: Replace}:                   false,
		{Address: "edited", Action: Replace, Tainted: true}: false,
		{Address: "edited", Action: Create}:                 false,
		{Address: "edited", Action: Update, Restarts: true}: false,
		{Address: "other", Action: Create}:                  false,
	} {
		if got := approved.allows(*change); got != want {
			t.Errorf("%v: got %v", change, got)
		}
	}
}

func TestObstaclesNameWhatToActOn(t *testing.T) {
	tf := &terraform{Request: Request{Dir: t.TempDir()}}
	err := errors.Join(os.Mkdir(filepath.Join(tf.Dir, ".terraform"), 0o700),
		os.WriteFile(filepath.Join(tf.Dir, ".terraform", "terraform.tfstate"), []byte(`{"backend": {"type": "s3"}}`), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	for diagnostics, want := range map[string]Subject{
		"Error acquiring the state lock\nStatusCode: 412, RequestID: , HostID: ,\nLock Info:\n  ID:        5f0c\n  Who:       a@b\n  Created:   then": {ID: "5f0c"},
		"Error: Provider configuration not present\nTo work with module.old.aws_vpc.x (orphan) its original provider":                                 {Address: "module.old"},
	} {
		if obstacle, ok := errors.AsType[*Obstacle](tf.explained("plan", diagnostics, "")); !ok || obstacle.Subject != want {
			t.Errorf("%s: got %+v", diagnostics, obstacle)
		}
	}
}
