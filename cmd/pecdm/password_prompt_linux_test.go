package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"pecdm/tasks/sshtest"
)

// answering runs pecdm on a terminal, and types an answer at each question for a password. It returns all that was shown.
func answering(t *testing.T, dir string, answers []string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "NO_COLOR=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
	screen, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 20, Cols: 200})
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	shown, answered := "", 0
	for buffer, n := make([]byte, 4096), 0; err == nil; shown += string(buffer[:n]) {
		if strings.Count(shown, "Password ") > answered {
			if answered == len(answers) {
				t.Fatalf("it asks once too often:\n%s", shown)
			}
			awaitNoEcho(t, screen)
			if _, err := screen.WriteString(answers[answered] + "\n"); err != nil {
				t.Fatal(err)
			}
			answered++
		}
		n, err = screen.Read(buffer)
	}
	return shown, cmd.Wait()
}

// awaitNoEcho is needed because the question comes just before the echo goes.
func awaitNoEcho(t *testing.T, screen *os.File) {
	poll, deadline := time.NewTicker(5*time.Millisecond), time.Now().Add(time.Minute)
	defer poll.Stop()
	for now := range poll.C {
		state, err := unix.IoctlGetTermios(int(screen.Fd()), unix.TCGETS)
		if err != nil || now.After(deadline) {
			t.Fatalf("the echo stayed on: %v", err)
		}
		if state.Lflag&unix.ECHO == 0 {
			return
		}
	}
}

func TestPasswordPrompts(t *testing.T) {
	need(t, sshtest.Available())
	t.Parallel()
	server := sshtest.New(t, sshtest.Options{})
	const plan = `parameters: {targets: {type: TargetSpec}}
steps: [{name: who, command: 'echo "I am $(id -un)"', targets: $targets}]
return: |
  "${who.first['stdout']} with ${get_target($targets).transport_config['sudo-password']}"
`
	for name, c := range map[string]struct {
		args, answers []string
		want          string
		fails         bool
	}{
		"login": {args: []string{"command", "run", `echo "I am $(id -un)"`, "--password-prompt"},
			answers: []string{sshtest.Password}, want: "I am " + sshtest.PasswordSudoer},
		"sudo": {args: []string{"plan", "run", "who.yaml", "--private-key", server.KeyFile, "--run-as", "root", "--sudo-password-prompt"},
			answers: []string{sshtest.Password}, want: "I am root\r\n with [redacted]"},
		"both": {args: []string{"plan", "run", "who.yaml", "--run-as", "root", "--password-prompt", "--sudo-password-prompt"},
			answers: []string{sshtest.Password, "mistyped"}, want: "cannot become root", fails: true},
		"empty": {args: []string{"command", "run", "true", "--password-prompt"},
			answers: []string{""}, want: "no password was typed", fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "who.yaml"), []byte(plan), 0o600); err != nil {
				t.Fatal(err)
			}
			target := sshtest.PasswordSudoer + "@" + server.Host + ":" + strconv.Itoa(server.Port)
			shown, err := answering(t, dir, c.answers, append(c.args, "--no-host-key-check", "--targets", target)...)
			if (err != nil) != c.fails || !strings.Contains(shown, c.want) || strings.Contains(shown, sshtest.Password) {
				t.Errorf("got %v, and want %q in:\n%s", err, c.want, shown)
			}
		})
	}
}

func TestAPlansPromptIsAskedOnceInAJob(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const plan = `plan asks() {
  $key = prompt('Password of the vault', 'sensitive' => true)
  run_command('printf %s "$KEY" >> keys', 'localhost', '_env_vars' => { 'KEY' => $key })
  run_command('test -e tried || ! touch tried', 'localhost')
  return $key.unwrap.length
}`
	if err := os.WriteFile(filepath.Join(dir, "asks.pp"), []byte(plan), 0o600); err != nil {
		t.Fatal(err)
	}
	first, err := answering(t, dir, []string{"Quokka-7"}, "plan", "run", "asks.pp")
	if err == nil {
		t.Fatalf("the first run did not fail:\n%s", first)
	}
	second, err := answering(t, dir, nil, "plan", "run", "asks.pp")
	keys, _ := os.ReadFile(filepath.Join(dir, "keys"))
	if err != nil || string(keys) != "Quokka-7" || !strings.Contains(second, "8\r\n") || strings.Contains(first+second, "Quokka") {
		t.Errorf("got %v and the keys %q after:\n%s%s", err, keys, first, second)
	}
}
