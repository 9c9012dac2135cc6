package runner_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// estate is machines with state. A stage without a check is like a restart: what it
// leaves in its slot depends on its input, and on all the slots before it at that moment.
type estate struct {
	mu    sync.Mutex
	saga  saga
	call  string
	slots map[string][]slot
	jobs  map[string]*underWay

	// These are of the current run.
	command command
	dry     bool
	starts  int
	kill    func()

	// started is told of each attempt.
	started func(stage int, on, input string)
	log     []string
}

type slot struct{ input, saw string }

type underWay struct {
	stage     int
	on, input string
	state     runner.Receipt
	fails     bool
	// looks counts how often it has been found running.
	looks int
}

// write is the effect of a stage.
func (e *estate) write(slots []slot, i int, input string) {
	st := e.saga.Stages[i]
	slots[i] = slot{input: input}
	if !st.Check && !st.Protect && !e.saga.underCheck(i) {
		for _, before := range slots[:i] {
			slots[i].saw += before.input + " "
		}
	}
}

func (e *estate) end(job *underWay) {
	if job.state != runner.Running {
		return
	}
	job.state = runner.Ended
	e.write(e.slots[job.on], job.stage, job.input)
	if job.fails {
		e.slots[job.on][job.stage] = slot{input: "half done"}
	}
}

func (*estate) Syntax() plan.Syntax          { return (&world{}).Syntax() }
func (*estate) Validate(runner.Call) error   { return nil }
func (*estate) Progress(_, _, _ string)      {}
func (*estate) Message(value.Value, bool)    {}
func (e *estate) note(f string, args ...any) { e.log = append(e.log, fmt.Sprintf(f, args...)) }

func (e *estate) Finished(entry runner.Entry) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.dry {
		e.note("  %s %s@%s: %s %s", entry.Outcome, entry.Step, entry.Target, entry.Reason, entry.RanSince)
	}
}

func (*estate) Identify(context.Context, *value.Target) (string, error) {
	return "", errors.New("every machine has an id")
}

func (*estate) Resolve(_ context.Context, spec value.Value) (targets []*value.Target, _ error) {
	for _, item := range spec.(value.Array) {
		targets = append(targets, &value.Target{Name: value.Text(item), ID: "id of " + value.Text(item)})
	}
	return targets, nil
}

func (e *estate) Plan(name string, _ *plan.Plan) (*plan.Plan, error) {
	text, sub := e.saga.plans(e.call)
	if name == "sub" {
		text = sub
	}
	return plan.Parse(name, name+".yaml", []byte(text), plan.Language{Steps: []plan.Syntax{e.Syntax()}})
}

func (e *estate) Prepare(_ context.Context, call runner.Call) (runner.Work, error) {
	verb, number, _ := strings.Cut(call.Inputs.Text(runner.KindTask), " ")
	stage, err := strconv.Atoi(number)
	given := value.Reveal(call.Inputs.Hash("parameters")).(*value.Hash)
	input := value.Text(given.Get("edition")) + "(" + value.Text(given.Get("used")) + ")"
	return chore{estate: e, verb: verb, stage: stage, on: call.Target.Name, input: input}, err
}

// chore is "task: do|check STAGE". The check of -1 is that of the called plan.
type chore struct {
	*estate
	verb      string
	stage     int
	on, input string
}

func (c chore) Object() string            { return c.verb }
func (chore) ReadOnly() bool              { return false }
func (chore) Fingerprint(io.Writer) error { return nil }
func (chore) Site() string                { return "" }

func (chore) Stop(context.Context, runner.Attempt) error { return errors.New("no step has a timeout") }

func (c chore) look() *value.Hash {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := "ok"
	for i := range c.saga.Stages {
		if (i == c.stage || c.stage == -1 && c.saga.inSub(i)) && c.slots[c.on][i].input != c.saga.input(i, c.command) {
			state = "absent"
		}
	}
	return value.NewHash().Set("state", value.String(state))
}

func (c chore) Run(ctx context.Context, attempt runner.Attempt) (*value.Hash, error) {
	if c.verb == "check" {
		return c.look(), ctx.Err()
	}
	c.mu.Lock()
	if ctx.Err() == nil {
		c.starts++
		c.note("  START %d on %s with %s", c.stage, c.on, c.input)
		c.started(c.stage, c.on, c.input)
		job := &underWay{stage: c.stage, on: c.on, input: c.input, state: runner.Running, fails: c.starts == c.command.FailAt}
		c.jobs[attempt.ID] = job
		if c.starts == c.command.LoseAt {
			job.state, c.slots[c.on][c.stage] = runner.Lost, slot{input: "half done"}
		}
		if c.starts == c.command.KillAt {
			c.kill()
		}
	}
	cut := c.starts == c.command.CutAt && ctx.Err() == nil
	c.mu.Unlock()
	if cut {
		return nil, &value.Error{Kind: value.KindConnect, Msg: "the connection was lost"}
	}
	return c.Collect(ctx, attempt)
}

func (c chore) Collect(ctx context.Context, attempt runner.Attempt) (*value.Hash, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	job := c.jobs[attempt.ID]
	c.end(job)
	switch {
	case job.state == runner.Lost:
		return nil, runner.ErrLost
	case job.fails:
		return value.NewHash().Set("_error", (&value.Error{Kind: "test/failed", Msg: "it failed"}).Data()), nil
	}
	result := value.NewHash().Set("out", value.String(job.input))
	if c.saga.Stages[job.stage].Large {
		result.Set("padding", value.String(strings.Repeat("x", 3000)))
	}
	return result, nil
}

// Inspect lets work end once it has been found running a few times.
func (c chore) Inspect(ctx context.Context, attempt runner.Attempt, _ bool) (runner.Receipt, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	job := c.jobs[attempt.ID]
	if job == nil {
		return runner.Unclaimed, ctx.Err()
	}
	if !c.dry {
		job.looks++
	}
	if job.looks > 2 {
		c.end(job)
	}
	return job.state, ctx.Err()
}

func (c chore) Release(attempt runner.Attempt) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.jobs, attempt.ID)
}
