package main

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"
	"text/template"

	"gopkg.in/yaml.v3"

	"pecdm/cmd/pecdm/internal/console"
)

const (
	updateCommand = "go test ./cmd/pecdm -run TestReference -update"
	manualWidth   = 120
)

var update = flag.Bool("update", false, "write the generated pages of docs/reference")

// definition is a term with its meaning, such as a flag or a key.
type definition struct{ Term, Meaning string }

func TestReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	for page, facts := range map[string]func(*testing.T) any{
		"commands.md": commandFacts, "parameters.md": parameterFacts, "plan-keys.md": planKeyFacts, "functions.md": functionFacts,
	} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			path, generated := testdata("..", "docs", "reference", page), generate(t, page, facts(t))
			if *update && !t.Failed() {
				if err := os.WriteFile(path, generated, 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if kept, _ := os.ReadFile(path); !bytes.Equal(kept, generated) {
				t.Errorf("docs/reference/%s is out of date; run: %s", page, updateCommand)
			}
		})
	}
}

// generate fills a page's template with what the program says of itself.
func generate(t *testing.T, page string, facts any) []byte {
	pipes := strings.NewReplacer("|", `\|`).Replace
	layout, err := template.New(page + ".tmpl").Funcs(template.FuncMap{
		"pipes":  pipes,
		"cell":   func(text string) string { return pipes(plainCell(text)) },
		"codes":  inCodeSpans,
		"anchor": anchorOf,
		"fold":   func(text string) string { return console.Fold(strings.TrimSpace(text), manualWidth) },
	}).ParseFiles(testdata("reference", page+".tmpl"))
	if err != nil {
		t.Fatal(err)
	}
	text := bytes.NewBufferString("<!-- Generated from the program and testdata/reference by: " + updateCommand + " -->\n\n")
	if err := layout.Execute(text, facts); err != nil {
		t.Fatal(err)
	}
	return text.Bytes()
}

// plainCell keeps the program's own words from being read as Markdown.
func plainCell(text string) string {
	return strings.NewReplacer("<", "&lt;", "*", `\*`, "~", `\~`, "$", `\$`).Replace(strings.TrimSuffix(text, "."))
}

// inCodeSpans writes names as "`a`, `b` and `c`".
func inCodeSpans(names []string) string {
	last := len(names) - 1
	if last == 0 {
		return "`" + names[0] + "`"
	}
	return "`" + strings.Join(names[:last], "`, `") + "` and `" + names[last] + "`"
}

// printedBy runs pecdm in an empty folder.
func printedBy(t *testing.T, arguments ...string) string {
	var complaint strings.Builder
	cmd := exec.Command(binary, arguments...)
	cmd.Dir, cmd.Stderr = t.TempDir(), &complaint
	cmd.Env = []string{"HOME=" + cmd.Dir, "GORACE=atexit_sleep_ms=0"}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("pecdm %s: %v\n%s", strings.Join(arguments, " "), err, &complaint)
	}
	return string(out)
}

// readWords reads a file of testdata/reference, which has what the program cannot say of itself.
func readWords(t *testing.T, name string, into any) {
	text, err := os.ReadFile(testdata("reference", name))
	if err == nil {
		err = yaml.Unmarshal(text, into)
	}
	if err != nil {
		t.Fatal(name, err)
	}
}
