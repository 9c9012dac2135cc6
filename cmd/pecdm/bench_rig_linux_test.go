package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"pecdm/tasks/sshtest"
	"pecdm/tasks/terraform"
)

// usage is what a run cost the controller.
type usage struct {
	wall, cpu time.Duration
	mebibytes int64
}

func (u usage) String() string { return fmt.Sprintf("%.3g s", u.wall.Seconds()) }

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }

func repeat(text string, count int) []string { return slices.Repeat([]string{text}, count) }

// median is of three runs, or of nine if they are short, and so noisy. Its memory is the most that any took.
func median(measure func() usage) usage {
	runs := []usage{measure(), measure(), measure()}
	if runs[0].wall < 5*time.Second {
		for range 6 {
			runs = append(runs, measure())
		}
	}
	slices.SortFunc(runs, func(a, b usage) int { return cmp.Compare(a.wall, b.wall) })
	middle := runs[len(runs)/2]
	for _, run := range runs {
		middle.mebibytes = max(middle.mebibytes, run.mebibytes)
	}
	return middle
}

func report(work string, ours usage, format string, args ...any) {
	fmt.Printf("| %s | %s | %s |\n", work, ours, fmt.Sprintf(format, args...))
}

// rig is a project and one real sshd, which stands for every host. All tools
// log in as the same user, whose shell is sh, with the same key exchange.
type rig struct {
	*testing.B
	dir    string
	server *sshtest.Server
	port   int
	env    []string
	// output is the last run's standard output.
	output     []byte
	names      int
	deployment string
}

func newRig(b *testing.B) *rig {
	server := sshtest.New(b, sshtest.Options{Config: []string{"KexAlgorithms curve25519-sha256", "Subsystem sftp internal-sftp"}})
	r := &rig{B: b, dir: b.TempDir(), server: server, port: server.Port}
	r.write("bolt-project.yaml", "name: bench\nanalytics: false\n")
	r.write("ssh_config", fmt.Sprintf("Host *\n HostName %s\n Port %d\n User %s\n IdentityFile %s\n UserKnownHostsFile %s\n Ciphers aes128-gcm@openssh.com\n",
		server.Host, server.Port, sshtest.Plain, server.KeyFile, server.KnownHosts))
	return r
}

// delay sends pecdm and the bare client through a relay that adds that to each round trip.
func (r *rig) delay(latency time.Duration) {
	relay, err := r.server.Relay()
	r.check(err)
	relay.Delay(latency / 2)
	r.port = relay.Port
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(name, text string) {
	path := filepath.Join(r.dir, name)
	r.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)))
}

func (r *rig) newName() string {
	r.names++
	return fmt.Sprint("n", r.names)
}

func (r *rig) run(program string, args ...string) usage {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.dir, &stdout, &stderr
	cmd.Env = slices.Concat(os.Environ(), []string{"HOME=" + r.dir, "LC_ALL=C.UTF-8", "BOLT_DISABLE_ANALYTICS=true", "PECDM_STANDIN_SECONDS=0"}, r.env)
	start := time.Now()
	if err := cmd.Run(); err != nil {
		r.Fatalf("%s: %v\n%.2000s\n%s", cmd, err, &stdout, stderr.Bytes()[max(stderr.Len()-2000, 0):])
	}
	r.output = stdout.Bytes()
	state := cmd.ProcessState
	return usage{wall: time.Since(start), cpu: state.UserTime() + state.SystemTime(), mebibytes: state.SysUsage().(*syscall.Rusage).Maxrss >> 10}
}

// plan writes a plan of steps on $targets, and returns its name.
func (r *rig) plan(steps ...string) string {
	name, text := r.newName(), "parameters: {targets: {type: TargetSpec}}\nsteps:\n"
	var listed strings.Builder
	for _, step := range steps {
		fmt.Fprintf(&listed, "  - %s\n    targets: $targets\n", strings.ReplaceAll(step, "\n", "\n    "))
	}
	r.write("plans/"+name+".yaml", text+listed.String())
	return "bench::" + name
}

func (r *rig) commands(count int) string { return r.plan(repeat("command: "+trivial, count)...) }

func (r *rig) inventory(hosts int) {
	known, err := os.ReadFile(r.server.KnownHosts)
	r.check(err)
	r.write(".ssh/known_hosts", string(known))
	text := fmt.Sprintf("config: {ssh: {host: %s, port: %d, user: %s, private-key: %s, connect-timeout: 60}}\ntargets:\n", r.server.Host, r.port, sshtest.Plain, r.server.KeyFile)
	for i := range hosts {
		text += fmt.Sprintf("  - name: host%d\n", i)
	}
	r.write("inventory.yaml", text)
}

// pecdm runs a plan in a new deployment, so that every step is run and journaled.
func (r *rig) pecdm(plan string, hosts int) usage {
	r.inventory(hosts)
	r.deployment = r.newName()
	return r.again(plan)
}

// again runs a plan in the last deployment.
func (r *rig) again(plan string) usage {
	return r.run(binary, "plan", "run", plan, "--targets", "all", "--name", r.deployment)
}

