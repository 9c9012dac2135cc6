package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pecdm/cmd/pecdm/internal/store/storetest"
	"pecdm/tasks/sshtest"
)

// These are 'make bench', and docs/performance.md has their figures. Each sets
// pecdm beside something else in the same run, and prints the ratio.

const trivial = "echo hello"

func BenchmarkCommandsOnManyHosts(b *testing.B) {
	rig := newRig(b)
	ours := median(func() usage { return rig.pecdm(rig.commands(10), 50) })
	bare := median(func() usage { return rig.bare(50, repeat(trivial, 10)) })
	report("10 commands x 50 hosts", ours, "%.2fx the bare client's %s (target 1.25x)", ratio(ours.wall, bare.wall), bare)
	// The five programs of each step, with a claim but no other receipt. All of a host's steps are one command.
	const step = `setsid sh -c 'echo >$$ && sync $$ . && sh -c "` + trivial + `" >>$PPID.out; exit' && head -c 32769 $$.out`
	least := median(func() usage { return rig.bare(50, []string{strings.Join(repeat(step, 10), " || exit\n")}) })
	report("The programs of those steps alone", least, "%.2fx the bare client's", ratio(least.wall, bare.wall))
	if ansible, found := rig.ansible(50, repeat("raw: "+trivial, 10)); found {
		report("", ours, "%.1fx faster than Ansible's %s (target 6x), with 1/%.0f of its CPU (target 1/10)", ratio(ansible.wall, ours.wall), ansible, ratio(ansible.cpu, ours.cpu))
	}
	rig.besideBolt(ours, rig.commands(10), 50)
}

func BenchmarkCommandsOnOneHost(b *testing.B) {
	rig := newRig(b)
	ours := median(func() usage { return rig.pecdm(rig.commands(20), 1) })
	bare := median(func() usage { return rig.bare(1, repeat(trivial, 20)) })
	syncs := median(func() usage { return rig.syncs(20) })
	report("20 commands x 1 host", ours, "%.2fx the bare client's %s, after %s of fsyncs (target 2x)", ratio(ours.wall-syncs.wall, bare.wall), bare, syncs)
	rig.besideBolt(ours, rig.commands(20), 1)
}

func BenchmarkTask(b *testing.B) {
	const script = "#!/bin/sh\necho '{\"ok\": true}'\n"
	rig := newRig(b)
	rig.write("tasks/hello.sh", script)
	plan := rig.plan("task: bench::hello")
	ours := median(func() usage { return rig.pecdm(plan, 50) })
	bare := median(func() usage { return rig.bare(50, []string{script}) })
	report("One task x 50 hosts", ours, "%.2fx the bare client's %s (target 1.5x)", ratio(ours.wall, bare.wall), bare)
	rig.besideBolt(ours, plan, 50)
}

func BenchmarkMessage(b *testing.B) {
	rig := newRig(b)
	rig.write("plans/message.yaml", "parameters: {targets: {type: TargetSpec}}\nsteps:\n  - message: hello\n")
	ours := median(func() usage { return rig.pecdm("bench::message", 1) })
	if ansible, found := rig.ansible(1, []string{"debug: {msg: hello}"}); found {
		report("One-message plan", ours, "%.0fx faster than Ansible's %s (target 15x)", ratio(ansible.wall, ours.wall), ansible)
	}
	rig.besideBolt(ours, "bench::message", 1)
}

func BenchmarkManyTargets(b *testing.B) {
	rig := newRig(b)
	few, many := median(func() usage { return rig.pecdm(rig.commands(20), 100) }), rig.pecdm(rig.commands(20), 1000)
	report("1,000 targets x 20 steps", many, "%d MiB (target 150), and %.1fx the %s of 100 targets (target 11x)",
		many.mebibytes, ratio(many.wall, few.wall), few)
}

