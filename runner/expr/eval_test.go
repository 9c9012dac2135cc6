package expr_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"pecdm/runner/expr"
	"pecdm/runner/value"
)

func hash(json string) *value.Hash {
	v, err := value.ParseJSON([]byte(json))
	if err != nil {
		panic(err)
	}
	return v.(*value.Hash)
}

func testEnv() expr.Env {
	web := &value.Target{
		Name: "root:pw@web", SafeName: "root@web", URI: "root:pw@web", Aliases: []string{"w"}, Transport: "ssh",
		Settings: hash(`{"host":"web","port":2222,"user":"root","password":"pw"}`), Vars: hash(`{"tier":"front"}`), Features: []string{"pg"},
	}
	variables := hash(`{"n":3,"who":"World","list":[3,1,2],"h":{"b":1,"a":{"x":[10,20]}},"nothing":null}`).
		Set("secret", value.Sensitive{Secret: value.String("hunter2")}).
		Set("later", value.Unknown{Source: "infra"}).
		Set("t", web).
		Set("r", value.ResultSet{
			{Target: web, Action: "task", Object: "a::b", Value: hash(`{"_output":"hi\n"}`)},
			{Target: &value.Target{Name: "db"}, Action: "command", Value: hash(`{"exit_code":7,"_error":{"kind":"k/x","msg":"no","issue_code":"C","details":{"d":1}}}`)},
		})
	echo := func(_ context.Context, args []value.Value) (value.Value, error) { return value.Array(args), nil }
	return expr.Env{
		Lookup:    func(name string) (value.Value, bool) { return variables.Lookup(value.String(name)) },
		Functions: expr.Functions{"notice": echo, "out::message": echo, "pe::echo": echo},
	}
}

func run(ctx context.Context, code string) (value.Value, error) { return runIn(ctx, testEnv(), code) }

func runIn(ctx context.Context, env expr.Env, code string) (value.Value, error) {
	e, err := expr.Parse(code)
	if err != nil {
		return nil, err
	}
	return e.Eval(ctx, env)
}

// checkValues takes pairs of code and its value as JSON.
func checkValues(t *testing.T, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		got, err := run(t.Context(), c[0])
		if err != nil || string(value.JSON(got)) != c[1] {
			t.Errorf("%s\n got %s, %v\nwant %s", c[0], value.JSON(got), err, c[1])
		}
	}
}

// checkErrors takes pairs of code and a part of its error.
func checkErrors(t *testing.T, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		_, err := run(t.Context(), c[0])
		if err == nil || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.100s\n got %v\nwant an error with %q", c[0], err, c[1])
		}
	}
}

func TestLiteralsAndStrings(t *testing.T) {
	checkValues(t, [][2]string{
		{``, `null`},
		{`[1, -2, 0x1F, 010, 1.5, 1e3, true, undef, word, a-b,]`, `[1,-2,31,8,1.5,1000.0,true,null,"word","a-b"]`},
		{`{z => 1, 'a' => 2, type => 3}`, `{"z":1,"a":2,"type":3}`},
		{"# one\n1 /* two */ + 2 # three", `3`},
		{`'a\'b\\c\n$n'`, `"a'b\\c\\n$n"`},
		{`"a\tb\s\$n \u00e9\u{1F680} \d $ ü"`, `"a\tb $n é🚀 \\d $ ü"`},
		{`"$who:$n ${who} ${$n + 1} ${h['a']['x'][1]} ${who.upcase} ${upcase('x')} $::n"`, `"World:3 World 4 20 WORLD X 3"`},
		{`"[$nothing] $list $h ${1.0 * 2} $secret"`, `"[] [3, 1, 2] {b => 1, a => {x => [10, 20]}} 2.0 Sensitive [value redacted]"`},
		{`"${list.map |$x| { "<${x}>" }.join}"`, `"<3><1><2>"`},
		{"@(END)\n  echo $HOME\\n\n    more\n  | END\n", `"echo $HOME\\n\n  more\n"`},
		{"$a = @(\"END\"/L$)\n  $who \\\n  \\$x\n  |- END\n[$a]", `["World $x"]`},
		{"[@(A), @(B)]\na\nA\nb\n-B", `["a\n","b"]`},
	})
}