func (r *rig) besideBolt(ours usage, plan string, hosts int) {
	if _, err := exec.LookPath("bolt"); err == nil {
		r.inventory(hosts)
		bolt := median(func() usage { return r.run("bolt", "plan", "run", plan, "--targets", "all") })
		report("", ours, "%.1fx faster than Bolt's %s", ratio(bolt.wall, ours.wall), bolt)
	}
}

// ansible runs a playbook with pipelining, ControlPersist, 50 forks and no facts.
func (r *rig) ansible(hosts int, tasks []string) (usage, bool) {
	if _, err := exec.LookPath("ansible-playbook"); err != nil {
		fmt.Println("ansible-playbook is not on PATH, so its rows are left out")
		return usage{}, false
	}
	r.write("ansible.cfg", "[defaults]\nforks=50\ngathering=explicit\n[ssh_connection]\npipelining=true\n"+
		"ssh_args=-F ssh_config -o ControlMaster=auto -o ControlPersist=60s -o ControlPath=control-%n\n")
	r.write("hosts.ini", fmt.Sprintf("host[0:%d]\n", hosts-1))
	r.write("playbook.yaml", "- hosts: all\n  tasks:\n    - "+strings.Join(tasks, "\n    - ")+"\n")
	return median(func() usage {
		used := r.run("ansible-playbook", "-i", "hosts.ini", "playbook.yaml")
		// The next run starts with no connection open, as the others do.
		sockets, _ := filepath.Glob(filepath.Join(r.dir, "control-*"))
		for _, socket := range sockets {
			r.run("ssh", "-F", "ssh_config", "-S", filepath.Base(socket), "-O", "exit", "host")
		}
		return used
	}), true
}

// bare is the least that a Go client can do: one connection for each host, one
// channel for each command, and nothing saved. No host waits for another.
func (r *rig) bare(hosts int, commands []string) usage {
	start := time.Now()
	key, err := os.ReadFile(r.server.KeyFile)
	r.check(err)
	signer, err := ssh.ParsePrivateKey(key)
	r.check(err)
	config := &ssh.ClientConfig{User: sshtest.Plain, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyCallback: ssh.FixedHostKey(r.server.HostKeys[0]), HostKeyAlgorithms: []string{ssh.KeyAlgoED25519}}
	problems := make([]error, hosts)
	var running sync.WaitGroup
	for i := range hosts {
		running.Go(func() { problems[i] = runBare(net.JoinHostPort(r.server.Host, fmt.Sprint(r.port)), config, commands) })
	}
	running.Wait()
	r.check(errors.Join(problems...))
	return usage{wall: time.Since(start)}
}

func runBare(address string, config *ssh.ClientConfig, commands []string) error {
	client, err := ssh.Dial("tcp", address, config)
	if err != nil {
		return err
	}
	defer client.Close()
	for _, command := range commands {
		session, err := client.NewSession()
		if err == nil {
			_, err = session.Output(command)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// syncs times what makes steps durable: for each, two records appended to a
// journal, and a new claim with its folder.
func (r *rig) syncs(steps int) usage {
	folder, err := os.Open(r.TempDir())
	r.check(err)
	defer folder.Close()
	add := func(name string) {
		file, err := os.OpenFile(filepath.Join(folder.Name(), name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		r.check(err)
		_, err = file.WriteString("a record\n")
		r.check(errors.Join(err, file.Sync(), file.Close()))
	}
	start := time.Now()
	for range steps {
		add("journal")
		add(r.newName())
		r.check(folder.Sync())
		add("journal")
	}
	return usage{wall: time.Since(start)}
}

// timeTerraform puts a wrapper around Terraform. The function that it returns
// tells how long plan and show have taken, and all the commands that ran.
func (r *rig) timeTerraform() func() (time.Duration, []string) {
	real, err := terraform.Binary()
	r.check(err)
	log := filepath.Join(r.dir, "terraform.log")
	r.write("terraform", fmt.Sprintf("#!/bin/bash\nstart=$EPOCHREALTIME\n'%s' \"$@\"\nstatus=$?\necho \"$1 $start $EPOCHREALTIME\" >>'%s'\nexit $status\n", real, log))
	r.env = append(r.env, "PECDM_TERRAFORM="+filepath.Join(r.dir, "terraform"))
	return func() (total time.Duration, commands []string) {
		data, err := os.ReadFile(log)
		r.check(err)
		for line := range strings.Lines(string(data)) {
			var command string
			var start, end float64
			_, err := fmt.Sscan(line, &command, &start, &end)
			r.check(err)
			if commands = append(commands, command); command == "plan" || command == "show" {
				total += time.Duration((end - start) * float64(time.Second))
			}
		}
		return total, commands
	}
}

// slowestNode is the most time that the last run's steps took on any one node.
func (r *rig) slowestNode() time.Duration {
	var result struct {
		Steps []struct {
			Target  string
			Seconds float64
		}
	}
	r.check(json.Unmarshal(r.output, &result))
	spent := map[string]float64{}
	for _, step := range result.Steps {
		if step.Target != "localhost" {
			spent[step.Target] += step.Seconds
		}
	}
	return time.Duration(slices.Max(slices.Collect(maps.Values(spent))) * float64(time.Second))
}
