package runner_test

import "testing"

// Each of these once broke one of the model's rules.
func TestStories(t *testing.T) {
	// The crash is tried at each of these moments, which cover a short plan.
	const moments = 30
	edit := func(step string) change { return change{Kind: "edit", Step: step, On: "a"} }
	broken := func(step string) change { return change{Kind: "broken", Step: step, On: "a"} }
	conf := spec{Name: "conf", On: "a", Check: true}
	one := []spec{{Name: "inner"}}

	for name, s := range map[string]story{
		"a rolled plan sees what it watches on another machine": {
			Steps:  []spec{conf, {Name: "roll", On: "bc", Batch: 1, Watch: []string{"conf"}, Inner: one}},
			Rounds: []round{{}, {Changes: []change{edit("conf")}}}},
		"a caught plan runs again for its watch": {
			Steps:  []spec{conf, {Name: "try", On: "a", Catch: true, Watch: []string{"conf"}, Inner: one}},
			Rounds: []round{{Fates: []fate{succeeds, fails}}, {Changes: []change{edit("conf")}}}},
		"a watch on one machine reruns a checked plan on no other": {
			Steps:  []spec{{Name: "conf", On: "ab", Check: true}, {Name: "app", On: "ab", Check: true, Watch: []string{"conf"}, Inner: one}},
			Rounds: []round{{}, {Changes: []change{{Kind: "absent", Step: "conf", On: "a"}}}}},
		"a plan that ran through and failed its check starts over": {
			Steps:  []spec{{Name: "app", On: "a", Check: true, Inner: []spec{{Name: "inner", Catch: true}}}},
			Rounds: []round{{Fates: []fate{fails}}}},
		"a dry run foresees the run that follows a repair": {
			Steps:  []spec{conf, {Name: "restart", On: "a", Watch: []string{"conf"}}},
			Rounds: []round{{}, {Changes: []change{edit("conf"), broken("conf")}}}},
		"a dry run foresees the run that follows an earlier run's repair": {
			Steps:  []spec{conf, {Name: "restart", On: "a", Watch: []string{"conf"}}},
			Rounds: []round{{}, {Changes: []change{edit("conf"), broken("conf")}, Fates: []fate{cutOff}}}},
		"a dry run knows that what is repaired is adopted, and sets off no watch": {
			Steps:  []spec{{Name: "conf", On: "ab", Check: true}, {Name: "app", On: "a", Check: true, Watch: []string{"conf"}}},
			Rounds: []round{{Changes: []change{broken("conf"), {Kind: "ok", Step: "app", On: "a"}}}}},
		"a dry run asks the check of an attempt that has ended": {
			Steps:  []spec{{Name: "conf", On: "a", Check: true, Attempts: 2}},
			Rounds: []round{{Fates: []fate{cutOff}}, {Changes: []change{{Kind: "finish", Step: "conf", On: "a"}, {Kind: "conflict", Step: "conf", On: "a"}}}}},
		"a dry run foresees the plan that follows a repair": {
			Steps:  []spec{{Name: "app", On: "a", Check: true, Protect: true, Inner: one}},
			Rounds: []round{{}, {Changes: []change{broken("app")}, Redo: "inner"}}},
		"a dry run does not guess at a plan whose check is busy": {
			Steps:  []spec{{Name: "app", On: "a", Check: true, Inner: one}, {Name: "restart", On: "a", Watch: []string{"app"}}},
			Rounds: []round{{}, {Changes: []change{{Kind: "busy", Step: "app", On: "a"}}}}},
	} {
		t.Run(name, func(t *testing.T) { retell(t, s) })
	}

	for name, s := range map[string]story{
		"a dry run does not vouch for an attempt that an edit has outdated": {
			Steps:  []spec{{Name: "install", On: "a", Protect: true}},
			Rounds: []round{{Changes: []change{edit("install")}}}},
		"a plan's check does not hide work that a crash left inside it": {
			Steps:  []spec{{Name: "app", On: "a", Check: true, Inner: []spec{conf, {Name: "restart", Watch: []string{"conf"}}}}},
			Rounds: []round{{Changes: []change{{Kind: "ok", Step: "conf", On: "a"}, {Kind: "ok", Step: "restart", On: "a"}}}}},
	} {
		t.Run(name, func(t *testing.T) {
			for at := range moments {
				retell(t, story{Steps: s.Steps, Rounds: append([]round{{CrashAt: at + 1, Kept: 100}}, s.Rounds...)})
			}
		})
	}
}
