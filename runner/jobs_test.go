package runner_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"pecdm/runner"
	"pecdm/runner/journal"
	"pecdm/runner/secret"
	"pecdm/runner/value"
)

// Parameters, targets and the plan itself change between runs that fail and are
// killed. After each run that succeeds, the machines must be as a run from the
// top would have left them.
func TestModelOfJobs(t *testing.T) {
	useRapidDefaults()
	rapid.Check(t, func(rt *rapid.T) {
		s := drawSaga(rt)
		rapid.SyncTest(rt, func(rt *rapid.T) {
			if account := recite(s); account != "" {
				rt.Fatal(abridge(s, account))
			}
		})
	})
}

// These are rare among the random ones, or once broke one of the oracle's rules.
func TestSagas(t *testing.T) {
	deploy := []stage{{Name: "stop"}, {Name: "install", Uses: "version"}, {Name: "start"}, {Name: "smoke"}}
	for name, s := range map[string]saga{
		"a rollback restarts": {Stages: deploy,
			Commands: []command{{Targets: "a"}, {Targets: "a", Version: 1, FailAt: 4}, {Targets: "a"}}},
		"a job that has lost one of its targets to another starts over there": {Stages: deploy,
			Commands: []command{{Targets: "ab"}, {Targets: "a", Version: 1}, {Targets: "a"}}},
		"an edit that is reverted before the job has finished runs again": {Stages: []stage{{}, {Name: "smoke"}},
			Commands: []command{{Targets: "a", FailAt: 2}, {Targets: "a", FailAt: 2, Edits: []edit{{Kind: "edit"}}},
				{Targets: "a", Edits: []edit{{Kind: "revert"}}}}},
		"nothing starts beside a step whose lost connection was caught": {Stages: []stage{{Name: "migrate", Catch: true}, {Name: "start"}},
			Commands: []command{{Targets: "a", CutAt: 1}}},
		"a job has got past the steps inside a plan that its check found done": {
			Stages: []stage{{Name: "stop"}, {Name: "install", Uses: "version"}, {Name: "start"}, {Name: "smoke"}}, Sub: 1, SubChecked: true,
			Commands: []command{{Targets: "a"}, {Targets: "a", Fix: 1, FailAt: 3}, {Targets: "a", Fix: 1, Version: 1}}},
		"a job has got past a step that its check found done, if a later one is running": {
			Stages:   []stage{{Name: "stop"}, {Name: "install", Uses: "version", Check: true}, {Name: "start"}},
			Commands: []command{{Targets: "a"}, {Targets: "a", Fix: 1, KillAt: 2}, {Targets: "a", Fix: 1, Version: 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if account := recite(s); account != "" {
					t.Error(account)
				}
			})
		})
	}
}

// oracle judges by the machines alone.
type oracle struct {
	*estate
	journal memoryLog
	vault   *vault
	shelf   *shelf

	// done holds the input with which each stage has ended well on a target, for as long as nothing gives cause to repeat it.
	done map[place]string
	// parameters are those of the last run to have each target.
	parameters map[string]string
	// edited holds the machines that an edit of the plan may have put out of step, and warned those of which the operator was told.
	edited, warned map[string]bool
	faults         []string
}

type place struct {
	stage int
	on    string
}

type memoryLog struct{ bytes.Buffer }

func (l *memoryLog) Append(data []byte) error {
	_, err := l.Write(data)
	return err
}

func (l *memoryLog) Replace(data []byte) error {
	l.Reset()
	return l.Append(data)
}

func (o *oracle) require(holds bool, format string, args ...any) {
	if !holds {
		o.faults = append(o.faults, fmt.Sprintf(format, args...))
		o.note("VIOLATION: "+format, args...)
	}
}

// recite plays a saga, and then its last command with no more trouble. It returns an account of it if the oracle found fault.
func recite(s saga) string {
	e := &estate{saga: s, call: "sub", slots: map[string][]slot{}, jobs: map[string]*underWay{}}
	e.saga.Stages = slices.Clone(s.Stages)
	for _, name := range []string{"a", "b", "c", "lb"} {
		e.slots[name] = make([]slot, len(s.Stages))
	}
	o := &oracle{estate: e, vault: newVault(), shelf: &shelf{files: map[string][]byte{}},
		done: map[place]string{}, parameters: map[string]string{}, edited: map[string]bool{}, warned: map[string]bool{}}
	e.started = o.judgeStart
	for _, c := range s.Commands {
		if len(o.faults) == 0 {
			_ = o.obey(c) // it is meant to meet trouble
		}
	}
	last := s.Commands[len(s.Commands)-1]
	calm := command{Version: last.Version, Fix: last.Fix, Pw: last.Pw, Targets: last.Targets}
	if len(o.faults) == 0 {
		o.require(o.obey(calm) == nil, "a rerun with no trouble failed")
	}
	if len(o.faults) == 0 {
		o.require(o.obey(calm) == nil && o.starts == 0, "a finished job, run again, was not at rest")
	}
	if len(o.faults) == 0 {
		return ""
	}
	return fmt.Sprintf("%s\n\n%s\n\n%s", o.faults[0], s, strings.Join(o.log, "\n"))
}

