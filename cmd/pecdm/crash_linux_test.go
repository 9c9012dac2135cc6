package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// soakSettings are what 'make soak' asks for. Without it there are no kills.
func soakSettings(t *testing.T) (kills int, seed uint64, soaking bool) {
	kills, killsErr := strconv.Atoi(cmp.Or(os.Getenv("PECDM_SOAK_KILLS"), "0"))
	seed, seedErr := strconv.ParseUint(cmp.Or(os.Getenv("PECDM_SOAK_SEED"), "1"), 10, 64)
	if err := cmp.Or(killsErr, seedErr); err != nil {
		t.Fatalf("KILLS and SEED must be whole numbers: %v", err)
	}
	return kills, seed, os.Getenv("PECDM_SOAK_KILLS") != ""
}

// mortalBinary is built once, when the first test asks for it.
var mortalBinary = sync.OnceValues(func() (string, error) {
	path := binary + "-mortal"
	return path, build(".", path, raceFlag(), "-tags", "crashpoints")
})

// buildWithCrashPoints gives the pecdm that can kill itself, as the real one cannot.
func buildWithCrashPoints(t *testing.T) string {
	path, err := mortalBinary()
	if err != nil {
		t.Fatal(err)
	}
	for program, want := range map[string]bool{path: true, binary: false} {
		if data, err := os.ReadFile(program); err != nil || bytes.Contains(data, []byte("PECDM_CRASH_AT")) != want {
			t.Fatalf("%s: having kill points should be %t (%v)", program, want, err)
		}
	}
	return path
}

// crashAt runs a command that dies at a point, counted from 1, or at none for
// 0. It returns the points that were reached.
func (s *site) crashAt(mortal string, point int, args []string) []string {
	log := filepath.Join(s.TempDir(), "points")
	r := s.start(mortal, args, "PECDM_CRASH_LOG="+log, fmt.Sprint("PECDM_CRASH_AT=", point), fmt.Sprint("PECDM_CRASH_PARENT=", os.Getpid()))
	want := "killed"
	if point == 0 {
		want = "0"
	}
	if got := r.wait(); got != want {
		s.Fatalf("exit %s, want %s", got, want)
	}
	points, err := os.ReadFile(log)
	if err != nil {
		s.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(points)), "\n")
}
