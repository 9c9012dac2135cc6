package project

import (
	"os"
	"path/filepath"
	"testing"
)

func TestATemplateEndsAsItsFileDoes(t *testing.T) {
	p := puppetProject(t)
	for saved, want := range map[string]string{
		"":                 "",
		"<%= $token %>":    "<%= $token %>",
		"one\n\n":          "one\n\n",
		"\ufeffone\r\ntwo": "one\ntwo",
	} {
		file := filepath.Join(t.TempDir(), "text.epp")
		if err := os.WriteFile(file, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		_, text, err := p.Template(file)
		if err != nil || text != want {
			t.Errorf("%q reads as %q (%v), not as %q", saved, text, err, want)
		}
	}
}
