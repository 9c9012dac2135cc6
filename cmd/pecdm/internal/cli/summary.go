package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/runner"
	"pecdm/runner/plan"
)

// mostNamed is how many steps a sentence names.
const mostNamed = 8

// summarise says how a run went, and what it took on the journal's word. It does so once.
func (inv *invocation) summarise(err error) {
	if inv.summarised {
		return
	}
	inv.summarised = true
	inv.progress.End(err)
	entries := inv.result.Steps()
	if len(entries) > 0 && !inv.flags.quiet {
		inv.tally(entries, err)
	}
	overtaken := stepsWhere(entries, func(e runner.Entry) bool { return e.RanSince != "" })
	if overtaken == nil {
		return
	}
	first := entries[slices.IndexFunc(entries, func(e runner.Entry) bool { return e.RanSince != "" })]
	ran := "has run since"
	if inv.flags.dryRun {
		ran = "will have run since"
	}
	inv.console.Warn(fmt.Sprintf("skipped as done by an earlier run, although '%s' comes first and %s: %s. "+
		"If they depend on it, run again with --fresh.", first.RanSince, ran, someOf(overtaken)))
}

func (inv *invocation) tally(entries []runner.Entry, err error) {
	elapsed := time.Since(inv.started).Seconds()
	changed := slices.ContainsFunc(entries, func(e runner.Entry) bool {
		return e.Outcome != runner.Verified && e.Outcome != runner.Skipped
	})
	skipped := stepsWhere(entries, func(e runner.Entry) bool { return e.Replayed })
	counts := fmt.Sprintf("\n%s, in %.1fs.", console.Tally(entries), elapsed)
	switch {
	case err == nil && !changed && skipped != nil:
		inv.console.Remark(counts + " Nothing new to do: earlier runs did all of this job. " +
			"--again or --fresh runs its unchecked steps again.")
		return
	case inv.flags.dryRun:
		// Its forecast has ended with a count.
		inv.console.Say("This was a dry run, of %.1fs: nothing was changed.", elapsed)
	case err == nil && !changed:
		inv.console.Say("%s Nothing needed changing.", counts)
	default:
		inv.console.Say("%s", counts)
	}
	if skipped != nil {
		inv.console.Remark("Skipped as done earlier, with no check to confirm it: " + someOf(skipped) + ".\n" +
			"--fresh starts from the top, and so does --again once the job has finished.")
	}
}

// stepsWhere names each step once.
func stepsWhere(entries []runner.Entry, wanted func(runner.Entry) bool) []string {
	var steps []string
	seen := map[string]bool{}
	for _, e := range entries {
		if wanted(e) && !seen[e.Step] {
			steps, seen[e.Step] = append(steps, e.Step), true
		}
	}
	return steps
}

func someOf(steps []string) string {
	named := strings.Join(steps[:min(len(steps), mostNamed)], ", ")
	if len(steps) > mostNamed {
		named += fmt.Sprintf(" and %d more", len(steps)-mostNamed)
	}
	return named
}

// waysPastSavedResults offers the ways on from a run that failed with nothing
// new done. What it was told by saved results may be why, and would be again.
func (inv *invocation) waysPastSavedResults() [][2]string {
	if inv.command != planRunCommand || !inv.resumable() {
		return nil
	}
	entries := inv.result.Steps()
	if slices.ContainsFunc(entries, func(e runner.Entry) bool { return e.Outcome == runner.Ran || e.Outcome == runner.Repaired }) {
		return nil
	}
	// Code reports a reading only if the operator has a say in it: a prompt, or a file or variable that has changed.
	isReading := func(e runner.Entry) bool { return e.Replayed && e.Target == "" && e.Kind != plan.KindPlan }
	relied, what := stepsWhere(entries, isReading), "what it read earlier with "
	if relied == nil {
		relied, what = stepsWhere(entries, func(e runner.Entry) bool { return e.Replayed && e.Read }), "the saved results of "
	}
	if relied == nil {
		relied, what = stepsWhere(entries, func(e runner.Entry) bool { return e.Replayed }), "the saved outcomes of "
	}
	if relied == nil {
		return nil
	}
	choices := [][2]string{{goOnFromHere, inv.commandFor(runner.Choice{})}}
	if len(relied) <= mostNamed {
		var redo []string
		for _, step := range relied {
			redo = append(redo, "--redo", "/"+step)
		}
		why := "this run relied on " + what + someOf(relied) + ". If they are out of date, to run those steps again"
		return append(choices, [2]string{why, inv.commandFor(runner.Choice{Args: redo})},
			[2]string{"or, to start from the top", inv.commandFor(runner.Choice{Args: []string{"--fresh"}})})
	}
	why := "this run relied on " + what + someOf(relied) + ". If they are out of date, name some with --redo or, to start from the top"
	return append(choices, [2]string{why, inv.commandFor(runner.Choice{Args: []string{"--fresh"}})})
}

// waysPastPlansVerdict offers the ways on from code that has failed of its own accord, and not because
// a call did. A rerun gives it the same results, so that alone gets no further.
func (inv *invocation) waysPastPlansVerdict(f failure) [][2]string {
	byCall := slices.Contains([]string{"bolt/run-failure", "bolt/apply-failure", "bolt/parallel-failure"}, f.Kind)
	if f.trace == "" || byCall || !inv.resumable() {
		return nil
	}
	saved := stepsWhere(inv.result.Steps(), func(e runner.Entry) bool {
		return e.Target != "" && (e.Outcome == runner.Ran || e.Outcome == runner.Failed || e.Replayed)
	})
	if saved == nil {
		return nil
	}
	last := saved[len(saved)-1]
	return [][2]string{
		{"what is done is kept, and a rerun gives the plan the same results. To go on once you have mended the plan or its inputs",
			inv.commandFor(runner.Choice{})},
		{"to make its last call, " + last + ", again", inv.commandFor(runner.Choice{Args: []string{"--redo", "/" + last}})},
		{"or, to start from the top", inv.commandFor(runner.Choice{Args: []string{"--fresh"}})},
	}
}
