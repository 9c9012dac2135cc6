package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"pecdm/cmd/pecdm/internal/backup"
	"pecdm/cmd/pecdm/internal/lifecycle"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

func (inv *invocation) backups() *backup.Keeper {
	return &backup.Keeper{Deployment: inv.deployment, Keys: inv.keys, Readers: inv.backupKeys, ProjectDir: inv.projectFolder(),
		Warn: inv.console.Warn}
}

// beginOwn is beginOperation for one whose plan has parameters of its own.
func (inv *invocation) beginOwn(ctx context.Context, words []string) (*lifecycle.Manager, lifecycle.Given, error) {
	manager, err := inv.start(ctx)
	if err != nil {
		return nil, lifecycle.Given{}, err
	}
	job, err := manager.Job(inv.command.planName())
	if err != nil {
		return nil, lifecycle.Given{}, err
	}
	given := lifecycle.Given{Whole: inv.flags.params != ""}
	given.Parameters, given.Problems = inv.readParameters(words, slices.Concat(job.Plan.Parameters, spec.Declare(spec.All())), true)
	inv.conceal(given.Secrets())
	return manager, given, nil
}

func (inv *invocation) backup(ctx context.Context, words []string) error {
	if err := inv.requireDeployment(true); err != nil {
		return err
	}
	manager, given, err := inv.beginOwn(ctx, words)
	if err != nil {
		return err
	}
	inv.result, err = manager.Backup(ctx, given)
	if b := inv.result.Backup; b != nil {
		inv.summarise(nil)
		protection := "It is encrypted."
		if !b.Encrypted() {
			protection = "It is not encrypted, and holds the CA's key: keep it private."
		}
		inv.console.Report("The backup %s is verified: %s, as of %s.\n%s", b.Location(), inBytes(b.Size()), b.Created.Format(time.RFC3339),
			protection)
	}
	return err
}

// backupList needs no deployment, since backups outlive theirs.
func (inv *invocation) backupList(ctx context.Context, words []string) error {
	if err := inv.openDeployment(false); err != nil {
		return err
	}
	declared := spec.Declare([]spec.Parameter{{Name: "to", Type: "Optional[String[1]]"}})
	given, err := inv.parameters(words, declared)
	if _, unbound := plan.Bind(declared, given); err != nil || unbound != nil {
		return errors.Join(err, unbound)
	}
	listing, err := inv.backups().List(ctx, given.Text("to"))
	rows, listed := [][]string{{"LOCATION", "SCOPE", "VERSION", "AGE", "SIZE", "ENCRYPTED", "DEPLOYMENT"}}, value.Array{}
	for _, b := range listing.Backups {
		own, whose, encrypted := b.DeploymentID == inv.deployment.ID(), b.Deployment+" ("+b.DeploymentID+")", "no"
		if own {
			whose = "this one"
		}
		if b.Encrypted() {
			encrypted = "yes"
		}
		rows = append(rows, []string{b.Location(), string(b.Scope), b.Version, backup.Age(time.Since(b.Created)),
			inBytes(b.Size()), encrypted, whose})
		listed = append(listed, backupJSON(b).Set("own", value.Boolean(own)))
	}
	if len(listed) > 0 {
		inv.console.Table(rows)
	} else if err == nil {
		inv.console.Report("There are no backups. With to=, this looks in another folder or in s3://BUCKET/PREFIX.")
	}
	var unreadable []string
	for _, name := range slices.Sorted(maps.Keys(listing.Unreadable)) {
		unreadable = append(unreadable, listing.Unreadable[name].Error())
		inv.console.Warn(listing.Unreadable[name].Error())
	}
	if err == nil {
		inv.printResult(value.NewHash().Set("backups", listed).Set("unreadable", value.Strings(unreadable)))
	}
	return err
}

func backupJSON(b *backup.Backup) *value.Hash {
	return texts("name", b.Name, "location", b.Location(), "scope", string(b.Scope), "created", b.Created.Format(time.RFC3339),
		"deployment", b.Deployment, "deployment_id", b.DeploymentID, "edition", b.Edition, "version", b.Version).
		Set("age_seconds", value.Integer(max(0, time.Since(b.Created)/time.Second))).
		Set("bytes", value.Integer(b.Size())).Set("encrypted", value.Boolean(b.Encrypted()))
}

func inBytes(size int64) string {
	switch {
	case size >= 1e9:
		return fmt.Sprintf("%.1f GB", float64(size)/1e9)
	case size >= 1e6:
		return fmt.Sprintf("%.1f MB", float64(size)/1e6)
	}
	return fmt.Sprintf("%.1f kB", float64(size)/1e3)
}

// printNewestBackup is for status.
func (inv *invocation) printNewestBackup() {
	switch b := inv.result.Backup; {
	case b == nil:
		inv.console.Print("Backup: none. '%s' takes one.", inv.spell("backup"))
	case b.Scope == backup.CA:
		inv.console.Print("Backup: only of the CA, %s old, at %s", backup.Age(time.Since(b.Created)), b.Location())
	default:
		inv.console.Print("Backup: %s old, at %s", backup.Age(time.Since(b.Created)), b.Location())
	}
}

func (inv *invocation) restore(ctx context.Context, words []string) error {
	if err := inv.openDeployment(true); err != nil {
		return err
	}
	manager, given, err := inv.beginOwn(ctx, words)
	if err != nil {
		return err
	}
	inv.result, err = manager.Restore(ctx, given)
	if err != nil {
		return err
	}
	// In a dry run, the question that a real run would ask has just said some of it.
	lost := slices.DeleteFunc(slices.Clone(inv.result.Lost), func(line string) bool { return slices.Contains(inv.asked, line) })
	switch {
	case !inv.flags.dryRun:
		inv.signOff()
		inv.console.Report("\nRestored from %s.", inv.result.Backup.Location())
	case len(lost) > 0:
		inv.console.Report("This would restore %s. Then:", inv.result.Backup.Location())
	default:
		inv.console.Report("This would restore %s.", inv.result.Backup.Location())
	}
	for _, line := range lost {
		inv.console.Print("  %s", line)
	}
	return nil
}

func (inv *invocation) failover(ctx context.Context, words []string) error {
	if err := inv.requireDeployment(true); err != nil {
		return err
	}
	manager, given, err := inv.beginOwn(ctx, words)
	if err != nil {
		return err
	}
	inv.result, err = manager.Failover(ctx, given)
	switch {
	case err != nil || inv.flags.dryRun:
	case inv.result.CalledOff:
		inv.console.Report("The failover is called off. '%s' starts the primary's services.", inv.spell("provision"))
	default:
		inv.signOff()
		inv.console.Report("\nThe replica has taken over. Point at it whatever else names the old primary: " +
			"DNS records, load balancers, webhooks and other agents.")
	}
	return err
}