func TestOperators(t *testing.T) {
	checkValues(t, [][2]string{
		{`[1 + 2 * 3, (1 + 2) * 3, 10 - 2 - 3, $n/3, -7 / 2, -7 % 3, 7 % -3, 7 / 2.0, 1 << 4, -16 >> 2, '2' + 1, -$n]`, `[7,9,5,1,-4,2,-2,3.5,16,-4,3,-3]`},
		{`['a' == 'A', 'é' == 'É', 1 == 1.0, 1 == '1', ['a'] == ['A'], {a => 1, b => 2} == {b => 2, a => 1}, undef != '']`, `[true,false,true,false,true,true,true]`},
		{`['a' < 'B', 2 <= 2, 2 > 2, 2.5 >= 2, 1 < 1]`, `[true,true,false,true,false]`},
		{`['' and 0, false or undef, !'', false and fail('no'), true or fail('no'), true or false and false]`, `[true,false,false,false,true,true]`},
		{`['OR' in 'world', 'A' in ['a'], 'b' in $h, /^x/ in ['a', 'xy'], Integer in ['a'], 1 in undef, !(4 in $list)]`, `[true,true,true,true,false,false,true]`},
		{`[[1] + [2], [1] + 2, [1] << [2], [1, 'a', 'A', 1] - [1, 'a'], [*$list, *undef, *4]]`, `[[1,2],[1,2],[1,[2]],["A"],[3,1,2,4]]`},
		{`[{a => 1, b => 2} + {a => 3}, $h - 'a', $h - {a => 0}, {} + [a, 1]]`, `[{"a":3,"b":2},{"b":1},{"b":1},{"a":1}]`},
		{`[$who =~ /^W/, $who !~ 'x', $n =~ Integer[1, $n], $list =~ Array[String], "a\nb" =~ /^b$/, "a\nb" =~ /(?m)a.b/]`, `[true,true,true,false,true,true]`},
		{`['fF' =~ /\A\h+\Z/, 'ab' =~ /(?x) a b /, 'a/b' =~ /a\/b/, 'aa' =~ /^a{,2}$/, 'é' =~ /\u00e9/]`, `[true,true,true,true,true]`},
		{`[$list[0], $list[-1], $list[9], $list[-9], $list[1, 5], $list[0, -2], $list[-4, 2], $list[5, 1]]`, `[3,2,null,null,[1,2],[3,1],[3],[]]`},
		{`['Zoë'[2], $who[1, 3], $who[-2, 2], $who[9], $h['no'], $h['b', 'no']]`, `["ë","orl","ld","",null,[1]]`},
	})
}

func TestControlFlow(t *testing.T) {
	checkValues(t, [][2]string{
		{`if $n > 5 { big } elsif $n > 2 { middling } else { small }`, `"middling"`},
		{`[if false { 1 }, unless false { 1 } else { 2 }, if '' { truthy }]`, `[null,1,"truthy"]`},
		{`$n == 3 ? { true => a, false => b }`, `"a"`},
		{`$who ? { default => 0, 'WORLD' => 1 }`, `1`},
		{`case $who { 'a', 'b': { 1 } /^W(.)/: { $1 } default: { 3 } }`, `"o"`},
		{`[case $n { String: { 1 } }, case [1, 'a'] { [Integer, default]: { 2 } }, case 2 { *$list: { 3 } }]`, `[null,2,3]`},
		{`[if $who =~ /(o)(x)?/ { "$0 ${1.upcase} [$2]" }, $1]`, `["o O []",null]`},
		{"$n = $n * 2; $m = $n + 1\n[$n, $m]", `[6,7]`},
		{`[$a, [$b]] = [1, [2]] [$c] = {c => 3} $a + $b + $c`, `6`},
		{`$x = 1 $list.each |$x| { $y = $x } $x`, `1`},
		{`with(1, 2, 3) |Integer $a, *$rest| { [$a, $rest] } + with() |$b = 5| { [$b] }`, `[1,[2,3],5]`},
		{`$list.map |$x| { if $x == 3 { next(0) } if $x == 2 { break() } $x }`, `[0,1]`},
		{`notice 'a', $n`, `["a",3]`},
		{`[out::message(1), $n.pe::echo(k => 1)]`, `[[1],[3,{"k":1}]]`},
		{"$list\n  .sort\n  .join('-')", `"1-2-3"`},
	})
}

