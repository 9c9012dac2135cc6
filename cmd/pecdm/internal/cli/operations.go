package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"pecdm/cmd/pecdm/internal/lifecycle"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
	"pecdm/tasks/terraform"
)

// beginOperation reads provision's parameters, which every operation takes, and any more that this one has.
func (inv *invocation) beginOperation(
	ctx context.Context, words []string, more ...spec.Parameter,
) (*lifecycle.Manager, lifecycle.Given, error) {
	manager, err := inv.start(ctx)
	if err != nil {
		return nil, lifecycle.Given{}, err
	}
	given := inv.deploymentParameters(words, more...)
	// Without its file, every parameter would seem to be missing.
	if given.Whole && given.Problems != nil {
		return nil, given, given.Problems
	}
	return manager, given, nil
}

func (inv *invocation) provision(ctx context.Context, words []string) error {
	if err := inv.openDeployment(true); err != nil {
		return err
	}
	manager, given, err := inv.beginOperation(ctx, words)
	if err != nil {
		return err
	}
	inv.result, err = manager.Provision(ctx, given)
	if err == nil && !inv.flags.dryRun {
		inv.signOff()
	}
	return err
}

func (inv *invocation) upgrade(ctx context.Context, words []string) error {
	if err := inv.requireDeployment(true); err != nil {
		return err
	}
	manager, given, err := inv.beginOperation(ctx, words)
	if err != nil {
		return err
	}
	inv.result, err = manager.Upgrade(ctx, given)
	if err != nil || inv.flags.dryRun {
		return err
	}
	inv.signOff()
	for _, node := range inv.result.Nodes {
		if node.Role != string(spec.Agent) && node.Unwell() {
			inv.console.Warn(fmt.Sprintf("%s was left out, since it or a machine that it needs was lost; '%s' brings it to the new version",
				node.Name, inv.spell("provision")))
		}
	}
	return nil
}

func (inv *invocation) status(ctx context.Context, words []string) error {
	if err := inv.requireDeployment(false); err != nil {
		return err
	}
	manager, given, err := inv.beginOperation(ctx, words)
	if err != nil {
		return err
	}
	inv.result, err = manager.Status(ctx, given)
	inv.printStatus()
	return err
}

func uninstallParameter() spec.Parameter {
	return spec.Parameter{Name: "uninstall", Type: "Boolean", Default: value.Boolean(false),
		Description: "With provider=existing, also remove PE from the machines, with its databases, code and certificates."}
}

func (inv *invocation) destroy(ctx context.Context, words []string) error {
	if err := inv.requireDeployment(true); err != nil {
		return err
	}
	own := uninstallParameter()
	manager, given, err := inv.beginOperation(ctx, words, own)
	if err != nil {
		return err
	}
	asked, err := plan.Bind(spec.Declare([]spec.Parameter{own}), value.NewHash().Set(own.Name, given.Parameters.Get(own.Name)))
	given.Parameters, given.Problems = given.Parameters.Without(own.Name), errors.Join(given.Problems, err)

	outcome, err := manager.Destroy(ctx, given, lifecycle.Scope{Uninstall: value.Truthy(asked.Get(own.Name)), All: inv.flags.all})
	inv.result = outcome.Result
	switch name := inv.deployment.Name; {
	case err != nil:
	case !outcome.Earlier.IsZero():
		inv.console.Report("Deployment '%s' was destroyed at %s; there is nothing to do.", name, outcome.Earlier.Format(time.RFC3339))
	case inv.flags.dryRun:
	case len(outcome.Standing) > 0:
		inv.console.Print("Deployment '%s' has no machines now.", name)
		inv.printStanding()
	case outcome.Untouched:
		inv.console.Print("Deployment '%s' is forgotten. Its machines were not touched.", name)
	default:
		inv.console.Print("Deployment '%s' is destroyed.", name)
	}
	return err
}

