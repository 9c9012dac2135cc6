package worker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"pecdm/tasks/internal/tf"
)

var (
	exitStatus    = regexp.MustCompile(`^exit status \d+\s*`)
	resourceBlock = regexp.MustCompile(`^resource "([^"]+)" "([^"]+)"`)
	expected      = regexp.MustCompile(`Resource targeting is in effect|Applied changes may be incomplete`)
)

// withoutStatus is what Terraform wrote to standard error.
func withoutStatus(err error) string {
	return strings.TrimSpace(exitStatus.ReplaceAllString(err.Error(), ""))
}

// event is a line of Terraform's machine-readable output.
type event struct {
	Type       string             `json:"type"`
	Message    string             `json:"@message"`
	Diagnostic *tfjson.Diagnostic `json:"diagnostic"`
	Hook       struct {
		Action   string
		Resource struct{ Addr string }
	} `json:"hook"`
}

// eventWriter passes on progress as it comes, and keeps the errors.
type eventWriter struct {
	*terraform
	pending []byte
	errors  []string
	faults  []fault
	// creating holds the resources whose creation has begun and not ended.
	creating []string
}

func (w *eventWriter) Write(data []byte) (int, error) {
	w.pending = append(w.pending, data...)
	for {
		line, rest, complete := bytes.Cut(w.pending, []byte("\n"))
		if !complete {
			return len(data), nil
		}
		w.pending = rest
		var e event
		if json.Unmarshal(line, &e) == nil {
			w.handle(e)
		}
	}
}

func (w *eventWriter) handle(e event) {
	switch {
	case e.Diagnostic == nil:
		if err := w.track(e); err != nil {
			w.say("Warning: cannot note which provisioners are running: " + err.Error())
		}
		if slices.Contains([]string{"apply_start", "apply_progress", "apply_complete", "apply_errored", "provision_progress"}, e.Type) &&
			!strings.HasPrefix(e.Message, "data.") && !strings.HasSuffix(e.Message, "Suppressed by quiet=true") {
			w.say(e.Message)
		}
	case e.Diagnostic.Severity == tfjson.DiagnosticSeverityError:
		if text := render("Error", e.Diagnostic); !slices.Contains(w.errors, text) {
			w.errors, w.faults = append(w.errors, text), append(w.faults, faultOf(e.Diagnostic))
		}
	case !w.expects(e.Diagnostic):
		if text := render("Warning", e.Diagnostic); !w.warned[text] {
			w.warned[text] = true
			w.say(text)
		}
	}
}

// expects reports whether a warning is about how pecdm calls Terraform. It reports the step's undeclared
// vars itself, but a misspelt name in the user's own file is Terraform's to tell of.
func (t *terraform) expects(warning *tfjson.Diagnostic) bool {
	if !strings.Contains(warning.Summary, "undeclared variable") {
		return expected.MatchString(warning.Summary)
	}
	return strings.Contains(warning.Detail, variablesName) || len(t.VarFiles) == 0
}

func render(severity string, d *tfjson.Diagnostic) string {
	lines := []string{severity + ": " + d.Summary}
	if d.Address != "" {
		lines = append(lines, "  with "+d.Address)
	}
	if d.Range != nil {
		lines = append(lines, fmt.Sprintf("  on %s line %d", d.Range.Filename, d.Range.Start.Line))
	}
	if d.Snippet != nil {
		for i, code := range strings.Split(d.Snippet.Code, "\n") {
			lines = append(lines, fmt.Sprintf("  %4d: %s", d.Snippet.StartLine+i, code))
		}
		for _, v := range d.Snippet.Values {
			lines = append(lines, "  "+v.Traversal+" "+v.Statement)
		}
	}
	return strings.TrimSpace(strings.Join(append(lines, d.Detail), "\n"))
}

// fault is one of Terraform's errors.
type fault struct {
	text string
	// address is the resource's. Failing that, block is its type and name.
	address, block string
}

func faultOf(d *tfjson.Diagnostic) fault {
	// Without the quoted code, which may hold any words.
	f := fault{text: d.Summary + "\n" + d.Detail, address: d.Address}
	if d.Snippet != nil && d.Snippet.Context != nil {
		if match := resourceBlock.FindStringSubmatch(*d.Snippet.Context); match != nil {
			f.block = match[1] + "." + match[2]
		}
	}
	return f
}

// addressIn finds the fault's resource among those that a plan creates.
func (f fault) addressIn(changes []Change) string {
	if f.address != "" || f.block == "" {
		return f.address
	}
	candidates := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !c.Makes() || !tf.Covers(f.block, c.Address) })
	if len(candidates) != 1 {
		return ""
	}
	return candidates[0].Address
}

// commandError is a Terraform command that failed. Its text holds every diagnostic.
type commandError struct {
	headline, text string
	faults         []fault
}

func (e *commandError) Error() string { return e.headline + "\n" + e.text }

// streaming runs a command that writes events.
func (t *terraform) streaming(command string, run func(io.Writer) error) error {
	events := &eventWriter{terraform: t}
	err := run(events)
	// terraform-exec keeps the writer, and would send it a later command's secrets.
	t.exec.SetStdout(io.Discard)
	if err == nil {
		return nil
	}
	summary := ""
	if len(events.faults) > 0 {
		summary, _, _ = strings.Cut(events.faults[0].text, "\n")
		// It lived to report, and so has tainted them itself. If they stay listed, they are only replaced all the same.
		_ = t.provisioning().drop(events.creating...)
	}
	explained := t.explained(command, strings.TrimSpace(strings.Join(append(events.errors, withoutStatus(err)), "\n\n")), summary)
	if failure, ok := errors.AsType[*commandError](explained); ok {
		failure.faults = events.faults
	}
	return explained
}
