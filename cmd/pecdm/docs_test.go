package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pecdm/cmd/pecdm/internal/store/storetest"
)

var (
	// A block may be indented, as in a list.
	fenced       = regexp.MustCompile("(?ms)^ *```(sh|console|yaml)\n(.*?)^ *```")
	markdownLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation  = regexp.MustCompile(`[^\w -]`)
)

func pages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob(testdata("..", "docs", "*.md"))
	reference, _ := filepath.Glob(testdata("..", "docs", "reference", "*.md"))
	all := map[string]string{}
	for _, path := range slices.Concat(paths, reference, []string{testdata("..", "README.md")}) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[path] = string(text)
	}
	return all
}

func runExample(t *testing.T, code string) {
	t.Parallel()
	if out, err := tryExample(t, code); err != nil {
		t.Errorf("%s\n%v\n%s", code, err, out)
	}
}

// tryExample runs shell code in a copy of the project that the examples speak of. Its prelude.sh says what counts as success.
func tryExample(t *testing.T, code string) ([]byte, error) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(testdata("manual"))); err != nil {
		t.Fatal(err)
	}
	_, bucket := storetest.ServeBucket(t)
	cmd := exec.Command("bash", "-c", "source ./prelude.sh\n"+code)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir, "PATH=" + filepath.Dir(binary) + ":" + filepath.Join(dir, "bin") + ":" + os.Getenv("PATH"),
		"ORIGINAL=" + testdata("original"), "AWS_ENDPOINT_URL=" + bucket, "PECDM_TERRAFORM=" + os.Getenv("PECDM_TERRAFORM")}
	return cmd.CombinedOutput()
}

func TestManualsPlansAreValid(t *testing.T) {
	need(t, haveTerraform())
	t.Parallel()
	for path, text := range pages(t) {
		for i, block := range fenced.FindAllStringSubmatch(text, -1) {
			example, command := block[2], "pecdm plan validate example.yaml"
			switch {
			case block[1] != "yaml":
				continue
			case strings.HasPrefix(example, "- "):
				example = "parameters: {size: {}, targets: {type: TargetSpec}}\nsteps:\n" + example
			case !strings.Contains(example, "steps:"):
				command = "pecdm plan validate myproject::deploy --inventoryfile example.yaml --targets localhost"
			}
			t.Run(fmt.Sprint(filepath.Base(path), "-", i), func(t *testing.T) {
				runExample(t, "cat >example.yaml <<'END-OF-EXAMPLE'\n"+example+"END-OF-EXAMPLE\n"+command)
			})
		}
	}
}

func anchorOf(title string) string {
	return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
}

func TestManualsPagesAreAllInTheReadme(t *testing.T) {
	all, root := pages(t), testdata("..")
	for path := range all {
		name, _ := filepath.Rel(root, path)
		if name != "README.md" && !strings.Contains(all[filepath.Join(root, "README.md")], "]("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
	}
}

func TestManualsLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for path, text := range all {
		for _, link := range markdownLink.FindAllStringSubmatch(regexp.MustCompile("(?s)```.*?```").ReplaceAllString(text, ""), -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			_, missing := os.Stat(target)
			found := slices.ContainsFunc(heading.FindAllStringSubmatch(all[target], -1), func(h []string) bool {
				return anchorOf(h[1]) == link[2]
			})
			if missing != nil || link[2] != "" && !found {
				t.Errorf("%s: %s leads nowhere", filepath.Base(path), link[0])
			}
		}
	}
}
