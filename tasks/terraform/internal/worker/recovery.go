package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"pecdm/runner"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/terraform/internal/backup"
)

const (
	// maxRetries bounds how often a command is repeated after a passing fault.
	maxRetries = 3
	// maxRounds bounds the applies of one attempt, whatever they were repeated for.
	maxRounds = 10

	// probeFile is in the module's folder only while an import is tried in a plan.
	probeFile = "zz_pecdm_probe.tf.json"
)

var (
	passing = regexp.MustCompile(`(?i)Throttl|RequestLimitExceeded|rateLimitExceeded|TooManyRequests|Rate exceeded|RetryableError|` +
		`(StatusCode[:=] ?|Error |status )(404|429|50[0234])\b|InternalError|ServiceUnavailable|connection reset|TLS handshake timeout|i/o timeout`)
	// A provisioner is the user's own code, which may not be safe to repeat.
	lasting = regexp.MustCompile(`(?i)Unauthorized|AccessDenied|Forbidden|AuthorizationFailed|permission|(StatusCode[:=] ?|Error |status )40[13]\b|provisioner error`)

	alreadyExists = regexp.MustCompile(`(?i)already ?exists|\.Duplicate\b|Duplicate\w+Name|AlreadyOwnedByYou`)
	// Each provider names the object in its own way: Azure, Google, AWS.
	existingID = regexp.MustCompile(`(?i)resource with the ID "([^"]+)"|The resource '([^']+)' already exists|(?:creating|importing) [\w ]+ \(([^)]+)\)`)
)

// mayPass reports whether every error is of a kind that goes away by itself.
func mayPass(failure *commandError) bool {
	if _, credentials := plainly(failure.text); credentials || len(failure.faults) == 0 {
		return false
	}
	// A resource that failed also fails the expressions that read it.
	causes := slices.DeleteFunc(slices.Clone(failure.faults), func(f fault) bool { return f.address == "" })
	if len(causes) == 0 {
		causes = failure.faults
	}
	return !slices.ContainsFunc(causes, func(f fault) bool { return lasting.MatchString(f.text) || !passing.MatchString(f.text) })
}

// backOff waits before a retry, and reports whether one is still allowed.
func (t *terraform) backOff(ctx context.Context, failure *commandError) bool {
	if t.retries++; t.retries > maxRetries {
		return false
	}
	pause := time.Second << t.retries
	t.say(fmt.Sprintf("trying again in %s (%d of %d), since this may pass: %s", pause, t.retries, maxRetries, failure.headline))
	return runner.Pause(ctx, nil, pause) == nil
}

// applyAll applies the saved plan, and goes on past what can be mended as long
// as the next plan does nothing that the guard has not seen.
func (t *terraform) applyAll(ctx context.Context, approved Outcome) error {
	for round := 1; ; round++ {
		err := t.applySaved(ctx)
		if saveErr := errors.Join(t.erroredState(), t.backUp(context.WithoutCancel(ctx))); saveErr != nil {
			return errors.Join(err, saveErr)
		}
		failure, failed := errors.AsType[*commandError](err)
		if !failed || round == maxRounds || ctx.Err() != nil {
			return err
		}
		if mended, mendErr := t.recover(ctx, failure, approved); !mended {
			return errors.Join(err, mendErr)
		}
		next, planErr := t.plan(ctx)
		if planErr != nil {
			return errors.Join(err, planErr)
		}
		for _, change := range next.Changes {
			if !approved.allows(change) {
				return fmt.Errorf("%w\n\nTo go on, Terraform would now %s, which was not in the plan that it was given; run the same command again", err, change)
			}
		}
	}
}

// allows reports whether a change is within an approved plan.
func (o Outcome) allows(next Change) bool {
	return slices.ContainsFunc(o.Changes, func(approved Change) bool {
		switch {
		case approved.Address != next.Address:
			return false
		case next.Restarts:
			return approved.Restarts || approved.Makes()
		// One that was to be updated, and has vanished since, is not ours to make again.
		case !next.Removes():
			return !next.Makes() || approved.Makes()
		// What this very attempt left half made.
		case next.Tainted && approved.Makes():
			return true
		case next.Deposed != "":
			return approved.Removes()
		}
		return approved.Action == next.Action && approved.Deposed == ""
	})
}

