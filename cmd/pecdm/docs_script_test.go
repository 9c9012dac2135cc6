package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pecdm/tasks/quote"
)

// cut stands where a page leaves out part of a line, or some lines.
const cut = "[...]"

var (
	fileName = regexp.MustCompile(`^# (\S+\.yaml)\n`)
	// marked is what the function shown, in prelude.sh, prints for a command.
	marked = regexp.MustCompile(`(?s)--- output\n(.*?)--- exit (\d+)\n`)
	// pecdm says how long a step took only if that is worth saying.
	howLong = regexp.MustCompile(` in [0-9][0-9.hms]*s\b`)
	varying = regexp.MustCompile(`[0-9a-f]{8,}|[0-9]+`)
)

// script is the commands of a page, in order.
type script struct {
	code  string
	shown []shownCommand
}

// shownCommand is one from a console block, with the lines that the page says that it prints.
type shownCommand struct {
	command string
	lines   []string
}

// saveIfNamed writes a file that starts with its name in a comment, as the reader would.
func (s *script) saveIfNamed(file string) {
	if name := fileName.FindStringSubmatch(file); name != nil {
		s.code += "cat >" + name[1] + " <<'END-OF-EXAMPLE'\n" + file + "END-OF-EXAMPLE\n"
	}
}

func (s *script) addSession(session string) {
	for _, part := range strings.Split("\n"+session, "\n$ ")[1:] {
		lines := strings.Split(strings.TrimSpace(part), "\n")
		s.code += "shown " + quote.All(lines[0]) + "\n"
		s.shown = append(s.shown, shownCommand{command: lines[0], lines: lines[1:]})
	}
}

// compare holds what the script has printed against what the page shows.
func (s *script) compare(out string) error {
	printed := marked.FindAllStringSubmatch(out, -1)
	if len(printed) != len(s.shown) {
		return fmt.Errorf("only %d of the %d commands with output have run", len(printed), len(s.shown))
	}
	var problems []error
	for i, command := range s.shown {
		problems = append(problems, command.compare(printed[i][1], printed[i][2]))
	}
	return errors.Join(problems...)
}

func (c shownCommand) compare(printed, status string) error {
	// A command may fail only if the page shows how it ends.
	if status != "0" && (len(c.lines) == 0 || c.lines[len(c.lines)-1] == cut) {
		return fmt.Errorf("'%s' has exited with %s, which the page does not show", c.command, status)
	}
	rest := strings.Split(printed, "\n")
	for _, line := range c.lines {
		if line == cut || line == "" {
			continue
		}
		wanted := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(steady(line)), regexp.QuoteMeta(cut), ".*") + "$")
		for len(rest) > 0 && !wanted.MatchString(steady(rest[0])) {
			rest = rest[1:]
		}
		if len(rest) == 0 {
			return fmt.Errorf("'%s' does not print this, or not in this place: %s", c.command, line)
		}
		rest = rest[1:]
	}
	return nil
}

// steady is a line without what differs from run to run: numbers, ids, durations and the width of columns.
func steady(line string) string {
	return oneLine(varying.ReplaceAllString(howLong.ReplaceAllString(line, ""), "#"))
}

func TestManualsOutputMustBeReal(t *testing.T) {
	const printed = "10:00:01 [1 of 2] Fetch: ran on web1 in 3s\n10:00:04 [2 of 2] Start: failed on web1\nError: no licence\n"
	for session, isReal := range map[string]bool{
		"09:30:00 [1 of 2] Fetch: ran on web1\n[...]\nError: no [...]": true,
		"09:30:00 [1 of 2] Fetch: skipped on web1\nError: no licence":  false,
		"Error: no licence\n09:30:00 [1 of 2] Fetch: ran on web1":      false,
		"09:30:00 [1 of 2] Fetch: ran on web1\n[...]":                  false,
		"": false,
	} {
		var page script
		page.addSession("$ pecdm plan run site.yaml\n" + session)
		if err := page.compare("--- output\n" + printed + "--- exit 1\n"); (err == nil) != isReal {
			t.Errorf("%q: got %v", session, err)
		}
	}
}
