package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"reflect"
	"strconv"
	"strings"
	"testing"
)

// boltCase is a command, and what Bolt gave for it.
type boltCase struct {
	Args   []string
	Exit   int
	Stdout any
}

func TestBoltGivesTheSameAnswers(t *testing.T) { giveBoltsAnswers(t, "bolt-cases") }

func TestBoltGivesTheSameAnswersInThePuppetLanguage(t *testing.T) { giveBoltsAnswers(t, "pp-cases") }

func giveBoltsAnswers(t *testing.T, project string) {
	t.Parallel()
	data, err := os.ReadFile(testdata(project, "cases.json"))
	if err != nil {
		t.Fatal(err)
	}
	var cases []boltCase
	if err := json.Unmarshal(data, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		t.Run(strings.Join(c.Args[2:], " "), func(t *testing.T) { c.try(t, project) })
	}
}

// try runs the case in a copy of the project, since a plan may write there.
func (c boltCase) try(t *testing.T, project string) {
	cmd := exec.Command(binary, append(c.Args, "--format", "json")...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = t.TempDir(), &stderr
	if err := os.CopyFS(cmd.Dir, os.DirFS(testdata(project))); err != nil {
		t.Fatal(err)
	}
	cmd.Env = []string{"PATH=" + testdata("offline") + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "PECDM_STATE=" + t.TempDir(),
		"GORACE=atexit_sleep_ms=0"}
	stdout, err := cmd.Output()
	var got any
	if jsonErr := json.Unmarshal(stdout, &got); jsonErr != nil || exitCode(err) != strconv.Itoa(c.Exit) {
		t.Fatalf("exit %s, want %d\n%s%s", exitCode(err), c.Exit, stdout, &stderr)
	}
	failure, _ := got.(map[string]any)
	if c.Exit == 0 && !reflect.DeepEqual(got, c.Stdout) || c.Exit != 0 && (failure["kind"] == nil || failure["msg"] == nil) {
		t.Errorf("got %s\nwant %v", stdout, c.Stdout)
	}
}
