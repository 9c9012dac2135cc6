package inert

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"plain\té ✓ Û\n":                        "plain\té ✓ Û\n",
		"\x1b[1;31mred\x1b[0m \x1b[2J\x1bcok":   "red ok",
		"a\x1b]0;title\ab\x1b]52;c;eA==\x1b\\c": "abc",
		"a\x1bP1$qm\x1b\\b\x1b_app\x1b\\c":      "abc",
		"a\x1b]0;no end\nnext\a":                "a0;no end\nnext",
		"a\x1b[\nb\x1b":                         "a\nb",
		"\x1b\x1b[0m[2J":                        "[2J",
		"a\x00\a\b\v\f\x0e\x7fb":                "ab",
		"a\u009b2J\u0085b":                      "a2Jb",
		"a\x9b2J \xc2\x1b[m\x9b":                "a\ufffd2J \ufffd\ufffd",
		"\rfailed\rok\r\r\nnext\r\n":            "failed\nok\nnext\n",
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestApartJoinsNothing(t *testing.T) {
	if got := Apart("\x1b[1mhun\x1b[0m\x00ter \x1b[1m22\x1b[0m\n"); got != "hun ter 22\n" {
		t.Errorf("got %q", got)
	}
}

func FuzzNothingIsLeftToObey(f *testing.F) {
	f.Add("a\x1b]0;✓\a\x1b[\x1b[m1m\r\x7f\u009b\x9d")
	f.Fuzz(func(t *testing.T, text string) {
		encoded, _ := json.Marshal(text)
		escaped := JSON(string(encoded))
		for _, got := range []string{Text(text), Apart(text), escaped} {
			if !utf8.ValidString(got) || strings.ContainsFunc(got, isControl) {
				t.Errorf("%q became %q", text, got)
			}
		}
		var decoded string
		if err := json.Unmarshal([]byte(escaped), &decoded); err != nil || utf8.ValidString(text) && decoded != text {
			t.Errorf("%q came back from JSON as %q (%v)", text, decoded, err)
		}
	})
}
