package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/cmd/pecdm/internal/lifecycle"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
	"pecdm/tasks/sandbox"
)

func (inv *invocation) ssh(ctx context.Context, words []string) error {
	if len(words) == 0 {
		return errors.New("which node? For example: pecdm ssh primary")
	}
	found, err := inv.findMachines(ctx)
	if err != nil {
		return err
	}
	if former := found.Former; former != nil && slices.Contains(former.Names(), words[0]) {
		if former.Presence != value.Running {
			return fmt.Errorf("%s is the former primary, which stays off; '%s' rebuilds it as the replica", former,
				inv.spell("provision --allow-replace replica"))
		}
		return inv.logIn(ctx, former, strings.Join(words[1:], " "))
	}
	var names []string
	for _, target := range found.Targets {
		if slices.Contains(target.Names(), words[0]) {
			return inv.logIn(ctx, target, strings.Join(words[1:], " "))
		}
		names = append(names, target.Names()...)
	}
	return fmt.Errorf("there is no node '%s'%s", words[0], suggest.Hint(words[0], names))
}

// startExisting is start for a command that needs a deployment, and does not take it.
func (inv *invocation) startExisting(ctx context.Context) (*lifecycle.Manager, error) {
	if err := inv.requireDeployment(false); err != nil {
		return nil, err
	}
	return inv.start(ctx)
}

func (inv *invocation) findMachines(ctx context.Context) (lifecycle.Found, error) {
	manager, err := inv.startExisting(ctx)
	if err != nil {
		return lifecycle.Found{}, err
	}
	return manager.Find(ctx)
}

func (inv *invocation) logIn(ctx context.Context, target *value.Target, command string) (err error) {
	switch target.Presence {
	case value.Stopped:
		return fmt.Errorf("%s is stopped; '%s' starts it", target, inv.spell("start"))
	case value.Absent:
		return fmt.Errorf("%s does not exist; 'pecdm provision%s --dry-run' tells what would bring it back", target, inv.whichDeployment())
	}
	// There are no steps to wait for, so the first Ctrl-C ends it.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-inv.console.Draining:
			cancel()
		case <-ctx.Done():
		}
	}()
	inv.printed = true
	inv.exit, err = inv.manager.Engine.Remote.Pool.Node(target).Interact(ctx, command, inv.console.In, inv.console.Relay(cancel),
		inv.console.Err)
	if inv.console.Unwritten() != nil {
		// That is what ended the session, and it is reported last.
		inv.exit, err = exitFailed, nil
	}
	return err
}

func (inv *invocation) sandboxStop(ctx context.Context, words []string) error {
	return inv.onSandbox(ctx, words, (*sandbox.Sandbox).Stop, "stopped")
}

func (inv *invocation) sandboxStart(ctx context.Context, words []string) error {
	return inv.onSandbox(ctx, words, (*sandbox.Sandbox).Start, "running")
}

func (inv *invocation) sandboxDelete(ctx context.Context, words []string) error {
	return inv.onSandbox(ctx, words, (*sandbox.Sandbox).Delete, "deleted")
}

// onSandbox takes no lock: these stand for what happens to machines in mid-run too.
func (inv *invocation) onSandbox(ctx context.Context, words []string, act func(*sandbox.Sandbox, context.Context, string) error,
	state string) error {
	if len(words) != 1 {
		return fmt.Errorf("name one node, as in: pecdm %s primary", inv.command)
	}
	manager, err := inv.startExisting(ctx)
	if err != nil {
		return err
	}
	nodes, err := manager.Sandbox()
	if err != nil {
		return err
	}
	if err := act(nodes, ctx, manager.FirstAlias(words[0])); err != nil {
		return err
	}
	inv.console.Print("%s is %s.", words[0], state)
	inv.printResult(value.NewHash().Set("node", value.String(words[0])).Set("state", value.String(state)))
	return nil
}
