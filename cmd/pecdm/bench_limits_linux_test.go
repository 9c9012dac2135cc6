package main

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// hardPlan is a plan that would take very long, or much memory, if nothing bounded it.
type hardPlan struct {
	file string
	text planText
	// refusal is what a run must say. It is empty for a plan that must get to its end.
	refusal string
	// dryOnly is set for a plan whose steps do real work, which takes as long as it takes.
	dryOnly bool
}

// planText writes a plan as it goes. A child's peak memory starts at its parent's, so this process must stay small.
type planText func(*bufio.Writer)

// filled has as many items as are asked for, or as fit in 8 MiB. In each, # stands for its number.
func filled(head, item, tail string, count int) planText {
	return func(w *bufio.Writer) {
		size, _ := w.WriteString(head) // Flush reports any error
		for i := 0; i < count && size+len(item)+len(tail) < 8<<20-100; i++ {
			written, _ := w.WriteString(strings.ReplaceAll(item, "#", strconv.Itoa(i)))
			size += written
		}
		_, _ = w.WriteString(tail)
	}
}

func BenchmarkLargePlans(b *testing.B) {
	const all, values, code = 8 << 20, "more keys and values", "more values, names and operators"
	padding := strings.Repeat("x", 120)
	measureHardPlans(b, "A plan of 8 MiB", []hardPlan{
		{file: "tiny_steps.yaml", text: filled("steps:\n", "- message: hi\n", "", all), refusal: values},
		{file: "too_many.yaml", text: filled("steps:\n", "- {command: echo #, targets: localhost}\n", "", 190_000), refusal: "more steps"},
		{file: "most_steps.yaml", text: filled("steps:\n", "- {name: s#, message: "+padding+"}\n", "", 50_000)},
		{file: "side_by_side.yaml", text: filled("steps:\n", "- {needs: [], message: "+padding+"}\n", "", 50_000)},
		{file: "echo.yaml", text: filled("steps:\n", "- {command: echo # "+padding+", targets: localhost}\n", "", 50_000),
			dryOnly: true},
		{file: "typos.yaml", text: filled("steps:\n", "- {name: s#, eval: $"+padding+"#}\n", "", 50_000), refusal: "more problems"},
		{file: "text.yaml", text: filled("steps:\n- eval: ", "some words ", "\n", all)},
		{file: "list.yaml", text: filled("steps:\n- eval: [", "1,", "]\n", all), refusal: values},
		{file: "largest_map.yaml", text: filled("steps:\n- eval:\n", "    key#: some plain words\n", "", 249_000)},
		{file: "aliases.yaml", text: filled("description: &a x\nsteps:\n- eval: [", "*a,      ", "]\n", all), refusal: "aliases"},
		{file: "code.yaml", text: filled("steps:\n- eval: |\n    [", "1,", "]\n", all), refusal: code},
		{file: "calls.pp", text: filled("plan calls() {\n", "out::message(#)\n", "}\n", all), refusal: code},
		{file: "most_calls.pp", text: filled("plan most_calls() {\n", "out::message('"+padding[:45]+"')\n", "}\n", 124_000)},
		{file: "text.pp", text: filled("plan text() { $a = '", "some words\n", "' }\n", all)},
	})
}

func BenchmarkPlansThatCallThemselves(b *testing.B) {
	const counted, keeps = "parameters: {n: {default: 0}}\nsteps:\n", "keeps calling itself"
	twice := func(head, step string) planText { return filled(head, step+"\n", "", 2) }
	twiceInCode := func(head, call string) planText { return filled(head, call+"\n", "}", 2) }
	measureHardPlans(b, "A plan that calls itself twice", []hardPlan{
		{file: "plain.yaml", text: twice("steps:\n", "- {plan: ./plain.yaml, needs: []}"), refusal: "without end"},
		{file: "wide.yaml", text: twice(counted, "- {plan: ./wide.yaml, needs: [], when: $n < 40, parameters: {n: $n + 1}}"),
			refusal: keeps},
		{file: "long.yaml", text: twice(counted, "- {plan: ./long.yaml, when: $n < 40, parameters: {n: $n + 1}}"), refusal: keeps},
		{file: "caught.yaml", text: twice("steps:\n", "- {plan: ./caught.yaml, catch_errors: true}"), refusal: keeps},
		{file: "sides.pp", text: filled("plan sides() {", "parallelize([1, 2]) |$_| { run_plan('./sides.pp') }", "}", 1), refusal: keeps},
		{file: "back.pp", text: twiceInCode("plan back() {\n", "background() || { run_plan('./back.pp') }"), refusal: keeps},
		{file: "loop.pp", text: twiceInCode("plan loop($n = 0) {\n", "if $n < 40 { run_plan('./loop.pp', n => $n + 1) }"),
			refusal: keeps},
	})
}

// measureHardPlans gives each plan to every command that reads one, and reports the worst.
func measureHardPlans(b *testing.B, work string, plans []hardPlan) {
	var worst usage
	var slowest, largest string
	for _, p := range plans {
		for _, command := range []string{"run", "run --dry-run", "validate", "show", "graph"} {
			if p.dryOnly && command == "run" {
				continue
			}
			used := p.measure(b, command)
			if used.wall > worst.wall {
				worst.wall, slowest = used.wall, command+" "+p.file
			}
			if used.mebibytes > worst.mebibytes {
				worst.mebibytes, largest = used.mebibytes, command+" "+p.file
			}
		}
	}
	report(work, worst, "at worst, for %s (target 5 s); %d MiB at worst, for %s (target 500)", slowest, worst.mebibytes, largest)
}

func (p hardPlan) measure(b *testing.B, command string) usage {
	dir := b.TempDir()
	path := filepath.Join(dir, p.file)
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	buffered := bufio.NewWriter(file)
	p.text(buffered)
	if err := errors.Join(buffered.Flush(), file.Close()); err != nil {
		b.Fatal(err)
	}
	defer os.Remove(path)
	var stderr bytes.Buffer
	cmd := exec.Command(binary, strings.Fields("plan "+command+" "+p.file)...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, append(os.Environ(), "HOME="+dir)
	start := time.Now()
	err = cmd.Run()
	wall, state := time.Since(start), cmd.ProcessState
	asExpected := (err == nil) == (p.refusal == "") && strings.Contains(stderr.String(), p.refusal)
	// The other commands do not come to every limit.
	if state.ExitCode() != 0 && state.ExitCode() != 1 || strings.HasPrefix(command, "run") && !asExpected {
		b.Fatalf("%s: %v\n%.2000s", cmd, err, &stderr)
	}
	return usage{wall: wall, mebibytes: state.SysUsage().(*syscall.Rusage).Maxrss >> 10}
}