// abridge drops each command that the fault does not need.
func abridge(s saga, account string) string {
	for i := len(s.Commands) - 1; i >= 0 && len(s.Commands) > 1; i-- {
		shorter := s
		shorter.Commands = slices.Delete(slices.Clone(s.Commands), i, i+1)
		if found := recite(shorter); found != "" {
			s, account = shorter, found
		}
	}
	return account
}

// obey gives a command, and answers its stops as an operator who has looked at the machines would.
func (o *oracle) obey(c command) error {
	for _, change := range c.Edits {
		o.apply(change)
	}
	job := runner.Job{Fresh: c.Fresh, Again: c.Again}
	for range 2*len(o.saga.Stages) + 1 {
		report, err := o.attempt(c, job)
		stop, stopped := errors.AsType[*runner.Stop](err)
		if !stopped || len(o.faults) > 0 {
			return err
		}
		c.FailAt, c.KillAt, c.LoseAt = 0, 0, 0
		job = o.answer(c, stop, report)
	}
	o.require(false, "no choice got past the stops")
	return nil
}

func (o *oracle) apply(change edit) {
	o.note("%s %d", change.Kind, change.Stage)
	renamed := func(name string) string {
		if old, was := strings.CutSuffix(name, "_x"); was || name == "" {
			return old
		}
		return name + "_x"
	}
	switch {
	case change.Stage < 0 && o.saga.SubChecked && o.saga.isRead(o.saga.Sub):
		// Its check would adopt the renamed call, which then has no value to read.
	case change.Stage < 0:
		o.call = renamed(o.call)
	case change.Kind == "rename":
		o.saga.Stages[change.Stage].Name = renamed(o.saga.Stages[change.Stage].Name)
	case o.saga.Stages[change.Stage].Protect:
	case change.Kind == "edit":
		o.saga.Stages[change.Stage].Edition++
	default:
		o.saga.Stages[change.Stage].Edition = 0
	}
	// A stage that reads the result of another has that one's name in it.
	maps.DeleteFunc(o.done, func(at place, _ string) bool {
		reads := o.saga.Stages[at.stage].Uses == "result"
		return at.stage == change.Stage || reads || change.Stage < 0 && o.saga.inSub(at.stage)
	})
	for name := range o.slots {
		o.edited[name] = true
	}
}

// answer takes, of the choices offered, those that are right for each machine.
func (o *oracle) answer(c command, stop *runner.Stop, report *runner.Report) (job runner.Job) {
	offered := func(flag, node string) (words []string) {
		for _, choice := range stop.Choices {
			for pair := range slices.Chunk(choice.Args, 2) {
				if pair[0] == flag && (pair[1] == node || strings.HasSuffix(pair[1], "@"+node)) {
					words = append(words, pair[1])
				}
			}
		}
		return words
	}
	for _, entry := range report.Entries {
		assume := offered("--assume-done", entry.Target)
		if entry.Outcome != runner.Blocked || assume == nil {
			continue
		}
		i, slots := o.saga.stageOf(entry.Step), o.slots[entry.Target]
		isThere := slots[i].input == o.saga.input(i, c) && o.saga.Stages[i].Protect
		if isThere || c.Assume && !o.saga.isRead(i) {
			o.write(slots, i, o.saga.input(i, c))
			job.AssumeDone = append(job.AssumeDone, assume...)
		} else {
			job.Redo = append(job.Redo, offered("--redo", entry.Target)...)
			job.AllowReplace = append(job.AllowReplace, offered("--allow-replace", entry.Target)...)
		}
	}
	return job
}

