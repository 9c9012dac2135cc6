package remote

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"pecdm/runner/secret"
	"pecdm/runner/value"
	"pecdm/tasks/remote/internal/shell"
)

// puppetReport is the part of Puppet's report that results keep, under Puppet's names.
type puppetReport struct {
	Status string
	Noop   bool
	Logs   []struct{ Level, Source, Message string }
	// Statuses includes Puppet's own schedules and filebucket.
	Statuses map[string]resourceStatus `yaml:"resource_statuses"`
	Metrics  map[string]struct {
		Label string
		// Each of the Values is a name, a label and a number.
		Values [][3]string
	}
}

type resourceStatus struct {
	Type                     string `yaml:"resource_type"`
	Title                    string
	Line                     int
	Changed, Failed, Skipped bool
	OutOfSync                bool `yaml:"out_of_sync"`
	Events                   []struct{ Property, Status, Message string }
}

// wording is where the results of the resources step and of an apply block differ.
type wording struct {
	noPuppet, failed string
	// uncompiled, if set, comes before the errors of a run that left no report.
	uncompiled string
	// summary is a format for the counts of resources.
	summary string
}

// reportReader turns what puppet.sh prints into a result.
type reportReader struct {
	wording
	secrets *secret.Redactor
	// source is what to call the block's file, and warn is given Puppet's warnings. Both are for blocks only.
	source string
	warn   func(text string)
	// folder is the job's, once its output is at hand.
	folder string
}

func (r *Remote) reader(words wording) reportReader {
	return reportReader{wording: words, secrets: r.Secrets}
}

// open takes the first line off the output. A step that an older release began has none.
func (r reportReader) open(out shell.Output) (_ reportReader, rest string) {
	first, rest, _ := strings.Cut(out.Stdout, "\n")
	folder, named := strings.CutPrefix(first, "# ")
	if !named {
		return r, out.Stdout
	}
	r.folder = folder
	return r, rest
}

// text masks secrets, and names the files as the project does.
func (r reportReader) text(text string) string {
	if r.folder != "" {
		text = strings.NewReplacer(r.folder+"/"+blockFile, r.source, r.folder+"/modules/", "").Replace(text)
	}
	return r.secrets.Text(text)
}

func failure(kind, format string, args ...any) *value.Hash {
	return withError(nil, &value.Error{Kind: kind, Msg: fmt.Sprintf(format, args...)})
}

func (r reportReader) result(out shell.Output) *value.Hash {
	r, printed := r.open(out)
	r.passOnWarnings(out)
	var report puppetReport
	switch err := yaml.Unmarshal([]byte(printed), &report); {
	case out.Status == notInstalled:
		return failure("bolt/apply-error", "%s", r.noPuppet)
	case err != nil:
		return failure("bolt/apply-error", "cannot read Puppet's report: %s", r.text(err.Error()))
	case report.Status == "" && r.uncompiled != "":
		return failure("bolt/apply-error", "%s: %s", r.uncompiled, r.errors(out))
	case len(report.Statuses) == 0 && out.Status != 0 || report.Status == "":
		return failure("bolt/apply-error", "Puppet applied nothing (exit %d): %s", out.Status, r.errors(out))
	}
	result := r.applyResult(report)
	if report.Status == "failed" || out.Status&^2 != 0 {
		return result.Merge(failure("bolt/resource-failure", "%s: %s", r.failed, r.errors(out)))
	}
	return result
}

// fromFacter reports whether an error is about a fact, which Puppet goes on without.
func fromFacter(text string) bool { return strings.HasPrefix(text, "Facter: ") }

func (r reportReader) passOnWarnings(out shell.Output) {
	if r.warn == nil {
		return
	}
	for _, text := range logged(out.Stderr, "Error: ") {
		if fromFacter(text) {
			r.warn(r.text(text))
		}
	}
	for _, text := range logged(out.Stderr, "Warning: ") {
		r.warn(strings.Join(strings.Fields(r.text(text)), " "))
	}
}

// errors picks the errors from Puppet's log, or else gives all of it.
func (r reportReader) errors(out shell.Output) string {
	found := slices.DeleteFunc(logged(out.Stderr, "Error: "), fromFacter)
	if len(found) == 0 {
		return r.text(strings.TrimSpace(string(outputText(out.Stderr))))
	}
	return r.text(strings.Join(found, "\n"))
}

// logEntry starts a message of Puppet's, which may have several lines.
var logEntry = regexp.MustCompile(`(?m)^(?:Debug|Info|Notice|Warning|Error|Alert|Emergency|Critical): `)

func logged(log, prefix string) []string {
	var found []string
	starts := append(logEntry.FindAllStringIndex(log, -1), []int{len(log)})
	for i, at := range starts[:len(starts)-1] {
		if text, matches := strings.CutPrefix(log[at[0]:starts[i+1][0]], prefix); matches {
			found = append(found, strings.TrimSpace(string(outputText(text))))
		}
	}
	return found
}

// applyResult is Bolt's ApplyResult, with a list of the changes.
func (r reportReader) applyResult(report puppetReport) *value.Hash {
	statuses, logs, counts := value.NewHash(), value.Array{}, map[string]int{}
	var changes []string
	names := slices.Sorted(maps.Keys(report.Statuses))
	slices.SortStableFunc(names, func(a, b string) int { return report.Statuses[a].Line - report.Statuses[b].Line })
	for _, name := range names {
		s := report.Statuses[name]
		if s.Line == 0 && (s.Type == "Schedule" || s.Type == "Filebucket") {
			continue
		}
		name = r.text(name)
		events := value.Array{}
		for _, e := range s.Events {
			message := r.text(e.Message)
			events = append(events, textHash("property", e.Property, "status", e.Status, "message", message))
			changes = append(changes, strings.TrimSpace(name+" "+e.Property)+": "+strings.TrimSuffix(message, " (noop)"))
		}
		counts[s.outcome()]++
		statuses.Set(name, textHash("resource_type", s.Type, "title", r.text(s.Title)).
			Set("changed", value.Boolean(s.Changed)).Set("failed", value.Boolean(s.Failed)).
			Set("skipped", value.Boolean(s.Skipped)).Set("out_of_sync", value.Boolean(s.OutOfSync)).Set("events", events))
	}
	for _, log := range report.Logs {
		logs = append(logs, textHash("level", log.Level, "source", r.text(log.Source), "message", r.text(log.Message)))
	}
	reason := strings.Join(changes, "; ")
	if changes == nil {
		reason = "its resources are in sync"
	}
	summary := fmt.Sprintf(r.summary, counts["changed"], counts["failed"], counts["unchanged"], counts["skipped"], counts["noop"])
	return textHash("reason", reason, "_output", summary).
		Set("changes", value.Strings(changes)).
		Set("report", textHash("status", report.Status).Set("noop", value.Boolean(report.Noop)).
			Set("resource_statuses", statuses).Set("logs", logs).Set("metrics", report.metrics(statuses.Len())))
}

// metrics are Puppet's counts, with a total that leaves out its own resources. Its times are not kept.
func (r puppetReport) metrics(total int) *value.Hash {
	all := value.NewHash()
	for _, name := range []string{"resources", "changes", "events"} {
		values := value.Array{}
		for _, metric := range r.Metrics[name].Values {
			count, _ := value.ParseJSON([]byte(metric[2])) // what is no number is undef
			if name == "resources" && metric[0] == "total" {
				count = value.Integer(total)
			}
			values = append(values, value.Array{value.String(metric[0]), value.String(metric[1]), count})
		}
		all.Set(name, textHash("name", name, "label", r.Metrics[name].Label).Set("values", values))
	}
	return all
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
