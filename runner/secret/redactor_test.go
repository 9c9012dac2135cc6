package secret

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"pecdm/runner/value"
)

func TestKnownSecretsAreMasked(t *testing.T) {
	var r Redactor
	r.Learn(value.Array{value.String("public"), value.Sensitive{Secret: value.Strings([]string{`pa"ss`, `pa"ssword` + "\n", "abc"})}})
	for text, want := range map[string]string{
		`x pa"ssword y`:  "x [redacted] y",
		`{"p":"pa\"ss"}`: `{"p":"[redacted]"}`,
		"public abc":     "public abc",
	} {
		if got := r.Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
		if holds := r.Holds(value.NewHash().Set("stdout", value.String(text))); holds != (text != want) {
			t.Errorf("Holds(%q) = %v", text, holds)
		}
	}
}

func TestTargetsKeepTheirNames(t *testing.T) {
	var r Redactor
	r.Add("admin")
	target := &value.Target{Name: "admin1"}
	result := &value.Result{Target: target, Value: value.NewHash().Set("target", value.String("admin"))}
	const masked = `{"target":"admin1","action":"","object":"","status":"success","value":{"target":"[redacted]"}}`
	got := string(value.JSON(r.Value(value.Array{target, value.ResultSet{result}, result.Data()})))
	if want := `["admin1",[` + masked + `],` + masked + `]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEachLineIsMaskedAndCanBeMaskedAgain(t *testing.T) {
	var r Redactor
	r.Add("{\r\n  user: admin\r\n  key: \"Zq7\"\r\n  true,\r\n  }]},\r\n}\r\n")
	r.Add("ab\ncd")
	r.Add("overlap")
	r.Add("lapwing")
	for text, want := range map[string]string{
		"> user: admin\n> key: \"Zq7\"\n": "> [redacted]\n> [redacted]\n",
		`{"line":"key: \"Zq7\""}`:         `{"line":"[redacted]"}`,
		"{ true, }]}, }":                  "{ true, }]}, }",
		"ab\ncd, but ab":                  "[redacted], but ab",
		"an overlapwing":                  "an [redacted]",
	} {
		var fresh Redactor
		for _, found := range r.Within(text) {
			fresh.Add(found)
		}
		if got, again := r.Text(text), fresh.Text(text); got != want || again != want {
			t.Errorf("%q is masked as %q, and from Within as %q, want %q", text, got, again, want)
		}
	}
	if got := r.Within(`"key: \"Zq7\""`); !slices.Equal(got, []string{`key: "Zq7"`}) {
		t.Errorf("Within gives %q, and not the one line as it is outside JSON", got)
	}
}

func TestTextWithoutSecretsIsNotCopied(t *testing.T) {
	var r Redactor
	r.Add("a line\nof secrets")
	text := strings.Repeat("a list of things\n", 1<<18)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	masked, found := r.Text(text), r.Within(text)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; masked != text || found != nil || used > uint64(len(text)/10) {
		t.Errorf("found %q, and allocated %d bytes", found, used)
	}
}
