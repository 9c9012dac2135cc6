package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pecdm/cmd/pecdm/internal/doctor"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// doctor fails for what the provider that is given or remembered needs, and with none for Terraform alone.
func (inv *invocation) doctor(ctx context.Context, words []string) error {
	given := inv.deploymentParameters(words)
	if err := given.CheckNames(); err != nil {
		return err
	}
	parameters := given.Parameters
	err := inv.openDeployment(false)
	if err == nil {
		err = inv.deployment.CheckKey()
	}
	state := doctor.Finding{Check: "state", OK: err == nil, Text: fmt.Sprint(err)}
	if state.OK {
		state.Text, parameters = "deployments are kept in "+inv.deployment.State(), inv.deployment.Parameters().Merge(parameters)
	}
	provider := spec.ShapeOf(parameters).Provider
	var rows [][]string
	var lacking []string
	checks := value.Array{}
	for _, f := range append(doctor.Examine(ctx, parameters.Text("ssh_pub_key_file")), state) {
		needed := f.Providers == nil || slices.Contains(f.Providers, provider) || provider == "" && f.Check == "terraform"
		verdict := "ok"
		switch {
		case !needed && provider != "":
			continue
		case f.OK:
		case needed:
			verdict, lacking = "missing", append(lacking, f.Check)
		default:
			verdict, f.Text = "optional", "for provider="+strings.Join(f.Providers, ", ")+": "+f.Text
		}
		rows = append(rows, []string{verdict, f.Check, strings.ReplaceAll(f.Text, "\n", " ")})
		checks = append(checks, texts("check", f.Check, "verdict", verdict, "text", f.Text))
	}
	inv.console.Table(rows)
	inv.printResult(value.NewHash().Set("ok", value.Boolean(lacking == nil)).Set("checks", checks))
	if lacking != nil {
		return fmt.Errorf("mend what is missing above first: %s", strings.Join(lacking, ", "))
	}
	return nil
}
