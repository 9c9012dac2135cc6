package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"pecdm/runner"
	"pecdm/runner/plan"
)

const (
	// mostNodes is how many machines a line names.
	mostNodes = 5
	// neverDone is the engine's reason when it has no other.
	neverDone = "it has not been done"
)

// outcome is what a story keeps of one step on one machine.
type outcome struct {
	runner.Outcome
	// node is empty for a step that does not work on targets.
	node, object string
	chore        bool
	// reason is empty if it goes without saying, and detail is what is shown under it.
	reason, detail string
	elapsed        time.Duration
	// needless is set if there is nothing to tell of it, and unreached if the run ended before its turn.
	needless, unreached bool
	// replayed is set if it was skipped as done by an earlier run.
	replayed bool
	// destroys is set if all that it would do is to destroy.
	destroys bool
}

func outcomeOf(e runner.Entry, detail string) outcome {
	o := outcome{Outcome: e.Outcome, node: e.Node, object: e.Object, reason: e.Reason, detail: detail,
		elapsed: e.Elapsed, replayed: e.Replayed, needless: e.Needless(), unreached: neverBegan(e)}
	// What an operation reports for itself, outside any plan, is of the same sort as a chore.
	o.chore = e.Kind == plan.KindChore || e.Kind == ""
	if e.Kind == "terraform" || o.chore {
		o.node = ""
	}
	// What pecdm notes in its own records is no news to the operator.
	if o.chore && e.Outcome != runner.Failed && strings.HasPrefix(e.Reason, "record ") {
		o.needless = true
	}
	// Work that has never been done needs no reason, and the run ends with that of a stop.
	if e.Outcome == runner.Ran && !e.Again || e.Reason == neverDone || e.Outcome == runner.Blocked {
		o.reason = ""
	}
	return o
}

// loud reports whether it is worth a line of its own.
func (o outcome) loud() bool {
	return o.Outcome != runner.Verified && o.Outcome != runner.Skipped && !o.unreached && !o.needless
}

// byWeight has the outcomes in the order in which they matter to a reader.
func byWeight() []runner.Outcome {
	return []runner.Outcome{runner.Failed, runner.Blocked, runner.Repaired, runner.WouldRepair, runner.Ran, runner.WouldRun,
		runner.ChoreDone, runner.Unknown, runner.Verified, runner.Skipped}
}

// weightiest is the outcome that gives a step's line its mark and its colour.
func weightiest(outcomes []outcome) outcome {
	order := byWeight()
	return slices.MinFunc(outcomes, func(a, b outcome) int { return slices.Index(order, a.Outcome) - slices.Index(order, b.Outcome) })
}

func wordsFor(o runner.Outcome) string {
	switch o {
	case runner.WouldRun:
		return "would run"
	case runner.WouldRepair:
		return "would repair"
	case runner.Unknown:
		return "may run"
	case runner.Blocked:
		return "stopped"
	}
	return string(o)
}

// account says what became of a step on all its machines, as in "ran on web1 in 3s; skipped on web2".
func account(outcomes []outcome) string {
	var clauses []string
	for _, kind := range byWeight() {
		var nodes []string
		var longest time.Duration
		replayed := true
		for _, o := range outcomes {
			if o.Outcome == kind && !o.needless {
				nodes, longest = append(nodes, o.node), max(longest, o.elapsed)
				replayed = replayed && o.replayed
			}
		}
		if nodes == nil {
			continue
		}
		clause := wordsFor(kind) + onNodes(nodes)
		if longest >= time.Second && (kind == runner.Ran || kind == runner.Repaired) {
			clause += " in " + longest.Round(time.Second).String()
		}
		if replayed && kind == runner.Skipped {
			clause += ", as done earlier"
		}
		clauses = append(clauses, clause)
	}
	return strings.Join(clauses, "; ")
}

func onNodes(nodes []string) string {
	named := someNodes(nodes)
	if named == "" {
		return ""
	}
	return " on " + named
}

// someNodes names machines in a steady order, in which web2 comes before web10.
func someNodes(nodes []string) string {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return node == "" })
	slices.SortFunc(nodes, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	nodes = slices.Compact(nodes)
	if len(nodes) > mostNodes {
		return fmt.Sprintf("%s and %d more", strings.Join(nodes[:mostNodes-1], ", "), len(nodes)-mostNodes+1)
	}
	return strings.Join(nodes, ", ")
}

// remark is one reason, with the machines that share it.
type remark struct {
	reason, detail string
	nodes          []string
}

// remarksOn gathers the reasons of a step's loud outcomes. One that holds for all of them names no machine.
func remarksOn(outcomes []outcome) []remark {
	var remarks []remark
	positions, loud := map[[2]string]int{}, 0
	for _, o := range outcomes {
		if !o.loud() {
			continue
		}
		loud++
		if o.reason == "" && o.detail == "" {
			continue
		}
		key := [2]string{o.reason, o.detail}
		at, known := positions[key]
		if !known {
			at, positions[key] = len(remarks), len(remarks)
			remarks = append(remarks, remark{reason: o.reason, detail: o.detail})
		}
		remarks[at].nodes = append(remarks[at].nodes, o.node)
	}
	if len(remarks) == 1 && len(remarks[0].nodes) == loud {
		remarks[0].nodes = nil
	}
	slices.SortStableFunc(remarks, func(a, b remark) int { return strings.Compare(someNodes(a.nodes), someNodes(b.nodes)) })
	return remarks
}
