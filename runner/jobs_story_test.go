package runner_test

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// saga is a plan, and the commands that an operator gives as things change. It is plain data, like a story.
type saga struct {
	Stages []stage
	// Sub is how many stages after the first are in a plan that the root calls, which may have a check.
	Sub        int
	SubChecked bool
	Commands   []command
}

// stage is one step. Each writes one slot of a machine, whatever it is called.
type stage struct {
	// Name is empty for an unnamed step. A name inside the called plan may also be used outside it.
	Name string
	// Uses is the parameter that its input holds, or "result" for the result of the stage before.
	Uses                             string
	Elsewhere, Check, Protect, Large bool
	// Catch is for sagas that are written down.
	Catch   bool
	Edition int
}

type command struct {
	// Edits come first: "edit", "revert" or "rename", and the number of a stage. Renaming -1 renames the call.
	Edits            []edit
	Version, Fix, Pw int
	Targets          string
	Again, Fresh     bool
	// These count the attempts that the run starts, from 1. One that is cut off runs on out of sight.
	FailAt, KillAt, LoseAt, CutAt int
	// Assume picks --assume-done over --redo, where a stop offers both.
	Assume bool
}

type edit struct {
	Kind  string
	Stage int
}

func (s saga) String() string { return asGo(s) }

func drawSaga(t *rapid.T) saga {
	var s saga
	count := rapid.IntRange(2, 6).Draw(t, "stages")
	s.Sub, s.SubChecked = evenly(t, min(count, 3), "sub"), sometimes(t, 3, "checked")
	protected := evenly(t, 2*count, "protected")
	for i := range count {
		st := stage{Name: fmt.Sprint("s", i), Uses: oneOf(t, "uses", "", "", "version", "version", "fix", "pw", "result"),
			Elsewhere: sometimes(t, 4, "elsewhere"), Check: sometimes(t, 5, "check"), Large: sometimes(t, 4, "large")}
		if i == 1 && s.Sub > 0 {
			st.Name = "s0"
		}
		if i == protected {
			st.Uses, st.Protect, st.Check = "", true, false
		}
		if s.underCheck(i) {
			st.Elsewhere, st.Protect = false, false
		}
		if st.Uses == "result" && !s.mayReadBefore(i) {
			st.Uses = ""
		}
		s.Stages = append(s.Stages, st)
	}
	for i := range s.Stages {
		if !s.isRead(i) && sometimes(t, 3, "unnamed") {
			s.Stages[i].Name = ""
		}
	}
	edits := rapid.Custom(func(t *rapid.T) edit {
		return edit{Kind: oneOf(t, "kind", "edit", "revert", "revert", "rename"), Stage: evenly(t, count+1, "stage") - 1}
	})
	last := command{Targets: "a"}
	for range rapid.IntRange(1, 10).Draw(t, "commands") {
		c := command{Version: last.Version, Fix: last.Fix, Pw: last.Pw, Targets: last.Targets,
			Again: sometimes(t, 10, "again"), Fresh: sometimes(t, 20, "fresh"), Assume: sometimes(t, 2, "assume")}
		for _, parameter := range []*int{&c.Version, &c.Version, &c.Fix, &c.Pw} {
			if sometimes(t, 5, "changed") {
				*parameter = evenly(t, 3, "value")
			}
		}
		if sometimes(t, 3, "retargeted") {
			c.Targets = oneOf(t, "targets", "a", "b", "ab", "abc", "c")
		}
		if sometimes(t, 4, "edited") {
			c.Edits = rapid.SliceOfN(edits, 1, 2).Draw(t, "edits")
		}
		if trouble := oneOf(t, "trouble", nil, nil, &c.FailAt, &c.FailAt, &c.KillAt, &c.KillAt, &c.LoseAt); trouble != nil {
			*trouble = 1 + evenly(t, count*len(c.Targets), "at")
		}
		s.Commands, last = append(s.Commands, c), c
	}
	return s
}