func TestObjects(t *testing.T) {
	checkValues(t, [][2]string{
		{`[ResultSet($r.ok_set.results + $r.results).count, ResultSet.new([]).ok, Result($r.first.target, {_output => 'x'}).message]`, `[3,true,"x"]`},
		{`[$r.count, $r.empty, $r.ok, $r.ok_set.ok, $r.error_set.names, $r.targets, $r.results.length, $r.to_data[1]['status']]`, `[2,false,false,true,["db"],["root@web","db"],2,"failure"]`},
		{`[$r[0].message, $r[-1]['exit_code'], $r[2], $r[0, 1].length, $r[1, 1][0].target.name, $r.find('db').ok, $r.find('x')]`, `["hi\n",7,null,2,"db",false,null]`},
		{`$r.first.then |$x| { [$x.status, $x.action, $x.error, $x.sensitive, $x.value, $x.to_data['object']] }`, `["success","task",null,null,{"_output":"hi\n"},"a::b"]`},
		{`$r[1].error.then |$e| { [$e.kind, $e.msg, $e.message, $e.issue_code, $e.details, $e =~ Error['k/x']] }`, `["k/x","no","no","C",{"d":1},true]`},
		{`[$r.filter_set |$x| { !$x.ok }.names, $r.map |$x| { $x.ok }, $r.error_set.ok_set.first]`, `[["db"],[true,false],null]`},
		{`[$t.name, $t.safe_name, "$t", $t.uri, $t.target_alias, $t.host, $t.port, $t.user, $t.password]`, `["root:pw@web","root@web","root@web","root:pw@web",["w"],"web",2222,"root","pw"]`},
		{`[$t.protocol, $t.transport, $t.transport_config['port'], $t.config, vars($t), $t.facts, $t.features, $t.plugin_hooks, $t.resources]`, `["ssh","ssh",2222,{},{"tier":"front"},{},["pg"],{},{}]`},
		{`[$t == $r.first.target, $t in $r.targets, $r.targets - $t]`, `[true,true,["db"]]`},
	})
}

func TestMistakes(t *testing.T) {
	checkErrors(t, [][2]string{
		{`1 +`, "the code ends"},
		{`[1 2]`, "expected ',' or ']', found '2'"},
		{`'open`, "never closed"},
		{`"${n"`, "never closed"},
		{`089`, "not a valid number"},
		{`$a && $b`, "'and'"},
		{`$n $n`, "never used"},
		{`$h['a'] = 1`, "only a variable"},
		{"@(END)\ntext", "no closing line 'END'"},
		{`package { 'x': }`, "resource declarations (package"},
		{`apply($t) { file { 'x': }`, "an apply block is never closed"},
		{`class x { }`, "'class' definitions"},
		{`$a -> $b`, "relationships"},
		{`$missing`, "unknown variable $missing"},
		{`$a = 1 $a = 2`, "already set"},
		{`[$a, $b] = [1]`, "cannot assign 1 value(s) to 2"},
		{`1 / 0`, "division by zero"},
		{`9223372036854775807 + 1`, "too large"},
		{`'a' + 'b'`, `"${a}${b}"`},
		{`1 < 'a'`, "cannot compare Integer with String"},
		{`$n =~ /3/`, "only a String"},
		{`$nothing['a']`, "in undef"},
		{`$list['a']`, "must be an Integer"},
		{`$secret ? { 1 => 2 }`, "add a default"},
		{`$h.b`, "['b']"},
		{`$r.value`, ".first.value"},
		{`$t.hots`, "did you mean 'host'?"},
		{`$list.map`, "needs a lambda"},
		{`$list.map |$a, $b, $c| { 1 }`, "3 parameter(s)"},
		{`$list.map |String $a| { 1 }`, "$a expects text, got 3"},
		{`$n.keys`, "keys expects Hash as argument 1, got Integer"},
		{`$secret.upcase`, "got Sensitive"},
		{`Integer($secret)`, "cannot convert Sensitive"},
		{`Integer[1, 2]('3')`, "expects a whole number from 1 to 2, got 3"},
		{`sprintf('%s %s', 1)`, "no value for %s"},
		{`break()`, "only allowed inside"},
	})
}

