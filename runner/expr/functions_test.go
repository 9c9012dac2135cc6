package expr_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pecdm/runner/expr"
	"pecdm/runner/expr/internal/builtin"
	"pecdm/runner/value"
)

func TestIterationFunctions(t *testing.T) {
	checkValues(t, [][2]string{
		{`[$list.map |$i, $x| { $i * $x }, {a => 1}.map |$p| { $p }, {a => 1}.map |$k, $v| { $k }, 2.map |$x| { $x }, Integer[4, 5].map |$x| { $x }]`, `[[0,1,4],[["a",1]],["a"],[0,1],[4,5]]`},
		{`[$list.filter |$x| { $x > 1 }, $h.filter |$k, $v| { $v == 1 }, $list.each |$x| { 0 }]`, `[[3,2],{"b":1},[3,1,2]]`},
		{`[$list.reduce |$a, $b| { $a + $b }, $list.reduce(10) |$a, $b| { $a + $b }, [].reduce |$a, $b| { 1 }]`, `[6,16,null]`},
		{`[$list.any |$x| { $x == 1 }, $list.all |$x| { $x > 1 }, [].any |$x| { true }, [].all |$x| { false }]`, `[true,false,false,true]`},
		{`[$list.group_by |$x| { $x % 2 }, $list.partition |$x| { $x == 1 }]`, `[{"1":[3,1],"0":[2]},[[1],[3,2]]]`},
		{`[$list.slice(2), $list.slice(2) |$a, $b| { $b }, $list.reverse_each, $list.step(2)]`, `[[[3,1],[2]],[3,1,2],[2,1,3],[3,2]]`},
		{`[$nothing.then |$x| { 1 }, $n.then |$x| { $x + 1 }, $nothing.lest || { 5 }, false.lest || { 5 }]`, `[null,4,5,false]`},
	})
}

func TestCollectionFunctions(t *testing.T) {
	checkValues(t, [][2]string{
		{`['Zoë'.length, $h.size, ''.empty, undef.empty, [[]].empty, 0.empty, $secret.empty, [1, undef, ''].count, $list.count(1)]`, `[3,2,true,true,false,false,false,1,1]`},
		{`[$h.keys, {a => 1}.values, flatten([1, [2, [3]]], 4), [1, [undef, 'a']].join('-')]`, `[["b","a"],[1],[1,2,3,4],"1--a"]`},
		{`[['a', 'A', 'a', 1, '1'].unique, 'abab'.unique, ['a', 'A'].unique |$x| { $x.upcase }]`, `[["a","A",1,"1"],"ab",["a"]]`},
		{`[['b', 'a', 'B'].sort, $list.sort |$a, $b| { compare($b, $a) }, 'abc'.reverse, min(3, 1.5), $list.max, ['1.10', '1.9'].max |$a, $b| { versioncmp($a, $b) }]`, `[["B","a","b"],[3,2,1],"cba",1.5,3,"1.10"]`},
		{`[$list.first, $list.last, [].last, $h.dig('a', 'x', 1), $h.dig('no', 'x'), $h.get('a.x.0'), $h.get('a.no', 7), {'a.b' => 1}.get('"a.b"')]`, `[3,2,null,20,null,10,7,1]`},
		{`[$list.index(1), $h.index(1), $who.index('r'), $who.index(/l/), $list.index |$x| { $x == 2 }, $list.index(9)]`, `[1,"b",2,3,2,null]`},
		{`[$h.has_key('a'), $list.member([1, 2]), $list.member(5), pick(undef, '', 'x')]`, `[true,true,false,"x"]`},
		{`[concat([1], [2], 3), union([1, 2], [2, 3]), difference($list, [1]), intersection($list, [2, 3]), $list.delete(1)]`, `[[1,2,3],[1,2,3],[3,2],[3,2],[3,2]]`},
		{`[stdlib::merge({a => {x => 1}}, {a => {y => 2}}), deep_merge({a => {x => 1}}, {a => {y => 2}}), {a => undef, b => 1}.delete_undef_values]`, `[{"a":{"y":2}},{"a":{"x":1,"y":2}},{"b":1}]`},
		{`[range(1, 3), range(0, 5, 2), zip([1, 2], [a]), any2array('a')]`, `[[1,2,3],[0,2,4],[[1,"a"],[2,null]],["a"]]`},
	})
}

