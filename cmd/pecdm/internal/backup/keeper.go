package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/cmd/pecdm/internal/deployment"
	"pecdm/cmd/pecdm/internal/store"
	"pecdm/runner/document"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// defaultFolder is beside the folder of deployments, where no destroy reaches.
const defaultFolder = "pecdm-backups"

// Keeper looks after one deployment's backups.
type Keeper struct {
	Deployment *deployment.Deployment
	// Keys say whom a new backup is for, and Readers open one that is there.
	Keys, Readers *store.Keyring
	// ProjectDir holds the default place.
	ProjectDir string
	Warn       func(string)

	// checked is what this run has verified, and restores.
	checked *Choice
}

// location makes what an operator has typed mean the same from any folder.
func location(typed string) (string, error) {
	switch {
	case strings.HasPrefix(typed, store.Scheme):
		typed = strings.TrimRight(typed, "/")
		return typed, store.CheckLocation(typed)
	case strings.Contains(typed, "://") || strings.HasPrefix(strings.ToLower(typed), "s3:"):
		return "", fmt.Errorf("backups are kept in a folder on this machine or in s3://BUCKET/PREFIX, and '%s' is neither", typed)
	}
	return filepath.Abs(document.ExpandHome(typed))
}

// Place checks where new backups are to go. If that is empty, they go to backup_to, or else where the last one went.
func (k *Keeper) Place(typed string) (string, error) {
	if typed == "" {
		return k.places()[0], nil
	}
	place, err := location(typed)
	if err != nil {
		return "", err
	}
	d := k.Deployment
	doomed := []string{d.State(), d.Dir()}
	if d.Shared() {
		doomed[0] = d.State() + "/" + d.Name
	}
	for _, folder := range doomed {
		if folder != "" && strings.HasPrefix(withoutLinks(place)+"/", withoutLinks(folder)+"/") {
			return "", fmt.Errorf("%s is inside %s, where a destroy could delete it; keep backups somewhere else", place, folder)
		}
	}
	return place, nil
}

// withoutLinks resolves as much of a path as exists.
func withoutLinks(place string) string {
	if !filepath.IsAbs(place) || place == filepath.Dir(place) {
		return place
	}
	if real, err := filepath.EvalSymlinks(place); err == nil {
		return real
	}
	return filepath.Join(withoutLinks(filepath.Dir(place)), filepath.Base(place))
}

// places are all that may hold the deployment's backups, the usual one first.
func (k *Keeper) places() []string {
	var places []string
	remembered := []string{k.Deployment.Parameters().Text("backup_to")}
	for _, place := range slices.Concat(remembered, k.Deployment.BackupPlaces(), []string{filepath.Join(k.ProjectDir, defaultFolder)}) {
		if place != "" && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	return places
}

func (k *Keeper) shelf(ctx context.Context, place string) (store.Shelf, error) {
	return store.OpenShelf(ctx, place, k.Deployment.Encryption())
}

// List gives every deployment's backups in a place or, if that is empty, in all of this deployment's places.
// Beside an error it has those of the places that could be read.
func (k *Keeper) List(ctx context.Context, typed string) (Listing, error) {
	places := k.places()
	if typed != "" {
		place, err := location(typed)
		if err != nil {
			return Listing{}, err
		}
		places = []string{place}
	}
	var listing Listing
	var problems []error
	for _, place := range places {
		shelf, err := k.shelf(ctx, place)
		if err == nil {
			err = listing.add(ctx, shelf)
		}
		problems = append(problems, err)
	}
	return listing, errors.Join(problems...)
}

// Of keeps the backups of one deployment. One that was destroyed and made again has another id.
func (l Listing) Of(id string) Listing {
	unreadable := maps.Clone(l.Unreadable)
	maps.DeleteFunc(unreadable, func(name string, _ error) bool { return !strings.HasSuffix(name, "-"+id) })
	return Listing{Backups: l.where(func(b *Backup) bool { return b.DeploymentID == id }), Unreadable: unreadable}
}

// Open reads the manifest in a backup's folder. It fails with store.ErrAbsent if there is none.
func (k *Keeper) Open(ctx context.Context, typed string) (*Backup, error) {
	folder, err := location(strings.TrimSuffix(typed, "/"+manifestFile))
	if err != nil {
		return nil, err
	}
	return k.readIn(ctx, folder)
}

func (k *Keeper) readIn(ctx context.Context, folder string) (*Backup, error) {
	place, name := path.Split(folder)
	if place == store.Scheme {
		return nil, store.ErrAbsent
	}
	shelf, err := k.shelf(ctx, strings.TrimSuffix(place, "/"))
	if err != nil {
		return nil, err
	}
	return read(ctx, shelf, name)
}

// Verify reads and decrypts all of a backup, and compares it with its manifest.
func (k *Keeper) Verify(ctx context.Context, b *Backup) error {
	for _, name := range b.fileNames() {
		if _, err := b.readBack(ctx, k.readersOf(b), name); err != nil {
			return err
		}
	}
	return nil
}

// readersOf prefers the keyring that has already opened the deployment, since trying a passphrase takes a second.
func (k *Keeper) readersOf(b *Backup) *store.Keyring {
	if k.Keys.HasOpened(b.Key) {
		return k.Keys
	}
	return k.Readers
}

// Parameters are those that the backup's deployment had.
func (k *Keeper) Parameters(ctx context.Context, b *Backup) (*value.Hash, error) {
	var data []byte
	for index := range b.Files[parametersFile].parts() {
		_, plain, err := b.part(ctx, k.readersOf(b), parametersFile, index)
		if err != nil {
			return nil, err
		}
		data = append(data, plain...)
	}
	parsed, _ := value.ParseJSON(data)
	parameters, ok := parsed.(*value.Hash)
	if !ok {
		return nil, b.damaged("%s cannot be read", parametersFile)
	}
	return spec.MarkSecrets(parameters), nil
}

// KeyFor gives the key of a new backup in a place. It is empty for one that is not to be encrypted.
func (k *Keeper) KeyFor(ctx context.Context, place string) (store.Key, error) {
	const remedy = "name a file of age or SSH public keys in PECDM_RECIPIENTS, or set PECDM_PASSPHRASE"
	switch {
	case k.Deployment.Key().Public != "":
		return k.Deployment.Key(), nil
	case k.Keys.CanSeal():
		return k.Keys.NewKey()
	case strings.HasPrefix(place, store.Scheme):
		return store.Key{}, failure("a backup holds the CA's key, so it goes to S3 only encrypted; " + remedy)
	}
	// A nightly job that has lost its variable must not start to leave the CA's key in the clear.
	listing, err := k.List(ctx, place)
	if earlier := listing.Of(k.Deployment.ID()).Backups; len(earlier) > 0 && earlier[0].Encrypted() {
		return store.Key{}, failure("the last backup in %s is encrypted, and this one would not be; "+remedy+
			". For one that is not encrypted, choose another place", place)
	}
	return store.Key{}, err
}
