package runner_test

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
)

// world is the machines, and all else outside the engine.
type world struct {
	mu       sync.Mutex
	seed     uint64
	steps    []*node
	nodes    map[string]*node
	parsed   map[string]*plan.Plan
	machines map[string]*machine
	model    *model
	run      *process
	// journal is the path of the real one.
	journal string
	vault   *vault
	log     []string
}

type machine struct {
	name, id string
	// things holds what each step's check would say; nothing is "absent".
	things   map[string]string
	busy     map[string]int
	receipts map[string]*receipt
}

type receipt struct {
	unit
	state  runner.Receipt
	fate   fate
	repair bool
	looks  int
}

// process is one run of the engine.
type process struct {
	round
	dry      bool
	dealings int
	// journaled is the journal's size at the last dealing. After a crash, the rest is cut off.
	journaled int64
	crashed   bool
	// troubled is set once any work that it waited for has gone wrong.
	troubled bool
	kill     func()
	draining chan struct{}
}

func newMachine(name string, generation int) *machine {
	return &machine{name: name, id: fmt.Sprint(name, generation), things: map[string]string{}, busy: map[string]int{}, receipts: map[string]*receipt{}}
}

func (w *world) note(format string, args ...any) { w.log = append(w.log, fmt.Sprintf(format, args...)) }

// deal is each moment at which the engine touches the world. It takes a while
// on the fake clock, which decides the order of things. A crash here keeps any
// part of what was journaled since the last one, so crashes fall before,
// within and after every write. Nothing that the engine does afterwards counts.
func (w *world) deal(what, on string, effect func() error) error {
	hash := fnv.New32()
	fmt.Fprint(hash, w.seed, what, on, time.Now().UnixNano())
	time.Sleep(time.Duration(hash.Sum32() % 1_000_000))
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.run
	if p.dealings++; !p.crashed && p.CrashAt > 0 {
		info, err := os.Stat(w.journal)
		if err != nil {
			panic(err)
		}
		if p.crashed = p.dealings == p.CrashAt; p.crashed {
			w.note("CRASH before %s %s, with %d%% of %d new bytes", what, on, p.Kept, info.Size()-p.journaled)
			p.journaled += (info.Size() - p.journaled) * int64(p.Kept) / 100
			p.kill()
		} else {
			p.journaled = info.Size()
		}
	}
	if p.dealings == p.InterruptAt {
		w.note("Ctrl-C")
		close(p.draining)
	}
	switch {
	case p.crashed:
		return context.Canceled
	case on != "" && strings.Contains(p.Away, on):
		return &value.Error{Kind: value.KindConnect, Msg: on + " does not answer"}
	}
	return effect()
}

// end lets running work come to its fate.
func (w *world) end(m *machine, r *receipt) {
	if r.state != runner.Running {
		return
	}
	r.state = runner.Ended
	if r.fate >= lostEarly && r.fate <= lostWhenDone {
		r.state = runner.Lost
	}
	switch thing := m.things[r.step]; {
	case r.repair:
		if r.fate == succeeds && thing == "broken" {
			m.things[r.step] = "ok"
		}
	case r.fate == succeeds || r.fate == lostWhenDone:
		m.things[r.step] = "ok"
	case r.fate == failsHalfWay || r.fate == lostHalfWay:
		m.things[r.step] = "partial"
	}
	w.model.ended(r)
}

// look is a check. A plan step's passes when all that its steps make is there.
func (w *world) look(m *machine, n *node) string {
	if m.busy[n.Name] > 0 {
		if !w.run.dry {
			m.busy[n.Name]--
		}
		return "busy"
	}
	if thing := m.things[n.Name]; thing != "" && (n.children == nil || thing == "broken" || thing == "conflict") {
		return thing
	}
	if slices.ContainsFunc(n.leaves(), func(leaf *node) bool { return !leaf.Off && !leaf.ReadOnly && m.things[leaf.Name] != "ok" }) {
		return "absent"
	}
	return "ok"
}

// The world is the engine's one kind of step: "task: do|check|repair STEP".

func (*world) Syntax() plan.Syntax {
	return plan.Syntax{Kind: runner.KindTask, Keys: map[string]string{runner.KindTask: "String", "parameters": "Optional[Hash]"}, OnTargets: true}
}

func (*world) Validate(runner.Call) error { return nil }

func (w *world) Prepare(_ context.Context, call runner.Call) (runner.Work, error) {
	verb, step, _ := strings.Cut(call.Inputs.Text(runner.KindTask), " ")
	return work{world: w, verb: verb, unit: unit{step, call.Target.Name}, machine: w.machines[call.Target.Name]}, nil
}

func (w *world) Resolve(_ context.Context, spec value.Value) (targets []*value.Target, _ error) {
	for _, item := range spec.(value.Array) {
		target, resolved := item.(*value.Target)
		if !resolved {
			target = &value.Target{Name: value.Text(item), ID: w.machines[value.Text(item)].id}
		}
		targets = append(targets, target)
	}
	return targets, nil
}

func (*world) Identify(context.Context, *value.Target) (string, error) {
	return "", errors.New("every machine has an id")
}

