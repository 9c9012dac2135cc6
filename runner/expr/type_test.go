package expr_test

import (
	"errors"
	"strings"
	"testing"

	"pecdm/runner/expr"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/value"
)

func moduleTypes(name string) (string, bool) {
	text, ok := map[string]string{
		"My::Size":     "# How big.\ntype My::Size = Enum[\n  'small',\n  'large',\n]\n",
		"My::Tree":     "type My::Tree = Variant[Integer, Array[My::Tree]]",
		"My::Secret":   "type My::Secret = Sensitive[String[8]]",
		"My::Loop":     "type My::Loop = Variant[String, My::Loop]",
		"My::Self":     "type My::Self = My::Self",
		"My::Misnamed": "type My::Other = String",
		"Stdlib::Port": "type Stdlib::Port = Integer[1, 9]",
	}[name]
	return text, ok
}

func mustParseType(t *testing.T, text string) *expr.Type {
	t.Helper()
	parsed, err := expr.ParseType(text, moduleTypes)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestTypesAdmit(t *testing.T) {
	for _, c := range []struct{ typ, fits, misfits string }{
		{`Data`, `undef, 1, {a => [1.5]}`, `$t, {1 => 1}, [$secret]`},
		{`String[1, 3]`, `'a', 'Zoë'`, `'', 'long', 1, undef`},
		{`Integer[default, -1]`, `-1`, `0, -1.0, '-1'`},
		{`Float[0, 1]`, `0.5`, `1, 1.5`},
		{`Numeric`, `1, 1.5`, `'1'`},
		{`Boolean`, `false`, `'true', undef`},
		{`Enum[a, 'b c']`, `'a', 'b c'`, `'A', 1`},
		{`Pattern[/\Aa/, 'z$']`, `'ab', 'yz'`, `'b'`},
		{`Optional[String[1]]`, `undef, 'a'`, `''`},
		{`NotUndef`, `false`, `undef`},
		{`Variant[Integer, Array[Integer, 1]]`, `1, [1], [$later], $later`, `[], ['a']`},
		{`Hash[String, Integer, 0, 1]`, `{}, {a => 1}`, `{a => 1, b => 2}, {1 => 1}, {a => a}`},
		{`Tuple[String, Integer]`, `[a, 1]`, `[a], [1, a], [a, 1, 1]`},
		{`Tuple[String, Integer, 1, 3]`, `[a], [a, 1, 1]`, `[], [a, 1, a]`},
		{`Struct[{a => String, Optional[b] => Integer, c => Optional[Float]}]`, `{a => x}, {a => x, b => 1, c => undef}`, `{}, {a => x, b => undef}, {a => x, d => 1}`},
		{`Sensitive[String]`, `$secret`, `'a', Sensitive(1)`},
		{`TargetSpec`, `'a', $t, [], [['a'], $t], {uri => 'a'}`, `'', 1, undef, [1], {}, $r`},
		{`Boltlib::PlanResult`, `undef, $r, $r[0], $r[1].error, {a => [$t]}`, `/a/, {1 => 1}, $secret`},
		{`My::Tree`, `1, [[1], 2]`, `[['a']]`},
		{`Stdlib::Port`, `9`, `10`},
		{`Stdlib::IP::Address::V4`, `'10.0.0.1', '10.0.0.0/8'`, `'10.0.0.256', "10.0.0.1\n", '::1'`},
		{`Stdlib::IP::Address::V6`, `'::', '::1', 'fe80::1/64', '1:2:3:4:5:6:7:8', '::ffff:1.2.3.4', '1::'`, `'1:2', '1::2::3', '1:2:3:4:5:6:7:8:9'`},
		{`Stdlib::Host`, `'a.example.com', '::1'`, `'a b', '-a'`},
		{`Stdlib::Absolutepath`, `'/a', 'C:\a'`, `'a'`},
		{`Variant[Stdlib::HTTPUrl, Stdlib::Filemode, Stdlib::MAC, Stdlib::Email]`, `'HTTPS://a', '0644', 'u+x', 'aa:bb:cc:dd:ee:ff', 'a@b.c'`, `'ftp://a'`},
	} {
		typ := mustParseType(t, c.typ)
		for code, want := range map[string]bool{c.fits: true, c.misfits: false} {
			values, err := run(t.Context(), "["+code+"]")
			if err != nil {
				t.Fatal(err)
			}
			for _, v := range values.(value.Array) {
				if err := typ.Check(v); (err == nil) != want {
					t.Errorf("%s with %s: got %v", c.typ, value.JSON(v), err)
				}
			}
		}
	}
}

func TestTypeMessages(t *testing.T) {
	for _, c := range [][3]string{
		{`Integer[1, 10]`, `11`, `expects a whole number from 1 to 10, got 11`},
		{`Integer`, `'5'`, `expects a whole number, got the text '5'`},
		{`Variant[Boolean, Integer[0]]`, `'x'`, `expects true, false or a whole number of at least 0, got the text 'x'`},
		{`Enum[on, off]`, `'sideways'`, `expects 'on' or 'off', got 'sideways'`},
		{`Array[String]`, `'a,b'`, `expects a list, got the text 'a,b'; write it as JSON, as in ["one", "two"]`},
		{`String`, `undef`, `expects text, got undef`},
		{`Optional[My::Size]`, `'smal'`, `expects 'small' or 'large', got 'smal'; did you mean 'small'?`},
		{`String[8]`, `'hunter2'`, `expects text of at least 8 characters, got text of length 7`},
		{`My::Secret`, `$secret`, `expects text of at least 8 characters, got text of length 7`},
		{`Optional[Sensitive[Hash]]`, `$secret`, `expects a map, got text of length 7; write it as JSON, as in {"key": "value"}`},
		{`String[1]`, `''`, `expects text that is not empty, got empty text`},
		{`Sensitive[Enum[a]]`, `'hunter2'`, `expects Sensitive[Enum['a']], got String`},
		{`Array[Integer]`, `[$secret]`, `index 0 expects a whole number, got a secret`},
		{`Hash[String, Array[String]]`, `{a => [x, 1]}`, `entry 'a' index 1 expects text, got 1`},
		{`Array[String, 1]`, `[]`, `expects Array[String, 1], got a list of length 0`},
		{`Struct[{name => String}]`, `{nane => a}`, `has an unknown key 'nane'; did you mean 'name'?`},
		{`Struct[{name => String}]`, `{}`, `lacks the key 'name'`},
	} {
		v, err := run(t.Context(), c[1])
		if err != nil {
			t.Fatal(err)
		}
		if err := mustParseType(t, c[0]).Check(v); err == nil || err.Error() != c[2] {
			t.Errorf("%s with %s: got %v, want %s", c[0], c[1], err, c[2])
		}
	}
}

func TestBadTypes(t *testing.T) {
	for text, want := range map[string]string{
		``:                 "expected a type",
		`string`:           "did you mean 'String'?",
		`array[String]`:    "did you mean 'Array'?",
		`Array[Strng]`:     "did you mean 'String'?",
		`Array[String`:     "expected ',' or ']'",
		`Integer[10, 1]`:   "minimum above",
		`Integer[a]`:       "cannot take String",
		`Hash[String]`:     "one for values",
		`Enum[1, 2]`:       "in quotes",
		`Struct[{a => b}]`: "hash of names and types",
		`String[$n]`:       "expected a type",
		`TargetSpec[1]`:    "no further parameters",
		`My::Loop`:         "defined by itself",
		`My::Self`:         "defined by itself",
		`My::Misnamed`:     "defines My::Other instead",
		`My::Missing`:      "unknown type 'My::Missing'",
	} {
		if _, err := expr.ParseType(text, moduleTypes); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

type future struct{}

func (future) TypeName() string { return "Future" }

func TestFutureIsKnownByItsName(t *testing.T) {
	for text, want := range map[string]bool{`Future`: true, `PlanResult`: true, `Data`: false} {
		if err := mustParseType(t, text).Check(future{}); (err == nil) != want {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestUnknownTypesCanBeToldApart(t *testing.T) {
	for text, want := range map[string]bool{`Array[My::Missing]`: true, `Integer[a]`: false, `My::Misnamed`: false} {
		if _, err := expr.ParseType(text, moduleTypes); err == nil || errors.Is(err, types.ErrUnknown) != want {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestCoerce(t *testing.T) {
	for _, c := range [][3]string{
		{`String`, `5`, `"5"`},
		{`String`, `null`, `"null"`},
		{`String`, `"quoted"`, `"quoted"`},
		{`Integer`, `5`, `5`},
		{`Integer`, `five`, `"five"`},
		{`Integer[1, 10]`, `11`, `11`},
		{`Variant[Integer[1, 10], String]`, `11`, `"11"`},
		{`Optional[String]`, `null`, `null`},
		{`Array[String]`, `["a"]`, `["a"]`},
		{`Sensitive[String]`, `1234`, `"1234"`},
		{`Optional[Sensitive[Integer]]`, `1234`, `1234`},
		{`Optional[Sensitive[String]]`, `null`, `null`},
	} {
		if got := string(value.JSON(mustParseType(t, c[0]).Coerce(c[1]))); got != c[2] {
			t.Errorf("%s with %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestTypeTraits(t *testing.T) {
	for text, want := range map[string][2]bool{
		`Sensitive`: {true, false}, `Optional[My::Secret]`: {true, false}, `Array[Sensitive]`: {}, `String`: {},
		`Boltlib::TargetSpec`: {false, true}, `Optional[TargetSpec]`: {false, true}, `Array[TargetSpec]`: {},
	} {
		if typ := mustParseType(t, text); [2]bool{typ.IsSensitive(), typ.IsTargetSpec()} != want {
			t.Errorf("%s: sensitive %v, TargetSpec %v", text, typ.IsSensitive(), typ.IsTargetSpec())
		}
	}
	var none *expr.Type
	if none.String() != "Any" || none.Check(nil) != nil || none.IsSensitive() || none.IsTargetSpec() ||
		none.Coerce("5") != value.Integer(5) || none.Coerce("a") != value.String("a") {
		t.Error("a nil Type is not Any")
	}
}
