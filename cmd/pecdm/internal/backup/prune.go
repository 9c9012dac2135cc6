package backup

import (
	"context"
	"fmt"

	"pecdm/runner/value"
	"pecdm/tasks/remote"
)

// prune keeps the newest good backups of one scope in one place. It reads those
// that it keeps, since one that has rotted must not take the place of a good one.
func (k *Keeper) prune(ctx context.Context, parameters *value.Hash, _ remote.Link) (*value.Hash, error) {
	latest, err := k.draftIn(ctx, parameters)
	if err != nil {
		return nil, err
	}
	var listing Listing
	if err := listing.add(ctx, latest.shelf); err != nil {
		return nil, err
	}
	keep, _ := parameters.Get("keep").(value.Integer)
	older := listing.Of(latest.DeploymentID).where(func(b *Backup) bool { return b.Scope == latest.Scope && b.Name != latest.Name })
	// The latest has just been read back or, in a dry run, would have been.
	kept := value.Integer(1)
	var surplus []*Backup
	for i, b := range older {
		if kept == keep {
			surplus = older[i:]
			break
		}
		if value.Integer(len(older)-i) <= keep-kept {
			break
		}
		switch err := b.verifyStored(ctx); {
		case isDamage(err):
			k.Warn(fmt.Sprintf("%v. It does not count as one of those kept, and is left for you to remove", err))
		case err != nil:
			return nil, err
		default:
			kept++
		}
	}
	switch {
	case surplus == nil:
		return finding("ok", "there are no more than %d good backups", keep), nil
	case isCheck(parameters):
		return finding("absent", "there are %d more than the %d to keep, from %s back", len(surplus), keep, surplus[0].Name), nil
	}
	for _, b := range surplus {
		if err := b.remove(ctx); err != nil {
			return nil, err
		}
	}
	return value.NewHash(), nil
}
