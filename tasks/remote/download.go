package remote

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/document"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/remote/internal/shell"
)

const kindDownload = "download"

type download struct{ *Remote }

func (download) Syntax() plan.Syntax {
	syntax := onTargets(kindDownload, map[string]string{kindDownload: "String[1]", "destination": "String[1]"}, "destination")
	syntax.WritesHere = true
	return syntax
}

// anywhere is an input that no plan can give, since it is not in the step's syntax.
const anywhere = "_anywhere"

// DownloadInto gives the inputs of a download to an absolute path of the operator's own choosing.
func DownloadInto(source, folder string) *value.Hash {
	return value.NewHash().Set(kindDownload, value.String(source)).Set("destination", value.String(folder)).
		Set(anywhere, value.Boolean(true))
}

func (download) Validate(call runner.Call) error {
	if call.Inputs.Has(anywhere) {
		return nil
	}
	destination := call.Inputs.Text("destination")
	if parts := strings.Split(destination, "/"); path.IsAbs(destination) || slices.Contains(parts, ".") || slices.Contains(parts, "..") {
		return fmt.Errorf("the destination '%s' must be a folder name under the project's downloads folder, without '.' or '..'", destination)
	}
	return nil
}

func folderOf(target *value.Target) string {
	name := strings.ReplaceAll(url.QueryEscape(target.String()), "+", "%20")
	if strings.Trim(name, ".") == "" {
		return strings.ReplaceAll(name, ".", "%2E")
	}
	return name
}

func (d download) Prepare(_ context.Context, call runner.Call) (runner.Work, error) {
	if err := d.Validate(call); err != nil {
		return nil, err
	}
	source := call.Inputs.Text(kindDownload)
	return direct{onMachine: d.on(call), object: source, run: func(ctx context.Context) (*value.Hash, error) {
		saved, err := d.fetch(ctx, call, source)
		if err == nil {
			return value.NewHash().Set("_output", value.String(fmt.Sprintf("Downloaded '%s:%s' to '%s'", call.Target, source, filepath.Dir(saved)))).
				Set("path", value.String(saved)), nil
		}
		if _, unreachable := errors.AsType[*value.Error](err); unreachable || ctx.Err() != nil || errors.Is(err, runner.ErrInterrupted) {
			return nil, err
		}
		return fileFailure("cannot download %s: %v", source, err), nil
	}}, nil
}

// folders returns the destination, and a folder on the same disk to gather downloads in.
func (d download) folders(destination string) (folder, gathering string, err error) {
	if inHome := document.ExpandHome(destination + "/"); filepath.IsAbs(inHome) {
		return inHome, inHome, nil
	}
	downloads, err := filepath.Abs(filepath.Join(cmp.Or(d.Project.Dir, "."), "downloads"))
	return filepath.Join(downloads, destination), downloads, err
}

// fetch gets the source whole, and then replaces this target's earlier copy of it. Unlike
// Bolt it leaves the rest of the destination alone, since a rerun may skip the steps that
// put it there.
func (d download) fetch(ctx context.Context, call runner.Call, source string) (string, error) {
	destination, gathering, err := d.folders(call.Inputs.Text("destination"))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(destination, 0o755); err != nil {
		return "", err
	}
	staging, err := d.newPartial(gathering)
	if err != nil {
		return "", err
	}
	defer staging.remove()
	name := path.Base(path.Clean(source))
	if name == "/" || name == ".." {
		// These are no names, so what is in them goes straight into the target's folder.
		name = "."
	}
	if err := receive(ctx, d.on(call).user, source, staging.path, name); err != nil {
		return "", err
	}
	saved := filepath.Join(destination, folderOf(call.Target), name)
	if err := os.MkdirAll(filepath.Dir(saved), 0o755); err != nil {
		return "", err
	}
	return saved, moveIn(filepath.Join(staging.path, "content", name), saved)
}

// pack writes the working folder as an archive, and after a failure looks for the cause that tar words worst.
const pack = `{ tar -chf - . 2>/dev/null || {
  pecdm_links=$(find -L . -type l 2>/dev/null)
  [ -z "$pecdm_links" ] && tar -chf - . | cat >/dev/null
  [ -z "$pecdm_links" ] || echo "$pecdm_links is a dangling link; mend or remove it" >&2
  false
}; }`

// receive puts the source at staging/content/name. A plain file needs no tar on the machine.
func receive(ctx context.Context, user shell.User, source, staging, name string) error {
	stream, err := os.Create(filepath.Join(staging, "stream"))
	if err != nil {
		return err
	}
	defer stream.Close()
	// GNU tar would read backslashes in the name given to its -C as escapes.
	code := fmt.Sprintf(`if [ -d %[1]s ]; then printf d; (cd -P %[1]s && %[2]s); else printf f; cat %[1]s; fi`, shell.Path(source), pack)
	if err := user.Stream(ctx, code, stream); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(staging, "content"), 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(filepath.Join(staging, "content"))
	if err != nil {
		return err
	}
	defer root.Close()
	kind := make([]byte, 1)
	if _, err := stream.ReadAt(kind, 0); err != nil {
		return err
	}
	if _, err := stream.Seek(1, io.SeekStart); err != nil {
		return err
	}
	if kind[0] == 'f' {
		return save(root, name, 0o600, stream)
	}
	return unpack(root, name, tar.NewReader(stream))
}

// unpack extracts folders and files. The root keeps a machine from writing elsewhere.
func unpack(root *os.Root, name string, archive *tar.Reader) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch entry := path.Join(name, header.Name); header.Typeflag {
		case tar.TypeDir:
			err = root.MkdirAll(entry, header.FileInfo().Mode().Perm()|0o700)
		case tar.TypeReg:
			err = save(root, entry, header.FileInfo().Mode().Perm()|0o600, archive)
		case tar.TypeLink:
			err = root.Link(path.Join(name, header.Linkname), entry)
		}
		if err != nil {
			return err
		}
	}
}

func save(root *os.Root, name string, mode os.FileMode, content io.Reader) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
