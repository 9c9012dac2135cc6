package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// victim is what a random kill ends.
type victim string

const (
	nobody        victim = ""
	pecdmItself   victim = "pecdm"
	connection    victim = "connection"
	terraformRun  victim = "Terraform"
	workerProcess victim = "Terraform's worker"
	nodePower     victim = "node"
	nodeReboot    victim = "node, rebooting"

	killsPerSite    = 20
	killsPerDestroy = 3
)

// Things are killed at random moments, several times in each provision and
// destroy. The seed fixes the choices; where they land depends on timing too.
func TestCrashSoak(t *testing.T) {
	kills, seed, _ := soakSettings(t)
	if kills == 0 {
		t.Skip("the random kills take a while; 'make soak' runs them")
	}
	need(t, haveTerraform())
	need(t, haveSandbox())
	var mu sync.Mutex
	tally := map[string]int{}
	t.Cleanup(func() { t.Logf("seed %d: %v", seed, tally) })
	for i := 0; i*killsPerSite < kills; i++ {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			for left := min(killsPerSite, kills-i*killsPerSite); left > 0; {
				// A third are spared all that could excuse a failure or a second install.
				k := &killer{site: newSite(t), random: random, left: left, gentle: random.IntN(3) == 0, tally: map[string]int{"deployments": 1}}
				k.lifecycle()
				left = k.left
				t.Log(k.tally)
				mu.Lock()
				for name, n := range k.tally {
					tally[name] += n
				}
				mu.Unlock()
			}
		})
	}
}

// killer harries one deployment.
type killer struct {
	*site
	random *rand.Rand
	left   int
	gentle bool
	tally  map[string]int
}

func (k *killer) lifecycle() {
	building, destroying := []victim{pecdmItself, pecdmItself, connection}, []victim{pecdmItself}
	if !k.gentle {
		destroying = append(destroying, terraformRun, workerProcess)
		building = slices.Concat(building, destroying[1:], []victim{terraformRun, nodePower, nodeReboot})
	}
	k.converge(provisionArgs(), building, k.left)
	k.requireProvisioned(1 + k.tally[string(nodePower)] + k.tally[string(nodeReboot)])
	k.tally["repeated installs"] += len(k.installs) - 1
	k.converge(destroyArgs(), destroying, killsPerDestroy)
	k.requireDestroyed()
	k.transcript.text.Reset()
}

// converge runs a command, as an operator would, until it succeeds.
func (k *killer) converge(command []string, victims []victim, most int) {
	for args, chosen := command, false; ; {
		r, killed := k.start(binary, args), nobody
		// A run shrugs off a lost connection, and so can take another blow.
		for min(k.left, most) > 0 && (killed == nobody || killed == connection) && !r.over() {
			if v := k.strike(r, victims[k.random.IntN(len(victims))]); v != nobody {
				fmt.Fprintf(&k.transcript, "[killed: %s]\n", v)
				killed, k.left, most = v, k.left-1, most-1
				k.tally[string(v)]++
				k.tally["kills"]++
			}
		}
		switch exit := r.wait(); {
		case exit == "0":
			return
		case exit == "3" && !k.gentle && !chosen && len(r.result().Error.Choices) > 0:
			k.tally["stops"]++
			args, chosen = k.prepare(r.result().Error.Choices[0]), true
		case exit == "killed" && killed == pecdmItself, exit == "130" && killed == nodePower,
			exit == "1" && killed != nobody && killed != connection:
			args, chosen = command, false
		default:
			k.Fatalf("exit %s, when the last thing killed was %q", exit, killed)
		}
	}
}

// prepare runs what a choice asks for first, and returns the arguments of its last command.
func (k *killer) prepare(choice string) []string {
	commands := strings.Split(choice, " && ")
	for _, first := range commands[:len(commands)-1] {
		k.succeed(strings.Fields(first)[1:])
	}
	return strings.Fields(commands[len(commands)-1])[1:]
}

func (r *pecdmRun) over() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

// until waits for a condition, or for the run to end.
func (r *pecdmRun) until(condition func() bool) {
	for deadline := time.Now().Add(hangLimit); !r.over() && !condition() && time.Now().Before(deadline); {
		time.Sleep(15 * time.Millisecond)
	}
}

// dither lets the run go on for a random while.
func (k *killer) dither(most time.Duration) { time.Sleep(time.Duration(k.random.Int64N(int64(most)))) }

// strike waits for a random moment and kills. It returns nobody if the victim was not there.
func (k *killer) strike(r *pecdmRun, v victim) victim {
	var hit bool
	if v == terraformRun || v == workerProcess {
		hit = k.strikeTerraform(r, v)
	} else {
		// Mostly within new work, since a rerun's first checks are always the same.
		if begun := strings.Count(r.progress(), ": running"); v != pecdmItself || k.random.IntN(4) > 0 {
			r.until(func() bool { return strings.Count(r.progress(), ": running") > begun })
		}
		k.dither(600 * time.Millisecond)
		hit = !r.over() && k.strikeNow(r, v)
	}
	if !hit {
		return nobody
	}
	return v
}

func (k *killer) strikeNow(r *pecdmRun, v victim) bool {
	switch v {
	case connection:
		return k.cutConnection(r.cmd.Process.Pid)
	case nodeReboot:
		return k.command(binary, "ssh", "primary", "--", "reboot").Run() == nil
	case nodePower:
		if !k.kill("supervise") {
			return false
		}
		// It would wait minutes for the node to come back, so the operator presses Ctrl-C.
		from := len(r.progress())
		r.until(func() bool { return strings.Contains(r.progress()[from:], "\n") })
		_ = r.cmd.Process.Signal(os.Interrupt)
		return true
	}
	return r.cmd.Process.Kill() == nil
}

func (k *killer) strikeTerraform(r *pecdmRun, v victim) bool {
	verb := []string{"plan", "apply", "apply"}[k.random.IntN(3)]
	r.until(func() bool {
		return strings.Contains(r.progress(), " pe/") || slices.ContainsFunc(k.processes(), func(p siteProcess) bool { return p.has(verb) })
	})
	k.dither(300 * time.Millisecond)
	if v == workerProcess {
		return k.kill("__terraform")
	}
	return k.kill(verb)
}

// kill ends the site's process that has that argument.
func (k *killer) kill(arg string) bool {
	return slices.ContainsFunc(k.processes(), func(p siteProcess) bool { return p.has(arg) && syscall.Kill(p.pid, syscall.SIGKILL) == nil })
}

// cutConnection shuts down pecdm's connections to the site's node.
func (k *killer) cutConnection(pid int) (cut bool) {
	var node struct{ Address netip.Addr }
	record, _ := os.ReadFile(k.path("sandbox/run/primary.json"))
	if json.Unmarshal(record, &node) != nil {
		return false
	}
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return false
	}
	defer unix.Close(process)
	open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	for _, entry := range open {
		number, _ := strconv.Atoi(entry.Name())
		if link, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, number)); !strings.HasPrefix(link, "socket:") {
			continue
		}
		socket, err := unix.PidfdGetfd(process, number, 0)
		if err != nil {
			continue
		}
		peer, _ := unix.Getpeername(socket)
		if inet, ok := peer.(*unix.SockaddrInet4); ok && netip.AddrFrom4(inet.Addr) == node.Address {
			cut = unix.Shutdown(socket, unix.SHUT_RDWR) == nil || cut
		}
		_ = unix.Close(socket)
	}
	return cut
}
