package cli

import (
	"slices"
	"strings"
)

// command is the words that name one, such as "plan run". Its methods are all that differs between commands outside their own code.
type command string

const (
	provisionCommand command = "provision"
	upgradeCommand   command = "upgrade"
	destroyCommand   command = "destroy"
	statusCommand    command = "status"
	backupCommand    command = "backup"
	restoreCommand   command = "restore"
	failoverCommand  command = "failover"
	renewCommand     command = "renew"
	stopCommand      command = "stop"
	startCommand     command = "start"
	rollCommand      command = "roll"
	adoptCommand     command = "adopt"
	planRunCommand   command = "plan run"
)

func commandOf(words []string) command { return command(strings.Join(words, " ")) }

func (c command) in(commands ...command) bool { return slices.Contains(commands, c) }

func (c command) group() string {
	first, _, _ := strings.Cut(string(c), " ")
	return first
}

// isOperation reports whether it runs the built-in plan of its name, and prints a deployment's JSON.
func (c command) isOperation() bool {
	return c.builds() || c.in(backupCommand, destroyCommand, statusCommand)
}

// builds reports whether it changes machines that stay, and so may be stopped before it has changed anything.
func (c command) builds() bool {
	return c.in(provisionCommand, upgradeCommand, restoreCommand, failoverCommand, renewCommand, stopCommand, startCommand, rollCommand)
}

// runsSteps reports whether it has steps that change things, which a dry run lists and a rerun resumes.
func (c command) runsSteps() bool {
	return c.builds() || c.in(backupCommand, destroyCommand, planRunCommand)
}

// usesProject reports whether it has to do with the user's Bolt project. A fault in one must not stand in the way of a destroy.
func (c command) usesProject() bool {
	return slices.Contains([]string{"plan", "task", "command", "script", "file", "inventory", "group"}, c.group())
}

// needsNoKey reports whether it can do without a shared deployment's secrets.
func (c command) needsNoKey() bool { return c.in(destroyCommand, "list", "backup list") }

// needsNoNodes reports whether it works on a machine that cannot see the deployment's provider=local nodes.
func (c command) needsNoNodes() bool {
	return c.in("backup list", "state show", "state history", "logs", "state rekey", "state unlock")
}

// planName is the built-in plan's that an operation runs.
func (c command) planName() string { return "pecdm::" + string(c) }

// operationOf finds the operation that a plan's name stands for, with or without pecdm::.
func operationOf(name string) (command, bool) {
	c := command(strings.TrimPrefix(name, "pecdm::"))
	return c, c.isOperation()
}
