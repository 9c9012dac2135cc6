package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"

	"pecdm/runner/value"
	"pecdm/tasks/sshtest"
)

const megabytes = 2 << 20

func TestShellIsCleanInEveryMode(t *testing.T) {
	t.Parallel()
	s := sshtest.New(t, sshtest.Options{
		NoexecTmp: true,
		Config:    []string{"Banner /etc/passwd"},
		Shells:    map[string]string{"oldsudo": "/bin/sh"},
		Sudoers:   []string{"Defaults:oldsudo requiretty, !use_pty"},
	})
	secret := value.Sensitive{Secret: text(sshtest.Password)}
	for name, c := range map[string]struct {
		login, runAs, want string
		settings           set
		terminal           bool
	}{
		"login user":         {login: sshtest.Plain, want: sshtest.Plain},
		"as the login user":  {login: sshtest.Plain, runAs: sshtest.Plain, want: sshtest.Plain},
		"already root":       {login: "root", runAs: "root", want: "root", settings: set{"sudo-executable": text("false")}},
		"sudo":               {login: sshtest.Sudoer, runAs: "root", want: "root", settings: set{"password": secret}},
		"run-as setting":     {login: sshtest.Sudoer, want: sshtest.Plain, settings: set{"run-as": text(sshtest.Plain)}},
		"argument wins":      {login: sshtest.Sudoer, runAs: sshtest.Sudoer, want: sshtest.Sudoer, settings: set{"run-as": text("root")}},
		"sudo-password":      {login: sshtest.PasswordSudoer, runAs: "root", want: "root", settings: set{"sudo-password": secret, "password": text("other")}},
		"password for sudo":  {login: sshtest.PasswordSudoer, runAs: "root", want: "root", settings: set{"password": secret}},
		"requiretty":         {login: sshtest.TTYSudoer, runAs: "root", want: "root", terminal: true},
		"without use_pty":    {login: "oldsudo", runAs: "root", want: "root", terminal: true},
		"tty and password":   {login: sshtest.StrictSudoer, runAs: sshtest.Plain, want: sshtest.Plain, settings: set{"password": secret}, terminal: true},
		"tty setting":        {login: sshtest.Plain, want: sshtest.Plain, settings: set{"tty": boolean(true)}, terminal: true},
		"banner":             {login: sshtest.Noisy, want: sshtest.Noisy},
		"banner, tty, sudo":  {login: sshtest.Noisy, runAs: "root", want: "root", settings: set{"tty": boolean(true)}, terminal: true},
		"sudo-executable":    {login: sshtest.Sudoer, runAs: "root", want: "root", settings: set{"sudo-executable": text("/usr/bin/sudo")}},
		"run-as-command":     {login: sshtest.Sudoer, runAs: "root", want: "root", settings: set{"run-as-command": value.Strings([]string{"sudo", "-nkSu"})}},
		"command with a tty": {login: sshtest.TTYSudoer, runAs: "root", want: "root", settings: set{"run-as-command": value.Strings([]string{"sudo", "-nu"})}, terminal: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := open(t, newOperator(t).node(s, c.login, c.settings), c.runAs)
			sh.exercise(c.want, megabytes)
			sh.expect("[ -t 0 ] && echo true || echo false", fmt.Sprint(c.terminal))
			sh.expect(`[ "$(pwd)" = "$HOME" ]; echo $?`, "0")
			sh.send("exit")
			if rest, err := io.ReadAll(sh.in); err != nil || len(rest) > 0 {
				t.Errorf("after exit: %q, %v", rest, err)
			}
		})
	}
}

func TestAnyLoginShell(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"bash", "dash", "zsh", "tcsh", "fish"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sshtest.New(t, sshtest.Options{Shells: map[string]string{"user": needProgram(t, name)}})
			for _, rc := range []string{".bashrc", ".zshenv", ".cshrc"} {
				check(t, os.WriteFile(s.Path("/home/user/"+rc), []byte("echo hello from "+rc+"\nstty sane\n"), 0o644))
			}
			for _, tty := range []boolean{false, true} {
				open(t, newOperator(t).node(s, "user", set{"tty": tty}), "root").exercise("root", 64<<10)
			}
		})
	}
}

func TestEscalationFailures(t *testing.T) {
	t.Parallel()
	s := sshtest.New(t, sshtest.Options{})
	for name, c := range map[string]struct {
		login, runAs, want string
		settings           set
	}{
		"no password":        {sshtest.PasswordSudoer, "root", "none is set", nil},
		"wrong password":     {sshtest.PasswordSudoer, "root", "did not accept the password", set{"sudo-password": text("wrong")}},
		"wrong on a tty":     {sshtest.StrictSudoer, "root", "did not accept the password", set{"sudo-password": text("wrong")}},
		"two-line password":  {sshtest.PasswordSudoer, "root", "line break", set{"sudo-password": text("a\nb")}},
		"not in sudoers":     {sshtest.Plain, "root", "sudoers", set{"password": text(sshtest.Password)}},
		"user name is data":  {sshtest.Sudoer, "a'b $(id)", "unknown user a'b $(id)", nil},
		"no such program":    {sshtest.Sudoer, "root", "not found", set{"sudo-executable": text("no-sudo")}},
		"command that waits": {sshtest.Sudoer, "root", `still waiting after saying "Token:"`, set{"connect-timeout": value.Integer(4), "run-as-command": value.Strings([]string{"sh", "-c", "echo Token:; read x"})}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := newOperator(t).node(s, c.login, c.settings).Shell(t.Context(), c.runAs)
			wantFailure(t, err, value.KindEscalate, false, "web", c.login+"@"+s.Addr(), c.runAs, c.want)
		})
	}
}

