package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/runner/journal"
	"pecdm/runner/value"
	"pecdm/tasks/pe"
	"pecdm/tasks/spec"
)

// Choice is what a restore is made from.
type Choice struct {
	// Data gives all but the CA. CA is the same backup, or a later one of the CA alone.
	Data, CA *Backup
	// Others are all of that deployment's backups that are known, which tell of later revocations.
	Others []*Backup
}

// Choose takes a backup's name or folder, or a place that holds backups. With none of those it takes the deployment's newest.
func (k *Keeper) Choose(ctx context.Context, from string) (Choice, error) {
	if from == "" {
		own, err := k.Restorable(ctx)
		if err != nil {
			// The newest may be in the very place that cannot be read.
			return Choice{}, fmt.Errorf("%w\nMend that, or name a backup with from=", err)
		}
		return newest(own, fmt.Sprintf("deployment '%s' has no backup of its CA in %s; name one with from=", k.Deployment.Name,
			strings.Join(k.places(), " or ")))
	}
	known, _ := k.List(ctx, "") // a place that cannot be read must not stand in the way of a backup that is named
	b, err := k.Open(ctx, from)
	if named := known.where(func(b *Backup) bool { return b.folder == from }); errors.Is(err, store.ErrAbsent) && len(named) > 0 {
		b, err = named[0], nil
	}
	if errors.Is(err, store.ErrAbsent) && known.Unreadable[from] != nil {
		err = known.Unreadable[from]
	}
	if errors.Is(err, store.ErrAbsent) {
		return k.newestIn(ctx, from)
	}
	if err != nil {
		return Choice{}, err
	}
	_ = known.add(ctx, b.shelf) // likewise
	return Choice{Data: b, CA: b, Others: known.Of(b.DeploymentID).Backups}, nil
}

// originKey, in the journal, holds the location of another deployment's backup that this one was made from.
const originKey = "backup/origin"

// NoteOrigin is for a backup that has been restored.
func (k *Keeper) NoteOrigin(b *Backup) error {
	if b.DeploymentID == k.Deployment.ID() {
		return nil
	}
	return k.Deployment.Journal().Write(journal.Put(originKey, b.Location()))
}

// Restorable lists the backups that would bring this deployment back: its own, and the one that it was made from.
// Those from before a rebuild are left out, since no node has a certificate from their CA.
func (k *Keeper) Restorable(ctx context.Context) (Listing, error) {
	all, listErr := k.List(ctx, "")
	listing := all.Of(k.Deployment.ID())
	origin, err := journal.Get[string](k.Deployment.Journal(), originKey)
	if origin != "" && listing.Newest(All) == nil {
		// It is the other deployment's to remove.
		if b, err := k.Open(ctx, origin); err == nil {
			listing.Backups = append(listing.Backups, b)
		}
	}
	listing.Backups = listing.where(func(b *Backup) bool { return !k.HasOtherCA(b) })
	return listing, errors.Join(listErr, err)
}

// HasOtherCA reports whether the deployment is known to have another CA than a backup's.
func (k *Keeper) HasOtherCA(b *Backup) bool {
	same, known := pe.HasCA(k.Deployment, b.Authority)
	return known && !same
}

func (k *Keeper) newestIn(ctx context.Context, place string) (Choice, error) {
	listing, err := k.List(ctx, place)
	if err != nil {
		return Choice{}, err
	}
	if own := listing.Of(k.Deployment.ID()); len(own.Backups)+len(own.Unreadable) > 0 {
		listing = own
		if current := own.where(func(b *Backup) bool { return !k.HasOtherCA(b) }); len(current) > 0 {
			listing.Backups = current
		}
	}
	if len(listing.Backups) > 0 && len(listing.Of(listing.Backups[0].DeploymentID).Backups) < len(listing.Backups) {
		return Choice{}, badChoice("%[1]s holds the backups of several deployments; name one of those that 'pecdm backup list to=%[1]s' shows",
			place)
	}
	return newest(listing, fmt.Sprintf("there is no backup in '%s': it has no %s, and no folder that has one. "+
		"A backup that was cut short has none. 'pecdm backup list' shows those that there are", place, manifestFile))
}

// newest never passes over a newer backup that it cannot read, since that would lose more than the operator expects.
func newest(listing Listing, ifNone string) (Choice, error) {
	choice := Choice{Data: listing.Newest(All), CA: listing.Newest(CA), Others: listing.Backups}
	if choice.Data == nil {
		choice.Data = choice.CA
	}
	for _, name := range slices.Sorted(maps.Keys(listing.Unreadable)) {
		if choice.Data == nil || name > choice.Data.folder {
			return Choice{}, &value.Error{Kind: KindDamaged, Msg: listing.Unreadable[name].Error() + "\n" + olderAdvice}
		}
	}
	if choice.Data == nil {
		return Choice{}, badChoice("%s", ifNone)
	}
	if choice.CA == nil || !choice.CA.follows(choice.Data) {
		choice.CA = choice.Data
	}
	return choice, nil
}

// follows reports whether it is a later backup of the same installation, so that its CA fits the other's configuration.
func (b *Backup) follows(other *Backup) bool {
	primary := spec.Alias{Role: spec.Primary}
	return b.Created.After(other.Created) && b.Version == other.Version && b.Node(primary) == other.Node(primary) &&
		b.Authority == other.Authority
}

func badChoice(format string, args ...any) error {
	return &value.Error{Kind: "pecdm/no-backup", Msg: fmt.Sprintf(format, args...)}
}
