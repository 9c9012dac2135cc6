package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/remote"
)

// arrived ends the name of the note that all of a file has come from its node. The notes make the manifest.
const arrived = ".arrived"

// Transfers returns the tasks that are written in Go, by name.
func (k *Keeper) Transfers() map[string]remote.Transfer {
	return map[string]remote.Transfer{
		"pecdm::fetch_backup": k.fetch, "pecdm::verify_backup": k.verify, "pecdm::prune_backups": k.prune, "pecdm::send_backup": k.send,
	}
}

func finding(state, format string, args ...any) *value.Hash {
	return value.NewHash().Set("state", value.String(state)).Set("reason", value.String(fmt.Sprintf(format, args...)))
}

func isCheck(parameters *value.Hash) bool { return parameters.Text("action") == "check" }

func (k *Keeper) draftIn(ctx context.Context, parameters *value.Hash) (*Backup, error) {
	var d draft
	if err := json.Unmarshal([]byte(parameters.Text("draft")), &d); err != nil {
		return nil, failure("'draft' must be what pecdm::begin_backup returned")
	}
	return k.openDraft(ctx, d)
}

// onNode asks for a backup's folder on the node, and the files in it.
func onNode(ctx context.Context, node remote.Link, action, name string) (dir string, files map[string]File, err error) {
	found, err := node.Run(ctx, "pecdm::backup_files", value.NewHash().Set("action", value.String(action)).Set("name", value.String(name)))
	if err == nil {
		err = json.Unmarshal(value.JSON(found.Get("files")), &files)
	}
	return found.Text("dir"), files, err
}

