package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"pecdm/runner/suggest"
	"pecdm/runner/value"
)

const passwordOutput = "console_password"

func (inv *invocation) output(ctx context.Context, words []string) error {
	if len(words) > 1 {
		return errors.New("name one output, or none to list them")
	}
	if err := inv.requireDeployment(false); err != nil {
		return err
	}
	outputs := value.NewHash()
	// The password needs neither Terraform nor credentials.
	password := inv.deployment.Parameters().Get(passwordOutput)
	if len(words) == 0 || words[0] != passwordOutput {
		var err error
		outputs, err = inv.terraformOutputs(ctx)
		if err != nil {
			return err
		}
	}
	if password != nil {
		outputs.Set(passwordOutput, password)
	}
	// What only a machine that does not exist could tell is null.
	outputs, _ = value.Transform(outputs, func(part value.Value) value.Value {
		if _, unknown := part.(value.Unknown); unknown {
			return nil
		}
		return part
	}).(*value.Hash)
	if len(words) == 0 {
		for name, v := range outputs.All() {
			if _, secret := v.(value.Sensitive); secret {
				inv.console.Print("%s = (secret; 'pecdm output %s%s' prints it)", name, name, inv.whichDeployment())
			} else {
				inv.console.Print("%s = %s", name, cmp.Or(inv.console.Show(v), "null"))
			}
		}
		inv.printResult(outputs)
		return nil
	}
	if !outputs.Has(words[0]) {
		return fmt.Errorf("deployment '%s' has no output '%s'%s", inv.deployment.Name, words[0], suggest.Hint(words[0], outputs.Keys()))
	}
	wanted := value.Reveal(outputs.Get(words[0]))
	inv.printed = true
	if text, isText := wanted.(value.String); isText && !inv.console.JSON {
		inv.console.Reveal(string(text))
	} else {
		inv.console.RevealJSON(string(value.JSON(wanted)))
	}
	return nil
}

// terraformOutputs are those of the deployment's module as they are now, or else those stored for a user's own folder.
func (inv *invocation) terraformOutputs(ctx context.Context) (*value.Hash, error) {
	if inv.deployment.Variables() != nil && inv.flags.dir+inv.flags.workspace == "" || !inv.deployment.Destroyed().IsZero() {
		found, err := inv.findMachines(ctx)
		return found.Outputs.Merge(texts("console_url", found.ConsoleURL, "pool", found.Pool)), err
	}
	state, _, err := inv.oneState(ctx, false)
	if err != nil {
		return nil, err
	}
	return state.Outputs(ctx)
}
