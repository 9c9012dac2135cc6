package runner_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pecdm/runner"
	"pecdm/runner/internal/journaltest"
	"pecdm/runner/value"
)

// A random plan in the Puppet language is run unbroken, and then anew through crashes, interruptions, failures
// and edits. Both must start each command as often on each machine, and return the same.
func TestModelOfReplay(t *testing.T) {
	useRapidDefaults()
	journal := filepath.Join(quickDir(t), "journal")
	rapid.Check(t, func(rt *rapid.T) {
		plans, seed := writeProgram(rt), rapid.Uint64().Draw(rt, "seed")
		mishaps := rapid.SliceOfN(rapid.Custom(drawMishap), 1, 4).Draw(rt, "mishaps")
		rapid.SyncTest(rt, func(rt *rapid.T) {
			unbroken := newYard(seed, plans, journal)
			want, err := unbroken.run(mishap{}, false)
			if err != nil {
				rt.Fatalf("the unbroken run failed: %v\n%s", err, plans)
			}
			broken := newYard(seed+1, maps.Clone(plans), journal)
			got := broken.runThrough(mishaps)
			broken.compare(unbroken, got, want)
			if broken.faults != nil {
				rt.Fatalf("%s\n\n%s\n\n%s", broken.faults[0], broken.plans, strings.Join(broken.log, "\n"))
			}
		})
	})
}

// runThrough does as an operator would: a dry run, then the same command, until the plan has finished.
func (s *yard) runThrough(mishaps []mishap) value.Value {
	var err error
	// A gate that was shut when a crash came is found to have failed, so it may take a run more for each.
	for i, m := range append(mishaps, make([]mishap, len(mishaps)+1)...) {
		if m.Edit {
			edit := fmt.Sprintf("# edits go here\nrun_command('count edit%d', ['a', 'b', 'c'])", i)
			s.plans["root"] = strings.Replace(s.plans["root"], "# edits go here", edit, 1)
		}
		s.dryRun()
		var result value.Value
		result, err = s.run(m, false)
		if err == nil {
			return result
		}
		// A crash after the job has been recorded as finished is a success that nobody saw.
		if s.isFinished() {
			return nil
		}
	}
	s.faults = append(s.faults, fmt.Sprint("reruns with no fault do not finish: ", err))
	return nil
}

func (s *yard) dryRun() {
	_, err := journaltest.Open(s.journal) // opening mends a torn end
	must(err)
	before, _ := os.ReadFile(s.journal)
	_, err = s.run(mishap{}, true)
	after, _ := os.ReadFile(s.journal)
	if err != nil || !slices.Equal(before, after) {
		s.faults = append(s.faults, fmt.Sprint("a dry run changed the journal, or failed: ", err))
	}
}

func (s *yard) isFinished() bool {
	j, err := journaltest.Snapshot(s.journal)
	must(err)
	finished, err := runner.Plans(j)
	must(err)
	return finished["root"]
}

func (s *yard) compare(unbroken *yard, got, want value.Value) {
	if got != nil && string(value.JSON(got)) != string(value.JSON(want)) {
		s.faults = append(s.faults, fmt.Sprintf("it returned %s\nand unbroken %s", value.JSON(got), value.JSON(want)))
	}
	for _, command := range slices.Sorted(maps.Keys(s.ran)) {
		if strings.HasPrefix(command, "count edit") {
			unbroken.ran[command] = 1
		}
	}
	all := maps.Clone(s.ran)
	maps.Copy(all, unbroken.ran)
	for _, command := range slices.Sorted(maps.Keys(all)) {
		ran, wanted := s.ran[command], unbroken.ran[command]
		if ran < wanted || ran > wanted && !strings.HasPrefix(command, "poll") {
			s.faults = append(s.faults, fmt.Sprintf("'%s' ran %d times, and unbroken %d", command, ran, wanted))
		}
	}
}
