package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"pecdm/runner/suggest"
)

// commandLine is what was typed, taken apart.
type commandLine struct {
	command, flags, arguments []string
	// wantsJSON is known even when the rest is wrong, so that the error can be JSON.
	wantsJSON bool
	wantsHelp bool
}

// args puts the flags first. urfave/cli stops reading them at the first
// argument, and a --dry-run taken for an argument would be a disaster.
func (l commandLine) args() []string {
	args := slices.Concat([]string{"pecdm"}, l.command, l.flags)
	if len(l.arguments) == 0 {
		return args
	}
	return slices.Concat(args, []string{"--"}, l.arguments)
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

// flagsOf indexes the flags of commands, and of all below them, by each of their names.
func flagsOf(commands ...*cli.Command) map[string]cli.Flag {
	index := map[string]cli.Flag{}
	for _, command := range commands {
		for _, flag := range command.Flags {
			for _, name := range flag.Names() {
				index[name] = flag
			}
		}
		for name, flag := range flagsOf(command.Subcommands...) {
			index[name] = flag
		}
	}
	return index
}

type typedFlag struct {
	name, value string
	hasValue    bool
}

// arrange finds the command, its flags and its arguments, wherever they stand.
func arrange(app *cli.App, typed []string) (commandLine, error) {
	var line commandLine
	var words []string
	var given []typedFlag
	var problems []error
	everyFlag := flagsOf(app.Commands...)
	help := false
	for i := 0; i < len(typed); i++ {
		arg := typed[i]
		if arg == "--" {
			line.arguments = typed[i+1:]
			break
		}
		if !strings.HasPrefix(arg, "-") || arg == "-" {
			words = append(words, arg)
			continue
		}
		var f typedFlag
		f.name, f.value, f.hasValue = strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if f.name == "help" || f.name == "h" {
			help = true
			continue
		}
		bolts, _ := findBoltFlag(f.name)
		if bolts.takesValue && bolts.instead != "" && !f.hasValue {
			i++ // it will be refused, and its value may be a password that looks like a flag
		} else if flag, ok := everyFlag[f.name].(cli.DocGenerationFlag); (bolts.takesValue || ok && flag.TakesValue()) && !f.hasValue {
			// "--name --dry-run" must not name a deployment and then run for real.
			if i+1 == len(typed) || strings.HasPrefix(typed[i+1], "-") && typed[i+1] != "-" {
				problems = append(problems, fmt.Errorf("%s needs a value", dashed(f.name)))
				continue
			}
			i++
			f.value, f.hasValue = typed[i], true
		}
		line.wantsJSON = line.wantsJSON || f.name == "format" && f.value == "json"
		given = append(given, f)
	}
	if len(words) > 0 && words[0] == "help" {
		words, help = words[1:], true
	}
	command, rest, err := line.find(app, words, help || len(typed) == 0)
	if err != nil {
		return line, err
	}
	if help || command == nil {
		line.wantsHelp = true
		return line, nil
	}
	line.arguments = slices.Concat(rest, line.arguments)
	for _, f := range given {
		ours := []typedFlag{f}
		if line.isBolts() {
			ours, err = fromBolt(f)
			problems = append(problems, err)
		}
		for _, f := range ours {
			problems = append(problems, line.add(f, flagsOf(command), everyFlag))
		}
	}
	return line, errors.Join(problems...)
}

// find follows the words down to a command. For help, a group or nothing will do.
func (l *commandLine) find(app *cli.App, words []string, help bool) (command *cli.Command, rest []string, err error) {
	for choices := app.Commands; len(choices) > 0; choices, words = command.Subcommands, words[1:] {
		var names []string
		for _, choice := range choices {
			names = append(names, choice.Name)
		}
		parent := strings.Join(append([]string{"pecdm"}, l.command...), " ")
		switch {
		// A command may do something by itself, and have others below it.
		case command != nil && command.Action != nil && (len(words) == 0 || assignment.MatchString(words[0])):
			return command, words, nil
		case len(words) == 0 && help:
			return nil, nil, nil
		case len(words) == 0:
			return nil, nil, fmt.Errorf("'%s' needs a command: %s", parent, strings.Join(names, ", "))
		case len(l.command) == 0 && insteadOfBoltCommand(words[0]) != "":
			return nil, nil, fmt.Errorf("'%s' is a command of Bolt's that pecdm does not have; %s", words[0], insteadOfBoltCommand(words[0]))
		case !slices.Contains(names, words[0]):
			name, _, _ := strings.Cut(words[0], "=") // what follows may be a secret
			return nil, nil, fmt.Errorf("'%s' has no command '%s'%s", parent, name, suggest.Hint(name, names))
		}
		command, l.command = choices[slices.Index(names, words[0])], append(l.command, words[0])
	}
	return command, words, nil
}

func (l *commandLine) add(f typedFlag, own, everyFlag map[string]cli.Flag) error {
	flag, ok := own[f.name]
	if !ok && everyFlag[f.name] != nil {
		return fmt.Errorf("'pecdm %s' does not take %s", strings.Join(l.command, " "), dashed(f.name))
	}
	if !ok {
		var names []string
		for name := range own {
			if len(name) > 1 {
				names = append(names, dashed(name))
			}
		}
		hint := suggest.Hint(dashed(f.name), names)
		slices.Sort(names)
		names = slices.DeleteFunc(names, func(name string) bool { return name[2:3] != f.name })
		if len(names) > 0 {
			hint = "; did you mean " + strings.Join(names, " or ") + "?"
		}
		if own["params"] != nil && !strings.Contains(hint, "did you mean") {
			hint = fmt.Sprintf("; a parameter is written %s=VALUE, and --help lists the flags", strings.ReplaceAll(f.name, "-", "_"))
		}
		return fmt.Errorf("there is no flag %s%s", dashed(f.name), hint)
	}
	switch flag.(type) {
	case *cli.IntFlag:
		if n, err := strconv.Atoi(f.value); err != nil || n < 1 {
			return fmt.Errorf("%s needs a whole number from 1, not '%s'", dashed(f.name), f.value)
		}
	case *cli.BoolFlag:
		if _, err := strconv.ParseBool(f.value); f.hasValue && err != nil {
			return fmt.Errorf("%s takes no value", dashed(f.name))
		}
	default:
		if f.value == "" {
			return fmt.Errorf("%s needs a value", dashed(f.name))
		}
	}
	// urfave/cli refuses two spellings of one flag on a line.
	arg := "--" + flag.Names()[0]
	if f.hasValue {
		arg += "=" + f.value
	}
	l.flags = append(l.flags, arg)
	return nil
}
