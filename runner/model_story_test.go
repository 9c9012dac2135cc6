package runner_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// story is a plan and all that befalls it. It is plain data, so that a case
// which the generator found can be written down as a test.
type story struct {
	Steps  []spec
	Rounds []round
	// Seed orders the steps that run side by side.
	Seed uint64
}

func (s story) String() string { return asGo(s) }

// asGo writes out a case, for a test to keep.
func asGo(v any) string {
	zero := regexp.MustCompile(`\w+:(false|0|""|\[\][\w.]+\(nil\)), |runner_test\.`)
	text := zero.ReplaceAllString(strings.ReplaceAll(fmt.Sprintf("%#v", v), "}", ", }"), "")
	itemType := regexp.MustCompile(`([{ ])(spec|round|change|stage|command|edit)\{`)
	return itemType.ReplaceAllString(strings.ReplaceAll(text, ", }", "}"), "$1{")
}

// spec is one step. With Inner it calls a plan, whose steps share its targets.
type spec struct {
	Name         string
	On           string // each letter is a machine
	Needs, Watch []string
	Inner        []spec

	Off, Check, Protect, ReadOnly, Idempotent, Catch bool
	Attempts, Batch, Version                         int
}

// round is a dry run and a real run, after some changes to the world.
type round struct {
	Changes []change
	// Fates are those of the attempts and repairs, in the order that they start.
	Fates []fate
	// Away are the machines that do not answer.
	Away string
	// CrashAt and InterruptAt count the engine's dealings with the world, from 1.
	CrashAt, InterruptAt int
	// Kept is the percentage, of what was journaled since the last of those, that survives the crash.
	Kept int
	// Choice picks, from 1, among those of the stop that ended the round before.
	Choice int
	Fresh  bool
	Redo   string
}

type change struct {
	Kind string
	// Step and On name a step and a machine.
	Step, On string
}

type fate int

const (
	succeeds fate = iota
	fails
	failsHalfWay
	lostEarly
	lostHalfWay
	lostWhenDone
	// cutOff work runs on, on a machine that stops answering.
	cutOff
)

func (s spec) yaml(targets string) string {
	text := fmt.Sprintf("- name: %s\n  targets: %s\n  needs: [%s]\n  watch: [%s]\n  when: %t\n  protect: %t\n  readonly: %t\n  idempotent: %t\n  catch_errors: %t\n",
		s.Name, targets, strings.Join(s.Needs, ", "), strings.Join(s.Watch, ", "), !s.Off, s.Protect, s.ReadOnly, s.Idempotent, s.Catch)
	if s.Inner != nil {
		text += fmt.Sprintf("  plan: %s\n", s.Name)
	} else {
		text += fmt.Sprintf("  task: do %s\n  parameters: {version: %d}\n", s.Name, s.Version)
	}
	if s.Check {
		text += fmt.Sprintf("  check: {task: check %[1]s}\n  repair: {task: repair %[1]s}\n", s.Name)
	}
	if s.Attempts > 0 {
		text += fmt.Sprintf("  retry: {attempts: %d}\n", s.Attempts)
	}
	if s.Batch > 0 {
		text += fmt.Sprintf("  batch: %d\n", s.Batch)
	}
	return text
}

// sometimes is true one time in n, and shrinks to false.
func sometimes(t *rapid.T, n int, label string) bool { return evenly(t, n, label) == n-1 }

// evenly draws below n without rapid's bias towards small numbers.
func evenly(t *rapid.T, n int, label string) int {
	v := 0
	for range 8 {
		if v *= 2; rapid.Bool().Draw(t, label) {
			v++
		}
	}
	return v * n / 256
}

func oneOf[T any](t *rapid.T, label string, all ...T) T { return all[evenly(t, len(all), label)] }

