package pe

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pecdm/tasks/internal/params"
)

func TestALicenceGoesWherePELooksForItsKind(t *testing.T) {
	for _, c := range []struct {
		name, content string
		want          []string
	}{
		{"license.key", "# PUPPET ENTERPRISE LICENSE\r\nto: us\r\nnodes: 25\r\n", []string{oldLicenceFile}},
		{"suite-license.LIC", "nodes: 25", []string{suiteLicenceFile}},
		{"licence.txt", "of no known kind", []string{oldLicenceFile, suiteLicenceFile}},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		files, err := options{params.Options{Hash: hash(t, fmt.Sprintf(`{"license_key_file": %q}`, path))}}.licence()
		var got []string
		for _, file := range files {
			got = append(got, file.path)
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v and %v, want %v", c.name, got, err, c.want)
		}
	}
}

func TestTheInstallerGetsALineForEachSetting(t *testing.T) {
	got := string(indented(hash(t, `{"a::b": "<x>", "c": true}`)))
	if want := strings.Join([]string{`{`, `  "a::b": "<x>",`, `  "c": true`, `}`}, "\n"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
