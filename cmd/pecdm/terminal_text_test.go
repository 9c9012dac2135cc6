package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/creack/pty"
)

// hostileProject has a control sequence wherever a project can put text. Magenta is not one of pecdm's colours.
func hostileProject() map[string]string {
	return map[string]string{
		"bolt-project.yaml": "name: p",
		"inventory.yaml":    `targets: [{name: web, config: {transport: local}}]`,
		"noise":             "\x1b]0;TITLE\a\x1b[35mshown\x1b[0m\b\x7f\u009b\x9b\rover\n",
		"tasks/t.sh":        "#!/bin/sh\ncat noise",
		"tasks/t.json":      `{"description": "\u001b[35mshown\u009b"}`,
		"plans/init.yaml": `description: "\e[35mshown\x9b"
parameters: {word: {default: "\e[35mshown\x7f\x9b", description: "\e[2J"}}
steps:
  - message: $word
  - {command: "cat noise # \e[35m", description: "\e[35mshown", targets: web}
return: $word`,
		"plans/fails.yaml": `steps: [{command: "cat noise; exit 1", targets: web}]`,
		"plans/slow.yaml":  `steps: [{command: "cat noise; until [ -e release ] || [ ! -e noise ]; do sleep 0.1; done", targets: web}]`,
		"plans/up.yaml":    `steps: [{terraform: apply, dir: infra}]`,
		"plans/down.yaml":  `steps: [{terraform: destroy, dir: infra}]`,
		"infra/main.tf": `output "raw" { value = "\u001b[35mshown\u009b" }
resource "terraform_data" "x" {
  for_each = toset(["shown\u009b"])
  provisioner "local-exec" { command = "cat ../noise" }
}`,
	}
}

func TestTerminalObeysOnlyPecdm(t *testing.T) {
	need(t, haveTerraform())
	t.Parallel()
	dir := t.TempDir()
	for name, content := range hostileProject() {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	// Its colours, the board's movements, and the terminal's own line ending.
	own := regexp.MustCompile(`\x1b\[(0|2|31|32|33|36)m|\r \x1b\[J\r|\r\x1b\[\d*A|\r\n`)
	control := regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x9f]`)
	for _, c := range [][2]string{
		{"plan show", `shown`},
		{"plan show p", `shown`},
		{"task show", `shown`},
		{"task show p::t", `shown`},
		{"plan run p --dry-run", `\x1b\[32m  \+ \x1b\[0mshown: would run`},
		{"plan run p --dry-run --rows", `\x1b\[32m\+ would-run`},
		{"plan run p --verbose", `\x1b\[32mran`},
		{"plan run p --format json", `"\\u001b\[35mshown\\u007f\\u009b"`},
		{"state show", `web`},
		{"plan run p::fails", `\| over(?s:.*)\x1b\[31mError`},
		{"logs", `\| over`},
		{"plan run p::slow", `on web.*over`},
		{"command run 'cat noise' --targets web", `  over`},
		{"task run p::t --targets web", `Failed on web`},
		{"plan run p::up", `local-exec.*shown`},
		{"output raw", `^shown\r\n$`},
		{"output raw --format json", `"\\u001b\[35mshown\\u009b"`},
		{"plan run p::down", `shown`},
	} {
		wanted := regexp.MustCompile(c[1])
		written := seenOnTerminal(t, dir, c[0], wanted)
		foreign := own.ReplaceAllString(written, "")
		if !wanted.MatchString(written) || control.MatchString(foreign) || !utf8.ValidString(foreign) {
			t.Errorf("pecdm %s should show %s, and no control character of another's:\n%q", c[0], wanted, written)
		}
	}
}

// seenOnTerminal runs a command and returns all that it wrote. It answers no to
// a question, and releases a waiting step once its row shows what is wanted.
func seenOnTerminal(t *testing.T, dir, arguments string, wanted *regexp.Regexp) string {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `exec "$0" `+arguments, binary)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "HOME="+dir, "XDG_STATE_HOME=", "TERM=xterm", "NO_COLOR=", "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	screen, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 20, Cols: 200})
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	if strings.Contains(arguments, "p::down") {
		_, _ = io.WriteString(screen, "no\n")
	}
	var written []byte
	buffer := make([]byte, 4096)
	for err == nil {
		var n int
		n, err = screen.Read(buffer)
		written = append(written, buffer[:n]...)
		if strings.Contains(arguments, "p::slow") && wanted.Match(written) {
			if err := os.WriteFile(filepath.Join(dir, "release"), nil, 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	_ = cmd.Wait() // some of the commands are meant to fail
	return string(written)
}
