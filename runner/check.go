package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pecdm/runner/internal/decision"
	"pecdm/runner/value"
)

// busyLimit is how long a busy check is waited for when the step has no timeout.
const busyLimit = 30 * time.Minute

// probe is a step's check or repair on one target.
type probe struct {
	kind   string
	inputs *value.Hash
	work   Work
}

// newProbe turns the value of a check or repair into a command or a task. It runs as the step does.
func newProbe(v value.Value, step *value.Hash) (*probe, error) {
	var p probe
	switch v := v.(type) {
	case value.String, value.Sensitive, value.Unknown:
		p.kind, p.inputs = KindCommand, value.NewHash().Set(KindCommand, v)
		if step.Has("env_vars") {
			p.inputs.Set("env_vars", step.Get("env_vars"))
		}
	case *value.Hash:
		p.kind, p.inputs = KindTask, v.Merge(nil)
		if v.Has("with") && v.Len() == 1 && step.Has(KindTask) {
			p.inputs = value.NewHash().Set(KindTask, step.Get(KindTask)).Set("parameters", laidOver(step.Get("parameters"), v.Get("with")))
		} else if !v.Has(KindTask) {
			return nil, errors.New("a check or repair that is a map needs 'task' or, on a task step, 'with'")
		}
	default:
		return nil, fmt.Errorf("a check or repair must be a command or a map with 'task', not %s", value.TypeName(v))
	}
	if step.Has("run_as") {
		p.inputs.Set("run_as", step.Get("run_as"))
	}
	return &p, nil
}

// laidOver merges two maps. If either is anything else, it is passed on for the task to report or to wait for.
func laidOver(under, over value.Value) value.Value {
	merged := value.NewHash()
	for _, layer := range []value.Value{under, over} {
		hash, isMap := layer.(*value.Hash)
		if layer != nil && !isMap {
			return layer
		}
		merged = merged.Merge(hash)
	}
	return merged
}

// finding is a Finding, or why there is none.
type finding struct {
	Finding
	err error
}

func (f finding) String() string {
	if f.Reason == "" {
		return string(f.State)
	}
	return fmt.Sprintf("%s (%s)", f.State, f.Reason)
}

func noAnswer(err error) finding {
	return finding{Finding: Finding{State: decision.NoAnswer}, err: err}
}

// checker asks a unit's check: the step's, or the work's own. Either may be nil.
type checker struct {
	unit  *unit
	probe *probe
	own   SelfChecking
}

func (c checker) exists() bool { return c.probe != nil || c.own != nil }

func (c checker) check(ctx context.Context) finding {
	if c.own != nil {
		found, err := within(ctx, c.unit.request.scope.controls.Timeout, c.own.Check)
		if err != nil {
			return noAnswer(err)
		}
		return finding{Finding: found}
	}
	if c.probe == nil {
		return finding{}
	}
	result, err := c.unit.runTransient(ctx, c.probe.work)
	if err != nil {
		return noAnswer(err)
	}
	if c.probe.kind == KindCommand {
		return commandFinding(result)
	}
	return taskFinding(c.probe.work.Object(), result)
}

// checkWhenIdle is check, waiting out a busy answer. It has a verdict only
// if the waiting failed.
func (c checker) checkWhenIdle(ctx context.Context) (finding, verdict) {
	wait := c.newWaiter()
	for {
		found := c.check(ctx)
		if found.State != decision.Busy {
			return found, verdict{}
		}
		if v := wait.pause(ctx, found); v.reached() {
			return found, v
		}
	}
}

// confirm runs the step's check after the work. It has no verdict if that says ok, or if there is none.
func (c checker) confirm(ctx context.Context) verdict {
	if c.probe == nil {
		return verdict{}
	}
	found, v := c.checkWhenIdle(ctx)
	switch {
	case v.reached() || found.State == decision.OK:
		return v
	case found.err != nil:
		return c.unit.halted(ctx, found.err)
	}
	return c.unit.failed(failure("pecdm/check-failed", "it ran, but its check then said %s", found))
}

func checkFailed(format string, args ...any) finding {
	return noAnswer(&value.Error{Kind: "pecdm/check-failed", Msg: fmt.Sprintf(format, args...)})
}

func commandFinding(result *value.Hash) finding {
	const notFound, lastAnswer = 127, 125
	code, exited := result.Get("exit_code").(value.Integer)
	switch {
	case !exited:
		return checkFailed("its check failed: %s", result.Hash("_error").Text("msg"))
	case code == 0:
		return finding{Finding: Finding{State: decision.OK}}
	case code <= lastAnswer:
		return finding{Finding: Finding{State: decision.Absent, Reason: fmt.Sprint("exit ", code)}}
	case code == notFound:
		return checkFailed("its check could not run (exit 127: %s); to test whether a program is installed, use 'command -v NAME'",
			firstLine(result.Text("stderr")))
	}
	return checkFailed("its check failed with exit %d, which is no answer: %s", code, firstLine(result.Text("stderr")))
}

func taskFinding(task string, result *value.Hash) finding {
	if result.Has("_error") {
		return checkFailed("its check, %s, failed: %s", task, result.Hash("_error").Text("msg"))
	}
	state := decision.Check(result.Text("state"))
	if !slices.Contains([]State{decision.OK, decision.Absent, decision.Partial, decision.Broken, decision.Busy, decision.Conflict}, state) {
		return checkFailed("its check, %s, must print a JSON object whose 'state' is ok, absent, partial, broken, busy or conflict, "+
			"not %.200s", task, value.JSON(result))
	}
	return finding{Finding: Finding{State: state, Reason: strings.TrimSpace(result.Text("reason")), Mend: result.Text("mend")}}
}

// waiter paces the checks of something that is busy.
type waiter struct {
	unit         *unit
	limit, delay time.Duration
	started      time.Time
	reason       string
}

func (c checker) newWaiter() *waiter {
	return &waiter{unit: c.unit, limit: cmp.Or(c.unit.request.scope.controls.Timeout, busyLimit), delay: 200 * time.Millisecond}
}

// pause has no verdict if the check is to be asked again.
func (p *waiter) pause(ctx context.Context, found finding) verdict {
	u, reason := p.unit, cmp.Or(found.Reason, "its check says busy")
	if u.run.options.DryRun {
		return verdict{outcome: Unknown, reason: "would wait: " + reason}
	}
	if p.started.IsZero() {
		p.started = time.Now()
	}
	if time.Since(p.started) >= p.limit {
		return u.failed(failure("pecdm/timeout", "still busy after %s: %s", p.limit, reason))
	}
	if reason != p.reason {
		u.say("waiting: " + reason)
		p.reason = reason
	}
	if err := Pause(ctx, u.run.session.Draining, p.delay); err != nil {
		return u.halted(ctx, err)
	}
	p.delay = min(p.delay*3/2, 5*time.Second)
	return verdict{}
}
