package store

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner/journal"
	"pecdm/runner/ondisk"
)

// Shelf is a plain place for folders of files, on this machine or in S3. Unlike a
// Store it has no holder, so those who write to it must use names of their own.
type Shelf interface {
	// Where says where a file is, or with no name the shelf.
	Where(name string) string
	// Get fails with ErrAbsent for a file that is not there.
	Get(ctx context.Context, name string) ([]byte, error)
	// Put is atomic, and durable when it returns. The file is private.
	Put(ctx context.Context, name string, data []byte) error
	// Names lists the files and folders in a folder, in order. One that is not there is empty.
	Names(ctx context.Context, folder string) ([]string, error)
	// Remove takes away a file, or a folder that is empty.
	Remove(ctx context.Context, name string) error
}

// OpenShelf takes an absolute path, or s3://BUCKET[/PREFIX]. The encryption is for S3.
func OpenShelf(ctx context.Context, location string, encryption Encryption) (Shelf, error) {
	if !strings.HasPrefix(location, Scheme) {
		return folderShelf{NewFolder(location)}, nil
	}
	if err := errors.Join(CheckLocation(location), encryption.Check()); err != nil {
		return nil, err
	}
	name, prefix, _ := strings.Cut(strings.TrimPrefix(location, Scheme), "/")
	b, err := dial(ctx, name)
	if err != nil {
		return nil, err
	}
	// Any answer tells whether the bucket is in another region.
	_, err = b.get(ctx, path.Join(prefix, "probe"))
	b.follow(err)
	return bucketShelf{bucket: b, prefix: prefix, encryption: encryption.over("")}, nil
}

type folderShelf struct{ folder *Folder }

func (f folderShelf) Where(name string) string { return f.folder.Where(name) }

func (f folderShelf) Get(_ context.Context, name string) ([]byte, error) { return f.folder.Read(name) }

func (f folderShelf) Put(_ context.Context, name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(f.Where(name)), 0o700); err != nil {
		return err
	}
	return journal.ReplaceFile(f.Where(name), data)
}

func (f folderShelf) Names(_ context.Context, folder string) ([]string, error) {
	return ondisk.Names(f.Where(folder))
}

func (f folderShelf) Remove(_ context.Context, name string) error {
	if err := os.Remove(f.Where(name)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

type bucketShelf struct {
	bucket     *bucket
	prefix     string
	encryption Encryption
}

func (b bucketShelf) key(name string) string { return path.Join(b.prefix, name) }

func (b bucketShelf) Where(name string) string { return Scheme + path.Join(b.bucket.name, b.key(name)) }

func (b bucketShelf) Get(ctx context.Context, name string) ([]byte, error) {
	found, err := b.bucket.get(ctx, b.key(name))
	return found.data, err
}

func (b bucketShelf) Put(ctx context.Context, name string, data []byte) error {
	_, err := b.bucket.put(ctx, b.key(name), data, anyVersion, b.encryption)
	return err
}

func (b bucketShelf) Names(ctx context.Context, folder string) ([]string, error) {
	names, err := b.bucket.listLevel(ctx, strings.TrimPrefix(b.key(folder)+"/", "/"))
	slices.Sort(names)
	return names, err
}

func (b bucketShelf) Remove(ctx context.Context, name string) error {
	return b.bucket.remove(ctx, b.key(name))
}
