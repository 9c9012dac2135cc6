package document_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"pecdm/runner/document"
	"pecdm/runner/value"
)

func readYAML(data []byte) (value.Value, error) {
	root, err := document.YAML("f", data)
	if err != nil {
		return nil, err
	}
	return document.Value("f", root)
}

func readJSON(data []byte) (value.Value, error) { return document.JSON("f", data) }

func asUTF16(text string, order binary.AppendByteOrder) []byte {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

// savedForms are the ways that editors and shells save one text.
func savedForms(text string) map[string][]byte {
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string][]byte{
		"clean":            []byte(text),
		"BOM":              []byte("\ufeff" + text),
		"CRLF":             []byte(windows),
		"CR":               []byte(strings.ReplaceAll(text, "\n", "\r")),
		"no final newline": []byte(strings.TrimSuffix(text, "\n")),
		"PowerShell":       asUTF16("\ufeff"+windows, binary.LittleEndian),
		"UTF-16BE":         asUTF16("\ufeff"+text, binary.BigEndian),
		"bare UTF-16LE":    asUTF16(text, binary.LittleEndian),
		"bare UTF-16BE":    asUTF16(text, binary.BigEndian),
	}
}

func TestSavedFormsReadAlike(t *testing.T) {
	for form, data := range savedForms("who: Zoë 🚀\ncode: |\n  a\n  b\n") {
		got, err := readYAML(data)
		if want := `{"who":"Zoë 🚀","code":"a\nb\n"}`; err != nil || string(value.JSON(got)) != want {
			t.Errorf("%s: got %s, %v; want %s", form, value.JSON(got), err, want)
		}
	}
}

func TestYAMLValues(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   `null`,
		"# nothing\n":                        `null`,
		"---\na: 1\n---\n":                   `{"a":1}`,
		"[yes, Off, TRUE, y, n, ~, Null]":    `[true,false,true,"y","n",null,null]`,
		"[0644, 0x1F, 0b11, 1_000, -7, 08]":  `[420,31,3,1000,-7,"08"]`,
		"[1.5, .5, 1e3, 1.0e+3, 1.2.3, .]":   `[1.5,0.5,"1e3",1000.0,"1.2.3","."]`,
		"[0o17, 1__0, 99999999999999999999]": `["0o17","1__0","99999999999999999999"]`,
		"- 1,000\n- 1:30\n- 2024-01-02":      `[1000,5400,"2024-01-02"]`,
		`['yes', "1", !!str 1, !!float 1]`:   `["yes","1","1",1.0]`,
		"a: >-\n  12":                        `{"a":"12"}`,
		"a: hi! there":                       `{"a":"hi! there"}`,
		"a: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc: {y: 3, <<: [*a, *b]}": `{"a":{"x":1,"y":1},"b":{"x":2,"z":2},"c":{"y":3,"x":1,"z":2}}`,
	} {
		got, err := readYAML([]byte(text))
		if err != nil || string(value.JSON(got)) != want {
			t.Errorf("%q: got %s, %v; want %s", text, value.JSON(got), err, want)
		}
	}
}

type refusal struct {
	text  string
	line  int
	cause string
}

func checkRefusals(t *testing.T, read func([]byte) (value.Value, error), cases []refusal) {
	t.Helper()
	for _, c := range cases {
		_, err := read([]byte(c.text))
		problem, _ := errors.AsType[document.Problem](err)
		if problem.Line != c.line || !strings.Contains(problem.Msg, c.cause) || strings.Contains(problem.Msg, "hunter2") {
			t.Errorf("%.80q: got %v; want line %d and %q", c.text, err, c.line, c.cause)
		}
	}
}