func TestSudoersThatAllowOneCommand(t *testing.T) {
	t.Parallel()
	password := set{"sudo-password": text(sshtest.Password)}
	for name, c := range map[string]struct {
		rule, want string
		settings   set
	}{
		"free":                  {"NOPASSWD: /usr/bin/id -u", "run only /usr/bin/id -u; pecdm runs each step through sh", nil},
		"free, with a password": {"NOPASSWD: /usr/bin/id, /bin/true", "run only /usr/bin/id, /bin/true;", password},
		"guarded":               {"/usr/bin/id", "run only certain commands", password},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sshtest.New(t, sshtest.Options{Sudoers: []string{sshtest.Plain + " ALL=(root) " + c.rule}})
			_, err := newOperator(t).node(s, sshtest.Plain, c.settings).Shell(t.Context(), "root")
			wantFailure(t, err, value.KindEscalate, false, c.want)
		})
	}
}

func TestLoginsThatGiveNoShell(t *testing.T) {
	t.Parallel()
	s := sshtest.New(t, sshtest.Options{Shells: map[string]string{"locked": "/usr/sbin/nologin"}, Config: []string{
		"PermitTTY no",
		"Match User " + sshtest.Plain, "ForceCommand cat >/dev/null",
		"Match User " + sshtest.Noisy, "ForceCommand echo use another account >&2",
		"Match User " + sshtest.Sudoer, "ForceCommand kill -KILL $$",
	}})
	shell := func(user, runAs string, more set) error {
		_, err := newOperator(t).node(s, user, more).Shell(t.Context(), runAs)
		return err
	}
	wantPermanent(t, shell("locked", "", nil), "not available")
	wantPermanent(t, shell(sshtest.Noisy, "", nil), "use another account")
	wantTransient(t, shell(sshtest.Sudoer, "", nil), "killed")
	wantPermanent(t, shell(sshtest.TTYSudoer, "root", nil), "refuses a terminal")
	wantTransient(t, shell(sshtest.Plain, "", set{"connect-timeout": value.Integer(1)}), "timed out after 1s")
}

func TestNeedForATerminalIsRemembered(t *testing.T) {
	t.Parallel()
	s := sshtest.New(t, sshtest.Options{})
	check(t, os.WriteFile(s.Path("/home/ttysudoer/.bashrc"), []byte("echo >>/tmp/starts\n"), 0o644))
	n := newOperator(t).node(s, sshtest.TTYSudoer, nil)
	open(t, n, "root").expect("wc -l </tmp/starts", "2")
	open(t, n, "root").expect("wc -l </tmp/starts", "3")
	open(t, n, "").expect("[ -t 0 ]; echo $?", "1")
}

// testClose closes a shell that is too busy to read or answer.
func testClose(t *testing.T, n *Node, runAs, dir string) {
	ctx, cancel := context.WithCancel(t.Context())
	stream, err := n.Shell(ctx, runAs)
	check(t, err)
	cancel()
	sh := newTalk(t, stream)
	sh.expect("cd "+dir+" && mkfifo started child busy && echo ok", "ok")
	sh.expect(`setsid sh -c 'echo >started; cat child >survived' </dev/null >/dev/null & read x <started; echo up; read x <busy`, "up")

	failed := make(chan error)
	go func() { _, err := sh.Read(make([]byte, 1)); failed <- err }()
	go func() { _, err := sh.Write(make([]byte, 32<<20)); failed <- err }()
	check(t, sh.Close())
	if first, second := <-failed, <-failed; first == nil || second == nil {
		t.Error("a blocked call succeeded")
	}
	other := open(t, n, runAs)
	other.expect("cd "+dir+"; echo 1<>busy; echo alive >child; until [ -s survived ]; do sleep 0.05; done; cat survived", "alive")
}

func TestCloseIsImmediateAndSparesOtherSessions(t *testing.T) {
	t.Parallel()
	for _, user := range []string{sshtest.Root, sshtest.Sudoer, sshtest.TTYSudoer} {
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			testClose(t, newOperator(t).node(sshtest.New(t, sshtest.Options{}), user, nil), "root", "/tmp")
		})
	}
}

func TestMaxSessions(t *testing.T) {
	t.Parallel()
	s := sshtest.New(t, sshtest.Options{Config: []string{"MaxSessions 2"}})
	n := newOperator(t).node(s, sshtest.Plain, nil)
	first, second := open(t, n, ""), open(t, n, "")
	_, err := n.Shell(t.Context(), "")
	equal(t, "wraps ErrNoMoreSessions", errors.Is(err, ErrNoMoreSessions), true)
	wantTransient(t, err, "MaxSessions")
	first.Close()
	eventually(t, "the session is free", func() bool {
		_, err := n.Shell(t.Context(), "")
		return err == nil
	})
	second.expect("echo fine", "fine")
	equal(t, "logins", s.Logins(), 1)
}
