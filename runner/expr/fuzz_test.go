package expr_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"pecdm/runner/document"
	"pecdm/runner/expr"
	"pecdm/runner/expr/internal/builtin"
	"pecdm/runner/value"
)

// TestMain fixes the property tests' seed; -rapid.seed=N tries another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func evalWith(t *rapid.T, code string, variables *value.Hash) value.Value {
	e, err := expr.Parse(code)
	if err != nil {
		t.Fatal(err)
	}
	v, err := e.Eval(t.Context(), expr.Env{Lookup: func(name string) (value.Value, bool) { return variables.Lookup(value.String(name)) }})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestLawsHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		variables := value.NewHash().
			Set("a", value.Integer(rapid.Int32().Draw(t, "a"))).
			Set("b", value.Integer(rapid.Int32().Filter(func(n int32) bool { return n != 0 }).Draw(t, "b"))).
			Set("i", value.Integer(rapid.IntRange(0, 9).Draw(t, "i"))).
			Set("words", value.Strings(rapid.SliceOf(rapid.StringMatching(`[a-zA-Zé'"\\$ ]{1,5}`)).Draw(t, "words")))
		for _, law := range []string{
			`$a / $b * $b + $a % $b == $a`,
			`Integer(String($a)) == $a`,
			`$words[0, $i] + $words[$i, -1] == $words`,
			`$words.join(',').split(',') == $words`,
			`$words.slice($i + 1).flatten == $words`,
			`$words.reverse.sort == $words.sort`,
			`$words.unique.length == Hash($words.map |$w| { [$w, 1] }).length`,
			`$words.to_json.parsejson == $words`,
		} {
			if evalWith(t, law, variables) != value.Boolean(true) {
				t.Fatalf("%s does not hold", law)
			}
		}
	})
}

func TestShellquoteSurvivesAShell(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.StringMatching("[a$'\"`\\\\ \n*!#~é]{0,6}"), 1, 4).Draw(t, "words")
		quoted := evalWith(t, `shellquote($words)`, value.NewHash().Set("words", value.Strings(words)))
		out, err := exec.Command("sh", "-c", "printf '<%s>' "+value.Text(quoted)).Output()
		if want := "<" + strings.Join(words, "><") + ">"; err != nil || string(out) != want {
			t.Fatalf("got %q, %v; want %q", out, err, want)
		}
	})
}

// A dry run may say that it cannot know, but what it does say must be what
// the real run will.
func TestAnswersNeverRestOnAnUnknown(t *testing.T) {
	operands := []string{
		`$x`, `[$x]`, `[1, [$x], 'a']`, `{a => $x}`, `[[a, $x]]`, `1`, `-1`, `0`, `1.5`, `'a'`, `''`, `undef`, `[]`, `[a, 1]`, `{}`,
		`/(a)?/`, `String`, `Hash`, `Array[Integer]`, `$r`, `$t`, `$secret`,
	}
	lambdas := []string{``, ``, ``, `|$p| { $p }`, `|$p| { $x }`, `|$p, $q| { $q }`, `|| { 1 }`}
	var forms []string
	for _, name := range slices.Sorted(slices.Values(builtin.Names())) {
		forms = append(forms, name+"(%[1]s) %[4]s", name+"(%[1]s, %[2]s) %[4]s", name+"(%s, %s, %s) %s")
	}
	for _, operator := range strings.Fields("+ - << == < in =~ and") {
		forms = append(forms, "(%[1]s) "+operator+" %[2]s")
	}
	env := testEnv()
	rapid.Check(t, func(t *rapid.T) {
		operand := rapid.SampledFrom(operands)
		parts := []any{operand.Draw(t, "a"), operand.Draw(t, "b"), operand.Draw(t, "c"), rapid.SampledFrom(lambdas).Draw(t, "lambda")}
		actual := rapid.SampledFrom([]string{`1`, `'a'`, `undef`, `false`, `[1]`, `{a => 1}`}).Draw(t, "actual")
		for _, form := range forms {
			code := fmt.Sprintf(form, parts...)
			dry, dryErr := runIn(t.Context(), env, "$x = $later; "+code)
			live, liveErr := runIn(t.Context(), env, "$x = "+actual+"; "+code)
			_, open := value.Find[value.Unknown](dry)
			if dryErr == nil && liveErr == nil && !open && string(value.JSON(dry)) != string(value.JSON(live)) {
				t.Fatalf("%s gave %s in a dry run, but %s with $x = %s", code, value.JSON(dry), value.JSON(live), actual)
			}
		}
	})
}