// Plan writes out and parses the root plan, or the one that a step calls.
func (w *world) Plan(name string, _ *plan.Plan) (_ *plan.Plan, err error) {
	text, steps := "steps:\n", w.steps
	if caller := w.nodes[name]; caller != nil {
		text, steps = "parameters: {targets: {type: TargetSpec}}\nsteps:\n", caller.children
	}
	for _, n := range steps {
		targets := "$targets"
		if n.parent == nil {
			targets = "[" + strings.Join(n.machines(), ", ") + "]"
		}
		text += n.yaml(targets)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.parsed[text] == nil {
		w.parsed[text], err = plan.Parse(name, name+".yaml", []byte(text), plan.Language{Steps: []plan.Syntax{w.Syntax()}})
	}
	return w.parsed[text], err
}

func (*world) Progress(string, string, string) {}
func (*world) Message(value.Value, bool)       {}

func (w *world) Finished(entry runner.Entry) {
	_ = w.deal("reporting "+entry.Step+entry.Target, "", func() error {
		w.note("  %s %s@%s: %s", entry.Outcome, entry.Step, entry.Target, entry.Reason)
		if !w.run.dry {
			w.model.reported(entry)
		}
		return nil
	})
}

type work struct {
	*world
	unit
	verb    string
	machine *machine
}

func (k work) Object() string            { return k.verb + " " + k.step }
func (work) ReadOnly() bool              { return false }
func (work) Fingerprint(io.Writer) error { return nil }

// Site is asked for as an attempt is planned, which is all that the world can know of an intent.
func (k work) Site() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.verb == "do" && !k.run.crashed {
		k.model.intended(k.unit)
	}
	return ""
}

// touch is a dealing that changes the machine.
func (k work) touch(what string, effect func()) error {
	return k.deal(what+" "+k.Object(), k.on, func() error {
		k.model.require(!k.run.dry, "a dry run was %s %v", what, k.unit)
		effect()
		return nil
	})
}

func (k work) Run(ctx context.Context, attempt runner.Attempt) (result *value.Hash, err error) {
	if attempt.ID == "" {
		err = k.deal(k.Object(), k.on, func() error {
			n := k.nodes[k.step]
			k.model.require(k.verb == "check" || n.ReadOnly, "%v ran with no receipt", k.unit)
			result = value.NewHash()
			if k.verb == "check" {
				result.Set("state", value.String(k.look(k.machine, n)))
			}
			if !k.run.dry {
				k.model.looked(k.unit, result.Text("state"))
			}
			return nil
		})
		return result, err
	}
	// From here the start is on its way, and only a fence can keep it from arriving some day.
	if err := k.touch("sending", func() { k.model.sent(k.unit, attempt.ID) }); err != nil {
		return nil, err
	}
	err = k.touch("claiming", func() {
		r := &receipt{unit: k.unit, state: runner.Running, repair: k.verb == "repair"}
		if len(k.run.Fates) > 0 {
			r.fate, k.run.Fates = k.run.Fates[0], k.run.Fates[1:]
		}
		k.note("  START %s on %s, fate %d", k.Object(), k.on, r.fate)
		if r.fate == cutOff {
			r.fate, k.run.Away = succeeds, k.run.Away+k.on
		}
		k.model.started(r, attempt.ID)
		k.machine.receipts[attempt.ID] = r
	})
	if err != nil {
		return nil, err
	}
	return k.Collect(ctx, attempt)
}

func (k work) Collect(_ context.Context, attempt runner.Attempt) (result *value.Hash, err error) {
	var r *receipt
	err = k.touch("collecting", func() {
		r = k.machine.receipts[attempt.ID]
		underWay := r.state == runner.Running
		k.end(k.machine, r)
		// No dry run can know that a repair which is under way will not help.
		k.run.troubled = k.run.troubled || r.fate != succeeds || underWay && r.repair && k.machine.things[k.step] != "ok"
	})
	switch {
	case err != nil:
		return nil, err
	case r.state == runner.Lost:
		return nil, runner.ErrLost
	case r.fate != succeeds:
		return value.NewHash().Set("_error", (&value.Error{Kind: "test/failed", Msg: "it failed"}).Data()), nil
	}
	return value.NewHash(), nil
}

func (k work) Inspect(_ context.Context, attempt runner.Attempt, fence bool) (state runner.Receipt, err error) {
	err = k.deal("inspecting "+k.Object(), k.on, func() error {
		k.model.require(!fence || !k.run.dry, "a dry run fenced %v", k.unit)
		if r := k.machine.receipts[attempt.ID]; r != nil {
			if !k.run.dry {
				r.looks++
			}
			// Work that is waited for comes to an end.
			if r.looks > 3 {
				k.end(k.machine, r)
			}
			state = r.state
			k.model.inherited = k.model.inherited || state == runner.Running || state == runner.Ended && r.unit == k.unit
		} else if fence {
			k.model.fenced(attempt.ID)
		}
		return nil
	})
	return state, err
}

func (work) Stop(context.Context, runner.Attempt) error { return errors.New("no step has a timeout") }

func (k work) Release(attempt runner.Attempt) {
	_ = k.touch("releasing", func() {
		r := k.machine.receipts[attempt.ID]
		k.model.require(r == nil || r.state != runner.Running, "the receipt of %v was released while it ran", k.unit)
		delete(k.machine.receipts, attempt.ID)
	})
}
