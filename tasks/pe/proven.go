package pe

import (
	"slices"

	"pecdm/runner"
)

// Unproven lists the parameters with the trait spec.Proven that a run has not borne
// out: a password that nothing has logged in with, and a version that no health check has seen.
func Unproven(entries []runner.Entry) []string {
	happened := func(task string, outcome runner.Outcome) bool {
		return slices.ContainsFunc(entries, func(e runner.Entry) bool { return e.Object == task && e.Outcome == outcome })
	}
	var unproven []string
	if !happened("pecdm::health", runner.Verified) {
		unproven = append(unproven, "version")
	}
	if !happened("pecdm::token", runner.Ran) {
		unproven = append(unproven, "console_password")
	}
	return unproven
}
