package runner

import (
	"context"
	"math/rand/v2"
	"path"
	"slices"
	"time"

	"pecdm/runner/expr"
	"pecdm/runner/internal/ledger"
	"pecdm/runner/value"
)

// Reading is a function whose answer may differ the next time, such as one that reads a file.
// A plan in the Puppet language gets the same answer again for as long as its job lasts.
type Reading struct {
	// Read is given the folder of the plan that calls it. It changes nothing.
	Read func(ctx context.Context, call *expr.Call, dir string) (value.Value, error)
	// Asks is set if the operator gives the answer, so that it cannot be read again just to compare.
	Asks bool
	// Files is set if its first argument names a file, which the plan may itself write.
	Files bool
}

// reading is one that the code has come to.
type reading struct {
	*branch
	call *expr.Call
	in   scope
	site ledger.Site
	// waits is set for a pause or a poll, which is there for the sake of the calls before it. It lapses if one of those runs again.
	waits bool
}

func (b *branch) newReading(call *expr.Call, kind string, about value.Value) reading {
	in := b.at(call)
	key := b.numbered(in, kind, b.digest(value.String(in.loop), value.String(call.Name), about), "")
	return reading{branch: b, call: call, in: in, site: ledger.SiteOf(key, "", in.batches)}
}

// saved returns what an earlier run was told, and when.
func (r reading) saved() (v value.Value, at int64, err error) {
	redo := slices.ContainsFunc(r.run.options.Redo, func(text string) bool { return ledger.ParseSelector(text).Covers(r.in.label) })
	if redo {
		return nil, 0, nil
	}
	saved, at, err := r.run.readings.Get(r.site)
	if saved == nil || at < r.in.since || r.waits && r.in.trail.hasRunSince(at) {
		return nil, 0, err
	}
	return saved.Get("value"), at, err
}

func (r reading) save(v value.Value) error {
	if _, unknown := value.Find[value.Unknown](v); unknown || r.run.rehearsal != nil {
		return nil
	}
	return r.run.job.Remember(r.site, value.NewHash().Set("value", v))
}

// once returns the saved answer, or else gets and saves one.
func (r reading) once(get func() (value.Value, error)) (value.Value, error) {
	v, at, err := r.saved()
	if err != nil || at != 0 {
		return v, err
	}
	v, err = get()
	if err != nil {
		return nil, err
	}
	return v, r.save(v)
}

// Clock implements expr.Host.
func (b *branch) Clock(_ context.Context, call *expr.Call) (time.Time, error) {
	v, err := b.newReading(call, "clock", nil).once(func() (value.Value, error) { return value.Integer(time.Now().UnixNano()), nil })
	nanoseconds, _ := v.(value.Integer)
	return time.Unix(0, int64(nanoseconds)), err
}

// Random implements expr.Host.
func (b *branch) Random(_ context.Context, call *expr.Call) (int64, error) {
	v, err := b.newReading(call, "random", nil).once(func() (value.Value, error) { return value.Integer(rand.Int64()), nil })
	seed, _ := v.(value.Integer)
	return int64(seed), err
}

// read calls one of the environment's Readings.
func (b *branch) read(ctx context.Context, call *expr.Call, source Reading) (value.Value, error) {
	if unknown, ok := value.Find[value.Unknown](call.Args); ok {
		return nil, unknown
	}
	ownFile := source.Files && path.IsAbs(value.Text(call.Arg(0)))
	afresh := func() (value.Value, error) {
		switch {
		case source.Asks && b.run.rehearsal != nil:
			return nil, value.Unknown{Source: "the answer to a prompt"}
		case ownFile && b.run.replay.wouldWriteHere.Load():
			return nil, value.Unknown{Source: "'" + b.scope.after + "'"}
		}
		v, err := source.Read(ctx, call, b.plan.Dir)
		b.run.env.Secrets.Learn(v)
		return v, err
	}
	// A YAML plan goes by what is there now, as with its parameters, unless it is part of code's replay.
	if b.inYAML && !b.scope.inCode {
		return afresh()
	}
	r := b.newReading(call, "reading", call.Args)
	r.in = b.labelled(r.in, call.Name, "reading")
	saved, at, err := r.saved()
	switch {
	case err != nil:
		return nil, err
	case at == 0:
		return r.once(afresh)
	case source.Asks:
		r.report("answered earlier")
		return saved, nil
	}
	// A lambda may act, so it is not run just to compare.
	if call.HasLambda() {
		return saved, nil
	}
	now, err := afresh()
	if !isUnknown(err) && (err != nil || b.digest(now) != b.digest(saved)) {
		r.report("it now reads otherwise, but the job goes on with what it read earlier")
		b.warn(call, "%s now gives something else than it did earlier in this job, which keeps to what it read then. "+
			"If you want the new value, add --redo /%s, or start from the top with --fresh", call.Name, r.in.label)
	}
	return saved, nil
}

func (r reading) report(reason string) {
	r.run.reporter.add(Entry{Step: r.in.label, Kind: r.call.Name, Outcome: Skipped, Reason: reason, Replayed: true, Read: true,
		order: r.in.order}, nil)
}
