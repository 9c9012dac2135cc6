package sandbox_test

import (
	"bufio"
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"
)

func TestNode(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, "TF_VAR_node_count=1", "HOST_SECRET=hunter2")
	nodes := d.up().nodes
	primary := d.connect(nodes[0])

	t.Run("isolation", func(t *testing.T) { testIsolation(t, primary.in(t), d) })
	t.Run("sessions", func(t *testing.T) { testSessions(t, primary.in(t)) })
	t.Run("terminal", func(t *testing.T) { testTerminal(t, primary.in(t)) })
	t.Run("systemctl", func(t *testing.T) { testSystemctl(primary.in(t)) })

	t.Run("strangers", func(t *testing.T) {
		_, otherKey := newKey(t)
		if _, err := dial(t, nodes[0], otherKey); err == nil {
			t.Error("another key logged in")
		}
		nobody := nodes[0]
		nobody.User = "nobody"
		if _, err := dial(t, nobody, d.key); err == nil {
			t.Error("another user logged in")
		}
	})

	t.Run("network", func(t *testing.T) {
		primary.in(t).expect("head -1 </dev/tcp/"+nodes[1].Name+"/22", 0, "SSH-2.0")
		primary.in(t).expect(": </dev/tcp/"+nodes[1].Name+"/8140", 1, "refused")
	})

	t.Run("OpenSSH", func(t *testing.T) {
		_, err := exec.LookPath("ssh")
		need(t, err)
		block, err := ssh.MarshalPrivateKey(d.private, "")
		must(t, err)
		keyFile := filepath.Join(t.TempDir(), "key")
		must(t, os.WriteFile(keyFile, pem.EncodeToMemory(block), 0o600))
		for _, terminal := range []string{"-T", "-tt"} {
			cmd := exec.Command("ssh", terminal, "-F", os.DevNull, "-i", keyFile, "-o", "IdentityAgent=none", "-o", "StrictHostKeyChecking=no",
				"-o", "UserKnownHostsFile="+os.DevNull, "-p", strconv.Itoa(nodes[0].Port), "root@"+nodes[0].Address)
			cmd.Stdin = strings.NewReader("echo $((6*7)); exit 7\n")
			if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 7 || !bytes.Contains(output, []byte("42")) {
				t.Errorf("ssh %s: %v: %s", terminal, cmd.ProcessState, output)
			}
		}
	})

	t.Run("dropped connection", func(t *testing.T) {
		dropped := d.connect(nodes[0])
		must(t, dropped.session().Start("mkfifo go; setsid -w bash -c 'touch begun; read <go; touch survived'"))
		primary.in(t).await("test -e begun")
		must(t, dropped.Close())
		primary.in(t).expect("echo >go", 0)
		primary.in(t).await("test -e survived && ! grep -qs '^State:.Z' /proc/[0-9]*/status")
	})

	t.Run("reboot", func(t *testing.T) {
		const bootID = "cat /proc/sys/kernel/random/boot_id"
		agent := d.connect(nodes[1]).in(t)
		before := agent.expect(bootID, 0)
		agent.expect("reboot", 0)
		_ = agent.Wait()
		eventually(t, "the node is back at its address", func() (back bool) {
			var err error
			agent, err = dial(t, nodes[1], d.key)
			return err == nil
		})
		if agent.expect(bootID, 0) == before {
			t.Error("the boot id is the same")
		}
		agent.expect("head -1 </dev/tcp/"+nodes[0].Name+"/22", 0, "SSH-2.0")
	})

	t.Run("stopped sshd", func(t *testing.T) {
		primary.in(t).expect("systemctl stop sshd", 0)
		_ = primary.Wait()
		if _, err := dial(t, nodes[0], d.key); err == nil || d.plan().nodes[0].State != "running" {
			t.Error("the node must be unreachable, yet running")
		}
		must(t, errors.Join(d.sandbox().Stop(t.Context(), "primary"), d.sandbox().Start(t.Context(), "primary")))
		d.connect(d.plan().nodes[0]).in(t).expect("systemctl is-active sshd", 0)
	})
}