func TestTextFunctions(t *testing.T) {
	checkValues(t, [][2]string{
		{`[['é', {a => b}].upcase, $who.downcase, 'hELLO'.capitalize, 'a_b'.camelcase, " a\n".strip, ' a '.lstrip, ' a '.rstrip, "a\n\n".chomp, 'aé'.chop]`, `[["É",{"A":"B"}],"world","Hello","AB","a","a "," a","a\n","a"]`},
		{`[['a'].prefix('-'), [1].suffix('s'), $who.start_with('W'), $who.end_with(['x', 'd']), basename('/a/b.sh', '.sh'), dirname('/a/b')]`, `[["-a"],["1s"],true,true,"b","/a"]`},
		{`['a,b,,'.split(','), ',a'.split(','), 'a.b'.split('[.]'), 'ab'.split(''), 'a1b'.split(/(\d)/), ''.split(','), "a \nb".split(/\s+/)]`, `[["a","b"],["","a"],["a","b"],["a","b"],["a","1","b"],[],["a","b"]]`},
		{`['v1.2'.match(/(\d)\.(\d)/), 'a'.match(/b/), ['ab', 'c', 1].grep('b')]`, `[["1.2","1","2"],null,["ab"]]`},
		{`['aAa'.regsubst('a', 'x'), 'aAa'.regsubst('a', 'x', 'GI'), ['ab'].regsubst(/(a)(?<n>b)/, '\2\1\0\k<n>$1'), 'ab'.regsubst(/./, {a => 1}, 'G')]`, `["xAa","xxx",["baabb$1"],"1"]`},
		{`$secret.regsubst('2', '3').then |$s| { [$s, $s.unwrap] }`, `["Sensitive [value redacted]","hunter3"]`},
		{`sprintf('%s|%-3s|%03d|%.2f|%x|%%|%p', 'a', 'b', '7', 1, 255, 'q')`, `"a|b  |007|1.00|ff|%|\"q\""`},
		{`[sprintf('%2$s %1$s', a, b), sprintf('%<a>02d %{b}', {a => 1, b => x})]`, `["b a","01 x"]`},
		{`shellquote('a', '', 'b c', '$x', ['it\'s $y'])`, `"a \"\" \"b c\" '$x' \"it's \\$y\""`},
		{`[versioncmp('2021.7.10', '2021.7.9'), versioncmp('1.0', '1.0'), versioncmp('1.0-rc', '1.0.1'), versioncmp('1.0', '1'), versioncmp('1.0', '1', true)]`, `[1,0,-1,1,0]`},
		{`[{a => [1]}.to_json, {a => 1}.to_json_pretty, '{"b":1,"a":2.0}'.parsejson, parsejson('{', 5), 'a: yes'.parseyaml]`, `["{\"a\":[1]}","{\n  \"a\": 1\n}\n",{"b":1,"a":2.0},5,{"a":true}]`},
		{`[base64('encode', 'hi'), base64('encode', 'hi', 'strict'), base64('decode', "aGk=\n"), sha256('')[0, 8]]`, `["aGk=\n","aGk=","hi","e3b0c442"]`},
	})
}

func TestConversions(t *testing.T) {
	checkValues(t, [][2]string{
		{`[String(1), String(undef), String(['a', 1]), String(255, '%x'), Integer('0x10'), Integer('010', 10), Integer(-1.9), Integer(true)]`, `["1","","['a', 1]","ff",16,10,-1,1]`},
		{`[Float('1'), Numeric('1.5'), Boolean('Yes'), Boolean(0), str2bool('n'), Array({a => 1}), Array('a', true), Hash([[a, 1]])]`, `[1.0,1.5,true,false,false,[["a",1]],["a"],{"a":1}]`},
		{`[Sensitive('x'), Sensitive('x').unwrap, $secret.unwrap |$s| { $s.length }, 'a'.unwrap, Integer.new('1'), '2'.convert_to(Integer), 'a' =~ Regexp('a')]`, `["Sensitive [value redacted]","x",7,"a",1,2,true]`},
		{`[Error('m', 'k').kind, "${type(1)}", 1.is_a(String), assert_type(Integer, 1), assert_type(String, 1) |$want, $got| { "$got" }]`, `["k","Integer",false,1,"Integer[1, 1]"]`},
		{`[abs(-2), 1.2.ceiling, floor(-1.2), 2.5.round]`, `[2,2,-2,3]`},
	})
}

