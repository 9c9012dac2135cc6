package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/go-version"

	"pecdm/runner/value"
)

// databaseFile holds PuppetDB's data, where those are not inside PE's own backup.
const databaseFile = "puppetdb.dump"

// Checked is Choose, and then reads all that it chose. A restore that is under way goes on with what it began with.
func (k *Keeper) Checked(ctx context.Context, from string) (Choice, error) {
	if k.checked != nil {
		return *k.checked, nil
	}
	choice, err := k.resumed(ctx, from)
	if err != nil {
		return choice, err
	}
	if err := k.Verify(ctx, choice.Data); err != nil {
		return choice, withOlder(err, from)
	}
	if choice.CA != choice.Data {
		if err := k.Verify(ctx, choice.CA); err != nil {
			return choice, withOlder(err, from)
		}
	}
	k.checked = &choice
	return choice, nil
}

func (k *Keeper) resumed(ctx context.Context, from string) (Choice, error) {
	begun := k.Deployment.Recovery()
	if from != "" || begun.Data == "" {
		return k.Choose(ctx, from)
	}
	choice, err := k.Choose(ctx, begun.Data)
	if err == nil && begun.CA != begun.Data {
		choice.CA, err = k.Open(ctx, begun.CA)
	}
	if err != nil {
		return choice, fmt.Errorf("the restore that is under way began with %s: %w\nIf that has moved, or to use another, name it with from=",
			begun.Data, err)
	}
	return choice, nil
}

func withOlder(err error, from string) error {
	if from != "" || !isDamage(err) {
		return err
	}
	return &value.Error{Kind: KindDamaged, Msg: err.Error() + "\n" + olderAdvice}
}

const olderAdvice = "To restore an older one, name it with from=; 'pecdm backup list' shows them"

// ForPlans is the choice as plans see it.
func (c Choice) ForPlans() *value.Hash {
	known := c.CA.Authority + c.CA.Revocations
	for _, other := range c.Others {
		known += other.Authority + other.Revocations
	}
	return value.NewHash().Set("data", c.Data.Data()).Set("ca", c.CA.Data()).Set("known", value.String(known))
}

// checkedBackup is Checked for plans.
func (k *Keeper) checkedBackup(ctx context.Context, args []value.Value) (value.Value, error) {
	from, _ := value.Find[value.String](value.Array(args))
	choice, err := k.Checked(ctx, string(from))
	if err != nil {
		return nil, value.AsError(err, "pecdm/backup-error")
	}
	return choice.ForPlans(), nil
}

// databaseBackup is the plan function that finds PuppetDB's data for a new database node: in the backup that is being
// restored, or else in the newest that has them. With none it gives undef. If the other side has a database node but
// no server, it is given since when, or empty text if that is not known. Only a backup from after then is better.
func (k *Keeper) databaseBackup(ctx context.Context, args []value.Value) (value.Value, error) {
	if unknown, ok := value.Find[value.Unknown](value.Array(args)); ok {
		return nil, unknown
	}
	candidates, err := k.withDatabase(ctx)
	if err != nil {
		return nil, value.AsError(err, "pecdm/backup-error")
	}
	ifNone := "PuppetDB starts out empty, since there is neither another database node nor a backup to take its data from. " +
		"Until every node has run Puppet again, exported resources are missing"
	if text, hasOtherSide := value.Find[value.String](value.Array(args)); hasOtherSide {
		since, err := time.Parse(time.RFC3339, string(text))
		candidates = slices.DeleteFunc(candidates, func(b *Backup) bool { return err != nil || b.Created.Before(since) })
		ifNone = "PuppetDB's data come from the other side's database node, which lacks the reports and facts since " +
			cmp.Or(string(text), "its server was lost")
	}
	if len(candidates) == 0 {
		k.Warn(ifNone)
		return nil, nil
	}
	b := candidates[0]
	_, err = b.readBack(ctx, k.readersOf(b), databaseFile)
	if isDamage(err) {
		err = &value.Error{Kind: KindDamaged, Msg: err.Error() + "\nMove it away to have an older one used"}
	}
	if err == nil && k.checked == nil {
		k.Warn(fmt.Sprintf("PuppetDB's data come from the backup %s, so the reports and facts since %s (%s ago) are lost",
			b.Location(), b.Created.Format(time.RFC3339), Age(time.Since(b.Created))))
	}
	return b.Data(), err
}

// withDatabase lists the backups whose PuppetDB data this run could load, the newest first.
func (k *Keeper) withDatabase(ctx context.Context) ([]*Backup, error) {
	usable := func(b *Backup) bool {
		_, has := b.Files[databaseFile]
		return has && (k.checked != nil || !isLater(b.Version, k.Deployment.Parameters().Text("version")))
	}
	if k.checked != nil {
		return Listing{Backups: []*Backup{k.checked.Data}}.where(usable), nil
	}
	listing, err := k.Restorable(ctx)
	for _, unreadable := range listing.Unreadable {
		k.Warn(unreadable.Error())
	}
	return listing.where(usable), err
}

// isLater is for versions. PuppetDB can migrate the data of an earlier one, but cannot read those of a later.
func isLater(a, b string) bool {
	first, firstErr := version.NewVersion(a)
	second, secondErr := version.NewVersion(b)
	return firstErr == nil && secondErr == nil && first.GreaterThan(second)
}

// Age says a duration in the largest unit that gives two or more.
func Age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%d days", d/day)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%d hours", d/time.Hour)
	case d >= 2*time.Minute:
		return fmt.Sprintf("%d minutes", d/time.Minute)
	}
	return "a minute or so"
}
