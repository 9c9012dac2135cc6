package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"time"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/runner"
	"pecdm/runner/expr"
	"pecdm/runner/journal"
	"pecdm/runner/value"
	"pecdm/tasks/machines"
)

const (
	// unfinishedKey holds the journal's draft, from before its first file until it has been verified.
	unfinishedKey = "backup/unfinished"
	// continueWithin is how long a cut backup is worth continuing. After that, the command would report stale data as new.
	continueWithin = 6 * time.Hour
)

// draft is a backup that is being taken. Its manifest has no files yet.
type draft struct {
	Manifest
	Place string `json:"place"`
}

// Functions returns the plan functions, by name.
func (k *Keeper) Functions() expr.Functions {
	return expr.Functions{
		"pecdm::begin_backup": k.begin, "pecdm::end_backup": k.end, "pecdm::checked_backup": k.checkedBackup,
		"pecdm::database_copy": k.databaseCopy, "pecdm::database_backup": k.databaseBackup,
	}
}

// data is what the steps that follow are given. The draft is text, so that it comes back exactly as it was.
func (d draft) data() *value.Hash {
	text, _ := json.Marshal(d) // it is plain data
	return value.NewHash().Set("name", value.String(d.Name)).Set("place", value.String(d.Place)).
		Set("location", value.String(d.Place+"/"+d.Name)).Set("draft", value.String(text))
}

func (k *Keeper) openDraft(ctx context.Context, d draft) (*Backup, error) {
	shelf, err := k.shelf(ctx, d.Place)
	d.Files = map[string]File{}
	return &Backup{Manifest: d.Manifest, shelf: shelf, folder: d.Name}, err
}

// begin is the chore that names a backup. It takes the place, the scope, whether to leave it if the CA
// has not changed, and what pecdm::backup_source returned. It gives undef if there is nothing to back up.
func (k *Keeper) begin(ctx context.Context, args []value.Value) (value.Value, error) {
	if unknown, ok := value.Find[value.Unknown](value.Array(args)); ok {
		return nil, unknown
	}
	d := draft{Manifest: Manifest{Deployment: k.Deployment.Name, DeploymentID: k.Deployment.ID()}}
	if len(args) != 4 || json.Unmarshal(value.JSON(args[3]), &d.Source) != nil {
		return nil, errors.New("expects the place, the scope, whether only a changed CA is wanted, and what pecdm::backup_source returned")
	}
	for i, node := range d.Nodes {
		d.Nodes[i].Slot = k.Deployment.Roles().SlotOf(node.Alias)
	}
	d.Scope = Scope(value.Text(args[1]))
	typed, _ := args[0].(value.String)
	var err error
	d.Place, err = k.Place(string(typed))
	if err != nil {
		return nil, value.AsError(err, "pecdm/bad-input")
	}
	listing, err := k.List(ctx, d.Place)
	if err != nil {
		return nil, err
	}
	own := listing.Of(d.DeploymentID).Backups
	if value.Truthy(args[2]) && len(own) > 0 && own[0].CADigest == d.CADigest && own[0].hasAllParts(ctx) {
		return &runner.Chore{}, nil
	}
	d.Key, err = k.KeyFor(ctx, d.Place)
	if err != nil {
		return nil, err
	}
	earlier, err := journal.Get[draft](k.Deployment.Journal(), unfinishedKey)
	if err != nil {
		return nil, err
	}
	finished := slices.ContainsFunc(own, func(b *Backup) bool { return b.Name == earlier.Name })
	if !finished && k.continues(earlier, d) {
		k.Warn("this goes on with the backup that was begun at " + earlier.Created.Format(time.RFC3339) + ", which may lack later changes")
		return &runner.Chore{Value: earlier.data()}, nil
	}
	d.name(own, earlier)
	return &runner.Chore{What: "begin the backup " + d.Place + "/" + d.Name, Value: d.data(),
		Do: func() error { return k.start(ctx, d, earlier) }}, nil
}

// name makes the draft later than any other, even if two are begun in one second or the clock has been set back.
func (d *draft) name(others []*Backup, unfinished draft) {
	d.Created = time.Now().UTC().Truncate(time.Second)
	taken := []time.Time{unfinished.Created}
	if len(others) > 0 {
		taken = append(taken, others[0].Created)
	}
	for _, other := range taken {
		if !d.Created.After(other) {
			d.Created = other.Add(time.Second)
		}
	}
	d.Name = fmt.Sprintf("%s-%s-%s", d.Created.Format(timeInName), d.Deployment, d.DeploymentID)
}

// continues reports whether an unfinished backup is still what the new one would be.
func (k *Keeper) continues(earlier, wanted draft) bool {
	same := earlier.Place == wanted.Place && earlier.Scope == wanted.Scope && earlier.CADigest == wanted.CADigest &&
		earlier.Version == wanted.Version && slices.Equal(earlier.Nodes, wanted.Nodes) &&
		earlier.Encrypted() == wanted.Encrypted() && slices.Equal(earlier.Key.Recipients, wanted.Key.Recipients)
	return same && time.Since(earlier.Created) < continueWithin && (!earlier.Encrypted() || k.Keys.Unlock(earlier.Key) == nil)
}

func (k *Keeper) start(ctx context.Context, d, abandoned draft) error {
	b, err := k.openDraft(ctx, d)
	if err != nil {
		return err
	}
	if err := k.discard(ctx, abandoned); err != nil {
		k.Warn(fmt.Sprintf("the unfinished backup %s/%s is left for you to remove: %v", abandoned.Place, abandoned.Name, err))
	}
	if err := k.Deployment.Journal().Write(journal.Put(unfinishedKey, d)); err != nil {
		return err
	}
	// A place that cannot be written shows now, before a node has spent an hour packing.
	return b.put(ctx, ".gitignore", []byte("*\n"))
}

// discard removes what there is of a draft, unless it has become a backup.
func (k *Keeper) discard(ctx context.Context, d draft) error {
	if d.Name == "" {
		return nil
	}
	b, err := k.openDraft(ctx, d)
	if err != nil {
		return err
	}
	if _, err := b.shelf.Get(ctx, path.Join(b.folder, manifestFile)); !errors.Is(err, store.ErrAbsent) {
		return err
	}
	return b.remove(ctx)
}

// hasAllParts is a quick look, which reads none of them.
func (b *Backup) hasAllParts(ctx context.Context) bool {
	stored, _ := b.shelf.Names(ctx, b.folder) // then they seem to be missing
	for name, file := range b.Files {
		for index := range file.parts() {
			if _, found := slices.BinarySearch(stored, b.partName(name, index)); !found {
				return false
			}
		}
	}
	return true
}

// end is the chore that closes the record of a backup which has been verified.
func (k *Keeper) end(context.Context, []value.Value) (value.Value, error) {
	return &runner.Chore{What: "record that the backup is finished",
		Do: func() error { return k.Deployment.Journal().Write(journal.Delete(unfinishedKey)) }}, nil
}

// databaseCopy gives a draft for PuppetDB's data on their way to the database node that it is given the name of.
// It is in the deployment's own folder, which the end of an install clears.
func (k *Keeper) databaseCopy(_ context.Context, args []value.Value) (value.Value, error) {
	if unknown, ok := value.Find[value.Unknown](value.Array(args)); ok {
		return nil, unknown
	}
	if len(args) != 1 {
		return nil, errors.New("expects what tells this copy from any other")
	}
	name := "database-" + digestOf(value.JSON(args[0]))[:12]
	return draft{Manifest: Manifest{Name: name}, Place: filepath.Join(k.Deployment.Dir(), machines.StagingFolder)}.data(), nil
}
