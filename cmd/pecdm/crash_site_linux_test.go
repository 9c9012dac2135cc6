package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// hangLimit only keeps a hung run from hanging the test.
const hangLimit = 10 * time.Minute

func provisionArgs() []string { return []string{"provision", "provider=local"} }
func destroyArgs() []string   { return []string{"destroy", "--yes"} }

// site is a folder with one local deployment, whose runs are made to crash.
type site struct {
	*testing.T
	dir string
	// transcript is all that its runs have printed, and is shown on a failure.
	transcript transcript
	last       *pecdmRun
	// installs are the installer's logs on every machine that it has had.
	installs map[string]bool
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func newSite(t *testing.T) *site {
	dir, err := os.MkdirTemp("", "pecdm-crash-")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil {
		err = os.Mkdir(filepath.Join(dir, "tmp"), 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	s := &site{T: t, dir: dir, installs: map[string]bool{}}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.transcript.String())
		}
		if s.last != nil {
			_ = s.last.cmd.Process.Kill()
		}
		_ = exec.Command(binary, "__sandbox", "remove", s.path("sandbox")).Run()
		_ = os.RemoveAll(dir)
	})
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, ".pecdm", "default", name) }

func (s *site) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "TMPDIR=" + filepath.Join(s.dir, "tmp"), "CHECKPOINT_DISABLE=1",
		"PECDM_STATE=" + filepath.Join(s.dir, ".pecdm"), "PECDM_TERRAFORM=" + quickTerraform,
		"PECDM_STANDIN_SECONDS=0.3", "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
	return cmd
}

// pecdmRun is a command that has been started.
type pecdmRun struct {
	*site
	cmd    *exec.Cmd
	stdout bytes.Buffer
	// from is where its output starts in the transcript.
	from  int
	ended chan struct{}
	exit  string
}

func (s *site) start(program string, args []string, env ...string) *pecdmRun {
	fmt.Fprintf(&s.transcript, "$ pecdm %s\n", strings.Join(args, " "))
	r := &pecdmRun{site: s, cmd: s.command(program, args...), from: len(s.transcript.String()), ended: make(chan struct{})}
	r.cmd.Args = append(r.cmd.Args, "--verbose", "--format", "json")
	r.cmd.Env, r.cmd.Stdout, r.cmd.Stderr = append(r.cmd.Env, env...), &r.stdout, &s.transcript
	if err := r.cmd.Start(); err != nil {
		s.Fatal(err)
	}
	go func() {
		r.exit = exitCode(r.cmd.Wait())
		close(r.ended)
	}()
	s.last = r
	return r
}

func (r *pecdmRun) progress() string { return r.transcript.String()[r.from:] }

// wait returns the exit code, or "killed".
func (r *pecdmRun) wait() string {
	select {
	case <-r.ended:
	case <-time.After(hangLimit):
		_ = r.cmd.Process.Signal(syscall.SIGQUIT)
		<-r.ended
		r.Fatal("it hung")
	}
	fmt.Fprintf(&r.transcript, "[exit %s]\n", r.exit)
	machine, _ := os.ReadFile(r.path("sandbox/nodes/primary/machine.json"))
	logs, _ := filepath.Glob(r.path("sandbox/nodes/primary/disk/var/log/puppetlabs/installer/*.install.log"))
	for _, log := range logs {
		// A machine that is being removed loses its record first.
		if len(machine) > 0 {
			r.installs[string(machine)+log] = true
		}
	}
	return r.exit
}

type deploymentResult struct {
	Nodes []struct{ Health string }
	Error struct{ Choices []string }
}

func (r *pecdmRun) result() (result deploymentResult) {
	if err := json.Unmarshal(r.stdout.Bytes(), &result); err != nil {
		r.Fatalf("its output is not JSON: %v\n%s", err, &r.stdout)
	}
	return result
}

func (s *site) succeed(args []string) {
	if exit := s.start(binary, args).wait(); exit != "0" {
		s.Fatalf("the rerun gave exit %s", exit)
	}
}

// requireProvisioned judges a provision that has just succeeded.
func (s *site) requireProvisioned(mostInstalls int) {
	if nodes := s.last.result().Nodes; len(nodes) != 1 || nodes[0].Health != "healthy" {
		s.Fatalf("the nodes are %+v, want one that is healthy", nodes)
	}
	if n := len(s.installs); n < 1 || n > mostInstalls {
		s.Fatalf("the installer ran %d times, want once and at most %d times", n, mostInstalls)
	}
	s.eventually("one node should be all that runs", func() any {
		if left := s.processes(); len(left) != 1 || !left[0].has("supervise") {
			return left
		}
		return nil
	})
}

// requireDestroyed judges a destroy that has just succeeded.
func (s *site) requireDestroyed() {
	s.eventually("nothing should run", func() any {
		if left := slices.Concat(s.processes(), processesWhere(s.inNode)); len(left) > 0 {
			return left
		}
		return nil
	})
	for _, pattern := range []string{"sandbox", "*secrets*", "*ssh_key*", "terraform", "../../inventory.yaml"} {
		if left, _ := filepath.Glob(s.path(pattern)); len(left) > 0 {
			s.Errorf("the destroy left %s", left)
		}
	}
}

// eventually waits until there is nothing in the way.
func (s *site) eventually(want string, obstacle func() any) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if found := obstacle(); found == nil {
			return
		} else if time.Now().After(deadline) {
			s.Fatalf("%s, but found %v", want, found)
		}
	}
}

type siteProcess struct {
	pid  int
	args []string
}

func (p siteProcess) has(arg string) bool { return slices.Contains(p.args, arg) }

// processes lists what the site's runs have started outside its node, by
// their working folder, which they keep when their parent dies.
func (s *site) processes() []siteProcess {
	return processesWhere(func(proc string) bool {
		cwd, _ := os.Readlink(proc + "/cwd")
		return cwd == s.dir || strings.HasPrefix(cwd, s.dir+"/")
	})
}

func (s *site) inNode(proc string) bool {
	mounts, _ := os.ReadFile(proc + "/mountinfo")
	return bytes.Contains(mounts, []byte(filepath.Base(s.dir)+"/"))
}

func processesWhere(match func(proc string) bool) (found []siteProcess) {
	procs, _ := filepath.Glob("/proc/[0-9]*")
	for _, proc := range procs {
		if match(proc) {
			pid, _ := strconv.Atoi(filepath.Base(proc))
			line, _ := os.ReadFile(proc + "/cmdline")
			found = append(found, siteProcess{pid, strings.Split(string(line), "\x00")})
		}
	}
	return found
}
