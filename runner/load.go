package runner

import (
	"context"
	"slices"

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
	id, err := machineID(ctx, u)
	if err != nil {
		return nil, work, err
	}
	nature := ledger.Nature{Label: in.label, Checked: u.checker.exists(), Untargeted: u.target == nil}
	if converging, ok := u.work.(Converging); ok {
		nature.Subject = converging.Subject()
	}
	record, err := u.run.job.Load(ledger.Unit{Site: u.site(), MachineID: id, Names: u.names(), Nature: nature, Work: work,
		Protect: in.controls.Protect && u.work != nil, InUse: func(name string) bool { return namesAnother(u, name) }})
	if err != nil {
		return nil, work, err
	}
	u.run.receipts.serve(u, record)
	return record, work, nil
}

// namesAnother reports whether a name that has had this unit's machine id is
// another machine's. Clones share their host keys, so one that is still in use is.
func namesAnother(u *unit, name string) bool {
	if u.target != nil && u.target.ID != "" {
		return false
	}
	listed := u.run.env.Listed
	if name == localhost || listed != nil && listed(name) {
		return true
	}
	return slices.ContainsFunc(u.request.targets, func(t *value.Target) bool { return t != nil && t.String() == name })
}

func machineID(ctx context.Context, u *unit) (string, error) {
	env := u.run.env
	switch {
	case u.target == nil:
		return "local", nil
	case u.target.ID != "":
		return u.target.ID, nil
	}
	shown, err := env.Machines.Identify(ctx, u.target)
	if err != nil || env.Recognise == nil {
		return shown, err
	}
	return u.run.ledger.MachineID(u.name(), shown, func(earlier []string) (string, error) { return env.Recognise(ctx, u.target, earlier) })
}
