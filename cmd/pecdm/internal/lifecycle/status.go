package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/cmd/pecdm/internal/outline"
	"pecdm/runner"
	"pecdm/runner/journal"
	"pecdm/runner/value"
	"pecdm/tasks/machines"
	"pecdm/tasks/spec"
)

const (
	statusPlan = "pecdm::status"
	// KindUnhealthy is the kind of Status's error, even where that is a stop with a way out.
	KindUnhealthy = "pecdm/unhealthy"
)

// Status tells how each node stands, and changes nothing. It fails if any is not healthy.
func (m *Manager) Status(ctx context.Context, given Given) (*Result, error) {
	now, err := m.requireMachines()
	if err == nil {
		err = m.checkSameDeployment(now, given)
	}
	if err != nil {
		return &Result{}, err
	}
	report, err := m.query(ctx, m.Engine, dryRunOf(statusPlan, nil))
	if report == nil {
		return &Result{}, err
	}
	result := &Result{Began: true, Entries: slices.DeleteFunc(report.Entries, isChore)}
	result.dropNeedless()
	if err != nil {
		return result, err
	}
	result.read(report.Value)
	result.Unfinished = unfinishedRun(m.deployment.Journal())
	if result.Unfinished != nil {
		result.Entries = append(result.Entries, *result.Unfinished)
	}
	result.Backup, result.Warnings = m.newestBackup(ctx)
	m.warnOfNoReplica(result)
	m.warnOfPassword(ctx, result)
	m.warnOfUnfinishedStop(result)
	m.warnOfUnfinishedRoll(result)
	if slices.ContainsFunc(result.Nodes, (*Node).Unwell) || m.requireSettled(now) != nil {
		reported, _ := report.Value.(*value.Hash)
		return result, m.unhealthy(ctx, now, result.Nodes, reported)
	}
	return result, m.warnOfPendingWork(ctx, now, result)
}

// unhealthy names each node that is not healthy, and the way out.
func (m *Manager) unhealthy(ctx context.Context, now picture, nodes []*Node, reported *value.Hash) error {
	var lines []string
	for _, n := range nodes {
		if n.Unwell() {
			lines = append(lines, fmt.Sprintf("%s (%s) is %s: %s", n.Name, n.Role, n.Health, n.Reason))
		}
	}
	stop := func(note string, choices ...runner.Choice) error {
		return &runner.Stop{Kind: KindUnhealthy, Msg: strings.Join(append(lines, note), "\n"), Choices: choices}
	}
	if unsettled, stopped := errors.AsType[*runner.Stop](m.requireSettled(now)); stopped {
		return stop(strings.ToUpper(unsettled.Msg[:1])+unsettled.Msg[1:]+".", unsettled.Choices...)
	}
	if value.Truthy(reported.Get("failover")) {
		return stop("The deployment does not have the roles as they are now.",
			instead("to record the failover, and point every node at the new primary", "failover"))
	}
	if err := m.stoppedOnPurpose(nodes); err != nil {
		return err
	}
	if health := primaryOf(nodes).Health; now.hasFacts() && (health == "absent" || health == "unreachable") {
		found, _ := m.inspect(ctx) // what cannot be looked at has been reported as such
		loss := found.Loss()
		if loss != nil && loss.Certain {
			return stop(strings.TrimSpace("The primary is lost. "+loss.Warning), m.waysOut(ctx, loss, false)...)
		}
		if choices := m.waysOut(ctx, loss, false); choices != nil {
			return stop(m.remedy(now, nodes)+" If the primary is lost for good, there are other ways on.", choices...)
		}
	}
	return &value.Error{Kind: KindUnhealthy, Msg: strings.Join(append(lines, m.remedy(now, nodes)), "\n")}
}

func primaryOf(nodes []*Node) *Node {
	return nodes[max(0, slices.IndexFunc(nodes, func(n *Node) bool { return n.Role == string(spec.Primary) }))]
}

