package cli

import (
	"context"
	"fmt"
)

// askPasswords answers --password-prompt and --sudo-password-prompt, before anything is locked or dialled.
func (inv *invocation) askPasswords(ctx context.Context) (err error) {
	if inv.flags.passwordPrompt {
		inv.flags.password, err = inv.askPassword(ctx, "password", "Password to log in with: ")
	}
	if inv.flags.sudoPasswordPrompt && err == nil {
		inv.flags.sudoPassword, err = inv.askPassword(ctx, "sudo-password", "Password for sudo: ")
	}
	return err
}

func (inv *invocation) askPassword(ctx context.Context, setting, question string) (string, error) {
	if !inv.console.Interactive() {
		return "", fmt.Errorf("--%s-prompt needs a terminal; without one, set '%[1]s' under config.ssh in the inventory, "+
			"as {_plugin: env_var, var: NAME}", setting)
	}
	typed, err := inv.console.AskSecret(ctx, question)
	if err == nil && typed == "" {
		return "", fmt.Errorf("no password was typed; to go without one, leave out --%s-prompt", setting)
	}
	return typed, err
}
