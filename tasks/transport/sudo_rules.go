package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	"pecdm/tasks/quote"
	"pecdm/tasks/transport/internal/shell"
)

// sudoRule is a line of 'sudo -l', such as "    (root) NOPASSWD: /usr/bin/systemctl restart nginx".
var sudoRule = regexp.MustCompile(`(?m)^\s+\([^)]*\) (?:[A-Z_]+: )*(.+?)\r?$`)

// narrowSudo explains an escalation that failed because sudoers allows only some commands, and is nil
// for any other. By itself sudo would only ask for a password, as it does before it refuses anything.
func (n *Node) narrowSudo(ctx context.Context, request shell.Request, failure error) error {
	ended, isEnded := errors.AsType[*shell.Ended](failure)
	_, isRefusal := errors.AsType[shell.Refusal](failure)
	refused := isEnded && strings.Contains(ended.Output, "is not allowed to execute")
	if len(request.Escalation.Command) > 0 || !isRefusal && !refused {
		return nil
	}
	allowed := n.sudoCommands(ctx, request)
	for _, command := range allowed {
		if command == "ALL" || path.Base(command) == "sh" {
			return nil
		}
	}
	const remedy = "pecdm runs each step through sh, so allow that or ALL; or else leave out run-as, and put sudo in the command itself"
	switch {
	case len(allowed) > 0:
		return shell.Refusal(fmt.Sprintf("sudoers lets this user run only %s; %s", strings.Join(allowed, ", "), remedy))
	case refused:
		return shell.Refusal("sudoers lets this user run only certain commands, or as other users; " + remedy)
	}
	return nil
}

// sudoCommands lists what sudo lets the login user run, if it tells that without a password.
func (n *Node) sudoCommands(ctx context.Context, request shell.Request) []string {
	const longestList = 64 << 10
	request.RunAs = ""
	sh, err := n.startShell(ctx, request)
	if err != nil {
		return nil
	}
	defer sh.Close()
	defer context.AfterFunc(ctx, func() { sh.Close() })()
	// Through cat, since sudo folds its lines on a terminal.
	fmt.Fprintf(sh, "LC_ALL=C %s -n -l </dev/null | cat; exit\n", quote.All(request.Escalation.Sudo))
	listed, err := io.ReadAll(io.LimitReader(sh, longestList))
	if err != nil {
		return nil
	}
	var commands []string
	for _, rule := range sudoRule.FindAllStringSubmatch(string(listed), -1) {
		commands = append(commands, strings.Split(rule[1], ", ")...)
	}
	return commands
}