// The logins take most of the time, so work that grows too fast shows first in pecdm's own CPU.
func BenchmarkDownloadFromManyTargets(b *testing.B) {
	rig := newRig(b)
	// Otherwise only the larger run would collect its garbage sooner, at a fixed share of its CPU.
	rig.env = []string{"GOGC=100"}
	download := func(hosts int) usage {
		rig.inventory(hosts)
		return rig.run(binary, "file", "download", "/etc/passwd", rig.newName(), "--targets", "all")
	}
	few, many := median(func() usage { return download(100) }), download(1000)
	report("A download from 1,000 targets", many, "%.1fx the %s of 100 targets, and %.1fx their CPU (linear is 10x)",
		ratio(many.wall, few.wall), few, ratio(many.cpu, few.cpu))
}

func BenchmarkManySteps(b *testing.B) {
	rig := newRig(b)
	short, long := rig.commands(1000), rig.commands(10000)
	few, fewAgain := rig.pecdm(short, 1), median(func() usage { return rig.again(short) })
	many, manyAgain := rig.pecdm(long, 1), median(func() usage { return rig.again(long) })
	report("10,000 steps", many, "%.1fx the %s of 1,000 steps (linear is 10x)", ratio(many.wall, few.wall), few)
	report("Their rerun", manyAgain, "%.1fx the %s of 1,000 steps", ratio(manyAgain.wall, fewAgain.wall), fewAgain)
}

func BenchmarkLoopOfCalls(b *testing.B) {
	rig := newRig(b)
	rig.write("plans/loop.pp", "plan bench::loop(TargetSpec $targets) { 1000.each |$_| { run_command('"+trivial+"', $targets) } }")
	steps := rig.commands(1000)
	yaml := median(func() usage { return rig.pecdm(steps, 1) })
	ours := median(func() usage { return rig.pecdm("bench::loop", 1) })
	report("A loop of 1,000 calls", ours, "%.2fx the %s of 1,000 steps in YAML (target 1.2x)", ratio(ours.wall, yaml.wall), yaml)

	// By itself the plan would start anew once it has finished. As a step of a YAML plan, it is replayed.
	caller := rig.plan("plan: bench::loop")
	rig.pecdm(caller, 1)
	replay := median(func() usage { return rig.again(caller) })
	report("Its replay", replay, "1/%.0f of the loop's time (target under 1 s)", ratio(ours.wall, replay.wall))
}

func BenchmarkLargeData(b *testing.B) {
	const size = 1_000_000_000
	rig := newRig(b)
	rig.write("files/large", "")
	rig.run("sh", "-c", fmt.Sprintf("head -c %d /dev/urandom >files/large", size))
	afresh := func(send func() usage) usage {
		return median(func() usage {
			rig.check(os.RemoveAll(rig.server.Path("/home/" + sshtest.Plain + "/large")))
			rig.run("sync")
			return send()
		})
	}
	copied := afresh(func() usage {
		return rig.run("scp", "-q", "-F", "ssh_config", "files/large", "host0:large")
	})
	plan := rig.plan("upload: bench/large\ndestination: large")
	ours := afresh(func() usage { return rig.pecdm(plan, 1) })
	report("A 1 GB upload", ours, "%d MiB (target 100), and %.2fx scp's %s (target 1.5x)", ours.mebibytes, ratio(ours.wall, copied.wall), copied)
	loud := rig.pecdm(rig.plan(fmt.Sprintf("command: say() { yes 'a line of output, as a log would have it' | head -c %d; }; say; say >&2", size/2)), 1)
	report("A command that prints 1 GB", loud, "%d MiB (target 100)", loud.mebibytes)
}

