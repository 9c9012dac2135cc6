package standin

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"pecdm/tasks/sandbox/internal/console"
)

// infraCommand is one use of `puppet infrastructure`.
type infraCommand struct {
	host
	applied catalog

	tokenFile, topology         string
	agentServers                []string
	yes, enable, skipAgentSetup bool
}

func infrastructure(args []string) (err error) {
	var c infraCommand
	flags := pflag.NewFlagSet("puppet infrastructure", pflag.ContinueOnError)
	format := flags.String("format", "human", "human or json")
	only := flags.String("host", "", "show only this server's status")
	password := flags.String("password", "", "the console's new password")
	flags.StringVarP(&c.tokenFile, "token-file", "t", defaultTokenFile(), "the RBAC token")
	flags.StringVar(&c.topology, "topology", "", "mono or mono-with-compile")
	flags.StringSliceVar(&c.agentServers, "agent-server-urls", nil, "the servers that agents try")
	flags.BoolVarP(&c.yes, "yes", "y", false, "ask no questions")
	flags.BoolVar(&c.enable, "enable", false, "enable the replica once it is provisioned")
	flags.BoolVar(&c.skipAgentSetup, "skip-agent-config", false, "leave agents' settings alone")
	for _, name := range strings.Fields("color render-as pcp-brokers") {
		flags.String(name, "", "makes no difference to the stand-in")
	}
	for _, name := range strings.Fields("force verbose debug no-recover") {
		flags.Bool(name, false, "makes no difference to the stand-in")
	}
	if err := flags.Parse(args); err != nil {
		return err
	}
	if c.host, err = thisHost(); err != nil {
		return err
	}
	if c.applied, err = appliedCatalog(); err != nil {
		return err
	}
	switch flags.Arg(0) {
	case "status":
		return c.status(*format, *only)
	case "configure":
		return configure()
	case "console_password":
		if err := errors.Join(c.require(c.name, "rbac-service"), checkPassword(*password, installedRelease())); err != nil {
			return err
		}
		return console.SetPassword(consoleDir, *password)
	}
	return c.change(flags.Args())
}

// change runs a subcommand that changes the cluster, on the server that it belongs to.
func (c infraCommand) change(words []string) error {
	for _, known := range []struct {
		usage string
		on    role
		run   func(operand string) error
	}{
		{"provision replica NAME", primaryRole, c.provisionReplica}, {"enable replica NAME", primaryRole, c.enableReplica},
		{"forget NAME", primaryRole, c.forgetReplica},
		{"upgrade compiler NAME", primaryRole, c.upgradeCompilers}, {"upgrade replica NAME", primaryRole, c.upgradeReplica},
		{"reinitialize replica", replicaRole, c.reinitializeReplica}, {"promote replica", replicaRole, c.promoteReplica},
	} {
		fixed := strings.Fields(strings.TrimSuffix(known.usage, " NAME"))
		switch {
		case len(words) < len(fixed) || !slices.Equal(words[:len(fixed)], fixed):
			continue
		case len(words) != len(strings.Fields(known.usage)):
			return fmt.Errorf("usage: puppet infrastructure %s", known.usage)
		case c.applied.Role != known.on:
			return fmt.Errorf("`puppet infrastructure %s` runs on the %s, and this node is a %s", known.usage, known.on, c.applied.Role)
		}
		record(eventLog, "infrastructure %s", strings.Join(words, " "))
		return known.run(words[len(words)-1])
	}
	return unsupported("puppet infrastructure", words)
}

func defaultTokenFile() string { return filepath.Join(os.Getenv("HOME"), ".puppetlabs", "token") }

func readToken(path string) (string, error) {
	token, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("reading the token: %w", err)
	}
	return strings.TrimSpace(string(token)), nil
}

// authorise checks all that a job of the orchestrator needs on the primary.
func (c infraCommand) authorise() error {
	for _, name := range []string{"pe-master", "classifier-service", "orchestrator-service", "puppetdb-status"} {
		if err := c.require(c.name, name); err != nil {
			return err
		}
	}
	token, err := readToken(c.tokenFile)
	if err != nil {
		return err
	}
	if err := console.CheckToken(consoleDir, token); err != nil {
		return fmt.Errorf("RBAC refused the token in %s: %w", c.tokenFile, err)
	}
	return nil
}

// runJobs runs Puppet on each node in turn. The token must outlast them all.
func (c infraCommand) runJobs(nodes ...string) error {
	for _, node := range nodes {
		if err := c.authorise(); err != nil {
			return err
		}
		if err := c.runPuppetOn(node); err != nil {
			return err
		}
	}
	return nil
}
