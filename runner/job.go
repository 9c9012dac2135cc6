package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/internal/ledger"
	"pecdm/runner/value"
)

// beginJob resumes the job that has these arguments, goes on with an unfinished
// one that had others, or starts from the top.
func (r *run) beginJob(ctx context.Context, arguments *value.Hash) (err error) {
	described, targets := r.describeJob(ctx, arguments)
	r.job, err = r.ledger.Job(described)
	if err != nil {
		return err
	}
	start, err := r.chooseStart(ctx, arguments)
	if err != nil {
		return err
	}
	err = r.job.Begin(start, func(names []string) map[string]string { return r.identifyAll(ctx, names, targets) })
	if apart, ok := errors.AsType[ledger.Apart](err); ok {
		return &Stop{Kind: "pecdm/begun-apart", Msg: apart.Error() + ". One run cannot go on from both, so run it for each by itself",
			Choices: []Choice{{Why: "or, to start from the top on all of them", Args: []string{"--fresh"}}}}
	}
	r.readings = r.job.Readings()
	return err
}

func (r *run) chooseStart(ctx context.Context, arguments *value.Hash) (ledger.Start, error) {
	if r.options.Fresh {
		return ledger.Fresh, nil
	}
	predecessor, err := r.job.Predecessor()
	if err == nil && predecessor != nil {
		err = r.follow(ctx, predecessor, arguments)
	}
	if r.options.Again || r.options.Plan.Repeat {
		return ledger.Again, err
	}
	return ledger.Resume, err
}

// describeJob parts the arguments that make the job from those that name its targets, which it also
// returns by name. What is wrong with targets is left for the steps that need them to report.
func (r *run) describeJob(ctx context.Context, arguments *value.Hash) (ledger.Request, map[string]*value.Target) {
	job := ledger.Request{Root: r.outline.root, Plans: r.outline, Parameters: value.NewHash(), Former: value.NewHash(),
		Repeats: r.options.Plan.Repeat}
	positions, byName := map[string]int{}, map[string]*value.Target{}
	for _, parameter := range r.options.Plan.Parameters {
		name, v := parameter.Name, arguments.Get(parameter.Name)
		if v == nil {
			continue
		}
		if !parameter.Type.IsTargetSpec() && name != "targets" && name != "nodes" {
			job.Parameters.Set(name, v)
			job.Former.Set(name, v)
			continue
		}
		targets, err := r.env.Machines.Resolve(ctx, v)
		if err != nil && !parameter.Type.IsTargetSpec() {
			// Whatever it is called, it is something else, such as a number of nodes.
			job.Parameters.Set(name, v)
		}
		for _, target := range targets {
			if positions[target.String()] == 0 {
				job.Targets = append(job.Targets, ledger.Target{Name: target.String(), ID: target.ID})
				positions[target.String()] = len(job.Targets)
				byName[target.String()] = target
			}
			known := &job.Targets[positions[target.String()]-1]
			known.Roles = append(known.Roles, name)
		}
	}
	job.Groups, job.GroupOf = r.writtenGroups(ctx, job.Parameters)
	return job, byName
}

// writtenGroups resolves the targets that the plan spells out, since a group, a glob or a list may have grown.
func (r *run) writtenGroups(ctx context.Context, parameters *value.Hash) (groups map[string][]string, groupOf map[ledger.Path]string) {
	groups, groupOf = map[string][]string{}, map[ledger.Path]string{}
	for step, spec := range r.outline.writtenTargets(ctx, parameters) {
		key := r.ledger.Digest(spec)[:8]
		groupOf[step] = key
		if _, resolved := groups[key]; !resolved {
			targets, _ := r.env.Machines.Resolve(ctx, spec)
			groups[key] = namesOf(targets)
		}
	}
	return groups, groupOf
}

// follow has the job take over its predecessor's work, if that is unfinished and
// the new parameters change none of it, since they may be the fix.
func (r *run) follow(ctx context.Context, predecessor *ledger.Predecessor, arguments *value.Hash) error {
	changed := "its parameters have changed"
	if len(predecessor.Changed) > 0 {
		changed += " (" + strings.Join(predecessor.Changed, ", ") + ")"
	}
	done, err := r.stillInPlan(predecessor)
	if err != nil {
		return err
	}
	displaced, why := r.job.Displaced(), changed+" since the plan last ran"
	// With nothing to skip, going on and starting over come to the same.
	if anySkipped(done) {
		rehearsed := r.rehearse(ctx, done, func(ctx context.Context, stand *run) ending {
			stand.readings = predecessor.Readings()
			return stand.callRoot(ctx, arguments, scope{})
		})
		objection, err := r.objection(ctx, predecessor, rehearsed)
		switch {
		case err != nil:
			return err
		case objection != "":
			why = changed + ", and " + objection
		case !r.job.Succeed(predecessor, rehearsed.names()):
		case predecessor.Inherited:
			// Format 1 did not always record an unfinished job's parameters, so they may be the same.
			return nil
		default:
			r.announce("Going on with the unfinished job: " + changed + ", but not the inputs of any step that has finished.")
			return nil
		}
	}
	switch {
	case displaced && r.job.KeepsTarget():
		r.announce("This job has run before, but starts from the top on the targets where another has run since: " + why + ".")
	case displaced:
		r.announce("This is a new job, which starts from the top: " + why + ".")
	}
	return nil
}

// stillInPlan lists what an unfinished predecessor has done of the steps that the plan is known to have, or may.
func (r *run) stillInPlan(predecessor *ledger.Predecessor) ([]ledger.Done, error) {
	if !predecessor.Unfinished {
		return nil, nil
	}
	done, err := predecessor.Done()
	return slices.DeleteFunc(done, func(d ledger.Done) bool { return !r.outline.Has(d.Step) || isPolled(d.Step) }), err
}

func (r *run) announce(text string) {
	if r.session.Announce != nil {
		r.session.Announce(text)
	}
}

// objection says why the predecessor's finished steps do not hold under this run's arguments.
func (r *run) objection(ctx context.Context, predecessor *ledger.Predecessor, rehearsed *rehearsal) (string, error) {
	// The rehearsal has shown which plans are called, and so which further steps have left.
	done, err := r.stillInPlan(predecessor)
	if err := cmp.Or(err, r.interruption(ctx)); err != nil {
		return "", err
	}
	other, unsure := rehearsed.compare(done, predecessor.Inherited)
	switch {
	case other != "":
		return "step '" + other + "' has finished with other inputs", nil
	case unsure == "" || predecessor.Inherited:
		return "", nil
	case rehearsed.err != nil:
		return "", fmt.Errorf("the parameters have changed, and whether the unfinished job can go on under them depends on the inputs of "+
			"step '%s'; mend the following, or start from the top with --fresh\n%w", unsure, rehearsed.err)
	}
	return "step '" + unsure + "' has finished with inputs that may now be others", nil
}

// anySkipped reports whether a job that resumed would skip any of those steps on the journal's word.
func anySkipped(done []ledger.Done) bool {
	subjects := map[string]bool{}
	for _, d := range done {
		if d.Target == "" || !d.Counts {
			continue
		}
		if !d.Checked || subjects[d.Subject] {
			return true
		}
		subjects[d.Subject] = d.Subject != ""
	}
	return false
}

func (r *run) finishJob() error {
	abandoned, err := r.job.Finish(r.receipts.isSettled, !slices.ContainsFunc(r.reporter.entries, Entry.Needless))
	if err == nil && !r.options.DryRun {
		r.receipts.abandon(abandoned)
	}
	return err
}