// The backup is encrypted to a public key, since stretching a passphrase takes 256 MiB by design.
func BenchmarkBackup(b *testing.B) {
	need(b, haveTerraform())
	need(b, haveSandbox())
	rig := &rig{B: b, dir: b.TempDir()}
	b.Cleanup(func() { rig.run(binary, "destroy", "--yes") })
	keys := storetest.Keyring(b)
	rig.env = []string{"PECDM_RECIPIENTS=" + keys.RecipientsFile, "PECDM_IDENTITY=" + keys.IdentityFiles[0]}
	rig.run(binary, "provision", "provider=local")
	// The secret keys are packed by tar. The stand-in's own backup would hold all of it in memory.
	const large = "/etc/puppetlabs/console-services/conf.d/secrets/large"
	rig.run(binary, "ssh", "primary", "--", "head -c 2000000000 /dev/urandom >"+large)
	taken := rig.run(binary, "backup")
	report("A backup of 2 GB", taken, "%d MiB (target 100)", taken.mebibytes)
	rig.run(binary, "sandbox", "delete", "primary")
	restored := rig.run(binary, "restore", "--allow-replace", "primary")
	report("Its restore", restored, "%d MiB (target 100)", restored.mebibytes)
	rig.run(binary, "ssh", "primary", "--", "test $(stat -c %s "+large+") = 2000000000")
}

// Each host's output is its own, so that none is spared by being the same as another's.
func BenchmarkLoudHosts(b *testing.B) {
	rig := newRig(b)
	quiet := rig.pecdm(rig.commands(1), 100)
	loud := rig.pecdm(rig.plan("command: seq 150000; echo $$"), 100)
	report("100 hosts that print 0.9 MB each", loud, "%d MiB (target 200), and %.1fx the memory of one line each", loud.mebibytes,
		float64(loud.mebibytes)/float64(quiet.mebibytes))
}

func BenchmarkLatency(b *testing.B) {
	const latency, steps = 50 * time.Millisecond, 20
	rig := newRig(b)
	rig.delay(latency)
	rig.write("tasks/hello.sh", "#!/bin/sh\necho hello\n")
	for _, step := range []string{"command: " + trivial, "task: bench::hello"} {
		few, more := rig.pecdm(rig.plan(step), 1), rig.pecdm(rig.plan(repeat(step, steps+1)...), 1)
		kind, _, _ := strings.Cut(step, ":")
		report("With 50 ms of latency, a "+kind, usage{wall: (more.wall - few.wall) / steps}, "%.1f round trips (target 2)", ratio(more.wall-few.wall, steps*latency))
	}
}

// Unlike loopback, a network makes round trips cost more than processes do.
func BenchmarkCommandsAtADistance(b *testing.B) {
	rig := newRig(b)
	rig.delay(50 * time.Millisecond)
	ours := median(func() usage { return rig.pecdm(rig.commands(20), 1) })
	bare := median(func() usage { return rig.bare(1, repeat(trivial, 20)) })
	report("20 commands x 1 host, with 50 ms of latency", ours, "%.2fx the bare client's %s", ratio(ours.wall, bare.wall), bare)
}

func BenchmarkRerun(b *testing.B) {
	need(b, haveTerraform())
	need(b, haveSandbox())
	rig := &rig{B: b, dir: b.TempDir()}
	calls := rig.timeTerraform()
	b.Cleanup(func() { rig.run(binary, "destroy", "--yes") })
	rig.run(binary, "provision", "provider=local", "architecture=xlarge", "replica=true", "compiler_count=4")
	floors := map[time.Duration]string{}
	ours := median(func() usage {
		rig.check(os.Remove(filepath.Join(rig.dir, "terraform.log")))
		rerun := rig.run(binary, "provision", "--format", "json")
		terraform, commands := calls()
		probes := rig.slowestNode()
		floors[rerun.wall] = fmt.Sprintf("%.2fx the sum of Terraform's %.2f s and the slowest node's %.2f s (target 1.25x); Terraform ran: %s",
			ratio(rerun.wall, terraform+probes), terraform.Seconds(), probes.Seconds(), strings.Join(commands, ", "))
		return rerun
	})
	report("Rerun of xlarge, with a replica and 4 compilers", ours, "%s", floors[ours.wall])
}
