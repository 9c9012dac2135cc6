package inventory

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

// transports are all of Bolt's; only those in settingsOf can be used.
var transports = []string{"ssh", "local", "docker", "jail", "lxd", "pcp", "podman", "remote", "winrm"}

// rule checks the value of the setting called name.
type rule func(name string, n *node) error

var settingsOf = map[string]map[string]rule{
	"local": withCommonSettings(map[string]rule{"bundled-ruby": isFlag}),
	"ssh": withCommonSettings(map[string]rule{
		"host":                  isName,
		"port":                  isBetween(1, maxPort),
		"user":                  isName,
		"password":              isText,
		"private-key":           isPrivateKey,
		"host-key-check":        isFlag,
		"proxyjump":             isName,
		"connect-timeout":       isBetween(1, math.MaxInt32),
		"disconnect-timeout":    isBetween(1, math.MaxInt32),
		"load-config":           isFlag,
		"login-shell":           isOneOf("sh", "bash", "zsh", "dash", "ksh", "powershell"),
		"tty":                   isFlag,
		"script-dir":            isText,
		"encryption-algorithms": isTextList,
		"host-key-algorithms":   isTextList,
		"kex-algorithms":        isTextList,
		"mac-algorithms":        isTextList,
		"native-ssh":            isFlag,
		"ssh-command":           isCommand,
		"copy-command":          isCommand,
		"batch-mode":            isFlag,
	}),
}

func withCommonSettings(own map[string]rule) map[string]rule {
	maps.Copy(own, map[string]rule{
		"cleanup":         isFlag,
		"extensions":      isCommand,
		"interpreters":    isInterpreters,
		"tmpdir":          isText,
		"run-as":          isName,
		"run-as-command":  isTextList,
		"sudo-executable": isText,
		"sudo-password":   isText,
	})
	return own
}

// checkData checks what a group or target says, as far as no plugin is
// still to supply it.
func (i *Inventory) checkData(n *node) error {
	problems := []error{i.checkConfig(n.get("config")), isTextList("features", n.get("features"))}
	for _, key := range []string{"vars", "facts", "plugin_hooks"} {
		problems = append(problems, n.get(key).expect(mapKind, key))
	}
	return errors.Join(problems...)
}

func (i *Inventory) checkConfig(config *node) error {
	if err := config.expect(mapKind, "config"); err != nil || config.pending() {
		return err
	}
	var problems []error
	for _, f := range config.fields {
		switch name := f.name(); {
		case f.node.pending():
		case name == "transport":
			problems = append(problems, isOneOf(transports...)(name, f.node))
		case slices.Contains(transports, name):
			problems = append(problems, i.checkSettings(name, f.node))
		case settingsOf["ssh"][name] != nil:
			i.warn(f.problem("'%s' is ignored here; it belongs under a transport, as in config.ssh.%s", name, name))
		default:
			i.warn(f.problem("unknown key '%s' in config is ignored%s", name, suggest.Hint(name, append([]string{"transport"}, transports...))))
		}
	}
	return errors.Join(problems...)
}

func (i *Inventory) checkSettings(transport string, settings *node) error {
	text := func(n *node) string {
		text, _ := n.text("") // its rule reports a wrong type
		return text
	}
	i.logins.note(text(settings.get("user")), text(settings.get("password")), text(settings.get("sudo-password")))
	i.secret(text(settings.get("private-key").get("key-data")))
	rules, usable := settingsOf[transport]
	if err := settings.expect(mapKind, "config."+transport); err != nil || !usable {
		return err
	}
	i.warnUnknownKeys(settings, slices.Collect(maps.Keys(rules)), "config."+transport)
	var problems []error
	for _, f := range settings.entries() {
		if check := rules[f.name()]; check != nil && !f.node.pending() {
			problems = append(problems, check(f.name(), f.node))
		}
	}
	return errors.Join(problems...)
}

func isText(name string, n *node) error {
	_, err := n.text(name)
	return err
}

// isName is for a user or a host, which a space that cannot be seen would make another.
func isName(name string, n *node) error {
	if n.noBreakSpace {
		return n.problem("%s is not a name", name)
	}
	return isText(name, n)
}

func isFlag(name string, n *node) error {
	if _, ok := n.scalar.(value.Boolean); !ok {
		return n.problem("%s must be true or false, not %s%s", name, n.describe(), unquoteAdvice(n))
	}
	return nil
}

func unquoteAdvice(n *node) string {
	if _, ok := n.scalar.(value.String); ok {
		return "; write it without quotes, or give env_var 'json: true'"
	}
	return ""
}

func isBetween(low, high value.Integer) rule {
	return func(name string, n *node) error {
		if number, ok := n.scalar.(value.Integer); !ok || number < low || number > high {
			return n.problem("%s must be a whole number from %d to %d%s", name, low, high, unquoteAdvice(n))
		}
		return nil
	}
}

func isOneOf(choices ...string) rule {
	return func(name string, n *node) error {
		choice, err := n.text(name)
		if err == nil && !slices.Contains(choices, choice) {
			return n.problem("unknown %s '%s'%s", name, choice, suggest.Hint(choice, choices))
		}
		return err
	}
}

func isTextList(name string, n *node) error {
	if err := n.expect(listKind, name); err != nil {
		return err
	}
	return isCommand(name, n)
}

// isCommand accepts text, or a list of it.
func isCommand(name string, n *node) error {
	for _, item := range n.leaves() {
		if err := isText("each item of "+name, item); err != nil {
			return err
		}
	}
	return nil
}

func isInterpreters(name string, n *node) error {
	problems := []error{n.expect(mapKind, name)}
	for _, f := range n.fields {
		problems = append(problems, isCommand(name, f.node))
	}
	return errors.Join(problems...)
}

func isPrivateKey(name string, n *node) error {
	if data, ok := n.field("key-data"); ok {
		return isText("key-data", data.node)
	}
	if path, err := n.text(name); err != nil || strings.Contains(path, "PRIVATE KEY") {
		return n.problem("%s must be a path, or a map with the key itself under 'key-data'", name)
	}
	return nil
}