func FuzzExpression(f *testing.F) {
	for _, seed := range []string{
		`$r.map |$x| { "${x.target.name}=${x['_output']}" }.sort.join(',')`,
		`case $who { /^W(.)/, String[1]: { $1 } default: { $h + {a => -1.5e3} } }`,
		"$a = @(\"E\"/L)\n  $n\\\n  |- E\nif $a =~ /(?x)\\h{,2}/ { notice $a } else { $list[0, -1] << *$later }",
		`[$a, $b] = $list.slice(2); $n ? { 1 => sprintf('%03d %<a>s', $a), default => 'a'.regsubst('(a)', '\1', 'G').split('') }`,
		`Integer[1, 9].reduce({}) |Hash $m, $i = 1| { $m + {$i % 2 => $h.get('a.x.0')} }.to_json.parsejson =~ Struct[{a => Any}]`,
	} {
		f.Add(seed)
	}
	quoted := func(text string) (*expr.Expr, error) { return fromYAML(strconv.Quote(text)) }
	env := testEnv()
	f.Fuzz(func(t *testing.T, code string) {
		for _, parse := range []func(string) (*expr.Expr, error){expr.Parse, quoted, fromYAML} {
			e, err := parse(code)
			if err != nil {
				continue
			}
			problems := e.Check(e.Variables(), env.Functions)
			// The deadline keeps long but lawful loops from slowing the search.
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			v, err := e.Eval(ctx, env)
			cancel()
			if _, own := errors.AsType[*value.Error](err); err != nil && !own && problems == nil && strings.HasPrefix(err.Error(), "unknown or unsupported") {
				t.Fatalf("Check missed: %v", err)
			}
			if err != nil && v != nil {
				t.Fatalf("got both %v and %v", v, err)
			}
		}
	})
}

// FuzzProgram tries each text as a plan, a function and a template.
func FuzzProgram(f *testing.F) {
	for _, seed := range []string{
		"# @summary x\nplan p(Integer[1] $a = 1, $b = $a) { if $a { return [$b].map |$x| >> Any { next $x } } }",
		"plan p() { apply('a', _noop => true) { File <| |> ~> class { 'x': y => \"${z}}\" } @@a { /}/: b => @(E) } }\n }\n E\n}",
		"function m::f(String *$r) >> Any { m::f(*$r); getvar('r.0') }",
		"<%- | $a = 1 | -%>\n<%# c -%>x<%% <% [1].each |$i| { %><%= $i % 2 -%>\n<% } %>%%>",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		env := expr.Env{Modules: expr.NewModules(files{"functions/m::f": text, "templates/m/t": text})}
		for _, code := range []string{text, "plan p() { m::f() }", "plan p() { epp('m/t') }"} {
			d, err := expr.ParsePlan("p.pp", code)
			if problem, _ := errors.AsType[document.Problem](err); err != nil && (problem.Line < 1 || problem.Line > strings.Count(code, "\n")+1) {
				t.Fatalf("the mistake is on no line of the file: %v", err)
			}
			if err != nil {
				continue
			}
			d.Inspect(env)
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			_, err = d.Run(ctx, env, nil)
			cancel()
			if err != nil && !strings.Contains(err.Error(), ":") && expr.Catchable(err) == nil {
				t.Fatalf("the error has no place: %v", err)
			}
		}
	})
}

func FuzzType(f *testing.F) {
	f.Add(`Struct[{a => Optional[Enum[x, 'y']], Optional[b] => Tuple[Integer[1, default], Float, 1, 3]}]`, `{"a":"x","b":[1,2.5]}`)
	f.Add(`Variant[Pattern[/\Aa/], Hash[String[1], My::Tree], Sensitive[TargetSpec], Fuzz::Alias]`, `type Fuzz::Alias = Array[Fuzz::Alias]`)
	f.Fuzz(func(t *testing.T, text, other string) {
		aliases := func(name string) (string, bool) {
			if name == "Fuzz::Alias" {
				return other, true
			}
			return moduleTypes(name)
		}
		typ, err := expr.ParseType(text, aliases)
		if err != nil {
			return
		}
		again, err := expr.ParseType(typ.String(), aliases)
		if err != nil {
			t.Fatalf("%s does not read back: %v", typ, err)
		}
		v := typ.Coerce(other)
		if (typ.Check(v) == nil) != (again.Check(v) == nil) || typ.IsTargetSpec() != again.IsTargetSpec() {
			t.Fatalf("%s changed when read back", typ)
		}
	})
}
