package main

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// codeSample is how many cases run outside 'make soak'.
const codeSample = 16

// A plan in the Puppet language is killed before and after each write of its state, and
// run once more. Each of its calls must have run once, and it must return what an unbroken run does.
func TestCrashSweepOfCode(t *testing.T) {
	_, seed, soaking := soakSettings(t)
	t.Parallel()
	mortal, args := buildWithCrashPoints(t), []string{"plan", "run", "sweep"}

	whole := newSweepSite(t)
	points := whole.crashAt(mortal, 0, args)
	result, logs := whole.last.stdout.String(), whole.logs()
	const want = `[["odd",1,"odd"],[[1,1],[1,2]],"bolt/run-failure",false,[1],[[1,2],[1,2]],["1\n","2\n"],true]`
	if strings.Join(strings.Fields(result), "") != want {
		t.Fatalf("an unbroken run returns %s, want %s", result, want)
	}
	t.Logf("%d kill points", len(points))

	// After the last write the job has finished, and the next run is rightly a new one.
	cases := rand.New(rand.NewPCG(seed, 0)).Perm(len(points) - 1)
	if !soaking {
		cases = cases[:codeSample]
	}
	for _, i := range cases {
		t.Run(fmt.Sprint(i+1, " ", points[i]), func(t *testing.T) {
			t.Parallel()
			s := newSweepSite(t)
			s.dieAtOrBefore(mortal, i+1, args)
			s.succeed(args)
			if got := s.last.stdout.String(); got != result || !maps.Equal(s.logs(), logs) {
				t.Errorf("it returned %s with the logs %v\nwant %s with %v", got, s.logs(), result, logs)
			}
		})
	}
}

// dieAtOrBefore is crashAt for a run whose number of points varies, since calls that run side by side
// may share a write. If the point turns out to be beyond the job's end, it starts over with an earlier one.
func (s *site) dieAtOrBefore(mortal string, point int, args []string) {
	for ; ; point-- {
		log := filepath.Join(s.TempDir(), "points")
		env := []string{"PECDM_CRASH_LOG=" + log, fmt.Sprint("PECDM_CRASH_AT=", point), fmt.Sprint("PECDM_CRASH_PARENT=", os.Getpid())}
		exit := s.start(mortal, args, env...).wait()
		if exit != "killed" && exit != "0" {
			s.Fatalf("exit %s", exit)
		}
		data, _ := os.ReadFile(s.path("journal"))
		if !strings.Contains(string(data), `"finished":true`) {
			return
		}
		if err := errors.Join(os.RemoveAll(filepath.Join(s.dir, ".pecdm")), os.RemoveAll(filepath.Join(s.dir, "logs"))); err != nil {
			s.Fatal(err)
		}
	}
}

func newSweepSite(t *testing.T) *site {
	s := newSite(t)
	if err := os.CopyFS(s.dir, os.DirFS(testdata("crash-sweep"))); err != nil {
		t.Fatal(err)
	}
	return s
}

// logs counts the lines of each.
func (s *site) logs() map[string]int {
	files, _ := filepath.Glob(filepath.Join(s.dir, "logs", "*"))
	counts := map[string]int{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			s.Fatal(err)
		}
		counts[filepath.Base(file)] = strings.Count(string(data), "\n")
	}
	return counts
}
