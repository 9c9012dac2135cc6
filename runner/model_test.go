package runner_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"pecdm/runner"
	"pecdm/runner/internal/journaltest"
	"pecdm/runner/plan"
	"pecdm/runner/secret"
)

// The real engine and journal are put through random stories, and the model
// judges all that they do. -rapid.seed and -rapid.checks give others, and more.
func TestModel(t *testing.T) {
	useRapidDefaults()
	dir := quickDir(t)
	rapid.Check(t, func(rt *rapid.T) {
		s := drawStory(rt)
		rapid.SyncTest(rt, func(rt *rapid.T) {
			if account := tell(s, dir); account != "" {
				rt.Fatal(shorten(s, dir, account))
			}
		})
	})
}

// useRapidDefaults makes a run repeatable and short, unless flags say otherwise.
func useRapidDefaults() {
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, v := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.nofailfile": "true", "rapid.shrinktime": "1s"} {
		if !given[name] {
			must(flag.Set(name, v))
		}
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// quickDir is in memory where that can be had, since every record is synced.
func quickDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "pecdm-model-")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { must(os.RemoveAll(dir)) })
	return dir
}

func retell(t *testing.T, s story) {
	dir := quickDir(t)
	synctest.Test(t, func(t *testing.T) {
		if account := tell(s, dir); account != "" {
			t.Error(account)
		}
	})
}

// tell plays a story, and then reruns with no more faults until all is done.
// It returns an account of it if the model found fault.
func tell(s story, dir string) string {
	w := &world{seed: s.Seed, nodes: map[string]*node{}, parsed: map[string]*plan.Plan{}, machines: map[string]*machine{},
		journal: filepath.Join(dir, "journal"), vault: newVault()}
	must(os.RemoveAll(w.journal))
	w.steps = grow(s.Steps, nil, w.nodes)
	for _, name := range []string{"a", "b", "c"} {
		w.machines[name] = newMachine(name, 0)
	}
	m := &model{world: w, histories: map[unit]*history{}, inFlight: map[string]unit{}, through: map[string]bool{}}
	w.model = m

	var err error
	for _, r := range s.Rounds {
		if len(m.violations) > 0 {
			break
		}
		for _, c := range r.Changes {
			w.undergo(c)
		}
		job := runner.Job{Fresh: r.Fresh, Redo: strings.Fields(r.Redo)}
		if stop, stopped := errors.AsType[*runner.Stop](err); stopped && r.Choice > 0 {
			w.choose(&job, stop.Choices[min(r.Choice, len(stop.Choices))-1])
		}
		err = w.play(r, job)
	}
	w.converge()
	if len(m.violations) == 0 {
		return ""
	}
	return fmt.Sprintf("%s\n\n%s\n\n%s", m.violations[0], s, strings.Join(w.log, "\n"))
}

// converge does as an operator would: reruns, and takes each stop's first choice.
func (w *world) converge() {
	var job runner.Job
	m, stops := w.model, map[string]bool{}
	for failures := 0; len(m.violations) == 0; {
		err := w.play(round{}, job)
		stop, stopped := errors.AsType[*runner.Stop](err)
		switch {
		case stopped:
			m.require(!stops[stop.Msg], "its choice did not get past the stop: %s", stop.Msg)
			stops[stop.Msg] = true
			w.choose(&job, stop.Choices[0])
		case m.inherited:
			// What an earlier run started may turn out to have failed.
		case err != nil:
			// Only a plan step's check can tell that its unchecked steps' work has gone.
			failures++
			m.require(strings.Contains(err.Error(), "absent") && failures <= len(w.steps), "a rerun with no fault failed: %v", err)
			// The next command, as pecdm prints it, has no --redo of what has been tried.
			job.Redo, stops = nil, map[string]bool{}
		case len(job.Redo)+len(job.AllowReplace) > 0:
			job, stops = runner.Job{}, map[string]bool{}
		default:
			err = w.play(round{}, job)
			m.require(err == nil && len(m.ran)+len(m.repaired) == 0, "a finished plan, run again, was not at rest: %v", err)
			return
		}
	}
}

func (w *world) choose(job *runner.Job, choice runner.Choice) {
	flags := map[string]*[]string{"--redo": &job.Redo, "--assume-done": &job.AssumeDone, "--allow-replace": &job.AllowReplace}
	for pair := range slices.Chunk(choice.Args, 2) {
		*flags[pair[0]] = append(*flags[pair[0]], pair[1])
	}
	if len(choice.Args) == 0 {
		for _, m := range w.machines {
			maps.DeleteFunc(m.things, func(_, thing string) bool { return thing == "conflict" })
		}
	}
}

