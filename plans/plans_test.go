package plans

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
)

func eachPlan(t *testing.T, visit func(name, text string)) {
	count := 0
	err := fs.WalkDir(plans, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(plans, name)
		visit(name, string(data))
		count++
		return err
	})
	if err != nil || count < 20 {
		t.Fatalf("%d plans: %v", count, err)
	}
}

func TestEveryStepIsDescribedOnce(t *testing.T) {
	eachPlan(t, func(name, text string) {
		var plan struct {
			Steps []struct{ Name, Include, Description string }
		}
		if err := yaml.Unmarshal([]byte(text), &plan); err != nil {
			t.Fatal(err)
		}
		for _, step := range plan.Steps {
			if step.Description == "" {
				t.Errorf("%s: %s has no description", name, step.Name+step.Include)
			}
			opening, rest, _ := strings.Cut(step.Description, ". ")
			if rest != "" && strings.Contains(rest, opening) {
				t.Errorf("%s: %s says %q twice", name, step.Name+step.Include, opening)
			}
		}
	})
}

// A key that is misspelt is undef, which no validation can see, and in a 'when' it would silently skip the step.
func TestPlansReadOnlyKeysThatAreSet(t *testing.T) {
	var source strings.Builder
	for _, dir := range []string{"pe", "machines"} {
		files, _ := filepath.Glob(filepath.Join("..", "tasks", dir, "*.go"))
		for _, file := range files {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			source.Write(data)
		}
	}
	lookUp, count := regexp.MustCompile(`(?:\.vars|\.facts|\$settings|\$machines|\$module|\$source|\['source'\])\['(\w+)'\]`), 0
	eachPlan(t, func(name, text string) {
		for _, match := range lookUp.FindAllStringSubmatch(text, -1) {
			count++
			key := `"` + match[1] + `", `
			if !strings.Contains(source.String(), "Set("+key) && !strings.Contains(source.String(), "setText(target.Vars, "+key) {
				t.Errorf("%s reads %s, which nothing sets", name, match[0])
			}
		}
	})
	if count < 100 {
		t.Errorf("only %d keys were found", count)
	}
}
