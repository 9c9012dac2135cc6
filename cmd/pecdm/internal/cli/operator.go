package cli

import (
	"context"
	"fmt"
	"strings"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/cmd/pecdm/internal/outline"
	"pecdm/runner"
)

// operator is lifecycle.Operator at a terminal. With --yes it agrees, and without a terminal it stops the run.
type operator struct{ *invocation }

func (o operator) Observer(parts outline.Outline) runner.Observer { return o.observer(parts) }

func (o operator) Command(words string) string { return o.spell(words) }

func asQuestion(message string) string { return strings.TrimRight(message, ": ") + ": " }

// confirm shows what is at stake, and goes on only on --yes or the right answer.
func (o operator) confirm(ctx context.Context, stakes string, items []string, question, expected string, accepts func(string) bool) error {
	text := stakes
	if len(items) > 0 {
		text += "\n" + console.Indent("  ", strings.Join(items, "\n"))
	}
	stop := &runner.Stop{Kind: "pecdm/needs-confirmation", Choices: []runner.Choice{{Why: "to go ahead", Args: []string{"--yes"}}}}
	if !o.flags.yes && !o.console.Interactive() {
		stop.Msg = text + "\nThat needs a yes, and there is no terminal to ask on."
		return stop
	}
	o.console.Remark(text)
	if o.flags.yes {
		return nil
	}
	answer, err := o.console.Ask(ctx, question)
	if err != nil || accepts(answer) {
		return err
	}
	stop.Msg, stop.Choices = "The answer was not '"+expected+"', so it was not done.", []runner.Choice{{Why: "to be asked again"}}
	return stop
}

func (o operator) confirmYes(ctx context.Context, stakes string, items []string) error {
	return o.confirm(ctx, stakes, items, "Go ahead? [y/N] ", "yes", func(answer string) bool {
		return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
	})
}

func (o operator) ConfirmDeletions(ctx context.Context, changes []string) error {
	return o.confirmYes(ctx, "Terraform would delete, replace or restart something. This is its plan:", changes)
}

func (o operator) ConfirmDestroy(ctx context.Context, changes []string) error {
	name := o.deployment.Name
	return o.confirm(ctx, fmt.Sprintf("Destroying in deployment '%s', with no way back:", name), changes,
		"Type the deployment's name to go ahead: ", name, func(answer string) bool { return answer == name })
}

func (o operator) Confirm(ctx context.Context, stakes string, items []string) error {
	if o.flags.dryRun {
		o.console.Remark(stakes + "\n  " + strings.Join(items, "\n  "))
		o.asked = append(o.asked, items...)
		return nil
	}
	return o.confirmYes(ctx, stakes, items)
}

func (o operator) ConfirmChanges(ctx context.Context, changes []string, plan func() []string) error {
	stakes := fmt.Sprintf("This changes the finished deployment '%s':", o.deployment.Name)
	if o.flags.dryRun || o.flags.yes {
		return o.Confirm(ctx, stakes, changes)
	}
	if planned := plan(); planned != nil {
		stakes = "With these parameters, this would be Terraform's plan:\n" + console.Indent("  ", strings.Join(planned, "\n")) + "\n\n" + stakes
	}
	return o.confirmYes(ctx, stakes, changes)
}

func (o operator) mayAskPassword() bool {
	return o.console.Interactive() && !o.flags.dryRun && !o.flags.yes && o.command != statusCommand
}

func (o operator) PresentPassword(ctx context.Context) (string, error) {
	if !o.mayAskPassword() {
		return "", nil
	}
	return o.console.AskSecret(ctx, "The present password of the console's admin: ")
}

func (o operator) NewPassword(ctx context.Context, check func(string) error) (string, error) {
	const question = "The console's admin needs a password of 12 or more characters, with both\n" +
		"cases, a digit and a symbol. Just Enter makes one up.\nPassword: "
	for o.mayAskPassword() {
		typed, err := o.console.AskSecret(ctx, question)
		if err != nil || typed == "" {
			return "", err
		}
		if err := check(typed); err != nil {
			o.console.Say("That password %v.", err)
			continue
		}
		again, err := o.console.AskSecret(ctx, "Once more: ")
		if err != nil || again == typed {
			return typed, err
		}
		o.console.Say("They differ.")
	}
	return "", nil
}
