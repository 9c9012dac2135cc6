package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
)

const waitingPlan = `steps:
  - name: install
    targets: localhost
    env_vars: {KEY: $key}
    command: 'echo "unpacking with $(printenv KEY | tail -n 1), and then a good deal more than fits";
      until [ -e release ] || [ ! -e plan.yaml ]; do sleep 0.1; done'
parameters: {key: {type: 'Sensitive[String]'}}
`

// onTerminal runs that plan until its row shows what is awaited, and returns all that was written.
func onTerminal(t *testing.T, width uint16, awaited string, env ...string) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "plan.yaml"), []byte(waitingPlan), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), binary, "plan", "run", "plan.yaml", "key=first line\ns3cret-value")
	cmd.Dir, cmd.Env = dir, append(env, "HOME="+dir, "PATH="+os.Getenv("PATH"), "TERM=xterm", "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	screen, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 20, Cols: width})
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	var written []byte
	for buffer, n := make([]byte, 4096), 0; err == nil; written = append(written, buffer[:n]...) {
		if strings.Contains(string(written), awaited) {
			if err := os.WriteFile(filepath.Join(dir, "release"), nil, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		n, err = screen.Read(buffer)
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, written)
	}
	return string(written)
}

func TestTerminalShowsARunningStepsLastLine(t *testing.T) {
	t.Parallel()
	written := onTerminal(t, 120, "than fits")
	if !regexp.MustCompile(`\d+s +install on localhost  unpacking with .*redacted`).MatchString(ansi.Strip(written)) || strings.Contains(written, "s3cret-value") {
		t.Errorf("no row with the time and the masked line:\n%q", written)
	}
	if _, after, _ := strings.Cut(written, "\x1b[32m  + \x1b[0minstall: ran"); after == "" || strings.Contains(after, "unpacking") {
		t.Errorf("the row did not give way to a green outcome:\n%q", written)
	}
}

// A window that shrinks folds its lines, so they cannot be counted later.
func TestTerminalCursorRestsAboveTheRows(t *testing.T) {
	t.Parallel()
	written := onTerminal(t, 120, "than fits", "NO_COLOR=1")
	rows := regexp.MustCompile(`\ds +install on localhost[^\r]*\r(.{0,3})`).FindAllStringSubmatch(written, -1)
	if len(rows) == 0 || slices.ContainsFunc(rows, func(row []string) bool { return row[1] != ansi.CursorUp(1) }) {
		t.Errorf("the cursor does not go back as soon as a row is drawn:\n%q", written)
	}
	if strings.Contains(written, "\r"+ansi.EraseScreenBelow) {
		t.Errorf("it erases from the first column, which on the top row fills tmux's history:\n%q", written)
	}
}

func TestTerminalThatIsNarrowAndWantsNoColour(t *testing.T) {
	t.Parallel()
	written := onTerminal(t, 44, "unpack", "NO_COLOR=1")
	if regexp.MustCompile(`\x1b\[[\d;]*m`).MatchString(written) {
		t.Errorf("there is colour:\n%q", written)
	}
	for line := range strings.SplitSeq(ansi.Strip(written), "\r") {
		if strings.Contains(line, "unpack") && ansi.StringWidth(strings.TrimSpace(line)) >= 44 {
			t.Errorf("a row would wrap: %q", line)
		}
	}
	if !regexp.MustCompile(`\ds  install on localhost`).MatchString(written) {
		t.Errorf("the row wastes room on padding:\n%q", written)
	}
}
