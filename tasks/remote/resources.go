package remote

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/quote"
	"pecdm/tasks/remote/internal/shell"
)

const kindResources = "resources"

// applyScript applies the manifest on its standard input, and prints the report.
// Puppet's state goes to the job's folder, so that the agent's own last run stays on record.
const applyScript = `PATH=/opt/puppetlabs/bin:$PATH:/usr/sbin:/sbin
command -v puppet >/dev/null || exit 127
mkdir -p "$state" || exit
case ${LC_ALL:-$LANG} in *[Uu][Tt][Ff]*8) ;; *) export LC_ALL=C.UTF-8 ;; esac
puppet apply --detailed-exitcodes --color=false --report --reports=none --statedir="$state" \
  --lastrunfile="$state/summary" --lastrunreport="$state/report" $noop >&2
status=$?
cat "$state/report" 2>/dev/null
exit $status`

type resources struct{ *Remote }

func (resources) Syntax() plan.Syntax {
	syntax := onTargets(kindResources, map[string]string{kindResources: "Array[Hash]", "noop": "Optional[Boolean]"})
	syntax.Refuses = []string{"check", "repair"} // Puppet is both.
	return syntax
}

func (resources) Validate(call runner.Call) error {
	_, err := manifest(call.Inputs.Get(kindResources))
	return err
}

func (r resources) Prepare(_ context.Context, call runner.Call) (runner.Work, error) {
	code, err := manifest(call.Inputs.Get(kindResources))
	if err != nil {
		return nil, err
	}
	apply := func(noop bool) *job {
		// The agent may be set to noop, and that is no reason to skip a step.
		flag := map[bool]string{true: "--noop", false: "--no-noop"}[noop]
		return &job{onMachine: r.on(call), project: r.Project, object: kindResources, readOnly: noop, interpret: applyResult,
			build: func(place shell.Place) shell.Job {
				return shell.Job{Stdin: []byte(code), Script: "state=" + quote.All(place.Files) + " noop=" + flag + "\n" + applyScript}
			}}
	}
	if value.Truthy(call.Inputs.Get("noop")) {
		return apply(true), nil
	}
	return catalog{job: apply(false), noop: apply(true)}, nil
}

// catalog is an apply whose check is the same with noop. No check follows it:
// Puppet has said how it went, and an exec without a guard is never in sync.
type catalog struct {
	*job
	noop *job
}

func (catalog) Approve(context.Context) error { return nil }
func (catalog) Close()                        {}

func (c catalog) Check(ctx context.Context) (runner.Finding, error) {
	result, err := c.noop.Run(ctx, runner.Attempt{})
	if err != nil {
		return runner.Finding{}, err
	}
	if !result.Has("report") {
		return runner.Finding{}, value.ErrorFromData(result.Hash("_error"))
	}
	// A resource may fail under noop only because those before it were not applied.
	found := runner.Finding{State: runner.StateAbsent, Reason: result.Text("reason"), Value: result.Without("_error")}
	if changes, _ := result.Get("changes").(value.Array); len(changes) == 0 && !result.Has("_error") {
		found.State = runner.StateOK
	}
	return found, nil
}

// puppetReport is the part of Puppet's report that results keep, under Puppet's names.
type puppetReport struct {
	Status string
	Noop   bool
	Logs   []struct{ Level, Source, Message string }
	// Statuses includes Puppet's own schedules and filebucket.
	Statuses map[string]resourceStatus `yaml:"resource_statuses"`
}

type resourceStatus struct {
	Type                     string `yaml:"resource_type"`
	Title                    string
	Line                     int
	Changed, Failed, Skipped bool
	OutOfSync                bool `yaml:"out_of_sync"`
	Events                   []struct{ Property, Status, Message string }
}

func applyResult(out shell.Output) *value.Hash {
	var report puppetReport
	failed := func(kind, format string, args ...any) *value.Hash {
		return withError(nil, &value.Error{Kind: kind, Msg: fmt.Sprintf(format, args...)})
	}
	switch err := yaml.Unmarshal([]byte(out.Stdout), &report); {
	case out.Status == 127:
		return failed("bolt/apply-error", "Puppet is not installed on this target; install the agent in an earlier step, as with the task 'package'")
	case err != nil:
		return failed("bolt/apply-error", "cannot read Puppet's report: %v", err)
	case len(report.Statuses) == 0 && out.Status != 0 || report.Status == "":
		return failed("bolt/apply-error", "Puppet applied nothing (exit %d): %s", out.Status, puppetErrors(out.Stderr))
	}
	result := report.result()
	if report.Status == "failed" || out.Status&^2 != 0 {
		return result.Merge(failed("bolt/resource-failure", "Resources failed to apply: %s", puppetErrors(out.Stderr)))
	}
	return result
}

// puppetErrors picks the errors from Puppet's log, or else gives all of it.
func puppetErrors(log string) string {
	var found []string
	for line := range strings.Lines(log) {
		if text, isError := strings.CutPrefix(string(outputText(line)), "Error: "); isError {
			found = append(found, strings.TrimSpace(text))
		}
	}
	if found == nil {
		return strings.TrimSpace(string(outputText(log)))
	}
	return strings.Join(found, "\n")
}

// result is Bolt's ApplyResult, with a list of the changes.
func (r puppetReport) result() *value.Hash {
	statuses, logs, counts := value.NewHash(), value.Array{}, map[string]int{}
	var changes []string
	names := slices.Sorted(maps.Keys(r.Statuses))
	slices.SortStableFunc(names, func(a, b string) int { return r.Statuses[a].Line - r.Statuses[b].Line })
	for _, name := range names {
		s := r.Statuses[name]
		if s.Line == 0 && (s.Type == "Schedule" || s.Type == "Filebucket") {
			continue
		}
		events := value.Array{}
		for _, e := range s.Events {
			events = append(events, textHash("property", e.Property, "status", e.Status, "message", e.Message))
			changes = append(changes, strings.TrimSpace(name+" "+e.Property)+": "+strings.TrimSuffix(e.Message, " (noop)"))
		}
		counts[s.outcome()]++
		statuses.Set(name, textHash("resource_type", s.Type, "title", s.Title).Set("changed", value.Boolean(s.Changed)).Set("failed", value.Boolean(s.Failed)).
			Set("skipped", value.Boolean(s.Skipped)).Set("out_of_sync", value.Boolean(s.OutOfSync)).Set("events", events))
	}
	for _, log := range r.Logs {
		logs = append(logs, textHash("level", log.Level, "source", log.Source, "message", log.Message))
	}
	reason := strings.Join(changes, "; ")
	if changes == nil {
		reason = "its resources are in sync"
	}
	return textHash("reason", reason, "_output", fmt.Sprintf("changed: %d, failed: %d, unchanged: %d, skipped: %d, noop: %d",
		counts["changed"], counts["failed"], counts["unchanged"], counts["skipped"], counts["noop"])).
		Set("changes", value.Strings(changes)).
		Set("report", textHash("status", r.Status).Set("noop", value.Boolean(r.Noop)).Set("resource_statuses", statuses).Set("logs", logs))
}

func (s resourceStatus) outcome() string {
	switch {
	case s.Failed:
		return "failed"
	case s.Changed:
		return "changed"
	case s.Skipped:
		return "skipped"
	case s.OutOfSync:
		return "noop"
	}
	return "unchanged"
}

// textHash makes a Hash of keys and their texts, which alternate.
func textHash(pairs ...string) *value.Hash {
	hash := value.NewHash()
	for pair := range slices.Chunk(pairs, 2) {
		hash.Set(pair[0], value.String(pair[1]))
	}
	return hash
}
