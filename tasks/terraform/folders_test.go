package terraform

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// inFolder is a deployment that has only a place.
type inFolder struct {
	Deployment
	dir string
}

func (d inFolder) Dir() string    { return d.dir }
func (d inFolder) Origin() string { return d.dir }

func TestAUsersFolderMustShowItsBackend(t *testing.T) {
	const backend = "terraform {\n  backend \"s3\" {}\n}\n"
	action := Action{Deployment: inFolder{dir: t.TempDir()}, StandsFor: func(string) string { return "" }}
	for _, c := range []struct {
		files map[string]string
		want  string
	}{
		{map[string]string{"main.tf": backend}, "<nil>"},
		{map[string]string{"main.tf": backend, "broken.tf": "{"}, "<nil>"},
		{map[string]string{"main.tf": "/*\n" + backend + "*/"}, "give it a backend block"},
		{map[string]string{"main.tf": backend + "{"}, "cannot tell whether"},
	} {
		dir := t.TempDir()
		for name, text := range c.files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got := fmt.Sprint(action.requireBackend(dir)); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.files, got, c.want)
		}
	}
}
