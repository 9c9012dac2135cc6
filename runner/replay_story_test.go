package runner_test

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"
)

// author writes a random plan in the Puppet language. Each piece of it is an
// expression, and the plan returns them all, so that any wrong answer shows.
//
// Its commands are "count WORD", which prints how often it has run on that machine,
// "odd WORD", which also fails each other time, and those that replay_world_test.go treats apart.
type author struct {
	*rapid.T
	plans map[string]string
	names int
}

// spot is where a piece stands.
type spot struct {
	depth int
	// word is Puppet text that tells apart the blocks that run side by side, whose counts would otherwise race.
	word    string
	targets []string
	// caught is set where a failure does not end the plan.
	caught bool
}

func writeProgram(t *rapid.T) map[string]string {
	a := &author{T: t, plans: map[string]string{}}
	top := spot{word: "top", targets: []string{"'a'", "'b'", "['a', 'b', 'c']"}}
	var pieces []string
	for range rapid.IntRange(1, 5).Draw(t, "pieces") {
		pieces = append(pieces, a.piece(top))
		if rapid.IntRange(0, 3).Draw(t, "gate") == 0 {
			pieces = append(pieces, "run_command('gate "+a.name()+"', 'c').ok")
		}
	}
	a.plans["root"] = "plan root() {\n# edits go here\nreturn [\n" + strings.Join(pieces, ",\n") + "\n]\n}\n"
	return a.plans
}

func (a *author) name() string {
	a.names++
	return fmt.Sprint("n", a.names)
}

func (a *author) command(in spot, verb, options string) string {
	// With few words, the same command often comes again.
	word := rapid.SampledFrom([]string{"x", "y"}).Draw(a.T, "word")
	return fmt.Sprintf(`run_command("%s %s-%s", %s%s)`, verb, word, in.word, rapid.SampledFrom(in.targets).Draw(a.T, "targets"), options)
}

const outputs = ".map |$r| { [$r.ok, $r['stdout']] }"

func (a *author) piece(in spot) string {
	kinds := []string{"call", "call", "catch option", "reading", "poll"}
	if in.caught {
		kinds = append(kinds, "may fail", "may fail")
	}
	if in.depth < 3 {
		kinds = append(kinds, "two", "branch", "loop", "words", "targets", "catch", "parallel", "background", "plan", "yaml")
	}
	in.depth++
	v := a.name()
	switch kind := rapid.SampledFrom(kinds).Draw(a.T, "kind"); kind {
	case "call":
		return a.command(in, "count", "") + outputs
	case "may fail":
		return a.command(in, "odd", "") + outputs
	case "catch option":
		return a.command(in, "odd", ", '_catch_errors' => true") + outputs
	case "reading":
		return fmt.Sprintf(`with("${peek()} ${Timestamp()}") |$%s| { run_command("echo %s-%s ${%[1]s}", 'a')[0]['stdout'] == $%[1]s }`,
			v, v, in.word)
	case "poll":
		return fmt.Sprintf(`ctrl::do_until('interval' => 1) || { run_command("poll %s-%s", 'b', '_catch_errors' => true).ok }`, v, in.word)
	case "two":
		return "[" + a.piece(in) + ", " + a.piece(in) + "]"
	case "branch":
		return fmt.Sprintf("if Integer(%s[0]['stdout']) %% 2 == 0 { %s } else { %s }", a.command(in, "count", ""), a.piece(in), a.piece(in))
	case "loop":
		return fmt.Sprintf("Integer[1, 2].map |$%s| { %s }", v, a.piece(in))
	case "words":
		return fmt.Sprintf("['p', 'q', 'p'].map |$%s| { %s }", v, a.piece(in))
	case "targets":
		in.targets = []string{"$" + v, "'c'"}
		return fmt.Sprintf("get_targets(['a', 'b']).map |$%s| { %s }", v, a.piece(in))
	case "catch":
		in.caught = true
		return fmt.Sprintf("String(catch_errors() || { %s } =~ Error)", a.piece(in))
	default:
		return a.block(kind, in, v)
	}
}

func (a *author) block(kind string, in spot, v string) string {
	switch kind {
	case "parallel":
		in.word += "-${" + v + "}"
		return fmt.Sprintf("parallelize(['one', 'two']) |$%s| { %s }", v, a.piece(in))
	case "background":
		in.caught = false
		side := in
		side.word += "-" + v
		return fmt.Sprintf(`with(background() || { %s }, background() || { run_command("doomed %s", 'a') }) |$%s, $%[3]s_bad| `+
			`{ [%s, wait($%[3]s), wait($%[3]s_bad, '_catch_errors' => true)[0].kind] }`, a.piece(side), side.word, v, a.piece(in))
	case "plan":
		inner := spot{depth: in.depth, word: "${word}", targets: []string{"'a'", "['b', 'c']"}, caught: in.caught}
		a.plans[v] = fmt.Sprintf("plan %s(String $word) { return %s }", v, a.piece(inner))
	default:
		a.plans[v] = "parameters: {word: {}}\nsteps:\n  - {name: first, command: \"count " + v + "-${word}\", targets: [a, b]}\n" +
			"  - name: second\n    eval: |\n      " + a.piece(spot{depth: 3, word: "${word}", targets: []string{"'c'"}}) +
			"\nreturn: [$first.names, $second]\n"
	}
	return fmt.Sprintf(`Integer[1, 2].map |$_| { run_plan('%s', 'word' => "%s") }`, v, in.word)
}

// mishap is what goes wrong in one run.
type mishap struct {
	// CrashAt and InterruptAt count the run's dealings with the world. Kept is the share of the last writes that a crash spares.
	CrashAt, InterruptAt, Kept int
	// GatesShut has the gate commands fail.
	GatesShut bool
	// Edit puts a new call, and so new lines, at the top of the plan first.
	Edit bool
}

func drawMishap(t *rapid.T) mishap {
	m := mishap{GatesShut: rapid.Bool().Draw(t, "gates"), Edit: rapid.IntRange(0, 3).Draw(t, "edit") == 0}
	at := rapid.IntRange(1, 80).Draw(t, "at")
	if rapid.IntRange(0, 3).Draw(t, "how") == 0 {
		m.InterruptAt = at
	} else {
		m.CrashAt, m.Kept = at, rapid.SampledFrom([]int{0, 30, 70, 100}).Draw(t, "kept")
	}
	return m
}