func TestLimits(t *testing.T) {
	checkErrors(t, [][2]string{
		{strings.Repeat("(", 1000) + "1" + strings.Repeat(")", 1000), "limit of 500"},
		{strings.Repeat(`"${`, 1000), "limit of 500"},
		{"1" + strings.Repeat(" + 1", 1000), "limit of 500"},
		{`Integer[1, 9999999999].map |$x| { $x }`, "more items than the limit"},
		{`100.reduce('xx') |$s, $i| { "$s$s" }`, "longer than the limit"},
		{`100.reduce([1]) |$a, $i| { $a + $a }`, "more items than the limit"},
		{`100.reduce([1]) |$a, $i| { [$a, $a] }`, "larger than the limit"},
		{`9999.reduce([]) |$a, $i| { [$a] }`, "nested deeper"},
		{`100.reduce(Any) |$a, $i| { Variant[$a, $a] }`, "more parts than the limit"},
		{`$a = Array(100000) $a.each |$x| { $a.reduce |$y, $z| { break() } }`, "more work than the limit"},
	})
}

func TestEvalStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	e, err := expr.Parse(`stop() 100000.each |$x| { $x }`)
	if err != nil {
		t.Fatal(err)
	}
	stop := func(context.Context, []value.Value) (value.Value, error) { cancel(); return nil, nil }
	if _, err := e.Eval(ctx, expr.Env{Functions: expr.Functions{"stop": stop}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEvalLeavesSharedValuesAlone(t *testing.T) {
	e, err := expr.Parse(`$a = $list[0, 1] << 9 [$a, $list.sort, $list.reverse, $h + {b => 2}, $r.ok_set.count, $list, $h['b']]`)
	if err != nil {
		t.Fatal(err)
	}
	env := testEnv()
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			got, err := e.Eval(t.Context(), env)
			if want := `[[3,9],[1,2,3],[2,1,3],{"b":2,"a":{"x":[10,20]}},1,[3,1,2],1]`; err != nil || string(value.JSON(got)) != want {
				t.Errorf("got %s, %v", value.JSON(got), err)
			}
		})
	}
	group.Wait()
}

func TestUnknownPassesAlong(t *testing.T) {
	const shown = `"(known after infra)"`
	checkValues(t, [][2]string{
		{`$later['a'][0].first.map |$x| { 1 }`, shown},
		{`[[$later][0], {a => $later}['a'], [$later].first, {a => $later}.dig('a', 'b')]`, "[" + strings.Repeat(shown+",", 3) + shown + "]"},
		{`([$later] + [1]).map |$x| { $x }.length`, `2`},
		{`[false and $later, 'a' in {a => $later}]`, `[false,true]`},
		{`pe::echo($later)`, "[" + shown + "]"},
	})
	for _, code := range []string{
		`$later + 1`, `!$later`, `-$later`, `$later or true`, `if $later { 1 }`, `$later ? { 1 => 2, default => 3 }`, `"a${[$later]}"`,
		`[[$later]] == [[1]]`, `1 in [$later]`, `$later =~ String`, `$list[$later]`, `{$later => 1}`, `[*$later]`, `[1] - [$later]`,
		`length($later)`, `[[$later]].flatten`, `[$later].join`, `[$later, 1].sort`, `[$later].unique`, `{a => $later}.to_json`,
		`$list.filter |$x| { $later }`, `$list.any |$x| { $later }`, `$list.group_by |$x| { $later }`, `String([$later])`,
		`[$later].index(1)`, `[$later].max |$a, $b| { 1 } + 1`, `[$later].delete_undef_values`, `fail_plan("a", 'k', {a => $later})`,
	} {
		_, err := run(t.Context(), code)
		if unknown, _ := errors.AsType[value.Unknown](err); unknown.Source != "infra" {
			t.Errorf("%s: got %v", code, err)
		}
	}
}
