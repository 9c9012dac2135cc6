package cli

import (
	"context"
	"errors"
	"slices"

	"pecdm/cmd/pecdm/internal/lifecycle"
	"pecdm/tasks/spec"
)

func (inv *invocation) renew(ctx context.Context, words []string) error {
	// What to renew is a word of its own, or a parameter as 'plan run' has it.
	if len(words) > 0 && !assignment.MatchString(words[0]) {
		if len(words) > 1 && !assignment.MatchString(words[1]) {
			return errors.New("'pecdm renew' takes one node at a time, or ca")
		}
		words = slices.Concat([]string{"node=" + words[0]}, words[1:])
	}
	if err := inv.requireDeployment(true); err != nil {
		return err
	}
	manager, given, err := inv.beginOperation(ctx, words, spec.Parameter{Name: "node", Type: "String[1]"})
	if err != nil {
		return err
	}
	node := given.Parameters.Get("node")
	given.Parameters = given.Parameters.Without("node")
	inv.result, err = manager.Renew(ctx, node, given)
	if err != nil || inv.flags.dryRun {
		return err
	}
	inv.summarise(nil)
	inv.console.Print("")
	inv.printRenewed()
	inv.printWarnings()
	return nil
}

// printRenewed leaves out the nodes that the renewal had no reason to ask.
func (inv *invocation) printRenewed() {
	rows := [][]string{{"NAME", "ROLE", "HEALTH", "CERTIFICATE EXPIRES"}}
	for _, n := range slices.DeleteFunc(slices.Clone(inv.result.Nodes), func(n *lifecycle.Node) bool { return !n.Healthy() }) {
		rows = append(rows, []string{n.Name, n.Role, n.Health, n.CertificateExpires})
	}
	if len(rows) == 1 {
		inv.console.Report("It is renewed. The upgrade, restore or failover that was waiting for that has to be finished next.")
		return
	}
	inv.console.Table(rows)
}
