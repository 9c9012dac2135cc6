package runner_test

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"pecdm/runner"
	"pecdm/runner/expr"
	"pecdm/runner/internal/journaltest"
	"pecdm/runner/plan"
	"pecdm/runner/secret"
	"pecdm/runner/value"
)

// yard is the machines that a program's commands run on, and the journal that it keeps.
type yard struct {
	seed    uint64
	plans   map[string]string
	journal string
	vault   *vault

	mu sync.Mutex
	// ran counts, for each command on each machine, how often it has started.
	ran map[string]int
	// outcomes holds the receipts.
	outcomes map[string]*value.Hash
	runs     int
	faults   []string
	log      []string

	// The rest is about the run that is under way.
	mishap
	dry       bool
	dealings  int
	journaled int64
	crashed   bool
	kill      func()
	draining  chan struct{}
}

func newYard(seed uint64, plans map[string]string, journal string) *yard {
	must(os.RemoveAll(journal))
	return &yard{seed: seed, plans: plans, journal: journal, vault: newVault(), ran: map[string]int{}, outcomes: map[string]*value.Hash{}}
}

// run runs the root plan once. After a crash, the journal has only part of what was written since the last dealing.
func (s *yard) run(m mishap, dry bool) (value.Value, error) {
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	j, err := journaltest.Open(s.journal)
	must(err)
	s.mishap, s.dry, s.dealings, s.crashed, s.kill, s.draining = m, dry, 0, false, kill, make(chan struct{})
	s.journaled = s.journalSize()
	s.runs++
	s.log = append(s.log, fmt.Sprintf("run %d: %+v, dry %t", s.runs, m, dry))

	env := s.environment()
	root, err := env.Library.Plan("root", nil)
	must(err)
	job := runner.Job{Plan: root, Root: "root", DryRun: dry, Concurrency: 100}
	must(runner.Validate(ctx, env, job))
	report, err := runner.Run(ctx, env, job, runner.Session{Journal: j, Vault: s.vault, Draining: s.draining})
	for _, e := range report.Entries {
		s.log = append(s.log, fmt.Sprintf("  %s %s@%s: %s", e.Outcome, e.Step, e.Target, e.Reason))
	}
	if s.crashed {
		must(os.Truncate(s.journal, s.journaled))
		return nil, runner.ErrInterrupted
	}
	return report.Value, err
}

func (s *yard) journalSize() int64 {
	info, err := os.Stat(s.journal)
	must(err)
	return info.Size()
}

func (s *yard) environment() runner.Environment {
	env := runner.Environment{Actions: map[string]runner.Action{runner.KindCommand: s}, Machines: s, Secrets: &secret.Redactor{},
		Warn: func(string) {}}
	env.Functions = expr.Functions{"get_targets": func(ctx context.Context, args []value.Value) (value.Value, error) {
		targets, err := s.Resolve(ctx, args[0])
		all := value.Array{}
		for _, target := range targets {
			all = append(all, target)
		}
		return all, err
	}}
	// It reads otherwise in every run.
	env.Readings = map[string]runner.Reading{"peek": {Read: func(context.Context, *expr.Call, string) (value.Value, error) {
		return value.Integer(s.runs), nil
	}}}
	env.Library = scripts{texts: s.plans, language: env.Language(), parsed: &sync.Map{}}
	return env
}

// scripts is a runner.Library.
type scripts struct {
	texts    map[string]string
	language plan.Language
	parsed   *sync.Map
}

func (s scripts) Plan(name string, _ *plan.Plan) (*plan.Plan, error) {
	parse := plan.Parse
	if strings.HasPrefix(s.texts[name], "plan ") {
		parse = plan.ParsePuppet
	}
	known, _ := s.parsed.LoadOrStore(name, sync.OnceValues(func() (*plan.Plan, error) {
		return parse(name, name+".plan", []byte(s.texts[name]), s.language)
	}))
	return known.(func() (*plan.Plan, error))()
}

