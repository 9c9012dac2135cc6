package terraform

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pecdm/runner"
	"pecdm/runner/journal"
	"pecdm/runner/value"
	"pecdm/tasks/terraform/internal/worker"
)

const (
	primaryAddress  = "aws_instance.server[0]"
	replicaAddress  = "aws_instance.server[1]"
	compilerAddress = "aws_instance.compiler[0]"
)

// journalOnly is as much of a deployment as the guard uses.
type journalOnly struct {
	Deployment
	journal *journal.Journal
}

func (d journalOnly) Journal() *journal.Journal { return d.journal }

// guardFor gives the guard of one run, once it has seen that run's plan. It protects the primary and the replica.
func guardFor(t *testing.T, j *journal.Journal, plan worker.Outcome, allowReplace ...string) *guard {
	t.Helper()
	protect := value.NewHash().Set("primary", value.String(primaryAddress)).Set("replica", value.String(replicaAddress))
	g := newGuard(Action{Deployment: journalOnly{journal: j}, AllowReplace: allowReplace}, "infra", patternsOf(t, protect))
	if err := g.observe(plan); err != nil {
		t.Fatal(err)
	}
	return g
}

func patternsOf(t *testing.T, protect value.Value) []pattern {
	t.Helper()
	patterns, err := parsePatterns(protect)
	if err != nil {
		t.Fatal(err)
	}
	return patterns
}

// changing is a plan for a deployment whose machines all exist.
func changing(changes ...worker.Change) worker.Outcome {
	return worker.Outcome{Existing: []string{primaryAddress, replicaAddress, compilerAddress}, Changes: changes}
}

func wantStop(t *testing.T, err error, reason string, args ...string) {
	t.Helper()
	stop, stopped := errors.AsType[*runner.Stop](err)
	if !stopped || stop.Kind != "pecdm/protected" || !strings.Contains(stop.Msg, reason) {
		t.Fatalf("got %v, want a stop that says %q", err, reason)
	}
	if offered := stop.Choices[0].Args; !slices.Equal(offered, args) {
		t.Errorf("the stop offers %q, want %q", offered, args)
	}
}

func TestGuardStopsTheEndOfAProtectedResource(t *testing.T) {
	for _, action := range []worker.Action{worker.Replace, worker.Delete} {
		plan := changing(worker.Change{Address: primaryAddress, Action: action})
		err := guardFor(t, journal.Memory(), plan).admit(plan)
		wantStop(t, err, "primary ("+primaryAddress+") is protected, and Terraform would "+string(action), "--allow-replace", "primary")
	}
}

func TestGuardOffersTheAddressOfAResourceWithNoName(t *testing.T) {
	plan := changing(worker.Change{Address: replicaAddress, Action: worker.Delete})
	g := newGuard(Action{}, "infra", patternsOf(t, value.Array{value.String("aws_instance.server")}))
	wantStop(t, g.admit(plan), replicaAddress+" is protected", "--allow-replace", replicaAddress)
}

func TestGuardPassesChangesThatLoseNothing(t *testing.T) {
	for name, plan := range map[string]worker.Outcome{
		"an update":      changing(worker.Change{Address: primaryAddress, Action: worker.Update}),
		"a first create": {Changes: []worker.Change{{Address: primaryAddress, Action: worker.Create}}},
	} {
		g := guardFor(t, journal.Memory(), plan)
		if err := g.admit(plan); err != nil || len(g.toConfirm(plan)) > 0 {
			t.Errorf("%s: got %v, and a question about %v", name, err, g.toConfirm(plan))
		}
	}
}

func TestAllowReplaceCoversOnlyWhatItNames(t *testing.T) {
	replacePrimary := worker.Change{Address: primaryAddress, Action: worker.Replace}
	replaceReplica := worker.Change{Address: replicaAddress, Action: worker.Replace}
	for _, allowed := range []string{"primary", primaryAddress} {
		plan := changing(replacePrimary)
		g := guardFor(t, journal.Memory(), plan, allowed)
		if err := g.admit(plan); err != nil || len(g.toConfirm(plan)) > 0 {
			t.Errorf("with %s allowed: got %v, and a question about %v", allowed, err, g.toConfirm(plan))
		}
		wantStop(t, g.admit(changing(replacePrimary, replaceReplica)), "replica (", "--allow-replace", "replica")
	}
}

func TestGuardAsksAboutOtherDeletions(t *testing.T) {
	for _, action := range []worker.Action{worker.Replace, worker.Delete} {
		deletion := worker.Change{Address: compilerAddress, Action: action}
		plan := changing(deletion, worker.Change{Address: "aws_instance.compiler[1]", Action: worker.Create})
		g := guardFor(t, journal.Memory(), plan)
		if err := g.admit(plan); err != nil || !reflect.DeepEqual(g.toConfirm(plan), []worker.Change{deletion}) {
			t.Errorf("%s: got %v, and a question about %v", action, err, g.toConfirm(plan))
		}
		// The command that a stop offers must get past the question too.
		both := changing(deletion, worker.Change{Address: primaryAddress, Action: worker.Replace})
		wantStop(t, g.admit(both), "It would also:\n  "+deletion.String(), "--allow-replace", "primary", "--yes")
	}
}

func TestGuardRemembersAProtectedResourceThatHasGone(t *testing.T) {
	remake := worker.Outcome{Changes: []worker.Change{{Address: primaryAddress, Action: worker.Create}}}
	for name, earlier := range map[string]worker.Outcome{"seen whole": changing(), "seen to vanish": {Vanished: []string{primaryAddress}}} {
		t.Run(name, func(t *testing.T) {
			j := journal.Memory()
			guardFor(t, j, earlier)
			// By the next run a refresh has dropped it from the state, so only the journal knows of it.
			wantStop(t, guardFor(t, j, remake).admit(remake), "no longer exists", "--allow-replace", "primary")

			allowed := guardFor(t, j, remake, "primary")
			if err := errors.Join(allowed.admit(remake), allowed.proceed(remake, worker.Apply)); err != nil {
				t.Fatal(err)
			}
			if err := guardFor(t, j, remake).admit(remake); err != nil {
				t.Errorf("after an apply that failed, --allow-replace was needed again: %v", err)
			}
		})
	}
}

func TestGuardAsksAboutRestartsOfWhatIsProtected(t *testing.T) {
	for address, asks := range map[string]bool{primaryAddress: true, compilerAddress: false} {
		plan := changing(worker.Change{Address: address, Action: worker.Update, Restarts: true})
		g := guardFor(t, journal.Memory(), plan)
		if err := g.admit(plan); err != nil || asks != (len(g.toConfirm(plan)) == 1) {
			t.Errorf("%s: got %v, and a question about %v", address, err, g.toConfirm(plan))
		}
	}
}