// Debian's Puppet lacks these functions or types, or answers with a fault of its own.
func TestAnswersFromTheManuals(t *testing.T) {
	checkValues(t, [][2]string{
		{`['12 ab 1.5'.scanf('%d %s %f'), '0x1f 010 ff'.scanf('%i %i %x'), 'a=1'.scanf('%[a-z]=%d')]`, `[[12,"ab",1.5],[31,8,255],["a",1]]`},
		{`['12345'.scanf('%2d%*1d%d'), '5% ab'.scanf('%d%% %c'), '1-2'.scanf('%d:%d') |$v| { $v }]`, `[[12,45],[5,"a"],[1]]`},
		{`[file::join('a/', '/b', 'c'), file::join('', 'a'), file::join('a', '../b/')]`, `["a/b/c","/a","a/../b/"]`},
		{`[dig44($h, [a, x, '1']), dig44($h, [b, c], none), dig44($h, [a, x, y], 0)]`, `[20,"none",0]`},
		{`[Timespan(0.05), Timespan(0.05).strftime('%S.%L'), [Timespan(1), Timespan(1)].unique.length]`, `["0-00:00:00.05","00.050",1]`},
		{`[Timestamp('1700000000', '%s'), Timestamp('2024-01-01', default, '+01:00')].map |$t| { Integer($t) }`, `[1700000000,1704063600]`},
		{`[Variant[Integer, Boolean]('yes'), Variant[Integer, String]('1'), Enum['1'](1), Integer('ff', 16)]`, `[true,"1","1",255]`},
		{`[reject([ab, c], /^c/), {a => 2, b => 1}.sort_by |$k, $v| { $v }]`, `[["ab"],{"b":1,"a":2}]`},
		{`to_json_pretty({a => []})`, `"{\n  \"a\": []\n}\n"`},
		{`'a-b'.regsubst('b', $secret).then |$s| { [$s, $s.unwrap] }`, `["Sensitive [value redacted]","a-hunter2"]`},
		{`[[*$r].length, Array($r).length, $r =~ Iterable, Resultset({results => []}).empty]`, `[2,2,true,true]`},
		{`'hunter2' in Result($t, {_sensitive => $secret}).to_json`, `false`},
		{`type(Array(20000), 'detailed')`, `"Array[Integer]"`},
		{
			`ApplyResult({status => changed}, $t, undef, {c => 1}).then |$a| { [$a.report, $a.catalog, $a.ok, $a =~ ApplyResult, $a =~ Result] }`,
			`[{"status":"changed"},{"c":1},true,true,false]`,
		},
		{`[ApplyResult({}, $t, Error(m, k)).error.kind, $r[0] =~ ApplyResult, ApplyResult({}, $t) =~ PlanResult]`, `["k",false,true]`},
	})
}

func TestFunctionMistakes(t *testing.T) {
	checkErrors(t, [][2]string{
		{`SemVer('1.2')`, "not a semantic version such as '1.2.3'"},
		{`Timestamp('2024-01-01 XYZ')`, `unknown time zone "XYZ"`},
		{`Timestamp(1e15)`, "years 0 to 9999"},
		{`Timestamp('9999-01-01') - Timestamp(0)`, "292 years"},
		{`Timespan({weeks => 1})`, "no field 'weeks'"},
		{`Deferred(f, [[$secret]])`, "cannot hold a Sensitive"},
		{`$r[0].report`, "belongs to ApplyResult"},
		{`to_yaml(1, {canonical => true})`, "no option 'canonical'"},
		{`to_toml({a => undef})`, "cannot write undef"},
		{`parsehocon("a = 1\nb = hunter2:x")`, "line 2 of the HOCON text"},
		{`parsehocon('include "other.conf"')`, "include is not supported"},
		{`parsehocon('a = ${HOME}')`, "the environment is not read"},
		{`parsehocon('a = ${b}, b = ${a}')`, "cycle"},
		{`parsehocon(['a = xx', 40.map |$i| { 'a = ${a}${a}' }].join("\n"))`, "too many"},
		{`parsehocon(['a = ', 200.map |$i| { '[' }].join)`, "limit of 100"},
		{`range(a, zzzzzzzzz)`, "more items than the limit"},
		{`'a' =~ /[a-z&&[^b]]/`, "not supported"},
		{`'a' =~ /(?=a/`, "regular expression /(?=a/"},
	})
}

