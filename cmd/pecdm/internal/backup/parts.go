package backup

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"pecdm/cmd/pecdm/internal/store"
)

// partSize bounds both the memory that a transfer takes, and what a cut one has to send again. It is part of the format.
const partSize = 4 << 20

// parts is how many a file has. An empty file has one.
func (f File) parts() int64 { return max(1, (f.Size+partSize-1)/partSize) }

// partName has some of the file's digest in it, so that a cut transfer is continued only with the very same file.
func (b *Backup) partName(name string, index int64) string {
	part := fmt.Sprintf("%s.%.8s.%06d", name, b.Files[name].SHA256, index)
	if b.Encrypted() {
		part += ".age"
	}
	return part
}

func (b *Backup) fileNames() []string { return slices.Sorted(maps.Keys(b.Files)) }

// putPart encrypts each part by itself, since age cannot go on with a stream that was cut.
func (b *Backup) putPart(ctx context.Context, name string, index int64, data []byte) (err error) {
	if b.Encrypted() {
		data, err = b.Key.Seal(data)
		if err != nil {
			return err
		}
	}
	return b.put(ctx, b.partName(name, index), data)
}

// storedPart is a part as the shelf has it.
func (b *Backup) storedPart(ctx context.Context, name string, index int64) ([]byte, error) {
	part := b.partName(name, index)
	data, err := b.shelf.Get(ctx, path.Join(b.folder, part))
	switch {
	case errors.Is(err, store.ErrAbsent):
		return nil, b.damaged("%s is missing", part)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, failure("cannot read the backup %s: %v", b.Location(), err)
	}
	return data, nil
}

// part gives a part as it is stored, and as it was on the node.
func (b *Backup) part(ctx context.Context, keys *store.Keyring, name string, index int64) (stored, plain []byte, err error) {
	stored, err = b.storedPart(ctx, name, index)
	if err != nil || !b.Encrypted() {
		return stored, stored, err
	}
	if err := keys.Unlock(b.Key); err != nil {
		return nil, nil, b.locked(err)
	}
	plain, err = keys.Open(b.Key, stored)
	if err != nil {
		return nil, nil, b.damaged("%s cannot be decrypted", b.partName(name, index))
	}
	return stored, plain, nil
}

func (b *Backup) locked(cause error) error {
	switch {
	case !errors.Is(cause, store.ErrSealed):
		return failure("cannot open the key of the backup %s: %v", b.Location(), cause)
	case b.Key.Recipients != nil:
		return failure("the backup %s is encrypted, and none of your keys opens it. Name in PECDM_IDENTITY the private half of one of:\n  %s",
			b.Location(), strings.Join(b.Key.Recipients, "\n  "))
	}
	return failure("the backup %s is encrypted with a passphrase that you have not given; put it in PECDM_BACKUP_PASSPHRASE", b.Location())
}

// readBack reads a whole file and compares it with its digest. It returns the digest of what is stored.
func (b *Backup) readBack(ctx context.Context, keys *store.Keyring, name string) (string, error) {
	file, storedSum, plainSum := b.Files[name], sha256.New(), sha256.New()
	for index := range file.parts() {
		stored, plain, err := b.part(ctx, keys, name, index)
		if err != nil {
			return "", err
		}
		storedSum.Write(stored)
		plainSum.Write(plain)
	}
	if fmt.Sprintf("%x", plainSum.Sum(nil)) != file.SHA256 {
		return "", b.damaged("%s does not have the digest that it had on the node", name)
	}
	return fmt.Sprintf("%x", storedSum.Sum(nil)), nil
}

// verifyStored needs no key.
func (b *Backup) verifyStored(ctx context.Context) error {
	for _, name := range b.fileNames() {
		sum := sha256.New()
		for index := range b.Files[name].parts() {
			stored, err := b.storedPart(ctx, name, index)
			if err != nil {
				return err
			}
			sum.Write(stored)
		}
		if fmt.Sprintf("%x", sum.Sum(nil)) != b.Files[name].StoredSHA256 {
			return b.damaged("%s has changed since it was stored", name)
		}
	}
	return nil
}

// removeWhere removes some of the files in the backup's folder.
func (b *Backup) removeWhere(ctx context.Context, unwanted func(stored string) bool) error {
	names, err := b.shelf.Names(ctx, b.folder)
	for _, name := range names {
		if err == nil && unwanted(name) {
			err = b.shelf.Remove(ctx, path.Join(b.folder, name))
		}
	}
	if err != nil {
		return failure("cannot remove files from %s: %v", b.Location(), err)
	}
	return nil
}

// remove starts with the manifest, so that what a kill leaves is not taken for a backup.
func (b *Backup) remove(ctx context.Context) error {
	if err := b.removeWhere(ctx, func(stored string) bool { return stored == manifestFile }); err != nil {
		return err
	}
	if err := b.removeWhere(ctx, func(string) bool { return true }); err != nil {
		return err
	}
	if err := b.shelf.Remove(ctx, b.folder); err != nil {
		return failure("cannot remove %s: %v", b.Location(), err)
	}
	return nil
}