// attempt is a dry run, and then the real one.
func (o *oracle) attempt(c command, job runner.Job) (*runner.Report, error) {
	o.note("run version=%d fix=%d pw=%d on %s: again %t, fresh %t, %v %v %v",
		c.Version, c.Fix, c.Pw, c.Targets, job.Again, job.Fresh, job.Redo, job.AssumeDone, job.AllowReplace)
	o.forgive(c, job)
	stored := func() string { return fmt.Sprint(o.journal.String(), o.vault.entries, o.shelf.files) }
	_, err := journal.Load("journal", o.journal.Bytes(), &o.journal)
	must(err)
	before := stored()
	job.DryRun = true
	_, _ = o.execute(c, job)
	o.require(stored() == before && o.starts == 0, "a dry run changed the journal, the vault, the results or a machine")

	job.DryRun = false
	report, err := o.execute(c, job)
	o.note("  ended: %v", err)
	o.require(!strings.Contains(o.journal.String(), "hunter"), "the journal holds a secret")
	for _, data := range o.shelf.files {
		o.require(!bytes.Contains(data, []byte("hunter")), "a saved result shows a secret")
	}
	for _, entry := range report.Entries {
		o.warned[entry.Target] = o.warned[entry.Target] || entry.RanSince != ""
		i := o.saga.stageOf(entry.Step)
		if entry.Outcome == runner.Ran && entry.Target != "lb" && !o.saga.underCheck(i) {
			o.done[place{i, entry.Target}] = o.saga.input(i, c)
		}
	}
	if err == nil {
		o.judgeMachines(c)
	}
	return report, err
}

// forgive notes what gives the engine cause to repeat finished work.
func (o *oracle) forgive(c command, job runner.Job) {
	parameters := fmt.Sprint(c.Version, c.Fix, c.Pw)
	maps.DeleteFunc(o.done, func(at place, _ string) bool {
		isTarget, sameJob := strings.Contains(c.Targets, at.on), o.parameters[at.on] == parameters
		return isTarget && (!sameJob || job.Again) || job.Fresh && sameJob
	})
	for _, name := range strings.Split(c.Targets, "") {
		o.parameters[name] = parameters
	}
}

func (o *oracle) execute(c command, job runner.Job) (*runner.Report, error) {
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	o.command, o.dry, o.starts, o.kill = c, job.DryRun, 0, kill
	j, err := journal.Load("journal", bytes.Clone(o.journal.Bytes()), &o.journal)
	must(err)
	job.Root, job.Concurrency = "root", 1
	job.Plan, err = o.Plan(job.Root, nil)
	must(err)
	job.Arguments = value.NewHash().Set("targets", value.Strings(strings.Split(c.Targets, ""))).Set("version", value.Integer(c.Version)).
		Set("fix", value.Integer(c.Fix)).Set("pw", value.Sensitive{Secret: value.String(password(c.Pw))})
	secrets := &secret.Redactor{}
	env := runner.Environment{Library: o, Actions: map[string]runner.Action{runner.KindTask: o}, Machines: o, Secrets: secrets}
	report, err := runner.Run(ctx, env, job, runner.Session{Journal: j, Vault: o.vault, Results: o.shelf, Observer: o})
	for _, entry := range report.Entries {
		o.require(!strings.Contains(secrets.Text(value.Text(entry.Result)), "hunter"), "the result of %s shows a secret", entry.Step)
		needless := entry.Outcome == runner.Ran && entry.Result != nil && !entry.Read
		o.require(!needless, "the result of %s is kept in memory, and nothing reads it", entry.Step)
	}
	return report, err
}

// judgeStart holds each attempt to a reason.
func (o *oracle) judgeStart(stage int, on, input string) {
	for _, job := range o.jobs {
		o.require(job.on != on || job.state != runner.Running, "stage %d started on %s while stage %d was running", stage, on, job.stage)
	}
	o.require(input == o.saga.input(stage, o.command), "stage %d was given %s", stage, input)
	o.require(o.done[place{stage, on}] != input, "stage %d had finished on %s, and ran again", stage, on)
	o.require(!o.saga.Stages[stage].Protect || o.slots[on][stage].input != input, "stage %d is protected, and ran again on %s", stage, on)
	delete(o.done, place{stage, on})
}

// judgeMachines compares them with what a run from the top would now make of them.
// They may differ only after an edit of the plan, if the summary has warned of what it skipped.
func (o *oracle) judgeMachines(c command) {
	for _, name := range append(strings.Split(c.Targets, ""), "lb") {
		wanted := slices.Clone(o.slots[name])
		for i := range o.saga.Stages {
			if slices.Contains(o.saga.machinesOf(i, c), name) {
				o.write(wanted, i, o.saga.input(i, c))
				found := o.slots[name][i].input
				o.require(found == wanted[i].input, "stage %d on %s has %q, not %q", i, name, found, wanted[i].input)
			}
		}
		if slices.Equal(o.slots[name], wanted) {
			o.warned[name] = false
			continue
		}
		o.require(o.edited[name] && o.warned[name], "%s is %q, where a run from the top leaves %q", name, o.slots[name], wanted)
	}
}
