package expr_test

import (
	"os"
	"strings"
	"testing"

	"pecdm/runner/expr"
	"pecdm/runner/value"
)

func runAsPlan(t *testing.T, code string) (value.Value, error) {
	d, err := expr.ParsePlan("answers.pp", "plan answers() { return with() || {\n"+code+"\n} }")
	if err != nil {
		return nil, err
	}
	return d.Run(t.Context(), expr.Env{}, nil)
}

func TestYAMLKeepsItsOwnTypeAndQuoting(t *testing.T) {
	checkValues(t, [][2]string{{`[type(1) == Integer, "${type([1])}", shell_escape('a b'), shell_join(['a', 'b c'])]`,
		`[true,"Array","\"a b\"","a \"b c\""]`}})
}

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
		answer, err := runAsPlan(t, lines[i-1])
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