// play is a dry run, and then the real one.
func (w *world) play(r round, job runner.Job) error {
	m := w.model
	m.outcomes, m.ran, m.repaired = map[unit]runner.Outcome{}, map[unit]bool{}, map[unit]bool{}
	m.granted(job)
	w.note("dry run: redo %v, assume %v, replace %v, fresh %t, away %q", job.Redo, job.AssumeDone, job.AllowReplace, job.Fresh, r.Away)
	// The dry run is given a journal that can be written. Opening one mends a torn end, so that comes first.
	_, err := journaltest.Open(w.journal)
	must(err)
	before, _ := os.ReadFile(w.journal)
	secrets := maps.Clone(w.vault.entries)
	job.DryRun = true
	forecast, foreseen := w.execute(round{Away: r.Away}, job)
	after, _ := os.ReadFile(w.journal)
	m.require(slices.Equal(before, after), "a dry run changed the journal")
	m.require(maps.Equal(secrets, w.vault.entries), "a dry run changed the vault")

	w.note("real run")
	job.DryRun, m.inherited = false, false
	report, err := w.execute(r, job)
	if w.run.crashed {
		must(os.Truncate(w.journal, w.run.journaled))
		return runner.ErrInterrupted
	}
	failed := slices.ContainsFunc(report.Entries, func(e runner.Entry) bool { return e.Outcome == runner.Failed })
	if err == nil {
		m.succeeded()
	}
	if len(r.Fates) == 0 && r.InterruptAt == 0 && !failed && !w.run.troubled {
		unsure := slices.ContainsFunc(forecast.Entries, func(e runner.Entry) bool { return e.Outcome == runner.Unknown })
		m.require(err == nil == (foreseen == nil) || unsure && err != nil, "the dry run ended with %v, and the real one with %v", foreseen, err)
		if err == nil {
			m.foretold(forecast)
		}
	}
	return err
}

func (w *world) execute(r round, job runner.Job) (*runner.Report, error) {
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	j, err := journaltest.Open(w.journal)
	must(err)
	defer j.Close()
	w.run = &process{round: r, dry: job.DryRun, kill: kill, draining: make(chan struct{})}
	if info, err := os.Stat(w.journal); err == nil {
		w.run.journaled = info.Size()
	}
	job.Root, job.Concurrency = "root", 100
	job.Plan, err = w.Plan(job.Root, nil)
	must(err)
	env := runner.Environment{Library: w, Actions: map[string]runner.Action{runner.KindTask: w}, Machines: w, Secrets: &secret.Redactor{}}
	report, err := runner.Run(ctx, env, job, runner.Session{Journal: j, Vault: w.vault, Observer: w, Draining: w.run.draining})
	_ = w.deal("leaving", "", func() error { return nil })
	w.note("  ended: %v", err)
	return report, err
}

// undergo is an edit of the plan, drift, or what becomes of a machine between runs.
func (w *world) undergo(c change) {
	w.note("%s %s@%s", c.Kind, c.Step, c.On)
	n, m := w.nodes[c.Step], w.machines[c.On]
	if n == nil {
		return
	}
	switch c.Kind {
	case "edit":
		n.Version++
	case "toggle":
		n.Off = !n.Off
	case "retarget":
		if top := n.top(); !strings.Contains(top.On, c.On) {
			top.On += c.On
			w.model.widened(top.machines())
		} else if len(top.On) > 1 {
			top.On = strings.ReplaceAll(top.On, c.On, "")
		}
	case "finish", "reboot":
		for _, r := range m.receipts {
			if c.Kind == "reboot" && r.state == runner.Running {
				r.fate = lostHalfWay
			}
			w.end(m, r)
		}
	case "replace":
		w.machines[c.On] = newMachine(c.On, w.model.tick())
		maps.DeleteFunc(w.model.inFlight, func(_ string, u unit) bool { return u.on == c.On })
		for name := range w.nodes {
			w.model.of(unit{name, c.On}).onMachine = onMachine{}
		}
	case "busy":
		m.busy[c.Step] = 2
	default:
		// With no check of its own, nothing can show that protected work has gone.
		if n.Check || !n.protected() && c.Kind != "broken" && c.Kind != "conflict" {
			m.things[c.Step] = c.Kind
		}
	}
}

// shorten drops each round, change and last step that the fault does not need.
// That gets further in a moment than rapid's shrinking does in a minute.
func shorten(s story, dir, account string) string {
	try := func(shorter story) {
		if found := tell(shorter, dir); found != "" {
			s, account = shorter, found
		}
	}
	for i := len(s.Rounds) - 1; i >= 0; i-- {
		for j := len(s.Rounds[i].Changes) - 1; j >= 0; j-- {
			rounds := slices.Clone(s.Rounds)
			rounds[i].Changes = slices.Delete(slices.Clone(rounds[i].Changes), j, j+1)
			try(story{s.Steps, rounds, s.Seed})
		}
		try(story{s.Steps, slices.Delete(slices.Clone(s.Rounds), i, i+1), s.Seed})
	}
	for i := len(s.Steps) - 1; i > 0; i-- {
		try(story{s.Steps[:i], s.Rounds, s.Seed})
	}
	return account
}
