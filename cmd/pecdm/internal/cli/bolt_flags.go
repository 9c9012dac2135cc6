package cli

import (
	"fmt"

	"pecdm/tasks/project"
)

// boltFlag is a flag that only Bolt has. Help does not list these.
type boltFlag struct {
	takesValue bool
	// instead says what to do. It is empty for a flag that may be ignored.
	instead string
}

func findBoltFlag(name string) (flag boltFlag, found bool) {
	setting := func(key string) string { return "set '" + key + "' under config.ssh in the inventory" }
	switch name {
	case "color", "trace", "stream", "no-stream", "save-rerun", "no-save-rerun", "no-tty", "clear-cache", "no-verbose":
	case "log-level", "compile-concurrency":
		flag = boltFlag{takesValue: true}
	case "hiera-config":
		flag = boltFlag{true, "set 'hiera-config' in bolt-project.yaml"}
	case "filter":
		flag = boltFlag{true, "pass the list through grep"}
	case "no-cleanup":
		flag.instead = "a step's files go once its result has been recorded, so copy them in the step itself"
	case "query", "q":
		flag = boltFlag{true, "run the query with 'puppet query', and give the names to --targets, which also reads @FILE and -"}
	case "rerun":
		flag = boltFlag{true, "run the same plan again, which skips the targets that succeeded; " +
			"for a task or command, name them with --targets"}
	case "password", "p":
		flag = boltFlag{true, "use --password-prompt, or " + setting("password") + ", as {_plugin: env_var, var: NAME}"}
	case "sudo-password":
		flag = boltFlag{true, "use --sudo-password-prompt, or " + setting(name) + ", as {_plugin: env_var, var: NAME}"}
	case "tty":
		flag.instead = "for sudo use --run-as, which gets a terminal when it needs one; else " + setting("tty: true")
	case "sudo-executable":
		flag = boltFlag{true, setting(name)}
	default:
		return flag, false
	}
	return flag, true
}

// isBolts reports whether the command is one that Bolt has too.
func (l *commandLine) isBolts() bool {
	return command(l.command[0]).usesProject()
}

// fromBolt gives a flag of Bolt's as ours, or nothing if it has no effect here.
// Its error never quotes the value, which may be a password.
func fromBolt(f typedFlag) ([]typedFlag, error) {
	switch flag, found := findBoltFlag(f.name); {
	case f.name == "no-verbose":
		return []typedFlag{{name: "verbose", value: "false", hasValue: true}}, nil
	case f.name == "format" && f.value == "rainbow":
		f.value = "human"
	case flag.instead != "":
		return nil, fmt.Errorf("%s is not supported; %s", dashed(f.name), flag.instead)
	case found:
		return nil, nil
	}
	return []typedFlag{f}, nil
}

// insteadOfBoltCommand is "" unless name is a command that only Bolt has.
func insteadOfBoltCommand(name string) string {
	return map[string]string{
		"module": "use 'bolt module install', whose .modules folder pecdm reads; " +
			"'pecdm plan show' and 'pecdm task show' list what is there",
		"apply": "put the code in a plan's apply block, and run that with 'pecdm plan run FILE'",
	}[name]
}

// useProjectFormat lets bolt-project.yaml choose JSON, unless --format was given.
func (inv *invocation) useProjectFormat(given bool) {
	if !given && inv.command.usesProject() {
		inv.console.JSON = project.WantsJSON(inv.projectOptions())
	}
}