// printStanding names what a destroy leaves of the user's own terraform steps.
func (inv *invocation) printStanding() {
	c, standing := inv.console, inv.result.Standing
	if len(standing) == 0 {
		return
	}
	c.Report("\nWhat your own terraform steps made is left standing. This is how pecdm last saw it:")
	for _, s := range standing {
		c.Print("  %s", s.String())
		for _, address := range s.Resources {
			c.Print("    %s", address)
		}
		if s.Unsure {
			c.Print("    and perhaps more, since pecdm cannot tell that its last apply succeeded")
		}
	}
	c.Report("The deployment keeps its backups and its protection, and stays in 'pecdm list'. '%s --all' destroys it too.",
		inv.spell("destroy"))
}

func standingJSON(standing []terraform.Standing) value.Array {
	all := value.Array{}
	for _, s := range standing {
		all = append(all, texts("dir", s.Dir, "workspace", s.Name).Set("resources", value.Strings(s.Resources)))
	}
	return all
}

// adoptParameters are those that mean something else to adopt than to provision, whose others it takes too.
func adoptParameters() []spec.Parameter {
	return []spec.Parameter{
		{Name: "version", Type: "Optional[String]", Description: "The PE that is installed. Give it unless the original's params.json has it."},
		{Name: "console_password", Type: "Optional[Sensitive[String]]",
			Description: "The present password of the console's admin. Give it unless params.json has it."},
		{Name: "certnames", Type: "Optional[Enum[private_dns, internalDNS]]",
			Description: "On AWS, where the original took certnames from. By default the age of its module decides."},
	}
}

func (inv *invocation) adopt(ctx context.Context, words []string) error {
	if len(words) == 0 || assignment.MatchString(words[0]) {
		return errors.New("name the folder that the original pecdm was run in: pecdm adopt DIR [key=value ...]")
	}
	manager, given, err := inv.beginOperation(ctx, words[1:])
	if err != nil {
		return err
	}
	adoption, err := manager.Adopt(ctx, words[0], given)
	if err == nil {
		inv.printAdoption(adoption)
	}
	return err
}

func (inv *invocation) printAdoption(adoption lifecycle.Adoption) {
	c, name := inv.console, inv.deployment.Name
	settings := [][]string{{"PARAMETER", "VALUE"}}
	for parameter, v := range adoption.Parameters.All() {
		shown := string(value.JSON(c.Secrets.Value(v)))
		settings = append(settings, []string{parameter, strings.Trim(shown, `"`)})
	}
	rows, nodes := [][]string{{"NAME", "NODE", "SIZE"}}, value.Array{}
	for _, m := range adoption.Machines {
		rows = append(rows, []string{m.Certname, m.Alias, m.Size})
		nodes = append(nodes, value.NewHash().
			Set("name", value.String(m.Certname)).Set("alias", value.String(m.Alias)).Set("size", value.String(m.Size)))
	}
	c.Report("Found in %s, in account %s:\n", adoption.Dir, adoption.Account)
	c.Table(settings)
	c.Print("")
	c.Table(rows)
	for _, warning := range adoption.Warnings {
		c.Warn(warning)
	}
	if inv.flags.dryRun {
		c.Print("\nThis was a dry run: nothing was changed.")
	} else {
		c.Report("\nAdopted as deployment '%s'. Next, '%s' and '%s --dry-run'.", name, inv.spell("status"), inv.spell("provision"))
		c.Warn(fmt.Sprintf("never run the original pecdm or Terraform in %s on these machines again: its state is now a stale copy, "+
			"and it could replace or destroy them", adoption.Checkout))
	}
	inv.printResult(value.NewHash().
		Set("deployment", value.String(name)).Set("ok", value.Boolean(true)).Set("adopted", value.Boolean(!inv.flags.dryRun)).
		Set("from", value.String(adoption.Dir)).Set("account", value.String(adoption.Account)).
		Set("parameters", adoption.Parameters).Set("missing", value.Strings(adoption.Missing)).Set("nodes", nodes))
}
