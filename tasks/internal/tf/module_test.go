package tf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pecdm/tasks/spec"
)

func written(t *testing.T, files Module) string {
	dir := t.TempDir()
	if err := files.Write(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestAnOldModuleIsNotLeftBesideTheNew(t *testing.T) {
	dir := written(t, Module{"old.tf": {}})
	if err := os.Remove(filepath.Join(dir, spec.ListFile)); err != nil {
		t.Fatal(err)
	}
	err := Module{"new.tf": {}}.Write(dir)
	if err == nil || !strings.Contains(err.Error(), "cannot tell which files") {
		t.Errorf("got %v", err)
	}
}

func TestAStoredModuleMustBeWhole(t *testing.T) {
	module := Module{"main.tf": {Data: []byte("whole")}, "run.sh": {executable: true}}
	for changed, usable := range map[string]bool{".DS_Store": true, "main.tf": false} {
		dir := written(t, module)
		if err := os.WriteFile(filepath.Join(dir, changed), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadStored(dir, module.Digest()); (err == nil) != usable {
			t.Errorf("with an empty %s: %v", changed, err)
		}
	}
}