func testIsolation(t *testing.T, s *shell, d *deployment) {
	hostServer, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, err)
	defer hostServer.Close()
	s.expect(": </dev/tcp/"+strings.Replace(hostServer.Addr().String(), ":", "/", 1), 1, "refused")
	s.expect("awk '$2 == \"00000000\"' /proc/net/route | grep .", 1)

	s.expect("test -e "+filepath.Dir(d.dir), 1)
	s.expect("test -e /etc/shadow", 1)
	s.expect("grep -l hunter2 /proc/[0-9]*/environ", 1)
	s.expect("find /home /sys -mindepth 1 | grep .", 1)
	s.expect("find /dev -type b | grep .", 1)
	s.expect("readlink /proc/1/fd/* | grep ^/ | grep -v -e ^/dev/ -e ^/proc/", 1)
	s.expect("mount -o remount,bind,rw /usr || echo refused", 0, "refused")
	for _, path := range []string{"/usr", "/usr/bin/bash", "/proc/sys/kernel/hostname", "/run/sandbox/pecdm"} {
		s.expect("test -e "+path+" && test ! -w "+path, 0)
	}
	if outside := s.expect("awk '{print $2}' /proc/self/uid_map", 0); outside == "0" {
		t.Error("the node's root is the host's root")
	}
	s.expect(`. /etc/os-release; echo "$ID $PRETTY_NAME $HOME"; test -x "$(command -v puppet)"`, 1, "almalinux", "stand-in", "/root")
}

func testSessions(t *testing.T, s *shell) {
	var all errgroup.Group
	for i := range 20 {
		session, input := s.session(), bytes.Repeat([]byte{byte(i), '\n'}, 100_000)
		all.Go(func() error {
			session.Stdin = bytes.NewReader(input)
			output, err := session.Output("cat")
			if err == nil && !bytes.Equal(output, input) {
				err = fmt.Errorf("sent %d bytes and got %d others back", len(input), len(output))
			}
			return err
		})
	}
	must(t, all.Wait())

	s.expect("sleep infinity & echo out; echo err >&2; exit 9", 9, "out", "err")
	_, _, err := s.SendRequest("keepalive@openssh.com", true, nil)
	must(t, err)

	session := s.session()
	must(t, session.Setenv("GREETING", "a b"))
	stdout, err := session.StdoutPipe()
	must(t, err)
	must(t, session.Start(`echo "$GREETING"; exec sleep infinity`))
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "a b\n" {
		t.Errorf("the variable arrived as %q", line)
	}
	must(t, session.Signal(ssh.SIGTERM))
	if exit, ok := errors.AsType[*ssh.ExitError](session.Wait()); !ok || exit.Signal() != "TERM" {
		t.Errorf("a signalled command ended with %v", exit)
	}
}

func testTerminal(t *testing.T, s *shell) {
	session := s.session()
	must(t, session.RequestPty("xterm", 24, 80, ssh.TerminalModes{ssh.ONLCR: 0}))
	stdout, err := session.StdoutPipe()
	must(t, err)
	must(t, session.Start(`trap 'stty size; exit' WINCH; echo $TERM $(stty size </dev/tty); while :; do sleep 0.05; done`))
	lines := bufio.NewReader(stdout)
	first, _ := lines.ReadString('\n')
	must(t, session.WindowChange(50, 132))
	second, _ := lines.ReadString('\n')
	must(t, session.Wait())
	if first+second != "xterm 24 80\n50 132\n" {
		t.Errorf("the terminal reported %q", first+second)
	}
}

func testSystemctl(s *shell) {
	s.write("/etc/systemd/system/app.service", "[Service]\nExecStart=sleep infinity\n")
	s.write("/etc/systemd/system/broken.service", "[Service]\nType=oneshot\nExecStart=false\n")
	s.expect("systemctl daemon-reload && systemctl is-active app", 3, "inactive")
	s.expect("systemctl is-enabled app.service", 1, "disabled")
	s.expect("systemctl enable --now app && systemctl show -p ActiveState,UnitFileState --value app", 0, "active\nenabled")
	s.expect("systemctl is-active missing app", 0, "inactive\nactive")
	s.expect("systemctl list-units --no-legend 'a*'", 0, "app.service loaded active running")
	s.expect("systemctl cat app", 0, "sleep infinity")
	s.expect("kill -KILL $(systemctl show -p MainPID --value app)", 0)
	s.await("systemctl is-failed --quiet app")
	s.expect("systemctl reset-failed && systemctl status app", 3, "inactive (dead)")
	s.expect("systemctl start broken", 1, "Job for broken.service failed")
	s.expect("systemctl start missing", 5, "not found")
	s.expect("systemctl stop missing", 5, "not loaded")
	s.expect("systemctl status missing", 4)
	s.expect("systemctl list-unit-files 'pe-*'", 1, "0 unit files")
	s.expect("systemctl --frobnicate start app", 1, "frobnicate")
}
