package quote

import (
	"os/exec"
	"strings"
	"testing"
)

func TestWordsQuotesOnlyWhatNeedsIt(t *testing.T) {
	got := Words("pecdm", "a_@%+=:,./-Z9", "", "a b", "it's", "~", "é", "line\n")
	if want := `pecdm a_@%+=:,./-Z9 '' 'a b' 'it'\''s' '~' 'é' 'line` + "\n'"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAllQuotesEveryWord(t *testing.T) {
	if got, want := All("a=b", "if"), `'a=b' 'if'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAShellReadsTheWordsBack(t *testing.T) {
	words := []string{"plain", "", "a  b", "''", `\'"`, "$HOME", "`echo x`", "*", "~", "#", "a;b", "line\nbreak", "\xff"}
	for _, code := range []string{Words(words...), All(words...)} {
		out, err := exec.Command("sh", "-c", "printf '%s|' "+code).Output()
		if want := strings.Join(words, "|") + "|"; err != nil || string(out) != want {
			t.Errorf("%s: got %q, %v; want %q", code, out, err, want)
		}
	}
}