func TestYAMLProblems(t *testing.T) {
	multiplying := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		multiplying += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	checkRefusals(t, readYAML, []refusal{
		{"a: 1\nb:\n  c: 1\n  'c': 2\n", 4, "duplicate key 'c', first given on line 3"},
		{"a: 1\n---\nb: 2\n", 2, "second YAML document"},
		{"a:\n  b: 1\n\tc: 2\n", 3, "tab"},
		{"a:\n\t- b\n", 2, "tab"},
		{"a: 1\nb: caf\xe9\n", 2, "not valid UTF-8"},
		{"a: 1\nb: \x1b[0m\n", 2, "U+001B"},
		{"\xff\xfea\x00\n\x00b", 2, "not valid UTF-16"},
		{"\xff\xfea\x00\n\x00\x00\xd8b\x00\n\x00", 2, "not valid UTF-16"},
		{"\xff\xfe\x00\x00a\x00\x00\x00", 0, "UTF-32"},
		{"steps:\n  - a: 1\n    b: 2\n  - a: 1\n   b: 2\n  - c: 1\n", 5, "indentation"},
		{"a: 1\nb: 2\nc: 'x' y\nd: 3\n", 3, "closing quote"},
		{"a: 1\nb: echo a: b\nc: 1\n", 2, "single quotes"},
		{"a: 1\nb:2\nc: 1\n", 2, "space after the colon"},
		{"a: 1\nb: 'open\nc: 1\nd: 2\n", 2, "never closed"},
		{"a: 1\nb: [1, 2\nc: 1\n", 2, "closing ']'"},
		{"a: 1\nb: {x: $y[0]}\nc: 1\n", 2, "quote values that hold brackets"},
		{"a: 1\nb: [1,,2]\nc: 1\n", 2, "value is missing"},
		{"a: 1\nb: \"C:\\dir\"\n", 2, "double the backslash"},
		{"a: 1\nb: *web\nc: 1\n", 2, "alias"},
		{"a: 1\nb: @file\n", 2, "single quotes"},
		{"a: 1\ncheck: ! grep x f\n", 2, "leading '!'"},
		{"a: !vault x\n", 1, "tags are not supported"},
		{"a: {{ name }}\n", 1, "cannot be a key"},
		{"a:\n\u00a0\u00a0b: 1\n", 2, "no-break space"},
		{"a:\n  b:\u00a01\n", 2, "no-break space"},
		{"a:\n  b:\u00a01\n  c: 2\n", 2, "no-break space"},
		{"- b:\u00a01\n  c: 2\n", 1, "no-break space"},
		{"```yaml\na: 1\n```\n", 1, "code fence"},
		{"a: 1\n<<<<<<< HEAD\nb: 1\n", 2, "merge conflict"},
		{"a: &a [*a]\n", 1, "inside the value"},
		{"a:\n  <<: 1\n", 2, "merge key"},
		{multiplying, 6, "aliases expand"},
		{strings.Repeat("[", 200) + strings.Repeat("]", 200), 1, "limit of 100"},
		{strings.Repeat("[", 20000), 1, "limit of 100"},
	})
}

func TestJSONProblems(t *testing.T) {
	checkRefusals(t, readJSON, []refusal{
		{" \n", 0, "is empty"},
		{"{\n\"a\": \"hunter2\",\n\"a\": 2}", 3, "duplicate key 'a', first given on line 2"},
		{"{\n\"a\": \"hunter2\",\n}", 2, "trailing comma"},
		{"[1,\n]", 1, "trailing comma"},
		{"{\n// hunter2\n}", 2, "no comments"},
		{"{\n\"a\": 'hunter2'}", 2, "single quotes"},
		{"{\n\"a\": “hunter2”}", 2, "typographic quotes"},
		{"{\na: 1}", 2, "key in double quotes"},
		{"{\"a\": hunter2}", 1, "text needs double quotes"},
		{"{\"a\": True}", 1, "lower case"},
		{"{\"a\": 1\n\"b\": 2}", 1, "expected a comma"},
		{"{\"a\" 1}", 1, "expected ':'"},
		{"{\"a\": \"hunter2\n}", 1, "line break"},
		{`{"a": "hunter2\d"}`, 1, "unknown escape"},
		{"{\"a\":\n[1", 2, "stops short"},
		{"{}\n{}", 2, "text follows"},
		{"[\n12345678901234567890123]", 2, "too large"},
		{"[NaN]", 1, "finite numbers"},
		{"```json\n{}\n```", 1, "code fence"},
		{"[1e999]", 1, "too large"},
		{strings.Repeat("[", 200) + strings.Repeat("]", 200), 1, "limit of 100"},
	})
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestRead(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	if _, err := document.Read(path); !errors.Is(err, fs.ErrNotExist) || err.Error() != path+": no such file" {
		t.Errorf("missing file: %v", err)
	}
	if _, err := document.Read(dir); err == nil || !strings.Contains(err.Error(), "is a directory") {
		t.Errorf("directory: %v", err)
	}
	if _, err := document.ReadFrom("stdin", endless{}); err == nil || err.Error() != "stdin: is larger than the limit of 8 MiB" {
		t.Errorf("endless stream: %v", err)
	}
	if err := os.WriteFile(path, []byte("x"), 0o600); err != nil {
		t.Fatal(err)
	}
	if data, err := document.Read(path); err != nil || string(data) != "x" {
		t.Errorf("got %q, %v", data, err)
	}
}
