package expr_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pecdm/runner/document"
	"pecdm/runner/expr"
	"pecdm/runner/value"
)

func fromYAML(text string) (*expr.Expr, error) {
	root, err := document.YAML("plan.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	return expr.FromYAML("plan.yaml", root)
}

func mustLoad(t *testing.T, text string) *expr.Expr {
	t.Helper()
	e, err := fromYAML(text)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestQuotingDecidesMeaning(t *testing.T) {
	got, err := mustLoad(t, `
single: '$who'
double: "hello ${who} $n \\$n \"q\"\n"
number: "$n"
bare: $n
inside: costs $n
typed: [yes, 0644, ~]
$key: [{deep: $n}]
folded: >
  $who stays
code: |
  $n = $n * 2
  $n + 1
after: $n
`).Eval(t.Context(), testEnv())
	want := `{"single":"$who","double":"hello World 3 \\3 \"q\"\n","number":"3","bare":3,"inside":"costs $n",` +
		`"typed":[true,420,null],"$key":[{"deep":3}],"folded":"$who stays\n","code":7,"after":3}`
	if err != nil || string(value.JSON(got)) != want {
		t.Errorf("got %s, %v", value.JSON(got), err)
	}
}

// loadProblems are those that stop a plan before its first step.
func loadProblems(text string) string {
	e, err := fromYAML(text)
	if err == nil {
		err = e.Check([]string{"targets", "result"}, testEnv().Functions)
	}
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestShellInABlockIsExplained(t *testing.T) {
	for _, script := range []string{
		"#!/bin/sh\n  uptime", "echo hello", "ls -la", "cat /etc/hosts", "date > log", "./install.sh", "install.sh", "/usr/bin/true",
		"apt-get update && apt-get upgrade", "set -e\n  make", "FOO=1 make", "echo \"$HOME\"", "ps aux | grep x", "$SHELL",
		"if [ -f x ]; then\n    rm x\n  fi", "for i in 1 2; do echo $i; done", "x=$(date)", "uptime\n  hostname", "sleep 5",
	} {
		if got := loadProblems("command: |\n  " + script + "\n"); !strings.HasPrefix(got, "plan.yaml:2: ") || !strings.Contains(got, "a script step") {
			t.Errorf("%q: got %q", script, got)
		}
	}
}

func TestProblemsAtLoad(t *testing.T) {
	for text, wanted := range map[string][]string{
		`a: "echo $HOME"`:                          {"plan.yaml:1: unknown variable $HOME", "single quotes"},
		`a: "echo ${HOME:-/}"`:                     {"single quotes"},
		`a: "awk '{print $1}'"`:                    {"unknown variable $1", "single quotes"},
		`a: $HOME/bin/tool`:                        {"single quotes"},
		`a: "${result[\"x\"]}"`:                    {"need single quotes"},
		`a: $reslt`:                                {"did you mean 'result'?"},
		`a: $result.frist`:                         {"method 'frist'; did you mean 'first'?"},
		"a: |\n  puppetdb_query('x')":              {"plan.yaml:2: function 'puppetdb_query' is not supported; pecdm does not talk"},
		"a: |\n  include apache":                   {"'include' is not supported"},
		"a: |\n  notice(1) |$x| { 1 }":             {"takes no lambda"},
		"a: $result =~ Strng":                      {"unknown type 'Strng'; did you mean 'String'?"},
		"a: &x 1\nb: *x":                           {"plan.yaml:2: YAML aliases"},
		"a: $x +\nb: |\n  $y = 1\n\n  $y + )":      {"plan.yaml:1: ", "plan.yaml:5: "},
		"a: $x\nb: |\n  $y = 1\n  \"\n  ${nope}\"": {"plan.yaml:1: unknown variable $x", "plan.yaml:5: unknown variable $nope"},
		"a: $x = 1\nb: $x":                         {"plan.yaml:2: unknown variable $x"},
	} {
		got := loadProblems(text)
		for _, want := range wanted {
			if !strings.Contains(got, want) {
				t.Errorf("%q: got %q, want %q in it", text, got, want)
			}
		}
	}
	if got := loadProblems("a: |\n  $result.map |$r| { $s = $r.value  if $s =~ /(a)/ { pe::echo($1, $s) } }"); got != "" {
		t.Errorf("sound code was refused: %s", got)
	}
}

func TestFailPlanKeepsItsErrorAndGainsItsPlace(t *testing.T) {
	_, err := mustLoad(t, "a: 1\nb: |\n  [1].each |$x| {\n    fail_plan('boom', 'my/kind', {x => $x}, 'CODE')\n  }").Eval(t.Context(), expr.Env{})
	failure, ok := errors.AsType[*value.Error](err)
	if !ok || err.Error() != "plan.yaml:4: boom" {
		t.Fatalf("got %v", err)
	}
	if got, want := string(value.JSON(failure)), `{"kind":"my/kind","msg":"boom","details":{"x":1},"issue_code":"CODE"}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestInspection(t *testing.T) {
	members, ok := mustLoad(t, "fixed: {a: \"x\", b: [1]}\nfree: |\n  $a = $a + $b\n  $c.map |$d| { [$a, $d, $e, $b] }\ncall: $x = upcase('a')\nhash: |\n  {a => 1}").Members()
	if !ok || len(members) != 4 {
		t.Fatalf("got %v, %v", members, ok)
	}
	if got := members["free"].Variables(); !slices.Equal(got, []string{"a", "b", "c", "e"}) {
		t.Errorf("free variables: %v", got)
	}
	if v, ok := members["fixed"].Constant(); !ok || string(value.JSON(v)) != `{"a":"x","b":[1]}` {
		t.Errorf("constant: %v, %v", v, ok)
	}
	for _, name := range []string{"free", "call"} {
		if _, ok := members[name].Constant(); ok {
			t.Errorf("%s is not constant", name)
		}
	}
	if _, ok := members["fixed"].Members(); !ok {
		t.Error("a nested YAML map has members")
	}
	if _, ok := members["hash"].Members(); ok {
		t.Error("a Hash written as code has no members")
	}
}
