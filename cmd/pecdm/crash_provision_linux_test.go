//go:build long

package main

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// sweepSample is how many cases run outside 'make soak'.
const sweepSample = 4

// pecdm is killed before and after each write of its state. Each case kills a
// provision at one point and then its destroy at one, and reruns each once.
func TestCrashSweep(t *testing.T) {
	need(t, haveTerraform())
	need(t, haveSandbox())
	_, seed, soaking := soakSettings(t)
	if !soaking {
		t.Parallel()
	}
	mortal := buildWithCrashPoints(t)

	whole := newSite(t)
	building := whole.crashAt(mortal, 0, provisionArgs())
	whole.requireProvisioned(1)
	destroying := whole.crashAt(mortal, 0, destroyArgs())
	whole.requireDestroyed()
	if len(destroying) == 0 || len(building) < len(destroying) {
		t.Fatalf("a provision has %d kill points and a destroy %d, so the cases cannot be paired", len(building), len(destroying))
	}
	t.Logf("%d kill points in a provision, and %d in a destroy", len(building), len(destroying))

	cases := rand.New(rand.NewPCG(seed, 0)).Perm(len(building))
	if !soaking {
		cases = cases[:sweepSample]
	}
	for _, i := range cases {
		j := i % len(destroying)
		t.Run(fmt.Sprintf("provision %d %s, destroy %d %s", i+1, building[i], j+1, destroying[j]), func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.crashAt(mortal, i+1, provisionArgs())
			s.succeed(provisionArgs())
			s.requireProvisioned(1)
			s.crashAt(mortal, j+1, destroyArgs())
			s.succeed(destroyArgs())
			s.requireDestroyed()
		})
	}
}
