//go:build long

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// recovery is an operation that is killed and rerun, again and again, on one deployment.
type recovery struct {
	args []string
	// deployment has provision's parameters.
	deployment []string
	// before readies the deployment for each round, and killed looks at it once pecdm has died.
	before, killed func(*site)
	// lanes is how many deployments share the kill points in 'make soak'.
	lanes int
}

func recoveries() []recovery {
	return []recovery{{
		args: []string{"backup", "keep=1"}, lanes: 1,
		// It takes a transfer of several parts to be cut between two of them.
		before: func(s *site) { s.onPrimary("head -c 9000000 /dev/urandom >/etc/puppetlabs/code-staging/large") },
		// A dry run reads all of the newest backup.
		killed: func(s *site) { s.succeed([]string{"restore", "--allow-replace", "primary", "--dry-run"}) },
	}, {
		args: []string{"restore", "--allow-replace", "primary"}, deployment: []string{"node_count=1"}, lanes: 2,
		before: func(s *site) { s.succeed([]string{"sandbox", "delete", "primary"}) },
		killed: func(s *site) { s.succeed([]string{"restore", "--allow-replace", "primary", "--dry-run"}) },
	}, {
		args: []string{"failover", "--yes"}, deployment: []string{"replica=true"}, lanes: 2,
		before: func(s *site) { s.succeed([]string{"provision", "--allow-replace", "replica"}) },
		killed: func(s *site) {
			if len(s.caKeys()) == 0 {
				s.Fatal("no node has the CA's key")
			}
		},
	}}
}

// pecdm is killed before and after each write of a backup, a restore and a failover, and each is rerun once.
func TestRecoverySweep(t *testing.T) {
	need(t, haveTerraform())
	need(t, haveSandbox())
	t.Parallel()
	_, seed, soaking := soakSettings(t)
	mortal := buildWithCrashPoints(t)
	for _, r := range recoveries() {
		if !soaking {
			r.lanes = 1
		}
		for lane := range r.lanes {
			t.Run(fmt.Sprint(r.args[0], lane), func(t *testing.T) {
				t.Parallel()
				s := newSite(t)
				s.succeed(slices.Concat(provisionArgs(), r.deployment))
				s.succeed([]string{"backup"})
				if !soaking {
					points := s.round(r, mortal, 0)
					s.round(r, mortal, 1+rand.New(rand.NewPCG(seed, 0)).IntN(points*3/4))
					return
				}
				kills := 0
				for point := 1 + lane; s.round(r, mortal, point) >= point; point += r.lanes {
					kills++
				}
				t.Logf("killed at %d points", kills)
			})
		}
	}
}

// round kills the operation at a point, if it has that many, and reruns it. It returns how many points were reached.
func (s *site) round(r recovery, mortal string, point int) int {
	key := s.caKeys()
	r.before(s)
	stopWatching := s.watchPrimaries()
	log := filepath.Join(s.TempDir(), "points")
	exit := s.start(mortal, r.args, "PECDM_CRASH_LOG="+log, fmt.Sprint("PECDM_CRASH_AT=", point),
		fmt.Sprint("PECDM_CRASH_PARENT=", os.Getpid())).wait()
	if exit == "killed" {
		r.killed(s)
		s.succeed(r.args)
	} else if exit != "0" {
		s.Fatalf("exit %s at point %d", exit, point)
	}
	stopWatching()

	nodes := s.last.result().Nodes
	if slices.ContainsFunc(nodes, func(n struct{ Health string }) bool { return n.Health != "healthy" && n.Health != "fenced" }) {
		s.Fatalf("after a kill at point %d the nodes are %+v", point, nodes)
	}
	if now := s.caKeys(); !slices.Equal(now, key) || len(s.servingPrimaries()) != 1 {
		s.Fatalf("after a kill at point %d the CA has another key, or the primaries are %v", point, s.servingPrimaries())
	}
	if left, _ := filepath.Glob(s.path("sandbox/nodes/*/disk/var/lib/pecdm-backup")); len(left) > 0 {
		s.Fatalf("a kill at point %d left %s", point, left)
	}
	points, _ := os.ReadFile(log)
	return bytes.Count(points, []byte("\n"))
}

func (s *site) onPrimary(command string) {
	if out, err := s.command(binary, "ssh", "primary", "--", command).CombinedOutput(); err != nil {
		s.Fatalf("%v: %s", err, out)
	}
}

// caKeys lists the different keys of a CA that the nodes have.
func (s *site) caKeys() []string {
	var keys []string
	files, _ := filepath.Glob(s.path("sandbox/nodes/*/disk/etc/puppetlabs/puppetserver/ca/ca_key.pem"))
	for _, file := range files {
		if key, _ := os.ReadFile(file); len(key) > 0 && !slices.Contains(keys, string(key)) {
			keys = append(keys, string(key))
		}
	}
	return keys
}

// servingPrimaries lists the nodes that have the primary's role, and on which Puppet Server runs.
func (s *site) servingPrimaries() []string {
	var serving []string
	for _, node := range []string{"primary", "replica"} {
		runs := processesWhere(func(proc string) bool {
			line, _ := os.ReadFile(proc + "/cmdline")
			if !bytes.HasSuffix(line, []byte("service\x00pe-puppetserver\x00")) {
				return false
			}
			mounts, _ := os.ReadFile(proc + "/mountinfo")
			return bytes.Contains(mounts, []byte(filepath.Base(s.dir)+"/.pecdm/default/sandbox/nodes/"+node+"/"))
		})
		applied, _ := os.ReadFile(s.path("sandbox/nodes/" + node + "/disk/etc/puppetlabs/stand-in/applied.json"))
		if len(runs) > 0 && strings.Contains(string(applied), `"Role":"primary"`) {
			serving = append(serving, node)
		}
	}
	return serving
}

// watchPrimaries fails the test if two run at any moment that it looks, until it is stopped.
func (s *site) watchPrimaries() (stop func()) {
	stopped, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-stopped:
				return
			case <-time.After(250 * time.Millisecond):
			}
			if len(s.servingPrimaries()) > 1 {
				s.Error("two primaries are running")
				return
			}
		}
	}()
	stop = sync.OnceFunc(func() {
		close(stopped)
		<-done
	})
	s.Cleanup(stop)
	return stop
}