// remedy says which command deals with unhealthy nodes.
func (m *Manager) remedy(now picture, nodes []*Node) string {
	primary := primaryOf(nodes)
	for _, n := range nodes {
		// Once the primary is done, the nodes that were left out are provision's to bring up.
		if n.Upgrading != "" && (primary.Upgrading != "" || n.Upgrading != now.parameters.Text("version")) {
			return fmt.Sprintf("'%s' finishes the upgrade.", m.operator.Command("upgrade version="+n.Upgrading))
		}
	}
	return fmt.Sprintf("'%s' mends what it can; with --dry-run it tells what it would do.", m.operator.Command("provision"))
}

// warnOfPendingWork adds to the warnings whatever a dry run of provision finds.
// Status makes that very dry run, so that the two cannot disagree.
func (m *Manager) warnOfPendingWork(ctx context.Context, now picture, result *Result) error {
	entries, err := m.dryRunProvision(ctx, now)
	if errors.Is(err, runner.ErrInterrupted) || ctx.Err() != nil {
		return err
	}
	command := "'" + m.operator.Command("provision") + "'"
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		result.Warnings = append(result.Warnings, command+" would not get through: "+cause)
	}
	// Later steps on a machine mostly follow from the first.
	var named []string
	for _, e := range entries {
		due := e.Outcome == runner.WouldRun || e.Outcome == runner.WouldRepair || e.Outcome == runner.Unknown && named == nil
		if !due || isChore(e) || slices.Contains(named, e.Target) {
			continue
		}
		named = append(named, e.Target)
		warnings := &result.Warnings
		if at := slices.IndexFunc(result.Nodes, func(n *Node) bool { return n.Name == e.Target }); at >= 0 {
			warnings = &result.Nodes[at].Warnings
		}
		if !slices.Contains(*warnings, e.Reason) {
			*warnings = append(*warnings, command+" has work to do: "+workOf(e))
		}
	}
	return nil
}

// workOf names a step by its description, and says why it is due unless that is only for another step's sake.
func workOf(e runner.Entry) string {
	title := cmp.Or(outline.Title(strings.Join(strings.Fields(e.Description), " ")), e.Step)
	if e.ByWatch() {
		return title
	}
	return title + " (" + e.Reason + ")"
}

func (m *Manager) dryRunProvision(ctx context.Context, now picture) ([]runner.Entry, error) {
	if err := m.useHooks(ctx, now.parameters, nil); err != nil {
		return nil, err
	}
	job, err := m.Job(provisionPlan)
	if err != nil {
		return nil, err
	}
	arguments, err := job.Plan.Bind(m.withOwnModule(now, now.parameters))
	if err != nil {
		return nil, err
	}
	job.Arguments, job.DryRun = machines.Complete(arguments), true
	report, err := runner.Run(ctx, m.Engine.Environment, job, m.session())
	return report.Entries, err
}

// unfinishedRun finds the last step that a provision or an upgrade began. It is nil if that run has gone all the way.
func unfinishedRun(j *journal.Journal) *runner.Entry {
	// The next run reports what cannot be read.
	checkpoints, _ := runner.Checkpoints(j)
	finished, _ := runner.Plans(j)
	var last runner.Checkpoint
	for _, c := range checkpoints {
		if (c.Plan == provisionPlan || c.Plan == upgradePlan) && c.Attempted > last.Attempted {
			last = c
		}
	}
	entry := &runner.Entry{Step: last.Path, Target: last.Target, Outcome: runner.Unknown}
	unfinished := "An unfinished " + strings.TrimPrefix(last.Plan, "pecdm::")
	switch {
	case last.Status == "started":
		entry.Reason = unfinished + " stopped, or is still at work, in this step"
	case last.Status == "failed" && !finished[last.Plan]:
		entry.Outcome, entry.Reason = runner.Failed, unfinished+" failed in this step"
	case last.Status == "done" && !finished[last.Plan]:
		entry.Reason = unfinished + " has changed nothing since this step"
	default:
		return nil
	}
	return entry
}