func (*yard) Resolve(_ context.Context, spec value.Value) (targets []*value.Target, _ error) {
	value.Walk(spec, func(part value.Value) {
		if _, isList := part.(value.Array); !isList {
			targets = append(targets, &value.Target{Name: value.Text(part), ID: value.Text(part)})
		}
	})
	return targets, nil
}

func (*yard) Identify(context.Context, *value.Target) (string, error) {
	return "", errors.New("every machine has an id")
}

func (*yard) Syntax() plan.Syntax {
	return plan.Syntax{Kind: runner.KindCommand, Keys: map[string]string{runner.KindCommand: "String"}, OnTargets: true}
}

func (*yard) Validate(runner.Call) error { return nil }

func (s *yard) Prepare(_ context.Context, call runner.Call) (runner.Work, error) {
	return order{yard: s, command: call.Inputs.Text(runner.KindCommand), on: call.Target.Name}, nil
}

// deal is each moment at which the engine touches a machine. It takes a while on the fake clock, which decides the order of things.
func (s *yard) deal(what string, effect func()) error {
	hash := fnv.New32()
	fmt.Fprint(hash, s.seed, what, time.Now().UnixNano())
	time.Sleep(time.Duration(hash.Sum32()%1000) * time.Millisecond)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dealings++
	switch {
	case s.crashed:
	case s.dealings == s.CrashAt:
		s.crashed = true
		s.journaled += (s.journalSize() - s.journaled) * int64(s.Kept) / 100
		s.kill()
	case s.dealings == s.InterruptAt:
		close(s.draining)
	}
	if s.crashed {
		return context.Canceled
	}
	s.journaled = s.journalSize()
	effect()
	return nil
}

// order is one command on one machine.
type order struct {
	*yard
	command, on string
}

func (o order) Object() string                           { return o.command }
func (order) ReadOnly() bool                             { return false }
func (order) Fingerprint(io.Writer) error                { return nil }
func (order) Site() string                               { return "" }
func (order) Stop(context.Context, runner.Attempt) error { return errors.New("no call has a timeout") }

func (o order) Run(ctx context.Context, attempt runner.Attempt) (*value.Hash, error) {
	err := o.deal("start "+o.command+o.on, func() {
		if o.dry {
			o.faults = append(o.faults, "a dry run started "+o.command)
		}
		o.outcomes[attempt.ID] = o.carryOut()
	})
	if err != nil {
		return nil, err
	}
	return o.Collect(ctx, attempt)
}

// carryOut counts only what may not happen twice. A poll asks afresh, and a failure that has not been caught is tried again.
func (o order) carryOut() *value.Hash {
	words := strings.SplitN(o.command, " ", 3)
	verb, key := words[0], words[0]+" "+words[1]+" on "+o.on
	failure := value.NewHash().Set("_error", (&value.Error{Kind: "test/failed", Msg: "it failed"}).Data())
	if verb == "doomed" || verb == "gate" && o.GatesShut {
		return failure
	}
	o.ran[key]++
	result := value.NewHash().Set("stdout", value.String(fmt.Sprint(o.ran[key])))
	switch {
	case verb == "echo":
		return result.Set("stdout", value.String(words[2]))
	case verb == "odd" && o.ran[key]%2 == 1, verb == "poll" && o.ran[key] < 3:
		return result.Merge(failure)
	}
	return result
}

func (o order) Collect(_ context.Context, attempt runner.Attempt) (result *value.Hash, err error) {
	err = o.deal("collect "+o.command+o.on, func() { result = o.outcomes[attempt.ID] })
	return result, err
}

func (o order) Inspect(_ context.Context, attempt runner.Attempt, _ bool) (receipt runner.Receipt, err error) {
	err = o.deal("inspect "+o.command+o.on, func() {
		if o.outcomes[attempt.ID] != nil {
			receipt = runner.Ended
		}
	})
	return receipt, err
}

func (o order) Release(attempt runner.Attempt) {
	_ = o.deal("release "+o.command+o.on, func() { delete(o.outcomes, attempt.ID) })
}