func (s saga) inSub(i int) bool { return i >= 1 && i <= s.Sub }

// underCheck reports whether a stage is in the called plan, and that has a check.
func (s saga) underCheck(i int) bool { return s.inSub(i) && s.SubChecked }

// mayReadBefore reports whether the stage before is sure to have a result. One that is adopted has none.
func (s saga) mayReadBefore(i int) bool {
	return i > 0 && (i != 1 || s.Sub == 0) && !s.Stages[i-1].Check && !s.Stages[i-1].Protect && !s.underCheck(i)
}

func (s saga) isRead(i int) bool { return i+1 < len(s.Stages) && s.Stages[i+1].Uses == "result" }

const sagaParameters = "parameters: {targets: {type: TargetSpec}, version: {}, fix: {}, pw: {}}\nsteps:\n"

// plans writes out the root plan and the one that it calls, under that name.
func (s saga) plans(call string) (root, sub string) {
	root, sub = sagaParameters, sagaParameters
	for i := range s.Stages {
		if !s.inSub(i) {
			root += s.yaml(i, call)
			continue
		}
		sub += s.yaml(i, call)
		if i < s.Sub {
			continue
		}
		root += fmt.Sprintf("- name: %s\n  plan: sub\n  targets: $targets\n  parameters: {version: $version, fix: $fix, pw: $pw}\n", call)
		if s.SubChecked {
			root += "  check: {task: check -1}\n"
		}
		if s.isRead(i) {
			sub += "return: $" + s.Stages[i].Name + "\n"
		}
	}
	return root, sub
}

func (s saga) yaml(i int, call string) string {
	st := s.Stages[i]
	used := "$" + st.Uses
	switch {
	case st.Uses == "":
		used = "nothing"
	case st.Uses == "result" && i == s.Sub+1 && s.Sub > 0:
		used = "$" + call + ".first['out']"
	case st.Uses == "result":
		used = "$" + s.Stages[i-1].Name + ".first['out']"
	}
	text := fmt.Sprintf("- task: do %d\n  protect: %t\n  parameters:\n    edition: %d\n    used: %s\n", i, st.Protect, st.Edition, used)
	text += "  targets: " + map[bool]string{false: "$targets", true: "[lb]"}[st.Elsewhere] + "\n"
	if st.Name != "" {
		text += "  name: " + st.Name + "\n"
	}
	if st.Catch {
		text += "  catch_errors: true\n"
	}
	if st.Check {
		text += fmt.Sprintf("  check: {task: check %d}\n", i)
	}
	return text
}

// input is what a stage is given when the plan runs from the top.
func (s saga) input(i int, c command) string {
	values := map[string]string{"": "nothing", "version": fmt.Sprint(c.Version), "fix": fmt.Sprint(c.Fix), "pw": password(c.Pw)}
	used := values[s.Stages[i].Uses]
	if s.Stages[i].Uses == "result" {
		used = s.input(i-1, c)
	}
	return fmt.Sprint(s.Stages[i].Edition, "(", used, ")")
}

func password(n int) string { return fmt.Sprint("hunter", n) }

func (s saga) machinesOf(i int, c command) []string {
	if s.Stages[i].Elsewhere {
		return []string{"lb"}
	}
	return strings.Split(c.Targets, "")
}

// stageOf finds a stage by its label in a report.
func (s saga) stageOf(label string) int {
	_, name, inner := strings.Cut(label, "/")
	if !inner {
		name = label
	}
	for i, st := range s.Stages {
		position := i + 1
		if s.inSub(i) {
			position = i
		} else if i > s.Sub && s.Sub > 0 {
			position = i - s.Sub + 2
		}
		if s.inSub(i) == inner && slices.Contains([]string{st.Name, fmt.Sprint("step-", position)}, name) {
			return i
		}
	}
	return -1
}
