package suggest

import "testing"

func TestSwappedLettersAreTheNearestMiss(t *testing.T) {
	if got := Hint("wbe", []string{"db", "web"}); got != "; did you mean 'web'?" {
		t.Errorf("the hint is %q", got)
	}
}

func TestHint(t *testing.T) {
	known := []string{"targets", "command", "console_password", "pecdm::provision"}
	for typed, want := range map[string]string{
		"target":   "; did you mean 'targets'?",
		"COMAND":   "; did you mean 'command'?",
		"password": "; did you mean 'console_password'?",
		"zebra":    "; choose from command, console_password, pecdm::provision, targets",
		"provison": "; did you mean 'pecdm::provision'?",
	} {
		if got := Hint(typed, known); got != want {
			t.Errorf("Hint(%q) = %q, want %q", typed, got, want)
		}
	}
}