// fetch brings off a node all that it has packed. It leaves out the parts that an earlier attempt has stored.
func (k *Keeper) fetch(ctx context.Context, parameters *value.Hash, node remote.Link) (*value.Hash, error) {
	b, err := k.draftIn(ctx, parameters)
	if err != nil {
		return nil, err
	}
	dir, packed, err := onNode(ctx, node, "packed", b.Name)
	if err != nil {
		return nil, err
	}
	noted, err := b.arrivals(ctx)
	if err != nil {
		return nil, err
	}
	b.Files = packed
	due := slices.DeleteFunc(b.fileNames(), func(name string) bool { return noted[name] == packed[name] })
	switch {
	case isCheck(parameters) && len(packed) > 0 && len(due) == 0:
		return finding("ok", "its files are in %s", b.Location()), nil
	case isCheck(parameters):
		return finding("absent", "its files are not in %s yet", b.Location()), nil
	case len(packed) == 0:
		return nil, failure("the packed files have gone from %s; the same command packs them again", dir)
	}
	for _, name := range due {
		if err := b.fetchFile(ctx, node, path.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	return value.NewHash(), nil
}

func (b *Backup) fetchFile(ctx context.Context, node remote.Link, source string) error {
	name := path.Base(source)
	file := b.Files[name]
	stored, err := b.shelf.Names(ctx, b.folder)
	if err != nil {
		return failure("cannot read %s: %v", b.Location(), err)
	}
	var done atomic.Int64
	node.Show(runner.Activity{Sent: done.Load, Size: file.Size})
	part := bytes.NewBuffer(make([]byte, 0, partSize+bytes.MinRead))
	var kept int64
	for index := range file.parts() {
		size := min(partSize, file.Size-index*partSize)
		done.Add(size)
		if _, found := slices.BinarySearch(stored, b.partName(name, index)); found {
			kept += size
			continue
		}
		if kept > 0 {
			node.Say(fmt.Sprintf("going on with %s after %d of its %d bytes", name, kept, file.Size))
			kept = 0
		}
		if err := node.Read(ctx, source, index*partSize, partSize, part); err != nil {
			return err
		}
		if int64(part.Len()) != size {
			return failure("%s has changed on the node since it was packed", source)
		}
		if err := b.putPart(ctx, name, index, part.Bytes()); err != nil {
			return err
		}
	}
	note, _ := json.Marshal(file) // it is plain data
	return b.put(ctx, name+arrived, note)
}

// arrivals are the files that have come whole.
func (b *Backup) arrivals(ctx context.Context) (map[string]File, error) {
	files := map[string]File{}
	stored, err := b.shelf.Names(ctx, b.folder)
	for _, note := range stored {
		if name, isNote := strings.CutSuffix(note, arrived); isNote && err == nil {
			var data []byte
			var file File
			data, err = b.shelf.Get(ctx, path.Join(b.folder, note))
			err = errors.Join(err, json.Unmarshal(data, &file))
			files[name] = file
		}
	}
	if err != nil {
		return nil, failure("cannot read %s: %v", b.Location(), err)
	}
	return files, nil
}

// verify reads back all that has been fetched, and only then makes it a backup by writing its manifest.
func (k *Keeper) verify(ctx context.Context, parameters *value.Hash, _ remote.Link) (*value.Hash, error) {
	b, err := k.draftIn(ctx, parameters)
	if err != nil {
		return nil, err
	}
	switch _, err := read(ctx, b.shelf, b.folder); {
	case err == nil:
		return finding("ok", "%s has been verified", b.Location()), nil
	case !errors.Is(err, store.ErrAbsent):
		return nil, err
	case isCheck(parameters):
		return finding("absent", "%s has not been verified", b.Location()), nil
	}
	b.Files, err = b.arrivals(ctx)
	if err != nil {
		return nil, err
	}
	if len(b.Files) == 0 {
		return nil, failure("the fetched files have gone from %s; the same command fetches them again", b.Location())
	}
	// A copy of a database is no deployment's backup.
	if b.DeploymentID != "" {
		if err := errors.Join(k.addParameters(ctx, b), k.Deployment.AddBackupPlace(b.shelf.Where(""))); err != nil {
			return nil, err
		}
	}
	if err := b.readAllBack(ctx, k.Keys); err != nil {
		return nil, err
	}
	if err := b.writeManifest(ctx); err != nil {
		return nil, err
	}
	return value.NewHash(), b.removeWhere(ctx, b.isLeftover)
}

func (k *Keeper) addParameters(ctx context.Context, b *Backup) error {
	data := value.JSON(value.Reveal(k.Deployment.Parameters()))
	b.Files[parametersFile] = File{Size: int64(len(data)), SHA256: digestOf(data)}
	var index int64
	for part := range slices.Chunk(data, partSize) {
		if err := b.putPart(ctx, parametersFile, index, part); err != nil {
			return err
		}
		index++
	}
	return nil
}

// readAllBack drops a file that did not arrive intact, so that the next run fetches it again.
func (b *Backup) readAllBack(ctx context.Context, keys *store.Keyring) error {
	for _, name := range b.fileNames() {
		file := b.Files[name]
		var err error
		file.StoredSHA256, err = b.readBack(ctx, keys, name)
		if isDamage(err) {
			dropped := b.removeWhere(ctx, func(stored string) bool { return strings.HasPrefix(stored, name+".") })
			return errors.Join(failure("%v\nIt does not count, and no older backup was touched. The same command fetches it again.", err), dropped)
		}
		if err != nil {
			return err
		}
		b.Files[name] = file
	}
	return nil
}

// isLeftover matches the notes, and the parts of files that were packed again.
func (b *Backup) isLeftover(stored string) bool {
	isPart := func(name string) bool {
		return strings.HasPrefix(stored, fmt.Sprintf("%s.%.8s.", name, b.Files[name].SHA256))
	}
	return stored != manifestFile && stored != ".gitignore" && !slices.ContainsFunc(b.fileNames(), isPart)
}

// send puts some of a backup's files on a node, under the name that it is given. It goes on from what the node has.
func (k *Keeper) send(ctx context.Context, parameters *value.Hash, node remote.Link) (*value.Hash, error) {
	b, err := k.readIn(ctx, parameters.Text("location"))
	if errors.Is(err, store.ErrAbsent) && isCheck(parameters) {
		return finding("absent", "%s has not been made yet", parameters.Text("location")), nil
	}
	if err != nil {
		return nil, value.AsError(err, "pecdm/backup-error")
	}
	wanted, _ := parameters.Get("files").(value.Array)
	due := func(held map[string]File) []string {
		return slices.DeleteFunc(b.fileNames(), func(name string) bool {
			return !slices.Contains(wanted, value.Value(value.String(name))) || held[name].SHA256 == b.Files[name].SHA256
		})
	}
	action := "receive"
	if isCheck(parameters) {
		action = "received"
	}
	dir, held, err := onNode(ctx, node, action, parameters.Text("name"))
	switch {
	case err != nil:
		return nil, err
	case isCheck(parameters) && len(due(held)) > 0:
		return finding("absent", "it does not have %s", strings.Join(due(held), ", ")), nil
	case isCheck(parameters):
		return finding("ok", "it has the backup's files, intact"), nil
	}
	// If what the node had was damaged, the second round sends all of it.
	for round := 0; round < 2 && len(due(held)) > 0; round++ {
		for _, name := range due(held) {
			first := held[name].Size / partSize
			if round > 0 || held[name].Size >= b.Files[name].Size {
				first = 0
			}
			if err := b.sendFile(ctx, k.readersOf(b), node, path.Join(dir, name), first); err != nil {
				return nil, err
			}
		}
		_, held, err = onNode(ctx, node, "received", parameters.Text("name"))
		if err != nil {
			return nil, err
		}
	}
	return value.NewHash(), nil
}

func (b *Backup) sendFile(ctx context.Context, keys *store.Keyring, node remote.Link, destination string, first int64) error {
	name := path.Base(destination)
	var done atomic.Int64
	done.Store(first * partSize)
	node.Show(runner.Activity{Sent: done.Load, Size: b.Files[name].Size})
	if first > 0 {
		node.Say(fmt.Sprintf("going on with %s after %d of its %d bytes", name, done.Load(), b.Files[name].Size))
	}
	for index := first; index < b.Files[name].parts(); index++ {
		_, plain, err := b.part(ctx, keys, name, index)
		if err != nil {
			return err
		}
		if err := node.Write(ctx, destination, index*partSize, plain); err != nil {
			return err
		}
		done.Add(int64(len(plain)))
	}
	return nil
}
