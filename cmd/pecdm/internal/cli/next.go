package cli

import (
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/tasks/quote"
)

// commandFor spells out the command for a choice.
func (inv *invocation) commandFor(choice runner.Choice) string {
	if choice.Command != "" {
		return choice.Command
	}
	var commands []string
	if choice.First != nil {
		commands = append(commands, inv.spell(quote.Words(choice.First...)))
	}
	for _, mend := range choice.Mends {
		commands = append(commands, inv.onMachine(mend))
	}
	if !choice.Last {
		commands = append(commands, inv.rerun(choice))
	}
	return strings.Join(commands, " && ")
}

// onMachine spells out a command that runs on a target as its steps do.
func (inv *invocation) onMachine(mend runner.Mend) string {
	target, command := mend.Target, mend.Command
	if target.Label == "" {
		words := append([]string{"command", "run", command, "--targets", target.Name}, inv.reachingFlags()...)
		return inv.spell(quote.Words(words...))
	}
	if target.Settings.Text("user") != "root" {
		command = quote.Words("sudo", "sh", "-c", command)
	}
	return "pecdm ssh " + target.Label + inv.whichDeployment() + " -- " + quote.Words(command)
}

// reachingFlags are those typed that say how to find and reach a target.
func (inv *invocation) reachingFlags() (words []string) {
	for i, word := range inv.typed {
		switch name, _, inline := strings.Cut(word, "="); name {
		case "--no-host-key-check", "--password-prompt", "--sudo-password-prompt":
			words = append(words, word)
		case "--inventoryfile", "-i", "--project", "--user", "-u", "--private-key", "--run-as", "--transport", "--tmpdir":
			words = append(words, word)
			if !inline && i+1 < len(inv.typed) {
				words = append(words, inv.typed[i+1])
			}
		}
	}
	return words
}

// sayWhatToSupply names what the commands shown cannot carry themselves.
func (inv *invocation) sayWhatToSupply(choices [][2]string) {
	switch {
	case !slices.ContainsFunc(choices, func(choice [2]string) bool { return choice[1] != inv.asTyped() }):
	case inv.flags.params == "-":
		inv.console.Say("\nGive it the same parameters on standard input.")
	case strings.Contains(inv.rerun(runner.Choice{}), secretPlaceholder):
		inv.console.Remark("\nIn place of " + secretPlaceholder + ", type what you typed before. It holds a secret, so it is not shown.")
	}
}

// rerun is the command that is running, with a choice's arguments. It leaves out what this
// run has already acted on, and would do again: --fresh, and --redo and --assume-done of steps that it came to.
func (inv *invocation) rerun(choice runner.Choice) string {
	// The journal keeps an --allow-replace that has been acted on. If it were typed again, it could cover a second loss.
	ran := slices.ContainsFunc(inv.result.Steps(), func(e runner.Entry) bool { return e.Outcome == runner.Ran })
	acted := ran && len(choice.Args) == 0
	var words []string
	for i := 0; i < len(inv.typed); i++ {
		word := inv.typed[i]
		flag, selector, inline := strings.Cut(word, "=")
		selects := selectsSteps(flag)
		switch {
		case word == "--fresh" && inv.resumable(), selects && inline && inv.tried(selector):
		case selects && !inline && i+1 < len(inv.typed) && inv.tried(inv.typed[i+1]):
			i++
		case word == "--allow-replace" && acted:
			i++
		case word == "--yes" && slices.Contains(choice.Args, word):
		case setsAnew(choice, word):
		case inv.isRemembered(word), strings.HasPrefix(word, "--allow-replace=") && acted:
		default:
			words = append(words, word)
		}
	}
	return quote.Words(withoutRepeats(slices.Concat([]string{"pecdm"}, words, choice.Args))...)
}

func selectsSteps(flag string) bool { return flag == "--redo" || flag == "--assume-done" }

// withoutRepeats keeps the first of each decision, which may have been typed already, or be asked for by several steps.
func withoutRepeats(words []string) []string {
	var kept []string
	seen := map[string]bool{}
	for len(words) > 0 {
		flag, _, inline := strings.Cut(words[0], "=")
		selects := selectsSteps(flag) || flag == "--allow-replace"
		size := 1
		if selects && !inline && len(words) > 1 {
			size = 2
		}
		decision := strings.Join(words[:size], "=")
		decides := selects || slices.Contains([]string{"--yes", "--fresh", "--again"}, flag)
		if !decides || !seen[decision] {
			kept = append(kept, words[:size]...)
		}
		seen[decision], words = true, words[size:]
	}
	return kept
}

// asTyped is the command that is running.
func (inv *invocation) asTyped() string {
	return quote.Words(withoutRepeats(append([]string{"pecdm"}, inv.typed...))...)
}

// setsAnew reports whether a choice has its own value for the parameter that a word gives, which may be given only once.
func setsAnew(choice runner.Choice, word string) bool {
	name, _, _ := strings.Cut(word, "=")
	setsName := func(arg string) bool { return strings.HasPrefix(arg, name+"=") }
	return assignment.MatchString(word) && slices.ContainsFunc(choice.Args, setsName)
}

// tried reports whether the steps that a selector names have all been tried.
func (inv *invocation) tried(selector string) bool {
	if !inv.resumable() {
		return false
	}
	named := slices.DeleteFunc(inv.result.Steps(), func(e runner.Entry) bool { return !runner.Selects(selector, e.Step) })
	return len(named) > 0 && !slices.ContainsFunc(named, func(e runner.Entry) bool { return e.Outcome == runner.Blocked })
}

// isRemembered reports whether a word is a concealed secret that need not be typed again.
func (inv *invocation) isRemembered(word string) bool {
	name, concealed := strings.CutSuffix(word, "="+secretPlaceholder)
	return concealed && inv.command == provisionCommand && inv.result.Began && inv.deployment.Parameters().Has(name) &&
		len(inv.deployment.Differing(name)) == 0
}

// spell gives a pecdm command that means this deployment.
func (inv *invocation) spell(words string) string { return "pecdm " + words + inv.whichDeployment() }

// whichDeployment is the flags that make another command mean this deployment.
func (inv *invocation) whichDeployment() string {
	flags := ""
	if inv.flags.name != "default" {
		flags += " --name " + inv.flags.name
	}
	if slices.ContainsFunc(inv.typed, func(word string) bool { return strings.HasPrefix(word, "--state") }) {
		flags += " --state " + quote.Words(inv.flags.state)
	}
	return flags
}