func TestBacktrackingEndsInAnError(t *testing.T) {
	const setup = `$text = "${secret.unwrap}${Array(60).map |$i| { 'a' }.join}!"; $slow = /^(?=h).{7}(a|aa|a{3})+\1$/; `
	for _, code := range []string{`$text !~ $slow`, `[$text] =~ Array[Pattern[$slow]]`, `$text.split($slow)`} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			checkErrors(t, [][2]string{{setup + code, "backtracks beyond the limit of 2s"}})
		})
	}
}

func TestSourceGivesTheValueBack(t *testing.T) {
	values, err := run(t.Context(), `[SemVer('1.2.3-a+b'), SemVerRange('>= 1.0.0 || 0.x'), SemVerRange(SemVer('1.0.0'), default),
		Timestamp(-0.000000001), Timestamp('0001-01-01'), Timespan(-0.05), Timespan(400, 0, 0, 0, 0, 0, 7), Binary([0, 255]), Binary(''),
		URI("http://a/it's"), Deferred(f), Deferred(f, ["it's \\ \n", {1 => [undef, 1e20, 1e-9, -1.0]}, Deferred(g, [Timespan(1)])])]`)
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range append(values.(value.Array), builtin.TimestampAt(time.Now())) {
		source := v.(interface{ Source() string }).Source()
		again, err := run(t.Context(), source)
		if err != nil || !reflect.DeepEqual(again, v) {
			t.Errorf("%s gave %v, %v", source, again, err)
		}
	}
}

// Every function and constructor meets every pair of these. It may refuse them,
// but must not panic, show a secret, or answer a dry run on a guess.
func TestOddArguments(t *testing.T) {
	operands := []string{
		`[$x]`, `{a => $x}`, `[[[a], $x]]`, `-1`, `2`, `1.5`, `'a'`, `'%d'`, `''`, `undef`, `default`, `true`, `[]`, `{}`,
		`/a/`, `Enum[a]`, `$r`, `$secret`, `[$secret]`, `Timespan(1)`, `SemVer('1.0.0')`, `Binary('aGk=')`,
	}
	env := testEnv()
	for _, name := range slices.Concat(builtin.Names(), builtin.Constructible()) {
		for _, first := range operands {
			for _, rest := range append([]string{``, `'a', {}`, `'0', '1'`}, operands...) {
				code := name + "(" + first + ", " + rest + ")"
				dry, dryErr := runIn(t.Context(), env, "$x = $later; "+code)
				if shown := fmt.Sprint(dryErr) + value.Text(dry); strings.Contains(shown, "hunter2") && name != "unwrap" {
					t.Errorf("%s shows a secret: %s", code, shown)
				}
				if _, open := value.Find[value.Unknown](dry); dryErr != nil || open || !strings.Contains(code, "$x") {
					continue
				}
				for _, actual := range []string{`undef`, `'a'`, `[1, 2]`} {
					live, err := runIn(t.Context(), env, "$x = "+actual+"; "+code)
					if err == nil && string(value.JSON(dry)) != string(value.JSON(live)) {
						t.Errorf("%s gave %s in a dry run, but %s with $x = %s", code, value.JSON(dry), value.JSON(live), actual)
					}
				}
			}
		}
	}
}

func TestUnsupportedFunctionsSayWhatToDo(t *testing.T) {
	if reason, known := builtin.Unsupported("stdlib::fqdn_rotate"); !known || !strings.Contains(reason, "seeded_rand") {
		t.Errorf("got %q, %v", reason, known)
	}
	for _, name := range append(builtin.Names(), "no_such_function", "epp") {
		if _, known := builtin.Unsupported(name); known {
			t.Errorf("%s is called unsupported", name)
		}
	}
}

func FuzzHOCON(f *testing.F) {
	f.Add("a.b = [1, \"x\"] // c\nc = ${a} { d += ${?e} z }")
	f.Fuzz(func(t *testing.T, text string) {
		env := expr.Env{Lookup: func(string) (value.Value, bool) { return value.String(text), true }}
		if _, err := runIn(t.Context(), env, `parsehocon($text, {}).to_yaml`); err != nil && !strings.Contains(err.Error(), "limit") {
			t.Fatal(err)
		}
	})
}