func drawSteps(t *rapid.T, prefix string, most int, above *spec) (steps []spec) {
	for i := range rapid.IntRange(1, most).Draw(t, "steps") {
		s := spec{Name: fmt.Sprint(prefix, i), On: oneOf(t, "on", "a", "a", "b", "ab", "abc"),
			Off: sometimes(t, 12, "off"), Check: sometimes(t, 2, "check"), Protect: sometimes(t, 5, "protect"),
			Idempotent: sometimes(t, 4, "idempotent"), Catch: sometimes(t, 6, "catch"),
			Attempts: oneOf(t, "attempts", 0, 0, 0, 2), Batch: oneOf(t, "batch", 0, 0, 0, 1, 2)}
		for _, earlier := range steps {
			if sometimes(t, 3, "watch") {
				s.Watch = append(s.Watch, earlier.Name)
			} else if sometimes(t, 2, "needs") {
				s.Needs = append(s.Needs, earlier.Name)
			}
		}
		if above == nil && sometimes(t, 4, "subplan") {
			s.Inner = drawSteps(t, s.Name+"_", 3, &s)
		} else if (above == nil || !above.Protect) && sometimes(t, 10, "readonly") {
			s.ReadOnly, s.Protect, s.Check = true, false, false
		}
		steps = append(steps, s)
	}
	return steps
}

func drawStory(t *rapid.T) story {
	s := story{Steps: drawSteps(t, "s", 5, nil), Seed: rapid.Uint64().Draw(t, "seed")}
	var names []string
	for _, step := range s.Steps {
		names = append(names, step.Name)
		for _, inner := range step.Inner {
			names = append(names, inner.Name)
		}
	}
	dealings := 10 * len(names)
	// Faults hide where several things befall one step.
	names = append(names, slices.Repeat([]string{oneOf(t, "favourite", names...)}, len(names))...)
	changes := rapid.Custom(func(t *rapid.T) change {
		return change{Step: oneOf(t, "step", names...), On: oneOf(t, "on", "a", "a", "a", "a", "b", "c"), Kind: oneOf(t, "kind",
			"edit", "edit", "edit", "toggle", "retarget", "absent", "absent", "partial", "broken", "broken", "busy", "conflict", "ok", "finish", "finish", "reboot", "reboot", "replace")}
	})
	fates := rapid.Custom(func(t *rapid.T) fate {
		return oneOf(t, "fate", succeeds, succeeds, succeeds, succeeds, fails, failsHalfWay, lostEarly, lostHalfWay, lostWhenDone, cutOff)
	})
	s.Rounds = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) round {
		r := round{Changes: rapid.SliceOfN(changes, 0, 3).Draw(t, "changes"), Choice: evenly(t, 3, "choice"), Fresh: sometimes(t, 12, "fresh")}
		if sometimes(t, 10, "redo") {
			r.Redo = oneOf(t, "step", names...)
		}
		if sometimes(t, 3, "failures") {
			r.Fates = rapid.SliceOfN(fates, 1, 6).Draw(t, "fates")
		}
		if sometimes(t, 10, "away") {
			r.Away = oneOf(t, "on", "a", "b")
		}
		if sometimes(t, 2, "crash") {
			r.CrashAt, r.Kept = 1+evenly(t, dealings, "at"), oneOf(t, "kept", 100, 100, 0, 0, 50, 99)
		}
		if sometimes(t, 10, "interrupt") {
			r.InterruptAt = 1 + evenly(t, dealings, "at")
		}
		return r
	}), 1, 8).Draw(t, "rounds")
	return s
}

// node is a spec in its place in the plan.
type node struct {
	spec
	parent   *node
	children []*node
}

func grow(steps []spec, parent *node, all map[string]*node) (nodes []*node) {
	for _, s := range steps {
		n := &node{spec: s, parent: parent}
		n.children = grow(s.Inner, n, all)
		all[s.Name], nodes = n, append(nodes, n)
	}
	return nodes
}

// lineage is the node and the plan step above it, if any.
func (n *node) lineage() []*node {
	if n.parent == nil {
		return []*node{n}
	}
	return []*node{n, n.parent}
}

func (n *node) top() *node { return n.lineage()[len(n.lineage())-1] }

func (n *node) leaves() []*node {
	if n.children == nil {
		return []*node{n}
	}
	return n.children
}

func (n *node) machines() []string { return strings.Split(n.top().On, "") }

func (n *node) inherits(has func(*node) bool) bool { return slices.ContainsFunc(n.lineage(), has) }
func (n *node) off() bool                          { return n.inherits(func(n *node) bool { return n.Off }) }
func (n *node) protected() bool                    { return n.inherits(func(n *node) bool { return n.Protect }) }
func (n *node) idempotent() bool                   { return n.inherits(func(n *node) bool { return n.Idempotent }) }
