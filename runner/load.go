package runner

import (
	"context"
	"slices"
	"sync"

	"pecdm/runner/internal/ledger"
	"pecdm/runner/value"
)

// load identifies a unit's machine and its work, and reads what the ledger has on them.
func load(ctx context.Context, u *unit) (*ledger.Record, ledger.Stamp, error) {
	in := u.request.scope
	work, err := u.stamp(ctx)
	if err != nil {
		return nil, work, err
	}
	id, err := u.run.machineID(ctx, u.target)
	if err != nil {
		return nil, work, err
	}
	nature := ledger.Nature{Label: in.label, Checked: u.checker.exists(), Untargeted: u.untargeted(), Subject: subjectOf(u.work),
		Place: u.call.place, WritesHere: in.inCode && u.writesHere()}
	record, err := u.run.job.Load(ledger.Unit{Site: u.site(), MachineID: id, Names: u.names(), Nature: nature, Work: work,
		Protect: in.controls.Protect && u.work != nil, InUse: func(name string) bool { return namesAnother(ctx, u, name) }})
	if err != nil {
		return nil, work, err
	}
	u.run.receipts.serve(u, record)
	return record, work, nil
}

// namesAnother reports whether a name that has had this unit's machine id is
// another machine's. Clones share their host keys, so one that is still in use is.
func namesAnother(ctx context.Context, u *unit, name string) bool {
	if u.target != nil && u.target.ID != "" {
		return false
	}
	if name == localhost || slices.ContainsFunc(u.request.targets, func(t *value.Target) bool { return t != nil && t.String() == name }) {
		return true
	}
	listed := u.run.env.Listed
	if listed == nil || !listed(name) {
		return false
	}
	return u.target == nil || listed(u.target.Name) || !isAddressOf(ctx, u, name)
}

// isAddressOf reports whether the unit's target has the host and port of the inventory's target of that name.
func isAddressOf(ctx context.Context, u *unit, name string) bool {
	named, err := u.run.env.Machines.Resolve(ctx, value.String(name))
	if err != nil || len(named) != 1 {
		return false
	}
	own, other := u.target.Settings, named[0].Settings
	return own.Text("host") != "" && own.Text("host") == other.Text("host") && own.Get("port") == other.Get("port")
}

// machineID returns what checkpoints know a target's machine by. It may connect.
func (r *run) machineID(ctx context.Context, target *value.Target) (string, error) {
	id, err := r.askMachineID(ctx, target)
	if err != nil {
		return "", err
	}
	return id, r.replay.confirmMachine(target, id)
}

func (r *run) askMachineID(ctx context.Context, target *value.Target) (string, error) {
	switch {
	case target == nil:
		return "local", nil
	case target.ID != "":
		return target.ID, nil
	}
	shown, err := r.env.Machines.Identify(ctx, target)
	if err != nil || r.env.Recognise == nil {
		return shown, err
	}
	recognise := func(earlier []string) (string, error) { return r.env.Recognise(ctx, target, earlier) }
	return r.ledger.MachineID(target.String(), shown, recognise)
}

// identifyAll is a ledger.Identify. A machine that does not answer is left for the steps that need it to report.
func (r *run) identifyAll(ctx context.Context, names []string, targets map[string]*value.Target) map[string]string {
	var (
		asking sync.WaitGroup
		mu     sync.Mutex
	)
	ids := map[string]string{}
	for _, name := range names {
		target := targets[name]
		if target.Presence != value.Running || r.interruption(ctx) != nil {
			continue
		}
		r.inTurn(ctx, &asking, target, func() {
			id, err := r.machineID(ctx, target)
			if err != nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			ids[name] = id
		})
	}
	asking.Wait()
	return ids
}
