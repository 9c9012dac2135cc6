// Package standin stands in for Puppet Enterprise inside a sandbox node: its
// installer, commands and services, at PE's paths and as strict as PE is
// documented to be. It holds no Puppet software and reads no manifests.
package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/hashicorp/go-version"
	"github.com/spf13/pflag"

	"pecdm/tasks/sandbox/internal/layout"
)

const (
	binDir           = "/opt/puppetlabs/bin"
	serverDir        = "/opt/puppetlabs/server"
	buildFile        = serverDir + "/pe_build"
	consoleDir       = serverDir + "/data/console-services"
	confDir          = "/etc/puppetlabs/puppet"
	peConfFile       = "/etc/puppetlabs/enterprise/conf.d/pe.conf"
	stateDir         = "/etc/puppetlabs/stand-in"
	agentReleaseFile = "/opt/puppetlabs/puppet/stand-in-release"
	logDir           = "/var/log/puppetlabs/installer"
)

// InstallerScript is the tarball's puppet-enterprise-installer. It stays in
// the process list, as the real one does.
func InstallerScript(version, platform string) string {
	return fmt.Sprintf(`#!/bin/bash
# pecdm's stand-in for the Puppet Enterprise installer. It works only in a sandbox node.
%s __sandbox stand-in installer %s %s "$@"
exit $?
`, layout.Program, version, platform)
}

// Command returns the stand-in for the program of that name, or nil.
func Command(name string) func(args []string) int {
	var command func([]string) error
	switch name {
	case "puppet":
		command = puppet
	case "puppet-infrastructure", "puppet-infra":
		command = infrastructure
	case "puppet-code":
		command = codeCommand
	case "puppet-query":
		command = queryCommand
	case "puppetserver":
		command = puppetserver
	case "puppet-enterprise-uninstaller":
		command = uninstall
	case "puppet-backup":
		command = backupCommand
	case "psql":
		command = psql
	case "pg_dump":
		command = dumpDatabase
	case "pg_restore":
		command = restoreDatabase
	case "useradd":
		command = useradd
	case "runuser":
		command = runuser
	default:
		return nil
	}
	return func(args []string) int { return exitStatus(command(args)) }
}

// Main runs an installer or a service.
func Main(args []string) int {
	switch {
	case len(args) >= 3 && args[0] == "installer":
		return exitStatus(install(release(args[1]), args[2], args[3:]))
	case len(args) >= 3 && args[0] == "agent-installer":
		return exitStatus(installAgent(release(args[1]), args[2], args[3:]))
	case len(args) == 2 && args[0] == "service":
		return exitStatus(serve(args[1]))
	}
	return exitStatus(unsupported("stand-in", args))
}

// exitWith ends a command that has said all it has to say.
type exitWith int

func (e exitWith) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func exitStatus(err error) int {
	if status, ok := errors.AsType[exitWith](err); ok {
		return int(status)
	}
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "Error:", err)
		return 1
	}
	return 0
}

// unsupported names only the subcommand, since later arguments may be secret.
func unsupported(command string, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("%s needs a subcommand", command)
	}
	return fmt.Errorf("the stand-in for Puppet Enterprise has no `%s %s`", command, args[0])
}

// release is a PE version.
type release string

func installedRelease() release { return releaseIn(buildFile) }

// agentRelease is the version of PE from which the agent came.
func agentRelease() release { return releaseIn(agentReleaseFile) }

func releaseIn(path string) release {
	text, _ := os.ReadFile(path) // Without the file no release is installed.
	return release(strings.TrimSpace(string(text)))
}

func (r release) atLeast(other release) bool {
	own, ownErr := version.NewVersion(string(r))
	floor, floorErr := version.NewVersion(string(other))
	return ownErr == nil && floorErr == nil && own.Core().GreaterThanOrEqual(floor.Core())
}

// since reports whether a change that each listed release brought to its own
// year, and the last one to all later years, is in r.
func (r release) since(firsts ...release) bool {
	for i, first := range firsts {
		if r.atLeast(first) && (i == len(firsts)-1 || r[:4] == first[:4]) {
			return true
		}
	}
	return false
}

func (r release) puppetVersion() string {
	switch {
	case r.atLeast("2023.4.0"):
		return "8.10.0"
	case r.atLeast("2021.0.0"):
		return "7.34.0"
	}
	return "6.28.0"
}

func writeFile(path, content string, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, []byte(content), mode, renameio.WithTempDir(filepath.Dir(path)))
}

// ensureFile writes a file only if that changes it.
func ensureFile(path, content string, mode os.FileMode) (changed bool, err error) {
	if text, err := os.ReadFile(path); err == nil && string(text) == content {
		return false, nil
	}
	return true, writeFile(path, content, mode)
}

func readJSON[T any](path string) (value T, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	return value, err
}

func writeJSON[T any](path string, value T) error {
	text, err := json.Marshal(value)
	if err == nil {
		_, err = ensureFile(path, string(text), 0o640)
	}
	return err
}

// sortedSet joins lists of names, without empty or repeated ones.
func sortedSet(lists ...[]string) []string {
	names := slices.DeleteFunc(slices.Concat(lists...), func(name string) bool { return name == "" })
	slices.Sort(names)
	return slices.Compact(names)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
