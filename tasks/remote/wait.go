package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/remote/internal/shell"
)

const (
	kindWait     = "wait"
	durationType = "Variant[Numeric, String[1]]"
	// lastLook is how long a condition that is tried at the deadline may take.
	lastLook = 15 * time.Second
	// leastInterval keeps an interval of zero from flooding a machine.
	leastInterval = 100 * time.Millisecond
)

type wait struct{ *Remote }

func (wait) Syntax() plan.Syntax {
	syntax := onTargets(kindWait, map[string]string{
		kindWait:   durationType,
		"interval": "Optional[" + durationType + "]",
		"until":    "Optional[Variant[String[1], Struct[{task => String[1], Optional[parameters] => Optional[Hash]}]]]",
	})
	syntax.Refuses = []string{"check", "repair", "protect", "watch"}
	return syntax
}

func (w wait) Validate(call runner.Call) error {
	var problems []error
	for _, key := range []string{kindWait, "interval"} {
		if _, unknown := call.Inputs.Get(key).(value.Unknown); !unknown {
			_, err := plan.Duration(key, call.Inputs.Get(key))
			problems = append(problems, err)
		}
	}
	if action, inner := w.condition(call); action != nil {
		problems = append(problems, action.Validate(inner))
	}
	return errors.Join(problems...)
}

// condition is the step's 'until' as a command or a task, or nil.
func (w wait) condition(call runner.Call) (runner.Action, runner.Call) {
	inputs := value.NewHash().Set("run_as", call.Inputs.Get("run_as"))
	switch until := call.Inputs.Get("until").(type) {
	case value.String:
		call.Inputs = inputs.Set(runner.KindCommand, until)
		return command(w), call
	case *value.Hash:
		call.Inputs = inputs.Merge(until)
		return task(w), call
	}
	return nil, call
}

func (w wait) Prepare(ctx context.Context, call runner.Call) (runner.Work, error) {
	limit, limitErr := plan.Duration(kindWait, call.Inputs.Get(kindWait))
	interval, err := plan.Duration("interval", call.Inputs.Get("interval"))
	if err := errors.Join(limitErr, err); err != nil {
		return nil, err
	}
	v := poll{call: call, user: w.on(call).user, limit: limit, pause: shell.Backoff()}
	if call.Inputs.Has("interval") {
		v.pause = func() time.Duration { return max(interval, leastInterval) }
	}
	if action, inner := w.condition(call); action != nil {
		v.until, err = action.Prepare(ctx, inner)
	}
	return direct{onMachine: w.on(call), object: limit.String(), readOnly: true, run: v.run}, err
}

// poll is a wait for one target.
type poll struct {
	call  runner.Call
	user  shell.User
	limit time.Duration
	pause func() time.Duration
	// until is nil when an answer is enough.
	until runner.Work
}

func (v poll) run(ctx context.Context) (*value.Hash, error) {
	deadline, announced := time.Now().Add(v.limit), ""
	for {
		var result *value.Hash
		awaited := "it to answer"
		err := v.user.Ping(ctx)
		switch {
		case err == nil && v.until == nil:
			return value.NewHash().Set("reason", value.String("it answers")), nil
		case err == nil:
			if result, err = v.try(ctx, deadline); err == nil && (!result.Has("_error") || v.call.DryRun) {
				return result, nil
			}
			awaited = v.until.Object() + " to succeed"
		case !shell.MayPass(err) || v.call.DryRun:
			return nil, &value.Error{Kind: value.AsError(err, value.KindConnect).Kind, Msg: "unreachable: " + err.Error()}
		}
		switch late := time.Now().After(deadline); {
		case late && err != nil:
			return nil, &value.Error{Kind: value.KindConnect, Msg: fmt.Sprintf("unreachable after %s: %v", v.limit, err)}
		case late:
			unmet := value.ErrorFromData(result.Hash("_error"))
			unmet.Msg = fmt.Sprintf("after %s: %s", v.limit, unmet.Msg)
			return withError(result, unmet), nil
		case awaited != announced:
			v.call.Say(fmt.Sprintf("waiting up to %s for %s", time.Until(deadline).Round(time.Second), awaited))
			announced = awaited
		}
		if err := runner.Pause(ctx, v.call.Draining, min(v.pause(), time.Until(deadline))); err != nil {
			return nil, err
		}
	}
}

// try tries the condition once. The machine may go down under it, so that an
// error is no reason to stop waiting.
func (v poll) try(ctx context.Context, deadline time.Time) (*value.Hash, error) {
	limited, cancel := context.WithDeadline(ctx, deadline.Add(lastLook))
	defer cancel()
	result, err := v.until.Run(limited, runner.Attempt{})
	if err != nil && limited.Err() != nil {
		err = fmt.Errorf("%s did not end", v.until.Object())
	}
	return result, err
}
