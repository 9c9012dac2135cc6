package expr_test

import (
	"os"
	"strings"
	"testing"

	"pecdm/runner/value"
)

// Each expression in the file is followed by the answer that Puppet gave, as JSON, or by "error".
func TestAnswersArePuppets(t *testing.T) {
	text, err := os.ReadFile("testdata/puppet_answers.txt")
	if err != nil {
		t.Fatal(err)
	}
	lines, checked := strings.Split(string(text), "\n"), 0
	for i, line := range lines {
		want, isAnswer := strings.CutPrefix(line, "  => ")
		if !isAnswer {
			continue
		}
		checked++
		answer, err := run(t.Context(), lines[i-1])
		got := string(value.JSON(answer))
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("line %d: %.100s\n got %s, %v\nwant %s", i, lines[i-1], got, err, want)
		}
	}
	if checked == 0 {
		t.Error("the file has no answers")
	}
}