// recover deals with what made an apply fail, and reports whether another may succeed.
func (t *terraform) recover(ctx context.Context, failure *commandError, approved Outcome) (bool, error) {
	collisions := slices.DeleteFunc(slices.Clone(failure.faults), func(f fault) bool { return !alreadyExists.MatchString(f.text) || lasting.MatchString(f.text) })
	if len(collisions) == 0 && (!mayPass(failure) || !t.backOff(ctx, failure)) {
		return false, nil
	}
	// A call that failed may still have made something.
	if _, err := t.adoptOrphans(ctx); err != nil {
		return false, err
	}
	for _, collision := range collisions {
		if err := t.claim(ctx, collision, approved); err != nil {
			return false, err
		}
	}
	return true, t.backUp(ctx)
}

// claim imports an object that is in the way, if it is provably this deployment's.
func (t *terraform) claim(ctx context.Context, collision fault, approved Outcome) error {
	object := Subject{Address: collision.addressIn(approved.Changes)}
	if match := existingID.FindStringSubmatch(collision.text); match != nil {
		object.ID = strings.Join(match[1:], "")
	}
	state, err := t.state(ctx)
	switch {
	case err != nil:
		return err
	case object.Address == "":
		return errors.New("something that Terraform would create already exists; 'pecdm state import' takes it in, if it is yours")
	case state.Holds(object.Address):
		// Adopted as an orphan a moment ago, or else the collision is no missing import.
		if t.claimed[object.Address] {
			return errors.New("state already holds " + object.Address + ", so importing cannot help")
		}
		t.claimed[object.Address] = true
		return nil
	}
	doubt := "Terraform's error does not name it"
	if object.ID != "" {
		if doubt = t.doubtAbout(ctx, object); doubt == "" {
			t.say(fmt.Sprintf("importing %s as %s: it is this deployment's", object.ID, object.Address))
			return t.importObject(ctx, object)
		}
	}
	return &Obstacle{Kind: Collision, Subject: object,
		Msg: fmt.Sprintf("%s cannot be created, because %s already exists. It was neither imported nor deleted: %s",
			object.Address, named(object.ID), doubt)}
}

func named(id string) string {
	if id == "" {
		return "such an object"
	}
	return "'" + id + "'"
}

// doubtAbout says why an object cannot be shown to be ours, or is empty if it
// can. It reads the object in a plan, which leaves state alone.
func (t *terraform) doubtAbout(ctx context.Context, object Subject) string {
	wanted := map[string]string{"to": object.Address, "id": tf.Literal(object.ID)}
	block, _ := json.Marshal(map[string][]map[string]string{"import": {wanted}}) // strings always encode
	probe := filepath.Join(t.Dir, probeFile)
	if err := os.WriteFile(probe, block, 0o600); err != nil {
		return "it could not be read: " + err.Error()
	}
	defer os.Remove(probe)
	shown, err := t.sidePlan(ctx, nil, tfexec.Target(object.Address))
	if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		return "it could not be read under that name (" + first + ")"
	}
	var marks backup.Marks
	for _, resource := range shown.ResourceChanges {
		if before, err := json.Marshal(resource.Change.Before); err == nil && resource.Address == object.Address {
			_ = json.Unmarshal(before, &marks) // without marks it is not proven
		}
	}
	switch owner := marks.Deployment(); {
	case owner == t.DeploymentID, owner == "" && strings.Contains(object.ID, t.DeploymentID):
		return ""
	case owner != "":
		return "its tag says that it belongs to the deployment with the id " + owner
	}
	return "neither its name nor a pecdm-deployment tag has this deployment's id, " + t.DeploymentID
}
